"""Examines the place where a sweep is about to run."""

import contextlib
import functools
import os
import re
import shutil
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timezone
from pathlib import Path
from typing import Any, NamedTuple

from montbench.base.errors import MontbenchError, UsageError
from montbench.base.files import sha256_of
from montbench.base.lists import first_of_each
from montbench.base.process import Runner, ask, scratch_record_file
from montbench.base.revision import own_revision
from montbench.base.wording import counted
from montbench.machine.build import BINARY_NAMES, Binaries, has_simgrid
from montbench.machine.description import BuildRecord, Cpu, Description, Host, Machine, ToolchainRecord, descriptions_in
from montbench.machine.gmp import TunedGmp
from montbench.machine.launcher import (
    MPI_DEFAULTS,
    PROBE_SECONDS,
    SPIN_DEFAULTS,
    Launcher,
    Search,
    candidates,
    launcher_of,
    mpi_environment,
    search,
)
from montbench.machine.toolchain import expanded
from montbench.machine.variables import FAR_SHARE, recorded
from montbench.slurm.allocation import allocated_nodes, in_allocation
from montbench.slurm.query import Partition
from montbench.spec.variables import BINDS_THREADS
from montbench.vocabulary.settings import BuildVariant
from montbench.vocabulary.values import Environment, assignments

_NOTABLE_LIBRARY = re.compile(r"lib(gmp|crypto|hwloc|[gi]?omp5?|mpi(?:ch)?(?:_(?:gnu|cray|intel)\w*)?)(?:-tuned)?\.so")
_TOOLS = {"simgrid": ("smpirun", "-version"), "valgrind": ("valgrind", "--command-line-only=yes", "--version")}
_NEEDS_BUILD = "Run 'montbench build SPEC' first"
_NEEDS_CHECKS = f"{FAR_SHARE} needs 'make binaries CHECKED=1', and --prebuilt"
VALGRIND = ("valgrind", "--command-line-only=yes")  # so that the user's .valgrindrc has no say


class Searches(NamedTuple):
    local: Search = Search()
    """This one is for ranks on one node."""
    spanning: Search = Search()
    """This one is for ranks on several nodes."""


@dataclass(frozen=True)
class Site:
    machine: Machine
    binaries: Binaries
    searches: dict[str, Searches]
    """Each toolchain has its own."""
    gmp: TunedGmp | None = None

    def launcher_for(self, nodes: int, variant: BuildVariant) -> Search:
        local, spanning = self.searches[variant.toolchain]
        return spanning if nodes > 1 else local


def first_of_each_toolchain(variants: Iterable[BuildVariant]) -> list[BuildVariant]:
    """These builds are enough to describe the machine, and to find every launcher."""
    return first_of_each(variants, lambda variant: variant.toolchain)


def unbound_environment() -> dict[str, str]:
    """OpenMP would bind a probe to one CPU before the probe could list the others."""
    return {key: value for key, value in mpi_environment().items() if key not in BINDS_THREADS}


def describe(
    runner: Runner, binaries: Binaries, name: str, variant: BuildVariant, under: Sequence[str] = ()
) -> Description:
    path = binaries.path(name, variant)
    with scratch_record_file() as records:
        outcome = runner.run([*under, str(path), "machine"], unbound_environment(), PROBE_SECONDS, records=records)
    described = descriptions_in(outcome.records)
    if not described:
        raise MontbenchError(f"'{path} machine' {outcome.problem or 'gave no description'}")
    return described[0]


def _try_describe(runner: Runner, binaries: Binaries, name: str, variant: BuildVariant) -> Description | None:
    try:
        return describe(runner, binaries, name, variant) if binaries.has(name, variant) else None
    except MontbenchError:
        return None  # if it is broken, its launches will say so


def named_launcher(binaries: Binaries, variant: BuildVariant, by_flag: Launcher | None) -> Launcher | None:
    """--launcher is for the default MPI, and would not start another's ranks."""
    toolchain = binaries.toolchains.get(variant.toolchain)
    if not toolchain or not (toolchain.launcher or toolchain.mpicc):
        return by_flag
    where = f"toolchain {variant.toolchain}, launcher"
    return launcher_of(expanded(toolchain.launcher, where), where) if toolchain.launcher else None


def _find_launcher(
    runner: Runner, binaries: Binaries, variant: BuildVariant, nodes: int, given: Launcher | None, near: Path
) -> Search:
    binary = binaries.path("mpi_pshs", variant)
    launchers = [given] if given else candidates(binaries.folder_of(variant), nodes > 1, in_allocation())
    # Two nodes come first: a launcher that knows no other hosts would start every node's rank on this one.
    result = search(runner, launchers, binary, min(nodes, 2), near)
    if result.launcher and nodes > 2:
        result = search(runner, [result.launcher], binary, nodes, near)
    if not given:
        return result
    # The user's launcher is used whatever it does, and each launch is judged by what its ranks report.
    return Search(given, result.description or _try_describe(runner, binaries, "mpi_pshs", variant))


