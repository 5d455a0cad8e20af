"""Babayeva's 2011 report, on RSA with every number spread over MPI ranks: her claims, judged by this run, and her
machine's BSP parameters beside this one's. The experiments are those of jobs/transform.toml, found by name."""

from collections.abc import Iterator

from montbench.analysis.frames import Cells, Row, rows_of, table_of
from montbench.analysis.prose.answer import MOST_FINDINGS, Tables, usual_answer
from montbench.analysis.prose.claims import claims_layout, tally
from montbench.analysis.prose.layouts import Layout
from montbench.analysis.results import Results
from montbench.analysis.tables.claims import LINEAR, UNTESTABLE, Evidence, claim_cells, together
from montbench.analysis.tables.modelled import parameters_table
from montbench.base.resources import published_rows
from montbench.base.wording import counted, evenly, readable_seconds, three_digits
from montbench.prediction.parameters import Measured
from montbench.studies import Study
from montbench.vocabulary.conclusions import Answer

RANKS, ONE_CORE = "mpi:ntt", "seq:auto"
PUBLISHED_CORES = 32
LONGEST_PUBLISHED_KEY = 2048
_MOST_SIZES = 8

_BSP: Layout = (
    "How fast her machine and this one compute and communicate. Her operation is one on floating-point numbers, and "
    "ours a product of two words. So compare the times",
    {"Source": "source", "Runtime": "team", "Cores": "cores", "Million operations a second (r)": "r"}
    | {"A word sent, in operations (g)": "g", "A barrier, in operations (l)": "l"}
    | {"A word sent": "g_time", "A barrier": "l_time"},
)


def _short_keys(evidence: Evidence) -> Iterator[Cells]:
    sizes = [bits for bits in evidence.sizes("rsa") if bits <= LONGEST_PUBLISHED_KEY]
    for p in evidence.counts("rsa"):
        speeds = {f"{bits:,} bits": evidence.faster("rsa", RANKS, p, RANKS, bits=bits) for bits in sizes}
        yield claim_cells(
            f"Up to {LONGEST_PUBLISHED_KEY:,} bits, RSA is slower on {p} ranks than on one",
            "rsa-time",
            "slower",
            "at every key size, encryption's speedup over one rank is below 1",
            together({size: evidence.judge(terms, most=1) for size, terms in speeds.items()}),
        )


def _long_operands(evidence: Evidence) -> Iterator[Cells]:
    for p in evidence.counts("scaling"):
        speed = evidence.faster("scaling", RANKS, p, ONE_CORE)
        for claim, least in (("gain from", 1), ("scale perfectly to", LINEAR * p)):
            yield claim_cells(
                f"Long enough operands {claim} {p} ranks",
                "scaling-speedup",
                "assumed",
                f"at the largest size, a product's speedup over one core of auto is above {least:.2f}",
                evidence.judge(speed, least=least),
            )


def claim_records(results: Results) -> list[Cells]:
    evidence = Evidence(results, PUBLISHED_CORES)
    saving = [(evidence.at("crt", RANKS, crt=False), 1.0), (evidence.at("crt", RANKS, crt=True), -1.0)]
    return [
        *_short_keys(evidence),
        *_long_operands(evidence),
        evidence.about("On one rank, CRT halves the time of decryption", "crt-time", 2, saving),
    ]


def _bsp_cells(source: str, team: str, cores: int, rate: float, per_word: float, per_step: float) -> Cells:
    """A cost of 0 was not measured, as on one core."""
    costs = {"g": per_word, "l": per_step}
    counts = {name: three_digits(cost) if cost else "" for name, cost in costs.items()}
    times = {f"{name}_time": readable_seconds(cost / rate) if cost else "" for name, cost in costs.items()}
    return {"source": source, "team": team, "cores": cores, "r": three_digits(rate / 1e6), **counts, **times}


def _bsp_records(results: Results) -> Iterator[Cells]:
    for row in published_rows("babayeva-2011"):
        yield _bsp_cells("published", "mpi", int(row["cores"]), 1e6 * int(row["r"]), int(row["g"]), int(row["l"]))
    for here in rows_of(parameters_table(Measured(results.run.probes, results.judge))):
        source = "measured, disturbed" if here.conditions == "disturbed" else "measured"
        yield _bsp_cells(source, here.team, here.cores, here.bsp_r, here.bsp_g, here.bsp_l)


def _time(results: Results, row: Row | None) -> str:
    time = results.time(row) if row else None
    if not time:
        return ""
    return readable_seconds(time.value) + (", disturbed" if time.is_disturbed else "")


def _show_times_side_by_side(answer: Answer, evidence: Evidence) -> None:
    results, cores = evidence.results, evidence.most_cores("algorithms", evidence.results.binder.per_node)
    engines = {
        results.titles().of(engine) + ("" if engine.is_parallel else ", 1 core"): engine
        for engine in evidence.experiments["algorithms"].entrants
    }
    answer.table_title = f"The median measured time of one multiplication on {counted(cores, 'core')}"
    answer.table = [
        {"bits": f"{bits:,}"}
        | {name: _time(results, evidence.at("algorithms", engine, cores, bits)) for name, engine in engines.items()}
        for bits in evenly(evidence.sizes("algorithms"), _MOST_SIZES)
    ]
    answer.brief_table, answer.figure = None, "algorithms-time-by-size"


def _answer(results: Results, tables: Tables) -> Answer:
    evidence, claims = Evidence(results, PUBLISHED_CORES), tables["claims"]
    scaling = evidence.experiments.get("scaling")
    answer = (scaling and usual_answer(results, scaling, tables)) or Answer(sentences=[])
    verdicts = [f"{claim.claim}: {claim.verdict}." for claim in rows_of(claims) if claim.verdict != UNTESTABLE]
    on_claims = " ".join([tally(claims, "Babayeva's"), *verdicts])
    answer.sentences = [*answer.sentences[: MOST_FINDINGS - 1], on_claims]
    if "algorithms" in evidence.experiments:
        _show_times_side_by_side(answer, evidence)
    return answer


STUDY = Study(
    answer=_answer,
    tables=lambda results: {"claims": table_of(claim_records(results)), "bsp": table_of(_bsp_records(results))},
    shown={"claims": claims_layout("Babayeva's claims"), "bsp": _BSP},
    published=["babayeva-2011.csv"],
)
