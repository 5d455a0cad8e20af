import random

import pytest

from montbench.analysis.stats import median, ratio
from montbench.analysis.summary import karp_flatt
from montbench_plots.text import factor_with_interval, readable_seconds

NOISES = {
    "lognormal": lambda rng: rng.lognormvariate(0, 0.05),
    "skewed": lambda rng: 1 + 0.1 * rng.expovariate(1),
    "outliers": lambda rng: rng.lognormvariate(0, 0.02) * (3 if rng.random() < 0.1 else 1),
    "two speeds": lambda rng: rng.lognormvariate(0, 0.02) * rng.choice([1, 1, 1.4]),
}


def share_called(side, noise, launches, slowdown=1.0, trials=3000):
    rng = random.Random(launches)
    ratios = (
        ratio([slowdown * noise(rng) for _ in range(launches)], [noise(rng) for _ in range(launches)])
        for _ in range(trials)
    )
    return sum(estimate.side_of() in side for estimate in ratios) / trials


@pytest.mark.parametrize("noise", NOISES)
@pytest.mark.parametrize("launches", [3, 5, 9, 25])
def test_equal_engines_are_seldom_told_apart(noise, launches):
    assert share_called(("above", "below"), NOISES[noise], launches) < 0.065


def test_intervals_are_not_much_wider_than_they_need_be():
    assert share_called(("above", "below"), NOISES["lognormal"], 25) > 0.025
    assert share_called(("above",), NOISES["lognormal"], 15, slowdown=1.1) > 0.9


def test_a_medians_interval_by_hand():
    # Of five values the extremes miss the median with probability 1/16, so each is 1.8627 standard errors away.
    estimate = median([1.0, 1.1, 1.2, 1.3, 2.0])
    stretch = 2.776445 / 1.862732
    assert estimate[:3] == pytest.approx((1.2, 1.2 * (1.0 / 1.2) ** stretch, 1.2 * (2.0 / 1.2) ** stretch))


def test_too_few_launches_are_inconclusive():
    assert ratio([10.0], [1.0])[:3] == (10, None, None)
    assert ratio([10.0, 10.01], [1.0, 1.001]).side_of() == "inconclusive"
    assert ratio([10.0, 10.01, 10.02], [1.0, 1.001, 1.002]).side_of() == "above"


def test_karp_flatt_recovers_amdahls_fraction():
    assert karp_flatt(ratio([1.0], [0.1 + 0.9 / 8]), 8).value == pytest.approx(0.1)


def test_rounding_misleads_nobody():
    assert factor_with_interval(1.02, 1.0004, 1.04) == "1.02× [1.0004, 1.04]"
    assert [readable_seconds(t) for t in (0.00099996, 1.234e-7, 12345.6)] == ["1.00 ms", "123 ns", "12,346 s"]
