"""Where each worker's time went, from the profiled launches. None of this feeds a timing."""

import statistics
from collections.abc import Iterator

from montbench.analysis.results import Results, Row
from montbench.analysis.stats import median
from montbench.plan.point import Point
from montbench.store.calm import Conditions
from montbench.store.records import Profile, Timing

ACTIVITIES = ("computing", "waiting", "communicating", "merging", "imbalance")


def profiles_of(results: Results, point: Point) -> tuple[list[tuple[Timing, Profile]], Conditions]:
    launches = [launch for launch in results.launches_of.get(point, []) if launch.profiled]
    chosen = results.bests.calmest(launches if all(launch.status == "ok" for launch in launches) else [])
    records = (launch.record for launch, _ in chosen.launches)
    return [(record, record.profile) for record in records if record and record.profile], chosen.conditions


def shares(workers: list[dict[str, int]]) -> dict[str, float]:
    totals = {activity: sum(worker.get(activity, 0) for worker in workers) for activity in ACTIVITIES}
    return {activity: total / (sum(totals.values()) or 1) for activity, total in totals.items()}


def profile_rows(results: Results) -> Iterator[Row]:
    """The overhead compares a launch's profiled samples with the plain ones that it takes between them."""
    for result in results:
        profiles, conditions = profiles_of(results, result.point)
        if not result.entry.profile_launches or not profiles or result.status != "ok":
            continue
        slowdowns = [statistics.median(p.samples_ns) / statistics.median(plain.samples_ns) for plain, p in profiles]
        for worker, accounts in enumerate(zip(*(profile.workers_ns for _, profile in profiles), strict=False)):
            yield results.identity(result) | {
                "conditions": conditions,
                "worker": worker,
                **shares(list(accounts)),
                **median(slowdowns).columns("profiling_slowdown"),
            }
