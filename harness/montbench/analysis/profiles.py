"""Where each worker's time went, from the profiled launches. None of this feeds a timing."""

import statistics
from collections.abc import Iterator

from montbench.analysis.results import Results, Row
from montbench.analysis.stats import median
from montbench.plan.point import Point
from montbench.store.records import Profile, Timing

ACTIVITIES = ("computing", "waiting", "communicating", "merging", "imbalance")


def profiles_of(results: Results, point: Point) -> list[tuple[Timing, Profile]]:
    launches = [launch for launch in results.launches_of.get(point, []) if launch.profiled]
    if any(launch.status != "ok" for launch in launches):
        return []
    return [(launch.record, launch.record.profile) for launch in launches if launch.record and launch.record.profile]


def shares(workers: list[dict[str, int]]) -> dict[str, float]:
    totals = {activity: sum(worker.get(activity, 0) for worker in workers) for activity in ACTIVITIES}
    return {activity: total / (sum(totals.values()) or 1) for activity, total in totals.items()}


def profile_rows(results: Results) -> Iterator[Row]:
    """The overhead compares a launch's profiled samples with the plain ones that it takes between them."""
    for result in results:
        profiles = profiles_of(results, result.point) if result.entry.profile_launches else []
        if not profiles or result.status != "ok":
            continue
        slowdowns = [statistics.median(p.samples_ns) / statistics.median(plain.samples_ns) for plain, p in profiles]
        for worker, accounts in enumerate(zip(*(profile.workers_ns for _, profile in profiles), strict=False)):
            yield results.identity(result) | {
                "worker": worker,
                **shares(list(accounts)),
                **median(slowdowns).columns("profiling_slowdown"),
            }
