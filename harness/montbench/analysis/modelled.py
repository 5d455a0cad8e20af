"""The cost model beside what was measured. None of this enters a verdict."""

import functools
import math
import statistics
from collections.abc import Iterator, Sequence

from montbench.analysis.result import Result
from montbench.analysis.results import Results
from montbench.analysis.rows import Row
from montbench.analysis.stats import Estimate
from montbench.analysis.summary import SummaryRow
from montbench.base.wording import counted, model_accuracy
from montbench.prediction import cost_model
from montbench.prediction.parameters import Measured
from montbench.prediction.platforms import as_simulated
from montbench.spec.schema import Experiment
from montbench.store.calm import Conditions
from montbench.vocabulary.point import Point
from montbench.vocabulary.records import Parameters

JUDGED_FROM_BITS = 8192
# Rules of thumb for the range of a modelled time. They do not move the time itself.
LEAST_RANGE, RANGE_A_DOUBLING = 1.1, 1.15


class Predictor:
    def __init__(self, results: Results) -> None:
        self.results = results
        self.measured = Measured(results.run.probes, results.bests)
        self._known: dict[Point, float | None] = {}

    def seconds(self, point: Point) -> float | None:
        """None for what the model does not cover."""
        if point not in self._known:
            known = as_simulated(point, self.measured) if point.engine.is_simulated else self.measured.of(point)
            covered = (
                point.op in ("mul", "exp")
                and point.engine.alg.name in cost_model.MODELLED
                and not (point.engine.is_hybrid or point.engine.is_own)
                and point.has_workers_it_takes
                and point.cores <= cost_model.MAX_MODELLED_CORES
            )
            self._known[point] = cost_model.seconds(point, known) if known and covered else None
        return self._known[point]

    def estimate(self, point: Point) -> Estimate | None:
        """With a range: the model's worst error at the nearest measured size, widened for each doubling from there."""
        if not (seconds := self.seconds(point)):
            return None
        probed = self.measured.nearest(point)
        sizes = [result.point.bits for result, _ in self._checks] or [point.bits]
        doublings = abs(math.log2(point.cores / (probed[0] if probed else 1)))
        doublings += max(0, math.log2(point.bits / max(sizes)), math.log2(min(sizes) / point.bits))
        nearest = min(sizes, key=lambda bits: abs(math.log(bits / point.bits)))
        alike = [1 + error for result, error in self._checks if result.point.bits == nearest]
        width = max([LEAST_RANGE, *alike, *(1 / each for each in alike)]) * RANGE_A_DOUBLING**doublings
        return Estimate(seconds, least=seconds / width, most=seconds * width)

    @functools.cached_property
    def _checks(self) -> list[tuple[Result, float]]:
        found = (pair for experiment in self.results.run.spec.experiment for pair in self.errors(experiment))
        return [
            (result, error) for result, error in found if result.point.cores > 1 and result.conditions != "disturbed"
        ]

    def best_cores(self, point: Point) -> tuple[int, float] | None:
        """Stops once the time has clearly turned upward."""
        times: dict[int, float] = {}
        for cores in cost_model.core_counts_to_try():
            seconds = self.seconds(point.model_copy(update={"cores": cores}))
            if seconds is None or (cores > 8 and seconds > 1.5 * min(times.values())):
                break
            times[cores] = seconds
        return min(times.items(), key=lambda item: item[1]) if len(times) > 1 else None

    def errors(self, experiment: Experiment) -> Iterator[tuple[Result, float]]:
        """The model's time over the measured or extrapolated one, less 1."""
        for result in self.results.of(experiment):
            real = result.entry.source != "simulated" and result.status == "ok" and result.times
            if real and (seconds := self.seconds(result.point)):
                yield result, seconds / statistics.median(result.times) - 1

    def accuracy(self, experiments: Sequence[Experiment]) -> str:
        """On several cores, at the sizes for which the model is meant. Empty if no such point was measured."""
        errors = [
            error
            for experiment in experiments
            for result, error in self.errors(experiment)
            if result.point.bits >= JUDGED_FROM_BITS and result.point.cores > 1 and result.entry.source == "measured"
        ]
        return model_accuracy(errors, f" from {JUDGED_FROM_BITS:,} bits up") if errors else ""


class ParameterRow(Row):
    team: str
    cores: int
    word: int
    opt: str
    toolchain: str | None
    placement: str | None
    launches: int
    parameters: Parameters
    conditions: Conditions
    bsp_r: float
    """The rate of the bulk-synchronous model, in word products per second."""
    bsp_g: float
    """Its cost of a word sent, in word products."""
    bsp_l: float
    """Its cost of a superstep, in word products."""


def parameter_rows(measured: Measured) -> Iterator[ParameterRow]:
    for point, known in sorted(measured.medians.items(), key=lambda item: (item[0].engine, item[0].cores)):
        yield ParameterRow(
            team=point.engine.runtime.name,
            cores=point.cores,
            word=point.settings.word,
            opt=point.settings.opt,
            toolchain=point.settings.toolchain,
            placement=point.settings.placement,
            launches=measured.launches[point],
            parameters=known,
            conditions=measured.conditions[point],
            bsp_r=1e9 / known.ctu_ns,
            bsp_g=known.g_ns / known.ctu_ns,
            bsp_l=known.l_ns / known.ctu_ns,
        )


def modelled_rows(predictor: Predictor, experiment: Experiment) -> Iterator[SummaryRow]:
    """For every planned point of a real engine, measured or not."""
    results = predictor.results
    errors = {result.point: error for result, error in predictor.errors(experiment)}
    for point, result in {r.point: r for r in results.of(experiment) if not r.entry.only_feeds_fit}.items():
        if result.entry.source == "simulated" or not (seconds := predictor.seconds(point)):
            continue
        fitting = zip(("block", "batch"), cost_model.block_and_batch(point), strict=True)
        baseline = predictor.seconds(results.point_beside(result, experiment.baseline))
        origin = experiment.origin_of(point)
        on_one_core = predictor.seconds(origin) if origin else None
        yield SummaryRow(
            **results.identity(result, source="modelled"),
            status="ok",
            launches=0,
            baseline=experiment.baseline,
            settings=point.full_settings.but(**{key: used for key, used in fitting if getattr(point.settings, key)}),
            parallel=point.engine.is_parallel,
            seconds=predictor.estimate(point),
            speedup=Estimate(baseline / seconds) if baseline else None,
            efficiency=Estimate(baseline / seconds / point.cores) if baseline else None,
            one_core_bits=origin.bits if origin else None,
            weak_efficiency=Estimate(on_one_core / seconds) if on_one_core else None,
            model_error=errors.get(point),
        )


def model_findings(predictor: Predictor, experiment: Experiment) -> Iterator[str]:
    if experiment.model and (accuracy := predictor.accuracy([experiment])):
        yield accuracy
    results = predictor.results
    simulated = any(result.entry.source == "simulated" and result.times for result in results.of(experiment))
    if simulated or (experiment.model and max(experiment.cores, default=0) > results.binder.total):
        cores = counted(results.binder.total, "core")
        unconfirmed = ["the model"] * experiment.model + ["the simulation"] * simulated
        yield f"Beyond this machine's {cores}, nothing measured confirms {' or '.join(unconfirmed)}."
