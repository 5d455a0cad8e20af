"""Two runs side by side, point by point."""

from dataclasses import dataclass

from montbench.analysis.results import Result, Results
from montbench.analysis.stats import Estimate, Side, ratio_among
from montbench.vocabulary.point import without_ignored

DRIFT = 1.02  # a machine's pace wanders this much between runs, which no launch within a run can show


@dataclass(frozen=True)
class Pair:
    first: Result
    second: Result
    time: Estimate
    """The second run's over the first's."""
    speedup: Estimate | None
    """The same for speedup, which a change in the machine's pace leaves alone."""
    disturbed: bool

    def side_of(self, change: Estimate | None) -> Side:
        """Which way a change goes, if it is beyond the noise."""
        if not change or self.disturbed:
            return "inconclusive"
        above, below = change.side_of(DRIFT), change.side_of(1 / DRIFT)
        return above if above == below else "inconclusive"


def _work(result: Result) -> object:
    point = without_ignored(result.point)
    settings = point.full_settings.but(toolchain=point.settings.build.toolchain)
    return point.engine, point.op, point.bits, point.cores, settings, result.entry.source, result.is_blinded


def comparable(results: Results) -> list[Result]:
    return [result for result in results if result.status == "ok" and result.times and not result.entry.only_feeds_fit]


def _speedups(results: Results, result: Result) -> list[float]:
    """One for each pair of a launch and a launch of the baseline. Empty for the baseline itself."""
    baseline = results.baseline_of(result)
    if not baseline or baseline is result:
        return []
    return [theirs / ours for theirs, ours in zip(baseline.times, result.times, strict=False)]


def _pair(a: Results, first: Result, b: Results, second: Result, comparisons: int) -> Pair:
    before, after = _speedups(a, first), _speedups(b, second)
    same_baseline = len({_work(found) for found in (a.baseline_of(first), b.baseline_of(second)) if found}) == 1
    speedup = None
    if before and after and same_baseline and (old := a.speedup(first)) and (new := b.speedup(second)):
        found, value = ratio_among(comparisons, after, before), new.value / old.value
        speedup = found._replace(
            value=value, lo=found.lo and min(found.lo, value), hi=found.hi and max(found.hi, value)
        )
    disturbed = "disturbed" in (a.conditions(first), b.conditions(second))
    return Pair(first, second, ratio_among(comparisons, second.times, first.times), speedup, disturbed)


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
    comparisons = later_runs * sum(1 + bool(_speedups(a, first)) for first, _ in matches)
    return [_pair(a, first, b, second, comparisons) for first, second in matches]
