"""Sorts a team's samples by how far apart its cores were. Only the readings of latency decide, never a time.

A hypervisor may move virtual cores between chiplets, and a cache line then takes several times as long to cross. A
median over both states would describe neither.
"""

import bisect
import math
import statistics
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

APART = 1.5  # the least factor between the medians of two groups
STEADY = 1.2  # two readings this close agree. Groups have a stretch of at least this factor between them
_STRAYS = 0.1  # that stretch may hold so many readings, as a share of the smaller group's
_FEWEST_SAMPLES = 3
_RARE = 0.05  # the samples of a group with a smaller share are set aside

Reading = tuple[int, int]
"""The latency before a sample and after it, in ns."""


@dataclass(frozen=True)
class Distance:
    ns: float
    share: float
    """Of the calm samples, and so roughly of the time."""
    name: str
    """near or far. Empty where there is only one group."""

    def __str__(self) -> str:
        return f"{self.name} ({self.ns:,.0f} ns)" if self.name else f"{self.ns:,.0f} ns"


def _boundaries(values: Sequence[float]) -> Iterator[float]:
    """In sorted values: the emptiest stretch that parts two groups, and then the same on either side of it."""
    gaps = []
    for below in range(_FEWEST_SAMPLES, len(values) - _FEWEST_SAMPLES + 1):
        start = bisect.bisect_left(values, values[below - 1] * STEADY)
        above, strays = len(values) - start, start - below
        if above >= _FEWEST_SAMPLES and values[(start + len(values)) // 2] >= APART * values[below // 2]:
            gaps.append(((strays + 0.1) / min(below, above), below, start))
    crowding, below, start = min(gaps, default=(math.inf, 0, 0))
    if crowding <= _STRAYS:
        yield from _boundaries(values[:below])
        yield math.sqrt(values[below - 1] * values[start])
        yield from _boundaries(values[start:])


def _steady(readings: Sequence[Reading]) -> list[float]:
    steady = [pair for pair in readings if max(pair) <= STEADY * min(pair)] or readings
    return sorted(math.sqrt(before * after) for before, after in steady)


class Distances:
    """The groups of one set of cores, nearest first."""

    def __init__(self, readings: Sequence[Reading], calm_readings: Sequence[Reading]) -> None:
        """Only calm samples give a group its share, if there are enough. That leaves out a state that is never calm,
        as when a hypervisor puts two virtual cores on one real one."""
        self._boundaries = list(_boundaries(_steady(readings)))
        values = _steady(calm_readings if len(calm_readings) >= _RARE * len(readings) > 0 else readings)
        counts = Counter(bisect.bisect(self._boundaries, value) for value in values)
        common = [band for band in sorted(counts) if counts[band] >= _RARE * len(values)]
        self._places = {band: place for place, band in enumerate(common)}
        self.groups = [
            Distance(
                statistics.median(value for value in values if bisect.bisect(self._boundaries, value) == band),
                counts[band] / sum(counts[each] for each in common),
                "" if len(common) == 1 else "far" if place else "near",
            )
            for band, place in self._places.items()
        ]

    def place_of(self, reading: Reading) -> int | None:
        """In `groups`. None if the cores moved during the sample, or were where they seldom are."""
        before, after = (bisect.bisect(self._boundaries, ns) for ns in reading)
        return self._places.get(before) if before == after else None
