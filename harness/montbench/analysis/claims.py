"""Judges a paper's claims from a run's intervals, each by a stated rule. docs/dissertation.md gives the verdicts."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from montbench.analysis.comparison import Comparison
from montbench.analysis.result import Result
from montbench.analysis.results import Results
from montbench.analysis.rows import Row
from montbench.analysis.tables import Layout, named
from montbench.base.wording import TIE_IN_WORDS
from montbench.vocabulary.engines import Engine

HOLDS, FAILS, INCONCLUSIVE, UNTESTABLE = "holds", "does not hold", "inconclusive", "not testable here"
AGREES, DISAGREES, UNINFORMED = "agrees, but too wide to confirm", "disagrees, but too wide to refute", "no information"
ABOUT = 1.2  # "about x" is from x / 1.2 to 1.2 x
LINEAR = 0.85  # of the ideal speedup
UNINFORMATIVE = 2  # an interval whose ends are this far apart leans nowhere

Terms = list[tuple[Result | None, float]]


@dataclass(frozen=True)
class Judgement:
    """What one or more comparisons say of a claim."""

    verdict: str
    evidence: str = ""
    sources: Sequence[Result] = ()
    leaning: str = ""
    """What an inconclusive verdict still says."""
    direction: str = ""
    """For a claim of a size: the verdict on which side of 1 it lies."""


def _all_of(verdicts: Sequence[str]) -> str:
    return next((verdict for verdict in (FAILS, UNTESTABLE, INCONCLUSIVE) if verdict in verdicts), HOLDS)


def _verdict(found: Comparison, least: float | None, most: float | None) -> str:
    """Holds if the whole interval is within the bounds, and does not if none of it is. A bound of 1 claims a win."""
    verdicts = [INCONCLUSIVE] * found.is_disturbed
    for bound, is_least in () if verdicts else ((least, True), (most, False)):
        if bound == 1:
            win = "faster" if is_least else "slower"
            verdicts.append(
                INCONCLUSIVE if found.verdict == "inconclusive" else HOLDS if found.verdict == win else FAILS
            )
        elif bound is not None:
            exceeds = found.exceeds(bound)
            verdicts.append(INCONCLUSIVE if exceeds is None else HOLDS if exceeds == is_least else FAILS)
    return _all_of(verdicts)


def weigh(found: Comparison, figure: str, least: float | None, most: float | None) -> Judgement:
    """`figure` is how it is shown."""
    notes = [f"a {TIE_IN_WORDS}"] * (found.verdict == "tie") + ["on disturbed cores"] * found.is_disturbed
    notes += [f"with the cores {found.distance}"] if found.distance and found.distance.name else []
    judged = Judgement(_verdict(found, least, most), ", ".join([figure, *notes]), [term for term, _ in found.terms])
    if least and most:
        judged = replace(judged, direction=_verdict(found, *((1, None) if least * most > 1 else (None, 1))))
    if judged.verdict != INCONCLUSIVE:
        return judged
    if found.is_disturbed or not found.lo or not found.hi or found.hi / found.lo > UNINFORMATIVE:
        return replace(judged, leaning=UNINFORMED)
    return replace(judged, leaning=AGREES if (least or 0) < found.value < (most or math.inf) else DISAGREES)


def together(parts: dict[str, Judgement]) -> Judgement:
    evidence = "; ".join(f"{label}: {part.evidence}" for label, part in parts.items() if part.evidence)
    sources = [result for part in parts.values() for result in part.sources]
    verdict = _all_of([part.verdict for part in parts.values()] or [UNTESTABLE])
    leanings = {part.leaning or AGREES for part in parts.values()} if verdict == INCONCLUSIVE else set()
    leaning = next((each for each in (DISAGREES, AGREES, UNINFORMED) if each in leanings), "")
    return Judgement(verdict, evidence, sources, leaning)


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


def claims_layout(title: str) -> Layout:
    columns = {**named("Claim", "Verdict", "Figure", "Leaning"), "Direction alone": "direction"}
    rule = "A claim holds if its whole interval meets the rule, and fails if none of it does"
    return f"{title}. {rule}", {**columns, **named("Here", "Source", "In 2011", "Rule")}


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
        bits = bits or max(experiment.bits)
        settings = next((each for each in experiment.variants() if each == each.but(**wanted)), None)
        return self.results.at(experiment, Engine(engine), settings, bits, cores) if settings else None

    def faster(self, name: str, engine: str, cores: int, than: str, its_cores: int = 1, bits: int = 0) -> Terms:
        return [(self.at(name, than, its_cores, bits), 1), (self.at(name, engine, cores, bits), -1)]

    def judge(self, terms: Terms, least: float | None = None, most: float | None = None) -> Judgement:
        timed = [(result, power) for result, power in terms if result]
        found = self.results.compare(timed) if terms and len(timed) == len(terms) else None
        return weigh(found, str(found), least, most) if found else Judgement(UNTESTABLE)

    def about(self, claim: str, figure: str, published: float, terms: Terms) -> ClaimRow:
        least, most = published / ABOUT, published * ABOUT
        rule = f"the ratio is from {least:.2f} to {most:.2f}"
        return claim_row(claim, figure, f"{published:.2f}×", rule, self.judge(terms, least, most))

    def counts(self, name: str) -> list[int]:
        """The paper's core count, and the most up to that which this run has."""
        measured = self.results.core_counts(self.experiments[name]) if name in self.experiments else []
        most = max((cores for cores in measured if cores <= self.published_cores), default=1)
        return sorted({self.published_cores, most} - {1}, reverse=True)
