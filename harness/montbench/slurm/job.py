"""A sweep as a batch job: what to ask for, its script, and sending it."""

import argparse
import math
import os
import re
import shlex
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import jinja2
from pydantic import BaseModel

from montbench.base.errors import MontbenchError
from montbench.base.process import Runner
from montbench.base.resources import ENTRY_POINT
from montbench.base.wording import duration
from montbench.slurm.allocation import submission_environment

SCRIPT_NAME = "job.sbatch"
_SAFETY_FACTOR = 2  # the estimate comes from the login node's pace
_SPARE_MINUTES = 5  # for starting up, and for drawing the report


class Job(BaseModel):
    id: str
    cluster: str = ""


@dataclass(frozen=True)
class Booking:
    nodes: int
    cores_per_node: int
    launches: int
    seconds: float
    extra_seconds: float
    """Waiting for calm and extra rounds take at most this long. They are bounded by the clock, and so need no
    margin."""
    max_minutes: int | None
    chosen_minutes: int | None

    @property
    def minutes(self) -> int:
        wanted = math.ceil((_SAFETY_FACTOR * self.seconds + self.extra_seconds) / 60) + _SPARE_MINUTES
        return self.chosen_minutes or min(wanted, self.max_minutes or wanted)

    @property
    def jobs_needed(self) -> int:
        return math.ceil(self.seconds / 60 / self.minutes)

    def __str__(self) -> str:
        cores = self.nodes * self.cores_per_node
        extra = f"Waiting for calm, and any extra rounds, may add up to {duration(self.extra_seconds)}. "
        return (
            f"Estimate: {self.launches:,} launches in about {duration(self.seconds)} on {self.nodes} x "
            f"{self.cores_per_node} cores, or {cores * self.seconds / 3600:.3g} core-hours. "
            f"{extra if self.extra_seconds else ''}"
            f"The time limit of {self.minutes} min allows {cores * self.minutes / 60:.3g}."
        )


def known_options(sbatch_options: Sequence[str]) -> argparse.Namespace:
    """Picks the few of the user's sbatch options that change the estimate or the script. sbatch judges them all."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    for flags in (("-p", "--partition"), ("-t", "--time"), ("-N", "--nodes")):
        parser.add_argument(*flags, nargs="?")
    parser.add_argument("--mem", "--mem-per-cpu", "--mem-per-gpu", nargs="?")
    parser.set_defaults(mem=os.environ.get("SBATCH_MEM_PER_CPU") or os.environ.get("SBATCH_MEM_PER_GPU"))
    parser.set_defaults(partition=os.environ.get("SBATCH_PARTITION"), time=os.environ.get("SBATCH_TIMELIMIT"))
    return parser.parse_known_args(sbatch_options)[0]


def script(folder: Path, booking: Booking, run_flags: Sequence[str], sbatch_options: Sequence[str]) -> str:
    """Users' text appears only as quoted shell words, never in an #SBATCH line."""
    templates = jinja2.Environment(loader=jinja2.PackageLoader("montbench.slurm", ""), keep_trailing_newline=True)
    templates.filters["quote"] = lambda value: shlex.quote(str(value))
    return templates.get_template("job.sbatch.j2").render(
        booking=booking,
        time=f"{booking.minutes // 60:02}:{booking.minutes % 60:02}:00",
        takes_all_memory=not known_options(sbatch_options).mem,  # sbatch refuses two ways to ask for memory
        folder=folder,
        python=sys.executable,
        entry_point=ENTRY_POINT,
        flags=run_flags,
    )


def sbatch_command(folder: Path, sbatch_options: Sequence[str]) -> list[str]:
    # Slurm expands % in a log's name, and expands nothing in a name that has a backslash.
    log = str(folder).replace("%", "%%") + "/slurm-%j.out"
    if "\\" in log:
        log = str(folder).replace("\\", "\\\\") + "/slurm.out"
    # The binaries need the modules that built them, and a site may make --export=NONE the default.
    return ["sbatch", "--parsable", f"--output={log}", "--export=ALL", *sbatch_options, str(folder / SCRIPT_NAME)]


def send(command: Sequence[str]) -> Job:
    with Runner() as runner:
        done = runner.run(command, submission_environment(), starts_a_job=True)
    # Sites print banners round the id, and a federation appends ";cluster".
    ids = re.findall(r"^\s*(?:Submitted batch job )?(\d+)(?:;(\S+))?\s*$", done.output, re.MULTILINE)
    if done.problem or not ids:
        message = (done.errors + done.output).strip() or done.problem
        raise MontbenchError(f"sbatch {'rejected the job' if done.problem else 'gave no job id'}:\n{message}")
    return Job(id=ids[-1][0], cluster=ids[-1][1])
