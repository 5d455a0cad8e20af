"""Which scheme to use, by transport and size. Each experiment has one transport."""

from montbench.analysis.prose.answer import MOST_FINDINGS, Tables, usual_answer
from montbench.analysis.prose.phrases import for_a_reader, remarks
from montbench.analysis.prose.questions import Entrants, better_algorithm, entrants_of, which_scheme
from montbench.analysis.results import Results
from montbench.analysis.statistics.rank import Peak, peaks
from montbench.base.wording import evenly, listed, three_digits
from montbench.spec.schema import Experiment
from montbench.studies import Study
from montbench.vocabulary.conclusions import Answer, Table

_MOST_SIZES = 8
_RSA_BITS = 2048


def _transport(experiment: Experiment) -> str:
    if not experiment.engines[0].on_ranks:
        return "threads"
    return "MPI's window" if "window" in experiment.values_of("transport") else "MPI's messages"


def _cell(peak: Peak, with_interval: bool) -> str:
    speedup = str(peak.speedup) if with_interval else three_digits(peak.speedup.value)
    notes = [f"{peak.row.scheme} {speedup} on {peak.row.cores:,}", peak.row.variant, *remarks(peak.speedup)]
    return ", ".join(filter(None, notes))


def _rows(results: Results, every: list[Entrants], with_intervals: bool) -> list[dict[str, str]]:
    best = {
        _transport(entrants.experiment): {peak.row.bits: peak for peak in peaks(results, entrants.teams, ["bits"])}
        for entrants in every
    }
    rows = []
    for bits in evenly(sorted({bits for by_size in best.values() for bits in by_size}), _MOST_SIZES):
        cells = {way: _cell(by_size[bits], with_intervals) if bits in by_size else "" for way, by_size in best.items()}
        rows.append({"bits": f"{bits:,}"} | cells)
    return rows


def _on_one_worker(results: Results, experiment: Experiment) -> str:
    points = results.of(experiment)
    bits = min(experiment.bits, key=lambda bits: abs(bits - _RSA_BITS))
    rows = results.rows_in(points[(points.bits == bits) & (points.team == 1)])
    speeds = [f"{row.scheme} {results.speedup(row)}" for row in rows if results.speedup(row)]
    if not speeds:
        return ""
    return f" On one worker at {bits:,} bits, the speedups are {listed(speeds)}. Any more is due to the other cores."


def _answer(results: Results, tables: Tables) -> Answer | None:
    experiments = results.run.spec.experiment
    answer, every = (
        usual_answer(results, experiments[0], tables),
        [entrants_of(results, experiment) for experiment in experiments],
    )
    if not answer or every[0].teams.empty:
        return answer
    sentences = answer.sentences[:1]
    for entrants in every:
        outcomes = which_scheme(results, entrants, in_full=False) if not entrants.teams.empty else []
        if outcomes:
            sentences.append(f"Through {_transport(entrants.experiment)}: {' '.join(outcomes)}")
    for sentence in better_algorithm(results, every[0], in_full=False):
        sentences.append(for_a_reader(sentence, results.titles()))
    answer.sentences = sentences[:MOST_FINDINGS]
    answer.sections[0].paragraph += _on_one_worker(results, experiments[0])
    answer.table_title = (
        "The fastest scheme, with its measured speedup and its number of cores, by what workers talk through"
    )
    answer.table = _rows(results, every, with_intervals=True)
    notes = ["The report has the intervals."]
    answer.brief_table = Table(
        caption=answer.table_title, rows=_rows(results, every, with_intervals=False), notes=notes
    )
    return answer


STUDY = Study(answer=_answer)
