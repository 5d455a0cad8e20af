"""The cost model beside what was measured. None of this enters a verdict."""

import statistics
from collections.abc import Iterator

from montbench.analysis.results import Result, Results, Row
from montbench.plan.point import Point
from montbench.prediction import model
from montbench.prediction.parameters import Measured
from montbench.prediction.platforms import as_simulated
from montbench.spec.engines import alg_of, is_parallel, runtime_of
from montbench.spec.model import Experiment
from montbench_plots.text import counted

JUDGED_FROM_BITS = 8192


class Predictor:
    def __init__(self, results: Results) -> None:
        self.results = results
        self.measured = Measured(results.run.probes, results.bests)
        self._known: dict[Point, float | None] = {}

    def seconds(self, point: Point) -> float | None:
        """None for what the model does not cover."""
        if point not in self._known:
            simulated = runtime_of(point.engine) == "smpi"
            known = as_simulated(point, self.measured) if simulated else self.measured.of(point)
            covered = (
                point.op in ("mul", "exp")
                and alg_of(point.engine) in model.MODELLED
                and point.cores <= model.MAX_MODELLED_CORES
            )
            self._known[point] = model.seconds(point, known) if known and covered else None
        return self._known[point]

    def best_cores(self, point: Point, most: int = model.MAX_MODELLED_CORES) -> tuple[int, float] | None:
        """Stops once the time has clearly turned upward."""
        times: dict[int, float] = {}
        for cores in model.core_counts_to_try(most):
            seconds = self.seconds(point.model_copy(update={"cores": cores}))
            if seconds is None or (cores > 8 and seconds > 1.5 * min(times.values())):
                break
            times[cores] = seconds
        return min(times.items(), key=lambda item: item[1]) if len(times) > 1 else None

    def errors(self, experiment: Experiment) -> Iterator[tuple[Result, float]]:
        """The model's time over the measured one, less 1."""
        for result in self.results.of(experiment):
            real = result.entry.source == "measured" and result.status == "ok" and result.times
            if real and (seconds := self.seconds(result.point)):
                yield result, seconds / statistics.median(result.times) - 1

    def median_error(self, experiments: list[Experiment]) -> tuple[float, int] | None:
        """Over the parallel engines, at the sizes for which the model is meant."""
        errors = [
            abs(error)
            for experiment in experiments
            for result, error in self.errors(experiment)
            if result.point.bits >= JUDGED_FROM_BITS and is_parallel(result.point.engine)
        ]
        return (statistics.median(errors), len(errors)) if errors else None


def parameter_rows(predictor: Predictor) -> Iterator[Row]:
    """BSP's r is in word products a second. Its g and l are in the time of one, as BSP has them."""
    for point, known in sorted(predictor.measured.medians.items(), key=lambda item: (item[0].engine, item[0].cores)):
        row: Row = {"team": runtime_of(point.engine), "cores": point.cores, "word": point.settings.word}
        row |= {"opt": point.settings.opt, "launches": predictor.measured.launches[point], **known.model_dump()}
        yield row | {
            "conditions": predictor.measured.conditions[point],
            "bsp_r": 1e9 / known.ctu_ns,
            "bsp_g": known.g_ns / known.ctu_ns,
            "bsp_l": known.l_ns / known.ctu_ns,
        }


def modelled_rows(predictor: Predictor, experiment: Experiment) -> Iterator[Row]:
    """Rows of the summary, for every planned point of a real engine, measured or not."""
    errors = {result.point: error for result, error in predictor.errors(experiment)}
    planned = {r.point: r for r in predictor.results.of(experiment) if not r.entry.only_feeds_fit}
    for point, result in planned.items():
        if result.entry.source == "simulated" or not (seconds := predictor.seconds(point)):
            continue
        row = predictor.results.identity(result) | point.settings.model_dump(exclude={"env"})
        row |= {"source": "modelled", "status": "ok", "launches": 0, "role": "result", "baseline": experiment.baseline}
        row |= {
            "seconds": seconds,
            "model_error": errors.get(point),
            "exp_bits": point.exponent_length if point.op == "exp" else None,
        }
        fitting = zip(("block", "batch"), model.block_and_batch(point), strict=True)
        row |= {key: used for key, used in fitting if row[key]}
        if baseline := predictor.seconds(predictor.results.point_beside(result, experiment.baseline)):
            row |= {"speedup": baseline / seconds, "efficiency": baseline / seconds / point.cores}
        yield row


def model_findings(predictor: Predictor, experiment: Experiment) -> Iterator[str]:
    if experiment.model and (error := predictor.median_error([experiment])):
        yield (
            f"The model's median error is {error[0]:.0%}, over {counted(error[1], 'measured point')} from "
            f"{JUDGED_FROM_BITS:,} bits up, none of which it was fitted to."
        )
    results = predictor.results
    simulated = any(result.entry.source == "simulated" and result.times for result in results.of(experiment))
    if simulated or (experiment.model and max(experiment.cores, default=0) > results.seating.total):
        cores = counted(results.seating.total, "core")
        yield f"Beyond this machine's {cores}, nothing measured confirms the model or the simulation."
