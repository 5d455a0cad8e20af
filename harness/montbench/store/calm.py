"""Decides which stored samples were taken on calm cores. A sample's own time has no say.

Every core times a calibration loop before and after each sample. The sample is calm if no core's reading is much
slower than its reference, and no worker was kept off its CPU. How much is allowed comes with each record, from the
binary that waited by those limits.

The reference is the reading that like cores sustain while the same cores are busy:
 - Cores that start from idle may boost for a moment, so each launch of a point gives only its median reading.
 - A neighbour may stay on one core, so the quickest of the like cores speaks for them all.
 - A cold laptop may boost for half a minute, so the first third of a run's readings set no reference.
 - Most launches may be disturbed, so the reference is a low quantile of the rest.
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


class _Likeness(NamedTuple):
    """Cores for which this is equal run at one speed when all are calm. Each build has its own calibration loop."""

    build: str
    node: int
    socket: int
    kind: tuple[int, int]


class _Team(NamedTuple):
    busy: frozenset[tuple[int, int]]
    """Each core is a node and a CPU."""
    workers: list[_Likeness]


def _sustained(readings: Sequence[float]) -> float:
    """Takes them in the order of time."""
    later = sorted(readings[len(readings) // 3 :])
    return later[int(_QUICKER_SHARE * len(later))]


class CalmJudge:
    def __init__(self, machine: Machine, lines: Iterable[Launch] = ()) -> None:
        self._binder = Binder(machine)
        self._cpus = {cpu.number: cpu for cpu in machine.shared_cpus}
        self._teams: dict[tuple[Point, int], _Team] = {}
        self._readings: dict[_Likeness, dict[frozenset[tuple[int, int]], list[float]]] = defaultdict(dict)
        self._references: dict[tuple[Point, int], list[float]] = {}
        self._launches_by_cores: dict[int, dict[int, list[Launch]]] = defaultdict(dict)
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
                [_Likeness(build, node, cpu.socket, (cpu.kind, cpu.grade)) for node, cpu in places],
            )
        return self._teams[point, workers]

    def learn(self, line: Launch) -> None:
        if line.status != "ok" or not line.calm:
            return
        self._launches_by_cores[line.point.cores].setdefault(line.launch, []).append(line)
        self._add_readings(line)
        if line.baseline and (line.launch, line.baseline.point) not in self._companions:
            self._companions.add((line.launch, line.baseline.point))
            self._add_readings(line.baseline)
        self._references.clear()

    def _add_readings(self, line: Launch) -> None:
        if not line.calm:
            return
        team = self._team(line.point, line.calm.workers)
        by_worker = zip(*(sample.readings_ns for sample in line.calm.samples), strict=True)
        medians: dict[_Likeness, list[float]] = defaultdict(list)
        for likeness, readings in zip(team.workers, by_worker, strict=True):
            medians[likeness].append(statistics.median(readings))
        for likeness, alike in medians.items():
            self._readings[likeness].setdefault(team.busy, []).append(min(alike))

    def references(self, point: Point, workers: int) -> list[float]:
        """Returns the reference of each of the point's first workers, in ns. It is empty until all are known.

        A clock falls when more cores work, and that is a true cost of a team. So each set of busy cores has its own.
        Fewer are never slower, so a larger set's counts too. That exposes a core that was always slowed."""
        if (point, workers) not in self._references:
            team, known = self._team(point, workers), {}
            for likeness in set(team.workers):
                readings = [ns for busy, ns in self._readings[likeness].items() if busy >= team.busy]
                if not readings:
                    return []
                known[likeness] = min(map(_sustained, readings))
            self._references[point, workers] = [known[likeness] for likeness in team.workers]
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
        """Many cores are seldom calm all at once, and then waiting is in vain. The latest launches on so many cores
        tell, or those of a smaller team until there are enough."""
        for count in sorted(self._launches_by_cores, reverse=True):
            latest = list(self._launches_by_cores[count].values())[-_MOST_TO_JUDGE:]
            if count <= cores and len(latest) >= _FEWEST_TO_JUDGE:
                calm = [any(self.calm_samples(line)) for lines in latest for line in lines]
                return sum(calm) >= _SHARE_IN_REACH * len(calm)
        return True
