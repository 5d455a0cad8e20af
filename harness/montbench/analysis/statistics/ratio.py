"""The one way to compare times. Every time, speedup and verdict in a report is a Ratio from Timings.ratio.

Like is compared with like:
 - Terms on the same cores are taken at the same distance.
 - Terms on the same cores rest on their calm samples if all of them have enough, and otherwise on all their samples.
 - Terms that a launch timed side by side are divided turn by turn, so a change in the machine's pace cancels. Terms
   from different launches are first divided by the baseline that came along in each, its companion.
"""

import math
import statistics
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import pandas as pd

from montbench.analysis.frames import Row
from montbench.analysis.statistics.distance import Distance
from montbench.analysis.statistics.estimate import Estimate, Series, product_of_medians
from montbench.base.lists import grouped
from montbench.vocabulary.records import Conditions, worst_of
from montbench.vocabulary.values import FEWEST_LAUNCHES

TIE = 1.05

Terms = Iterable[tuple[Row, float]]
"""Each point's time is raised to its power, and all are multiplied. A speedup is [(baseline, 1), (point, -1)]."""
Verdict = Literal["faster", "slower", "tie", "inconclusive"]

_Powers = dict[int, float]
"""The power of each point's time, by the point's id."""
_Launch = tuple[int, int]
"""A launch is known by its run and its number."""
_Launches = dict[_Launch, dict[tuple[int, int], float]]
"""The seconds of a point's samples, by launch and then by group and turn."""


@dataclass(frozen=True, kw_only=True)
class Ratio(Estimate):
    conditions: Conditions = "calm"
    may_be_low: bool = False
    """A term that divides was disturbed. A disturbance only slows, so the ratio is then a floor."""
    may_be_high: bool = False
    """A term that multiplies was disturbed. Terms on the same cores suffer alike, and set neither flag."""
    distance: Distance | None = None
    factors: Sequence[Series] = ()
    points: Collection[int] = ()
    """The ids of the points whose own launches it rests on."""

    @property
    def is_disturbed(self) -> bool:
        return self.conditions == "disturbed"

    @property
    def verdict(self) -> Verdict:
        """Judges the term that divides: above 1, it is the faster. A lead of under 5% is never a win, and nor is one
        whose interval only just clears 1. Among a report's many ratios, chance would bring some of those."""
        if self.lo is None or self.hi is None:
            return "inconclusive"
        if self.exceeds(1 / TIE) and self.exceeds(TIE) is False:
            return "tie"
        if self.value > TIE and self.exceeds(min(TIE, math.sqrt(self.value))):
            return "faster"
        if self.value < 1 / TIE and self.exceeds(max(1 / TIE, math.sqrt(self.value))) is False:
            return "slower"
        return "inconclusive"

    def exceeds(self, bound: float) -> bool | None:
        """Returns None if it cannot tell."""
        if self.lo is not None and self.lo >= bound and not self.may_be_high:
            return True
        if self.hi is not None and self.hi <= bound and not self.may_be_low:
            return False
        return None

    def times(self, factor: float) -> "Ratio":
        return replace(self, **vars(super().times(factor)))

    def among(self, count: int) -> "Ratio":
        """Widens the interval, so that it holds together with those of `count` ratios in all."""
        if not self.lo or not self.hi or not self.factors or count <= 1:
            return self
        wider = product_of_medians(self.factors, among=count)
        wider = wider.times(self.value / wider.value)  # the ratio may have been scaled since
        return replace(self, lo=wider.lo, hi=wider.hi)

    @property
    def by_launch(self) -> list[float]:
        powers = ([value**power for value in values] for values, power in self.factors)
        return [math.prod(values) for values in zip(*powers, strict=False)]


def _summed(terms: Iterable[tuple[int, float]]) -> _Powers:
    """Adds up the powers of each point, and drops those that cancel."""
    powers: _Powers = defaultdict(float)
    for point, power in terms:
        powers[point] += power
    return {point: power for point, power in powers.items() if abs(power) > 1e-9}


