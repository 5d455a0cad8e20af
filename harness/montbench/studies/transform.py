"""Babayeva's 2011 report, on RSA with every number spread over MPI ranks: her claims, judged by this run, and her
machine's BSP parameters beside this one's. The experiments are those of jobs/transform.toml, found by name."""

import statistics
from collections.abc import Iterator

from montbench.analysis.answer import usual_answer
from montbench.analysis.claims import (
    LINEAR,
    UNTESTABLE,
    ClaimRow,
    Evidence,
    claim_row,
    claims_layout,
    tally_in_words,
    together,
)
from montbench.analysis.modelled import parameter_rows
from montbench.analysis.result import Result
from montbench.analysis.results import Results
from montbench.analysis.rows import Row
from montbench.analysis.tables import Layout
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


def _short_keys(evidence: Evidence) -> Iterator[ClaimRow]:
    sizes = [bits for bits in evidence.sizes("rsa") if bits <= LONGEST_PUBLISHED_KEY]
    for p in evidence.counts("rsa"):
        speeds = {f"{bits:,} bits": evidence.faster("rsa", RANKS, p, RANKS, bits=bits) for bits in sizes}
        yield claim_row(
            f"Up to {LONGEST_PUBLISHED_KEY:,} bits, RSA is slower on {p} ranks than on one",
            "rsa-time",
            "slower",
            "at every key size, encryption's speedup over one rank is below 1",
            together({size: evidence.judge(terms, most=1) for size, terms in speeds.items()}),
        )


def _long_operands(evidence: Evidence) -> Iterator[ClaimRow]:
    for p in evidence.counts("scaling"):
        speed = evidence.faster("scaling", RANKS, p, ONE_CORE)
        for claim, least in (("gain from", 1), ("scale perfectly to", LINEAR * p)):
            yield claim_row(
                f"Long enough operands {claim} {p} ranks",
                "scaling-speedup",
                "assumed",
                f"at the largest size, a product's speedup over one core of auto is above {least:.2f}",
                evidence.judge(speed, least=least),
            )


def claim_rows(results: Results) -> list[ClaimRow]:
    evidence = Evidence(results, PUBLISHED_CORES)
    saving = [(evidence.at("crt", RANKS, crt=False), 1.0), (evidence.at("crt", RANKS, crt=True), -1.0)]
    return [
        *_short_keys(evidence),
        *_long_operands(evidence),
        evidence.about("On one rank, CRT halves the time of decryption", "crt-time", 2, saving),
    ]


class BspRow(Row):
    source: str
    team: str
    cores: int
    r: str
    g: str
    l: str  # noqa: E741
    g_time: str
    l_time: str


def _bsp_row(source: str, team: str, cores: int, rate: float, per_word: float, per_step: float) -> BspRow:
    """A cost of 0 was not measured, as on one core."""
    costs = {"g": per_word, "l": per_step}
    counts = {name: three_digits(cost) if cost else "" for name, cost in costs.items()}
    times = {f"{name}_time": readable_seconds(cost / rate) if cost else "" for name, cost in costs.items()}
    return BspRow(source=source, team=team, cores=cores, r=three_digits(rate / 1e6), **counts, **times)


def bsp_rows(results: Results) -> Iterator[BspRow]:
    for row in published_rows("babayeva-2011"):
        yield _bsp_row("published", "mpi", int(row["cores"]), 1e6 * int(row["r"]), int(row["g"]), int(row["l"]))
    for here in parameter_rows(Measured(results.run.probes, results.bests)):
        source = "measured" + ", disturbed" * (here.conditions == "disturbed")
        yield _bsp_row(source, here.team, here.cores, here.bsp_r, here.bsp_g, here.bsp_l)


def _time(result: Result | None) -> str:
    disturbed = ", disturbed" * bool(result and result.conditions == "disturbed")
    return readable_seconds(statistics.median(result.times)) + disturbed if result else ""


def _times_side_by_side(evidence: Evidence) -> tuple[str, list[dict[str, str]]]:
    if not (experiment := evidence.experiments.get("algorithms")):
        return "", []
    results = evidence.results
    cores = max((p for p in results.core_counts(experiment) if p <= results.binder.per_node), default=1)
    headings = {results.titles().of(e) + ", 1 core" * (not e.is_parallel): e for e in experiment.entrants}
    return f"The median time of one multiplication on {counted(cores, 'core')}", [
        {"bits": f"{bits:,}"} | {h: _time(evidence.at("algorithms", e, cores, bits)) for h, e in headings.items()}
        for bits in evenly(evidence.sizes("algorithms"), _MOST_SIZES)
    ]


def _answer(results: Results) -> Answer:
    evidence, rows = Evidence(results, PUBLISHED_CORES), claim_rows(results)
    scaling = evidence.experiments.get("scaling")
    answer = (scaling and usual_answer(results, scaling)) or Answer(sentences=[])
    answer.sentences += tally_in_words(rows, "Babayeva's")
    answer.sentences += [f"{row.claim}: {row.verdict}." for row in rows if row.verdict != UNTESTABLE]
    title, table = _times_side_by_side(evidence)
    if table:
        answer.table_title, answer.table, answer.figure = title, table, "algorithms-time-by-size"
    return answer


STUDY = Study(
    answer=_answer,
    tables=lambda results: {"claims": claim_rows(results), "bsp": list(bsp_rows(results))},
    shown={"claims": claims_layout("Babayeva's claims"), "bsp": _BSP},
    published=["babayeva-2011.csv"],
)
