"""Why an engine's efficiency is below 1, from the profiled launches. None of this feeds a timing.

The efficiency splits into the three factors of the POP centre of excellence. A worker's useful time is what it spends
computing and merging.

    computation scaling      = the baseline's time / all workers' useful time
    load balance             = the mean useful time / the longest
    communication efficiency = the longest useful time / the time of the whole operation

They multiply to the efficiency of the profiled samples.
"""

import math
import statistics
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import pandas as pd

from montbench.analysis.frames import Cells, Row, rows_of, table_of
from montbench.analysis.results import Results
from montbench.analysis.statistics.distance import Distance
from montbench.analysis.statistics.estimate import median
from montbench.analysis.statistics.samples import by_launch, seconds_of
from montbench.analysis.tables.cells import circumstances, identity, with_interval
from montbench.base.lists import grouped
from montbench.vocabulary.records import ACTIVITIES, Conditions, Launch, Profile

FACTORS = ("computation_scaling", "load_balance", "communication_efficiency")


class Profiled(NamedTuple):
    """The profiled launches that count for one point."""

    row: Row
    launches: list[tuple[Launch, list[int]]]
    """Each comes with the turns of its samples that count."""
    conditions: Conditions
    distance: Distance | None


def _chosen(results: Results, row: Row, samples: list[Row]) -> Profiled:
    """Takes the distance of the point's own time if it was profiled there, and the calm samples if there are any."""
    time = results.time(row)
    by_distance = grouped(samples, lambda sample: sample.distance)
    samples = by_distance.get(time.distance if time else None) or max(by_distance.values(), key=len)
    calm = [sample for sample in samples if sample.calm]
    conditions: Conditions = "calm" if samples[0].watched else "unwatched"
    if not calm:
        conditions = "disturbed"
    lines = {line.launch: line for line in row.profiles}
    launches = grouped(calm or samples, lambda sample: sample.launch).items()
    turns = [(lines[launch], [sample.turn for sample in of_launch]) for launch, of_launch in launches]
    return Profiled(row, turns, conditions, samples[0].distance)


def profiled_points(results: Results) -> Iterator[Profiled]:
    samples = results.samples[results.samples.role == "profile"]
    by_launch_and_point = grouped(rows_of(samples), lambda sample: (sample.launch, sample.point))
    for row in results.rows:
        of_point = [sample for line in row.profiles for sample in by_launch_and_point.get((line.launch, row.timed), [])]
        if of_point and row.is_good:
            yield _chosen(results, row, of_point)


def profile_of(line: Launch) -> Profile:
    assert line.record and line.record.profile
    return line.record.profile


def shares(workers: Sequence[dict[str, int]]) -> dict[str, float]:
    """Returns each activity's share of these workers' time."""
    totals = {activity: sum(worker.get(activity, 0) for worker in workers) for activity in ACTIVITIES}
    return {activity: total / (sum(totals.values()) or 1) for activity, total in totals.items()}


def _slowdown(line: Launch, turns: Sequence[int]) -> float:
    """Compares a launch's profiled samples with the plain ones that it takes between them."""
    assert line.record
    return statistics.median(profile_of(line).samples_ns[turn] / line.record.samples_ns[turn] for turn in turns)


def _factors(line: Launch, turns: Sequence[int], baseline_seconds: float) -> list[float]:
    """Each is the median over those samples."""
    profile, samples = profile_of(line), []
    for turn in turns:
        useful = [max(1, ns) for ns in profile.useful_ns[turn]]
        scaling = baseline_seconds / seconds_of(line, sum(useful))
        balance = sum(useful) / line.point.cores / max(useful)
        samples.append((scaling, balance, min(1, max(useful) / profile.samples_ns[turn])))
    return [statistics.median(values) for values in zip(*samples, strict=True)]


def _traffic(row: Row, line: Launch) -> Cells:
    assert line.record
    totals = {"messages": profile_of(line).messages, "bytes": profile_of(line).bytes}
    if not row.engine.uses_transport:
        return dict.fromkeys(totals)
    return {name: total and total / line.record.iterations for name, total in totals.items()}


def efficiency_table(results: Results) -> pd.DataFrame:
    companions = by_launch(results.samples[results.samples.role == "companion"])
    calm_companions = {(row.point, row.launch): row.seconds for row in rows_of(companions[companions.calm])}
    records = []
    for row, launches, conditions, distance in profiled_points(results):
        baseline = results.baseline_of(row)
        baseline_time = results.time(baseline) if baseline else None
        if not baseline or not baseline_time or not results.experiment_of(row).profile:
            continue
        factors = [
            _factors(line, turns, calm_companions.get((baseline.timed, line.launch), baseline_time.value))
            for line, turns in launches
        ]
        medians = [median(values) for values in zip(*factors, strict=True)]
        overall = median([math.prod(launch) for launch in factors])
        speedup = results.speedup(row, distance.place if distance else None)
        cells = identity(row) | circumstances(speedup) | {"conditions": conditions}
        cells |= with_interval(
            "efficiency", overall.times(math.prod(median.value for median in medians) / overall.value)
        )
        for name, estimate in zip(FACTORS, medians, strict=True):
            cells |= with_interval(name, estimate)
        cells |= with_interval("unprofiled_efficiency", speedup and speedup.times(1 / row.cores))
        cells["profiling_slowdown"] = statistics.median(_slowdown(*launch) for launch in launches)
        records.append(cells | _traffic(row, launches[0][0]))
    return table_of(records)


def profiles_table(results: Results) -> pd.DataFrame:
    """Has a row for each worker, with the shares of its time."""
    records = []
    for row, launches, conditions, _ in profiled_points(results):
        cells = identity(row) | {"conditions": conditions}
        slowdown = with_interval("profiling_slowdown", median([_slowdown(*launch) for launch in launches]))
        for worker, accounts in enumerate(zip(*(profile_of(line).workers_ns for line, _ in launches), strict=False)):
            records.append(cells | {"worker": worker} | shares(accounts) | slowdown)
    return table_of(records)
