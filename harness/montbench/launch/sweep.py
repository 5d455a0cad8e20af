"""Runs the launches that a folder still lacks, one at a time, and stores each before the next starts."""

import itertools
import os
import time
from collections.abc import Sequence
from contextlib import ExitStack, closing
from datetime import datetime, timezone

from montbench.base.console import warn
from montbench.base.process import Runner
from montbench.launch.attempts import Attempts, Line, line_of
from montbench.launch.progress import SweepProgress
from montbench.launch.requests import Request, Requests
from montbench.launch.trial import try_own_engines
from montbench.launch.wait_budget import WaitBudget
from montbench.machine.site import Site
from montbench.plan.schedule import Turn, wrong_own_engines
from montbench.plan.sharing import Member
from montbench.store.calm import CalmJudge
from montbench.store.folder import RunFolder, StoredRun
from montbench.store.log import LaunchLog
from montbench.store.outputs import Outputs
from montbench.vocabulary.records import BAD, Launch

_SET_UP_NS = 10e6
RAN_AGAIN_ALONE = "this point ran again alone, after this in a launch of several"


def _failed_without_a_word(line: Line) -> bool:
    record = line.get("rejected_record")
    has_own_reason = isinstance(record, dict) and record.get("status") == "failed"
    return line["status"] == "failed" and not has_own_reason


def _ns_taken(line: Launch) -> float:
    """Returns roughly the time that a point took of its launch, with the samples that were set aside."""
    if not line.record:
        return _SET_UP_NS
    samples = line.record.samples_ns
    return _SET_UP_NS + (1 + (line.calm.attempts if line.calm else len(samples))) * min(samples)


def _failure_key(turn: Turn | Launch) -> object:
    """After a failure, the later turns that have the same key are passed over."""
    return turn.point.engine if turn.point.is_probe else (turn.point, turn.profiled)


