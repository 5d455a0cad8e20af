"""A benchmark's targets beside what was measured."""

import itertools
import statistics
from collections.abc import Iterator

from montbench.analysis.results import Results, Row, worst_conditions
from montbench.analysis.stats import Estimate, ratio
from montbench.plan.point import point_for, settings_of
from montbench.spec.model import Experiment


def _verdict(speed: Estimate, at_least: float) -> str:
    side = speed.side_of(at_least)
    outcome = "met" if speed.value >= at_least else "missed"
    return f"{outcome}, within the noise" if side == "inconclusive" else outcome


def target_rows(results: Results, experiment: Experiment) -> Iterator[Row]:
    for target in experiment.target:
        counts = target.cores or results.core_counts(experiment)
        variants = [each for each in settings_of(experiment) if not target.kernel or each.kernel in target.kernel]
        cells = itertools.product(target.engines, variants, target.bits or experiment.bits, counts)
        for point in dict.fromkeys(point_for(experiment, *cell) for cell in cells):
            against = target.against or (experiment.baseline,)
            row: Row = {
                "experiment": experiment.name,
                "engine": point.engine,
                "variant": point.settings.describe(experiment.swept_keys),
                "bits": point.bits,
                "cores": point.cores,
                "against": " or ".join(against),
                "at_least": target.at_least,
            }
            result = results.good(point)
            rivals = [rival for engine in against if result and (rival := results.beside(result, engine))]
            if not result or len(rivals) < len(against):
                blank = dict.fromkeys(("source", "speed", "speed_lo", "speed_hi", "conditions"))
                yield row | blank | {"verdict": "not measured"}
                continue
            fastest = min(rivals, key=lambda rival: statistics.median(rival.times))
            speed = ratio(fastest.times, result.times)
            row |= {"against": fastest.point.engine, "source": result.entry.source, **speed.columns("speed")}
            yield row | {"conditions": worst_conditions((result, fastest)), "verdict": _verdict(speed, target.at_least)}
