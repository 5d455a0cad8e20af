"""The findings of an experiment, in plain words."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

from montbench.analysis.contests import Contest, contenders, contest, crossover
from montbench.analysis.factors import factors
from montbench.analysis.peaks import Curve, Peak, curves, peak_of, surest_gain, team_sizes
from montbench.analysis.result import Result, worst_conditions
from montbench.analysis.results import Results
from montbench.base.lists import grouped
from montbench.base.wording import TIE_IN_WORDS, counted, evenly, listed, verdict_in_words
from montbench.spec.schema import Experiment
from montbench.vocabulary.settings import Settings

_MOST_VARIANTS = _MOST_PEAKS = 4

Grid = Sequence[tuple[int, int]]
"""The sizes and core counts that were planned."""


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


def first_variant_only(experiment: Experiment) -> list[str]:
    variant = next(experiment.variants()).describe(experiment.swept_keys)
    return [f"All this is with {variant}. The report has the other variants."] * bool(variant)


def at_each_distance(results: Results, say: Callable[[Results], Iterable[str]]) -> list[str]:
    """What is said alike at every distance is said once, and the rest with its distance."""
    said = [list(say(view)) for view in results.views]
    sentences = [sentence for sentence in said[0] if all(sentence in each for each in said)]
    for view, own in zip(results.views, said, strict=True):
        name, new = view.distance_name, [each for each in own if each not in sentences]
        sentences += [each if f" that are {name}," in each else f"With the cores {name}: {each}" for each in new]
    return sentences


def sure_lead(held: Contest) -> float:
    """1 unless somebody wins."""
    return (held.margin.lo or 1) if held.verdict == "wins" else 1


def _placed(by_distance: Mapping[str, Sequence[Contest]]) -> Iterator[tuple[str, Contest]]:
    """The contests to speak of, each with its distance, unless its outcome is the same at all or is inconclusive."""
    held = [(where, each) for where, contests in by_distance.items() for each in contests]
    all_disturbed = all(each.is_disturbed for _, each in held)
    for _, rivals in sorted(grouped(held, lambda pair: (pair[1].bits, pair[1].cores)).items()):
        decided = [(where, each) for where, each in rivals if each.outcome != "inconclusive"]
        if len(decided) == len(by_distance) and len({each.outcome for _, each in decided}) == 1:
            decided = [("", max((each for _, each in decided), key=lambda each: each.is_disturbed))]
        for where, each in decided or [("", rivals[0][1])]:
            is_exception = bool(decided) and each.is_disturbed and not all_disturbed
            yield f" when {where}" * bool(where) + " on disturbed cores" * is_exception, each


def _where(some: Sequence[Contest], grid: Grid) -> str:
    sizes, counts = (sorted(set(values)) for values in zip(*grid, strict=True))
    if len(counts) == 1:
        return f"at {span_of([each.bits for each in some], 'bit', sizes)}"
    if len(sizes) == 1:
        return f"on {span_of([each.cores for each in some], 'core', counts)}"
    if len(some) == 1:
        return f"at {some[0].bits:,} bits on {some[0].leader.point.cores_in_words}"
    return f"at {len(some):,} of them"


def who_wins(
    opening: str, by_distance: Mapping[str, Sequence[Contest]], grid: Grid, name: Callable[[str], str] | None = None
) -> Iterator[str]:
    """One sentence, with each outcome and where it holds. With `name` for the winners, it is the short form, which
    leaves out by how much each wins."""
    held, clauses = list(itertools.chain(*by_distance.values())), []
    by_outcome = grouped(_placed(by_distance), lambda pair: pair[1].outcome)
    for outcome, own in sorted(by_outcome.items(), key=lambda item: item[0] == "inconclusive"):
        places = grouped(own, lambda pair: pair[0]).items()
        where = ", and ".join(_where([each for _, each in some], grid) + when for when, some in places)
        most = max((each for _, each in own), key=sure_lead)
        if outcome == "inconclusive":
            clauses.append(f"this run cannot tell which is faster {where}")
        elif outcome == "tie":
            clauses.append(f"{'they' if len(most.entrants) == 2 else 'the fastest two'} {TIE_IN_WORDS}, {where}")
        else:
            lead = f", most of all {_where([most], grid)}" * (len(own) > 1) + f", by {most.margin}"
            clauses.append(f"{name(outcome)} wins {where}" if name else f"{outcome} wins {where}{lead}")
    if held:
        sources = (each.leader.entry.source for each in held)
        yield flagged(f"{opening}, {'; '.join(clauses)}", sources, all(each.is_disturbed for each in held))


def races_in_words(contests: Iterable[Contest | None], grid: Grid) -> Iterator[str]:
    """An entrant is named only where it ran: beyond one node, MPI wins nothing against OpenMP."""
    by_field = grouped(filter(None, contests), lambda each: each.entrants)
    for entrants, held in sorted(by_field.items(), key=lambda item: -len(item[0])):
        opening, cells = f"{'Between' if len(entrants) == 2 else 'Among'} {listed(entrants)}", grid
        if len({each.cores for each in held}) == 1:
            opening += f" on {counted(held[0].cores, 'core')}"
            cells = [(bits, cores) for bits, cores in grid if cores == held[0].cores]
        elif len({bits for bits, _ in grid}) == 1:
            opening += f" at {held[0].bits:,} bits"
        else:
            opening += f", of {len(held):,} combinations of size and cores"
        yield from who_wins(opening, {"": held}, cells)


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


def gains_in_words(results: Results, experiment: Experiment, by_size: Sequence[Curve]) -> Iterator[str]:
    """Of one engine over the baseline. If it has run on several core counts, that is on its best."""
    if max(map(len, by_size)) == 1:
        yield against_baseline(results, experiment, [curve[0][0] for curve in by_size])
        return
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
    counts, teams = results.core_counts(experiment), team_sizes(results, experiment)
    grid = experiment.sizes_and_cores(counts if len(experiment.bits) == 1 else teams)
    variants = list(experiment.variants())
    sentences = []
    for settings in variants[:_MOST_VARIANTS]:
        contests = (contest(results, experiment, contenders(experiment), settings, *cell) for cell in grid)
        own = list(races_in_words(contests, grid))
        races_baseline = experiment.baseline in contenders(experiment)
        for engine in experiment.engines:
            by_size = list(curves(results, experiment, engine, settings, teams))
            by_size = by_size or list(curves(results, experiment, engine, settings, [1]))
            if by_size and engine != experiment.baseline and (engine.is_parallel or not races_baseline):
                own += gains_in_words(results, experiment, by_size)
        gaps = (list(_gap_in_words(results, experiment, settings, cores)) for cores in reversed(counts))
        own += next(filter(None, gaps), [])
        variant = settings.describe(experiment.swept_keys)
        sentences += [f"With {variant}: {sentence}" if variant else sentence for sentence in own]
    if sentences and len(variants) > _MOST_VARIANTS:
        sentences.append(f"The other {counted(len(variants) - _MOST_VARIANTS, 'variant')} are in the tables.")
    return list(dict.fromkeys(sentences))
