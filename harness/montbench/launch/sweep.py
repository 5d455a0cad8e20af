"""Runs the launches that a folder still lacks, one at a time, and stores each before the next starts."""

import json
import os
import time
from contextlib import closing
from datetime import datetime, timezone

from montbench.console import warn
from montbench.errors import MontbenchError
from montbench.launch.process import Outcome, Runner
from montbench.launch.progress import SweepProgress
from montbench.launch.verify import Verdict, instructions_in, judge
from montbench.machine.launcher import mpi_environment
from montbench.machine.site import Site
from montbench.plan.command import Request
from montbench.plan.schedule import Turn
from montbench.prediction.parameters import Measured
from montbench.prediction.platforms import prepare
from montbench.slurm.allocation import job_is_ending
from montbench.store.folder import RunFolder
from montbench.store.log import LaunchLog
from montbench.store.records import BAD

_SIGNAL_GRACE_SECONDS = 0.25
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


def _launch(runner: Runner, request: Request, site: Site, folder: RunFolder) -> Outcome:
    point = request.point
    if request.folder:
        try:
            prepare(request.folder, point, site.binaries, Measured(folder.read_probes()))
        except MontbenchError as error:
            return Outcome(problem=f"could not start: {error}")
    outcome = runner.run(request.command, mpi_environment() | dict(point.settings.env), request.limit, request.folder)
    if outcome.problem:
        # The signal that is stopping us may have reached the launch first. That is not its failure.
        time.sleep(_SIGNAL_GRACE_SECONDS)
        if job_is_ending():
            raise KeyboardInterrupt
    return outcome


def sweep(runner: Runner, queue: list[tuple[Turn, Request]], done: int, site: Site, folder: RunFolder) -> None:
    """A point that fails or answers wrongly gets no time, so its later launches are passed over. A probe that
    fails takes its runtime's other probes with it."""
    abandoned: set[object] = set()
    warned: set[str] = set()
    with (
        closing(LaunchLog(folder.launches_path)) as launches,
        closing(LaunchLog(folder.probes_path)) as probes,
        SweepProgress([request for _, request in queue], done) as progress,
    ):
        for turn, request in queue:
            fate = request.point.engine if request.point.is_probe else request
            if fate in abandoned:
                progress.finished(request, None)
                continue
            progress.starting(request)
            outcome = _launch(runner, request, site, folder)
            verdict = judge(request, outcome, site.machine)
            if outcome.lingered and not verdict.warning:
                verdict = verdict._replace(warning=_LINGERED)
            (probes if request.point.is_probe else launches).append(_line(request, turn, outcome, verdict))
            progress.finished(request, outcome.seconds)

            if verdict.status in BAD:
                abandoned.add(fate)
                warn(f"{request.point}: {verdict.reason}")
            elif verdict.warning and verdict.warning not in warned:
                warned.add(verdict.warning)
                warn(f"{request.point}: {verdict.warning}. The report counts all such launches")
