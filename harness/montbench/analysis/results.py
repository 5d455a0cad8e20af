"""What each entry of the plan came to: a status, and one time for every launch."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from montbench.analysis.stats import Estimate, ratio
from montbench.plan.model import Entry, Source
from montbench.plan.point import Point, Settings, point_for
from montbench.plan.seats import Seating
from montbench.spec.engines import in_world_of, is_parallel, is_simulated
from montbench.spec.model import Experiment
from montbench.store.folder import StoredRun
from montbench.store.records import Launch, Status

Row = dict[str, object]
_WORST_FIRST: tuple[Status, ...] = ("wrong", "failed", "oversubscribed")


@dataclass
class Result:
    entry: Entry
    status: Status
    reason: str = ""
    by_round: dict[int, float] = field(default_factory=dict)
    launches: list[Launch] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.point = self.entry.point
        self.times = list(self.by_round.values())


def _measured(entry: Entry, launches: list[Launch]) -> Result:
    """A wrong answer in any launch, a profiled one too, leaves the point with no time."""
    launches = [launch for launch in launches if not launch.profiled or launch.status == "wrong"]
    if not launches:
        return Result(entry, "skipped", entry.skip or "not launched yet")
    bad = next((launch for status in _WORST_FIRST for launch in launches if launch.status == status), None)
    if bad and bad.status != "oversubscribed":
        return Result(entry, bad.status, bad.reason, launches=launches)
    times = {
        launch.round: launch.record.seconds / entry.point.blocks_at_once
        for launch in launches
        if launch.record and not launch.instructions
    }
    if bad:
        return Result(entry, bad.status, bad.reason, times, launches)
    return Result(entry, "ok", next((launch.warning for launch in launches if launch.warning), ""), times, launches)


def _extrapolated(entry: Entry, short: Result, long: Result) -> Result:
    """Each round's two launches give a fixed cost and a cost a bit, and so one time of their own."""
    for status in (*_WORST_FIRST, "skipped"):
        if source := next((result for result in (short, long) if result.status == status), None):
            return Result(entry, source.status, source.reason)
    first, second = entry.fitted_from
    rounds = sorted(short.by_round.keys() & long.by_round.keys())
    slopes = {i: (long.by_round[i] - short.by_round[i]) / (second - first) for i in rounds}
    beyond = entry.point.exponent_length - second
    times = {i: long.by_round[i] + slope * beyond for i, slope in slopes.items() if slope > 0}
    left_out = len(rounds) - len(times)
    reason = f"the longer exponent took no longer in {left_out} of {len(rounds)} rounds" if left_out else ""
    if not times:
        return Result(entry, "skipped", reason or "not launched yet")
    return Result(entry, "ok", reason, times, long.launches)


class Results:
    def __init__(self, run: StoredRun) -> None:
        self.run = run
        self.seating = Seating(run.machine)
        self.launches_of: dict[Point, list[Launch]] = {}
        for launch in run.launches:
            self.launches_of.setdefault(launch.point, []).append(launch)
        measured = {
            entry.point: _measured(entry, self.launches_of.get(entry.point, []))
            for entry in run.plan.entries
            if entry.source != "extrapolated"
        }
        self._all: dict[tuple[Point, Source], Result] = {}
        self._by_experiment: dict[str, list[Result]] = {}
        for entry in run.plan.entries:
            if entry.source != "extrapolated":
                result = measured[entry.point]
            elif entry.skip:
                result = Result(entry, "skipped", entry.skip)
            else:
                result = _extrapolated(entry, *(measured[entry.point.with_exponent(n)] for n in entry.fitted_from))
            self._all[entry.point, entry.source] = result
            self._by_experiment.setdefault(entry.point.experiment, []).append(result)

    def __iter__(self) -> Iterator[Result]:
        return iter(self._all.values())

    def of(self, experiment: Experiment) -> list[Result]:
        return self._by_experiment.get(experiment.name, [])

    def good(self, point: Point, source: Source | None = None) -> Result | None:
        """A result that may enter a comparison. Without a source, the measured one if the plan has it."""
        result = self._all.get((point, source or ("simulated" if is_simulated(point.engine) else "measured")))
        if not result and not source:
            result = self._all.get((point, "extrapolated"))
        return result if result and result.status == "ok" and result.times else None

    def at(self, experiment: Experiment, engine: str, settings: Settings, bits: int, cores: int) -> Result | None:
        return self.good(point_for(experiment, engine, settings, bits, cores))

    def beside(self, result: Result, engine: str) -> Result | None:
        """The same work on one core of an engine, from the same source."""
        point = result.point
        other = point_for(
            self.run.spec.by_name[point.experiment], in_world_of(engine, point.engine), point.settings, point.bits, 1
        )
        return self.good(other, result.entry.source)

    def speedup(self, result: Result, engine: str = "") -> Estimate | None:
        """Over one core of `engine`, or of the baseline."""
        other = self.beside(result, engine or self.run.spec.by_name[result.point.experiment].baseline)
        return ratio(other.times, result.times) if other and result.status == "ok" and result.times else None

    def core_counts(self, experiment: Experiment) -> list[int]:
        """Those that have a good result from a parallel engine, or else one core."""
        points = (result.point for result in self.of(experiment) if result.status == "ok")
        return sorted({p.cores for p in points if is_parallel(p.engine)}) or [1]

    def identity(self, result: Result) -> Row:
        """The columns that name a row."""
        point = result.point
        keys = self.run.spec.by_name[point.experiment].swept_keys
        if result.entry.only_feeds_fit and "exp_bits" not in keys:
            keys = ["exp_bits", *keys]
        return {
            "experiment": point.experiment,
            "engine": point.engine,
            "variant": point.settings.describe(keys),
            "op": point.op,
            "bits": point.bits,
            "cores": point.cores,
            "source": result.entry.source,
        }
