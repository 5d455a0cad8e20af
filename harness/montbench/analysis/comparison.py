"""A ratio of times, with all that a reader needs to judge it. Every verdict in a report is that of a Comparison.

Terms that one launch timed are divided within that launch, where a change in the machine's pace cancels, and the
median is then taken over launches. Terms from different launches are first divided by their own launch's baseline.
"""

import math
import statistics
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

from montbench.analysis.distance import Distance
from montbench.analysis.result import Result, nearest_with_enough
from montbench.analysis.samples import Observation
from montbench.analysis.stats import Estimate, Times, product_of_medians
from montbench.base.lists import grouped
from montbench.base.wording import verdict_in_words
from montbench.store.calm import FEWEST_LAUNCHES, Conditions, calmest, worst_of

TIE = 1.05
_ZERO = 1e-9  # of a sum of powers

Terms = Sequence[tuple[Result, float]]
"""Each time is raised to its power, and all are multiplied."""
Verdict = Literal["faster", "slower", "tie", "inconclusive"]


@dataclass(frozen=True, kw_only=True)
class Comparison(Estimate):
    terms: Terms
    conditions: Conditions
    distance: Distance | None
    is_even: bool = False
    """Its terms are teams on the same cores, and rest on all their samples. So disturbance has fallen on all alike."""

    @property
    def is_disturbed(self) -> bool:
        return self.conditions == "disturbed"

    @property
    def is_sound(self) -> bool:
        """Whether it has an interval, from calm cores."""
        return self.lo is not None and not self.is_disturbed

    @property
    def verdict(self) -> Verdict:
        """On the term that divides: above 1, it is the faster. A lead of under 5% is never a win, and nor is one whose
        interval only just clears 1: among a report's many ratios, chance would bring some of those."""
        if self.lo is None or self.hi is None or (self.is_disturbed and not self.is_even):
            return "inconclusive"
        if 1 / TIE <= self.lo <= self.hi <= TIE:
            return "inconclusive" if self.is_disturbed else "tie"  # slow cores hide the cost of talking
        lead, surely = (self.value, self.lo) if self.value > 1 else (1 / self.value, 1 / self.hi)
        if lead <= TIE or surely <= min(TIE, math.sqrt(lead)):
            return "inconclusive"
        return "faster" if self.value > 1 else "slower"

    def exceeds(self, bound: float) -> bool | None:
        """None if it cannot tell."""
        side = self.side_of(bound)
        return None if self.is_disturbed or side == "inconclusive" else side == "above"

    def in_words(self) -> str:
        """The figure, and what a reader would not guess from it."""
        is_plain = self.verdict in ("faster", "slower") and not self.is_disturbed
        parts = [str(self), *[verdict_in_words(self.verdict, self.conditions)] * (not is_plain)]
        return ", ".join(parts)

    @property
    def setting(self) -> dict[str, Any]:
        """The columns that say how it was measured."""
        return {"conditions": self.conditions, **distance_columns(self.distance)}


def distance_columns(distance: Distance | None) -> dict[str, Any]:
    return {"distance": distance.name, "distance_ns": distance.ns} if distance else {}


def as_comparison(ratio: Estimate, terms: Terms, conditions: Conditions) -> Comparison:
    distances = [distance for result, _ in terms if (distance := result.timings.distance)]
    distance = max(distances, key=lambda each: (bool(each.name), each.ns), default=None)
    return Comparison(*ratio, terms=terms, conditions=conditions, distance=distance)


class Series(NamedTuple):
    """A value from each of some launches. Their median, raised to the power, is one factor of a ratio."""

    values: Times
    power: float
    conditions: Conditions


class _Part(NamedTuple):
    result: Result
    power: float
    over_baseline: bool
    observations: dict[int, Observation]
    """By launch."""


def _within_launch(factors: Sequence[tuple[Observation, float]]) -> float:
    """Points of one group are divided turn by turn, in the turns in which all their samples count."""
    value = 1.0
    for group, members in grouped(factors, lambda factor: factor[0].group).items():
        turns = set.intersection(*(set(seen.seconds) for seen, _ in members))
        if group is None or not turns:
            value *= math.prod(seen.median**power for seen, power in members)
        else:
            value *= statistics.median(math.prod(x.seconds[turn] ** power for x, power in members) for turn in turns)
    return value


