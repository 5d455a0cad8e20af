"""The order of a run's launches: the minimum rounds, then extra rounds until the ratios are narrow or time is up."""

import itertools
from collections.abc import Iterator

from montbench.analysis.precision import next_turns
from montbench.analysis.results import Results
from montbench.launch.requests import Requests
from montbench.launch.sweep import Sweep
from montbench.plan.estimate import waiting_allowance
from montbench.plan.schedule import Turn, coarse_to_fine, with_probes
from montbench.plan.sharing import Roster, rosters_of
from montbench.store.folder import RunFolder, StoredRun


def _passes(run: StoredRun, retry: bool, turns: list[Turn]) -> Iterator[list[Roster]]:
    """A strict budget may end anywhere, so a few core counts get all their launches before the next few get any."""
    if run.is_out_of_time:
        return
    for counts in coarse_to_fine(run.plan) if run.spec.strict_budget else [range(1 << 20)]:
        plan = run.plan.model_copy(update={"probes": [probe for probe in run.plan.probes if probe.cores in counts]})
        rosters = rosters_of(run.spec, (turn for turn in turns if turn.point.cores in counts))
        yield with_probes(plan, [roster for roster in rosters if not roster[0].profiled], run.probes, retry)
        yield [roster for roster in rosters if roster[0].profiled]


def queue_of(run: StoredRun, retry: bool) -> list[Roster]:
    """The launches of the missing turns, with the probes among them."""
    return list(itertools.chain(*_passes(run, retry, run.missing_turns(retry))))


def measure(sweep: Sweep, folder: RunFolder, run: StoredRun, requests: Requests, retry: bool) -> None:
    has_budget, left = run.goal.budget_of(run.spec) is not None, run.seconds_left
    for rosters in _passes(run, retry, sweep.after_trials(run.missing_turns(retry))):
        work = sum(requests.of(roster).seconds for roster in rosters)
        lines = sweep.launch_all(rosters, waiting_allowance(work, left if has_budget else None), left)
        left = max(0, left - sum(line.wall_seconds for line in lines))
    if has_budget:
        run = folder.read()
        while turns := next_turns(Results(run)):
            run.launches.extend(sweep.launch_all(rosters_of(run.spec, turns), run.seconds_left / 3, run.seconds_left))
