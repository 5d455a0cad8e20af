"""The model and the simulation beside what was measured. None of this enters a verdict."""

import csv
import statistics
from collections.abc import Iterator

from montbench.analysis.results import Result, Results, Row
from montbench.analysis.stats import ratio
from montbench.plan.point import Point, point_for
from montbench.prediction import model
from montbench.prediction.parameters import Measured
from montbench.prediction.platforms import as_simulated
from montbench.resources import PUBLISHED
from montbench.spec.engines import alg_of, is_parallel, runtime_of
from montbench.spec.model import Experiment
from montbench_plots.text import counted

JUDGED_FROM_BITS = 8192
_FAR_ABOVE_MODEL = 1.5


class Predictor:
    def __init__(self, results: Results) -> None:
        self.results = results
        self.measured = Measured(results.run.probes)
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
        for result in self.results:
            real = result.entry.source == "measured" and result.status == "ok" and result.times
            if real and result.point.experiment == experiment.name and (seconds := self.seconds(result.point)):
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
            "bsp_r": 1e9 / known.ctu_ns,
            "bsp_g": known.g_ns / known.ctu_ns,
            "bsp_l": known.l_ns / known.ctu_ns,
        }


def modelled_rows(predictor: Predictor, experiment: Experiment) -> Iterator[Row]:
    """Rows of the summary, for every planned point of a real engine, measured or not."""
    errors = {result.point: error for result, error in predictor.errors(experiment)}
    planned = {
        r.point: r for r in predictor.results if r.point.experiment == experiment.name and not r.entry.only_feeds_fit
    }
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
        if baseline := predictor.seconds(point_for(experiment, experiment.baseline, point.settings, point.bits, 1)):
            row |= {"speedup": baseline / seconds, "efficiency": baseline / seconds / point.cores}
        yield row


def _measured_twin(results: Results, point: Point) -> Result | None:
    engine = f"{'mpi' if is_parallel(point.engine) else 'seq'}:{alg_of(point.engine)}"
    settings = point.settings.model_copy(update={"platform": None, "placement": "compact"})
    twins = (
        results.at(e, engine, settings, point.bits, point.cores)
        for e in results.run.spec.experiment
        if e.op == point.op
    )
    return next(filter(None, twins), None) if point.settings.platform == "local" else None


def simulation_rows(predictor: Predictor) -> Iterator[Row]:
    results = predictor.results
    for result in results:
        if result.entry.source != "simulated" or result.status != "ok":
            continue
        seconds, modelled = statistics.median(result.times), predictor.seconds(result.point)
        row = results.identity(result) | {"platform": result.point.settings.platform, "seconds": seconds}
        row |= dict.fromkeys(("over_measured", "over_measured_lo", "over_measured_hi"))
        if twin := _measured_twin(results, result.point):
            row |= ratio(result.times, twin.times).columns("over_measured")
        yield row | {"over_modelled": seconds / modelled if modelled else None}


def _where_scaling_stops(predictor: Predictor, experiment: Experiment) -> Iterator[str]:
    results = predictor.results
    series: dict[tuple[str, str, int], list[Result]] = {}
    for result in results:
        point = result.point
        if point.experiment == experiment.name and result.entry.source == "simulated" and results.speedup(result):
            series.setdefault((point.engine, str(point.settings.platform), point.bits), []).append(result)
    for (engine, platform, bits), found in series.items():
        best = min(found, key=lambda result: statistics.median(result.times))
        if len(found) > 1 and (gain := results.speedup(best)):
            last = best.point.cores == max(result.point.cores for result in found)
            yield (
                f"Simulated on the {platform} platform at {bits:,} bits, {engine} "
                f"{'is still gaining at' if last else 'is fastest on'} {counted(best.point.cores, 'rank')}, "
                f"with a speedup of {gain}."
            )


def prediction_findings(predictor: Predictor, experiment: Experiment) -> list[str]:
    sentences = list(_where_scaling_stops(predictor, experiment))
    rows = [row for row in simulation_rows(predictor) if row["experiment"] == experiment.name]
    for column, other in (("over_measured", "measured times"), ("over_modelled", "model")):
        if gaps := [abs(value - 1) for row in rows if isinstance(value := row[column], float)]:
            sentences.append(
                f"Over {counted(len(gaps), 'point')}, the simulation differs from the {other} by a median of "
                f"{statistics.median(gaps):.0%}, and by at most {max(gaps):.0%}."
            )
    if any(isinstance(value := row["over_modelled"], float) and value > _FAR_ABOVE_MODEL for row in rows):
        sentences.append(
            "The simulator times each stretch between two MPI calls on cold caches, with its own clock's cost. "
            "With many short messages that makes it too slow, while the model leaves all such costs out."
        )
    if experiment.model and (error := predictor.median_error([experiment])):
        sentences.append(
            f"The model's median error is {error[0]:.0%}, over {counted(error[1], 'measured point')} from "
            f"{JUDGED_FROM_BITS:,} bits up, none of which it was fitted to."
        )
    if rows or (experiment.model and max(experiment.cores, default=0) > predictor.results.seating.total):
        cores = counted(predictor.results.seating.total, "core")
        sentences.append(f"Beyond this machine's {cores}, nothing measured confirms the model or the simulation.")
    return sentences


def chen_schaumont_cycles(bits: int, cores: int, latency: float, sequential_cycles: float) -> float:
    """The model on their machine: 32-bit words, and a multiply-add that takes what their sequential time implies."""
    s = bits // 32
    link = model.Link(latency, as_published=True)
    return model.pshs_time(s, cores, s // cores, 1, model.Rows(sequential_cycles / (2 * s * s)), link)


def chen_schaumont_rows() -> Iterator[Row]:
    """Their table, with the model beside its 2-core rows: the printed latency fits their own model only there."""
    with (PUBLISHED / "chen-schaumont.csv").open(encoding="utf-8") as file:
        table = list(csv.DictReader(file))
    sequential = {row["bits"]: int(row["cycles"]) for row in table if row["alg"] == "sos"}
    for row in (row for row in table if row["alg"] == "pshs"):
        bits, cores, latency = int(row["bits"]), int(row["cores"]), int(row["printed_ttu_cycles"])
        modelled = chen_schaumont_cycles(bits, cores, latency, sequential[row["bits"]]) if cores == 2 else None
        yield {
            "bits": bits,
            "cores": cores,
            "latency_cycles": latency,
            "cycles": int(row["cycles"]),
            "modelled_cycles": modelled,
        }
