"""The simulation beside measurement and the model. None of this enters a verdict."""

import statistics
from collections.abc import Iterator

from montbench.analysis.modelled import Predictor
from montbench.analysis.results import Result, Results, Row
from montbench.analysis.stats import ratio
from montbench.plan.point import Point
from montbench.spec.engines import alg_of, is_parallel
from montbench.spec.model import Experiment
from montbench_plots.text import counted

_FAR_ABOVE_MODEL = 1.5


def _measured_twin(results: Results, point: Point) -> Result | None:
    engine = f"{'mpi' if is_parallel(point.engine) else 'seq'}:{alg_of(point.engine)}"
    settings = point.settings.model_copy(update={"platform": None, "placement": "compact"})
    twins = (
        results.at(e, engine, settings, point.bits, point.cores)
        for e in results.run.spec.experiment
        if e.op == point.op
    )
    return next(filter(None, twins), None) if point.settings.platform == "local" else None


def simulation_rows(predictor: Predictor, experiment: Experiment) -> Iterator[Row]:
    results = predictor.results
    for result in results.of(experiment):
        if result.entry.source != "simulated" or result.status != "ok":
            continue
        seconds, modelled = statistics.median(result.times), predictor.seconds(result.point)
        row = results.identity(result) | {"platform": result.point.settings.platform, "seconds": seconds}
        row |= dict.fromkeys(("over_measured", "over_measured_lo", "over_measured_hi"))
        if twin := _measured_twin(results, result.point):
            row |= ratio(result.times, twin.times).columns("over_measured")
        yield row | {"over_modelled": seconds / modelled if modelled else None}


def _where_scaling_stops(results: Results, experiment: Experiment) -> Iterator[str]:
    series: dict[tuple[str, str, int], list[Result]] = {}
    for result in results.of(experiment):
        point = result.point
        if result.entry.source == "simulated" and results.speedup(result):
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


def simulation_findings(results: Results, experiment: Experiment, rows: list[Row]) -> Iterator[str]:
    """`rows` are the experiment's simulation_rows."""
    yield from _where_scaling_stops(results, experiment)
    for column, other in (("over_measured", "measured times"), ("over_modelled", "model")):
        if gaps := [abs(value - 1) for row in rows if isinstance(value := row[column], float)]:
            yield (
                f"Over {counted(len(gaps), 'point')}, the simulation differs from the {other} by a median of "
                f"{statistics.median(gaps):.0%}, and by at most {max(gaps):.0%}."
            )
    if any(isinstance(value := row["over_modelled"], float) and value > _FAR_ABOVE_MODEL for row in rows):
        yield (
            "The simulator times each stretch between two MPI calls on cold caches, with its own clock's cost. "
            "With many short messages that makes it too slow, while the model leaves all such costs out."
        )
