"""Tells what Slurm has done to a launch from what the launch has done to itself."""

import re

from montbench.base.output import complaint_in
from montbench.base.process import Outcome
from montbench.base.stopping import STOP_SIGNALS
from montbench.slurm.allocation import in_allocation, job_is_ending, job_is_preempted

_SIGNALLED = frozenset(code for number in STOP_SIGNALS for code in (-number, 128 + number))
# MPICH and its descendants exit with 143 after a fatal error, as if SIGTERM had ended them.
_OWN_FAULT = re.compile(
    r"Segmentation fault|Aborted|Bus error|Illegal instruction|Floating point exception|Out Of Memory"
    r"|Fatal error|Abort\(|MPI_ABORT"
)
_CONTROLLER_IS_BUSY = re.compile(
    r"^srun: .*(Unable to (confirm|create|contact|connect|allocate)|[Tt]imed out|temporarily (disabled|unable))",
    re.MULTILINE,
)


def was_not_started(outcome: Outcome) -> bool:
    """It is true if srun gave up on a busy controller, which says nothing of what it was to start."""
    is_quiet = not outcome.records and not complaint_in(outcome.errors) and not _OWN_FAULT.search(outcome.errors)
    return bool(outcome.problem and is_quiet and _CONTROLLER_IS_BUSY.search(outcome.errors))


def was_signalled(outcome: Outcome) -> bool:
    printed = outcome.errors + outcome.output
    return outcome.code in _SIGNALLED and not complaint_in(printed) and not _OWN_FAULT.search(printed)


def stop_if_job_is_ending(outcome: Outcome) -> None:
    """Slurm ends a job's steps before the job, and throughout a preemption's grace time. Only its own word counts."""
    said_so = "DUE TO PREEMPTION" in outcome.errors + outcome.output
    if outcome.problem and in_allocation() and (said_so or job_is_ending() or job_is_preempted()):
        raise KeyboardInterrupt