def _series(powers: Sequence[float], timings: Sequence[_Launches]) -> Series:
    """Multiplies the terms within each launch that timed them all. The values are in powers of the first term's, so
    that a ratio and its inverse come from the same numbers."""
    exponents = [power / powers[0] for power in powers]
    values = []
    for launch in sorted(set(timings[0]).intersection(*timings)):
        turns = [launches[launch] for launches in timings]
        side_by_side = [[seconds[turn] for seconds in turns] for turn in set(turns[0]).intersection(*turns)]
        samples = side_by_side or [[statistics.median(seconds.values()) for seconds in turns]]
        values.append(statistics.median([math.prod(map(pow, seconds, exponents)) for seconds in samples]))
    return Series(values, powers[0])


class Timings:
    def __init__(self, points: Sequence[Row], samples: pd.DataFrame) -> None:
        self._points = points
        self._own_launches: dict[int, set[_Launch]] = defaultdict(set)
        self._distances: dict[int, set[Distance | None]] = defaultdict(set)
        self._all: dict[tuple[int, Distance | None], _Launches] = defaultdict(dict)
        self._calm: dict[tuple[int, Distance | None], _Launches] = defaultdict(dict)
        self._known: dict[object, Ratio | None] = {}
        timed = samples[samples.role.isin(["point", "companion"])]
        self._unwatched = set(timed.point[~timed.watched])
        columns = ["point", "distance", "role", "calm", "run", "launch", "group", "turn", "seconds"]
        for point, distance, role, is_calm, run, number, group, turn, seconds in timed[columns].to_numpy(dtype=object):
            launch = run, number
            self._all[point, distance].setdefault(launch, {})[group, turn] = seconds
            if is_calm:
                self._calm[point, distance].setdefault(launch, {})[group, turn] = seconds
            if role == "point":
                self._own_launches[point].add(launch)
                self._distances[point].add(distance)

    def distances(self, row: Row) -> list[Distance]:
        """Returns those at which the point was timed, nearest first."""
        return sorted(filter(None, self._distances[row.timed]), key=lambda distance: distance.place)

    def calm_launches(self, row: Row, distance: Distance | None) -> int:
        return len(self._own_launches[row.timed].intersection(self._calm[row.timed, distance]))

    def ratio(self, terms: Terms, place: int | None = None) -> Ratio | None:
        """Cores that have several distances are taken at that place among them, or else at the best measured. Returns
        None if a term has no samples there."""
        powers = _summed(sorted((row.timed, power) for row, power in terms))
        key = tuple(powers.items()), place
        if key not in self._known:
            self._known[key] = self._ratio(powers, place)
        return self._known[key]

    def _ratio(self, powers: _Powers, place: int | None) -> Ratio | None:
        if not powers:  # a point against itself
            return Ratio(1, 1, 1, 1, 1)
        distances = self._common_distances(powers, place)
        if distances is None:
            return None
        needed = min(FEWEST_LAUNCHES, *(len(self._alone(point, self._all, distances)) for point in powers))
        over_companions = self._over_companions(powers)
        apart = [{point: power} for point, power in powers.items()]
        for calm_cores in (self._cores_with_enough_calm(over_companions + apart, distances), set()):
            for parts in (self._joined(over_companions), over_companions, apart):
                factors = [self._factor(part, distances, calm_cores) for part in parts]
                if all(len(factor.values) >= needed for factor in factors):
                    return self._labelled(factors, parts, distances, calm_cores)
        raise AssertionError("the last attempt has every launch")

    # Which samples count

    def _common_distances(self, powers: _Powers, place: int | None) -> dict[int, Distance] | None:
        """Returns the distance of each point that has any, or None if points on the same cores have none in common."""
        if not all(self._distances[point] for point in powers):
            return None
        chosen: dict[int, Distance] = {}
        placed = [point for point in powers if any(self._distances[point])]
        for team in grouped(placed, lambda point: self._points[point].cpus).values():
            common = filter(None, set.intersection(*(self._distances[point] for point in team)))
            allowed = [distance for distance in common if place in (None, distance.place) or not distance.name]
            if not allowed:
                return None
            merits = {distance: self._merit(team, distance) for distance in allowed}
            chosen |= dict.fromkeys(team, max(allowed, key=merits.__getitem__))
        return chosen

    def _merit(self, team: Sequence[int], distance: Distance) -> tuple[int, ...]:
        """Enough calm launches matter most, then enough of any kind, then being the usual distance or near."""
        calm, launches = (min(len(kind[point, distance]) for point in team) for kind in (self._calm, self._all))
        return calm >= FEWEST_LAUNCHES, min(launches, FEWEST_LAUNCHES), distance.is_usual, -distance.place

    def _cores_of(self, point: int) -> object:
        """Points for which this is equal meet the same disturbances."""
        row = self._points[point]
        return row.run, row.cpus, bool(row.point.settings.neighbour)

    def _cores_with_enough_calm(self, parts: Iterable[_Powers], distances: Mapping[int, Distance]) -> set[object]:
        """A point has enough with five calm launches, or with fewer if all that it has are calm."""
        every, lacking = set(), set()
        for point in set().union(*parts):
            key = point, distances.get(point)
            every.add(self._cores_of(point))
            if len(self._calm[key]) < min(FEWEST_LAUNCHES, len(self._own_launches[point].intersection(self._all[key]))):
                lacking.add(self._cores_of(point))
        return every - lacking

    def _alone(
        self, point: int, kind: Mapping[tuple[int, Distance | None], _Launches], distances: Mapping[int, Distance]
    ) -> _Launches:
        """Leaves out the launches in which the point was only a companion."""
        launches = kind[point, distances.get(point)]
        return {launch: turns for launch, turns in launches.items() if launch in self._own_launches[point]}

    # Which terms are divided within launches. Each part of a ratio gives one of its factors.

    def _companion(self, point: int) -> int | None:
        """Returns the point's baseline, if most of the point's launches timed that too."""
        baseline, launches = self._points[point].baseline, self._own_launches[point]
        if baseline is None or self._points[baseline].timed == point:
            return None
        companion: int = self._points[baseline].timed
        return companion if 2 * len(launches.intersection(self._all[companion, None])) > len(launches) else None

    def _over_companions(self, powers: _Powers) -> list[_Powers]:
        """Divides each term by its companion, provided that this baseline then drops out of the whole ratio."""
        companions = {point: self._companion(point) for point in powers}
        brought = [(companion, powers[point]) for point, companion in companions.items() if companion is not None]
        left = _summed([*powers.items(), *brought])
        parts = []
        for point, power in powers.items():
            companion = companions[point]
            if companion is not None and companion not in left:
                parts.append({point: power, companion: -power})
            elif point in left:
                parts.append({point: power})
        return parts

    def _joined(self, parts: Sequence[_Powers]) -> list[_Powers]:
        """Joins the parts that share most of their launches."""
        joined: list[tuple[list[tuple[int, float]], set[_Launch]]] = []
        for part in parts:
            launched = self._own_launches[next(iter(part))]
            for terms, launches in joined:
                if 2 * len(launches & launched) > min(len(launches), len(launched)):
                    terms += part.items()
                    launches &= launched
                    break
            else:
                joined.append((list(part.items()), set(launched)))
        return [_summed(terms) for terms, _ in joined]

    def _factor(self, part: _Powers, distances: Mapping[int, Distance], calm_cores: Collection[object]) -> Series:
        timings = []
        for point in part:
            kind = self._calm if self._cores_of(point) in calm_cores else self._all
            timings.append(kind[point, distances.get(point)] if len(part) > 1 else self._alone(point, kind, distances))
        return _series(list(part.values()), timings)

    def _labelled(
        self,
        factors: Sequence[Series],
        parts: Sequence[_Powers],
        distances: Mapping[int, Distance],
        calm_cores: Collection[object],
    ) -> Ratio:
        conditions: list[Conditions] = []
        disturbed_powers: dict[object, float] = defaultdict(float)
        for part in parts:
            for point, power in part.items():
                if self._cores_of(point) not in calm_cores:
                    conditions.append("disturbed")
                    disturbed_powers[self._cores_of(point)] += power
                else:
                    conditions.append("unwatched" if point in self._unwatched else "calm")
        companions = {self._companion(point) for part in parts if len(part) > 1 for point in part}
        return Ratio(
            *product_of_medians(factors),
            conditions=worst_of(conditions),
            may_be_low=any(power < -1e-9 for power in disturbed_powers.values()),
            may_be_high=any(power > 1e-9 for power in disturbed_powers.values()),
            distance=max(distances.values(), key=lambda distance: (bool(distance.name), distance.ns), default=None),
            factors=factors,
            points={point for part in parts for point in part if len(part) == 1 or point not in companions},
        )
