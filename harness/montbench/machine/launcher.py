"""Finds a way to start MPI ranks that really works: a launcher from another MPI starts separate one-rank
jobs and reports success."""

import ctypes.util
import os
import shlex
import shutil
import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from montbench.base.errors import UsageError
from montbench.base.lists import first_of_each
from montbench.base.process import Outcome, RecordFile, Runner, ask, scratch_record_file
from montbench.machine.description import Description, descriptions_in
from montbench.slurm.allocation import step_environment
from montbench.slurm.steps import was_not_started
from montbench.vocabulary.values import CLOCK_REQUEST

PROBE_SECONDS = 60
# Unless the user says otherwise. We place ranks ourselves, and never give two of them one core.
MPI_DEFAULTS = {
    "OMPI_MCA_mpi_yield_when_idle": "0",  # past its count of slots, Open MPI would yield in every poll
    "I_MPI_PIN": "0",
    "I_MPI_JOB_RESPECT_PROCESS_PLACEMENT": "0",  # or Intel MPI ignores -ppn under Slurm
    "MV2_ENABLE_AFFINITY": "0",  # MVAPICH 2
    "MVP_ENABLE_AFFINITY": "0",  # and its successors
}
# What libgomp and libomp do on most CPUs. On one with two kinds of core they would sleep at every barrier instead.
SPIN_DEFAULTS = {"GOMP_SPINCOUNT": "300000", "KMP_BLOCKTIME": "200"}
_PAUSES_FOR_CONTROLLER = (0.5, 2, 8)


@dataclass(frozen=True)
class Launcher:
    template: tuple[str, ...]

    def command(self, ranks: int, nodes: int = 1, ranks_per_node: int = 0, threads: int = 1) -> list[str]:
        words = list(self.template)
        values = {
            "ranks": ranks,
            "nodes": nodes,
            "ranks_per_node": ranks_per_node or ranks,
            "threads_per_rank": threads,
        }
        for name, value in values.items():
            words = [word.replace(f"{{{name}}}", str(value)) for word in words]
        return words

    def __str__(self) -> str:
        return " ".join(word if "{" in word and " " not in word else shlex.quote(word) for word in self.template)


@dataclass(frozen=True)
class Search:
    """A search gives the first launcher that worked and what its ranks saw, or why each one failed."""

    launcher: Launcher | None = None
    description: Description | None = None
    failures: tuple[str, ...] = ()


def parse_launcher(text: str | None) -> Launcher | None:
    if text is None:
        return None
    try:
        words = shlex.split(text)
    except ValueError as error:
        raise UsageError(f"--launcher: {str(error).lower()} in {text!r}") from None
    return launcher_of(words, "--launcher")


def launcher_of(words: list[str], where: str) -> Launcher:
    if not words or not shutil.which(words[0]):
        raise UsageError(f"{where}: there is no program {words[0] if words else ''!r}")
    if any(word.startswith(("--cpu-freq", f"{CLOCK_REQUEST}=")) for word in words):
        raise UsageError(
            f"{where}: --cpu-freq would give the ranks another clock than the baseline and OpenMP. Drop it"
        )
    return Launcher(tuple(words))


def mpi_environment(variables: Iterable[tuple[str, str]] = ()) -> dict[str, str]:
    """Returns the environment of a launch, with the variables of its point. Either of OpenMP's spin times would
    override OMP_WAIT_POLICY, so whoever sets that gets none that is not theirs."""
    of_point, inherited = dict(variables), step_environment()
    if "OMP_WAIT_POLICY" in of_point:
        inherited = {name: value for name, value in inherited.items() if name not in SPIN_DEFAULTS}
    environment = launch_defaults(inherited | of_point) | inherited | of_point
    if os.geteuid() == 0:  # as in most containers
        environment |= {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}
    return environment


def launch_defaults(environment: Mapping[str, str]) -> dict[str, str]:
    return MPI_DEFAULTS if "OMP_WAIT_POLICY" in environment else MPI_DEFAULTS | SPIN_DEFAULTS


