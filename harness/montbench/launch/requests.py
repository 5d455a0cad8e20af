"""The exact command of each launch."""

import shlex
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from montbench.base.errors import MontbenchError
from montbench.base.wording import counted
from montbench.launch.oracle import rsa_primes
from montbench.machine.binding import Binder, CpuBinding
from montbench.machine.site import VALGRIND, Site
from montbench.plan.estimate import (
    PROBE_WAIT_BUDGET,
    sampling,
    time_limit,
    wait_budget_for,
)
from montbench.plan.schedule import PlannedLaunch, Turn
from montbench.plan.sharing import Member, baseline_of, groups_of, planned_seconds
from montbench.prediction.platforms import smpirun_command
from montbench.spec.schema import Spec
from montbench.store.engines import compiled_path
from montbench.store.folder import RunFolder
from montbench.vocabulary.engines import GMP, OMP
from montbench.vocabulary.point import Point
from montbench.vocabulary.values import RSA_OPS, Environment, assignments

_CALLGRIND = (*VALGRIND, "--tool=callgrind", "--toggle-collect=workload_run*", "--callgrind-out-file=/dev/null")


@dataclass(frozen=True, eq=False)
class Request:
    """This is all that is needed to start one launch."""

    members: list[Member]
    """They are in the order of the command."""
    point: Point
    """This is any member's that is not a companion. They all have the same cores, build and variables."""
    seed: int
    binding: CpuBinding
    command: list[str]
    variables: Environment
    seconds: float
    limit: float
    folder: Path | None = None
    """The command runs here, if that matters."""
    wait_budget: float | None = None
    """It may wait this many seconds for calm cores. None means that it is not watched."""

    @property
    def turns(self) -> list[Turn]:
        return [member.turn for member in self.members if not member.is_companion]

    @property
    def counts_instructions(self) -> bool:
        return self.command[0] == _CALLGRIND[0]

    @property
    def shell_line(self) -> str:
        line = " ".join([*assignments(self.variables), shlex.join(self.command)])
        return f"(cd {shlex.quote(str(self.folder))} && {line})" if self.folder else line

    def __str__(self) -> str:
        count = len(self.turns)
        if count == 1:
            return str(self.point)
        return f"{count} points in {self.point.engine.binary}, on {counted(self.point.cores, 'core')}"


def _wait_budget(spec: Spec, point: Point) -> float | None:
    counts = not point.is_probe and spec.by_name[point.experiment].count_instructions
    # A worker on the core's other hardware thread would look like a disturbance.
    if not spec.calm or counts or point.engine.is_simulated or point.shares_cores:
        return None
    return PROBE_WAIT_BUDGET if point.is_probe else wait_budget_for(point)


def _engine_flags(point: Point, folder: RunFolder) -> list[str]:
    name = point.engine.alg.name
    if not point.engine.is_own:
        return ["--alg", name]
    # smpirun starts in platforms/, and cannot take a path with spaces.
    top = Path("..") if point.engine.is_simulated else folder.path
    return ["--load", str(compiled_path(top, name, point.settings.build))]


def _point_flags(spec: Spec, folder: RunFolder, member: Member, whole_node: int) -> list[str]:
    turn, point = member.turn, member.turn.point
    if point.is_probe:
        spans_node = (point.engine, point.cores, point.settings.placement) == ("omp:pshs", whole_node, None)
        return [*point.settings.flags, "--pairs"] if spans_node and spec.study == "node" else point.settings.flags
    words = [*_engine_flags(point, folder), "--op", point.op, "--bits", str(point.bits), *point.settings.flags]
    words += ["--seed", str(spec.seed), "--samples", str(member.samples), "--min-time", str(sampling(spec, point)[1])]
    if point.op in RSA_OPS:  # the harness has found the primes already, so no launch need search
        (_, p_skip), (_, q_skip) = rsa_primes(point.bits, spec.seed)
        words += ["--p-skip", str(p_skip), "--q-skip", str(q_skip)]
    if turn.profiled:
        products = spec.by_name[point.experiment].traced_products(point)
        if products and turn.round == 0:
            words += ["--trace", str(products)]
        words.append("--profile")
    if member.is_companion:
        words.append("--solo")
    return words


