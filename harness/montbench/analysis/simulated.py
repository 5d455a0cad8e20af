"""The simulation beside measurement and the model. None of this enters a verdict."""

import statistics
from collections.abc import Iterator

from montbench.analysis.modelled import Predictor
from montbench.analysis.result import Result
from montbench.analysis.results import Results
from montbench.analysis.rows import PointRow
from montbench.analysis.stats import Estimate
from montbench.base.wording import counted
from montbench.spec.schema import Experiment
from montbench.vocabulary.point import Point


def _measured_twin(results: Results, point: Point) -> Result | None:
    engine, settings = point.engine.real_twin, point.settings.but(platform=None, placement="compact")
    twins = (
        results.at(e, engine, settings, point.bits, point.cores)
        for e in results.run.spec.experiment
        if e.op == point.op
    )
    return next(filter(None, twins), None) if point.settings.platform == "local" else None


class SimulationRow(PointRow):
    platform: str | None
    seconds: float
    over_measured: Estimate | None
    over_modelled: float | None


def simulation_rows(predictor: Predictor, experiment: Experiment) -> Iterator[SimulationRow]:
    results = predictor.results
    for result in results.of(experiment):
        if result.entry.source != "simulated" or result.status != "ok":
            continue
        seconds, modelled = statistics.median(result.times), predictor.seconds(result.point)
        twin = _measured_twin(results, result.point)
        yield SimulationRow(
            **results.identity(result),
            platform=result.point.settings.platform,
            seconds=seconds,
            over_measured=results.speed(twin, result) if twin else None,
            over_modelled=seconds / modelled if modelled else None,
        )


def simulation_findings(predictor: Predictor, experiment: Experiment) -> Iterator[str]:
    rows = list(simulation_rows(predictor, experiment))
    over_measured = [row.over_measured.value for row in rows if row.over_measured]
    over_modelled = [row.over_modelled for row in rows if row.over_modelled]
    for ratios, other in ((over_measured, "measured times"), (over_modelled, "model")):
        if gaps := [abs(value - 1) for value in ratios]:
            yield (
                f"Over {counted(len(gaps), 'point')}, the simulation differs from the {other} by a median of "
                f"{statistics.median(gaps):.0%}, and by at most {max(gaps):.0%}."
            )
    if experiment.op != "mul" and rows:
        yield "Only a product is rehearsed on warm caches. So this simulation understates what wide teams gain."
