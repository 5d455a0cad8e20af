"""The findings of jobs/self-check.toml: how often equal things are told apart, and whether a planted gap is seen."""

import itertools

from montbench.analysis.results import Result, Results
from montbench.analysis.stats import ratio
from montbench.spec.model import Experiment
from montbench_plots.text import counted


def _variants_by_point(results: Results, experiment: Experiment) -> list[list[Result]]:
    groups: dict[object, list[Result]] = {}
    for result in results.of(experiment):
        if result.status == "ok":
            groups.setdefault((result.point.engine, result.point.bits, result.point.cores), []).append(result)
    return list(groups.values())


def self_check_findings(results: Results, experiment: Experiment) -> list[str]:
    pairs = [pair for group in _variants_by_point(results, experiment) for pair in itertools.combinations(group, 2)]
    ratios = [ratio(second.times, first.times) for first, second in pairs]
    if not pairs:
        return []
    if experiment.swept_keys == ["env"]:
        alarms = sum(estimate.side_of() != "inconclusive" for estimate in ratios)
        return [
            f"Of {counted(len(pairs), 'interval')} for an engine against itself, {alarms:,} exclude 1: "
            f"{alarms / len(pairs):.1%}, where about 5% should."
        ]
    return [
        f"A planted slowdown of {second.point.exponent_length / first.point.exponent_length:.2f}× was measured as "
        f"{found}: "
        f"{'found' if found.side_of() == 'above' else 'not found, so this machine needs more launches'}."
        for (first, second), found in zip(pairs, ratios, strict=True)
    ]
