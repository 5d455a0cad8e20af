"""Runs the launches that a folder still lacks, one at a time, and stores each before the next starts."""

import json
import os
import time
from collections.abc import Collection, Sequence
from contextlib import ExitStack, closing, nullcontext
from datetime import datetime, timezone

from montbench.base.console import warn
from montbench.base.errors import MontbenchError
from montbench.base.process import Outcome, Runner
from montbench.launch.neighbour import neighbour_on
from montbench.launch.patience import Patience
from montbench.launch.progress import SweepProgress
from montbench.launch.requests import Request, Requests
from montbench.launch.trial import try_own_engines
from montbench.launch.verify import Verdict, instructions_in, judge
from montbench.machine.launcher import mpi_environment, run_insisting
from montbench.machine.site import Site
from montbench.plan.schedule import Turn, discredits, is_discredited
from montbench.prediction.parameters import Measured
from montbench.prediction.platforms import prepare
from montbench.slurm.steps import stop_if_job_is_ending, was_signalled
from montbench.store.calm import BestReadings
from montbench.store.folder import RunFolder, StoredRun
from montbench.store.log import LaunchLog
from montbench.store.outputs import Outputs
from montbench.vocabulary.point import Point
from montbench.vocabulary.records import BAD, Launch

_SIGNAL_GRACE_SECONDS = 0.25
_MOST_TRIES = 3
_TRIED_AGAIN = "srun timed out without a word, and the second try is kept"
_LINGERED = "a process hung after printing its record, which is checked and kept"


def _record_of(outcome: Outcome) -> object:
    try:
        return json.loads(outcome.records[0]) if outcome.records else None
    except ValueError:
        return None


def _line(request: Request, turn: Turn, outcome: Outcome, verdict: Verdict) -> dict[str, object]:
    kept_as = "parameters" if request.point.is_probe else "record"
    return {
        "schema": 1,
        "point": request.point.model_dump(mode="json", exclude_none=True),
        "round": turn.round,
        **({"instructions": instructions_in(outcome)} if request.counts_instructions else {}),
        "profiled": request.profiled,
        "status": verdict.status,
        "reason": verdict.reason,
        "warning": verdict.warning,
        "command": request.shell_line,
        "ended": datetime.now(timezone.utc).isoformat(timespec="seconds"),
        "wall_seconds": round(outcome.seconds, 4),
        "load": round(os.getloadavg()[0], 2),
        "job_id": os.environ.get("SLURM_JOB_ID"),
        "rejected_record" if verdict.status in BAD else kept_as: _record_of(outcome),
    }


class Sweep:
    """A point that fails or answers wrongly gets no time, so its later launches are passed over. A probe that
    fails takes its runtime's other probes with it, and an own engine's wrong answer takes all that engine's points."""

    def __init__(self, runner: Runner, site: Site, folder: RunFolder, run: StoredRun, requests: Requests) -> None:
        self._runner, self._site, self._folder, self._requests = runner, site, folder, requests
        self._seed = run.spec.seed
        self._bests = BestReadings(run.machine, [*run.launches, *run.probes])
        self._patience = Patience(self._bests)
        self._progress = SweepProgress(len(run.launches))
        self._abandoned: set[object] = set()
        self._discredited: set[str] = set()
        self._warned: set[str] = set()
        self._has_stored = False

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
        """Those that are left once the own engines have been tried. A point that is ruled out gets one line."""
        points = (turn.point for turn in turns)
        for ruling in try_own_engines(
            self._runner, self._site, self._folder, points, self._seed, self._requests.timeout
        ):
            void = set(ruling.points)
            firsts = {(turn.point, turn.profiled): turn for turn in reversed(turns) if turn.point in void}
            for turn in firsts.values():
                line = _line(self._requests[turn], turn, Outcome(), ruling.verdict)
                self._store(line | {"command": ruling.command, "in_trial": True})
            turns = [turn for turn in turns if turn.point not in void]
        return list(turns)

    def launch_all(
        self, turns: Sequence[Turn], waiting: float, budget_left: float, casual: Collection[Point] = ()
    ) -> list[Launch]:
        """They may spend `waiting` seconds in all on waiting for calm, and the `casual` points little of that."""
        requests = [self._requests[turn] for turn in turns]
        self._patience.allow(waiting, requests, casual)
        self._progress.expect(requests, budget_left)
        launches = []
        for turn, request in zip(turns, requests, strict=True):
            fate = request.point.engine if request.point.is_probe else request
            is_void = fate in self._abandoned or is_discredited(turn.point, self._discredited)
            launch = None if is_void else self._launch(turn, request)
            self._patience.learn(request, launch)
            self._progress.finished(request, launch.wall_seconds if launch else None)
            if launch:
                launches.append(launch)
                self._warn_of(launch)
            if launch and launch.status in BAD:
                self._abandoned.add(fate)
        return launches

    def _warn_of(self, launch: Launch) -> None:
        if launch.status in BAD:
            warn(f"{launch.point}: {launch.reason}")
        elif launch.warning and launch.warning not in self._warned:
            self._warned.add(launch.warning)
            warn(f"{launch.point}: {launch.warning}. The report counts all such launches")

    def _launch(self, turn: Turn, request: Request) -> Launch:
        self._progress.starting(request)
        outcome, verdict = self._run_undisturbed(request)
        if outcome.lingered and not verdict.warning:
            verdict = verdict._replace(warning=_LINGERED)
        return self._store(_line(request, turn, outcome, verdict))

    def _store(self, line: dict[str, object]) -> Launch:
        launch = Launch.model_validate(line)
        if not self._has_stored:  # the figures and tables so far are about to be out of date
            Outputs(self._folder.path).remove()
            self._has_stored = True
        (self._probe_log if launch.point.is_probe else self._launch_log).append(line)
        self._discredited.update(discredits([launch]))
        return launch

    def _run_undisturbed(self, request: Request) -> tuple[Outcome, Verdict]:
        """A launch that was paused, or ended from outside, says nothing of its point, and runs again."""
        for _ in range(_MOST_TRIES):
            outcome = self._run(request)
            verdict = judge(request, outcome, self._site.machine)
            if verdict.status == "wrong" or not (outcome.was_paused or was_signalled(outcome)):
                break
        if outcome.code is None and not outcome.output + outcome.errors and "srun" in request.command:
            # srun may have been waiting for its controller all that time.
            verdict = judge(request, outcome := self._run(request), self._site.machine)
            verdict = verdict._replace(warning=verdict.warning or _TRIED_AGAIN * (verdict.status == "ok"))
        return outcome, verdict

    def _run(self, request: Request) -> Outcome:
        point = request.point
        if request.folder:
            try:
                prepare(request.folder, point, self._site.binaries, Measured(self._folder.read_probes(), self._bests))
            except MontbenchError as error:
                return Outcome(problem=f"could not start: {error}")
        environment = mpi_environment(request.variables) | self._patience.hint_for(request)
        with neighbour_on(request.seats.cpus[-1]) if point.settings.neighbour else nullcontext():
            outcome = run_insisting(self._runner, request.command, environment, request.limit, request.folder)
        if outcome.problem:
            # The signal that is stopping us may have reached the launch first. That is not its failure.
            time.sleep(_SIGNAL_GRACE_SECONDS)
            stop_if_job_is_ending(outcome)
        return outcome
