"""Runs the launches that a folder still lacks, one at a time, and stores each before the next starts."""

import itertools
import math
import os
import time
from collections.abc import Sequence
from contextlib import ExitStack, closing, nullcontext
from datetime import datetime, timezone

from montbench.base.console import warn
from montbench.base.errors import MontbenchError
from montbench.base.process import Outcome, RecordFile, Runner
from montbench.launch.neighbour import neighbour_on
from montbench.launch.progress import SweepProgress
from montbench.launch.requests import Request, Requests
from montbench.launch.trial import try_own_engines
from montbench.launch.verify import Record, Verdict, instructions_in, judge, records_by_place
from montbench.launch.wait_budget import WaitBudget
from montbench.machine.launcher import mpi_environment, run_insisting
from montbench.machine.site import Site
from montbench.plan.schedule import PlannedLaunch, Turn, wrong_own_engines
from montbench.plan.sharing import Member, baseline_of, timing_of
from montbench.prediction.parameters import Measured
from montbench.prediction.platforms import write_platform
from montbench.slurm.steps import stop_if_job_is_ending, was_signalled
from montbench.store.calm import CalmJudge
from montbench.store.folder import RunFolder, StoredRun
from montbench.store.log import LaunchLog
from montbench.store.outputs import Outputs
from montbench.vocabulary.point import Point
from montbench.vocabulary.records import BAD, Launch

_SIGNAL_GRACE_SECONDS = 0.25
_MOST_TRIES = 3
_SET_UP_NS = 10e6
_TRIED_AGAIN = "srun timed out without a word, and the second try is kept"
RAN_AGAIN_ALONE = "this point ran again alone, after this in a launch of several"
_LINGERED = "a process hung after writing its record, which is checked and kept"

Line = dict[str, object]


def _part(turn: Turn, verdict: Verdict, records: list[Record]) -> Line:
    """Returns what a line says of its point."""
    kept_as = "parameters" if turn.point.is_probe else "record"
    return {
        "schema": 1,
        "point": turn.point.model_dump(mode="json", exclude_none=True),
        "round": turn.round,
        "profiled": turn.profiled,
        **verdict._asdict(),
        "rejected_record" if verdict.status in BAD else kept_as: records[0] if records else None,
    }


