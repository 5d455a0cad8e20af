"""The findings of an experiment, in plain words."""

import itertools
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence

from montbench.analysis.contests import Contest, contenders, contest, crossover
from montbench.analysis.factors import factors
from montbench.analysis.peaks import Curve, Peak, curves, peak_of, surest_gain, team_sizes
from montbench.analysis.result import Result, worst_conditions
from montbench.analysis.results import Results
from montbench.base.wording import TIE_IN_WORDS, counted, evenly, listed, verdict_in_words
from montbench.spec.schema import Experiment
from montbench.vocabulary.settings import Settings

_MOST_VARIANTS = _MOST_PEAKS = 4


def span_of(values: Sequence[int], unit: str, measured: Sequence[int]) -> str:
    """As a range only if it passes over none of the measured values."""
    if len(values) == 1:
        return counted(values[0], unit)
    if len(values) == 2 or sum(values[0] <= each <= values[-1] for each in measured) > len(values):
        return f"{listed([f'{value:,}' for value in values])} {unit}s"
    return f"{values[0]:,} to {values[-1]:,} {unit}s"


def flagged(sentence: str, sources: Iterable[str], disturbed: bool = False) -> str:
    unmeasured = sorted(set(sources) - {"measured"})
    flags = [f"from {listed(unmeasured)} times"] * bool(unmeasured) + ["on disturbed cores"] * disturbed
    return f"{sentence} ({', '.join(flags)})." if flags else f"{sentence}."


def at_each_distance(results: Results, say: Callable[[Results], Iterable[str]]) -> list[str]:
    """What is said alike at every distance is said once, and the rest with its distance."""
    said = [list(say(view)) for view in results.views]
    sentences = [sentence for sentence in said[0] if all(sentence in each for each in said)]
    for view, own in zip(results.views, said, strict=True):
        name, new = view.distance_name, [each for each in own if each not in sentences]
        sentences += [each if f" that are {name}," in each else f"With the cores {name}: {each}" for each in new]
    return sentences


def _winners(opening: str, contests: Sequence[Contest], where: Callable[[Sequence[Contest]], str]) -> str:
    clauses = []
    for winner, grouped in itertools.groupby(contests, lambda each: each.outcome):
        run = list(grouped)
        if winner == "inconclusive":
            clauses.append(f"the race is inconclusive {where(run)}")
        elif winner == "tie":
            who = "it is" if len(run[0].entrants) == 2 else "the fastest two are in"
            clauses.append(f"{who} a {TIE_IN_WORDS}, {where(run)}")
        elif len(run) == 1:
            clauses.append(f"{winner} wins {where(run)}, by {run[0].margin}")
        else:
            ends = " and ".join(f"{c.margin} {where([c])}" for c in (run[0], run[-1]))
            clauses.append(f"{winner} wins {where(run)}, by {ends}" if len(run) > 2 else f"{winner} wins by {ends}")
    sentence = f"{opening}, {'; '.join(clauses)}"
    return flagged(sentence, (c.leader.entry.source for c in contests), contests[0].is_disturbed)


def races_in_words(experiment: Experiment, contests: Iterable[Contest | None], counts: list[int]) -> Iterator[str]:
    """An entrant is named only where it ran: beyond one node, MPI wins nothing against OpenMP."""
    by_field: dict[tuple[tuple[str, ...], bool], list[Contest]] = {}
    for found in filter(None, contests):
        by_field.setdefault((found.entrants, found.is_disturbed), []).append(found)
    for field in sorted(by_field, key=lambda field: (-len(field[0]), field[1])):
        yield from _race(experiment, by_field[field], counts)


def sure_lead(held: Contest) -> float:
    """1 unless somebody wins."""
    return (held.margin.lo or 1) if held.verdict == "wins" else 1


