"""How long each launch may wait for calm cores, and what it is told of the earlier ones."""

import itertools
from collections.abc import Sequence

from montbench.launch.requests import Request
from montbench.store.calm import CalmJudge
from montbench.vocabulary.point import Point
from montbench.vocabulary.records import Launch

HINT_VARIABLE = "MONTBENCH_CALM_HINT"  # common/cli/calm/hint.h gives its form
_OVERBOOKING = 3  # most launches wait for much less than they may
_LEAST_SECONDS = 0.02
_ON_ONE_CORE = 0.25  # of the full wait budget. The time is better spent on teams, whose calm is rarer


class WaitBudget:
    """Shares out an allowance of time, so that a machine which is never calm still finishes."""

    def __init__(self, judge: CalmJudge) -> None:
        self.judge = judge
        self._workers: dict[Point, int] = {}  # an engine may use fewer than it is given
        self._allowance = self._claimed = 0.0
        self._has_teams = False

    def allow(self, seconds: float, requests: Sequence[Request]) -> None:
        """The launches that come next may wait so many seconds in all."""
        self._allowance = seconds
        self._has_teams = any(request.point.cores > 1 for request in requests)
        self._claimed = sum(map(self._claim, requests))

    def _claim(self, request: Request) -> float:
        return (request.wait_budget or 0) * (_ON_ONE_CORE if self._has_teams and request.point.cores == 1 else 1)

    def hint_for(self, request: Request) -> dict[str, str]:
        if request.wait_budget is None:
            return {}
        claim = self._claim(request)
        share = _OVERBOOKING * self._allowance * claim / max(self._claimed, claim)
        seconds = max(_LEAST_SECONDS, min(claim, share, self._allowance))
        point = request.point
        if not point.is_probe and not self.judge.is_calm_in_reach(point.cores):
            seconds = 0
        workers = max(self._workers.get(turn.point, point.cores) for turn in request.turns)
        references = itertools.groupby(self.judge.references(point, workers))
        groups = [f"{ns:.0f}x{len(list(alike))}" for ns, alike in references]
        solo = [f"{ns:.0f}" for ns in self.judge.references(point.on_one_core, 1)]
        return {HINT_VARIABLE: " ".join([f"{seconds * 1000:.0f}", *groups, *solo])}

    def learn(self, request: Request, lines: Sequence[Launch]) -> None:
        self._claimed -= self._claim(request)
        waited_ns = {}  # every line of a launch gives the whole launch's
        for line in lines:
            if line.calm:
                self.judge.learn(line)
                self._workers[line.point] = line.calm.workers
                waited_ns[line.launch] = line.calm.waited_ns
        self._allowance -= sum(waited_ns.values()) * 1e-9
