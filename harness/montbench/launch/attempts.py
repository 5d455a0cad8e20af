"""Starts one launch, has it judged, and makes a line of the log for each of its points."""

import time
from contextlib import nullcontext

from montbench.base.errors import MontbenchError
from montbench.base.process import Outcome, RecordFile, Runner
from montbench.launch.neighbour import neighbour_on
from montbench.launch.requests import Request, Requests
from montbench.launch.verify import Record, Verdict, instructions_in, judge, records_by_place
from montbench.launch.wait_budget import WaitBudget
from montbench.machine.launcher import mpi_environment, run_insisting
from montbench.machine.site import Site
from montbench.plan.schedule import Turn
from montbench.plan.sharing import Member, baseline_of, timing_of
from montbench.prediction.parameters import Measured
from montbench.prediction.platforms import write_platform
from montbench.slurm.steps import stop_if_job_is_ending, was_signalled
from montbench.store.folder import RunFolder
from montbench.vocabulary.point import Point
from montbench.vocabulary.records import BAD

_SIGNAL_GRACE_SECONDS = 0.25
_MOST_TRIES = 3
_TRIED_AGAIN = "srun timed out without a word, and the second try is kept"
_LINGERED = "a process hung after writing its record, which is checked and kept"

Line = dict[str, object]


def line_of(turn: Turn, verdict: Verdict, records: list[Record]) -> Line:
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


class Attempts:
    def __init__(
        self, runner: Runner, site: Site, folder: RunFolder, requests: Requests, wait_budget: WaitBudget
    ) -> None:
        self._runner, self._site, self._folder, self._requests = runner, site, folder, requests
        self._wait_budget = wait_budget
        self._seconds = 0.0

    def take_seconds(self) -> float:
        """Returns how long the launches since the last call have taken."""
        seconds, self._seconds = self._seconds, 0.0
        return seconds

    def lines_of(self, request: Request, warning: str = "") -> dict[Member, Line]:
        """Returns each member's line."""
        outcome, verdicts = self._run_undisturbed(request)
        self._seconds += outcome.seconds
        warning = _LINGERED if outcome.lingered else warning
        spec, records = self._requests.spec, records_by_place(outcome)
        parts: dict[Point, Line] = {}
        for place, (member, verdict) in enumerate(zip(request.members, verdicts, strict=True)):
            parts[member.turn.point] = line_of(member.turn, _with_warning(verdict, warning), records.get(place, []))
        by_timing = {timing_of(spec, point): part for point, part in parts.items()}
        lines = {}
        for member in request.members:
            part = parts[member.turn.point]
            line = lines[member] = part | {"command": self._requests.alone(member.turn).shell_line}
            if request.counts_instructions:
                line["instructions"] = instructions_in(outcome)
            baseline = None
            if len(parts) > 1:
                baseline = by_timing.get(timing_of(spec, baseline_of(spec, member.turn.point)))
            if baseline and baseline is not part and baseline["status"] == part["status"] == "ok":
                line["baseline"] = baseline
        return lines

    def _run_undisturbed(self, request: Request) -> tuple[Outcome, list[Verdict]]:
        """A launch that was paused, or ended from outside, says nothing of its points, and runs again."""
        for _ in range(_MOST_TRIES):
            outcome, verdicts = self._run_and_judge(request)
            was_disturbed = outcome.was_paused or was_signalled(outcome)
            if not was_disturbed or any(verdict.status == "wrong" for verdict in verdicts):
                break
        timed_out_silently = outcome.code is None and not (outcome.lingered or outcome.output or outcome.errors)
        if timed_out_silently and "srun" in request.command:  # it may have been waiting for its controller
            outcome, verdicts = self._run_and_judge(request)
            verdicts = [_with_warning(verdict, _TRIED_AGAIN) for verdict in verdicts]
        return outcome, verdicts

    def _run_and_judge(self, request: Request) -> tuple[Outcome, list[Verdict]]:
        outcome = self._run(request)
        return outcome, judge(request, outcome, self._site.machine, self._requests.binder)

    def _run(self, request: Request) -> Outcome:
        point = request.point
        if request.folder:
            measured = Measured(self._folder.read_probes(), self._wait_budget.judge)
            try:
                write_platform(request.folder, point, self._site.binaries, measured)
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