def _paired(parts: Sequence[_Part], launches: set[int]) -> Series:
    """In powers of the first part's, so that a ratio and its inverse come from the same numbers."""
    lead = parts[0]
    if len(parts) == 1 and not lead.over_baseline:
        return Series(lead.result.times, lead.power, lead.result.conditions)
    found = []
    for launch in sorted(launches):
        factors: dict[object, tuple[Observation, float]] = {}
        for part in parts:
            seen, power = part.observations[launch], part.power / lead.power
            factors[part.result.key] = seen, power
            if part.over_baseline and seen.baseline:
                key = seen.baseline.point, part.result.entry.source, "baseline"
                factors[key] = seen.baseline, factors.get(key, (seen, 0.0))[1] - power
        found.append([(seen, power) for seen, power in factors.values() if abs(power) > _ZERO])
    watched = ([seen.disturbance for seen, _ in factors if seen.disturbance is not None] for factors in found)
    kept, conditions = calmest([max(each, default=None) for each in watched])
    conditions = worst_of([conditions, *(part.result.conditions for part in parts)])
    return Series([_within_launch(found[i]) for i in kept], lead.power, conditions)


def _parts(terms: Terms, baseline_of: Callable[[Result], Result | None]) -> Iterator[_Part]:
    """A term is taken over its launches' baseline if that baseline then drops out of the whole ratio."""
    beside: dict[object, dict[int, Observation]] = {}
    left: dict[object, float] = {}
    for result, power in terms:
        baseline, observations = baseline_of(result), result.timings.observations
        having = {x.launch: x for x in observations if baseline and x.baseline and x.baseline.point == baseline.point}
        if 2 * len(having) > len(observations):
            beside[result.key] = having
        key = baseline.key if baseline and result.key in beside else result.key
        left[key] = left.get(key, 0) + power
    for result, power in terms:
        baseline = baseline_of(result)
        if baseline and result.key in beside and abs(left[baseline.key]) < _ZERO:
            yield _Part(result, power, True, beside[result.key])
        elif abs(left.get(result.key, 1)) > _ZERO or result.key in beside:
            yield _Part(result, power, False, {seen.launch: seen for seen in result.timings.observations})


def _by_launch(parts: Iterator[_Part]) -> Iterator[Series]:
    """Parts that share most of their launches form one series."""
    sets: list[tuple[list[_Part], set[int]]] = []
    for part in parts:
        own = set(part.observations)
        for members, launches in sets:
            if 2 * len(launches & own) > min(len(launches), len(own)):
                members.append(part)
                launches &= own
                break
        else:
            sets.append(([part], own))
    return (_paired(*each) for each in sets)


def _at_one_distance(terms: Terms) -> Terms:
    """Terms on the same cores are taken at the same distance."""
    unplaced = (result for result, _ in terms if result.place is None)
    teams = grouped(unplaced, lambda result: result.timings.distance and result.by_distance[0].distance)
    places = {r: nearest_with_enough([x.by_distance for x in team]) for team in teams.values() for r in team}
    return [(result.at_distance(places[result]) if result in places else result, power) for result, power in terms]


def _merged(terms: Terms) -> Terms:
    """Each point once, in an order that does not depend on the caller's."""
    merged = ((own[-1][0], sum(power for _, power in own)) for own in grouped(terms, lambda x: x[0].key).values())
    return sorted((term for term in merged if abs(term[1]) > _ZERO), key=lambda term: repr(term[0].key))


def series_of(terms: Terms, baseline_of: Callable[[Result], Result | None]) -> list[Series]:
    """Pairing needs all of a launch's terms to be calm. Where too few launches are, each term stands by itself."""

    def merit(series: list[Series]) -> tuple[bool, int]:
        return all(each.conditions != "disturbed" for each in series), min(
            FEWEST_LAUNCHES, *(len(each.values) for each in series)
        )

    apart = [Series(result.times, power, result.conditions) for result, power in terms]
    return max(list(_by_launch(_parts(terms, baseline_of))), apart, key=merit)


def _meet_the_same_noise(terms: Terms) -> bool:
    points = [result.point for result, _ in terms]
    binding = {(p.cores, p.settings.placement, p.threads_per_rank, p.settings.neighbour) for p in points}
    return len(binding) == 1 and points[0].cores > 1 and all(result.timings.observations for result, _ in terms)


def compare(terms: Terms, baseline_of: Callable[[Result], Result | None]) -> Comparison | None:
    """None if a term has no time at the distance of the others."""
    terms = _at_one_distance(terms)
    if not all(result.times for result, _ in terms):
        return None
    if not (merged := _merged(terms)):  # a point against itself
        return as_comparison(Estimate(1, 1, 1, 1, 1), terms, worst_of(result.conditions for result, _ in terms))
    series = series_of(merged, baseline_of)
    conditions = worst_of(each.conditions for each in series)
    if is_even := conditions == "disturbed" and _meet_the_same_noise(merged):
        series = series_of([(result.unwatched, power) for result, power in merged], baseline_of)
    ratio = product_of_medians([(each.values, each.power) for each in series])
    return replace(as_comparison(ratio, terms, conditions), is_even=is_even)
