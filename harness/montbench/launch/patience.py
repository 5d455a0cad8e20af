"""How long each launch may wait for calm cores, and what it is told of the earlier ones."""

import itertools
from collections.abc import Collection, Sequence

from montbench.launch.requests import Request
from montbench.store.calm import BestReadings
from montbench.vocabulary.point import Point
from montbench.vocabulary.records import Launch

HINT_VARIABLE = "MONTBENCH_CALM_HINT"  # common/cli/calm/hint.h gives its form
_OVERBOOKING = 3  # most launches wait for much less than they may
_LEAST_SECONDS = 0.02
_CASUAL = 0.05  # of the full patience, for a point that has more calm launches than it needs


class Patience:
    """Shares out an allowance of time, so that a machine which is never calm still finishes."""

    def __init__(self, bests: BestReadings) -> None:
        self._bests = bests
        self._workers: dict[Point, int] = {}  # an engine may use fewer than it is given
        self._allowance = self._claimed = 0.0
        self._casual: Collection[Point] = ()

    def allow(self, seconds: float, requests: Sequence[Request], casual: Collection[Point] = ()) -> None:
        """For the launches that come next, in all."""
        self._allowance, self._casual = seconds, casual
        self._claimed = sum(map(self._claim, requests))

    def _claim(self, request: Request) -> float:
        return (request.patience or 0) * (_CASUAL if request.point in self._casual else 1)

    def hint_for(self, request: Request) -> dict[str, str]:
        if request.patience is None:
            return {}
        claim = self._claim(request)
        share = _OVERBOOKING * self._allowance * claim / max(self._claimed, claim)
        seconds = max(_LEAST_SECONDS, min(claim, share, self._allowance))
        bests = self._bests.of(request.point, self._workers.get(request.point, request.point.cores))
        groups = (f"{ns}x{len(list(workers))}" for ns, workers in itertools.groupby(bests))
        return {HINT_VARIABLE: " ".join([f"{seconds * 1000:.0f}", *groups])}

    def learn(self, request: Request, launch: Launch | None) -> None:
        """None for a launch that was passed over."""
        self._claimed -= self._claim(request)
        if launch and launch.calm:
            self._bests.learn(launch)
            self._workers[launch.point] = len(launch.calm.best_ns)
            self._allowance -= launch.calm.waited_ns * 1e-9
