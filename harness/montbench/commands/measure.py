"""The order of a run's launches: the least rounds, and then extra rounds until the ratios are narrow or time is up."""

from dataclasses import replace

from montbench.analysis.precision import Cell, neediest, open_cells
from montbench.analysis.results import Results
from montbench.launch.sweep import Sweep
from montbench.plan.command import Requests
from montbench.plan.cost import waiting_allowance
from montbench.plan.schedule import Turn, with_probes
from montbench.store.folder import RunFolder, StoredRun

_GROWTH_BETWEEN_LOOKS = 0.03  # of the time spent so far, so that judging a long run again takes little of it


def queue_of(run: StoredRun, retry: bool) -> list[Turn]:
    """What is sure to be launched: the missing turns, with the probes among them."""
    return with_probes(run.plan, run.missing_turns(retry), run.probes, retry)


def _add_rounds(sweep: Sweep, run: StoredRun, cells: list[Cell]) -> None:
    left = run.seconds_left
    next_look = left - _GROWTH_BETWEEN_LOOKS * run.seconds_spent
    while cells and left > 0 and left >= next_look:
        cell = neediest(cells)
        launches = sweep.launch_all(cell.next_round(run.spec.seed), left, left, set(cell.points) - cell.short_of_calm)
        run.launches.extend(launches)
        took = sum(launch.wall_seconds for launch in launches)
        left -= took
        cells = [other for other in cells if other is not cell]
        if launches and cell.may_grow:
            cells.append(replace(cell, rounds=cell.rounds + 1, extra_seconds=cell.extra_seconds + took))


def measure(sweep: Sweep, folder: RunFolder, run: StoredRun, requests: Requests, retry: bool) -> None:
    queue = queue_of(run, retry)
    has_budget = run.goal.budget_of(run.spec) is not None
    work = sum(requests[turn].seconds for turn in queue)
    sweep.launch_all(queue, waiting_allowance(work, run.seconds_left if has_budget else None), run.seconds_left)
    if has_budget:
        run = folder.read()
        while cells := open_cells(Results(run)):
            _add_rounds(sweep, run, cells)
