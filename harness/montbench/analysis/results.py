"""What a run came to: its table of points, its table of samples, and the ratios between its points."""

from collections.abc import Iterable, Sequence
from typing import Any

import pandas as pd

from montbench.analysis.frames import Row, rows_of
from montbench.analysis.points import points_of
from montbench.analysis.statistics.extrapolation import with_extrapolated
from montbench.analysis.statistics.ratio import Ratio, Terms, Timings
from montbench.analysis.statistics.samples import samples_of
from montbench.base.lists import grouped
from montbench.machine.binding import Binder
from montbench.spec.schema import Experiment
from montbench.store.calm import CalmJudge
from montbench.store.folder import StoredRun
from montbench.vocabulary.engines import SYSTEM_GMP, TUNED_GMP, Titles

_WORK = ("run", "experiment", "engine", "bits", "cores", "source")
_NO_GROWTH = "in most rounds the longer exponent took no longer than the shorter"


def _work_of(cells: dict[str, Any]) -> tuple[object, ...]:
    return *(cells[column] for column in _WORK), cells["point"].settings.exp_bits


class Results:
    def __init__(self, run: StoredRun, *later_runs: StoredRun) -> None:
        """Only `compare` gives later runs. The attributes that speak of one run speak of the first."""
        self.runs = runs = [whole.as_asked() for whole in (run, *later_runs)]
        self.run = runs[0]
        self.binder = Binder(run.machine)
        judges = {
            number: CalmJudge(stored.machine, [*stored.probes, *stored.launches]) for number, stored in enumerate(runs)
        }
        self.judge = judges[0]

        self.points = points = points_of(runs)
        self.samples = with_extrapolated(samples_of(points, judges), points)
        has_samples = points.timed.isin(self.samples.point[self.samples.role == "point"])
        unfit = (points.source == "extrapolated") & (points.status == "ok") & ~has_samples
        points.loc[unfit, ["status", "reason"]] = "skipped", _NO_GROWTH
        points["is_good"] = has_samples & (points.status == "ok")

        self.rows = rows_of(points)
        self._by_work = grouped(self.rows, lambda row: _work_of(vars(row)))
        for row in self.rows:
            engine = self.experiment_of(row).baseline.in_world_of(row.engine)
            baseline = self.planned_counterpart(row, engine=engine, cores=1)
            row.baseline = baseline.id if baseline else None
        points["baseline"] = pd.Series([row.baseline for row in self.rows], dtype=object)
        self.timings = Timings(self.rows, self.samples)

    # Finding points

    def experiment_of(self, row: Row) -> Experiment:
        return self.runs[int(row.run)].spec.by_name[row.experiment]

    def rows_in(self, points: pd.DataFrame) -> list[Row]:
        return [self.rows[number] for number in points.index]

    def table_with(self, rows: Iterable[Row]) -> pd.DataFrame:
        return self.points.loc[[row.id for row in rows]]

    def of(self, experiment: Experiment) -> pd.DataFrame:
        """Returns its points that may enter a comparison. One that is both measured and extrapolated is there once."""
        points = self.points
        good = points[(points.experiment == experiment.name) & points.is_good & (points.role == "result")]
        return good.drop_duplicates("point") if experiment.check_extrapolation else good

    def planned_counterpart(self, row: Row, **changes: object) -> Row | None:
        """Returns the point that differs from this one only by those changes. If it has a swept setting that this
        one lacks, it has the first value."""
        wanted, matches = vars(row) | changes, []
        for other in self._by_work.get(_work_of(wanted), []):
            keys = set(self.experiment_of(other).swept_keys)
            if other.cores == 1:  # for which these make no difference
                keys -= {"threads_per_rank", "placement"}
            if all(None in (getattr(other, key), wanted[key]) or getattr(other, key) == wanted[key] for key in keys):
                matches.append(other)
        return min(matches, key=lambda other: bool(other.entry.skip), default=None)

    def counterpart(self, row: Row, **changes: object) -> Row | None:
        """Returns that point only if it may enter a comparison."""
        other = self.planned_counterpart(row, **changes)
        return other if other and other.is_good else None

    def baseline_of(self, row: Row) -> Row | None:
        return self.rows[row.baseline] if row.baseline is not None and self.rows[row.baseline].is_good else None

    def origin_of(self, row: Row) -> Row | None:
        """Under weak scaling, returns the point on one core that a team's has grown from."""
        origin = self.experiment_of(row).origin_of(row.point)
        return self.counterpart(row, bits=origin.bits, cores=1) if origin else None

    # Comparing them. Each gives None if a point is missing or has no time. `place` is as for Timings.ratio.

    def ratio(self, terms: Terms, place: int | None = None) -> Ratio | None:
        terms = list(terms)
        if not all(row and row.is_good for row, _ in terms):
            return None
        return self.timings.ratio(terms, place)

    def is_calm_pair(self, pair: Sequence[Row]) -> bool:
        """Says whether two points have a ratio that comes from calm cores."""
        ratio = self.speed(*pair)
        return ratio is not None and not ratio.is_disturbed

    def time(self, row: Row, place: int | None = None) -> Ratio | None:
        """An oversubscribed point has a time too, though it enters no ratio."""
        return self.timings.ratio([(row, 1)], place)

    def speed(self, row: Row | None, over: Row | None, place: int | None = None) -> Ratio | None:
        return self.ratio([(over, 1), (row, -1)], place)

    def speedup(self, row: Row, place: int | None = None) -> Ratio | None:
        return self.speed(row, self.baseline_of(row), place)

    def weak_efficiency(self, row: Row, place: int | None = None) -> Ratio | None:
        return self.speed(row, self.origin_of(row), place)

    @property
    def places(self) -> range:
        """Returns the places of all the distances that any set of cores has."""
        return range(
            1 + max((distance.place for row in self.rows for distance in self.timings.distances(row)), default=0)
        )

    def titles(self, baseline: str = "") -> Titles:
        machine = self.run.machine
        return Titles(baseline, TUNED_GMP if machine.has_tuned_gmp else SYSTEM_GMP, machine.own_engines)
