"""Two runs side by side, point by point."""

from dataclasses import dataclass

from montbench.analysis.results import Result, Results
from montbench.analysis.stats import CONFIDENCE, Estimate, product_of_medians, ratio
from montbench.machine.model import Machine


@dataclass(frozen=True)
class Pair:
    first: Result
    second: Result
    time: Estimate
    """The second run's over the first's."""
    speedup: Estimate | None
    """The same for speedup, which a change in the machine's pace leaves alone."""


def _work(result: Result) -> object:
    point = result.point
    settings = point.settings.model_copy(update={"exp_bits": point.exponent_length})
    return point.engine, point.op, point.bits, point.cores, settings, result.entry.source


def comparable(results: Results) -> list[Result]:
    return [result for result in results if result.status == "ok" and result.times and not result.entry.only_feeds_fit]


def _speedup_change(a: Results, first: Result, b: Results, second: Result, confidence: float) -> Estimate | None:
    baseline = a.run.spec.by_name[first.point.experiment].baseline
    before, after = a.beside(first, baseline), b.beside(second, baseline)
    if not before or not after or before is first:
        return None
    return product_of_medians([(after.times, 1), (second.times, -1), (before.times, -1), (first.times, 1)], confidence)


def pair_up(a: Results, b: Results) -> list[Pair]:
    """Intervals are widened by Bonferroni's rule, so that 1 comparison of equal runs in 20 marks any point at all."""
    by_work = {_work(result): result for result in comparable(b)}
    by_name = {(result.point.experiment, _work(result)): result for result in comparable(b)}
    matches = [
        (first, second)
        for first in comparable(a)
        if (second := by_name.get((first.point.experiment, _work(first))) or by_work.get(_work(first)))
    ]
    confidence = 1 - (1 - CONFIDENCE) / max(1, len(matches))
    return [
        Pair(
            first,
            second,
            ratio(second.times, first.times, confidence),
            _speedup_change(a, first, b, second, confidence),
        )
        for first, second in matches
    ]


def provenance(machine: Machine) -> dict[str, str]:
    build = next(iter(machine.builds.values()))
    facts = {"machine": machine.label, "governor": machine.hosts[0].governor, "compiler": build.compiler}
    return facts | {"flags": build.flags, "montbench": machine.montbench} | machine.libraries | machine.environment
