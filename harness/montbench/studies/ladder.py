"""One algorithm on four ways to talk, from OpenMP's own barriers to MPI's messages. The experiment is that of
jobs/omp-vs-mpi.toml, found by name."""

from montbench.analysis.prose.answer import Tables, usual_answer
from montbench.analysis.prose.phrases import remarks
from montbench.analysis.results import Results
from montbench.analysis.tables.claims import Evidence
from montbench.base.wording import counted, evenly
from montbench.studies import Study
from montbench.vocabulary.conclusions import Answer

RUNGS = {
    "OpenMP's barriers": ("omp:pfios-2011", None),
    "atomics between threads": ("omp:pfios", None),
    "a shared window": ("mpi:pfios", "window"),
    "messages": ("mpi:pfios", "messages"),
}
_MOST_SIZES = 8


def _cell(evidence: Evidence, rung: str, cores: int, bits: int) -> str:
    engine, transport = RUNGS[rung]
    row = evidence.at("ladder", engine, cores, bits, transport=transport)
    speedup = evidence.results.speedup(row) if row else None
    if not speedup:
        return ""
    return ", ".join([str(speedup), *remarks(speedup)])


def _answer(results: Results, tables: Tables) -> Answer | None:
    """The table is for the most cores of one node."""
    answer = usual_answer(results, results.run.spec.experiment[0], tables)
    evidence = Evidence(results, results.binder.per_node)
    if answer and evidence.sizes("ladder"):
        cores = evidence.most_cores("ladder", results.binder.per_node)
        answer.brief_table = None
        answer.table_title = f"Measured speedup of pFIOS on {counted(cores, 'core')}, by what its workers talk through"
        answer.table = [
            {"bits": f"{bits:,}"} | {rung: _cell(evidence, rung, cores, bits) for rung in RUNGS}
            for bits in evenly(evidence.sizes("ladder"), _MOST_SIZES)
        ]
    return answer


STUDY = Study(answer=_answer)
