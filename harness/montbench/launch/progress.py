"""Progress and time left. It draws only between launches, so it never competes with one."""

import time
from collections import Counter
from collections.abc import Sequence

from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn

from montbench.base.console import err
from montbench.base.wording import duration
from montbench.launch.requests import Request

_SECONDS_BETWEEN_LINES = 10  # in a log file
_SECONDS_BETWEEN_FRAMES = 0.1  # on a terminal


def _work_of(request: Request) -> object:
    return frozenset((turn.point, turn.profiled) for turn in request.turns)


class SweepProgress:
    """A request that has run once is expected to take as long again. The rest scale their estimates."""

    def __init__(self, already_done: int) -> None:
        self._left: Counter[object] = Counter()
        self._estimates: dict[object, float] = {}
        self._budget_left = 0.0
        self._took: dict[object, float] = {}
        self._done = self._total = already_done
        self._shown_at = -float("inf")
        columns = BarColumn(20), MofNCompleteColumn(), TextColumn("{task.description}", markup=False)
        self._bar = Progress(*columns, console=err, auto_refresh=False, transient=True, disable=not err.is_terminal)
        self._task = self._bar.add_task("", total=self._total)

    def __enter__(self) -> "SweepProgress":
        if err.is_terminal:
            self._bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        if err.is_terminal:
            self._bar.stop()

    def expect(self, queue: Sequence[Request], budget_left: float) -> None:
        self._left.update(map(_work_of, queue))
        self._estimates.update((_work_of(request), request.seconds) for request in queue)
        self._total += sum(not request.point.is_probe for request in queue)
        self._budget_left = budget_left

    def seconds_left(self) -> float:
        estimated = sum(self._estimates[work] for work in self._took)
        pace = (sum(self._took.values()) + 1) / (estimated + 1)
        return sum(count * self._took.get(work, self._estimates[work] * pace) for work, count in self._left.items())

    def starting(self, request: Request) -> None:
        pause = _SECONDS_BETWEEN_FRAMES if err.is_terminal else _SECONDS_BETWEEN_LINES
        if time.monotonic() + request.seconds < self._shown_at + pause:
            return
        self._shown_at = time.monotonic()
        sure = self.seconds_left()
        left = f"up to {duration(self._budget_left)}" if self._budget_left > sure else f"about {duration(sure)}"
        text = f"{left} left; {request}"
        if err.is_terminal:
            self._bar.update(self._task, completed=self._done, total=self._total, description=text, refresh=True)
        else:
            err.print(f"[{self._done}/{self._total}] {text}")

    def finished(self, request: Request, seconds: float | None) -> None:
        """No time for a launch that was passed over."""
        self._done += not request.point.is_probe
        self._left[_work_of(request)] -= 1
        if seconds is not None:
            self._took[_work_of(request)] = seconds
            self._budget_left -= seconds
