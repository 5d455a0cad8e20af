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


def _probe_network_until_calm(sweep: Sweep, run: StoredRun, turns: list[Turn]) -> None:
    """A simulation of this machine takes its network from probes, of which only calm ones will do."""
    for probe in network_probes(turn.point for turn in turns):
        lines = [line for line in run.probes if line.point == probe]
        first_round = 1 + max((line.round for line in lines), default=-1)
        for number in range(first_round, first_round + _MOST_NETWORK_PROBES):
            good = [line for line in lines if line.status == "ok"]
            if good and sweep.judge.calm_lines(good)[1] != "disturbed":
                break
            launched = sweep.launch_all([[Turn(probe, number, False)]], math.inf, run.seconds_left)
            lines += launched
            run.probes.extend(launched)


def _may_add_rounds(run: StoredRun) -> bool:
    if run.budget:
        return run.seconds_left > 0
    return any(entry.launches >= FEWEST_LAUNCHES for entry in run.asked_plan.entries)


def _add_rounds(sweep: Sweep, run: StoredRun, requests: Requests) -> None:
    # A numerical library may bind this process to one CPU as it loads, and later launches would inherit that.
    cpus = os.sched_getaffinity(0)
    importlib.import_module("pandas")
    os.sched_setaffinity(0, cpus)
    from montbench.analysis.results import Results
    from montbench.scheduling.rounds import next_turns

    while _may_add_rounds(run):
        launches = plan_launches(run.spec, next_turns(Results(run)))
        if not launches:
            break
        work = sum(requests.of(launch).seconds for launch in launches)
        waiting = run.seconds_left / 3 if run.budget else work
        run.launches.extend(sweep.launch_all(launches, waiting, run.seconds_left, stops_on_budget=bool(run.budget)))


def measure(sweep: Sweep, folder: RunFolder, run: StoredRun, requests: Requests, retry: bool) -> None:
    turns = sweep.after_trials(run.missing_turns(retry))
    _probe_network_until_calm(sweep, run, turns)
    left = run.seconds_left
    for launches in _passes(run, retry, turns):
        work = sum(requests.of(launch).seconds for launch in launches)
        waiting = waiting_allowance(work, left if run.budget else None)
        lines = sweep.launch_all(launches, waiting, left, stops_on_budget=run.spec.strict_budget)
        left = max(0, left - sum(line.wall_seconds for line in lines))
    if _may_add_rounds(run):
        _add_rounds(sweep, folder.read(), requests)
