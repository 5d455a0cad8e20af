"""The order of a run's launches: the minimum rounds, then extra rounds until the ratios are narrow or time is up."""

import importlib
import itertools
import math
import os
from collections.abc import Iterator

from montbench.launch.requests import Requests
from montbench.launch.sweep import Sweep
from montbench.plan.estimate import waiting_allowance
from montbench.plan.schedule import PlannedLaunch, Turn, coarse_to_fine, with_probes
from montbench.plan.sharing import plan_launches
from montbench.prediction.platforms import network_probes
from montbench.store.folder import RunFolder, StoredRun
from montbench.vocabulary.values import FEWEST_LAUNCHES

_MOST_NETWORK_PROBES = 20


def _passes(run: StoredRun, retry: bool, turns: list[Turn]) -> Iterator[list[PlannedLaunch]]:
    """A strict budget may end anywhere, so a few core counts get all their launches before the next few get any."""
    if run.is_out_of_time:
        return
    passes = coarse_to_fine(run.plan)
    if not run.spec.strict_budget:
        passes = [set().union(*passes)]
    for counts in passes:
        plan = run.plan.model_copy(update={"probes": [probe for probe in run.plan.probes if probe.cores in counts]})
        launches = plan_launches(run.spec, (turn for turn in turns if turn.point.cores in counts))
        yield with_probes(plan, [launch for launch in launches if not launch[0].profiled], run.probes, retry)
        yield [launch for launch in launches if launch[0].profiled]


def queue_of(run: StoredRun, retry: bool) -> list[PlannedLaunch]:
    """Returns the launches of the missing turns, with the probes among them."""
    return list(itertools.chain(*_passes(run, retry, run.missing_turns(retry))))


def _probe_network_until_calm(sweep: Sweep, run: StoredRun, requests: Requests, turns: list[Turn]) -> None:
    """A simulation of this machine takes its network from probes, of which only calm ones will do."""
    for probe in network_probes(turn.point for turn in turns):
        lines = [line for line in run.probes if line.point == probe]
        first_round = 1 + max((line.round for line in lines), default=-1)
        for number in range(first_round, first_round + _MOST_NETWORK_PROBES):
            good = [line for line in lines if line.status == "ok"]
            if good and sweep.judge.calm_lines(good)[1] != "disturbed":
                break
            queue = [requests.of([Turn(probe, number, False)])]
            sweep.expect(queue, run.seconds_left)
            launched = sweep.launch_all(queue, math.inf)
            lines += launched
            run.probes.extend(launched)


def _may_add_rounds(run: StoredRun) -> bool:
    if run.budget:
        return run.seconds_left > 0
    return any(entry.launches >= FEWEST_LAUNCHES for entry in run.asked_plan.entries)


def extra_turns(run: StoredRun) -> list[Turn]:
    """Returns the turns of the next extra rounds. Choosing them needs the analysis, which is imported only now."""
    # A numerical library may bind this process to one CPU as it loads, and later launches would inherit that.
    cpus = os.sched_getaffinity(0)
    importlib.import_module("pandas")
    os.sched_setaffinity(0, cpus)
    from montbench.analysis.results import Results
    from montbench.scheduling.rounds import next_turns

    return next_turns(Results(run))


def _add_rounds(sweep: Sweep, run: StoredRun, requests: Requests) -> None:
    while _may_add_rounds(run):
        queue = [requests.of(launch) for launch in plan_launches(run.spec, extra_turns(run))]
        if not queue:
            break
        waiting = run.seconds_left / 3 if run.budget else sum(request.seconds for request in queue)
        sweep.expect(queue, run.seconds_left, stops_on_budget=bool(run.budget))
        run.launches.extend(sweep.launch_all(queue, waiting))


def measure(sweep: Sweep, folder: RunFolder, run: StoredRun, requests: Requests, retry: bool) -> None:
    turns = sweep.after_trials(run.missing_turns(retry))
    _probe_network_until_calm(sweep, run, requests, turns)
    passes = [[requests.of(launch) for launch in launches] for launches in _passes(run, retry, turns)]
    sweep.expect(list(itertools.chain(*passes)), run.seconds_left, stops_on_budget=run.spec.strict_budget)
    for queue in passes:
        work = sum(request.seconds for request in queue)
        sweep.launch_all(queue, waiting_allowance(work, sweep.budget_left if run.budget else None))
    if _may_add_rounds(run):
        _add_rounds(sweep, folder.read(), requests)
