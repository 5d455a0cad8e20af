import itertools
import math
import random
import statistics

import pytest
from montbench.analysis.between_runs import DRIFT
from montbench.analysis.comparison import as_comparison
from montbench.analysis.stats import Estimate, median, ratio, ratio_among
from montbench.analysis.summary import karp_flatt
from scipy.stats import mannwhitneyu

from montbench.base.wording import factor_with_interval, readable_seconds
from support.synthetic import NOISES

TRIALS = 2000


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
        changes = (ratio_among(points, *pair) for pair in runs)
        return any(c.side_of(DRIFT) == "above" or c.side_of(1 / DRIFT) == "below" for c in changes)

    assert statistics.mean(is_marked() for _ in range(150)) <= 0.07


def test_intervals_are_not_much_wider_than_they_need_be():
    rng, noise = random.Random(0), NOISES["lognormal"]

    def share_found(slowdown, launches, estimate):
        pairs = (
            ([slowdown * noise(rng) for _ in range(launches)], [noise(rng) for _ in range(launches)])
            for _ in range(500)
        )
        return statistics.mean(estimate(*pair).side_of() == "above" for pair in pairs)

    assert share_found(1.1, 15, ratio) > 0.85
    assert share_found(1.25, 9, lambda *pair: ratio_among(100, *pair)) > 0.95


@pytest.mark.parametrize(("first", "second", "comparisons"), [(5, 5, 1), (7, 12, 10), (9, 9, 100), (20, 11, 3)])
def test_a_rank_interval_ends_where_scipys_test_changes_its_mind(first, second, comparisons):
    rng = random.Random(first)
    above, below = ([rng.lognormvariate(0, 0.1) for _ in range(count)] for count in (first, second))
    found = ratio_among(comparisons, above, below)

    def is_rejected(factor):
        return mannwhitneyu(above, [factor * time for time in below], method="exact").pvalue <= 0.05 / comparisons

    tries = (found.lo * 0.999999, found.lo * 1.000001, found.hi * 0.999999, found.hi * 1.000001)
    assert [is_rejected(factor) for factor in tries] == [True, False, False, True]


def test_a_medians_interval_by_hand():
    # Of nine values, the second and the eighth miss the median with probability 2 * 10/512, which is under 5%.
    assert tuple(median([1, 2, 3, 4, 5, 6, 7, 8, 90])) == pytest.approx((5, 2, 8, 1, 90))
    # Of five, the extremes miss it with probability 1/16, so each is only 1.8627 standard errors away.
    stretch = 1.959964 / 1.862732
    expected = (1.2, 1.2 * (1.0 / 1.2) ** stretch, 1.2 * (2.0 / 1.2) ** stretch)
    assert tuple(median([1.0, 1.1, 1.2, 1.3, 2.0]))[:3] == pytest.approx(expected)


def test_too_few_launches_show_their_range_and_get_no_verdict():
    assert ratio([10.0], [1.0]) == Estimate(10)
    assert tuple(median([3.6e-3, 34e-3, 138e-3])) == pytest.approx((34e-3, None, None, 3.6e-3, 138e-3))
    four = ratio([10.0, 10.0, 10.0, 12.0], [1.0, 1.0, 1.0, 2.0])
    assert (str(four), four.side_of()) == ("10.0× (range 5.00 to 12.0)", "inconclusive")
    assert ratio([10.0] * 5, [1.0] * 5).side_of() == "above"


@pytest.mark.parametrize(
    ("ratio", "verdict"),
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
def test_one_rule_gives_every_verdict(ratio, verdict):
    value, lo, hi = ratio
    assert as_comparison(Estimate(*ratio), [], "calm").verdict == verdict
    inverse = Estimate(1 / value, hi and 1 / hi, lo and 1 / lo)
    assert as_comparison(inverse, [], "calm").verdict == verdict.replace("faster", "slower")
    assert as_comparison(Estimate(*ratio), [], "disturbed").verdict == "inconclusive"


def test_karp_flatt_recovers_amdahls_fraction():
    assert karp_flatt(ratio([1.0], [0.1 + 0.9 / 8]), 8).value == pytest.approx(0.1)


def test_rounding_misleads_nobody():
    assert factor_with_interval(1.02, 1.0004, 1.04) == "1.02× [1.0004, 1.04]"
    assert factor_with_interval(0.95, 0.9, 0.99997) == "0.950× [0.900, 0.99997]"
    assert [readable_seconds(t) for t in (0.00099996, 1.234e-7, 12345.6)] == ["1.00 ms", "123 ns", "12,346 s"]
