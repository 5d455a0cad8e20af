"""Whether this process is inside a Slurm job, and what that job holds."""

import os
import re
import shutil
import socket

from montbench.slurm.query import job_state


def in_allocation() -> bool:
    """On a compute node of a job. The shell that salloc opens has a job too, but may be on the login node."""
    return "SLURM_JOB_ID" in os.environ and "SLURMD_NODENAME" in os.environ


def allocated_nodes() -> int:
    count = os.environ.get("SLURM_JOB_NUM_NODES", "")
    return int(count) if in_allocation() and count.isdigit() else 1


def looks_like_login_node() -> bool:
    if in_allocation():
        return False
    return bool(re.search("login|frontend", socket.gethostname(), re.IGNORECASE) or shutil.which("sbatch"))


def job_is_ending() -> bool:
    """Slurm ends a job's steps before it signals the batch script, so a launch can die first."""
    return in_allocation() and job_state(os.environ["SLURM_JOB_ID"]).name not in ("RUNNING", "")
