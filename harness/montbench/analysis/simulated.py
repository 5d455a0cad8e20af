"""The simulation beside measurement and the model. None of this enters a verdict."""

import statistics
from collections.abc import Iterator
from dataclasses import dataclass

from montbench.analysis.modelled import Predictor
from montbench.analysis.result import Result
from montbench.analysis.results import Results
from montbench.analysis.rows import PointRow
from montbench.analysis.stats import Estimate
from montbench.base.wording import counted
from montbench.spec.schema import Experiment
from montbench.vocabulary.engines import real_twin
from montbench.vocabulary.point import Point

_FAR_ABOVE_MODEL = 1.5


def _measured_twin(results: Results, point: Point) -> Result | None:
    engine, settings = real_twin(point.engine), point.settings.but(platform=None, placement="compact")
    twins = (
        results.at(e, engine, settings, point.bits, point.cores)
        for e in results.run.spec.experiment
        if e.op == point.op
    )
    return next(filter(None, twins), None) if point.settings.platform == "local" else None


@dataclass(frozen=True, kw_only=True)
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
            **results.identity(result).but(),
            platform=result.point.settings.platform,
            seconds=seconds,
            over_measured=results.speed(twin, result) if twin else None,
            over_modelled=seconds / modelled if modelled else None,
        )


def _where_scaling_stops(results: Results, experiment: Experiment) -> Iterator[str]:
    series: dict[tuple[str, str, int], list[Result]] = {}
    for result in () if experiment.is_weak else results.of(experiment):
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


def simulation_findings(predictor: Predictor, experiment: Experiment) -> Iterator[str]:
    yield from _where_scaling_stops(predictor.results, experiment)
    rows = list(simulation_rows(predictor, experiment))
    over_measured = [row.over_measured.value for row in rows if row.over_measured]
    over_modelled = [row.over_modelled for row in rows if row.over_modelled]
    for ratios, other in ((over_measured, "measured times"), (over_modelled, "model")):
        if gaps := [abs(value - 1) for value in ratios]:
            yield (
                f"Over {counted(len(gaps), 'point')}, the simulation differs from the {other} by a median of "
                f"{statistics.median(gaps):.0%}, and by at most {max(gaps):.0%}."
            )
    if max(over_modelled, default=0) > _FAR_ABOVE_MODEL:
        yield (
            "The simulator times each stretch between two MPI calls on cold caches, with its own clock's cost. "
            "With many short messages that makes it too slow, while the model leaves all such costs out."
        )
