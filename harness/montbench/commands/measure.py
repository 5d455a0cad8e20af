"""The order of a run's launches: the least rounds, and then extra rounds until the ratios are narrow or time is up."""

from montbench.analysis.precision import next_turns
from montbench.analysis.results import Results
from montbench.launch.requests import Requests
from montbench.launch.sweep import Sweep
from montbench.plan.estimate import waiting_allowance
from montbench.plan.schedule import Turn, with_probes
from montbench.plan.sharing import Roster, rosters_of
from montbench.store.folder import RunFolder, StoredRun


def queue_of(run: StoredRun, retry: bool, turns: list[Turn] | None = None) -> list[Roster]:
    """What is sure to be launched: the missing turns, or these, with the probes among them."""
    rosters = rosters_of(run.spec, run.missing_turns(retry) if turns is None else turns)
    return with_probes(run.plan, rosters, run.probes, retry)


def measure(sweep: Sweep, folder: RunFolder, run: StoredRun, requests: Requests, retry: bool) -> None:
    queue = queue_of(run, retry, sweep.after_trials(run.missing_turns(retry)))
    has_budget = run.goal.budget_of(run.spec) is not None
    left = run.seconds_left
    for profiled in (False, True):  # profiles get no extra rounds, so they have an allowance of their own
        rosters = [roster for roster in queue if roster[0].profiled == profiled]
        work = sum(requests.of(roster).seconds for roster in rosters)
        lines = sweep.launch_all(rosters, waiting_allowance(work, left if has_budget else None), left)
        left = max(0, left - sum(line.wall_seconds for line in lines))
    if has_budget:
        run = folder.read()
        while turns := next_turns(Results(run)):
            run.launches.extend(sweep.launch_all(rosters_of(run.spec, turns), run.seconds_left / 3, run.seconds_left))
