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
        against = target.against or (experiment.baseline,)
        seen = set()
        for cell in itertools.product(target.engines, variants, target.bits or experiment.bits, counts):
            point, result = results.point(experiment, *cell), results.at(experiment, *cell)
            terms = point, *(point_for(experiment, engine, cell[1], point.bits, 1) for engine in against)
            if terms in seen:
                continue
            seen.add(terms)
            row: Row = {
                "experiment": experiment.name,
                "engine": point.engine,
                "variant": point.settings.describe(experiment.swept_keys),
                "bits": point.bits,
                "cores": point.cores,
                "against": " or ".join(against),
                "at_least": target.at_least,
            }
            rivals = [each for engine in against if result and (each := results.beside(result, engine))]
            if not result or len(rivals) < len(against):
                blank = dict.fromkeys(("source", "speed", "speed_lo", "speed_hi", "conditions"))
                yield row | blank | {"verdict": "not measured"}
                continue
            fastest = min(rivals, key=lambda each: statistics.median(each.times))
            speed = ratio(fastest.times, result.times)
            own = [key for key in experiment.swept_keys if getattr(point.settings, key) is None]
            rival = " with ".join(filter(None, [fastest.point.engine, fastest.point.settings.describe(own)]))
            row |= {"against": rival, "source": result.entry.source, **speed.columns("speed")}
            yield row | {"conditions": worst_conditions((result, fastest)), "verdict": _verdict(speed, target.at_least)}