def _find_launchers(
    runner: Runner, binaries: Binaries, variant: BuildVariant, nodes: int, by_flag: Launcher | None, near: Path
) -> Searches:
    if not binaries.has("mpi_pshs", variant):
        return Searches()
    given = named_launcher(binaries, variant, by_flag)
    return Searches(*(_find_launcher(runner, binaries, variant, count, given, near) for count in sorted({1, nodes})))


def _count_nodes(asked: int | None) -> int:
    if asked and in_allocation() and asked > allocated_nodes():
        raise UsageError(f"--nodes is {asked}, and this job has {counted(allocated_nodes(), 'node')}")
    return asked or allocated_nodes()


def _check_same_cpu(here: Host, result: Search) -> None:
    there = result.description.hosts[0] if result.description else here
    if there.cpu_model and here.cpu_model and there.cpu_name != here.cpu_name:
        raise UsageError(
            f"'{result.launcher}' starts ranks on {there.name} ({there.cpu_name}), but the baseline and OpenMP would "
            f"run here, on {here.cpu_name}. Start montbench on that node, as 'montbench submit' does"
        )


def _hosts(here: Host, spanning: Search) -> list[Host]:
    """A rank sees only the CPUs that its launcher left it, so this node's own view of those stands for them all."""
    hosts = spanning.description.hosts if spanning.description else [here]
    usable = {cpu.number for cpu in here.cpus if cpu.usable}
    for cpu in (cpu for host in hosts for cpu in host.cpus):
        cpu.usable = cpu.allowed and cpu.number in usable
    return hosts


def _libraries(described: Iterable[Description | None], tools: Collection[str]) -> dict[str, str]:
    versions = {name: text for binary in described if binary for name, text in binary.libraries.items()}
    for name, command in _TOOLS.items():
        if name in tools and shutil.which(command[0]) and (name != "simgrid" or has_simgrid()):
            versions[name] = ask(command, PROBE_SECONDS).partition("\n")[0] or name
    return {name: " ".join(text.replace("Version:", "").split()) for name, text in versions.items()}


@functools.cache
def _hash_of(path: str) -> str:
    return sha256_of(Path(path))[:12] if os.access(path, os.R_OK) else ""


def _toolchain(
    runner: Runner,
    binaries: Binaries,
    variant: BuildVariant,
    searches: Searches,
    tools: Collection[str],
    gmp: TunedGmp | None,
) -> ToolchainRecord:
    threads, peers = (_try_describe(runner, binaries, name, variant) for name in ("omp_pfios", "peers"))
    if gmp and peers:
        peers = describe(runner, binaries, "peers", variant, ["env", *map("=".join, gmp.variables)])
        if [path for path in peers.library_files if Path(path).name.startswith("libgmp")] != [str(gmp.file)]:
            raise MontbenchError(f"{binaries.path('peers', variant)} does not take its GMP from {gmp.file}")
        peers.libraries["gmp_built_for"] = gmp.cpu
    described = [threads, searches.local.description, peers]
    files = [path for binary in described if binary for path in binary.library_files]
    notable = {path: _NOTABLE_LIBRARY.match(Path(path).name) for path in files}
    launchers = zip(("one node", "several nodes"), searches, strict=True)
    return ToolchainRecord(
        libraries=_libraries(described, tools),
        library_files={match[1]: path for path, match in notable.items() if match},
        library_hashes={Path(path).name.partition(".so")[0]: _hash_of(path) for path in files},
        launchers={where: str(result.launcher) for where, result in launchers if result.launcher},
    )


def _refuse_other_flags(built: Description, variant: BuildVariant, path: Path) -> None:
    """Binaries that are used as they stand may be left from `make binaries OPT=-O0` or `CHECKED=1`."""
    flags, needs_checks = built.flags.split(), FAR_SHARE in os.environ
    levels = [flag for flag in flags if flag.startswith("-O")]
    checks = [flag == "-UNDEBUG" for flag in flags if flag in ("-DNDEBUG", "-UNDEBUG")]
    if levels[-1:] != [variant.opt] or checks[-1:] != [needs_checks]:  # the last of each kind holds
        remedy = _NEEDS_CHECKS if needs_checks else _NEEDS_BUILD
        raise UsageError(f"{path} was built with '{built.flags}', and must not be timed as {variant.opt}. {remedy}")


