"""montbench status"""

import argparse
import shlex

from montbench.base.console import out
from montbench.base.errors import UsageError
from montbench.base.wording import duration
from montbench.scheduling.remaining import Remaining, remaining
from montbench.slurm.query import JobState, job_state
from montbench.store.folder import RunFolder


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


def _time_left(to_do: Remaining) -> str:
    parts = []
    if to_do.launches:
        parts.append(f"about {duration(to_do.seconds)} of launches")
    if to_do.extra_seconds:
        parts.append(f"up to {duration(to_do.extra_seconds)} of extra rounds")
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
    run = folder.read()
    to_do, done = remaining(run), run.launch_count
    total = done + to_do.launches
    out.print(f"Launches: {done:,} of {total:,} done ({done * 100 // max(1, total)}%)")
    if run.bad_lines:
        out.print(f"Launches that failed or were wrong: {run.bad_lines:,}. summary.csv gives the reasons")
        out.print("To launch those that failed again, resume with --retry")
    report = folder.path / "report.html"
    if not to_do.is_done:
        left = _time_left(to_do)
        out.print(f"State: in progress, with {left}" if going else f"State: stopped, with {left}. {to_go_on}")
        out.print(f"For the figures so far: montbench report {quoted}")
    elif going:
        out.print("State: drawing the report")
    else:
        out.print("State: finished. " + (f"Report: {report}" if report.exists() else f"Run: montbench report {quoted}"))


def main(arguments: argparse.Namespace) -> int:
    show_status(RunFolder(arguments.folder))
    return 0
