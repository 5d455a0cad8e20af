"""A machine's parameters: what the probes measured, and what is assumed beyond their worker counts."""

import math
import statistics
from collections.abc import Iterable

from montbench.base.lists import grouped
from montbench.store.calm import CalmJudge
from montbench.vocabulary.point import Point, probe_point
from montbench.vocabulary.records import Launch, Parameters

_GROW_WITH_LOG_P = ("barrier_ns", "gather_ns", "runtime_barrier_ns", "region_ns")
_OF_LINK = ("ttu_ns", "message_ns", "g_ns", "l_ns", *_GROW_WITH_LOG_P)
_OF_CORES = ("ctu_ns", "single_ctu_ns", "row_ns", "add_ns")


def hops(cores: int) -> int:
    return max(1, math.ceil(math.log2(cores)))


class Measured:
    def __init__(self, probes: Iterable[Launch], judge: CalmJudge) -> None:
        by_point = grouped((launch for launch in probes if launch.status == "ok"), lambda launch: launch.point)
        chosen = {point: judge.calm_lines(launches) for point, launches in by_point.items()}
        results = {point: [x.parameters for x in kept if x.parameters] for point, (kept, _) in chosen.items()}
        self.conditions = {point: conditions for point, (_, conditions) in chosen.items()}
        self.launches = {point: len(of_point) for point, of_point in results.items()}
        self.medians: dict[Point, Parameters] = {}
        for point, of_point in results.items():
            # The same cores compute alike under either runtime, so both runtimes' probes tell their pace.
            twins = (other for other in results if (other.cores, other.settings) == (point.cores, point.settings))
            alike = [result for other in twins for result in results[other]]
            self.medians[point] = of_point[0].model_copy(
                update=_medians(of_point, _OF_LINK) | _medians(alike, _OF_CORES)
            )

    def nearest(self, point: Point) -> tuple[int, Parameters] | None:
        """Returns the closest measured worker count, and its parameters. A team needs a team's."""
        wanted = probe_point(point.engine.runtime, point.cores, point.settings)
        engines = {wanted.engine} if point.cores > 1 else {"omp:pshs", "mpi:pshs"}
        alike = [
            known
            for known in self.medians
            if known.engine in engines and known.settings == wanted.settings and (known.cores > 1 or point.cores == 1)
        ]
        if not alike:
            return None
        closest = min(
            alike, key=lambda known: (abs(math.log(known.cores / point.cores)), known.engine != wanted.engine)
        )
        return closest.cores, self.medians[closest]

    def of(self, point: Point) -> Parameters | None:
        """Beyond the measured counts, a transfer is assumed to cost the same, and a barrier to grow with log p."""
        nearest = self.nearest(point)
        if not nearest:
            return None
        cores, known = nearest
        growth = hops(point.cores) / hops(cores)
        return known.model_copy(update={name: getattr(known, name) * growth for name in _GROW_WITH_LOG_P})


def _medians(results: list[Parameters], names: Iterable[str]) -> dict[str, float]:
    return {name: statistics.median(getattr(result, name) for result in results) for name in names}
