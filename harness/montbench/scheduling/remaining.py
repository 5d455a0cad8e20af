"""What a run still has to do, and how long that will take. A dry run, submit and status all ask here."""

from dataclasses import dataclass

from montbench.machine.binding import Binder
from montbench.plan.schedule import PlannedLaunch
from montbench.plan.sharing import planned_seconds
from montbench.scheduling.measure import extra_turns, queue_of
from montbench.store.folder import StoredRun


@dataclass(frozen=True)
class Remaining:
    queue: list[PlannedLaunch]
    """These are the minimum launches that are missing, with the probes among them."""
    launches: int
    """This counts them without the probes."""
    seconds: float
    extra_seconds: float
    """Extra rounds may take this long after that."""

    @property
    def is_done(self) -> bool:
        return not self.launches and not self.extra_seconds


def remaining(run: StoredRun, retry: bool = False) -> Remaining:
    """A launch is expected to take as long as its points last did. Until they have run, the plan's estimate stands."""
    queue, binder = queue_of(run, retry), Binder(run.machine)
    took = {(line.point, line.profiled): line.wall_seconds for line in run.launches if line.status == "ok"}
    seconds = 0.0
    for launch in queue:
        shares = [took.get((turn.point, turn.profiled), 0) for turn in launch]
        seconds += sum(shares) if all(shares) else planned_seconds(run.spec, run.machine, binder, launch)
    if run.spec.strict_budget:
        seconds = min(seconds, run.seconds_left)
    launches = sum(not launch[0].point.is_probe for launch in queue)
    extra_seconds = 0.0
    if run.seconds_left > seconds and (launches or extra_turns(run)):
        extra_seconds = run.seconds_left - seconds
    return Remaining(queue, launches, seconds, extra_seconds)