def _launch_flags(point: Point, binding: CpuBinding, wait_budget: float | None) -> list[str]:
    words = ["--threads", str(point.cores)] if point.engine.binary == OMP.binary else []
    words += ["--cpus", ",".join(map(str, binding.cpus)) or "any"]
    if wait_budget is not None:
        words += ["--calm", str(wait_budget)]
    if point.engine.is_simulated:  # polling would cost the simulator an event for every poll
        words.append("--blocking")
    return words


def _command(spec: Spec, site: Site, point: Point, binding: CpuBinding, arguments: list[str]) -> list[str]:
    if point.engine.is_simulated:
        return [*smpirun_command(point), *arguments]
    command = [str(site.binaries.path(point.engine.binary, point.settings.build)), *arguments]
    if not point.is_probe and spec.by_name[point.experiment].count_instructions:
        return [*_CALLGRIND, *command]
    if not point.engine.needs_launcher:
        return command
    search = site.launcher_for(binding.nodes, point.settings.build)
    if not search.launcher:
        tried = "".join(f"\n  {failure}" for failure in search.failures)
        name = point.settings.build.toolchain
        remedy = (
            f'in [toolchain.{name}], as launcher = "COMMAND {{ranks}}"' if name else "with --launcher 'COMMAND {ranks}'"
        )
        raise MontbenchError(f"found no way to start MPI ranks:{tried}\nName one {remedy}")
    if point.settings.env and binding.nodes > 1:  # Open MPI passes no variable to other nodes unless it is named
        command = ["sh", "-c", f'export {" ".join(point.settings.assignments)}; exec "$0" "$@"', *command]
    threads = point.threads_per_rank
    return [
        *search.launcher.command(point.cores // threads, binding.nodes, len(binding.cpus) // threads, threads),
        *command,
    ]


class Requests:
    """Makes the requests of one run."""

    def __init__(self, spec: Spec, site: Site, folder: RunFolder, timeout: float | None = None) -> None:
        self.spec, self._site, self._folder = spec, site, folder
        self.timeout = timeout or spec.timeout
        self.binder = Binder(site.machine)

    def of(self, launch: PlannedLaunch, unfit: Collection[Point] = ()) -> Request:
        """`unfit` baselines do not come along."""
        spec, site, point = self.spec, self._site, launch[0].point
        groups, binding = groups_of(spec, launch, unfit), self.binder.binding_of(point)
        members = [member for group in groups for member in group]
        wait_budget = None
        if _wait_budget(spec, point):
            wait_budget = max(_wait_budget(spec, member.turn.point) or 0 for member in members)
        work: list[str] = []
        for group in groups:
            for member in group:
                if work:
                    work.append("--then" if member is group[0] else "--with")
                work += _point_flags(spec, self._folder, member, self.binder.per_node)
        command = "parameters" if point.is_probe else "bench"
        arguments = [command, *work, *_launch_flags(point, binding, wait_budget)]
        seconds = planned_seconds(spec, site.machine, self.binder, launch)
        limit = self.timeout or time_limit(point, binding.nodes, seconds)
        if self.timeout and len(members) > 1:  # a user's timeout is for one point
            limit += 2 * seconds
        return Request(
            members,
            point,
            spec.seed,
            binding,
            _command(spec, site, point, binding, arguments),
            (site.gmp.variables if site.gmp and point.engine == GMP else ()) + point.settings.env,
            seconds,
            limit + (wait_budget or 0),
            self._folder.platforms_path if point.engine.is_simulated else None,
            wait_budget,
        )

    def alone(self, turn: Turn) -> Request:
        return self.of([turn], [] if turn.point.is_probe else [baseline_of(self.spec, turn.point)])
