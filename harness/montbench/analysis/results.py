"""What each entry of the plan came to: a status, and one time for every launch."""

import copy
import itertools
import statistics
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace

from montbench.analysis.rows import PointRow
from montbench.analysis.stats import Estimate, ratio
from montbench.machine.seats import Seating
from montbench.plan.entries import Entry, Source
from montbench.plan.expand import key_too_long
from montbench.plan.schedule import discredits
from montbench.spec.schema import Experiment
from montbench.store.calm import BestReadings, Conditions
from montbench.store.folder import StoredRun
from montbench.vocabulary.engines import (
    SYSTEM_GMP,
    TUNED_GMP,
    Titles,
    alg_of,
    in_world_of,
    is_parallel,
    is_peer,
    is_simulated,
)
from montbench.vocabulary.point import Point
from montbench.vocabulary.records import Launch, Status, Timing
from montbench.vocabulary.settings import MAY_BE_CUT_DOWN, SETTINGS, Settings, settings_ignored_by

_WORST_FIRST: tuple[Status, ...] = ("wrong", "failed", "oversubscribed")


@dataclass
class Result:
    entry: Entry
    status: Status
    reason: str = ""
    by_round: dict[int, float] = field(default_factory=dict)
    """The times of the launches that count."""
    launches: list[Launch] = field(default_factory=list)
    conditions: Conditions = "unwatched"
    ordinary: list[float] = field(default_factory=list)
    """From every launch's first sample, which did not wait for calm."""
    calm_launches: int | None = None
    samples_taken: int = 0
    samples_set_aside: int = 0
    dropped_rounds: int = 0
    """Of an extrapolation."""
    variant: Settings | None = None
    """The settings under which it is being compared, where it lacks some of them and so stands in several variants."""

    def __post_init__(self) -> None:
        self.point = self.entry.point
        self.times = list(self.by_round.values())

    @property
    def record(self) -> Timing | None:
        """Any one of its launches'."""
        return next((launch.record for launch in self.launches if launch.record), None)

    @property
    def is_blinded(self) -> bool | None:
        """None unless it is a private RSA operation. OpenSSL's always was."""
        if self.point.op != "rsa-private" or not self.record:
            return None
        return self.record.blinded or self.point.engine == "peer:openssl"

    @property
    def cut_down(self) -> dict[str, int]:
        """What really ran, where the operand was too short for the block or the batch that was asked for."""
        ran = {key: getattr(self.record, SETTINGS[key].recorded_as, None) for key in MAY_BE_CUT_DOWN}
        return {
            key: used for key, used in ran.items() if used and getattr(self.point.settings, key) not in (None, used)
        }


def worst_conditions(results: Iterable[Result]) -> Conditions:
    found = {result.conditions for result in results}
    return "disturbed" if "disturbed" in found else "calm" if found == {"calm"} else "unwatched"


def seconds_of(launch: Launch, samples_ns: Iterable[int]) -> float:
    assert launch.record
    return statistics.median(samples_ns) / launch.record.iterations * 1e-9 / launch.point.blocks_at_once


def _measured(entry: Entry, launches: list[Launch], bests: BestReadings, wrong: Mapping[str, Launch]) -> Result:
    """A wrong answer in any launch, a profiled one too, leaves the point with no time."""
    launches = [launch for launch in launches if not launch.profiled or launch.status == "wrong"]
    elsewhere = wrong.get(alg_of(entry.point.engine).name)
    if elsewhere and not entry.skip and not any(launch.status == "wrong" for launch in launches):
        return Result(entry, "wrong", f"the engine gave a wrong answer at {elsewhere.point}", launches=launches)
    if not launches:
        return Result(entry, "skipped", entry.skip or "not launched yet")
    if reason := key_too_long(entry.point):  # the first release launched it, and took the refusal for a wrong answer
        return Result(entry, "skipped", reason)
    records = [(launch, launch.record) for launch in launches if launch.record and not launch.instructions]
    if bad := next((launch for status in _WORST_FIRST for launch in launches if launch.status == status), None):
        shown = records if bad.status == "oversubscribed" else []
        return Result(entry, bad.status, bad.reason, {x.round: seconds_of(x, r.samples_ns) for x, r in shown}, launches)
    chosen = bests.calmest([launch for launch, _ in records])
    times = {
        launch.round: seconds_of(launch, itertools.compress(launch.record.samples_ns, counts or itertools.repeat(True)))
        for launch, counts in chosen.launches
        if launch.record
    }
    taken = sum(record.calm.attempts for _, record in records if record.calm)
    return Result(
        entry,
        "ok",
        next((launch.warning for launch in launches if launch.warning), ""),
        times,
        launches,
        chosen.conditions,
        [seconds_of(launch, [record.ordinary_ns]) for launch, record in records if record.ordinary_ns],
        chosen.calm_launches,
        taken,
        taken - (chosen.calm_samples or 0),
    )