class Sweep:
    """A point that fails or answers wrongly gets no time, so its later turns are passed over. A probe that
    fails takes its runtime's other probes with it, and an own engine's wrong answer takes all that engine's points."""

    def __init__(self, runner: Runner, site: Site, folder: RunFolder, run: StoredRun, requests: Requests) -> None:
        self._runner, self._site, self._folder, self._requests = runner, site, folder, requests
        self.judge = CalmJudge(run.machine, [*run.probes, *run.launches])
        self._wait_budget = WaitBudget(self.judge)
        self._attempts = Attempts(runner, site, folder, requests, self._wait_budget)
        self._progress = SweepProgress(run.launch_count)
        self._numbers = itertools.count(1 + max((line.launch for line in (*run.launches, *run.probes)), default=0))
        self._abandoned: set[object] = set()
        self._unfit = {line.point for line in run.launches if line.status in BAD}
        self._wrong_engines: set[str] = set()
        self._warned: set[str] = set()
        self._has_stored = False
        self._cpu_time = time.process_time()
        self.budget_left = run.seconds_left
        self._stops_on_budget = False

    def __enter__(self) -> "Sweep":
        with ExitStack() as stack:
            self._launch_log = stack.enter_context(closing(LaunchLog(self._folder.launches_path)))
            self._probe_log = stack.enter_context(closing(LaunchLog(self._folder.probes_path)))
            stack.enter_context(self._progress)
            self._open = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._open.close()

    def after_trials(self, turns: Sequence[Turn]) -> list[Turn]:
        """Tries the own engines, and returns the turns that are left. A point that is ruled out gets one line."""
        points = (turn.point for turn in turns)
        for ruling in try_own_engines(
            self._runner, self._site, self._folder, points, self._requests.spec.seed, self._requests.timeout
        ):
            void = set(ruling.points)
            firsts = {(turn.point, turn.profiled): turn for turn in reversed(turns) if turn.point in void}
            for turn in firsts.values():
                self._store([line_of(turn, ruling.verdict, []) | {"command": ruling.command, "in_trial": True}])
            turns = [turn for turn in turns if turn.point not in void]
        return list(turns)

    def expect(self, requests: Sequence[Request], budget_left: float, stops_on_budget: bool = False) -> None:
        """Announces the launches that launch_all will get next, in one call or in several."""
        self.budget_left, self._stops_on_budget = budget_left, stops_on_budget
        self._progress.expect(requests)

    @property
    def _is_out_of_time(self) -> bool:
        return self._stops_on_budget and self.budget_left <= 0

    def launch_all(self, requests: Sequence[Request], waiting: float) -> list[Launch]:
        """They may spend `waiting` seconds in all on waiting for calm."""
        self._wait_budget.allow(waiting, requests)
        stored = []
        for planned in requests:
            if self._is_out_of_time:
                break
            turns = [
                turn
                for turn in planned.turns
                if _failure_key(turn) not in self._abandoned and turn.point.engine.alg.name not in self._wrong_engines
            ]
            lines = []
            if turns:
                self._progress.starting(planned, self.budget_left, self._stops_on_budget)
                lines = self._launch(self._requests.of(turns, self._unfit))
            self._wait_budget.learn(planned, lines)
            self._progress.finished(planned, sum(line.wall_seconds for line in lines) if lines else None)
            for line in lines:
                self._warn_of(line)
            stored += lines
        return stored

    def _warn_of(self, launch: Launch) -> None:
        if launch.status in BAD:
            warn(f"{launch.point}: {launch.reason}")
        elif launch.warning and launch.warning not in self._warned:
            self._warned.add(launch.warning)
            warn(f"{launch.point}: {launch.warning}. The report counts all such launches")

    def _launch(self, request: Request) -> list[Launch]:
        """Runs a launch and stores its lines. A launch of several points cannot say which of them made it fail, so
        those run again alone, unless the binary itself has said why."""
        lines = self._attempts.lines_of(request)
        if request.point.engine.is_own:  # it may have written over its companion's memory
            lines = {member: line for member, line in lines.items() if not member.is_companion}
        rechecked = self._recheck_wrong_answers(lines)
        kept, failed = [], []
        for member, line in lines.items():
            if member in rechecked or (member.is_companion and line["status"] != "wrong"):
                continue
            if _failed_without_a_word(line) and len(request.members) > 1:
                failed.append(member)
            else:
                kept.append(line)
        stored = self._store(kept) if kept else []
        for member, line in rechecked.items():
            if not member.is_companion or line["status"] == "wrong":
                stored += self._store([line])
        for member in failed:
            if not self._is_out_of_time:
                stored += self._store([self._try_alone(member, lines[member])])
        return stored

    def _recheck_wrong_answers(self, lines: dict[Member, Line]) -> dict[Member, Line]:
        """One wrong point may have spoilt the others, so each runs again alone. If none is wrong then, this returns
        nothing, and the wrong answers stand."""
        wrong = [member for member, line in lines.items() if line["status"] == "wrong"]
        if len(wrong) < 2:
            return {}
        alone = {member: self._try_alone(member, lines[member]) for member in wrong}
        return alone if any(line["status"] == "wrong" for line in alone.values()) else {}

    def _try_alone(self, member: Member, earlier: Line) -> Line:
        tried = self._attempts.lines_of(self._requests.alone(member.turn), f"{RAN_AGAIN_ALONE}: {earlier['reason']}")
        return next(iter(tried.values()))

    def _own_seconds(self) -> float:
        """Returns the harness's work since the last call. It is CPU time, so that Ctrl-Z spends no budget."""
        before, self._cpu_time = self._cpu_time, time.process_time()
        return self._cpu_time - before

    def _store(self, parts: list[Line]) -> list[Launch]:
        """Stores the lines of one launch in one write. They share all the time spent since the last write."""
        seconds = self._attempts.take_seconds() + self._own_seconds()
        common = {
            "launch": next(self._numbers),
            "ended": datetime.now(timezone.utc).isoformat(timespec="seconds"),
            "load": round(os.getloadavg()[0], 2),
            "job_id": os.environ.get("SLURM_JOB_ID"),
        }
        own_engines = self._site.machine.declarations
        taken = [_ns_taken(Launch.model_validate(part, context=own_engines)) for part in parts]
        shares = (round(seconds * ns / sum(taken), 5) for ns in taken)
        lines = [part | common | {"wall_seconds": share} for part, share in zip(parts, shares, strict=True)]
        launches = [Launch.model_validate(line, context=own_engines) for line in lines]
        self.budget_left = max(0, self.budget_left - sum(launch.wall_seconds for launch in launches))
        if not self._has_stored:  # the figures and tables so far are about to be out of date
            Outputs(self._folder.path).remove()
            self._has_stored = True
        (self._probe_log if launches[0].point.is_probe else self._launch_log).append(lines)
        self._wrong_engines.update(wrong_own_engines(launches))
        for launch in launches:
            if launch.status in BAD:
                self._abandoned.add(_failure_key(launch))
                self._unfit.add(launch.point)
        return launches
