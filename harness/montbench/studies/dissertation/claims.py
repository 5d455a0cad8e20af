"""The dissertation's claims, each judged from this run's intervals by a stated rule.

The experiments are those of jobs/dissertation.toml, found by name. A claim about 8 cores is not testable on
fewer, and is then also put at the most cores that were measured, against the 2011 figure for that count.
"""

import csv
import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from montbench.analysis.profiles import profiles_of, shares
from montbench.analysis.results import Result, Results, worst_conditions
from montbench.analysis.rows import Row
from montbench.analysis.stats import Estimate, median, product_of_medians
from montbench.base.resources import PUBLISHED
from montbench.base.wording import TIE_IN_WORDS, counted
from montbench.vocabulary.conclusions import Answer, ShownTable

HOLDS, FAILS, INCONCLUSIVE, UNTESTABLE = "holds", "does not hold", "inconclusive", "not testable here"
AGREES, DISAGREES, UNINFORMED = "agrees, but too wide to confirm", "disagrees, but too wide to refute", "no information"
PFIOS, NAIVE, PSHS, BASELINE = "omp:pfios-2011", "omp:pfios-naive", "mpi:pshs", "seq:fios-mod"
SEQUENTIAL = ("sos", "cios", "fios", "fios-mod")
PUBLISHED_CORES = 8
ABOUT = 1.2  # "about x" is from x / 1.2 to 1.2 x
LINEAR = 0.85  # of the ideal speedup
NO_GAIN = 1.1
UNINFORMATIVE = 2  # an interval whose ends are this far apart leans nowhere
SYNCHRONISATION_SHARE = 0.25
POOLED_FROM_BITS = 4096
WORD_BITS = 32

Terms = list[tuple[Result | None, float]]


@dataclass(frozen=True)
class Judgement:
    verdict: str
    evidence: str = ""
    sources: Sequence[Result] = ()
    leaning: str = ""
    """What an inconclusive verdict still says."""
    direction: str = ""
    """For a claim of a size: the verdict on which side of 1 it lies."""


def _all_of(verdicts: Sequence[str]) -> str:
    return next((verdict for verdict in (FAILS, UNTESTABLE, INCONCLUSIVE) if verdict in verdicts), HOLDS)


def _verdict(estimate: Estimate, least: float | None, most: float | None) -> str:
    """Holds if the whole interval is within the bounds, and does not if none of it is."""
    verdicts = []
    for bound, wanted in ((least, "above"), (most, "below")):
        if bound is not None:
            side = estimate.side_of(bound)
            verdicts.append(INCONCLUSIVE if side == "inconclusive" else HOLDS if side == wanted else FAILS)
    return _all_of(verdicts)


def _weigh(
    estimate: Estimate,
    evidence: str,
    sources: Sequence[Result],
    disturbed: bool,
    least: float | None,
    most: float | None,
) -> Judgement:
    if disturbed:
        return Judgement(INCONCLUSIVE, f"{evidence}, on disturbed cores", sources, UNINFORMED)
    if (verdict := _verdict(estimate, least, most)) != INCONCLUSIVE:
        return Judgement(verdict, evidence, sources)
    if not estimate.lo or not estimate.hi or estimate.hi / estimate.lo > UNINFORMATIVE:
        return Judgement(verdict, evidence, sources, UNINFORMED)
    meets_rule = (least or 0) < estimate.value < (most or math.inf)
    return Judgement(verdict, evidence, sources, AGREES if meets_rule else DISAGREES)


def _judge(terms: Terms, least: float | None = None, most: float | None = None) -> Judgement:
    found = [(result, power) for result, power in terms if result]
    if not terms or len(found) < len(terms):
        return Judgement(UNTESTABLE)
    estimate = product_of_medians([(result.times, power) for result, power in found])
    sources = [result for result, _ in found]
    disturbed = worst_conditions(sources) == "disturbed"
    evidence = str(estimate) + f", a {TIE_IN_WORDS}" * estimate.is_tie
    judged = _weigh(estimate, evidence, sources, disturbed, least, most)
    if not least or not most:
        return judged
    gains = least * most > 1
    direction = FAILS if estimate.is_tie else _verdict(estimate, 1 if gains else None, None if gains else 1)
    return replace(judged, direction=INCONCLUSIVE if disturbed else direction)


def _together(parts: dict[str, Judgement]) -> Judgement:
    evidence = "; ".join(f"{label}: {part.evidence}" for label, part in parts.items() if part.evidence)
    sources = [result for part in parts.values() for result in part.sources]
    verdict = _all_of([part.verdict for part in parts.values()] or [UNTESTABLE])
    leanings = {part.leaning or AGREES for part in parts.values()} if verdict == INCONCLUSIVE else set()
    leaning = next((each for each in (DISAGREES, AGREES, UNINFORMED) if each in leanings), "")
    return Judgement(verdict, evidence, sources, leaning)


@dataclass(frozen=True, kw_only=True)
class ClaimRow(Row):
    claim: str
    verdict: str
    here: str
    source: str
    in_2011: str
    rule: str
    leaning: str
    direction: str
    figure: str


