"""The cost model and the simulation, beside what was measured. None of this enters a verdict."""

import functools
import math
from collections.abc import Iterator

import pandas as pd

from montbench.analysis.frames import Cells, Row, table_of
from montbench.analysis.results import Results
from montbench.analysis.statistics.estimate import Estimate
from montbench.analysis.tables.cells import identity, with_interval, with_range
from montbench.analysis.tables.summary import baseline_labels, setting_cells
from montbench.prediction import cost_model
from montbench.prediction.parameters import Measured
from montbench.prediction.platforms import as_simulated
from montbench.vocabulary.point import Point, without_ignored

# Rules of thumb for the range of a modelled time. They do not move the time itself.
LEAST_RANGE, RANGE_A_DOUBLING = 1.1, 1.15


def _is_modelled(point: Point) -> bool:
    engine = point.engine
    is_known = engine.alg.name in cost_model.MODELLED and not engine.is_hybrid and not engine.is_own
    fits = point.has_workers_it_takes and point.cores <= cost_model.MAX_MODELLED_CORES
    return is_known and fits and point.op in ("mul", "exp")


class Predictor:
    def __init__(self, results: Results) -> None:
        self.results = results
        self.measured = Measured(results.run.probes, results.judge)
        self.seconds = functools.cache(self._seconds)

    def _seconds(self, point: Point) -> float | None:
        """Returns None for what the model does not cover."""
        if not _is_modelled(point):
            return None
        known = as_simulated(point, self.measured) if point.engine.is_simulated else self.measured.of(point)
        return cost_model.seconds(point, known) if known else None

    def error(self, row: Row) -> float | None:
        """Returns the model's time over the measured or extrapolated one, less 1."""
        time = self.results.time(row) if row.is_good and row.source != "simulated" else None
        seconds = self.seconds(row.point) if time else None
        return seconds / time.value - 1 if time and seconds else None

    @functools.cached_property
    def _errors_by_size(self) -> dict[int, list[float]]:
        """Holds those of the teams that were not disturbed."""
        errors: dict[int, list[float]] = {}
        for row in self.results.rows:
            time, error = self.results.time(row), self.error(row)
            if time and error is not None and row.cores > 1 and not time.is_disturbed:
                errors.setdefault(row.bits, []).append(error)
        return errors

    def estimate(self, point: Point) -> Estimate | None:
        """Its range is the model's worst error at the nearest measured size, widened for each doubling from there. No
        team is taken to be quicker than its cores allow."""
        seconds = self.seconds(point)
        if not seconds:
            return None
        probed = self.measured.nearest(point)
        sizes = list(self._errors_by_size) or [point.bits]
        doublings = abs(math.log2(point.cores / (probed[0] if probed else 1)))
        doublings += max(0, math.log2(point.bits / max(sizes)), math.log2(min(sizes) / point.bits))
        nearest = min(sizes, key=lambda bits: abs(math.log(bits / point.bits)))
        misses = [max(1 + error, 1 / (1 + error)) for error in self._errors_by_size.get(nearest, [])]
        width = max([LEAST_RANGE, *misses]) * RANGE_A_DOUBLING**doublings
        perfect = (self.seconds(point.on_one_core) or 0) / point.cores if point.cores > 1 else 0
        return Estimate(seconds, least=min(seconds, max(seconds / width, perfect)), most=seconds * width)

    def best_cores(self, point: Point) -> tuple[int, float] | None:
        """Returns them with their time. It stops once the time has clearly turned upward."""
        times: dict[int, float] = {}
        for cores in cost_model.core_counts_to_try():
            seconds = self.seconds(point.model_copy(update={"cores": cores}))
            if seconds is None or (cores > 8 and seconds > 1.5 * min(times.values())):
                break
            times[cores] = seconds
        return min(times.items(), key=lambda item: item[1]) if len(times) > 1 else None


def parameters_table(measured: Measured) -> pd.DataFrame:
    """The last three columns are those of the bulk-synchronous model: its rate in word products per second, and the
    costs of a word sent and of a superstep, in word products."""
    records = []
    for point, known in sorted(measured.medians.items(), key=lambda item: (item[0].engine, item[0].cores)):
        records.append(
            {"team": point.engine.runtime.name, "cores": point.cores}
            | {key: point.settings.get(key) for key in ("word", "opt", "toolchain", "placement")}
            | {"launches": measured.launches[point], **known.model_dump(), "conditions": measured.conditions[point]}
            | {"bsp_r": 1e9 / known.ctu_ns, "bsp_g": known.g_ns / known.ctu_ns, "bsp_l": known.l_ns / known.ctu_ns}
        )
    return table_of(records)


def _modelled_record(predictor: Predictor, row: Row, seconds: float) -> Cells:
    results, point = predictor.results, row.point
    experiment = results.experiment_of(row)
    fitting = dict(zip(("block", "batch"), cost_model.block_and_batch(point), strict=True))
    settings = point.full_settings.but(**{key: used for key, used in fitting.items() if point.settings.get(key)})
    baseline = predictor.seconds(results.rows[row.baseline].point) if row.baseline is not None else None
    origin = experiment.origin_of(point)
    on_one_core = predictor.seconds(origin) if origin else None
    return {
        **identity(row),
        **dict.fromkeys(("verdict", "reason", "method", "gmp_code", "distance"), ""),
        **setting_cells(settings),
        "seconds": seconds,
        **with_range("seconds", predictor.estimate(point)),
        "source": "modelled",
        "status": "ok",
        "role": "result",
        "launches": 0,
        "baseline": experiment.baseline,
        "baseline_variant": " ".join(baseline_labels(results, row).values()),
        "parallel": row.engine.is_parallel,
        "lacks_cores": False,
        "cut_down": False,
        "speedup": baseline and baseline / seconds,
        "efficiency": baseline and baseline / seconds / row.cores,
        "one_core_bits": origin.bits if origin else None,
        "weak_efficiency": on_one_core and on_one_core / seconds,
        "model_error": predictor.error(row),
    }


def modelled_records(predictor: Predictor) -> Iterator[Cells]:
    """Gives the summary a row for every planned point of a real engine, measured or not, where the spec asks."""
    results, points = predictor.results, predictor.results.points
    planned = points[(points.role == "result") & (points.source != "simulated")].drop_duplicates("point", keep="last")
    for row in results.rows_in(planned):
        seconds = predictor.seconds(row.point) if results.experiment_of(row).model else None
        if seconds:
            yield _modelled_record(predictor, row, seconds)


def _measured_twin(results: Results, point: Point) -> Row | None:
    """Returns the point of any experiment that does a simulated point's work on this machine."""
    if point.settings.platform != "local":
        return None
    settings = point.settings.but(platform=None, placement="compact")
    twin = without_ignored(point.model_copy(update={"engine": point.engine.real_twin, "settings": settings}))
    return next((row for row in results.rows if row.is_good and row.point.work == twin.work), None)


def simulation_table(predictor: Predictor) -> pd.DataFrame:
    results, records = predictor.results, []
    for row in results.rows:
        time = results.time(row) if row.source == "simulated" and row.is_good else None
        if time:
            modelled = predictor.seconds(row.point)
            records.append(
                identity(row)
                | {"platform": row.point.settings.platform, "seconds": time.value}
                | with_interval("over_measured", results.speed(_measured_twin(results, row.point), over=row))
                | {"over_modelled": modelled and time.value / modelled}
            )
    return table_of(records)
