"""Which scheme to use, by transport, size, distance and core count."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

from montbench.analysis.answer import usual_answer
from montbench.analysis.comparison import Comparison
from montbench.analysis.contests import contest
from montbench.analysis.results import Results
from montbench.analysis.sentences import flagged, span_of
from montbench.base.wording import counted, evenly, listed, three_digits
from montbench.spec.schema import Experiment
from montbench.studies import Study
from montbench.vocabulary.conclusions import Answer
from montbench.vocabulary.engines import Engine

_MOST_COUNTS, _MOST_COUNTS_IN_WORDS, _MOST_SIZES = 6, 3, 6
_RSA_BITS = 2048


class _Choice(NamedTuple):
    bits: int
    schemes: tuple[str, ...]
    """The fastest, and then those that it does not surely beat."""
    speedup: Comparison

    @property
    def advice(self) -> str:
        if self.speedup.verdict == "faster":
            return f"use {' or '.join(sorted(self.schemes, key=str.lower))}"
        if not self.speedup.is_sound:
            return "too few launches were calm to tell"
        return "no scheme surely pays" if self.speedup.verdict == "inconclusive" else "stay on one core"

    def __str__(self) -> str:
        ties = "=" * (len(self.schemes) > 1)
        return f"{self.schemes[0]}{ties} {three_digits(self.speedup.value)}×{'?' * (not self.speedup.is_sound)}"


def _title(engine: Engine) -> str:
    return engine.alg.title or engine.alg.name


def _choices(view: Results, experiment: Experiment, cores: int) -> Iterator[_Choice]:
    for bits in sorted(experiment.bits):
        held = contest(view, experiment, experiment.engines, next(experiment.variants()), bits, cores)
        if held and (speedup := view.speedup(held.leader)):
            rivals = (margin.terms[0][0].point.engine for margin in held.margins if margin.verdict != "faster")
            yield _Choice(bits, tuple(map(_title, (held.leader.point.engine, *rivals))), speedup)


def _transport(experiment: Experiment) -> str:
    if not experiment.engines[0].on_ranks:
        return "threads"
    return "MPI, window" if "window" in experiment.values_of("transport") else "MPI, messages"


def _advice(experiment: Experiment, cores: int, where: str, choices: list[_Choice]) -> str:
    clauses = [
        f"at {span_of([each.bits for each in alike], 'bit', sorted(experiment.bits))}, {advice}"
        for advice, alike in itertools.groupby(choices, lambda each: each.advice)
    ]
    opening = f"On {counted(cores, 'core')}{f' that are {where}' * bool(where)} ({_transport(experiment)})"
    sources = (term.entry.source for each in choices for term, _ in each.speedup.terms)
    return flagged(f"{opening}: {'; '.join(clauses)}", sources)


def _on_one_worker(results: Results, experiment: Experiment) -> Iterator[str]:
    bits = min(experiment.bits, key=lambda bits: abs(bits - _RSA_BITS))
    alone = (results.at(experiment, engine, next(experiment.variants()), bits, 1) for engine in experiment.engines)
    if speeds := [f"{_title(r.point.engine)} {speedup}" for r in alone if r and (speedup := results.speedup(r))]:
        yield (
            f"On one worker at {bits:,} bits, the speedups are: {listed(speeds)}. "
            "What a scheme gains beyond that is due to the other cores."
        )


def _answer(results: Results) -> Answer | None:
    first = results.run.spec.experiment[0]
    if not (answer := usual_answer(results, first)):
        return None
    sizes = evenly(sorted({bits for e in results.run.spec.experiment for bits in e.bits}), _MOST_SIZES)
    sentences, table = [], []
    for experiment in results.run.spec.experiment:
        counts = [cores for cores in results.core_counts(experiment) if cores > 1]
        for cores in sorted({*evenly(counts, _MOST_COUNTS), *evenly(counts, _MOST_COUNTS_IN_WORDS)}):
            views = {view.distance_on(experiment, cores): view for view in results.views}
            for distance, view in views.items():
                choices, where = list(_choices(view, experiment, cores)), distance.name if distance else ""
                if any(each.speedup.is_sound for each in choices) and cores in evenly(counts, _MOST_COUNTS_IN_WORDS):
                    sentences.append(_advice(experiment, cores, where, choices))
                cells = {each.bits: str(each) for each in choices}
                row = {"workers": _transport(experiment), "cores": str(cores), "distance": str(distance or "")}
                table += [row | {f"{bits:,} bits": cells.get(bits, "") for bits in sizes}] * bool(choices)
    sentences = sentences or ["No point on several cores has enough calm launches to choose a scheme by."]
    answer.sentences = [answer.sentences[0], *sentences, *_on_one_worker(results, first)]
    answer.table = table
    answer.table_title = (
        "The fastest scheme and its speedup. = marks one that does not surely beat the next, and ? too few calm "
        "launches. The report has the intervals"
    )
    return answer


STUDY = Study(answer=_answer)
