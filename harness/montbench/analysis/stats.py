"""Medians of launches, and intervals for any product of their powers: one time, a ratio, a ratio of ratios.

Two of the launches bracket their median whatever the distribution, provided that there are five or more. In a
product, the distances to those brackets add in squares on the log scale, each on the side that it pushes (the method
of variance estimates recovery). Keeping the sides apart matters on a machine with two speeds, where a median sits at
one end of its bracket.

The harness calls this between launches, so it imports no numerical library.
"""

import functools
import itertools
import math
import statistics
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

from montbench.base.wording import factor_with_interval
from montbench.store.calm import FEWEST_LAUNCHES

CONFIDENCE = 0.95
_EXACT_RANKS_UP_TO = 2500  # pairs of launches

Times = Sequence[float]
Terms = Sequence[tuple[Times, float]]
Side = Literal["above", "below", "inconclusive"]
_quantile = statistics.NormalDist().inv_cdf


@dataclass(frozen=True)
class Estimate:
    value: float
    lo: float | None = None
    hi: float | None = None
    """No interval if the launches are too few for a sound one."""
    least: float | None = None
    most: float | None = None
    """The range: what the extreme launches would give. None for a single launch."""

    def __iter__(self) -> Iterator[Any]:
        return iter((self.value, self.lo, self.hi, self.least, self.most))

    def side_of(self, bound: float = 1) -> Side:
        if self.lo is None or self.hi is None or self.lo <= bound <= self.hi:
            return "inconclusive"
        return "above" if self.lo > bound else "below"

    @property
    def half_width(self) -> float:
        """As a share of the value, on the wider side."""
        return max(self.hi / self.value, self.value / self.lo) - 1 if self.lo and self.hi else math.inf

    def __str__(self) -> str:
        """As a ratio with its interval."""
        return factor_with_interval(*self)

    def times(self, factor: float) -> "Estimate":
        return Estimate(*(end and end * factor for end in self))


@functools.cache
def _bracket(count: int, confidence: float) -> tuple[int, float] | None:
    """How many launches to pass over at each end, and by how much to stretch the distance to the next."""
    allowed = (1 - confidence) / 2
    if count == FEWEST_LAUNCHES and confidence == CONFIDENCE:  # the extremes of five fall just short, at 93.75%
        return 0, _quantile(allowed) / _quantile(2**-count)
    tails = itertools.accumulate(math.comb(count, below) / 2**count for below in range(count))
    passed = sum(1 for _ in itertools.takewhile(allowed.__ge__, tails)) - 1
    return (passed, 1) if passed >= 0 else None


def _reach(terms: Terms, upward: bool, confidence: float) -> float | None:
    distances = []
    for times, power in terms:
        if not (bracket := _bracket(len(times), confidence)):
            return None
        end = sorted(times, reverse=upward == (power > 0))[bracket[0]]
        distances.append(power * bracket[1] * math.log(end / statistics.median(times)))
    return math.exp(math.hypot(*distances))


def product_of_medians(terms: Terms, confidence: float = CONFIDENCE) -> Estimate:
    """Each term is the times of independent launches, and the power of their median."""
    value = math.prod(statistics.median(times) ** power for times, power in terms)
    if min(len(times) for times, _ in terms) < 2:
        return Estimate(value)
    extremes = [sorted((min(times) ** power, max(times) ** power)) for times, power in terms]
    least, most = map(math.prod, zip(*extremes, strict=True))
    down, up = _reach(terms, False, confidence), _reach(terms, True, confidence)
    return Estimate(value, value / down if down else None, value * up if up else None, least, most)


def median(times: Times) -> Estimate:
    return product_of_medians([(times, 1)])


def ratio(above: Times, below: Times) -> Estimate:
    if above is below:  # a point against itself
        return Estimate(1, 1, 1, 1, 1)
    return product_of_medians([(above, 1), (below, -1)])


@functools.cache
def _rank_tails(first: int, second: int) -> list[float]:
    """Item u is the chance that at most u of the pairs are out of order, if both samples have one distribution."""
    ways = [1] + [0] * (first * second)
    for i in range(1, first + 1):  # the Gaussian binomial coefficient, one factor at a time
        for u in reversed(range(second + i, len(ways))):
            ways[u] -= ways[u - second - i]
        for u in range(i, len(ways)):
            ways[u] += ways[u - i]
    return [count / math.comb(first + second, first) for count in itertools.accumulate(ways)]


def ratio_among(comparisons: int, above: Times, below: Times) -> Estimate:
    """A ratio whose interval holds together with those of so many comparisons, by Bonferroni's rule.

    Brackets cannot reach so far from few launches. The Mann-Whitney test can, and is exact where nothing differs.
    """
    allowed = (1 - CONFIDENCE) / comparisons
    plain = product_of_medians([(above, 1), (below, -1)], 1 - allowed)
    if len(above) * len(below) > _EXACT_RANKS_UP_TO and plain.lo:
        return plain
    above, below = (times[:: math.ceil(len(times) ** 2 / _EXACT_RANKS_UP_TO)] for times in (above, below))
    passed = sum(tail <= allowed / 2 for tail in _rank_tails(len(above), len(below))) - 1
    if passed < 0 or min(len(above), len(below)) < FEWEST_LAUNCHES:
        return replace(plain, lo=None, hi=None)
    pairs = sorted(a / b for a in above for b in below)
    return replace(plain, lo=min(pairs[passed], plain.value), hi=max(pairs[-1 - passed], plain.value))
