"""Judges a paper's claims from a run's intervals, each by a stated rule. docs/dissertation.md gives the verdicts."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from montbench.analysis.results import Result, Results, worst_conditions
from montbench.analysis.rows import Row
from montbench.analysis.stats import Estimate, product_of_medians
from montbench.base.wording import TIE_IN_WORDS
from montbench.vocabulary.conclusions import ShownTable

HOLDS, FAILS, INCONCLUSIVE, UNTESTABLE = "holds", "does not hold", "inconclusive", "not testable here"
AGREES, DISAGREES, UNINFORMED = "agrees, but too wide to confirm", "disagrees, but too wide to refute", "no information"
ABOUT = 1.2  # "about x" is from x / 1.2 to 1.2 x
LINEAR = 0.85  # of the ideal speedup
UNINFORMATIVE = 2  # an interval whose ends are this far apart leans nowhere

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


def weigh(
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


def judge_ratio(terms: Terms, least: float | None = None, most: float | None = None) -> Judgement:
    found = [(result, power) for result, power in terms if result]
    if not terms or len(found) < len(terms):
        return Judgement(UNTESTABLE)
    estimate = product_of_medians([(result.times, power) for result, power in found])
    sources = [result for result, _ in found]
    disturbed = worst_conditions(sources) == "disturbed"
    evidence = str(estimate) + f", a {TIE_IN_WORDS}" * estimate.is_tie
    judged = weigh(estimate, evidence, sources, disturbed, least, most)
    if not least or not most:
        return judged
    gains = least * most > 1
    direction = FAILS if estimate.is_tie else _verdict(estimate, 1 if gains else None, None if gains else 1)
    return replace(judged, direction=INCONCLUSIVE if disturbed else direction)


def together(parts: dict[str, Judgement]) -> Judgement:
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


def claims_table(title: str) -> ShownTable:
    return ShownTable(
        name="claims",
        title=title,
        note="A claim holds if its whole interval meets the rule, and fails if none of it does",
        headings={"claim": "Claim", "verdict": "Verdict", "figure": "Figure", "leaning": "Leaning"}
        | {"direction": "Direction alone", "here": "Here", "source": "Source", "in_2011": "In 2011", "rule": "Rule"},
        on_terminal=("claim", "verdict", "leaning", "direction", "source"),
    )


def claim_row(claim: str, figure: str, published: str, rule: str, judged: Judgement) -> ClaimRow:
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


def about(claim: str, figure: str, published: float, terms: Terms) -> ClaimRow:
    least, most = published / ABOUT, published * ABOUT
    return claim_row(
        claim,
        figure,
        f"{published:.2f}×",
        f"the ratio is from {least:.2f} to {most:.2f}",
        judge_ratio(terms, least, most),
    )


def tally_in_words(rows: Sequence[ClaimRow], whose: str) -> list[str]:
    counts = Counter(row.verdict for row in rows)
    return [
        f"This run can test {len(rows) - counts[UNTESTABLE]} of {whose} {len(rows)} claims. "
        f"Claims that hold: {counts[HOLDS]}. Claims that do not hold: {counts[FAILS]}. "
        f"Inconclusive: {counts[INCONCLUSIVE]}.",
        *["The others need points that were not measured, such as those on more cores."] * (UNTESTABLE in counts),
    ]


class Evidence:
    """A run's results, by the names of its experiments."""

    def __init__(self, results: Results, published_cores: int) -> None:
        self.results, self.published_cores = results, published_cores
        self.experiments = results.run.spec.by_name

    def sizes(self, name: str) -> list[int]:
        return sorted(self.experiments[name].bits) if name in self.experiments else []

    def at(self, name: str, engine: str, cores: int = 1, bits: int = 0, **wanted: object) -> Result | None:
        if not (experiment := self.experiments.get(name)):
            return None
        settings = next((each for each in experiment.variants() if each == each.but(**wanted)), None)
        return self.results.at(experiment, engine, settings, bits or max(experiment.bits), cores) if settings else None

    def faster(self, name: str, engine: str, cores: int, than: str, its_cores: int = 1, bits: int = 0) -> Terms:
        return [(self.at(name, than, its_cores, bits), 1), (self.at(name, engine, cores, bits), -1)]

    def counts(self, name: str) -> list[int]:
        """The paper's core count, and the most up to that which this run has."""
        measured = self.results.core_counts(self.experiments[name]) if name in self.experiments else []
        most = max((cores for cores in measured if cores <= self.published_cores), default=1)
        return sorted({self.published_cores, most} - {1}, reverse=True)
