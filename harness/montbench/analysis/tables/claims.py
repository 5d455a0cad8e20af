"""Judges a paper's claims from a run's intervals, each by a stated rule. docs/dissertation.md gives the verdicts."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from montbench.analysis.frames import Cells, Row
from montbench.analysis.results import Results
from montbench.analysis.statistics.ratio import Ratio
from montbench.base.wording import TIE_IN_WORDS

HOLDS, FAILS, INCONCLUSIVE, UNTESTABLE = "holds", "does not hold", "inconclusive", "not testable here"
AGREES, DISAGREES, UNINFORMED = "agrees, but too wide to confirm", "disagrees, but too wide to refute", "no information"
ABOUT = 1.2  # "about x" is from x / 1.2 to 1.2 x
LINEAR = 0.85  # of the ideal speedup
UNINFORMATIVE = 2  # an interval whose ends are this far apart leans nowhere

Terms = list[tuple[Row | None, float]]


@dataclass(frozen=True)
class Judgement:
    """What one or more ratios say of a claim."""

    verdict: str
    evidence: str = ""
    sources: frozenset[str] = frozenset()
    leaning: str = ""
    """This is what an inconclusive verdict still says."""
    direction: str = ""
    """For a claim of a size, this is the verdict on which side of 1 it lies."""


def _all_of(verdicts: Sequence[str]) -> str:
    return next((verdict for verdict in (FAILS, UNTESTABLE, INCONCLUSIVE) if verdict in verdicts), HOLDS)


def _side(ratio: Ratio, bound: float, above: bool) -> str:
    """Judges the claim that the ratio lies above the bound, or below it. A bound of 1 claims a win."""
    if bound == 1:
        if ratio.verdict == "inconclusive":
            return INCONCLUSIVE
        return HOLDS if ratio.verdict == ("faster" if above else "slower") else FAILS
    exceeds = ratio.exceeds(bound)
    if exceeds is None:
        return INCONCLUSIVE
    return HOLDS if exceeds == above else FAILS


def weigh(ratio: Ratio, shown_as: str, sources: frozenset[str], least: float | None, most: float | None) -> Judgement:
    """A claim holds if the whole interval is within the bounds, and does not if none of it is."""
    evidence = [shown_as]
    if ratio.verdict == "tie":
        evidence.append(f"a {TIE_IN_WORDS}")
    if ratio.is_disturbed:
        evidence.append("on disturbed cores")
    if ratio.distance and ratio.distance.name:
        evidence.append(f"with the cores {ratio.distance}")
    sides = [_side(ratio, bound, above) for bound, above in ((least, True), (most, False)) if bound]
    judged = Judgement(_all_of(sides), ", ".join(evidence), sources)
    if least and most:
        judged = replace(judged, direction=_side(ratio, 1, above=least * most > 1))
    if judged.verdict != INCONCLUSIVE:
        return judged
    if ratio.is_disturbed or not ratio.lo or not ratio.hi or ratio.hi / ratio.lo > UNINFORMATIVE:
        return replace(judged, leaning=UNINFORMED)
    return replace(judged, leaning=AGREES if (least or 0) < ratio.value < (most or math.inf) else DISAGREES)


def together(parts: dict[str, Judgement]) -> Judgement:
    evidence = "; ".join(f"{label}: {part.evidence}" for label, part in parts.items() if part.evidence)
    sources = frozenset(source for part in parts.values() for source in part.sources)
    verdict = _all_of([part.verdict for part in parts.values()] or [UNTESTABLE])
    leanings = {part.leaning or AGREES for part in parts.values()} if verdict == INCONCLUSIVE else set()
    leaning = next((leaning for leaning in (DISAGREES, AGREES, UNINFORMED) if leaning in leanings), "")
    return Judgement(verdict, evidence, sources, leaning)


def claim_cells(claim: str, figure: str, published: str, rule: str, judged: Judgement) -> Cells:
    return {
        "claim": claim,
        "verdict": judged.verdict,
        "here": judged.evidence,
        "source": " and ".join(sorted(judged.sources, reverse=True)),
        "in_2011": published,
        "rule": rule,
        "leaning": judged.leaning,
        "direction": judged.direction,
        "figure": figure,
    }


class Evidence:
    """A run's results, by the names of its experiments."""

    def __init__(self, results: Results, published_cores: int) -> None:
        self.results, self.published_cores = results, published_cores
        self.experiments = results.run.spec.by_name

    def _rows(self, name: str) -> list[Row]:
        return self.results.rows_in(self.results.of(self.experiments[name])) if name in self.experiments else []

    def sizes(self, name: str) -> list[int]:
        return sorted(self.experiments[name].bits) if name in self.experiments else []

    def at(self, name: str, engine: str, cores: int = 1, bits: int = 0, **settings: object) -> Row | None:
        """Without a size, it takes the experiment's largest."""
        bits = bits or max(self.sizes(name), default=0)
        for row in self._rows(name):
            has_settings = all(row.point.settings.get(key) == value for key, value in settings.items())
            if row.engine == engine and row.bits == bits and row.team in (cores, None) and has_settings:
                return row
        return None

    def faster(self, name: str, engine: str, cores: int, than: str, its_cores: int = 1, bits: int = 0) -> Terms:
        return [(self.at(name, than, its_cores, bits), 1), (self.at(name, engine, cores, bits), -1)]

    def judge(self, terms: Terms, least: float | None = None, most: float | None = None) -> Judgement:
        ratio = self.results.ratio(terms) if terms else None
        if not ratio:
            return Judgement(UNTESTABLE)
        return weigh(ratio, str(ratio), frozenset(row.source for row, _ in terms if row), least, most)

    def about(self, claim: str, figure: str, published: float, terms: Terms) -> Cells:
        least, most = published / ABOUT, published * ABOUT
        rule = f"the ratio is from {least:.2f} to {most:.2f}"
        return claim_cells(claim, figure, f"{published:.2f}×", rule, self.judge(terms, least, most))

    def most_cores(self, name: str, limit: int) -> int:
        return max((row.cores for row in self._rows(name) if row.cores <= limit), default=1)

    def counts(self, name: str) -> list[int]:
        """Returns the paper's core count, and the most up to that which this run has."""
        return sorted({self.published_cores, self.most_cores(name, self.published_cores)} - {1}, reverse=True)
