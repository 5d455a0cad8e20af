"""The findings of jobs/self-check.toml: how often equal things are told apart, whether a planted gap is seen, and
whether a planted neighbour moves a speedup."""

import itertools

from montbench.analysis.results import Result, Results, worst_conditions
from montbench.analysis.stats import TIE, ratio
from montbench.base.wording import counted
from montbench.spec.schema import Experiment
from montbench.studies import Study


def _variants_by_point(results: Results, experiment: Experiment) -> list[list[Result]]:
    groups: dict[object, list[Result]] = {}
    for result in results.of(experiment):
        if result.status == "ok":
            groups.setdefault((result.point.engine, result.point.bits, result.point.cores), []).append(result)
    return list(groups.values())


def _beside_a_neighbour(results: Results, alone: Result, crowded: Result) -> str:
    change = ratio(alone.times, crowded.times)
    if worst_conditions((alone, crowded)) == "disturbed":
        outcome = "calm did not come often enough to tell"
    elif change.is_tie:
        outcome = f"it stays put, within {TIE - 1:.0%}"
    else:
        outcome = "no move is seen" if change.side_of() == "inconclusive" else "it moved"
    without, beside = (results.ordinary_speedup(result) for result in (alone, crowded))
    return (
        f"At {alone.point.bits:,} bits, a neighbour that comes and goes on one CPU takes the speedup of "
        f"{alone.point.engine} from {results.speedup(alone)} to {results.speedup(crowded)}, which is {change}: "
        f"{outcome}." + (f" Without waiting for calm, it goes from {without} to {beside}." if without else "")
    )


def self_check_findings(results: Results, experiment: Experiment) -> list[str]:
    pairs = [pair for group in _variants_by_point(results, experiment) for pair in itertools.combinations(group, 2)]
    if not pairs:
        return []
    if experiment.swept_keys == ["neighbour"]:
        ordered = (sorted(pair, key=lambda result: bool(result.point.settings.neighbour)) for pair in pairs)
        return [_beside_a_neighbour(results, alone, crowded) for alone, crowded in ordered]
    calm = [pair for pair in pairs if worst_conditions(pair) != "disturbed"]
    pairs, flag = (calm, "") if calm else (pairs, " (on disturbed cores)")
    ratios = [ratio(second.times, first.times) for first, second in pairs]
    if experiment.swept_keys == ["env"]:
        alarms = sum(estimate.side_of() != "inconclusive" for estimate in ratios)
        return [
            f"Of {counted(len(pairs), 'interval')} for an engine against itself{flag}, {alarms:,} exclude 1: "
            f"{alarms / len(pairs):.1%}, where at most 5% should."
        ]
    return [
        f"A planted slowdown of {second.point.exponent_length / first.point.exponent_length:.2f}× was measured as "
        f"{found}{flag}: "
        f"{'found' if found.side_of() == 'above' else 'not found, so this machine needs more launches'}."
        for (first, second), found in zip(pairs, ratios, strict=True)
    ]


STUDY = Study(findings=self_check_findings)
