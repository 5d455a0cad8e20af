"""The one way to find what is fastest: among engines, core counts, the values of a setting, or anything else."""

import statistics
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import pandas as pd

from montbench.analysis.frames import Row
from montbench.analysis.results import Results
from montbench.analysis.statistics.ratio import TIE, Ratio


class Lead(NamedTuple):
    over: Row
    ratio: Ratio


@dataclass(frozen=True)
class Ranking:
    column: str
    group: dict[str, Any]
    """The values that its points have in common."""
    leader: Row
    leads: Sequence[Lead]
    """The leader's lead over each of the others, the smallest first."""

    @property
    def rows(self) -> list[Row]:
        return [self.leader, *(lead.over for lead in self.leads)]

    @property
    def margin(self) -> Lead:
        """Returns the lead that keeps the leader from a win, or else the smallest."""
        return next((lead for lead in self.leads if lead.ratio.verdict != "faster"), self.leads[0])

    @property
    def verdict(self) -> str:
        return {"faster": "wins", "tie": "tie"}.get(self.margin.ratio.verdict, "inconclusive")

    @property
    def outcome(self) -> Any:
        """Returns the winner's value in the column, or else "tie" or "inconclusive"."""
        return getattr(self.leader, self.column) if self.verdict == "wins" else self.verdict


def groups(rows: Sequence[Row], within: Sequence[str]) -> Iterator[tuple[dict[str, Any], Sequence[Row]]]:
    """Groups the rows by those columns, in order. A row that has no value in a column stands in each of its groups. So
    the baseline, which has no block size, races the engines at every block size."""
    if not within:
        yield {}, rows
        return
    column, *others = within
    values = dict.fromkeys(getattr(row, column) for row in rows if getattr(row, column) is not None)
    for value in values or [None]:
        members = [row for row in rows if getattr(row, column) in (value, None)]
        for group, same in groups(members, others):
            yield {column: value, **group}, same


def _ranking(results: Results, rows: Sequence[Row], column: str, group: dict[str, Any], place: int | None) -> Ranking:
    """Each point in turn challenges the leader. Their own times cannot decide, since the machine's pace may drift."""
    leader = rows[0]
    for challenger in rows[1:]:
        speed = results.speed(challenger, over=leader, place=place)
        if speed and speed.value > 1:
            leader = challenger
    leads = []
    for row in rows:
        speed = results.speed(leader, over=row, place=place)
        if speed and row is not leader:
            leads.append(Lead(row, speed))
    return Ranking(column, group, leader, sorted(leads, key=lambda lead: lead.ratio.value))


def rank(
    results: Results, points: pd.DataFrame, column: str, within: Sequence[str], place: int | None = None
) -> list[Ranking]:
    """Ranks the values of a column by time, within each group of these points. `place` is as for a ratio."""
    rows = [row for row in results.rows_in(points) if results.time(row, place)]
    if not rows:
        return []
    return [_ranking(results, members, column, group, place) for group, members in groups(rows, within)]


def contests(
    results: Results, points: pd.DataFrame, column: str, within: Sequence[str], place: int | None = None
) -> list[Ranking]:
    """Returns the rankings in which the leader has a rival."""
    return [ranking for ranking in rank(results, points, column, within, place) if ranking.leads]


class Peak(NamedTuple):
    row: Row
    speedup: Ratio
    enough: Row
    """This is the point with the fewest cores that comes within a tie of that speedup."""
    is_rising: bool
    """Only the most cores that were measured come so close, so more might gain more."""


def _without_luck(highest: Ratio, rivals: Sequence[Ratio]) -> Ratio:
    """The highest of several noisy values tends to be too high, and so does its interval.

    The interval is widened until it would hold for all of them together. For the value, half of the launches choose the
    best, and only the other half measure it. Then the halves change places."""
    if not rivals or highest.lo is None:
        return highest
    candidates = [speedup.by_launch for speedup in (highest, *rivals) if len(speedup.by_launch) > 1]
    held_out: list[float] = []
    for half in (0, 1):
        chosen = max((statistics.median(launches[half::2]), launches) for launches in candidates)[1]
        held_out += chosen[1 - half :: 2]
    widened, value = highest.among(1 + len(rivals)), min(highest.value, statistics.median(held_out))
    assert widened.lo
    return replace(widened, value=value, lo=min(widened.lo, value))


def peaks(results: Results, points: pd.DataFrame, within: Sequence[str]) -> list[Peak]:
    """Returns the best point of each group, with a speedup that allows for having picked the best."""
    result = []
    for ranking in rank(results, points, "id", within):
        speedups = {row.id: results.speedup(row) for row in ranking.rows}
        highest = speedups[ranking.leader.id]
        if not highest:
            continue
        close = [lead.over for lead in ranking.leads if (lead.ratio.lo or 0) <= 1]
        rivals = [speedups[row.id] for row in close if row.baseline == ranking.leader.baseline]
        speedup = (
            _without_luck(highest, [rival for rival in rivals if rival and rival.factors])
            if highest.factors
            else highest
        )
        good_enough = [ranking.leader, *(lead.over for lead in ranking.leads if lead.ratio.value <= TIE)]
        enough = min(good_enough, key=lambda row: row.cores)
        counts = {row.cores for row in ranking.rows}
        result.append(Peak(ranking.leader, speedup, enough, len(counts) > 1 and enough.cores == max(counts)))
    return result
