"""Why an engine's efficiency is below 1, in the three factors of the POP centre of excellence. A worker's useful time
is what it spends computing and merging.

    computation scaling      = the baseline's time / all workers' useful time
    load balance             = the mean useful time / the longest
    communication efficiency = the longest useful time / the time of the whole operation

They multiply to the efficiency of the profiled samples.
"""

import itertools
import math
import statistics
from collections.abc import Iterator, Sequence

from montbench.analysis.comparison import distance_columns
from montbench.analysis.result import Result
from montbench.analysis.results import Results
from montbench.analysis.rows import RatioRow
from montbench.analysis.samples import Observation, seconds_of
from montbench.analysis.sentences import flagged
from montbench.analysis.stats import Estimate, median
from montbench.base.lists import grouped
from montbench.base.wording import counted
from montbench.spec.schema import Experiment
from montbench.store.calm import worst_of
from montbench.vocabulary.records import Launch

_CAUSES = {
    "computation_scaling": "extra computing or a lower clock",
    "load_balance": "uneven shares of the work",
    "communication_efficiency": "passing messages and waiting for them",
}
_WORTH_NAMING = 0.9  # a factor below this
_TELLING_EFFICIENCY = 0.5  # where the curve bends


class EfficiencyRow(RatioRow):
    efficiency: Estimate
    computation_scaling: Estimate
    load_balance: Estimate
    communication_efficiency: Estimate
    messages: float | None
    bytes: float | None
    unprofiled_efficiency: Estimate | None


def _factors(line: Launch, seen: Observation, usual_baseline: float) -> list[float]:
    """Each is the median over the launch's samples that count."""
    assert line.record and line.record.profile
    profile, baseline = line.record.profile, seen.baseline.median if seen.baseline else usual_baseline
    samples = []
    for turn in seen.seconds:
        useful = [max(1, ns) for ns in profile.useful_ns[turn]]
        total, longest = sum(useful), max(useful)
        balance = total / line.point.cores / longest
        samples.append((baseline / seconds_of(line, total), balance, min(1, longest / profile.samples_ns[turn])))
    return list(map(statistics.median, zip(*samples, strict=True)))


def _row(results: Results, result: Result, baseline: Result, lines: dict[int, Launch]) -> EfficiencyRow | None:
    """At the distance of the point's own time, if profiles were taken there."""
    timings = max(
        results.samples.by_distance(list(lines.values())),
        key=lambda each: (len(each.by_round) > 1 and each.distance == result.timings.distance, len(each.by_round)),
    )
    kept = [seen for seen in timings.observations if seen.round in timings.by_round]
    if not kept:
        return None
    launches = [_factors(lines[seen.round], seen, statistics.median(baseline.times)) for seen in kept]
    factors = dict(zip(_CAUSES, map(median, zip(*launches, strict=True)), strict=True))
    overall = median(list(map(math.prod, launches)))
    record = lines[kept[0].round].record
    assert record and record.profile
    traffic = (record.profile.messages, record.profile.bytes) if result.point.engine.uses_transport else (None, None)
    messages, sent = (count and count / record.iterations for count in traffic)
    there = [place for place, each in enumerate(result.by_distance) if each.distance == timings.distance]
    speedup = results.speedup(result.at_distance(there[0]) if there else result)
    return EfficiencyRow(
        **results.identity(result, **factors, **distance_columns(timings.distance)),
        conditions=worst_of([timings.conditions, *([] if kept[0].baseline else [baseline.conditions])]),
        efficiency=overall.times(math.prod(each.value for each in factors.values()) / overall.value),
        messages=messages,
        bytes=sent,
        unprofiled_efficiency=speedup.times(1 / result.point.cores) if speedup else None,
    )


def efficiency_rows(results: Results, experiment: Experiment) -> Iterator[EfficiencyRow]:
    for result in results.of(experiment) if experiment.profile else ():
        profiled = (x for x in results.launches_of.get(result.point, []) if x.profiled and x.status == "ok")
        lines = {line.round: line for line in profiled if line.record and line.record.profile}
        baseline = results.baseline_of(result) if result.status == "ok" and result.entry.profile_launches else None
        if lines and baseline and (row := _row(results, result, baseline, lines)):
            yield row


def _blur(row: EfficiencyRow) -> float:
    """How far the row is from the bend of its curve, and how much profiling changed it."""
    moved = abs(math.log(row.efficiency.value / (row.unprofiled_efficiency or row.efficiency).value))
    return abs(row.efficiency.value - _TELLING_EFFICIENCY) + moved + (row.conditions == "disturbed")


def main_loss(rows: Sequence[EfficiencyRow]) -> Iterator[str]:
    """A sentence on the most telling of these points."""
    if not (teams := [row for row in rows if row.cores > 1]):
        return
    row = min(teams, key=_blur)
    factor = min(_CAUSES, key=lambda name: getattr(row, name).value)
    share = getattr(row, factor).value
    loss = f"loses most to {_CAUSES[factor]}" if share < _WORTH_NAMING else "loses little"
    usual = f", and {row.unprofiled_efficiency.value:.0%} without" if row.unprofiled_efficiency else ""
    yield flagged(
        f"At {row.bits:,} bits on {counted(row.cores, 'core')}{f' with {row.variant}' * bool(row.variant)}, "
        f"{row.engine} {loss}: its {factor.replace('_', ' ')} is {share:.0%}. Its efficiency is "
        f"{row.efficiency.value:.0%} with profiling{usual}",
        [row.source],
        row.conditions == "disturbed",
    )


def efficiency_findings(rows: Sequence[EfficiencyRow]) -> Iterator[str]:
    return itertools.chain(*map(main_loss, grouped(rows, lambda row: row.engine).values()))
