"""Questions to Slurm. A command that is missing, disabled or silent gives an empty answer."""

import math
import os
import re
from dataclasses import dataclass

from montbench.base.process import ask

_ENDED = frozenset(
    ("COMPLETED", "FAILED", "CANCELLED", "TIMEOUT", "PREEMPTED", "NODE_FAIL", "OUT_OF_MEMORY", "BOOT_FAIL", "DEADLINE")
)


@dataclass(frozen=True)
class JobState:
    name: str = ""
    detail: str = ""

    @property
    def is_active(self) -> bool:
        return bool(self.name) and self.name not in _ENDED


@dataclass(frozen=True)
class Partition:
    cores_per_node: int
    max_minutes: int | None


def _rows(*command: str, fields: int, seconds: float = 30) -> list[list[str]]:
    """Returns the lines with that many fields. Sites print banners round them."""
    unfiltered = {name: value for name, value in os.environ.items() if not re.match("SQUEUE_|SINFO_|SACCT_", name)}
    rows = [line.strip().split("|") for line in ask(command, seconds, unfiltered).splitlines()]
    return [row for row in rows if len(row) == fields]


def has_cluster() -> bool:
    """Slurm's commands may be installed with no cluster behind them."""
    return bool(_rows("sinfo", "--all", "--noheader", "--exact", "--format=%P|%X|%Y|%l", fields=4, seconds=2))


def is_preempted(job: str) -> bool:
    """A preempted job stays RUNNING for the partition's GraceTime."""
    return bool(re.search(r"\bPreemptTime=(?!None)\S", ask(["scontrol", "show", "job", job], 30)))


def job_state(job: str, cluster: str = "") -> JobState:
    which = ["--noheader", f"--jobs={job}", *([f"--clusters={cluster}"] if cluster else [])]
    in_queue = _rows("squeue", *which, "--all", "--states=all", "--format=%T|%r|%M|%l", fields=4)
    if in_queue:
        name, reason, elapsed, limit = in_queue[0]
        return JobState(name, f"waiting for: {reason}" if name == "PENDING" else f"used {elapsed} of {limit}")
    ended = _rows("sacct", *which, "--parsable2", "--allocations", "--format=State,Elapsed,Timelimit", fields=3)
    if ended:
        name, elapsed, limit = ended[0]
        return JobState(name.split()[0], f"used {elapsed} of {limit}")
    return JobState()


def minutes_of(text: str) -> int | None:
    """Reads Slurm's M, M:S, H:M:S, D-H, D-H:M or D-H:M:S, and rounds up. Returns None for anything else, such as
    "infinite"."""
    match = re.fullmatch(r"(?:(\d+)-)?(\d+(?::\d+){0,2})", text.strip())
    if not match:
        return None
    parts = [int(part) for part in match[2].split(":")]
    if match[1] is None and len(parts) < 3:
        parts.insert(0, 0)
    hours, minutes, seconds = [*parts, 0, 0][:3]
    return (int(match[1] or 0) * 24 + hours) * 60 + minutes + math.ceil(seconds / 60)


def partition(name: str | None) -> Partition | None:
    """Returns the named partition, or the default one."""
    flags = ("--all", "--noheader", "--exact", "--format=%P|%X|%Y|%l")
    for listed, sockets, cores, limit in _rows("sinfo", *flags, fields=4):
        wanted = listed.rstrip("*") in name.split(",") if name else listed.endswith("*")
        if wanted and (sockets + cores).isdigit():
            return Partition(int(sockets) * int(cores), minutes_of(limit))
    return None
