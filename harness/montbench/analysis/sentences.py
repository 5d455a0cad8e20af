"""The findings of an experiment, in plain words."""

import itertools
from collections.abc import Callable, Iterator, Sequence

from montbench.analysis.contests import Contest, contenders, contest, crossover, series_by_size
from montbench.analysis.factors import factors
from montbench.analysis.results import Result, Results
from montbench.analysis.stats import product_of_medians
from montbench.plan.point import Settings, settings_of
from montbench.spec.engines import is_parallel, is_simulated
from montbench.spec.model import Experiment
from montbench.wording import listed
from montbench_plots.text import counted

_MOST_VARIANTS = 4


def _span(values: Sequence[int], unit: str) -> str:
    if len(values) == 1:
        return counted(values[0], unit)
    return f"{values[0]:,} {'and' if len(values) == 2 else 'to'} {values[-1]:,} {unit}s"


def _flagged(sentence: str, sources: Sequence[Result]) -> str:
    unmeasured = sorted({result.entry.source for result in sources} - {"measured"})
    return f"{sentence} (from {listed(unmeasured)} times)." if unmeasured else f"{sentence}."


def _winners(opening: str, contests: Sequence[Contest], where: Callable[[Sequence[Contest]], str]) -> str:
    clauses = []
    for winner, grouped in itertools.groupby(contests, lambda c: c.leader.point.engine if c.decided else None):
        run = list(grouped)
        if not winner:
            clauses.append(f"the race is inconclusive {where(run)}")
        elif len(run) == 1:
            clauses.append(f"{winner} wins {where(run)}, by {run[0].margin}")
        else:
            ends = " and ".join(f"{c.margin} {where([c])}" for c in (run[0], run[-1]))
            clauses.append(f"{winner} wins {where(run)}, by {ends}" if len(run) > 2 else f"{winner} wins by {ends}")
    return _flagged(f"{opening}, {'; '.join(clauses)}", [c.leader for c in contests])


def _races(results: Results, experiment: Experiment, settings: Settings, counts: list[int]) -> Iterator[str]:
    """An engine is named only where it ran: beyond one node, MPI wins nothing against OpenMP."""
    entered = contenders(experiment)
    by_field: dict[tuple[str, ...], list[Contest]] = {}
    for bits, cores in itertools.product(sorted(experiment.bits), counts):
        if found := contest(results, experiment, entered, settings, bits, cores):
            by_field.setdefault(found.engines, []).append(found)
    for engines in sorted(by_field, key=len, reverse=True):
        yield from _race(engines, by_field[engines])


def _race(engines: Sequence[str], held: Sequence[Contest]) -> Iterator[str]:
    most, largest = max(c.cores for c in held), max(c.bits for c in held)
    by_size = [c for c in held if c.cores == most]
    by_cores = [c for c in held if c.bits == largest]
    among = f"{'Between' if len(engines) == 2 else 'Among'} {listed(engines)}"
    if len(by_size) > 1 or len(by_cores) == 1:
        opening = f"{among} on {counted(most, 'core')}"
        yield _winners(opening, by_size, lambda run: f"at {_span([c.bits for c in run], 'bit')}")
    if len(by_cores) > (2 if len(by_size) > 1 else 1):
        opening = f"{among} at {largest:,} bits"
        yield _winners(opening, by_cores, lambda run: f"on {_span([c.cores for c in run], 'core')}")


def _against_baseline(results: Results, experiment: Experiment, series: Sequence[Result]) -> str:
    last, baseline = series[-1], experiment.baseline
    speedup = results.speedup(last)
    assert speedup
    who = f"{last.point.engine} on {counted(last.point.cores, 'core')}"
    _, faster = crossover(results, series)
    if faster and len(series) > 1:
        everywhere = faster == series[0].point.bits and len(series) == len(experiment.bits)
        where = "at every size" if everywhere else f"from {faster:,} bits"
        return _flagged(f"{who} beats {baseline} {where}, by {speedup} at {last.point.bits:,} bits", series)
    return _flagged(
        f"{who} runs at {speedup} the speed of {baseline} at {last.point.bits:,} bits: {speedup.verdict}", [last]
    )


def _gap(results: Results, experiment: Experiment, settings: Settings, cores: int) -> Iterator[str]:
    for bits in sorted({min(experiment.bits), max(experiment.bits)}):
        if parts := factors(results, experiment, settings, bits, cores):
            said = {name: str(p) + ", inconclusive" * (p.side_of() == "inconclusive") for name, p in parts.items()}
            start = results.at(experiment, "omp:pfios", settings, bits, cores)
            yield _flagged(
                f"At {bits:,} bits on {counted(cores, 'core')}, mpi:pshs takes this multiple of omp:pfios's time: "
                f"{said['gap']}. The algorithm's part is {said['algorithm']}; the runtime's is {said['runtime']}; "
                f"their interaction is {said['interaction']}",
                [start] if start else [],
            )


def _fit_check(results: Results, experiment: Experiment) -> Iterator[str]:
    pairs = [
        (result, measured)
        for result in results.of(experiment)
        if result.entry.source == "extrapolated" and result.status == "ok"
        if (measured := results.good(result.point, "measured"))
    ]
    if pairs:
        weight = 1 / len(pairs)
        terms = [term for fitted, real in pairs for term in ((fitted.times, weight), (real.times, -weight))]
        yield (
            f"Over {counted(len(pairs), 'point')}, the time extrapolated from short exponents is "
            f"{product_of_medians(terms)} the time measured at full length."
        )


def findings(results: Results, experiment: Experiment) -> list[str]:
    if experiment.check_extrapolation and (checks := list(_fit_check(results, experiment))):
        return checks
    counts = results.core_counts(experiment)
    variants = list(settings_of(experiment))
    sentences = []
    for settings in variants[:_MOST_VARIANTS]:
        own = list(_races(results, experiment, settings, counts))
        races_baseline = experiment.baseline in contenders(experiment)
        for engine in experiment.engines:
            candidates = (series_by_size(results, experiment, engine, settings, cores) for cores in reversed(counts))
            series = next(filter(None, candidates), None)
            if (
                series
                and engine != experiment.baseline
                and not is_simulated(engine)
                and (is_parallel(engine) or not races_baseline)
            ):
                own.append(_against_baseline(results, experiment, series))
        gaps = (list(_gap(results, experiment, settings, cores)) for cores in reversed(counts))
        own += next(filter(None, gaps), [])
        variant = settings.describe(experiment.swept_keys)
        sentences += [f"With {variant}: {sentence}" if variant else sentence for sentence in own]
    if sentences and len(variants) > _MOST_VARIANTS:
        sentences.append(f"The other {counted(len(variants) - _MOST_VARIANTS, 'variant')} are in the tables.")
    return list(dict.fromkeys(sentences)) or ["No two engines have good times to compare."]
