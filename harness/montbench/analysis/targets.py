"""A benchmark's targets beside what was measured."""

import itertools
from collections.abc import Iterator
from dataclasses import replace

from montbench.analysis.comparison import Comparison
from montbench.analysis.provenance import gmp_code
from montbench.analysis.results import Results
from montbench.analysis.rows import Row
from montbench.spec.schema import Experiment
from montbench.store.calm import Conditions
from montbench.vocabulary.engines import SYSTEM_GMP


def _verdict(speed: Comparison, at_least: float) -> str:
    outcome = "met" if speed.value >= at_least else "missed"
    return f"{outcome}, within the noise" if speed.exceeds(at_least) is None else outcome


class TargetRow(Row):
    experiment: str
    engine: str
    variant: str
    bits: int
    cores: int
    against: str
    at_least: float
    source: str = ""
    speed: Comparison | None = None
    conditions: Conditions | None = None
    verdict: str = "not measured"
    distance: str = ""
    distance_ns: float | None = None


def target_rows(results: Results, experiment: Experiment) -> Iterator[TargetRow]:
    for target in experiment.target:
        counts = target.cores or results.core_counts(experiment)
        variants = [each for each in experiment.variants() if not target.kernel or each.kernel in target.kernel]
        against = target.against or (experiment.baseline,)
        seen = set()
        for engine, settings, bits, cores in itertools.product(
            target.engines, variants, target.bits or experiment.bits, counts
        ):
            cell = engine, settings, experiment.size_on(cores, bits), cores
            point, result = results.point(experiment, *cell), results.at(experiment, *cell)
            rival_cores = cores if target.on_same_cores else 1
            terms = point, *(experiment.point(rival, settings, point.bits, rival_cores) for rival in against)
            if terms in seen:
                continue
            seen.add(terms)
            names = point.model_dump(exclude={"op", "settings"})
            variant = point.settings.describe(experiment.swept_keys)
            row = TargetRow(**names, variant=variant, against=" or ".join(against), at_least=target.at_least)
            if target.on_same_cores:
                rivals = [each for term in terms[1:] if result and (each := results.good(term, result.entry.source))]
            else:
                rivals = [each for engine in against if result and (each := results.beside(result, engine))]
            leads = {each: lead for each in rivals if result and (lead := results.speed(result, each))}
            if not result or len(leads) < len(against):
                yield row
                continue
            fastest, speed = min(leads.items(), key=lambda pair: pair[1].value)
            own = [key for key in experiment.swept_keys if point.settings.get(key) is None]
            rival = " with ".join(filter(None, [fastest.point.engine, fastest.point.settings.describe(own)]))
            row = replace(row, against=rival, source=result.entry.source, **speed.setting)
            verdict = _verdict(speed, target.at_least)
            if verdict.startswith("met") and gmp_code(results, against) == "system":
                verdict = f"not judged against {SYSTEM_GMP}"
            yield replace(row, speed=speed, verdict=verdict)
