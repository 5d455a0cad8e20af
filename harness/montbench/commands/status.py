"""montbench status"""

import argparse
import shlex
from dataclasses import dataclass

from montbench.analysis.results import Results
from montbench.base.console import out
from montbench.base.errors import UsageError
from montbench.base.wording import duration
from montbench.machine.binding import Binder
from montbench.plan.sharing import plan_launches, planned_seconds
from montbench.scheduling.rounds import next_turns
from montbench.slurm.query import JobState, job_state
from montbench.store.folder import RunFolder, StoredRun
from montbench.vocabulary.records import BAD


@dataclass(frozen=True)
class Progress:
    stored: int
    missing: int
    bad: int
    seconds_left: float
    extra_seconds: float
    """Extra rounds may still take this long."""


def extra_seconds(run: StoredRun, for_missing: float) -> float:
    """Returns what is left of the budget after the missing launches, if anything may want it."""
    return max(0, run.seconds_left - for_missing) if for_missing or next_turns(Results(run)) else 0


def progress_of(folder: RunFolder) -> Progress:
    run = folder.read()
    missing = [] if run.is_out_of_time else plan_launches(run.spec, run.missing_turns())
    binder = Binder(run.machine)
    took = {(line.point, line.profiled): line.wall_seconds for line in run.launches}
    left = 0.0
    for planned in missing:
        shares = [took.get((turn.point, turn.profiled), 0) for turn in planned]
        left += sum(shares) if all(shares) else planned_seconds(run.spec, run.machine, binder, planned)
    left = min(left, run.seconds_left) if run.spec.strict_budget else left
    bad = sum(launch.status in BAD for launch in run.launches)
    return Progress(run.launch_count, len(missing), bad, left, extra_seconds(run, left))


def _show_job(folder: RunFolder) -> JobState:
    jobs = folder.read_jobs()
    if not jobs:
        return JobState()
    state = job_state(jobs[-1].id, jobs[-1].cluster)
    text = f"{state.name} ({state.detail})" if state.name else "not in the queue, and Slurm has no record of its end"
    out.print(f"Job {jobs[-1].id}: {text}")
    log = folder.path / f"slurm-{jobs[-1].id}.out"
    if log.exists():
        out.print(f"Log: {log}")
    return state


def _time_left(progress: Progress) -> str:
    parts = []
    if progress.missing:
        parts.append(f"about {duration(progress.seconds_left)} of launches")
    if progress.extra_seconds:
        parts.append(f"up to {duration(progress.extra_seconds)} of extra rounds")
    return f"{' and '.join(parts)} left"


def show_status(folder: RunFolder) -> None:
    if not folder.spec_path.exists():
        raise UsageError(f"{folder.path} is not a run folder: it has no spec.toml")
    state = _show_job(folder)
    going = state.is_active or folder.is_being_written()
    quoted = shlex.quote(str(folder.path))
    command = folder.read_command()
    to_go_on = f"To go on: {command.line(folder.path)}"
    if command.verb == "submit" and not (going or folder.has_started or folder.read_jobs()):
        out.print("sbatch did not accept the job. Correct the options after -- if they were the cause")
    if not folder.has_started:
        out.print("State: " + ("waiting to start" if going else f"stopped before its first launch. {to_go_on}"))
        return
    progress = progress_of(folder)
    total = progress.stored + progress.missing
    out.print(f"Launches: {progress.stored:,} of {total:,} done ({progress.stored * 100 // max(1, total)}%)")
    if progress.bad:
        out.print(f"Launches that failed or were wrong: {progress.bad:,}. summary.csv gives the reasons")
        out.print("To launch those that failed again, resume with --retry")
    report = folder.path / "report.html"
    if progress.missing or progress.extra_seconds:
        left = _time_left(progress)
        out.print(f"State: in progress, with {left}" if going else f"State: stopped, with {left}. {to_go_on}")
        out.print(f"For the figures so far: montbench report {quoted}")
    elif going:
        out.print("State: drawing the report")
    else:
        out.print("State: finished. " + (f"Report: {report}" if report.exists() else f"Run: montbench report {quoted}"))


def main(arguments: argparse.Namespace) -> int:
    show_status(RunFolder(arguments.folder))
    return 0
