"""Whether this process is inside a Slurm job, and what that job holds."""

import os
import re
import shutil
import socket

from montbench.slurm.query import job_state

# We place ranks ourselves. Under these, Slurm would confine a step, deal its ranks otherwise, or refuse it.
_CONFINE_A_STEP = re.compile(
    r"(SLURM|SRUN)_(CPUS_PER_TASK|TRES_PER_TASK|NTASKS_PER_(NODE|SOCKET|CORE)|DISTRIBUTION|EXACT|CPU_BIND\w*)"
)


def step_environment() -> dict[str, str]:
    """For srun, which a launcher may call in its turn."""
    environment = {name: value for name, value in os.environ.items() if not _CONFINE_A_STEP.fullmatch(name)}
    if "SLURM_JOB_ID" in environment:
        environment["SLURM_OVERLAP"] = "1"  # under `srun --pty bash`, a step would wait for that shell's CPUs
        environment["SRUN_EXPORT_ENV"] = environment["SLURM_EXPORT_ENV"] = "ALL"  # sbatch --export passes down
    return environment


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
