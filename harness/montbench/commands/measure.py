"""The order of a run's launches: the least rounds, and then extra rounds until the ratios are narrow or time is up."""

from montbench.analysis.precision import next_batch
from montbench.analysis.results import Results
from montbench.launch.sweep import Sweep
from montbench.plan.command import Requests
from montbench.plan.cost import waiting_allowance
from montbench.plan.schedule import Turn, with_probes
from montbench.store.folder import RunFolder, StoredRun


def queue_of(run: StoredRun, retry: bool) -> list[Turn]:
    """What is sure to be launched: the missing turns, with the probes among them."""
    return with_probes(run.plan, run.missing_turns(retry), run.probes, retry)


def measure(sweep: Sweep, folder: RunFolder, run: StoredRun, requests: Requests, retry: bool) -> None:
    queue = queue_of(run, retry)
    has_budget = run.goal.budget_of(run.spec) is not None
    work = sum(requests[turn].seconds for turn in queue)
    sweep.launch_all(queue, waiting_allowance(work, run.seconds_left if has_budget else None), run.seconds_left)
    if has_budget:
        run = folder.read()
        while batch := next_batch(Results(run)):
            run.launches.extend(sweep.launch_all(batch.turns, run.seconds_left, run.seconds_left, batch.casual))
