"""The rows of launches.csv."""

from collections.abc import Iterator
from dataclasses import dataclass

from montbench.analysis.results import Results, seconds_of
from montbench.analysis.rows import PointRow
from montbench.vocabulary.records import Status


@dataclass(frozen=True, kw_only=True)
class LaunchRow(PointRow):
    round: int
    seconds: float | None
    status: Status
    counted: bool
    """Whether the point's time rests on it."""


def launch_rows(results: Results) -> Iterator[LaunchRow]:
    """A point that failed or was wrong in any launch has no times here either."""
    for result in (result for result in results if result.entry.source != "extrapolated"):
        names = results.identity(result).but()
        for launch in sorted(result.launches, key=lambda launch: launch.round):
            seconds = result.by_round.get(launch.round)
            is_counted = seconds is not None and result.status == "ok"
            if seconds is None and result.times and launch.record:
                seconds = seconds_of(launch, launch.record.samples_ns)
            yield LaunchRow(**names, round=launch.round, seconds=seconds, status=launch.status, counted=is_counted)
