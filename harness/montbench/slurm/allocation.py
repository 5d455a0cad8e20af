"""Whether this process is inside a Slurm job, and what that job holds."""

import contextlib
import os
import re
import socket
import time
from collections.abc import Iterator

from montbench.slurm.query import has_cluster, is_preempted, job_state
from montbench.vocabulary.values import CLOCK_REQUEST

# We place ranks ourselves. Under these, Slurm would confine a step, deal its ranks otherwise, or refuse it.
_CONFINE_A_STEP = re.compile(
    r"(SLURM|SRUN)_(CPUS_PER_TASK|TRES_PER_TASK|NTASKS_PER_(NODE|SOCKET|CORE)|DISTRIBUTION|EXACT|CPU_BIND\w*"
    r"|MEM_PER_(CPU|GPU|NODE)|HINT|THREADS_PER_CORE|LABELIO)"
)
# Slurm sets such variables to describe a job. Those that a user sets to reach the cluster are excepted.
_DESCRIBE_A_JOB = re.compile(
    r"(SLURMD?|SRUN|PMIX?)_(?!(CONF|CONF_SERVER|JWT|CLUSTERS|MPI_TYPE|TIME_FORMAT|MCA_\w+)$)\w+"
)


def submission_environment() -> dict[str, str]:
    """From inside a job, sbatch would pass on that job's memory, tasks and nodes as the new job's."""
    is_inside = "SLURM_JOB_ID" in os.environ
    return {name: value for name, value in os.environ.items() if not (is_inside and _DESCRIBE_A_JOB.fullmatch(name))}


def options_of_this_job() -> list[str]:
    """Returns the sbatch options that would charge another job in the same way, as far as Slurm tells them."""
    given = {name: os.environ.get(f"SLURM_JOB_{name.upper()}") for name in ("account", "partition", "qos")}
    return [f"--{name}={value}" for name, value in given.items() if value]


def step_environment() -> dict[str, str]:
    """Returns an environment that suits srun, which a launcher may call in its turn."""
    environment = {name: value for name, value in os.environ.items() if not _CONFINE_A_STEP.fullmatch(name)}
    environment.pop(CLOCK_REQUEST, None)
    if "SLURM_JOB_ID" in environment:
        environment["SLURM_OVERLAP"] = "1"  # under `srun --pty bash`, a step would wait for that shell's CPUs
        environment["SRUN_EXPORT_ENV"] = environment["SLURM_EXPORT_ENV"] = "ALL"  # sbatch --export passes down
    return environment


def in_allocation() -> bool:
    """It is true on a compute node of a job. The shell that salloc opens has a job too, but may be on the login
    node."""
    return "SLURM_JOB_ID" in os.environ and "SLURMD_NODENAME" in os.environ


def allocated_nodes() -> int:
    count = os.environ.get("SLURM_JOB_NUM_NODES", "")
    return int(count) if in_allocation() and count.isdigit() else 1


def looks_like_login_node() -> bool:
    if in_allocation():
        return False
    return bool(re.search("login|frontend", socket.gethostname(), re.IGNORECASE)) or has_cluster()


def job_is_preempted() -> bool:
    return in_allocation() and is_preempted(os.environ["SLURM_JOB_ID"])


def job_is_ending() -> bool:
    """Slurm ends a job's steps before it signals the batch script, so a launch can die first."""
    return in_allocation() and job_state(os.environ["SLURM_JOB_ID"]).name not in ("RUNNING", "")


@contextlib.contextmanager
def lasting_until_requeued() -> Iterator[None]:
    """A preempted job that gives up within its grace time has failed. Slurm requeues only one that it ends itself."""
    try:
        yield
    except BaseException:
        while not os.isatty(0) and job_is_preempted() and not job_is_ending():
            time.sleep(1)
        raise
