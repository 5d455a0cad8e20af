"""The checks of montbench doctor. Each finding that is not fine says how to mend it."""

import json
import os
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Literal, NamedTuple

from montbench.base.errors import MontbenchError
from montbench.base.process import Runner, scratch_record_file
from montbench.base.wording import counted
from montbench.machine.binding import Binder
from montbench.machine.build import build
from montbench.machine.caveats import machine_caveats
from montbench.machine.description import Machine
from montbench.machine.launcher import PROBE_SECONDS, Launcher, launchers_beside, mpi_environment, search
from montbench.machine.site import Site, named_launcher, survey
from montbench.slurm.allocation import in_allocation, looks_like_login_node
from montbench.spec.tables import Toolchain
from montbench.spec.variables import BINDS_THREADS
from montbench.vocabulary.settings import BuildVariant

_BUSY_LOAD_A_CORE = 0.3


class Finding(NamedTuple):
    subject: str
    level: Literal["ok", "warning", "problem"]
    text: str
    remedy: str = ""


def _libraries(site: Site, variant: BuildVariant) -> Iterator[Finding]:
    record = site.machine.toolchain(variant.toolchain)
    libraries, built = record.libraries, site.machine.builds[variant.name]
    yield Finding("compiler", "ok", f"{built.compiler}, with {libraries.get('openmp', 'OpenMP')}")
    if libraries["topology"].startswith("hwloc"):
        yield Finding("topology", "ok", libraries["topology"])
    else:
        text = "hwloc's headers are missing, so NUMA domains and kinds of core are not seen"
        yield Finding("topology", "warning", text, "Load an hwloc module, or install libhwloc-dev")
    if site.binaries.has("peers", variant):
        files = ", ".join(record.library_files.get(name, "the binary") for name in ("gmp", "crypto"))
        yield Finding("peers", "ok", f"{record.gmp_in_words}, {libraries.get('openssl')}, from {files}")
    else:
        text = "GMP or OpenSSL is missing, so their points are skipped"
        yield Finding("peers", "warning", text, "Load their modules, or install libgmp-dev and libssl-dev")


def _mpi(runner: Runner, site: Site, variant: BuildVariant, given: Launcher | None) -> Iterator[Finding]:
    if not site.binaries.has("mpi_pshs", variant):
        remedy = "Load the site's MPI module, or install MPICH. If its wrapper has another name, set MPICC"
        yield Finding("MPI", "problem", "there is no mpicc that can build an MPI program", remedy)
        return
    yield Finding("MPI", "ok", site.machine.toolchain(variant.toolchain).libraries.get("mpi", "mpi_pshs is built"))
    has_mpiexec = launchers_beside(site.binaries.folder_of(variant))
    for nodes in sorted({1, len(site.machine.hosts)}):
        result = site.launcher_for(nodes, variant)
        if given:
            result = search(runner, [given], site.binaries.path("mpi_pshs", variant), nodes, Path())
        if result.launcher:
            yield Finding("launcher", "ok", f"on {counted(nodes, 'node')}, '{result.launcher}' starts this MPI's ranks")
        elif not given and not in_allocation() and shutil.which("srun") and not has_mpiexec:
            text = "there is no mpiexec, as on a Cray. A job will use srun, which cannot be tried from here"
            yield Finding("launcher", "warning", text, "Check it with 'srun --exclusive montbench doctor'")
        else:
            remedy = (
                "Load one MPI module only, so that mpicc and mpiexec match. With srun, try --mpi=pmi2 or --mpi=pmix"
            )
            yield Finding("launcher", "problem", "; ".join(result.failures), remedy)


