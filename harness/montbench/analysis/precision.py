"""Which ratios are still too wide, and so where the next extra round goes. Width and time decide, never a verdict.

Rounds are added to a whole cell: an experiment's points at one size. Every ratio has its terms within one cell, and
they share a baseline, so drift then falls on all alike.
"""

import math
import random
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from montbench.analysis.contests import contenders, contest
from montbench.analysis.results import Result, Results
from montbench.plan.point import Point, settings_of
from montbench.plan.schedule import Turn
from montbench.spec.model import Experiment
from montbench.spec.values import MAX_REPEATS
from montbench.store.calm import FEWEST_LAUNCHES
from montbench.store.records import BAD
from montbench.wording import duration
from montbench_plots.text import counted

# A cell's share of the time is its widest ratio over the precision, up to a limit, since some never narrow.
_MOST_NEED = 2
_NEED_OF_NO_ANSWER = 8  # where a ratio is disturbed, or has no interval
_ROUNDS_A_LOOK = 25  # a cell grows by one round for every so many that it has, so that a long run is judged seldom


@dataclass
class Cell:
    points: list[Point]
    short_of_calm: set[Point]
    """Those whose launches should wait longest."""
    rounds: int
    seconds_a_round: float
    extra_seconds: float
    need: float


class Batch(NamedTuple):
    turns: list[Turn]
    casual: set[Point]
    """Those that have calm launches enough, and come along as the other terms of a ratio."""


def _half_widths(results: Results, experiment: Experiment, bits: int, members: list[Result]) -> Iterator[float]:
    """Of each speedup, and of the fastest engine against each other. A disturbed ratio decides nothing."""
    for result in members:
        if not result.entry.only_feeds_fit and (speedup := results.speedup(result)):
            yield math.inf if results.conditions(result) == "disturbed" else speedup.half_width
    for settings in settings_of(experiment):
        for cores in {result.point.cores for result in members}:
            if found := contest(results, experiment, contenders(experiment), settings, bits, cores):
                yield from (margin.half_width for margin in found.margins)


def _cell(results: Results, members: list[Result], need: float) -> Cell:
    launched = [result for result in members if result.entry.launches and result.status not in BAD]
    calm = {result.point: result.calm_launches or 0 for result in launched}
    enough = max(FEWEST_LAUNCHES + 1, min(calm.values()) + 3)
    least = results.run.goal.launches or launched[0].entry.launches
    launches = [launch for result in launched for launch in result.launches]
    rounds = 1 + max(launch.round for launch in launches)
    return Cell(
        list(calm),
        {point for point, count in calm.items() if count < enough},
        rounds,
        max(1e-3, sum(launch.wall_seconds for launch in launches) / rounds),
        sum(launch.wall_seconds for launch in launches if launch.round >= least),
        need,
    )


def wide_cells(results: Results) -> list[Cell]:
    run, cells = results.run, []
    for experiment in run.spec.experiment:
        if not (precision := run.goal.precision_of(run.spec, experiment)):
            continue
        by_size: dict[int, list[Result]] = {}
        for result in results.of(experiment):
            by_size.setdefault(result.point.bits, []).append(result)
        for bits, members in by_size.items():
            widest = max(_half_widths(results, experiment, bits, members), default=0)
            if widest > precision:
                need = min(widest / precision, _MOST_NEED) if math.isfinite(widest) else _NEED_OF_NO_ANSWER
                cells.append(_cell(results, members, need))
    return cells


def open_cells(results: Results) -> list[Cell]:
    """Those that may still get a round."""
    return [cell for cell in wide_cells(results) if cell.rounds < MAX_REPEATS] if results.run.seconds_left > 0 else []


def _neediest_first(cells: list[Cell]) -> list[Cell]:
    """Experiments share the time equally, and an experiment's cells by their need."""
    siblings = Counter(cell.points[0].experiment for cell in cells)

    def time_for_its_need(cell: Cell) -> float:
        had = cell.extra_seconds + cell.seconds_a_round
        return had * siblings[cell.points[0].experiment] / cell.need

    return sorted(cells, key=time_for_its_need)


def next_batch(results: Results) -> Batch | None:
    """Another round for the needier half of the open cells, or for fewer as the budget runs out.

    Within it, the points of each core count come together, in shuffled order. A spell in which many cores are calm is
    rare, and is then not spent on points that need only one.
    """
    cells = _neediest_first(open_cells(results))
    turns: list[Turn] = []
    casual: set[Point] = set()
    room = results.run.seconds_left / 2
    for cell in cells[: math.ceil(len(cells) / 2)]:
        count = max(1, min(cell.rounds // _ROUNDS_A_LOOK, int(room / cell.seconds_a_round)))
        room -= count * cell.seconds_a_round
        if turns and room < 0:
            break
        numbers = range(cell.rounds, min(cell.rounds + count, MAX_REPEATS))
        turns += [Turn(point, number, False) for number in numbers for point in cell.points]
        casual |= set(cell.points) - cell.short_of_calm
    shuffler = random.Random(f"{results.run.spec.seed} {len(results.run.launches)}")
    shuffler.shuffle(turns)
    place = {cores: shuffler.random() for cores in sorted({turn.point.cores for turn in turns})}
    return Batch(sorted(turns, key=lambda turn: place[turn.point.cores]), casual) if turns else None


def ending(results: Results) -> tuple[str, str]:
    """What ended the measuring, as a word and as a sentence."""
    run = results.run
    budget = run.goal.budget_of(run.spec)
    if run.missing_turns() or open_cells(results):
        return "interrupted", ""
    if not budget:
        return "launches", "Every point got the number of launches that was asked for."
    asked = {run.goal.precision_of(run.spec, experiment) for experiment in run.spec.experiment}
    wanted = " or ".join(f"±{100 * precision:g}%" for precision in sorted(filter(None, asked)))
    if not (wide := wide_cells(results)):
        return "precision", f"The run ended on precision: every ratio is within {wanted}."
    word, limit = ("launches", f"{MAX_REPEATS:,} launches")
    if run.seconds_left <= 0:
        word, limit = ("budget", f"its budget of {duration(budget)}")
    return word, (
        f"The run ended on {limit}, with ratios that are disturbed or wider than {wanted} at "
        f"{counted(len(wide), 'size')}. To add to it, run it again with the same --out and a higher --budget."
    )
