"""Two runs side by side, point by point."""

import itertools
from dataclasses import dataclass, replace

from montbench.analysis.comparison import Comparison, as_comparison
from montbench.analysis.distance import APART
from montbench.analysis.result import Result
from montbench.analysis.results import Results
from montbench.analysis.stats import Estimate, ratio_among
from montbench.store.calm import FEWEST_LAUNCHES, worst_of
from montbench.vocabulary.point import without_ignored

DRIFT = 1.02  # a machine's pace wanders this much between runs, which no launch within a run can show


@dataclass(frozen=True)
class Pair:
    first: Result
    second: Result
    time: Comparison
    """The second run's over the first's."""
    speedup: Comparison | None
    """The same for speedup, which a change in the machine's pace leaves alone."""


def rises(change: Comparison | None) -> bool | None:
    """None unless it is beyond the noise."""
    return change.exceeds(DRIFT) if change and change.exceeds(DRIFT) == change.exceeds(1 / DRIFT) else None


def distances_differ(first: Result, second: Result) -> bool:
    one, other = first.timings.distance, second.timings.distance
    return bool(one and other and max(one.ns, other.ns) >= APART * min(one.ns, other.ns))


def _at_same_distance(first: Result, second: Result) -> tuple[Result, Result]:
    """If there is one at which both have enough launches."""

    def well_timed(result: Result) -> list[Result]:
        views = map(result.at_distance, range(len(result.by_distance)))
        return [each for each in views if len(each.times) >= FEWEST_LAUNCHES and each.conditions != "disturbed"]

    pairs = itertools.product(well_timed(first), well_timed(second))
    return next((pair for pair in pairs if not distances_differ(*pair)), (first, second))


def _work(result: Result) -> object:
    point = without_ignored(result.point)
    settings = point.full_settings.but(toolchain=point.settings.build.toolchain)
    return point.engine, point.op, point.bits, point.cores, settings, result.entry.source, result.is_blinded


def comparable(results: Results) -> list[Result]:
    return [result for result in results if result.status == "ok" and result.times and not result.entry.only_feeds_fit]


def _pair(a: Results, first: Result, b: Results, second: Result, comparisons: int) -> Pair:
    first, second = _at_same_distance(first, second)
    if first.times == second.times:  # the same launches, so no noise lies between them
        same = as_comparison(Estimate(1, 1, 1, 1, 1), [(second, 1), (first, -1)], "unwatched")
        return Pair(first, second, same, same if a.speedups_by_launch(first) else None)
    terms, conditions = [(second, 1), (first, -1)], worst_of((a.conditions(first), b.conditions(second)))
    before, after = a.speedups_by_launch(first), b.speedups_by_launch(second)
    same_baseline = len({_work(found) for found in (a.baseline_of(first), b.baseline_of(second)) if found}) == 1
    speedup = None
    if before and after and same_baseline and (old := a.speedup(first)) and (new := b.speedup(second)):
        found, value = ratio_among(comparisons, after, before), new.value / old.value
        found = replace(found, value=value, lo=found.lo and min(found.lo, value), hi=found.hi and max(found.hi, value))
        speedup = as_comparison(found, terms, conditions)
    time = as_comparison(ratio_among(comparisons, second.times, first.times), terms, conditions)
    return Pair(first, second, time, speedup)


def pair_up(a: Results, b: Results, later_runs: int = 1) -> list[Pair]:
    """All the intervals hold together, so that at most 1 comparison of equal runs in 20 marks any point at all."""
    # The seed chooses the exponent, the key or the start of a search. Only a product costs the same for any operands.
    alike = [result for result in comparable(b) if a.run.spec.seed == b.run.spec.seed or result.point.op == "mul"]
    by_work = {_work(result): result for result in alike}
    by_name = {(result.point.experiment, _work(result)): result for result in alike}
    by_point = {(result.point, _work(result)): result for result in alike}
    matches = [
        (first, second)
        for first in comparable(a)
        if (
            second := by_point.get((first.point, _work(first)))
            or by_name.get((first.point.experiment, _work(first)))
            or by_work.get(_work(first))
        )
    ]
    comparisons = later_runs * sum(1 + bool(a.speedups_by_launch(first)) for first, _ in matches)
    return [_pair(a, first, b, second, comparisons) for first, second in matches]
