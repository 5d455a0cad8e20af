"""The rows of launches.csv."""

from collections.abc import Iterator
from typing import Any

from montbench.analysis.result import Result
from montbench.analysis.results import Results
from montbench.analysis.rows import PointRow
from montbench.vocabulary.point import Point
from montbench.vocabulary.records import Launch, Status


class LaunchRow(PointRow):
    round: int
    seconds: float | None
    status: Status
    counted: bool
    """Whether the point's time rests on it."""
    launch: int
    distance: str = ""
    """Of the samples that gave `seconds`."""
    companion: bool = False
    """A baseline that was timed in this launch for the sake of other points' ratios."""


def _row(names: dict[str, Any], line: Launch, **own: Any) -> LaunchRow:
    return LaunchRow(**names, round=line.round, status=line.status, **own)


def _own_rows(results: Results, result: Result) -> Iterator[LaunchRow]:
    """A point that failed or was wrong in any launch has no times here either."""
    names, counted = results.identity(result), result.timings.by_round
    times = {
        seen.round: (seen.median, timings.distance.name if timings.distance else "")
        for timings in (*result.by_distance, result.timings)
        for seen in timings.observations
    }
    for line in sorted(result.launches, key=lambda line: line.round):
        seconds, distance = times.get(line.round, (None, ""))
        if line.record and result.times and line.round not in counted and not distance:
            seconds = results.samples.observe(line).unwatched.median
        counts = line.round in counted and result.status == "ok"
        yield _row(names, line, seconds=seconds, counted=counts, launch=line.launch, distance=distance)


def launch_rows(results: Results) -> Iterator[LaunchRow]:
    companions: dict[Point, dict[int, Launch]] = {}
    for line in results.run.launches:
        if line.baseline and not line.profiled:
            companions.setdefault(line.baseline.point, {})[line.launch] = line.baseline
    for result in (result for result in results if result.entry.source != "extrapolated"):
        yield from _own_rows(results, result)
        names, own = results.identity(result), {line.launch for line in result.launches}
        for launch, line in companions.get(result.point, {}).items() if result.status == "ok" else ():
            if launch not in own:
                seconds = results.samples.observe(line).median
                yield _row(names, line, seconds=seconds, counted=False, launch=launch, companion=True)