def _builds(runner: Runner, binaries: Binaries, variants: Iterable[BuildVariant]) -> Iterator[tuple[str, BuildRecord]]:
    for variant in variants:
        origin: dict[str, Any] = {"sha256": binaries.hashes(variant), "toolchain": variant.toolchain}
        origin |= binaries.revision(variant)._asdict()
        if variant.simulated:  # it cannot run outside the simulator to describe itself
            yield variant.name, BuildRecord(compiler="smpicc", flags=variant.opt, **origin)
            continue
        built = _try_describe(runner, binaries, "omp_pfios", variant)
        if built:
            _refuse_other_flags(built, variant, binaries.path("omp_pfios", variant))
            yield variant.name, BuildRecord(**built.model_dump(), **origin)


def _counted_kernels(runner: Runner, binaries: Binaries, tools: Collection[str]) -> list[str] | None:
    """valgrind runs a program on a CPU of its own making, which lacks some instructions."""
    if "valgrind" in tools and shutil.which("valgrind"):
        with contextlib.suppress(MontbenchError):  # then each launch will say why
            return describe(runner, binaries, "omp_pfios", BuildVariant(), (*VALGRIND, "--tool=none")).hosts[0].kernels
    return None


def survey(
    runner: Runner,
    binaries: Binaries,
    variants: Sequence[BuildVariant],
    *,
    wants_mpi: bool,
    tools: Collection[str] = (),
    launcher: Launcher | None = None,
    nodes: int | None = None,
    find_gmp: Callable[[Host], TunedGmp | None] = lambda host: None,
    near: Path = Path(),
) -> Site:
    """Ranks write what they see into a scratch folder, which lies `near` a folder that all nodes share."""
    here = describe(runner, binaries, "omp_pfios", BuildVariant())
    nodes = _count_nodes(nodes)
    gmp = find_gmp(here.hosts[0]) if binaries.has("peers", BuildVariant()) else None
    searches, toolchains = {}, {}
    for variant in first_of_each_toolchain(variants):
        name = variant.toolchain
        searches[name] = _find_launchers(runner, binaries, variant, nodes, launcher, near) if wants_mpi else Searches()
        toolchains[name] = _toolchain(runner, binaries, variant, searches[name], () if name else tools, gmp)
        for result in searches[name]:
            _check_same_cpu(here.hosts[0], result)
    hosts = _hosts(here.hosts[0], next((s.spanning for s in searches.values() if s.spanning.description), Search()))
    if not set.intersection(*({cpu.number for cpu in host.cpus if cpu.usable} for host in hosts)):
        raise UsageError("no CPU number may be used on all of this job's nodes. Ask for whole ones, with --exclusive")
    spinning = {} if "OMP_WAIT_POLICY" in os.environ else SPIN_DEFAULTS
    revision = own_revision()
    machine = Machine(
        montbench=revision.version,
        **revision._asdict(),
        date=datetime.now(timezone.utc).isoformat(timespec="seconds"),
        hosts=hosts * (nodes // len(hosts)),
        builds=dict(_builds(runner, binaries, variants)),
        **toolchains.pop("").model_dump(),
        toolchains=toolchains,
        environment=recorded({**(MPI_DEFAULTS if wants_mpi else {}), **spinning, **os.environ}),
        job_id=os.environ.get("SLURM_JOB_ID"),
        counted_kernels=_counted_kernels(runner, binaries, tools),
    )
    return Site(machine, binaries, searches, gmp)


def libraries_under(runner: Runner, site: Site, variant: BuildVariant, variables: Environment) -> dict[str, str]:
    """Returns the hashes of the libraries that a spec's own variables make the binaries load."""
    hashes = {}
    for name in (name for name in BINARY_NAMES if site.binaries.has(name, variant)):
        loaded = ask(
            ["env", *map("=".join, variables), "LD_TRACE_LOADED_OBJECTS=1", str(site.binaries.path(name, variant))],
            PROBE_SECONDS,
        )
        for path in re.findall(r"(/.*) \(0x", loaded):
            hashes[f"{Path(path).name} with {' '.join(assignments(variables))}"] = _hash_of(path)
    return hashes


def imagined_nodes(login: Machine, partition: Partition | None, nodes: int) -> Machine:
    """Returns a machine for the estimate alone. The job examines its own nodes, and plans for them."""
    host = login.hosts[0]
    if partition:
        cpus = [Cpu(number=i, core=i) for i in range(partition.cores_per_node)]
        host = host.model_copy(update={"cpus": cpus, "cpu_quota": None})
    return login.model_copy(update={"hosts": [host] * nodes})