def over_the_grid(held: Sequence[Contest]) -> str:
    """Every size and core count in one sentence, which names where each winner's lead is surely largest."""
    clauses, named = [], []
    wins = sorted((each for each in held if each.verdict == "wins"), key=sure_lead, reverse=True)
    for winner in dict.fromkeys(each.outcome for each in wins):
        most, *rest = (each for each in wins if each.outcome == winner)
        named.append(most)
        clauses.append(
            f"{winner} wins at {1 + len(rest):,}{', most of all' if rest else ','} at {most.bits:,} bits on "
            f"{most.leader.point.cores_in_words}, by {most.margin}"
        )
    others = Counter(each.verdict for each in held)
    clauses += [f"it is a {TIE_IN_WORDS}, at {others['tie']:,}"] * ("tie" in others)
    clauses += [f"the race is inconclusive at {others['inconclusive']:,}"] * ("inconclusive" in others)
    entrants = list(dict.fromkeys(name for each in held for name in each.entrants))
    return flagged(
        f"{_among(entrants)}, of {len(held):,} combinations of size and cores, {'; '.join(clauses)}",
        (each.leader.entry.source for each in held),
        any(each.is_disturbed for each in named),
    )


def _among(entrants: Sequence[str]) -> str:
    return f"{'Between' if len(entrants) == 2 else 'Among'} {listed(entrants)}"


def _race(experiment: Experiment, held: Sequence[Contest], counts: Sequence[int]) -> Iterator[str]:
    most, largest = max(c.cores for c in held), max(c.bits for c in held)
    among, sizes = _among(held[0].entrants), experiment.sizes_on(most)
    by_size = [c for c in held if c.cores == most]
    by_cores = [c for c in held if c.bits == largest]
    if len(by_size) > 1 and len({c.cores for c in held}) > 2:
        yield over_the_grid(held)
    elif len(by_size) > 1 or len(by_cores) == 1:
        opening = f"{among} on {counted(most, 'core')}"
        yield _winners(opening, by_size, lambda run: f"at {span_of([c.bits for c in run], 'bit', sizes)}")
    else:
        opening = f"{among} at {largest:,} bits"
        yield _winners(opening, by_cores, lambda run: f"on {span_of([c.cores for c in run], 'core', counts)}")


def calm_ones(results: Results, series: Iterable[Result]) -> list[Result]:
    return [result for result in series if results.conditions(result) != "disturbed"]


def _starts_to_pay(results: Results, calm: Sequence[Result]) -> str:
    """Empty if it never surely does."""
    no_gain, faster = crossover(results, calm)
    if not faster or len(calm) < 2:
        return ""
    return "starts to pay " + (
        f"between {no_gain:,} and {faster:,} bits" if no_gain else f"at {faster:,} bits or below"
    )


def against_baseline(results: Results, experiment: Experiment, series: Sequence[Result]) -> str:
    """For one core count. Disturbed sizes are left out, unless there are no others."""
    calm = calm_ones(results, series)
    last = (calm or series)[-1]
    speedup = results.speedup(last)
    assert speedup
    said = f"runs at {speedup} the speed of {experiment.baseline} at {last.point.bits:,} bits"
    if (start := _starts_to_pay(results, calm)) and last.point.cores > 1:
        said = f"{start}, and {said}"
    elif speedup.verdict in ("tie", "inconclusive"):
        said += f", which is {'a ' * (speedup.verdict == 'tie')}{verdict_in_words(speedup.verdict, None)}"
    if calm and len(calm) < len(series):
        sizes = listed([f"{result.point.bits:,}" for result in series if result not in calm])
        said += f". That leaves out {sizes} bits, where the cores were disturbed"
    opening = f"On {counted(last.point.cores, 'core')}"
    opening += f" that are {results.distance_name}" * (len(last.by_distance) > 1)
    return flagged(f"{opening}, {last.point.engine} {said}", (x.entry.source for x in calm or series), not calm)


