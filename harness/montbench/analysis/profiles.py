"""Where each worker's time went, from the profiled launches. None of this feeds a timing."""

import statistics
from collections.abc import Iterator

from montbench.analysis.results import Results
from montbench.analysis.rows import PointRow
from montbench.analysis.stats import Estimate, median
from montbench.store.calm import Conditions
from montbench.vocabulary.point import Point
from montbench.vocabulary.records import Profile, Timing

ACTIVITIES = ("computing", "waiting", "communicating", "merging", "imbalance")


def profiles_of(results: Results, point: Point) -> tuple[list[tuple[Timing, Profile]], Conditions]:
    launches = [launch for launch in results.launches_of.get(point, []) if launch.profiled]
    launches = launches if all(launch.status == "ok" for launch in launches) else []
    # A profile adds up its launch's samples. So it is of one distance only if they all are.
    steady = (
        [x for x in launches if set(results.samples.places_of(x)) == {place}] for place in range(len(results.views))
    )
    chosen, conditions = results.bests.calmest(max(steady, key=len) or launches)
    records = (launch.record for launch in chosen)
    return [(record, record.profile) for record in records if record and record.profile], conditions


def shares(workers: list[dict[str, int]]) -> dict[str, float]:
    totals = {activity: sum(worker.get(activity, 0) for worker in workers) for activity in ACTIVITIES}
    return {activity: total / (sum(totals.values()) or 1) for activity, total in totals.items()}


class ProfileRow(PointRow):
    conditions: Conditions
    worker: int
    computing: float
    waiting: float
    communicating: float
    merging: float
    imbalance: float
    profiling_slowdown: Estimate


def profile_rows(results: Results) -> Iterator[ProfileRow]:
    """The overhead compares a launch's profiled samples with the plain ones that it takes between them."""
    for result in results:
        profiles, conditions = profiles_of(results, result.point)
        if not result.entry.profile_launches or not profiles or result.status != "ok":
            continue
        slowdowns = [statistics.median(p.samples_ns) / statistics.median(plain.samples_ns) for plain, p in profiles]
        for worker, accounts in enumerate(zip(*(profile.workers_ns for _, profile in profiles), strict=False)):
            yield ProfileRow(
                **results.identity(result, **shares(list(accounts))),
                conditions=conditions,
                worker=worker,
                profiling_slowdown=median(slowdowns),
            )
