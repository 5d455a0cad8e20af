"""From a spec and a machine to a plan."""

import itertools
import math
from collections.abc import Iterable, Iterator

from montbench.base.errors import UsageError
from montbench.machine.binding import Binder
from montbench.machine.description import Machine
from montbench.plan.entries import Entry, Plan, Source
from montbench.plan.needs import uses_runtime
from montbench.plan.sharing import timing_of
from montbench.plan.skips import Skipper
from montbench.spec.schema import Experiment, Spec
from montbench.vocabulary.engines import MPI, OMP, SMPI
from montbench.vocabulary.point import Point, probe_point
from montbench.vocabulary.settings import SMT

MAX_POINTS = 20_000
MAX_LAUNCHES = 1_000_000
PROFILE_LAUNCHES = 7
PROBE_LAUNCHES = 3
MODEL_PROBE_LAUNCHES = 15  # where the figures rest on them


def default_cores(available: int) -> list[int]:
    """Returns every count up to 8, then the powers of two, and last all the cores."""
    counts = [*range(1, 8), *(2**power for power in range(3, 17))]
    return [cores for cores in counts if cores < available] + [available]


def check_size(spec: Spec, available_cores: int = 1, launches_each: int | None = None) -> None:
    """Counts without expanding, so that a huge sweep is refused at once."""
    points = launches = 0
    for experiment in spec.experiment:
        cells = len(experiment.bits) * math.prod(len(experiment.values_of(key)) or 1 for key in experiment.setting_keys)
        counts = len(experiment.cores or default_cores(available_cores))
        count = cells * (len(experiment.engines) * counts + (counts if experiment.is_weak else 1))
        points += count
        launches += count * (launches_each or experiment.launches or spec.launches)
    for what, count, limit in (("points", points, MAX_POINTS), ("launches", launches, MAX_LAUNCHES)):
        if count > limit:
            raise UsageError(f"this spec asks for about {count:,} {what}, and the limit is {limit:,}. Split it")


def _profile_launches(experiment: Experiment, point: Point) -> int:
    """One is enough for a timeline, and for a lone worker, which waits for nobody."""
    if experiment.profile and point.engine.is_parallel and point.bits <= experiment.profile_up_to:
        return PROFILE_LAUNCHES if point.cores > 1 else 1
    return 1 if experiment.traced_products(point) else 0


