"""Decides which stored samples were taken on calm cores. A sample's own time has no say.

Every core times a calibration loop before and after each sample. The sample is calm if no core's reading is much
slower than its reference, and no worker was kept off its CPU. How much is allowed comes with each record, from the
binary that waited by those limits.

The reference is the reading that like cores sustain while the same cores are busy:
 - Cores that start from idle may boost for a moment, so each launch of a point gives only its median reading.
 - A neighbour may stay on one core, so the quickest of the like cores speaks for them all.
 - A cold laptop may boost for half a minute, so the first third of a run's readings set no reference.
 - Most launches may be disturbed, so the reference is a low quantile of the rest.

For example, if the reference is 100 µs and 7% is allowed, then a sample with readings of 101 and 106 µs is calm.
"""

import operator
import statistics
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from montbench.machine.binding import Binder
from montbench.machine.description import Machine
from montbench.vocabulary.point import Point
from montbench.vocabulary.records import Conditions, Launch

_QUICKER_SHARE = 0.1  # so many readings may be quicker than the reference
_FEWEST_TO_JUDGE, _MOST_TO_JUDGE = 3, 8  # of a team's latest launches, which show whether calm can be had
_SHARE_IN_REACH = 0.2  # of the points in those launches, that must have had a calm sample


# Each core is a node and a CPU.
_Cores = frozenset[tuple[int, int]]


class _CoreClass(NamedTuple):
    """Cores for which this is equal run at one speed when all are calm. Each build has its own calibration loop."""

    build: str
    node: int
    socket: int
    kind: tuple[int, int]


class _Team(NamedTuple):
    """These are the cores of one point, and the class of each worker's core."""

    busy: _Cores
    workers: list[_CoreClass]


def _sustained(readings: Sequence[float]) -> float:
    """Returns the reference among readings that are in the order of time."""
    later = sorted(readings[len(readings) // 3 :])
    return later[int(_QUICKER_SHARE * len(later))]


class CalmJudge:
    """It learns the references from a run's lines, and then judges their samples."""

    def __init__(self, machine: Machine, lines: Iterable[Launch] = ()) -> None:
        self._binder = Binder(machine)
        self._cpus = {cpu.number: cpu for cpu in machine.shared_cpus}
        # The readings in the order of time, by the class of the core and by all the cores that were busy with it.
        self._readings: dict[_CoreClass, dict[_Cores, list[float]]] = defaultdict(dict)
        # These two only save work. Their key is a point and the number of workers that it used.
        self._teams: dict[tuple[Point, int], _Team] = {}
        self._references: dict[tuple[Point, int], list[float]] = {}
        # The lines of each launch, by its core count and then by its number.
        self._launches_by_cores: dict[int, dict[int, list[Launch]]] = defaultdict(dict)
        # Several lines of a launch may hold the same companion, whose readings must count once.
        self._companions: set[tuple[int, Point]] = set()
        for line in sorted(lines, key=lambda line: line.launch):
            self.learn(line)

    def _team(self, point: Point, workers: int) -> _Team:
        if (point, workers) not in self._teams:
            cpus = self._binder.binding_of(point).cpus
            places = [(worker // len(cpus), self._cpus[cpus[worker % len(cpus)]]) for worker in range(workers)]
            build = point.settings.build.name
            self._teams[point, workers] = _Team(
                frozenset((node, cpu.number) for node, cpu in places),
                [_CoreClass(build, node, cpu.socket, (cpu.kind, cpu.grade)) for node, cpu in places],
            )
        return self._teams[point, workers]

    def learn(self, line: Launch) -> None:
        """Takes in the readings of a line, and those of the companion that was timed beside it."""
        if line.status != "ok" or not line.calm:
            return
        self._launches_by_cores[line.point.cores].setdefault(line.launch, []).append(line)
        self._add_readings(line)
        if line.baseline and (line.launch, line.baseline.point) not in self._companions:
            self._companions.add((line.launch, line.baseline.point))
            self._add_readings(line.baseline)
        self._references.clear()

    def _add_readings(self, line: Launch) -> None:
        """Each class of core in the line's team adds one reading: the median of its quickest core."""
        if not line.calm:
            return
        team = self._team(line.point, line.calm.workers)
        by_worker = zip(*(sample.readings_ns for sample in line.calm.samples), strict=True)
        medians: dict[_CoreClass, list[float]] = defaultdict(list)
        for core_class, readings in zip(team.workers, by_worker, strict=True):
            medians[core_class].append(statistics.median(readings))
        for core_class, alike in medians.items():
            self._readings[core_class].setdefault(team.busy, []).append(min(alike))

    def references(self, point: Point, workers: int) -> list[float]:
        """Returns the reference of each of the point's first workers, in ns. It is empty until all are known.

        A clock falls when more cores work, and that is a true cost of a team. So each set of busy cores has its own.
        Fewer are never slower, so a larger set's counts too. That exposes a core that was always slowed."""
        if (point, workers) not in self._references:
            team, known = self._team(point, workers), {}
            for core_class in set(team.workers):
                readings = [ns for busy, ns in self._readings[core_class].items() if busy >= team.busy]
                if not readings:
                    return []
                known[core_class] = min(map(_sustained, readings))
            self._references[point, workers] = [known[core_class] for core_class in team.workers]
        return self._references[point, workers]

    def calm_samples(self, line: Launch) -> list[bool]:
        """Says of each sample whether it was calm. The line must have been learnt."""
        assert line.calm
        limits = [ns * (1 + line.calm.most_slowness) for ns in self.references(line.point, line.calm.workers)]
        return [
            sample.lost <= line.calm.most_lost and all(map(operator.le, sample.readings_ns, limits))
            for sample in line.calm.samples
        ]

    def calm_lines(self, lines: Sequence[Launch]) -> tuple[Sequence[Launch], Conditions]:
        """Returns those that have a calm sample, or else all."""
        if not all(line.calm for line in lines):
            return lines, "unwatched"
        calm = [line for line in lines if any(self.calm_samples(line))]
        return (calm, "calm") if calm else (lines, "disturbed")

    def is_calm_in_reach(self, cores: int) -> bool:
        """Says whether waiting for calm on so many cores is of any use, since many cores are seldom calm all at once.
        The latest launches on so many tell, or those of a smaller team until there are enough."""
        for count in sorted(self._launches_by_cores, reverse=True):
            latest = list(self._launches_by_cores[count].values())[-_MOST_TO_JUDGE:]
            if count <= cores and len(latest) >= _FEWEST_TO_JUDGE:
                calm = [any(self.calm_samples(line)) for lines in latest for line in lines]
                return sum(calm) >= _SHARE_IN_REACH * len(calm)
        return True
