"""All the results of a run, and the ratios between them."""

import copy
import functools
import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Any, TypeVar

from montbench.analysis.comparison import Comparison, Terms, compare, series_of
from montbench.analysis.distance import Distance
from montbench.analysis.result import Result, extrapolated_result, measured_result
from montbench.analysis.rows import RatioRow
from montbench.analysis.samples import Samples
from montbench.analysis.stats import Estimate, ratio
from montbench.base.lists import grouped
from montbench.machine.binding import Binder
from montbench.plan.entries import Source
from montbench.plan.schedule import discredits
from montbench.spec.schema import Experiment
from montbench.store.calm import BestReadings, Conditions, worst_of
from montbench.store.folder import StoredRun
from montbench.store.migrate import point_as_planned
from montbench.vocabulary.engines import SYSTEM_GMP, TUNED_GMP, Engine, Titles
from montbench.vocabulary.point import Point
from montbench.vocabulary.settings import Settings, lacked_by

RowKind = TypeVar("RowKind", bound=RatioRow)


def _without_unasked(run: StoredRun) -> StoredRun:
    """Leaves out the experiments that --only has passed over."""
    begun = {launch.point.experiment for launch in run.launches}
    kept = {name for name in run.spec.by_name if name in begun or run.goal.covers(name)}
    entries = [entry for entry in run.plan.entries if entry.point.experiment in kept]
    return replace(run, spec=run.spec.with_only(kept), plan=run.plan.model_copy(update={"entries": entries}))


