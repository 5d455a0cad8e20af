"""The table of samples, in which every time and ratio starts. It has a row for each sample, with these columns:

run, point      the run, and the id of the point in the table of points
cpus            the set of cores that it ran on
launch, round   the launch's number, and how many launches the point had had before it
group, turn     samples of one launch that agree in both were taken side by side
role            point, if the launch timed this point for its own sake
                companion, for a baseline that only served other points' ratios
                first, for the launch's first sample, which did not wait for calm
                profile, in a launch that also profiled the workers
seconds         the time of one operation
watched, calm   whether the calibration loop ran, and found nothing wrong. A sample that was not watched is calm
reading         the latency between the cores, before and after
distance        a Distance, or None if the point has none
"""

from collections.abc import Iterator, Mapping

import pandas as pd

from montbench.analysis.frames import Row, rows_of
from montbench.analysis.statistics.distance import Distances
from montbench.store.calm import CalmJudge
from montbench.vocabulary.records import Launch

_COLUMNS = ["run", "point", "cpus", "launch", "round", "group", "turn", "role", "seconds", "watched", "calm", "reading"]
_Sample = tuple[object, ...]


def seconds_of(line: Launch, ns: float) -> float:
    """Returns the time of one operation, from that of a sample."""
    assert line.record
    return ns / line.record.iterations * 1e-9 / line.point.blocks_at_once


def _samples_in(line: Launch, row: Row, launch: int, role: str, judge: CalmJudge) -> Iterator[_Sample]:
    record = line.record
    if not record or line.instructions:
        return
    is_watched = bool(line.calm) and line.status == "ok"
    calm = judge.calm_samples(line) if is_watched else [True] * len(record.samples_ns)
    readings = record.distances_ns or [None] * len(record.samples_ns)
    where = row.run, row.timed, row.cpus, launch, line.round, record.group
    for turn, ns in enumerate(record.samples_ns):
        yield *where, turn, role, seconds_of(line, ns), is_watched, calm[turn], readings[turn]
    if role == "point" and record.ordinary_ns:
        yield *where, 0, "first", seconds_of(line, record.ordinary_ns), False, True, readings[0]


def _measured(rows: list[Row], judges: Mapping[int, CalmJudge]) -> Iterator[_Sample]:
    timed = [row for row in rows if row.status in ("ok", "oversubscribed") and row.source != "extrapolated"]
    by_point = {(row.run, point): row for row in timed for point in (row.entry.timed_point, row.point)}
    companions = {}
    for row in timed:
        if row.timed != row.id:
            lines = row.profiles
        else:
            lines = row.lines + row.profiles
        for line in lines:
            yield from _samples_in(line, row, line.launch, "profile" if line.profiled else "point", judges[row.run])
            baseline = by_point.get((row.run, line.baseline.point)) if line.baseline else None
            if baseline:
                companions[baseline.timed, line.launch] = baseline, line.baseline
    for row in timed:
        for line in row.lines:  # in its own launch, a baseline serves as the companion too
            companions.pop((row.timed, line.launch), None)
    for (_, launch), (row, line) in companions.items():
        yield from _samples_in(line, row, launch, "companion", judges[row.run])


def _with_distances(samples: pd.DataFrame) -> pd.DataFrame:
    """Sets aside the samples whose distance is unknown, unless a point has no others. Then they count as disturbed."""
    has_reading = samples.reading.notna()
    has_distance = has_reading.groupby(samples.point).transform("any").astype(bool)
    distances = pd.Series(None, index=samples.index, dtype=object)
    for _, team in samples[has_distance].groupby("cpus"):
        read = team[team.reading.notna() & (team.role != "first")]
        groups = Distances(list(read.reading), list(read.reading[read.calm]))
        distances[team.index] = pd.Series(map(groups.of, team.reading), index=team.index, dtype=object)
    is_unknown = has_distance & distances.isna()
    has_others = (~is_unknown).groupby([samples.point, samples.role]).transform("any").astype(bool)
    samples = samples.assign(distance=distances.where(distances.notna(), None), calm=samples.calm & ~is_unknown)
    return samples[~(is_unknown & has_others)]


def samples_of(points: pd.DataFrame, judges: Mapping[int, CalmJudge]) -> pd.DataFrame:
    """`judges` has one for each run. A point that failed or was wrong in any launch has no samples."""
    samples = pd.DataFrame(_measured(rows_of(points), judges), columns=_COLUMNS)
    return _with_distances(samples.astype({"watched": bool, "calm": bool, "seconds": float}))


def by_launch(samples: pd.DataFrame) -> pd.DataFrame:
    """Returns a row for each point, launch and distance. Its time is the median of the calm samples, if it has any."""
    places = [distance.place if distance else -1 for distance in samples.distance]
    samples = samples.assign(place=places, calm_seconds=samples.seconds.where(samples.calm))
    groups = samples.groupby(["point", "role", "launch", "place"], sort=False)
    launches = samples.loc[groups.head(1).index].drop(columns="calm_seconds")
    calm_median = groups.calm_seconds.transform("median")[launches.index]
    return launches.assign(
        calm=calm_median.notna(), seconds=calm_median.fillna(groups.seconds.transform("median")[launches.index])
    )
