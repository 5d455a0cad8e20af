"""Medians of launches, and intervals for any product of their powers: one time, a ratio, a ratio of ratios.

Two of the launches bracket their median whatever the distribution, provided that there are five or more. In a
product, the distances to those brackets add in squares on the log scale, each on the side that it pushes (the method
of variance estimates recovery). Keeping the sides apart matters on a machine with two speeds, where a median sits at
one end of its bracket.
"""

import functools
import math
import statistics
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from montbench.base.wording import factor_with_interval
from montbench.vocabulary.values import FEWEST_LAUNCHES

CONFIDENCE = 0.95
_TAIL = (1 - CONFIDENCE) / 2
_normal_quantile = statistics.NormalDist().inv_cdf


class Series(NamedTuple):
    """A value from each of some launches. Their median, raised to the power, is one factor of an estimate."""

    values: Sequence[float]
    power: float


@dataclass(frozen=True)
class Estimate:
    value: float
    lo: float | None = None
    hi: float | None = None
    """There is no interval if the launches are too few for a sound one."""
    least: float | None = None
    most: float | None = None
    """This range is what the extreme launches would give. A single launch has none."""

    def __iter__(self) -> Iterator[Any]:
        return iter((self.value, self.lo, self.hi, self.least, self.most))

    @property
    def half_width(self) -> float:
        """Returns the interval's wider side, as a share of the value."""
        if not self.lo or not self.hi:
            return math.inf
        return max(self.hi / self.value, self.value / self.lo) - 1

    def __str__(self) -> str:
        return factor_with_interval(*self)

    def times(self, factor: float) -> "Estimate":
        return Estimate(*(end and end * factor for end in self))


def _student_quantile(tail: float, degrees: int) -> float:
    """This approximation is from J. R. Gleason, "A note on a proposed Student t approximation", 2000."""
    exponent = _normal_quantile(tail) ** 2 * (degrees - 1.5) / (degrees - 1) ** 2
    return math.sqrt(degrees * math.expm1(exponent))


@functools.cache
def _bracket(count: int, tail: float, degrees: int) -> tuple[int, float]:
    """Returns how many launches to pass over at each end, and by how much to stretch the distance to the next.

    The median lies beyond the extreme launch with a chance of 2^-count, which is 3.1% for five. If that is more than
    the tail allows, the distance is stretched as an interval of Student's would be."""
    if 2**-count > tail:
        return 0, _student_quantile(tail, degrees) / _student_quantile(2**-count, degrees)
    passed, ways = 0, 1 + count
    while ways / 2**count <= tail:
        passed += 1
        ways += math.comb(count, passed + 1)
    return passed, 1


def _reach(factors: Sequence[Series], tail: float, upward: bool) -> float:
    """Returns the factor between the value and one end of its interval."""
    distances = []
    for values, power in factors:
        passed, stretch = _bracket(len(values), tail, len(factors) * (len(values) - 1))
        end = sorted(values, reverse=upward == (power > 0))[passed]
        distances.append(power * stretch * math.log(end / statistics.median(values)))
    return math.exp(math.hypot(*distances))


def product_of_medians(factors: Sequence[Series], among: int = 1) -> Estimate:
    """The factors must come from independent launches. The interval holds together with those of `among` estimates in
    all: by Bonferroni's rule, each may then miss only 1/among as often."""
    value = math.prod(statistics.median(values) ** power for values, power in factors)
    fewest = min(len(values) for values, _ in factors)
    if fewest < 2:
        return Estimate(value)
    extremes = [sorted((min(values) ** power, max(values) ** power)) for values, power in factors]
    least, most = map(math.prod, zip(*extremes, strict=True))
    if fewest < FEWEST_LAUNCHES:
        return Estimate(value, least=least, most=most)
    lo = value / _reach(factors, _TAIL / among, upward=False)
    hi = value * _reach(factors, _TAIL / among, upward=True)
    return Estimate(value, lo, hi, least, most)


def median(values: Sequence[float]) -> Estimate:
    return product_of_medians([Series(values, 1)])
