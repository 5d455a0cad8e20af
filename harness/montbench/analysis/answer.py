"""The answer to a run's first experiment, in a few plain sentences and a small table."""

import itertools
from collections.abc import Iterator, Sequence

from montbench.analysis.contests import Contest, contenders, contest, crossover, series_by_size
from montbench.analysis.results import Result, Results
from montbench.analysis.sentences import flagged, gap_in_words, outcomes_of, span_of
from montbench.base.wording import TIE_IN_WORDS, counted, evenly
from montbench.spec.schema import Experiment
from montbench.vocabulary.conclusions import Answer, Race
from montbench.vocabulary.engines import (
    MPI,
    OMP,
    alg_of,
    in_world_of,
    is_own,
    is_parallel,
    is_peer,
    runtime_of,
)
from montbench.vocabulary.settings import Settings
from montbench.vocabulary.values import WORK

_MOST_ENGINES = 4
_MOST_SIZES = 8


def _against_baseline(results: Results, experiment: Experiment, series: Sequence[Result]) -> str:
    calm = [result for result in series if results.conditions(result) != "disturbed"]
    last = (calm or series)[-1]
    speedup = results.speedup(last)
    assert speedup
    said = f"runs at {speedup} the speed of {experiment.baseline} at {last.point.bits:,} bits"
    no_gain, faster = crossover(results, calm)
    if faster and len(calm) > 1 and last.point.cores > 1:
        start = f"between {no_gain:,} and {faster:,} bits" if no_gain else f"at {faster:,} bits or below"
        said = f"starts to pay {start}, and {said}"
    elif speedup.is_tie or speedup.verdict == "inconclusive":
        said += f", which is {f'a {TIE_IN_WORDS}' if speedup.is_tie else 'inconclusive'}"
    return flagged(f"On {counted(last.point.cores, 'core')}, {last.point.engine} {said}", [last.entry.source], not calm)


def _who_wins(held: Sequence[Contest], outcomes: Sequence[str], sizes: Sequence[int]) -> str:
    clauses = []
    pair = "they" if len(held[0].entrants) == 2 else "the fastest two"
    says = {"tie": f"{pair} {TIE_IN_WORDS},", "inconclusive": "this run cannot tell which is faster"}
    for outcome in dict.fromkeys(outcomes):
        where = span_of([c.bits for c, own in zip(held, outcomes, strict=True) if own == outcome], "bit", sizes)
        clauses.append(f"{says.get(outcome, f'{outcome} wins')} at {where}")
    return flagged(
        f"Head to head, {'; '.join(clauses)}", (c.leader.entry.source for c in held), held[0].conditions == "disturbed"
    )


def _cause(
    results: Results, experiment: Experiment, engines: Sequence[str], settings: Settings, cores: int
) -> Iterator[str]:
    if gaps := list(gap_in_words(results, experiment, settings, cores)):
        yield gaps[0]
    elif any(
        {runtime_of(a), runtime_of(b)} == {OMP, MPI} and alg_of(a) != alg_of(b)
        for a, b in itertools.combinations(itertools.filterfalse(is_own, engines), 2)
    ):
        yield (
            "They differ in algorithm as well as in runtime, so a gap need not be due to OpenMP or MPI. "
            "'montbench run omp-vs-mpi' tells the two causes apart."
        )


def _cell(results: Results, result: Result | None) -> str:
    speedup = results.speedup(result) if result else None
    return f"{speedup}{', disturbed' * (results.conditions(result) == 'disturbed')}" if result and speedup else ""


def usual_answer(results: Results, experiment: Experiment) -> Answer | None:
    """For its first variant, on the most cores at which all the contenders ran. None if nothing has a speedup."""
    settings, baseline = next(experiment.variants()), experiment.baseline
    entered = [engine for engine in contenders(experiment) if engine != in_world_of(baseline, engine)]
    entered = [engine for engine in entered if is_parallel(engine)] or entered

    def field(cores: int) -> dict[str, list[Result]]:
        found = {engine: series_by_size(results, experiment, engine, settings, cores) for engine in entered}
        return dict(itertools.islice(((engine, series) for engine, series in found.items() if series), _MOST_ENGINES))

    cores = max(results.core_counts(experiment), key=lambda cores: (cores > 1 and len(field(cores)), cores))
    if not (shown := field(cores)):
        return None
    sizes = sorted(experiment.bits)
    held = list(filter(None, (contest(results, experiment, list(shown), settings, bits, cores) for bits in sizes)))
    held = [each for each in held if each.conditions != "disturbed"] or held
    outcomes = outcomes_of(held)

    sentences = [_against_baseline(results, experiment, series) for series in shown.values()]
    if held:
        sentences += [_who_wins(held, outcomes, sizes), *_cause(results, experiment, list(shown), settings, cores)]
    for peer in (engine for engine in experiment.engines if is_peer(engine) and engine not in (*shown, baseline)):
        if series := series_by_size(results, experiment, peer, settings, 1):
            sentences.append(f"For scale: {_against_baseline(results, experiment, series).replace('On', 'on', 1)}")
    if variant := settings.describe(experiment.swept_keys):
        sentences.append(f"All this is with {variant}. The report has the other variants.")

    calm = {engine: [r for r in series if results.conditions(r) != "disturbed"] for engine, series in shown.items()}
    crossings = {engine: crossover(results, series) for engine, series in calm.items() if len(series) > 1}
    race = Race(
        cores=cores,
        variants={engine: results.identity(series[0]).variant for engine, series in shown.items()},
        starts_to_pay={
            engine: (no_gain, faster) for engine, (no_gain, faster) in crossings.items() if faster and cores > 1
        },
        outcomes={c.bits: outcome for c, outcome in zip(held, outcomes, strict=True) if c.conditions != "disturbed"},
    )
    table = [
        {"bits": f"{bits:,}"}
        | {
            results.titles().with_name(e): _cell(results, results.at(experiment, e, settings, bits, cores))
            for e in shown
        }
        for bits in evenly(sizes, _MOST_SIZES)
    ]
    return Answer(
        sentences=[results.titles(baseline).in_words(sentence) for sentence in sentences],
        table_title=f"Speedup of {WORK[experiment.op]} on {counted(cores, 'core')} over "
        f"{results.titles(baseline).in_words(baseline)} ({baseline}), with 95% intervals",
        table=table,
        experiment=experiment.name,
        race=race,
    )
