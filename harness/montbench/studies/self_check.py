"""The findings of jobs/self-check.toml: how often equal things are told apart, whether a planted gap is seen, whether
a planted neighbour moves a speedup, and whether sharing a launch changes a time."""

import itertools
import statistics

from montbench.analysis.comparison import TIE, Comparison
from montbench.analysis.result import Result
from montbench.analysis.results import Results
from montbench.base.lists import grouped
from montbench.base.wording import counted
from montbench.spec.schema import Experiment
from montbench.studies import Study

AGREEMENT = 1.03  # between a point's times together and alone


def _changes(results: Results, experiment: Experiment) -> list[tuple[Result, Result, Comparison]]:
    """Each pair of a point's variants, with the later one's time over the earlier one's."""
    good = (result for result in results.of(experiment) if result.status == "ok")
    groups = grouped(good, lambda result: (result.point.engine, result.point.bits, result.point.cores))
    ordered = (
        sorted(x, key=lambda r: bool(r.point.settings.neighbour or r.point.settings.alone)) for x in groups.values()
    )
    pairs = (pair for group in ordered for pair in itertools.combinations(group, 2))
    return [(first, second, change) for first, second in pairs if (change := results.speed(first, second))]


def _beside_a_neighbour(results: Results, alone: Result, crowded: Result) -> str:
    change = results.speed(crowded, alone)
    assert change
    outcomes = {"tie": f"it stays put, within {TIE - 1:.0%}", "inconclusive": "no move is seen"}
    outcome = "calm did not come often enough to tell" if change.is_disturbed else outcomes.get(change.verdict)
    without, beside = (results.ordinary_speedup(result) for result in (alone, crowded))
    return (
        f"At {alone.point.bits:,} bits, a neighbour that comes and goes on one CPU takes the speedup of "
        f"{alone.point.engine} from {results.speedup(alone)} to {results.speedup(crowded)}, which is {change}: "
        f"{outcome or 'it moved'}."
        + (f" Without waiting for calm, it goes from {without} to {beside}." if without else "")
    )


def _together_and_alone(results: Results, changes: list[tuple[Result, Result, Comparison]], flag: str) -> list[str]:
    """A speedup also has the baseline that was timed while the other workers slept."""
    ratios = {"time": [change for _, _, change in changes], "speedup": []}
    for together, alone, _ in changes:
        theirs, its = results.baseline_of(together), results.baseline_of(alone)
        terms = [(theirs, -1), (together, 1), (its, 1), (alone, -1)] if theirs and its and its.key != alone.key else []
        ratios["speedup"] += filter(None, [results.compare(terms)] if terms else [])
    said = []
    for what, found in ((what, found) for what, found in ratios.items() if found):
        apart = sum(each.exceeds(AGREEMENT) is True or each.exceeds(1 / AGREEMENT) is False for each in found)
        worst = max(found, key=lambda each: max(each.value, 1 / each.value))
        said.append(
            f"Over {counted(len(found), 'point')}{flag}, a {what} alone is typically "
            f"{statistics.median(each.value for each in found):.3f}× that in a shared launch, and at worst {worst}. "
            f"Those that surely differ by over {AGREEMENT - 1:.0%}: {apart:,}."
        )
    return said


def self_check_findings(results: Results, experiment: Experiment) -> list[str]:
    changes = _changes(results, experiment)
    if experiment.swept_keys == ["neighbour"] or not changes:
        return [_beside_a_neighbour(results, alone, crowded) for alone, crowded, _ in changes]
    calm = [each for each in changes if not each[2].is_disturbed]
    changes, flag = (calm, "") if calm else (changes, " (on disturbed cores)")
    if experiment.swept_keys == ["alone"]:
        return _together_and_alone(results, changes, flag)
    if experiment.swept_keys == ["env"]:
        alarms = sum(change.side_of() != "inconclusive" for _, _, change in changes)
        return [
            f"Of {counted(len(changes), 'interval')} for an engine against itself{flag}, {alarms:,} exclude 1: "
            f"{alarms / len(changes):.1%}, where at most 5% should."
        ]
    return [
        f"A planted slowdown of {second.point.exponent_length / first.point.exponent_length:.2f}× was measured as "
        f"{found}{flag}: "
        f"{'found' if found.side_of() == 'above' else 'not found, so this machine needs more launches'}."
        for first, second, found in changes
    ]


STUDY = Study(findings=self_check_findings)