class Results:
    """Each result is at the nearest distance that has enough launches. `views` has them all at one distance."""

    def __init__(self, run: StoredRun) -> None:
        self.run = run = _without_unasked(run)
        self.binder = Binder(run.machine)
        self.bests = BestReadings(run.machine, [*run.launches, *run.probes])
        self.samples = Samples(run.launches, self.bests, self.binder)
        self.launches_of = grouped(run.launches, lambda launch: launch.point)
        wrong = discredits(run.launches)
        measured = {
            entry.point: measured_result(entry, self.launches_of.get(entry.point, []), self.samples, wrong)
            for entry in run.plan.entries
            if entry.source != "extrapolated"
        }
        self._planned = {entry.point for entry in run.plan.entries}
        self._first_variants = {e.name: next(e.variants()) for e in run.spec.experiment}
        self._all: dict[tuple[Point, Source], Result] = {}
        for entry in run.plan.entries:
            if entry.source != "extrapolated":
                result = measured[entry.point]
            elif entry.skip:
                result = Result(entry, "skipped", entry.skip)
            else:
                result = extrapolated_result(
                    entry, *(measured[entry.point.with_exponent(n)] for n in entry.fitted_from)
                )
            self._all[entry.point, entry.source] = result
        self._baselines: dict[object, Point] = {}
        self._compared: dict[object, Comparison | None] = {}
        self.place: int | None = None

    @functools.cached_property
    def views(self) -> list["Results"]:
        """One for each distance, nearest first. A sentence or a line about several points stays within one."""
        if (count := max((len(result.by_distance) for result in self), default=1)) == 1:
            return [self]
        views = [copy.copy(self) for _ in range(count)]
        for place, view in enumerate(views):
            view.place, view.views = place, [view]
            view._all = {key: result.at_distance(place) for key, result in self._all.items()}
        return views

    @property
    def distance_name(self) -> str:
        """Of a view. Three distances need their latencies to be told apart."""
        most = max((result.by_distance for result in self), key=len)
        distance = most[self.place or 0].distance
        return "" if not distance else str(distance) if len(most) > 2 else distance.name

    @property
    def commonest_view(self) -> "Results":
        """For an answer that has room for one distance only."""
        return max(self.views, key=lambda view: sum(len(result.times) for result in view))

    @property
    def other_distances(self) -> list[str]:
        """A sentence to follow those of a view."""
        said = f"All this is with the cores {self.distance_name}. The report also has the other distances."
        return [said] * (self.place is not None)

    def distance_on(self, experiment: Experiment, cores: int) -> Distance | None:
        found = (result.timings.distance for result in self.of(experiment) if result.point.cores == cores)
        return next(filter(None, found), None)

    def __iter__(self) -> Iterator[Result]:
        return iter(self._all.values())

    def titles(self, baseline: str = "") -> Titles:
        return Titles(
            baseline, TUNED_GMP if self.run.machine.has_tuned_gmp else SYSTEM_GMP, self.run.machine.own_engines
        )

    def of(self, experiment: Experiment) -> list[Result]:
        return [result for result in self if result.point.experiment == experiment.name]

    def good(self, point: Point, source: Source | None = None) -> Result | None:
        """A result that may enter a comparison. Without a source, the measured one if the plan has it."""
        result = self._all.get((point, source or ("simulated" if point.engine.is_simulated else "measured")))
        if not result and not source:
            result = self._all.get((point, "extrapolated"))
        return result if result and result.status == "ok" and result.times else None

    def point(self, experiment: Experiment, engine: Engine, settings: Settings, bits: int, cores: int) -> Point:
        return point_as_planned(experiment.point(engine, settings, bits, cores), settings, self._planned)

    def at(self, experiment: Experiment, engine: Engine, settings: Settings, bits: int, cores: int) -> Result | None:
        result = self.good(self.point(experiment, engine, settings, bits, cores))
        if result and lacked_by(engine, experiment.swept_keys):
            return replace(result, variant=settings)
        return result

    def point_beside(self, result: Result, engine: Engine) -> Point:
        """The same work on one core of an engine. A setting that only that engine has takes its first value."""
        point, first = result.point, self._first_variants[result.point.experiment]
        lacking = (key for key in lacked_by(point.engine, first.all_keys) if point.settings.get(key) is None)
        settings = result.variant or point.settings.but(**{key: first.get(key) for key in lacking})
        experiment = self.run.spec.by_name[point.experiment]
        return self.point(experiment, engine.in_world_of(point.engine), settings, point.bits, 1).on_one_core

    def beside(self, result: Result, engine: Engine) -> Result | None:
        """From the same source."""
        return self.good(self.point_beside(result, engine), result.entry.source)

    def baseline_labels(self, result: Result) -> dict[str, str]:
        """Which of several baselines it is compared with, where its own variant does not say."""
        experiment = self.run.spec.by_name[result.point.experiment]
        lacking = [key for key in experiment.swept_keys if result.point.settings.get(key) is None]
        return self.point_beside(result, experiment.baseline).settings.labels(lacking) if lacking else {}

    def baseline_variant(self, result: Result) -> str:
        return " ".join(self.baseline_labels(result).values())

    def baseline_of(self, result: Result) -> Result | None:
        if (key := (result.point, result.variant)) not in self._baselines:
            self._baselines[key] = self.point_beside(result, self.run.spec.by_name[result.point.experiment].baseline)
        return self.good(self._baselines[key], result.entry.source)

    def compare(self, terms: Terms) -> Comparison | None:
        key = tuple((result.key, result.place, result.variant, power) for result, power in terms)
        if key not in self._compared:
            self._compared[key] = compare(terms, self.baseline_of)
        return self._compared[key]

    def speed(self, result: Result, over: Result | None) -> Comparison | None:
        """The other's time divided by its own."""
        return self.compare([(over, 1), (result, -1)]) if over and result.status == "ok" else None

    def speedup(self, result: Result, engine: Engine | None = None) -> Comparison | None:
        """Over one core of `engine`, or of the baseline."""
        return self.speed(result, self.beside(result, engine) if engine else self.baseline_of(result))

    def speedups_by_launch(self, result: Result) -> list[float]:
        """Empty for the baseline itself."""
        baseline = self.baseline_of(result)
        if not baseline or baseline is result:
            return []
        series = series_of([(result, -1), (baseline, 1)], self.baseline_of)
        return list(map(math.prod, zip(*([x**each.power for x in each.values] for each in series), strict=False)))

    def ordinary_speedup(self, result: Result) -> Estimate | None:
        """From the samples that did not wait for calm."""
        other = self.baseline_of(result)
        theirs, own = other and other.timings.ordinary, result.timings.ordinary
        return ratio(theirs, own) if theirs and own else None

    def origin_of(self, result: Result) -> Result | None:
        point = self.run.spec.by_name[result.point.experiment].origin_of(result.point)
        return self.good(point) if point else None

    def weak_efficiency(self, result: Result) -> Comparison | None:
        return self.speed(result, self.origin_of(result))

    def conditions(self, result: Result) -> Conditions:
        """Of its time, its speedup and its weak efficiency: disturbed if any is."""
        ratios = filter(None, (self.speedup(result), self.weak_efficiency(result)))
        return worst_of([result.conditions, *(each.conditions for each in ratios)])

    def core_counts(self, experiment: Experiment) -> list[int]:
        """Those that have a good result from a parallel engine, or else one core."""
        points = (result.point for result in self.of(experiment) if result.status == "ok")
        return sorted({p.cores for p in points if p.engine.is_parallel}) or [1]

    def labels(self, result: Result) -> dict[str, str]:
        """The parts of its variant's name."""
        keys = self.run.spec.by_name[result.point.experiment].swept_keys
        return result.point.settings.labels(
            ["exp_bits", *keys] if result.entry.only_feeds_fit and "exp_bits" not in keys else keys
        )

    def identity(self, result: Result, **changes: object) -> dict[str, Any]:
        """The fields of its PointRow, to start a longer row with."""
        variant, names = " ".join(self.labels(result).values()), result.point.model_dump(exclude={"settings"})
        return names | {"variant": variant, "source": result.entry.source} | changes


def rows_at_each_distance(results: Results, rows_of: Callable[[Results], Iterable[RowKind]]) -> list[RowKind]:
    """A row that no distance bears on is there once."""
    return list({repr(row.cells()): row for view in results.views for row in rows_of(view)}.values())
