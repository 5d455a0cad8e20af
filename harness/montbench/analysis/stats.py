"""Medians of launches, and intervals for any product of their powers: one time, a ratio, a ratio of ratios.

The variance of a median comes from two order statistics, with no assumption about the distribution (Price
and Bonett, 2001). Variances add on the log scale (Bonett and Price, 2002). Their normal quantile is too
narrow for a handful of launches, so Student's stands in, with Satterthwaite's degrees of freedom.
"""

import functools
import math
import statistics
from collections.abc import Sequence
from typing import Literal, NamedTuple

from scipy.special import bdtr, ndtri, stdtrit

CONFIDENCE = 0.95
FEWEST_LAUNCHES = 3  # for a verdict

Times = Sequence[float]
Side = Literal["above", "below", "inconclusive"]


class Estimate(NamedTuple):
    value: float
    lo: float | None = None
    hi: float | None = None
    launches: int = 1
    """The fewest behind any of its terms."""

    def side_of(self, bound: float = 1) -> Side:
        if self.lo is None or self.hi is None or self.launches < FEWEST_LAUNCHES or self.lo <= bound <= self.hi:
            return "inconclusive"
        return "above" if self.lo > bound else "below"

    def times(self, factor: float) -> "Estimate":
        lo, hi = (None if end is None else end * factor for end in (self.lo, self.hi))
        return Estimate(self.value * factor, lo, hi, self.launches)

    def columns(self, name: str) -> dict[str, float | None]:
        return {name: self.value, f"{name}_lo": self.lo, f"{name}_hi": self.hi}


@functools.cache
def _order_statistic(count: int) -> tuple[int, float]:
    """How many values to pass over at each end, and how many standard errors the rest span."""
    passed = max(0, round((count + 1) / 2 - math.sqrt(count)) - 1)
    return passed, -2 * float(ndtri(bdtr(passed, count, 0.5)))


def _variance_of_log_median(times: Times) -> float:
    ordered = sorted(times)
    passed, span = _order_statistic(len(ordered))
    return (math.log(ordered[-1 - passed] / ordered[passed]) / span) ** 2


def product_of_medians(terms: Sequence[tuple[Times, float]], confidence: float = CONFIDENCE) -> Estimate:
    """Each term is the times of independent launches, and the power of their median."""
    value = math.prod(statistics.median(times) ** power for times, power in terms)
    fewest = min(len(times) for times, _ in terms)
    if fewest < 2:
        return Estimate(value)
    parts = [(power**2 * _variance_of_log_median(times), len(times) - 1) for times, power in terms]
    variance = sum(part for part, _ in parts)
    if variance == 0:
        return Estimate(value, value, value, fewest)
    freedom = variance**2 / sum(part**2 / degrees for part, degrees in parts)
    reach = math.exp(min(50, float(stdtrit(freedom, (1 + confidence) / 2)) * math.sqrt(variance)))
    return Estimate(value, value / reach, value * reach, fewest)


def median(times: Times) -> Estimate:
    return product_of_medians([(times, 1)])


def ratio(above: Times, below: Times, confidence: float = CONFIDENCE) -> Estimate:
    if above is below:  # a point against itself
        return Estimate(1, 1, 1, len(above))
    return product_of_medians([(above, 1), (below, -1)], confidence)
