"""Judges stored samples again, against the best reading that the whole run has seen on their cores.

A launch knows only the best so far. The sample's own time has no say.
"""

import bisect
import re
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

from montbench.base.resources import ROOT
from montbench.machine.binding import Binder
from montbench.machine.description import Machine
from montbench.vocabulary.point import Point
from montbench.vocabulary.records import Launch

_WAITED_BY = dict(re.findall(r"(\w+)_PERCENT = (\d+)", (ROOT / "common/cli/calm/watch.c").read_text(encoding="utf-8")))
SLOWEST_READING, MOST_LOST = (int(_WAITED_BY[name]) / 100 for name in ("SLOWEST", "MOST_LOST"))
_OUTLIER_SHARE = 0.05  # so many launches may be quicker than the best, as a cold laptop's first ones do
FEWEST_LAUNCHES = 5  # for an interval, and so for a verdict

Conditions = Literal["calm", "disturbed", "unwatched"]


def calmest(disturbances: Sequence[float | None]) -> tuple[list[int], Conditions]:
    """Which launches count, given how disturbed each was: those that stand. If they are too few for an interval, the
    least disturbed of the others make up the number. One such leaves the result calm, since it cannot be the median
    of five."""
    known = [each for each in disturbances if each is not None]
    if not known or len(known) < len(disturbances):
        return list(range(len(disturbances))), "unwatched"
    calm = sum(each <= 1 for each in known)
    kept = sorted(sorted(range(len(known)), key=known.__getitem__)[: max(calm, FEWEST_LAUNCHES)])
    return kept, "calm" if len(kept) - calm <= 1 and 2 * calm > len(kept) else "disturbed"


def worst_of(conditions: Iterable[Conditions]) -> Conditions:
    found = set(conditions)
    return "disturbed" if "disturbed" in found else "calm" if found == {"calm"} else "unwatched"


class _Group(NamedTuple):
    """Cores that run at one speed when all are calm. Each build has its own copy of the calibration loop."""

    build: str
    node: int
    socket: int
    kind: tuple[int, int]


_BusyCores = frozenset[tuple[int, int]]  # (node, CPU)


class BestReadings:
    """A clock falls when more cores work, and that is a true cost of a team. So each set of busy cores has its own."""

    def __init__(self, machine: Machine, launches: Iterable[Launch] = ()) -> None:
        self._binder = Binder(machine)
        self._cpus = {cpu.number: cpu for cpu in machine.shared_cpus}
        self._seen: dict[_Group, dict[_BusyCores, list[int]]] = {}
        self._layouts: dict[tuple[Point, int], tuple[_BusyCores, list[_Group]]] = {}
        self._bests: dict[tuple[_Group, _BusyCores], int | None] = {}
        self._companions: set[tuple[int, Point]] = set()
        for launch in launches:
            self.learn(launch)

    def _layout(self, point: Point, workers: int) -> tuple[_BusyCores, list[_Group]]:
        """The cores of a point's first workers, and the group of each."""
        if (point, workers) not in self._layouts:
            cpus = self._binder.binding_of(point).cpus
            places = [(worker // len(cpus), self._cpus[cpus[worker % len(cpus)]]) for worker in range(workers)]
            self._layouts[point, workers] = (
                frozenset((node, cpu.number) for node, cpu in places),
                [_Group(point.settings.build.name, node, cpu.socket, (cpu.kind, cpu.grade)) for node, cpu in places],
            )
        return self._layouts[point, workers]

    def learn(self, launch: Launch) -> None:
        if launch.status != "ok" or not launch.calm:
            return
        if launch.baseline and (launch.launch, launch.baseline.point) not in self._companions:
            self._companions.add((launch.launch, launch.baseline.point))
            self.learn(launch.baseline)
        busy, groups = self._layout(launch.point, len(launch.calm.best_ns))
        quickest = dict(sorted(zip(groups, launch.calm.best_ns, strict=True), key=lambda pair: -pair[1]))
        for group, ns in quickest.items():
            bisect.insort(self._seen.setdefault(group, {}).setdefault(busy, []), ns)
        self._bests.clear()

    def _best(self, group: _Group, busy: _BusyCores) -> int | None:
        """Fewer busy cores are never slower, so a larger set's best counts too. That exposes a core which a
        neighbour has slowed from start to end."""
        if (group, busy) not in self._bests:
            known = (seen for cores, seen in self._seen.get(group, {}).items() if cores >= busy)
            self._bests[group, busy] = min((seen[int(_OUTLIER_SHARE * len(seen))] for seen in known), default=None)
        return self._bests[group, busy]

    def of(self, point: Point, workers: int) -> list[int]:
        """For each of the point's first workers. Empty until all are known."""
        busy, groups = self._layout(point, workers)
        bests = [best for group in groups if (best := self._best(group, busy))]
        return bests if len(bests) == workers else []

    def disturbances(self, launch: Launch) -> list[float]:
        """For each sample, the worst disturbance, as a multiple of what is allowed. Up to 1, the sample counts."""
        assert launch.calm
        bests = self.of(launch.point, len(launch.calm.best_ns))
        return [
            max(
                (max(ns / best for ns, best in zip(seen.readings_ns, bests, strict=True)) - 1) / SLOWEST_READING,
                seen.lost / MOST_LOST,
            )
            for seen in launch.calm.samples
        ]

    def calmest(self, launches: Sequence[Launch]) -> tuple[list[Launch], Conditions]:
        """Each is as calm as its calmest sample."""
        kept, conditions = calmest([min(self.disturbances(launch)) if launch.calm else None for launch in launches])
        return [launches[i] for i in kept], conditions
