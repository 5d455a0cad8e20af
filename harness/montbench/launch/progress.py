"""Progress and time left. It draws only between launches, so it never competes with one."""

import time
from collections.abc import Sequence

from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn

from montbench.base.console import err
from montbench.base.wording import duration
from montbench.launch.requests import Request

_SECONDS_BETWEEN_LINES = 10  # in a log file
_SECONDS_BETWEEN_FRAMES = 0.1  # on a terminal


class SweepProgress:
    """It scales the remaining estimates by how far off the earlier ones were."""

    def __init__(self, already_done: int) -> None:
        self._to_come = 0.0
        self._estimated = self._took = 1.0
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

    def expect(self, queue: Sequence[Request]) -> None:
        self._to_come += sum(request.seconds for request in queue)
        self._total += sum(not request.point.is_probe for request in queue)

    def starting(self, request: Request, budget_left: float, stops_on_budget: bool) -> None:
        pause = _SECONDS_BETWEEN_FRAMES if err.is_terminal else _SECONDS_BETWEEN_LINES
        if time.monotonic() + request.seconds < self._shown_at + pause:
            return
        self._shown_at = time.monotonic()
        expected = self._to_come * self._took / self._estimated
        if stops_on_budget or budget_left > expected:
            left = f"up to {duration(budget_left)}"
        else:
            left = f"about {duration(expected)}"
        text = f"{left} left; {request}"
        if err.is_terminal:
            self._bar.update(self._task, completed=self._done, total=self._total, description=text, refresh=True)
        else:
            err.print(f"[{self._done}/{self._total}] {text}")

    def finished(self, request: Request, seconds: float | None) -> None:
        """`seconds` is None for a launch that was passed over."""
        self._done += not request.point.is_probe
        self._to_come -= request.seconds
        if seconds is not None:
            self._estimated += request.seconds
            self._took += seconds
