"""From stored lines to the samples that count, each with its launch and its turn. Every time and ratio starts here."""

import itertools
import statistics
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from montbench.analysis.distance import Distance, Distances, Reading
from montbench.machine.binding import Binder, CpuBinding
from montbench.store.calm import BestReadings, Conditions, calmest
from montbench.vocabulary.point import Point
from montbench.vocabulary.records import Launch


@dataclass(frozen=True)
class Observation:
    """A point in one launch, at one distance."""

    point: Point
    launch: int
    round: int
    group: int | None
    """Observations of one launch and group took their samples in the same turns."""
    seconds: dict[int, float]
    """By turn: the samples that stand, or else the least disturbed."""
    disturbance: float | None
    """Of the least disturbed. None if it was not watched."""
    baseline: "Observation | None" = None
    every_turn: dict[int, float] | None = None
    """As `seconds`, with those that were set aside as disturbed."""

    @property
    def unwatched(self) -> "Observation":
        baseline = self.baseline and self.baseline.unwatched
        return replace(self, seconds=self.every_turn or self.seconds, disturbance=None, baseline=baseline)

    @property
    def median(self) -> float:
        return statistics.median(self.seconds.values())


@dataclass(frozen=True)
class Timings:
    """A point at one distance."""

    observations: Sequence[Observation] = ()
    distance: Distance | None = None
    by_round: dict[int, float] = field(default_factory=dict)
    """The times of the launches that count."""
    conditions: Conditions = "unwatched"
    calm_launches: int | None = None
    ordinary: Sequence[float] = ()
    """From every launch's first sample, which did not wait for calm."""


def timings_of(observations: Sequence[Observation], distance: Distance | None, ordinary: Sequence[float]) -> Timings:
    kept, conditions = calmest([each.disturbance for each in observations])
    calm = None if conditions == "unwatched" else sum((each.disturbance or 0) <= 1 for each in observations)
    by_round = {observations[i].round: observations[i].median for i in kept}
    return Timings(observations, distance, by_round, conditions, calm, ordinary)


def seconds_of(line: Launch, ns: float) -> float:
    """Of one operation, from a sample's time."""
    assert line.record
    return ns / line.record.iterations * 1e-9 / line.point.blocks_at_once


class Samples:
    """Judges the samples of one run, by calm and by distance."""

    def __init__(self, lines: Iterable[Launch], bests: BestReadings, binder: Binder) -> None:
        self.bests, self._binder = bests, binder
        readings: dict[CpuBinding, tuple[list[Reading], list[Reading]]] = {}
        for line in lines:
            if line.status == "ok" and line.record and line.record.distances_ns:
                every, calm = readings.setdefault(self._cores_of(line), ([], []))
                every += line.record.distances_ns
                if line.calm:
                    calm += itertools.compress(line.record.distances_ns, (x <= 1 for x in bests.disturbances(line)))
        self.distances = {cores: Distances(*found) for cores, found in readings.items()}

    def _cores_of(self, line: Launch) -> CpuBinding:
        return self._binder.binding_of(line.point)

    def _distances_of(self, line: Launch) -> Distances | None:
        return self.distances.get(self._cores_of(line)) if line.record and line.record.distances_ns else None

    def places_of(self, line: Launch) -> list[int | None]:
        """Of each sample, among the groups of its cores."""
        assert line.record
        found = self._distances_of(line)
        return list(map(found.place_of, line.record.distances_ns)) if found else [0] * len(line.record.samples_ns)

    def observe(self, line: Launch, turns: Iterable[int] | None = None) -> Observation:
        """From these of its samples, or from all."""
        assert line.record
        samples = line.record.samples_ns
        turns = list(range(len(samples)) if turns is None else turns)
        every_turn, least = {turn: seconds_of(line, samples[turn]) for turn in turns}, None
        if line.calm and line.status == "ok":
            judged = self.bests.disturbances(line)
            least = min(judged[turn] for turn in turns)
            turns = [turn for turn in turns if judged[turn] <= max(1, least)]
        seconds = {turn: every_turn[turn] for turn in turns}
        baseline = replace(self.observe(line.baseline), launch=line.launch) if line.baseline else None
        return Observation(line.point, line.launch, line.round, line.record.group, seconds, least, baseline, every_turn)

    def by_distance(self, lines: Sequence[Launch]) -> Iterator[Timings]:
        """Of one point's lines: one for each group of its cores, nearest first."""
        found = next(filter(None, map(self._distances_of, lines)), None)
        placed = [(line, line.record, self.places_of(line)) for line in lines if line.record]
        groups: Sequence[Distance | None] = found.groups if found else [None]
        for place, distance in enumerate(groups):
            observations, ordinary = [], []
            for line, record, places in placed:
                if turns := [turn for turn, own in enumerate(places) if own == place]:
                    observations.append(self.observe(line, turns))
                if record.ordinary_ns and set(places) - {None} == {place}:
                    ordinary.append(seconds_of(line, record.ordinary_ns))
            yield timings_of(observations, distance, ordinary)