CLAIMS = ShownTable(
    name="claims",
    title="The dissertation's claims",
    note="A claim holds if its whole interval meets the rule, and fails if none of it does",
    headings={"claim": "Claim", "verdict": "Verdict", "figure": "Figure", "leaning": "Leaning"}
    | {"direction": "Direction alone", "here": "Here", "source": "Source", "in_2011": "In 2011", "rule": "Rule"},
    on_terminal=("claim", "verdict", "leaning", "direction", "source"),
)


def _row(claim: str, figure: str, published: str, rule: str, judged: Judgement) -> ClaimRow:
    return ClaimRow(
        claim=claim,
        verdict=judged.verdict,
        here=judged.evidence,
        source=" and ".join(sorted({result.entry.source for result in judged.sources}, reverse=True)),
        in_2011=published,
        rule=rule,
        leaning=judged.leaning,
        direction=judged.direction,
        figure=figure,
    )


def _about(claim: str, figure: str, published: float, terms: Terms) -> ClaimRow:
    least, most = published / ABOUT, published * ABOUT
    return _row(
        claim, figure, f"{published:.2f}×", f"the ratio is from {least:.2f} to {most:.2f}", _judge(terms, least, most)
    )


class _Judge:
    def __init__(self, results: Results) -> None:
        self.results = results
        self.experiments = results.run.spec.by_name
        with (PUBLISHED / "khalifa-2011.csv").open(encoding="utf-8") as file:
            self.published = list(csv.DictReader(file))

    def then(self, table: int, alg: str, cores: int) -> float:
        key = (str(table), alg, str(cores))
        return next(float(row["seconds"]) for row in self.published if (row["table"], row["alg"], row["cores"]) == key)

    def sizes(self, name: str) -> list[int]:
        return sorted(self.experiments[name].bits) if name in self.experiments else []

    def at(self, name: str, engine: str, cores: int = 1, bits: int = 0, exp: str = "") -> Result | None:
        if not (experiment := self.experiments.get(name)):
            return None
        settings = next((each for each in experiment.variants() if not exp or each.exp == exp), None)
        return self.results.at(experiment, engine, settings, bits or max(experiment.bits), cores) if settings else None

    def faster(self, name: str, engine: str, cores: int, than: str, its_cores: int = 1, bits: int = 0) -> Terms:
        return [(self.at(name, than, its_cores, bits), 1), (self.at(name, engine, cores, bits), -1)]

    def counts(self, name: str) -> list[int]:
        measured = self.results.core_counts(self.experiments[name]) if name in self.experiments else []
        most = max((cores for cores in measured if cores <= PUBLISHED_CORES), default=1)
        return sorted({PUBLISHED_CORES, most} - {1}, reverse=True)

    def sequential(self) -> Iterator[ClaimRow]:
        name = "sequential-O3"
        sizes = [bits for bits in self.sizes(name) if bits >= POOLED_FROM_BITS]

        def lead_over(alg: str, exp: str) -> Terms:
            """Over the sizes that were not disturbed, if they are at least half."""
            pairs = [
                (self.at(name, f"seq:{alg}", bits=bits, exp=exp), self.at(name, BASELINE, bits=bits, exp="sdr"))
                for bits in sizes
            ]
            calm = [pair for pair in pairs if worst_conditions(filter(None, pair)) != "disturbed"]
            pairs = calm if 2 * len(calm) >= len(pairs) else pairs
            return [term for rival, own in pairs for term in ((rival, 1 / len(pairs)), (own, -1 / len(pairs)))]

        rivals = [(alg, exp) for exp in ("sdr", "bin") for alg in SEQUENTIAL if (alg, exp) != ("fios-mod", "sdr")]
        yield _row(
            "SDR with modified FIOS is the fastest sequential version",
            "fig07",
            "fastest of 8",
            f"it beats each of the other seven, in the geometric mean over sizes from {POOLED_FROM_BITS:,} bits",
            _together({f"{exp} {alg}": _judge(lead_over(alg, exp), least=1) for alg, exp in rivals}),
        )
        yield _about("It is about 3.25× as fast as BIN with FIOS", "fig07", 3.25, lead_over("fios", "bin"))

    def products(self) -> Iterator[ClaimRow]:
        name = "product-cores"
        then = self.then
        claim = "On one core, pFIOS is about 1.7× as fast as pSHS on a large product"
        yield _about(claim, "fig17", then(6, "pshs", 1) / then(6, "pfios", 1), self.faster(name, PFIOS, 1, PSHS))
        for p in self.counts(name):
            scaling = self.faster(name, PFIOS, p, PFIOS)
            gain, rival_gain = (then(6, alg, 1) / then(6, alg, p) for alg in ("pfios", "pshs"))
            yield _row(
                f"pFIOS scales linearly to {p} cores on a large product",
                "fig18",
                f"{gain:.2f}×",
                f"its speedup over its own one-core time is above {LINEAR * p:.2f}",
                _judge(scaling, least=LINEAR * p),
            )
            gap = then(6, "pshs", p) / then(6, "pfios", p)
            yield _about(
                f"On {p} cores, pFIOS beats pSHS by about {gap:.1f}×",
                "fig17",
                gap,
                self.faster(name, PFIOS, p, PSHS, p),
            )
            yield _row(
                f"Apart from its one-core cost, pFIOS scales better than pSHS to {p} cores",
                "fig18",
                f"{gain / rival_gain:.2f}×",
                "the ratio of their speedups, each over its own one-core time, is above 1",
                _judge(scaling + self.faster(name, PSHS, 1, PSHS, p), least=1),
            )

    def powers(self) -> Iterator[ClaimRow]:
        name = "power-cores"
        sequential = self.then(8, "fios-mod", 1)
        for p in dict.fromkeys([*self.counts(name), 2]):
            for engine, alg, label in ((PFIOS, "pfios", "pFIOS"), (PSHS, "pshs", "pSHS")):
                gain = sequential / self.then(8, alg, p)
                claim = f"In exponentiation, {label} reaches about {gain:.2f}× on {p} cores"
                yield _about(claim, "fig21", gain, self.faster(name, engine, p, BASELINE))
        for p in self.counts(name):
            yield _row(
                f"Naive pFIOS gains nothing in exponentiation on {p} cores",
                "fig15",
                f"{sequential / self.then(5, 'pfios-naive', p):.2f}×",
                f"its speedup is below {NO_GAIN}",
                _judge(self.faster(name, NAIVE, p, BASELINE), most=NO_GAIN),
            )
            yield _row(
                f"Naive pFIOS loses its time to synchronisation on {p} cores",
                "power-cores-profile",
                "46% on 8 cores",
                f"over {SYNCHRONISATION_SHARE:.0%} of its workers' profiled time is not computing",
                self.synchronisation(self.at(name, NAIVE, p)),
            )

    def synchronisation(self, result: Result | None) -> Judgement:
        if result and result.entry.fitted_from:
            result = self.results.good(result.point.with_exponent(result.entry.fitted_from[-1]))
        profiles, conditions = profiles_of(self.results, result.point) if result else ([], "")
        if not result or not profiles:
            return Judgement(UNTESTABLE)
        lost = median([max(1e-9, 1 - shares(profile.workers_ns)["computing"]) for _, profile in profiles])
        evidence = f"{lost.value:.0%}" + (f" [{lost.lo:.0%}, {min(lost.hi, 1):.0%}]" if lost.lo and lost.hi else "")
        return _weigh(lost, evidence, [result], conditions == "disturbed", SYNCHRONISATION_SHARE, None)

    def crossing(self, engine: str, cores: int, slower_to: int, faster_from: int | None) -> Judgement:
        """The bounds are in words."""
        parts = {}
        for bits in self.sizes("power-sizes"):
            terms, words = self.faster("power-sizes", engine, cores, BASELINE, bits=bits), bits // WORD_BITS
            if words <= slower_to:
                parts[counted(words, "word")] = _judge(terms, most=1)
            elif faster_from and words >= faster_from:
                parts[counted(words, "word")] = _judge(terms, least=1)
        return _together(parts)

    def crossovers(self) -> Iterator[ClaimRow]:
        for cores, said, slower_to, faster_from in ((8, "from about 192", 128, 224), (2, "above 96", 64, 160)):
            yield _row(
                f"On {cores} cores, pFIOS beats the sequential version {said} words",
                "fig23" if cores == PUBLISHED_CORES else "fig23-2-cores",
                f"{said} words",
                f"its speedup is below 1 at every size to {slower_to} words, and above 1 from {faster_from}",
                self.crossing(PFIOS, cores, slower_to, faster_from),
            )
        yield _row(
            "On 8 cores, pSHS never beats the sequential version, up to 256 words",
            "fig23",
            "at most 0.81×",
            "its speedup is below 1 at every size",
            self.crossing(PSHS, 8, 256, None),
        )


def claim_rows(results: Results) -> list[ClaimRow]:
    judge = _Judge(results)
    return [*judge.sequential(), *judge.products(), *judge.powers(), *judge.crossovers()]


def tally(results: Results) -> Answer:
    rows = claim_rows(results)
    tested = [row for row in rows if row.verdict != UNTESTABLE]
    counts = Counter(row.verdict for row in tested)
    sentences = [
        f"This run can test {len(tested)} of the dissertation's {len(rows)} claims. Claims that hold: {counts[HOLDS]}. "
        f"Claims that do not hold: {counts[FAILS]}. Inconclusive: {counts[INCONCLUSIVE]}.",
        *["The others need points that were not measured, such as those on more cores."] * (len(tested) < len(rows)),
        "The dissertation changes the algorithm and the runtime together, so a gap need not be due to OpenMP or MPI. "
        "'montbench run omp-vs-mpi' tells the two causes apart.",
    ]
    table = [{"claim": row.claim, "verdict": row.verdict} for row in tested]
    return Answer(sentences=sentences, table_title="The claims that were tested", table=table, figure="fig21")