def _extrapolated(entry: Entry, short: Result, long: Result) -> Result:
    """A launch of each exponent gives a fixed cost and a cost per bit, and so one time of its own."""
    for status in (*_WORST_FIRST, "skipped"):
        if source := next((result for result in (short, long) if result.status == status), None):
            return Result(entry, source.status, source.reason)
    first, second = entry.fitted_from
    reach = (entry.point.exponent_length - second) / (second - first)

    def extended(pairs: Iterable[tuple[float, float]]) -> list[float]:
        return [longer + (longer - shorter) * reach for shorter, longer in pairs if longer > shorter]

    conditions = worst_conditions((short, long))
    if conditions == "unwatched":
        pairs = [(short.by_round[i], long.by_round[i]) for i in sorted(short.by_round.keys() & long.by_round.keys())]
    else:  # their calm launches come from different rounds
        pairs = list(zip(short.times, long.times, strict=False))
    times = extended(pairs)
    dropped = len(pairs) - len(times)
    reason = f"the longer exponent took no longer in {dropped} of {len(pairs)} rounds" if dropped else ""
    if not times:
        return Result(entry, "skipped", reason or "not launched yet")
    return Result(
        entry,
        "ok",
        reason,
        dict(enumerate(times)),
        long.launches,
        conditions,
        extended(zip(short.ordinary, long.ordinary, strict=False)),
        None if conditions == "unwatched" else min(short.calm_launches or 0, long.calm_launches or 0),
        dropped_rounds=dropped,
    )


def _without_unasked(run: StoredRun) -> StoredRun:
    """Leaves out the experiments that --only has passed over."""
    begun = {launch.point.experiment for launch in run.launches}
    kept = {name for name in run.spec.by_name if name in begun or run.goal.covers(name)}
    entries = [entry for entry in run.plan.entries if entry.point.experiment in kept]
    return replace(run, spec=run.spec.with_only(kept), plan=run.plan.model_copy(update={"entries": entries}))


