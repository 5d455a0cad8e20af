"""The findings of jobs/self-check.toml: how often equal things are told apart, whether a planted gap is seen, whether
a planted neighbour moves a speedup, and whether sharing a launch changes a time."""

import itertools
import statistics
from typing import NamedTuple

from montbench.analysis.frames import Row
from montbench.analysis.results import Results
from montbench.analysis.statistics.rank import groups
from montbench.analysis.statistics.ratio import TIE, Ratio
from montbench.analysis.tables.summary import Summary
from montbench.base.wording import counted
from montbench.spec.schema import Experiment
from montbench.studies import Study

AGREEMENT = 1.03  # between a point's times together and alone


class _Change(NamedTuple):
    first: Row
    second: Row
    ratio: Ratio
    """It is the second's time over the first's."""


def _changes(results: Results, experiment: Experiment) -> list[_Change]:
    """Returns one for each pair of a point's variants."""
    changes = []
    for _, rows in groups(results.rows_in(results.of(experiment)), ["engine", "bits", "cores"]):
        plain_first = sorted(rows, key=lambda row: bool(row.point.settings.neighbour or row.point.settings.alone))
        for first, second in itertools.combinations(plain_first, 2):
            ratio = results.speed(first, over=second)
            if ratio:
                changes.append(_Change(first, second, ratio))
    return changes


def _beside_a_neighbour(results: Results, alone: Row, crowded: Row) -> str:
    change = results.speed(crowded, over=alone)
    assert change
    outcome = {"tie": f"it stays put, within {TIE - 1:.0%}", "inconclusive": "no move is seen"}.get(change.verdict)
    if change.is_disturbed:
        outcome = "calm did not come often enough to tell"
    text = (
        f"At {alone.bits:,} bits, a neighbour that comes and goes on one CPU takes the speedup of {alone.engine} from "
        f"{results.speedup(alone)} to {results.speedup(crowded)}, which is {change}: {outcome or 'it moved'}."
    )
    without, beside = (Summary(results).ordinary_speedup(row, results.speedup(row)) for row in (alone, crowded))
    return f"{text} Without waiting for calm, it goes from {without} to {beside}." if without and beside else text


def _count_apart(ratios: list[Ratio]) -> int:
    return sum(ratio.exceeds(AGREEMENT) is True or ratio.exceeds(1 / AGREEMENT) is False for ratio in ratios)


def _agreement(what: str, ratios: list[Ratio], flag: str) -> str:
    worst = max(ratios, key=lambda ratio: max(ratio.value, 1 / ratio.value))
    return (
        f"Over {counted(len(ratios), 'point')}{flag}, a {what} alone is typically "
        f"{statistics.median(ratio.value for ratio in ratios):.3f}× that in a shared launch, and at worst {worst}. "
        f"Those that surely differ by over {AGREEMENT - 1:.0%}: {_count_apart(ratios):,}."
    )


def _together_and_alone(results: Results, changes: list[_Change], flag: str) -> list[str]:
    """A speedup also has the baseline that was timed while the other workers slept."""
    speedups = []
    for together, alone, _ in changes:
        terms = [(results.baseline_of(together), -1), (together, 1), (results.baseline_of(alone), 1), (alone, -1)]
        ratio = results.ratio(terms) if alone.baseline != alone.id else None
        if ratio:
            speedups.append(ratio)
    by_kind = {"time": [change.ratio for change in changes], "speedup": speedups}
    worst_first = sorted(by_kind, key=lambda what: -_count_apart(by_kind[what]))
    return [_agreement(what, by_kind[what], flag) for what in worst_first if by_kind[what]]


def self_check_findings(results: Results, experiment: Experiment) -> list[str]:
    """The worst finding comes first, since the answer may have room for only one."""
    changes = _changes(results, experiment)
    if experiment.swept_keys == ["neighbour"] or not changes:
        changes.sort(key=lambda change: (change.ratio.verdict == "tie", change.ratio.verdict == "inconclusive"))
        return [_beside_a_neighbour(results, alone, crowded) for alone, crowded, _ in changes]
    calm = [change for change in changes if not change.ratio.is_disturbed]
    changes, flag = (calm, "") if calm else (changes, " (on disturbed cores)")
    if experiment.swept_keys == ["alone"]:
        return _together_and_alone(results, changes, flag)
    if experiment.swept_keys == ["env"]:
        alarms = sum(ratio.exceeds(1) is not None for _, _, ratio in changes)
        return [
            f"Of {counted(len(changes), 'interval')} for an engine against itself{flag}, {alarms:,} exclude 1: "
            f"{alarms / len(changes):.1%}, where at most 5% should."
        ]
    return [
        f"A planted slowdown of {second.point.exponent_length / first.point.exponent_length:.2f}× was measured as "
        f"{ratio}{flag}: {'found' if ratio.exceeds(1) else 'not found, so this machine needs more launches'}."
        for first, second, ratio in changes
    ]


STUDY = Study(findings=self_check_findings)