def _binding(runner: Runner, site: Site, variant: BuildVariant) -> Iterator[Finding]:
    binder = Binder(site.machine)
    cpus = binder.binding(min(2, binder.per_node), "compact").cpus
    flags = ["bench", "--bits", "64", "--samples", "1", "--min-time", "0", "--cpus", ",".join(map(str, cpus))]
    commands = {"threads": [str(site.binaries.path("omp_pfios", variant)), *flags, "--threads", str(len(cpus))]}
    launcher = site.launcher_for(1, variant).launcher
    if launcher:
        commands["ranks"] = [*launcher.command(len(cpus)), str(site.binaries.path("mpi_pshs", variant)), *flags]
    for who, command in commands.items():
        with scratch_record_file(Path()) as records:
            outcome = runner.run(command, mpi_environment(), PROBE_SECONDS, records=records)
        workers = json.loads(outcome.records[0])["workers"] if outcome.records else []
        seen = [worker["cpus"] for worker in workers]
        if seen == [[cpu] for cpu in cpus]:
            yield Finding("binding", "ok", f"{who} ran on the CPUs that they were given, {list(cpus)}")
        else:
            text = f"{who} were given CPUs {list(cpus)}, and the launch {outcome.problem or f'ran on {seen}'}"
            yield Finding("binding", "problem", text, "Unset OMP_THREAD_LIMIT, and turn off the launcher's own binding")
    variables = [name for name in BINDS_THREADS if os.environ.get(name)]
    if variables:
        text = f"{variables[0]} is set. A sweep binds threads itself, but a binary run by hand obeys it"
        yield Finding("binding", "warning", text, f"unset {' '.join(variables)}")


def _hardware(machine: Machine) -> Iterator[Finding]:
    host = machine.hosts[0]
    present, usable = host.cores, machine.cores_per_node
    text = f"{usable} of {counted(present, 'physical core')} may be used, on {host.cpu_name}"
    if usable < present or usable == 1:
        remedy = "Ask for a whole node (--exclusive), and lift any taskset or container CPU limit"
        yield Finding("cores", "warning", text, remedy)
    else:
        yield Finding("cores", "ok", text)
    for caveat in machine_caveats(machine):
        yield Finding("cores", "warning", caveat, "Keep `cores` within one kind of core and node, with no quota")

    if host.governor in ("", "performance"):
        yield Finding("governor", "ok", host.governor or "not exposed here, as in most virtual machines")
    else:
        remedy = (
            "Start montbench itself by srun --cpu-freq=Performance, or as root: cpupower frequency-set -g performance"
        )
        yield Finding("governor", "warning", f"'{host.governor}' changes the clock with the load", remedy)
    if host.load > max(1, _BUSY_LOAD_A_CORE * present):
        yield Finding("load", "warning", f"{host.load:.2f} over the last minute", "Stop other work, or wait for it")
    else:
        yield Finding("load", "ok", f"{host.load:.2f} over the last minute")


def _software(runner: Runner, site: Site, variant: BuildVariant, given: Launcher | None) -> Iterator[Finding]:
    yield from _libraries(site, variant)
    yield from _mpi(runner, site, variant, named_launcher(site.binaries, variant, given))
    if not site.machine.hosts[0].synthetic:
        yield from _binding(runner, site, variant)


def check_toolchain(name: str, toolchains: Mapping[str, Toolchain], given: Launcher | None) -> Iterator[Finding]:
    variants = [BuildVariant(), BuildVariant(opt=toolchains[name].level or BuildVariant().opt, toolchain=name)]
    try:
        with Runner() as runner:
            site = survey(runner, build(variants, toolchains), variants, wants_mpi=True, launcher=given)
            yield from _software(runner, site, variants[1], given)
    except MontbenchError as error:
        yield Finding("toolchain", "problem", str(error).strip(), f"Correct [toolchain.{name}], or load what it needs")


def check(given: Launcher | None) -> Iterator[Finding]:
    try:
        binaries = build([BuildVariant()], {})
    except MontbenchError as error:
        missing = [tool for tool in ("make", os.environ.get("CC", "cc").split()[0]) if not shutil.which(tool)]
        text = f"{' and '.join(missing)} not found" if missing else str(error).partition("\n")[2] or str(error)
        yield Finding("compiler", "problem", text, "Load or install make and a C compiler with OpenMP, such as gcc")
        return
    with Runner() as runner:
        site = survey(runner, binaries, [BuildVariant()], wants_mpi=True, launcher=given)
        yield from _software(runner, site, BuildVariant(), given)
    yield from _hardware(site.machine)
    if looks_like_login_node():
        remedy = "Measure with 'montbench submit'. Check a compute node with 'srun --exclusive montbench doctor'"
        yield Finding("node", "warning", "this looks like a login node", remedy)