def _peak_in_words(peak: Peak) -> str:
    said = f"at {peak.best.point.bits:,} bits it peaks at {peak.speedup} on {peak.best.point.cores_in_words}"
    said += " that were disturbed" * peak.speedup.is_disturbed
    if peak.enough is not peak.best:
        return f"{said}, and {peak.enough.point.cores:,} come within 5% of that"
    return said + ", and still gaining" * peak.is_rising


def peaks_in_words(results: Results, by_size: Sequence[Curve]) -> Iterator[str]:
    """For an engine that has run on several core counts."""
    engine, sources = by_size[0][0][0].point.engine, [curve[0][0].entry.source for curve in by_size]
    if start := _starts_to_pay(results, calm_ones(results, map(surest_gain, by_size))):
        yield flagged(f"On its best number of cores, {engine} {start}", sources)
    peaks = [peak_of(results, curve) for curve in by_size]
    shown = evenly([peak for peak in peaks if peak.speedup.value > 1] or peaks[-1:], _MOST_PEAKS)
    yield flagged(f"How many cores for {engine}: {'; '.join(map(_peak_in_words, shown))}", sources)


def _gap_in_words(results: Results, experiment: Experiment, settings: Settings, cores: int) -> Iterator[str]:
    for bits in evenly(experiment.sizes_on(cores), 2):
        if row := factors(results, experiment, settings, bits, cores):
            yield flagged(
                f"At {bits:,} bits on {counted(cores, 'core')}, mpi:pshs takes this multiple of omp:pfios's time: "
                f"{row.gap.in_words()}. The algorithm's part is {row.algorithm.in_words()}; the runtime's is "
                f"{row.runtime.in_words()}; their interaction is {row.interaction.in_words()}",
                [row.source],
            )


def _fit_check(results: Results, experiment: Experiment) -> Iterator[str]:
    pairs = [
        (result, measured)
        for result in results.of(experiment)
        if result.entry.source == "extrapolated" and result.status == "ok" and result.times
        if (measured := results.good(result.point, "measured"))
    ]
    pairs = [pair for pair in pairs if worst_conditions(pair) != "disturbed"] or pairs
    if pairs:
        weight = 1 / len(pairs)
        terms = [term for fitted, real in pairs for term in ((fitted, weight), (real, -weight))]
        yield flagged(
            f"Over {counted(len(pairs), 'point')}, the time extrapolated from short exponents is "
            f"{results.compare(terms)} the time measured at full length",
            [],
            worst_conditions(pairs[0]) == "disturbed",
        )


def findings(results: Results, experiment: Experiment) -> list[str]:
    if experiment.check_extrapolation and (checks := list(_fit_check(results, experiment))):
        return checks
    counts = results.core_counts(experiment)
    variants = list(experiment.variants())
    sentences = []
    for settings in variants[:_MOST_VARIANTS]:
        cells = experiment.sizes_and_cores(counts)
        contests = (contest(results, experiment, contenders(experiment), settings, *cell) for cell in cells)
        own = list(races_in_words(experiment, contests, counts))
        races_baseline = experiment.baseline in contenders(experiment)
        for engine in experiment.engines:
            by_size = list(curves(results, experiment, engine, settings, team_sizes(results, experiment)))
            by_size = by_size or list(curves(results, experiment, engine, settings, [1]))
            if not by_size or engine == experiment.baseline or (races_baseline and not engine.is_parallel):
                continue
            if max(map(len, by_size)) > 1:
                own += peaks_in_words(results, by_size)
            else:
                own.append(against_baseline(results, experiment, [curve[0][0] for curve in by_size]))
        gaps = (list(_gap_in_words(results, experiment, settings, cores)) for cores in reversed(counts))
        own += next(filter(None, gaps), [])
        variant = settings.describe(experiment.swept_keys)
        sentences += [f"With {variant}: {sentence}" if variant else sentence for sentence in own]
    if sentences and len(variants) > _MOST_VARIANTS:
        sentences.append(f"The other {counted(len(variants) - _MOST_VARIANTS, 'variant')} are in the tables.")
    return list(dict.fromkeys(sentences))