class Results:
    def __init__(self, run: StoredRun) -> None:
        self.run = run = _without_unasked(run)
        self.seating = Seating(run.machine)
        self.bests = BestReadings(run.machine, [*run.launches, *run.probes])
        self.launches_of: dict[Point, list[Launch]] = {}
        for launch in run.launches:
            self.launches_of.setdefault(launch.point, []).append(launch)
        wrong = discredits(run.launches)
        measured = {
            entry.point: _measured(entry, self.launches_of.get(entry.point, []), self.bests, wrong)
            for entry in run.plan.entries
            if entry.source != "extrapolated"
        }
        self._planned = {entry.point for entry in run.plan.entries}
        self._first_variants = {e.name: next(e.variants()) for e in run.spec.experiment}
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

    def titles(self, baseline: str = "") -> Titles:
        return Titles(baseline, TUNED_GMP if self.run.machine.has_tuned_gmp else SYSTEM_GMP)

    def of(self, experiment: Experiment) -> list[Result]:
        return self._by_experiment.get(experiment.name, [])

    def good(self, point: Point, source: Source | None = None) -> Result | None:
        """A result that may enter a comparison. Without a source, the measured one if the plan has it."""
        result = self._all.get((point, source or ("simulated" if is_simulated(point.engine) else "measured")))
        if not result and not source:
            result = self._all.get((point, "extrapolated"))
        return result if result and result.status == "ok" and result.times else None

    def point(self, experiment: Experiment, engine: str, settings: Settings, bits: int, cores: int) -> Point:
        point = experiment.point(engine, settings, bits, cores)
        if not is_peer(engine) or point in self._planned:
            return point
        # The first release measured a peer again for each value of these.
        return point.with_settings(exp=settings.exp, kernel=settings.kernel)

    def at(self, experiment: Experiment, engine: str, settings: Settings, bits: int, cores: int) -> Result | None:
        result = self.good(self.point(experiment, engine, settings, bits, cores))
        if result and settings_ignored_by(engine).intersection(experiment.swept_keys):
            result = copy.copy(result)
            result.variant = settings
        return result

    def point_beside(self, result: Result, engine: str) -> Point:
        """The same work on one core of an engine. A setting that only that engine has takes its first value."""
        point, first = result.point, self._first_variants[result.point.experiment]
        lacking = (key for key in settings_ignored_by(point.engine) if getattr(point.settings, key) is None)
        settings = result.variant or point.settings.but(**{key: getattr(first, key) for key in lacking})
        experiment = self.run.spec.by_name[point.experiment]
        return self.point(experiment, in_world_of(engine, point.engine), settings, point.bits, 1).on_one_core

    def beside(self, result: Result, engine: str) -> Result | None:
        """From the same source."""
        return self.good(self.point_beside(result, engine), result.entry.source)

    def baseline_labels(self, result: Result) -> dict[str, str]:
        """Which of several baselines it is compared with, where its own variant does not say."""
        experiment = self.run.spec.by_name[result.point.experiment]
        lacking = [key for key in experiment.swept_keys if getattr(result.point.settings, key) is None]
        return self.point_beside(result, experiment.baseline).settings.labels(lacking) if lacking else {}

    def baseline_variant(self, result: Result) -> str:
        return " ".join(self.baseline_labels(result).values())

    def baseline_of(self, result: Result) -> Result | None:
        return self.beside(result, self.run.spec.by_name[result.point.experiment].baseline)

    def speedup(self, result: Result, engine: str = "") -> Estimate | None:
        """Over one core of `engine`, or of the baseline."""
        other = self.beside(result, engine) if engine else self.baseline_of(result)
        return ratio(other.times, result.times) if other and result.status == "ok" and result.times else None

    def ordinary_speedup(self, result: Result) -> Estimate | None:
        """From the samples that did not wait for calm."""
        other = self.baseline_of(result)
        return ratio(other.ordinary, result.ordinary) if other and other.ordinary and result.ordinary else None

    def origin_of(self, result: Result) -> Result | None:
        point = self.run.spec.by_name[result.point.experiment].origin_of(result.point)
        return self.good(point) if point else None

    def weak_efficiency(self, result: Result) -> Estimate | None:
        origin = self.origin_of(result)
        return ratio(origin.times, result.times) if origin and result.status == "ok" and result.times else None

    def conditions(self, result: Result) -> Conditions:
        """Of its speedup and weak efficiency: disturbed if any term is."""
        return worst_conditions(filter(None, (result, self.baseline_of(result), self.origin_of(result))))

    def core_counts(self, experiment: Experiment) -> list[int]:
        """Those that have a good result from a parallel engine, or else one core."""
        points = (result.point for result in self.of(experiment) if result.status == "ok")
        return sorted({p.cores for p in points if is_parallel(p.engine)}) or [1]

    def labels(self, result: Result) -> dict[str, str]:
        """The parts of its variant's name."""
        keys = self.run.spec.by_name[result.point.experiment].swept_keys
        return result.point.settings.labels(
            ["exp_bits", *keys] if result.entry.only_feeds_fit and "exp_bits" not in keys else keys
        )

    def identity(self, result: Result) -> PointRow:
        names = result.point.model_dump(exclude={"settings"})
        return PointRow(**names, variant=" ".join(self.labels(result).values()), source=result.entry.source)
