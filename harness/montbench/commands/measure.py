"""The order of a run's launches: the least rounds, and then extra rounds until the ratios are narrow or time is up."""

from montbench.analysis.precision import next_batch
from montbench.analysis.results import Results
from montbench.launch.requests import Requests
from montbench.launch.sweep import Sweep
from montbench.plan.estimate import waiting_allowance
from montbench.plan.schedule import Turn, with_probes
from montbench.store.folder import RunFolder, StoredRun


def queue_of(run: StoredRun, retry: bool) -> list[Turn]:
    """What is sure to be launched: the missing turns, with the probes among them."""
    return with_probes(run.plan, run.missing_turns(retry), run.probes, retry)


def measure(sweep: Sweep, folder: RunFolder, run: StoredRun, requests: Requests, retry: bool) -> None:
    queue = sweep.after_trials(queue_of(run, retry))
    has_budget = run.goal.budget_of(run.spec) is not None
    left = run.seconds_left
    for profiled in (False, True):  # profiles get no extra rounds, so they have an allowance of their own
        turns = [turn for turn in queue if turn.profiled == profiled]
        waiting = waiting_allowance(sum(requests[turn].seconds for turn in turns), left if has_budget else None)
        launches = sweep.launch_all(turns, waiting, left)
        left = max(0, left - sum(launch.wall_seconds for launch in launches))
    if has_budget:
        run = folder.read()
        while batch := next_batch(Results(run)):
            run.launches.extend(sweep.launch_all(batch.turns, run.seconds_left, run.seconds_left, batch.casual))
