"""Medians of launches, and intervals for any product of their powers: one time, a ratio, a ratio of ratios.

Two order statistics bracket a median whatever the distribution, and their distances from it give its standard
error on each side. The sides stay apart: a machine with two speeds puts a median
at one end of its bracket, and a symmetric interval then calls a quarter of equal pairs different. Errors add in
squares on the log scale, each on the side that it pushes (the method of variance estimates recovery). The
normal quantile keeps a ratio's false alarms near or under 5% from three launches on. A lone median, or a ratio
from two launches, needs Student's.
"""

import functools
import math
import statistics
from collections.abc import Sequence
from typing import Literal, NamedTuple

from scipy.special import bdtr, ndtri, stdtrit

from montbench_plots.text import factor_with_interval

CONFIDENCE = 0.95
FEWEST_LAUNCHES = 3  # for a verdict

Times = Sequence[float]
Terms = Sequence[tuple[Times, float]]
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

    @property
    def verdict(self) -> str:
        """For a speedup."""
        return {"above": "faster", "below": "slower", "inconclusive": "inconclusive"}[self.side_of()]

    def __str__(self) -> str:
        """As a ratio with its interval."""
        return factor_with_interval(self.value, self.lo, self.hi)

    def times(self, factor: float) -> "Estimate":
        lo, hi = (None if end is None else end * factor for end in (self.lo, self.hi))
        return Estimate(self.value * factor, lo, hi, self.launches)

    def columns(self, name: str) -> dict[str, float | None]:
        return {name: self.value, f"{name}_lo": self.lo, f"{name}_hi": self.hi}


@functools.cache
def _order_statistic(count: int) -> tuple[int, float]:
    """How many values to pass over at each end, and how many standard errors from the median that leaves."""
    passed = max(0, round((count + 1) / 2 - math.sqrt(count)) - 1)
    return passed, -float(ndtri(bdtr(passed, count, 0.5)))


def _standard_error(times: Times, upward: bool) -> float:
    """Of the logarithm of the median."""
    passed, errors = _order_statistic(len(times))
    return abs(math.log(sorted(times, reverse=upward)[passed] / statistics.median(times))) / errors


def _reach(terms: Terms, upward: bool, quantile: float) -> float:
    error = math.hypot(*(power * _standard_error(times, upward == (power > 0)) for times, power in terms))
    return math.exp(min(50, quantile * error))


def product_of_medians(terms: Terms, confidence: float = CONFIDENCE) -> Estimate:
    """Each term is the times of independent launches, and the power of their median."""
    value = math.prod(statistics.median(times) ** power for times, power in terms)
    fewest = min(len(times) for times, _ in terms)
    if fewest < 2:
        return Estimate(value)
    tail = (1 + confidence) / 2
    quantile = float(ndtri(tail) if len(terms) > 1 and fewest >= FEWEST_LAUNCHES else stdtrit(fewest - 1, tail))
    return Estimate(value, value / _reach(terms, False, quantile), value * _reach(terms, True, quantile), fewest)


def median(times: Times) -> Estimate:
    return product_of_medians([(times, 1)])


def ratio(above: Times, below: Times, confidence: float = CONFIDENCE) -> Estimate:
    if above is below:  # a point against itself
        return Estimate(1, 1, 1, len(above))
    return product_of_medians([(above, 1), (below, -1)], confidence)
