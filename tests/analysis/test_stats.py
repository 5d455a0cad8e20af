import itertools
import math
import random
import statistics

import pytest
from scipy.stats import t as student

from montbench.analysis.statistics.estimate import Series, median, product_of_medians
from montbench.analysis.statistics.ratio import Ratio
from montbench.analysis.tables.comparison import DRIFT
from montbench.analysis.tables.summary import karp_flatt
from montbench.base.wording import factor_with_interval, readable_seconds
from support.synthetic import NOISES

TRIALS = 2000


def ratio(above, below):
    factors = [Series(above, 1), Series(below, -1)]
    return Ratio(*product_of_medians(factors), factors=factors)


def true_median(noise):
    rng = random.Random(0)
    return statistics.median(noise(rng) for _ in range(100_000))


def covers(estimate, truth):
    return estimate.lo <= truth <= estimate.hi


@pytest.mark.broad(3)
@pytest.mark.parametrize("noise", NOISES.values(), ids=NOISES)
@pytest.mark.parametrize("launches", [5, 6, 9, 25])
def test_intervals_cover_the_truth(noise, launches):
    rng, truth = random.Random(launches), true_median(noise)
    draws = [[noise(rng) for _ in range(launches)] for _ in range(2 * TRIALS)]
    steady = [1.0] * launches
    assert statistics.mean(covers(median(times), truth) for times in draws) >= 0.93
    assert statistics.mean(covers(ratio(steady, times), 1 / truth) for times in draws) >= 0.93
    assert statistics.mean(covers(ratio(a, b), 1) for a, b in itertools.pairwise(draws)) >= 0.93


@pytest.mark.broad(6)
@pytest.mark.parametrize("noise", NOISES.values(), ids=NOISES)
@pytest.mark.parametrize(("points", "launches"), [(20, 3), (4, 5), (20, 7), (100, 9), (10, 60)])
def test_equal_runs_seldom_get_a_mark(noise, points, launches):
    rng = random.Random(points)

    def is_marked():
        paces = [math.exp(0.05 * i / launches) for i in range(launches)]
        runs = ([[pace * noise(rng) for pace in paces] for _ in range(2)] for _ in range(points))
        changes = (ratio(*pair).among(points) for pair in runs)
        return any(change.exceeds(DRIFT) or change.exceeds(1 / DRIFT) is False for change in changes)

    assert statistics.mean(is_marked() for _ in range(300)) <= 0.07


def test_intervals_are_not_much_wider_than_they_need_be():
    rng, noise = random.Random(0), NOISES["lognormal"]

    def share_found(slowdown, launches, estimate):
        pairs = (
            ([slowdown * noise(rng) for _ in range(launches)], [noise(rng) for _ in range(launches)])
            for _ in range(500)
        )
        return statistics.mean(bool(estimate(*pair).exceeds(1)) for pair in pairs)

    assert share_found(1.1, 15, ratio) > 0.85
    assert share_found(1.25, 9, lambda *pair: ratio(*pair).among(100)) > 0.8


@pytest.mark.parametrize(("launches", "count"), [(5, 1), (5, 200), (9, 100)])
def test_too_few_launches_are_stretched_as_scipys_student_would_be(launches, count):
    degrees = 2 * (launches - 1)
    expected = student.ppf(0.025 / count, degrees) / student.ppf(2**-launches, degrees)
    widened = ratio([1] * (launches - 1) + [math.e], [1] * launches).among(count)
    assert math.log(widened.hi) == pytest.approx(expected, rel=0.01)


def test_a_medians_interval_by_hand():
    # Of nine values, the second and the eighth miss the median with probability 2 * 10/512, which is under 5%.
    assert tuple(median([1, 2, 3, 4, 5, 6, 7, 8, 90])) == pytest.approx((5, 2, 8, 1, 90))
    # Of five, the extremes miss it with probability 1/16, which is too often.
    stretch = student.ppf(0.025, 4) / student.ppf(1 / 32, 4)
    expected = (1.2, 1.2 * (1.0 / 1.2) ** stretch, 1.2 * (2.0 / 1.2) ** stretch)
    assert tuple(median([1.0, 1.1, 1.2, 1.3, 2.0]))[:3] == pytest.approx(expected, rel=0.001)


def test_too_few_launches_show_their_range_and_get_no_verdict():
    assert tuple(ratio([10.0], [1.0])) == (10, None, None, None, None)
    assert tuple(median([3.6e-3, 34e-3, 138e-3])) == pytest.approx((34e-3, None, None, 3.6e-3, 138e-3))
    four = ratio([10.0, 10.0, 10.0, 12.0], [1.0, 1.0, 1.0, 2.0])
    assert (str(four), four.verdict) == ("10.0× (range 5.00 to 12.0)", "inconclusive")
    assert ratio([10.0] * 5, [1.0] * 5).verdict == "faster"


@pytest.mark.parametrize(
    ("ends", "verdict"),
    [
        ((1, 0.953, 1.05), "tie"),
        ((1.04, 1.03, 1.049), "tie"),
        ((1.03, 1.01, 1.06), "inconclusive"),
        ((1, 0.951, 1.01), "inconclusive"),
        ((1.06, 1.04, 1.08), "faster"),
        ((1.3, 1.01, 1.6), "inconclusive"),
        ((1.5, 1.06, 1.6), "faster"),
        ((9, None, None), "inconclusive"),
    ],
)
def test_one_rule_gives_every_verdict(ends, verdict):
    value, lo, hi = ends
    assert Ratio(*ends).verdict == verdict
    assert Ratio(1 / value, hi and 1 / hi, lo and 1 / lo).verdict == verdict.replace("faster", "slower")
    assert Ratio(*ends, may_be_low=True).verdict == ("faster" if verdict == "faster" else "inconclusive")
    assert Ratio(*ends, may_be_high=True).verdict == "inconclusive"


def test_karp_flatt_recovers_amdahls_fraction():
    assert karp_flatt(ratio([1.0], [0.1 + 0.9 / 8]), 8).value == pytest.approx(0.1)


def test_rounding_misleads_nobody():
    assert factor_with_interval(1.02, 1.0004, 1.04) == "1.02× [1.0004, 1.04]"
    assert factor_with_interval(0.95, 0.9, 0.99997) == "0.950× [0.900, 0.99997]"
    assert [readable_seconds(t) for t in (0.00099996, 1.234e-7, 12345.6)] == ["1.00 ms", "123 ns", "12,346 s"]