def _with_warning(verdict: Verdict, warning: str) -> Verdict:
    return verdict if verdict.warning or verdict.status in BAD else verdict._replace(warning=warning)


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
        self._spec = run.spec
        self.judge = CalmJudge(run.machine, [*run.probes, *run.launches])
        self._wait_budget = WaitBudget(self.judge)
        self._progress = SweepProgress(run.launch_count)
        self._numbers = itertools.count(1 + max((line.launch for line in (*run.launches, *run.probes)), default=0))
        self._abandoned: set[object] = set()
        self._unfit = {line.point for line in run.launches if line.status in BAD}
        self._wrong_engines: set[str] = set()
        self._warned: set[str] = set()
        self._has_stored = False
        self._uncharged_seconds = 0.0
        self._cpu_time = time.process_time()
        self._seconds_left = math.inf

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
            self._runner, self._site, self._folder, points, self._spec.seed, self._requests.timeout
        ):
            void = set(ruling.points)
            firsts = {(turn.point, turn.profiled): turn for turn in reversed(turns) if turn.point in void}
            for turn in firsts.values():
                self._store([_part(turn, ruling.verdict, []) | {"command": ruling.command, "in_trial": True}])
            turns = [turn for turn in turns if turn.point not in void]
        return list(turns)

    def launch_all(
        self, launches: Sequence[PlannedLaunch], waiting: float, budget_left: float, stops_on_budget: bool = False
    ) -> list[Launch]:
        """They may spend `waiting` seconds in all on waiting for calm."""
        self._seconds_left = budget_left if stops_on_budget else math.inf
        requests = [self._requests.of(launch) for launch in launches]
        self._wait_budget.allow(waiting, requests)
        self._progress.expect(requests, budget_left)
        stored = []
        for planned in requests:
            if self._seconds_left <= 0:
                break
            turns = [
                turn
                for turn in planned.turns
                if _failure_key(turn) not in self._abandoned and turn.point.engine.alg.name not in self._wrong_engines
            ]
            lines = []
            if turns:
                self._progress.starting(planned)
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
        lines = self._try(request)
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
            if self._seconds_left > 0:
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
        tried = self._try(self._requests.alone(member.turn), f"{RAN_AGAIN_ALONE}: {earlier['reason']}")
        return next(iter(tried.values()))

    def _try(self, request: Request, warning: str = "") -> dict[Member, Line]:
        """Returns each member's line."""
        outcome, verdicts = self._run_undisturbed(request)
        self._uncharged_seconds += outcome.seconds
        warning = _LINGERED if outcome.lingered else warning
        records = records_by_place(outcome)
        parts: dict[Point, Line] = {}
        for place, (member, verdict) in enumerate(zip(request.members, verdicts, strict=True)):
            parts[member.turn.point] = _part(member.turn, _with_warning(verdict, warning), records.get(place, []))
        by_timing = {timing_of(self._spec, point): part for point, part in parts.items()}
        lines = {}
        for member in request.members:
            part = parts[member.turn.point]
            line = lines[member] = part | {"command": self._requests.alone(member.turn).shell_line}
            if request.counts_instructions:
                line["instructions"] = instructions_in(outcome)
            baseline = None
            if len(parts) > 1:
                baseline = by_timing.get(timing_of(self._spec, baseline_of(self._spec, member.turn.point)))
            if baseline and baseline is not part and baseline["status"] == part["status"] == "ok":
                line["baseline"] = baseline
        return lines

    def _own_seconds(self) -> float:
        """Returns the harness's work since the last call. It is CPU time, so that Ctrl-Z spends no budget."""
        before, self._cpu_time = self._cpu_time, time.process_time()
        return self._cpu_time - before

    def _store(self, parts: list[Line]) -> list[Launch]:
        """Stores the lines of one launch in one write. They share all the time spent since the last write."""
        seconds = self._uncharged_seconds + self._own_seconds()
        self._uncharged_seconds = 0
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
        self._seconds_left -= sum(launch.wall_seconds for launch in launches)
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

    def _run_undisturbed(self, request: Request) -> tuple[Outcome, list[Verdict]]:
        """A launch that was paused, or ended from outside, says nothing of its points, and runs again."""

        def tried() -> tuple[Outcome, list[Verdict]]:
            outcome = self._run(request)
            return outcome, judge(request, outcome, self._site.machine, self._requests.binder)

        for _ in range(_MOST_TRIES):
            outcome, verdicts = tried()
            if any(verdict.status == "wrong" for verdict in verdicts) or not (
                outcome.was_paused or was_signalled(outcome)
            ):
                break
        if outcome.code is None and not outcome.output + outcome.errors and "srun" in request.command:
            outcome, verdicts = tried()  # srun may have been waiting for its controller all that time
            verdicts = [_with_warning(verdict, _TRIED_AGAIN) for verdict in verdicts]
        return outcome, verdicts

    def _run(self, request: Request) -> Outcome:
        point = request.point
        if request.folder:
            try:
                write_platform(
                    request.folder, point, self._site.binaries, Measured(self._folder.read_probes(), self.judge)
                )
            except MontbenchError as error:
                return Outcome(problem=f"could not start: {error}")
        environment = mpi_environment(request.variables) | self._wait_budget.hint_for(request)
        records = RecordFile(self._folder.records_path, len(request.members))
        with neighbour_on(request.binding.cpus[-1]) if point.settings.neighbour else nullcontext():
            outcome = run_insisting(self._runner, request.command, environment, request.limit, request.folder, records)
        if outcome.problem:
            # The signal that is stopping us may have reached the launch first. That is not its failure.
            time.sleep(_SIGNAL_GRACE_SECONDS)
            stop_if_job_is_ending(outcome)
        return outcome
