"""Looks at the place where a sweep is about to run."""

import os
import re
import shutil
import subprocess
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from datetime import datetime, timezone

from pydantic import ValidationError

from montbench import __version__
from montbench.errors import MontbenchError
from montbench.launch.process import Runner
from montbench.machine.build import Binaries, Variant, has_simgrid
from montbench.machine.launcher import PROBE_SECONDS, Launcher, Search, candidates, mpi_environment, search
from montbench.machine.model import BuildRecord, Description, Machine
from montbench.slurm.allocation import allocated_nodes, in_allocation

_RELEVANT = re.compile(
    r"(G?OMP|KMP|MPICH|MPIR_CVAR|OMPI_MCA|PRTE_MCA|I_MPI|HYDRA|UCX|FI|HWLOC)_\w+|LD_PRELOAD|OPENSSL_ia32cap"
    r"|SLURM_(CLUSTER_NAME|JOB_PARTITION|JOB_NODELIST|JOB_CPUS_PER_NODE|CPU_BIND\w*|MPI_TYPE)"
)
_PRIVATE = re.compile("KEY|TOKEN|SECRET|PASSW|CREDENTIAL", re.IGNORECASE)
_TOOLS = {"simgrid": ("smpirun", "-version"), "valgrind": ("valgrind", "--version")}
BINDS_THREADS = ("OMP_PROC_BIND", "OMP_PLACES", "GOMP_CPU_AFFINITY", "KMP_AFFINITY")


@dataclass(frozen=True)
class Site:
    machine: Machine
    binaries: Binaries
    local: Search
    """For ranks on one node."""
    spanning: Search
    """For ranks on several."""

    def launcher_for(self, nodes: int) -> Search:
        return self.spanning if nodes > 1 else self.local


def describe(runner: Runner, binaries: Binaries, name: str, variant: Variant) -> Description:
    path = binaries.path(name, variant)
    # OpenMP would bind the probe to one CPU before it could look round.
    environment = {key: value for key, value in mpi_environment().items() if key not in BINDS_THREADS}
    outcome = runner.run([str(path), "machine"], environment, PROBE_SECONDS)
    try:
        return Description.model_validate_json("".join(outcome.records))
    except ValidationError:
        raise MontbenchError(f"'{path} machine' {outcome.problem or 'gave no description'}") from None


def _try_describe(runner: Runner, binaries: Binaries, name: str, variant: Variant) -> Description | None:
    try:
        return describe(runner, binaries, name, variant) if binaries.path(name, variant).exists() else None
    except MontbenchError:
        return None  # if it is broken, its launches will say so


def _find_launcher(runner: Runner, binaries: Binaries, nodes: int, given: Launcher | None) -> Search:
    binary = binaries.path("mpi_pshs", Variant())
    if not given:
        return search(runner, candidates(binaries.folder, nodes > 1, in_allocation()), binary, nodes)
    # The user's launcher is used whatever it does, and each launch is judged by what its ranks report.
    if nodes > 1:
        return Search(given, search(runner, [given], binary, nodes).description)
    return Search(given, _try_describe(runner, binaries, "mpi_pshs", Variant()))


def survey(
    runner: Runner,
    binaries: Binaries,
    variants: Iterable[Variant],
    *,
    wants_mpi: bool,
    tools: Collection[str] = (),
    launcher: Launcher | None = None,
    nodes: int | None = None,
) -> Site:
    here = describe(runner, binaries, "omp_pfios", Variant())
    nodes = nodes or allocated_nodes()
    local = spanning = Search()
    if wants_mpi and binaries.has("mpi_pshs"):
        local = _find_launcher(runner, binaries, 1, launcher)
        spanning = _find_launcher(runner, binaries, nodes, launcher) if nodes > 1 else Search()

    # A rank sees only the CPUs that its launcher left it, so this node's own view stands for them all.
    hosts = [here.hosts[0]] * nodes
    if spanning.description:
        usable = {cpu.number for cpu in here.hosts[0].cpus if cpu.usable}
        hosts = spanning.description.hosts
        for cpu in (cpu for host in hosts for cpu in host.cpus):
            cpu.usable = cpu.number in usable

    libraries = dict(here.libraries)
    for other in (local.description, _try_describe(runner, binaries, "peers", Variant())):
        libraries |= other.libraries if other else {}
    for name, command in _TOOLS.items():
        if name in tools and shutil.which(command[0]) and (name != "simgrid" or has_simgrid()):
            version = subprocess.run(command, capture_output=True, text=True, errors="replace").stdout
            libraries[name] = version.partition("\n")[0] or name
    builds = {}
    for variant in variants:
        built = here if variant == Variant() else _try_describe(runner, binaries, "omp_pfios", variant)
        if variant.simulated:  # it cannot run outside the simulator to describe itself
            builds[variant.name] = BuildRecord(compiler="smpicc", flags=variant.opt, sha256=binaries.hashes(variant))
        elif built:
            builds[variant.name] = BuildRecord(
                compiler=built.compiler, flags=built.flags, sha256=binaries.hashes(variant)
            )
    machine = Machine(
        montbench=__version__,
        date=datetime.now(timezone.utc).isoformat(timespec="seconds"),
        hosts=hosts,
        builds=builds,
        libraries={name: " ".join(text.replace("Version:", "").split()) for name, text in libraries.items()},
        launchers={key: str(s.launcher) for key, s in (("one node", local), ("several nodes", spanning)) if s.launcher},
        environment={k: v for k, v in sorted(os.environ.items()) if _RELEVANT.fullmatch(k) and not _PRIVATE.search(k)},
        job_id=os.environ.get("SLURM_JOB_ID"),
    )
    return Site(machine, binaries, local, spanning)