class _Planner:
    def __init__(self, spec: Spec, machine: Machine) -> None:
        self.spec = spec
        self.binder = Binder(machine)
        self.skipper = Skipper(machine, self.binder)

    def core_counts(self, experiment: Experiment) -> list[int]:
        placements, threads = set(experiment.values_of("placement")), len(self.binder.hardware_threads)
        counts = set(experiment.cores)
        if not counts and (placements != {SMT} or not threads):
            counts = {*default_cores(self.binder.total), *self.binder.natural_counts}
        if not experiment.cores and SMT in placements and threads:
            counts |= {count for count in default_cores(threads) if not count % 2} | {threads}
        if experiment.or_most_cores and max(counts) > self.binder.per_node:
            counts.add(self.binder.per_node)
        return sorted(counts | {1} if experiment.is_weak else counts)

    def probes_for(self, point: Point) -> list[Point]:
        """Every run learns the pace of one core and of two threads, and of each team that it measures."""
        runtime = point.engine.runtime
        teams = [(OMP, 1), (OMP, min(2, self.binder.per_node))]
        if point.settings.platform == "local":
            teams.append((MPI, 2))
        if runtime is not SMPI and point.cores > 1:
            teams.append((runtime, min(point.cores, self.binder.per_node) if point.has_window else point.cores))
        probes = (probe_point(runtime, cores, point.settings) for runtime, cores in teams)
        return [probe for probe in probes if probe.engine.needs_launcher or self.binder.binding_of(probe).nodes == 1]

    def entries_for(self, experiment: Experiment, point: Point) -> Iterator[Entry]:
        skip = self.skipper.reason(experiment, point)
        launches = experiment.launches or self.spec.launches
        if experiment.count_instructions:  # the count is the same every time
            launches = 1
        if skip:
            launches = 0
        profiles = min(launches, _profile_launches(experiment, point))
        lengths = tuple(sorted(experiment.extrapolate_from))
        is_fitted = bool(lengths) and point.exponent_length > lengths[1]
        if not is_fitted or experiment.check_extrapolation:
            source: Source = "simulated" if point.engine.is_simulated else "measured"
            yield Entry(point=point, source=source, launches=launches, profile_launches=profiles, skip=skip)
        if is_fitted:
            yield Entry(point=point, source="extrapolated", fitted_from=lengths, skip=skip)
        if is_fitted and not skip:
            shorter, longer = map(point.with_exponent, lengths)
            yield Entry(point=shorter, launches=launches, only_feeds_fit=True)
            yield Entry(point=longer, launches=launches, profile_launches=profiles, only_feeds_fit=True)

    def weak_points(self, experiment: Experiment) -> Iterator[Point]:
        """The one-core engines run only at the sizes at which some team does."""
        alone = [engine for engine in experiment.engines if not engine.is_parallel]
        for bits, cores in experiment.sizes_and_cores(self.core_counts(experiment)):
            for settings, engine in itertools.product(experiment.variants(), experiment.teams):
                point = experiment.point(engine, settings, bits, cores)
                if not self.skipper.cannot_run(point):
                    for other in [experiment.baseline.in_world_of(engine), *alone]:
                        yield experiment.point(other, settings, bits, 1)
                yield point

    def entries(self, experiment: Experiment) -> Iterator[Entry]:
        counts = self.core_counts(experiment)
        teams = [(experiment.baseline.in_world_of(engine), 1) for engine in experiment.engines]
        teams += [(engine, cores) for engine in experiment.engines for cores in counts]
        points = (
            experiment.point(engine, settings, bits, cores)
            for bits in sorted(experiment.bits)
            for settings in experiment.variants()
            for engine, cores in teams
        )
        wanted = self.weak_points(experiment) if experiment.is_weak else points
        for point in dict.fromkeys(point.on_one_core if point.cores == 1 else point for point in wanted):
            if experiment.cores or not point.cores % point.threads_per_rank:  # nobody asked for the rest
                yield from self.entries_for(experiment, point)


def _timed_once(spec: Spec, entries: Iterable[Entry]) -> Iterator[Entry]:
    """Marks the entries whose work an earlier experiment times in the same way, and beside the same baseline."""
    first_experiments: dict[object, str] = {}
    for entry in entries:
        name = entry.point.experiment
        if entry.launches:
            first = first_experiments.setdefault((timing_of(spec, entry.point), spec.by_name[name].baseline), name)
            if first != name:
                entry = entry.model_copy(update={"timed_in": first})
        yield entry


def make_plan(spec: Spec, machine: Machine, launches_each: int | None = None) -> Plan:
    """`launches_each` is only checked against the limit: a goal applies it."""
    planner = _Planner(spec, machine)
    check_size(spec, planner.binder.total, launches_each)
    entries: dict[tuple[Point, str], Entry] = {}
    for experiment in spec.experiment:
        for entry in planner.entries(experiment):
            if not entry.only_feeds_fit or (entry.point, entry.source) not in entries:
                entries[entry.point, entry.source] = entry
    probes = dict.fromkeys(
        probe
        for e in entries.values()
        if e.launches and not spec.by_name[e.point.experiment].count_instructions
        for probe in planner.probes_for(e.point)
    )
    modelled = any(experiment.model for experiment in spec.experiment) or uses_runtime(spec, SMPI)
    probe_launches = MODEL_PROBE_LAUNCHES if modelled else min(PROBE_LAUNCHES, spec.launches)
    return Plan(entries=list(_timed_once(spec, entries.values())), probes=list(probes), probe_launches=probe_launches)
