"""The exact command of each launch."""

import shlex
from dataclasses import dataclass
from pathlib import Path

from montbench.base.errors import MontbenchError
from montbench.launch.oracle import rsa_primes
from montbench.machine.description import Machine
from montbench.machine.seats import Seating, Seats
from montbench.machine.site import VALGRIND, Site
from montbench.plan.estimate import (
    PROBE_PATIENCE,
    estimate,
    patience_for,
    sampling,
    time_limit,
)
from montbench.plan.schedule import Turn
from montbench.prediction.platforms import smpirun_command
from montbench.spec.schema import Spec
from montbench.store.engines import compiled_path
from montbench.store.folder import RunFolder
from montbench.vocabulary.engines import (
    GMP,
    OMP,
    SMPI,
    alg_of,
    binary_of,
    is_own,
    is_simulated,
    needs_launcher,
    runtime_of,
)
from montbench.vocabulary.point import Point
from montbench.vocabulary.values import RSA_OPS, Environment, assignments

_CALLGRIND = (*VALGRIND, "--tool=callgrind", "--toggle-collect=workload_run*", "--callgrind-out-file=/dev/null")


@dataclass(frozen=True, eq=False)
class Request:
    """What every launch of one point runs."""

    point: Point
    profiled: bool
    seed: int
    samples: int
    seats: Seats
    command: list[str]
    variables: Environment
    seconds: float
    limit: float
    folder: Path | None = None
    """Where to run it, if that matters."""
    patience: float | None = None
    """The most seconds that it may wait for calm cores. None if it is not watched."""

    @property
    def counts_instructions(self) -> bool:
        return self.command[0] == _CALLGRIND[0]

    @property
    def shell_line(self) -> str:
        line = " ".join([*assignments(self.variables), shlex.join(self.command)])
        return f"(cd {shlex.quote(str(self.folder))} && {line})" if self.folder else line


def _patience(spec: Spec, machine: Machine, point: Point) -> float | None:
    build = machine.builds.get(point.settings.build.name)
    counts = not point.is_probe and spec.by_name[point.experiment].count_instructions
    if not spec.calm or counts or not build or not build.has_witness:
        return None
    return PROBE_PATIENCE if point.is_probe else patience_for(point)


def _engine_flags(point: Point, folder: RunFolder) -> list[str]:
    name = alg_of(point.engine).name
    if not is_own(point.engine):
        return ["--alg", name]
    # smpirun starts in platforms/, and cannot take a path with spaces.
    top = Path("..") if is_simulated(point.engine) else folder.path
    return ["--load", str(compiled_path(top, name, point.settings.build))]


def _arguments(spec: Spec, folder: RunFolder, turn: Turn, seats: Seats, patience: float | None) -> list[str]:
    point, runtime = turn.point, runtime_of(turn.point.engine)
    flags: dict[str, object] = {"threads": point.cores} if binary_of(point.engine) == OMP.binary else {}
    flags["cpus"] = ",".join(map(str, seats.cpus)) or "any"
    if not point.is_probe:
        samples, min_time = sampling(spec, point)
        flags |= {"seed": spec.seed, "samples": samples, "min-time": min_time}
    if patience is not None:
        flags["calm"] = patience
    if point.op in RSA_OPS:  # the harness has found the primes already, so no launch need search
        (_, flags["p-skip"]), (_, flags["q-skip"]) = rsa_primes(point.bits, spec.seed)
    work = ["bench", *_engine_flags(point, folder), "--op", point.op, "--bits", str(point.bits)]
    words = [word for key, value in flags.items() for word in (f"--{key}", str(value))]
    # Polling would cost the simulator an event for every poll.
    switches = ["--profile"] * turn.profiled + ["--blocking"] * (runtime is SMPI)
    return [*(["parameters"] if point.is_probe else work), *point.settings.flags, *words, *switches]


def _command(spec: Spec, site: Site, turn: Turn, seats: Seats, arguments: list[str]) -> list[str]:
    point, runtime = turn.point, runtime_of(turn.point.engine)
    if runtime is SMPI:
        return [*smpirun_command(point), *arguments]
    command = [str(site.binaries.path(binary_of(point.engine), point.settings.build)), *arguments]
    if not point.is_probe and spec.by_name[point.experiment].count_instructions:
        return [*_CALLGRIND, *command]
    if not needs_launcher(point.engine):
        return command
    found = site.launcher_for(seats.nodes, point.settings.build)
    if not found.launcher:
        tried = "".join(f"\n  {failure}" for failure in found.failures)
        name = point.settings.build.toolchain
        remedy = (
            f'in [toolchain.{name}], as launcher = "COMMAND {{ranks}}"' if name else "with --launcher 'COMMAND {ranks}'"
        )
        raise MontbenchError(f"found no way to start MPI ranks:{tried}\nName one {remedy}")
    if point.settings.env and seats.nodes > 1:  # Open MPI passes no variable to other nodes unless it is named
        command = ["sh", "-c", f'export {" ".join(point.settings.assignments)}; exec "$0" "$@"', *command]
    threads = point.threads_per_rank
    return [*found.launcher.command(point.cores // threads, seats.nodes, len(seats.cpus) // threads, threads), *command]


class Requests:
    """Makes each point's request once."""

    def __init__(self, spec: Spec, site: Site, folder: RunFolder, timeout: float | None = None) -> None:
        self._spec, self._site, self._folder = spec, site, folder
        self.timeout = timeout or spec.timeout
        self._seating = Seating(site.machine)
        self._made: dict[tuple[Point, bool], Request] = {}

    def __getitem__(self, turn: Turn) -> Request:
        if (turn.point, turn.profiled) not in self._made:
            self._made[turn.point, turn.profiled] = self._make(turn)
        return self._made[turn.point, turn.profiled]

    def _make(self, turn: Turn) -> Request:
        spec, site, point = self._spec, self._site, turn.point
        seats = self._seating.seats_of(point)
        seconds = estimate(spec, site.machine, turn, seats.nodes)
        patience = _patience(spec, site.machine, point)
        limit = (self.timeout or time_limit(point, seats.nodes, seconds)) + (patience or 0)
        command = _command(spec, site, turn, seats, _arguments(spec, self._folder, turn, seats, patience))
        folder = self._folder.platforms_path if is_simulated(point.engine) else None
        samples = 0 if point.is_probe else sampling(spec, point)[0]
        variables = (site.gmp.variables if site.gmp and point.engine == GMP else ()) + point.settings.env
        return Request(
            point, turn.profiled, spec.seed, samples, seats, command, variables, seconds, limit, folder, patience
        )
