"""One algorithm on four ways to talk, from OpenMP's own barriers to MPI's messages. The experiment is that of
jobs/omp-vs-mpi.toml, found by name."""

from montbench.analysis.answer import usual_answer
from montbench.analysis.results import Results
from montbench.base.wording import counted, evenly
from montbench.spec.schema import Experiment
from montbench.studies import Study
from montbench.vocabulary.conclusions import Answer
from montbench.vocabulary.engines import Engine

RUNGS = {
    "OpenMP's barriers": (Engine("omp:pfios-2011"), None),
    "atomics between threads": (Engine("omp:pfios"), None),
    "a shared window": (Engine("mpi:pfios"), "window"),
    "messages": (Engine("mpi:pfios"), "messages"),
}
_MOST_SIZES = 8


def _rows(results: Results, experiment: Experiment) -> tuple[int, list[dict[str, str]]]:
    """On the most cores of one node."""
    cores = max((p for p in results.core_counts(experiment) if p <= results.binder.per_node), default=1)
    rows = []
    for bits in evenly(sorted(experiment.bits), _MOST_SIZES):
        row = {"bits": f"{bits:,}"}
        for rung, (engine, transport) in RUNGS.items():
            result = results.at(experiment, engine, next(experiment.variants()).but(transport=transport), bits, cores)
            speedup = results.speedup(result) if result else None
            row[rung] = f"{speedup}{', disturbed' * speedup.is_disturbed}" if speedup else ""
        rows.append(row)
    return cores, rows


def _answer(results: Results) -> Answer | None:
    answer = usual_answer(results, results.run.spec.experiment[0])
    if answer and (experiment := results.run.spec.by_name.get("ladder")):
        view = results.commonest_view
        cores, answer.table = _rows(view, experiment)
        where = f" that are {view.distance_name}" * (view.place is not None)
        answer.table_title = f"Speedup of pFIOS on {counted(cores, 'core')}{where}, by what its workers talk through"
    return answer


STUDY = Study(answer=_answer)
