"""Sorts a team's samples by how far apart its cores were. Only the readings of latency decide, never a time.

A hypervisor may move virtual cores between chiplets, and a cache line then takes several times as long to cross. A
median over both states would describe neither. A distance belongs to one set of cores: a team of 8 within a chiplet
and a team of 64 across eight are each at their own, and neither is far.
"""

import bisect
import math
import statistics
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from montbench.base.lists import grouped

APART = 1.5  # the least factor between the medians of two groups
_STEADY = 1.2  # two readings this close agree. Groups have a stretch of at least this factor between them
_STRAYS = 0.1  # that stretch may hold so many readings, as a share of the smaller group's
_FEWEST_SAMPLES = 3
_RARE = 0.05  # the samples of a group with a smaller share are set aside
_COMMON = 0.2  # a group with a smaller share would take too many launches to measure well

Reading = tuple[float, float]
"""The latency before a sample and after it, in ns."""


@dataclass(frozen=True)
class Distance:
    place: int
    """Counts the distances of one set of cores, from 0 for the nearest."""
    ns: float
    share: float
    """Its share of the calm samples, and so roughly of the time."""
    name: str
    """It is near or far, or empty where these cores have only one distance."""
    is_usual: bool
    """The summary prefers this one: the nearest that is common."""

    def __str__(self) -> str:
        return f"{self.name} ({self.ns:,.0f} ns)" if self.name else f"{self.ns:,.0f} ns"


def _boundaries(values: Sequence[float]) -> Iterator[float]:
    """Finds the emptiest stretch that parts the sorted values into two groups, and then does so on either side."""
    gaps = []
    for below in range(_FEWEST_SAMPLES, len(values) - _FEWEST_SAMPLES + 1):
        start = bisect.bisect_left(values, values[below - 1] * _STEADY)
        above, strays = len(values) - start, start - below
        if above >= _FEWEST_SAMPLES and values[(start + len(values)) // 2] >= APART * values[below // 2]:
            gaps.append(((strays + 0.1) / min(below, above), below, start))
    crowding, below, start = min(gaps, default=(math.inf, 0, 0))
    if crowding <= _STRAYS:
        yield from _boundaries(values[:below])
        yield math.sqrt(values[below - 1] * values[start])
        yield from _boundaries(values[start:])


def _steady(readings: Sequence[Reading]) -> list[float]:
    steady = [pair for pair in readings if max(pair) <= _STEADY * min(pair)] or readings
    return sorted(math.sqrt(before * after) for before, after in steady)


class Distances:
    """The distances of one set of cores."""

    def __init__(self, readings: Sequence[Reading], calm_readings: Sequence[Reading]) -> None:
        """Only calm samples give a group its share, if there are enough. That leaves out a state that is never calm,
        as when a hypervisor puts two virtual cores on one real one."""
        self._boundaries = list(_boundaries(_steady(readings)))
        values = _steady(calm_readings if len(calm_readings) >= _RARE * len(readings) else readings)
        bands = {band: ns for band, ns in grouped(values, self._band).items() if len(ns) >= _RARE * len(values)}
        total = sum(map(len, bands.values()))
        usual = next((band for band, ns in bands.items() if len(ns) >= _COMMON * total), min(bands))
        self._by_band: dict[int, Distance] = {}
        for place, (band, ns) in enumerate(bands.items()):
            name = ""
            if len(bands) > 1:
                name = "far" if place else "near"
            self._by_band[band] = Distance(place, statistics.median(ns), len(ns) / total, name, band == usual)
        self.groups = list(self._by_band.values())

    def _band(self, ns: float) -> int:
        return bisect.bisect(self._boundaries, ns)

    def of(self, reading: Reading | None) -> Distance | None:
        """Returns None if the cores moved during the sample, or were where they seldom are. A sample without a reading
        can be placed only if there is no choice."""
        if reading is None:
            return self.groups[0] if len(self.groups) == 1 else None
        before, after = map(self._band, reading)
        return self._by_band.get(before) if before == after else None