def run_insisting(
    runner: Runner,
    command: Sequence[str],
    environment: Mapping[str, str],
    limit: float,
    folder: Path | None = None,
    records: RecordFile | None = None,
) -> Outcome:
    """Tries again while srun cannot reach its controller."""
    for pause in _PAUSES_FOR_CONTROLLER:
        outcome = runner.run(command, environment, limit, folder, records)
        if not was_not_started(outcome):
            return outcome
        time.sleep(pause)
    return runner.run(command, environment, limit, folder, records)


def launchers_beside(build_folder: Path) -> list[str]:
    """Returns the mpiexec programs that belong to the mpicc that built the binaries, then any on PATH."""
    recorded = build_folder / "mpicc.path"
    chain = [Path(os.fsdecode(recorded.read_bytes().strip()))] if recorded.exists() else []
    while chain and chain[-1].is_symlink() and len(chain) < 20:  # mpicc > /etc/alternatives/mpi > mpicc.mpich
        chain.append(chain[-1].parent / chain[-1].readlink())
    wrappers = [path for path in reversed(chain) if "mpicc" in path.name]
    names = [str(path.with_name(path.name.replace("mpicc", new))) for new in ("mpiexec", "mpirun") for path in wrappers]
    programs = filter(None, map(shutil.which, [*names, "mpiexec", "mpirun"]))
    return first_of_each(programs, lambda program: Path(program).resolve())


def _mpiexec(program: str, spans_nodes: bool, in_allocation: bool) -> Launcher:
    version = ask([program, "--version"], 20)
    flags: list[str] = []
    if "open-mpi" in version or "Open MPI" in version or "OpenRTE" in version:
        # Its count of slots is not ours: the plan never gives two ranks one core.
        flags = ["--bind-to", "none", "--oversubscribe"]
        flags += ["--map-by", "ppr:{ranks_per_node}:node"] if spans_nodes or in_allocation else []
    elif spans_nodes or (in_allocation and "Intel" in version):
        flags = ["-ppn", "{ranks_per_node}"]
    elif in_allocation and "HYDRA" in version:  # stay on this node, and spare Slurm a step for every launch
        flags = ["-launcher", "fork", "-hosts", "localhost"]
    return Launcher((program, *flags, "-n", "{ranks}"))


def candidates(build_folder: Path, spans_nodes: bool, in_allocation: bool) -> list[Launcher]:
    of_mpi = [_mpiexec(program, spans_nodes, in_allocation) for program in launchers_beside(build_folder)]
    if not in_allocation or not shutil.which("srun"):
        return of_mpi
    layout = ("--nodes={nodes}", "--ntasks={ranks}", "--distribution=block,NoPack", "--cpu-bind=none")
    pmis = ((), ("--mpi=pmi2",), ("--mpi=pmix",))
    slurm = [Launcher(("srun", *pmi, *layout, "--kill-on-bad-exit")) for pmi in pmis]
    pmi2 = ctypes.util.find_library("pmi2") if "I_MPI_ROOT" in os.environ else None
    if pmi2:  # Intel MPI must be told Slurm's PMI
        slurm.append(Launcher(("env", f"I_MPI_PMI_LIBRARY={pmi2}", *slurm[1].template)))
    return slurm + of_mpi if spans_nodes else of_mpi + slurm


def search(runner: Runner, launchers: list[Launcher], binary: Path, nodes: int, near: Path) -> Search:
    """Tries each launcher with one rank on each node, or with two on one."""
    ranks = max(nodes, 2)
    failures: list[str] = []
    for launcher in launchers:
        command = [*launcher.command(ranks, nodes, ranks // nodes), str(binary), "machine"]
        with scratch_record_file(near) as records:
            outcome = run_insisting(runner, command, mpi_environment(), PROBE_SECONDS, records=records)
        described = descriptions_in(outcome.records)
        if not described:
            problem = outcome.problem or "gave no record"
        elif len(described) > 1 or len(described[0].hosts) != ranks:
            problem = "started separate one-rank jobs, so it does not belong to this MPI"
        elif len({host.name for host in described[0].hosts}) != nodes:
            problem = f"did not put the ranks on {nodes} nodes"
        else:
            return Search(launcher, described[0], tuple(failures))
        failures.append(f"'{launcher}' {problem}")
    return Search(failures=tuple(failures) or ("there is no mpiexec beside mpicc or on PATH",))
