"""Which ratios are still too wide, and so where the next extra round goes. Width and time decide, never a verdict.

Rounds are added to a whole cell: an experiment's points at one size, or all of them under weak scaling. Every ratio
has its terms within one cell, and they share a baseline, so drift then falls on all alike.
"""

import math
import random
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from montbench.analysis.contests import contenders, contest
from montbench.analysis.results import Result, Results
from montbench.analysis.swept import setting_rows
from montbench.base.wording import counted, duration
from montbench.plan.schedule import Turn
from montbench.spec.schema import Experiment
from montbench.store.calm import FEWEST_LAUNCHES
from montbench.vocabulary.point import Point
from montbench.vocabulary.records import BAD
from montbench.vocabulary.values import MAX_REPEATS

# A cell's share of the time is its widest ratio over the precision, up to a limit, since some never narrow.
_MOST_NEED = 2
_NEED_OF_NO_ANSWER = 8  # where a ratio is disturbed, or has no interval
_GROWTH_A_LOOK = 0.2  # of a cell's rounds, before its width is looked at again


@dataclass(eq=False)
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


def _half_widths(results: Results, experiment: Experiment, members: list[Result]) -> Iterator[float]:
    """Of each speedup and weak efficiency, and of the fastest engine against each other. A disturbed ratio decides
    nothing."""
    for result in (result for result in members if not result.entry.only_feeds_fit):
        for each in filter(None, (results.speedup(result), results.weak_efficiency(result))):
            yield math.inf if results.conditions(result) == "disturbed" else each.half_width
    for settings in experiment.variants():
        for bits, cores in {(result.point.bits, result.point.cores) for result in members}:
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
        by_cell: dict[object, list[Result]] = {}
        for result in results.of(experiment):
            by_cell.setdefault(result.entry.cell, []).append(result)
        between_settings: dict[int, list[float]] = {}
        for row in setting_rows(results, experiment):
            width = math.inf if row.conditions == "disturbed" else row.time_ratio.half_width
            between_settings.setdefault(row.bits, []).append(width)
        for members in by_cell.values():
            widths = [width for bits in {r.point.bits for r in members} for width in between_settings.get(bits, ())]
            widest = max([*_half_widths(results, experiment, members), *widths], default=0)
            if widest > precision:
                need = min(widest / precision, _MOST_NEED) if math.isfinite(widest) else _NEED_OF_NO_ANSWER
                cells.append(_cell(results, members, need))
    return cells


def open_cells(results: Results) -> list[Cell]:
    """Those that may still get a round."""
    return [cell for cell in wide_cells(results) if cell.rounds < MAX_REPEATS] if results.run.seconds_left > 0 else []


def _share_out(cells: list[Cell], room: float) -> Counter[Cell]:
    """Rounds for each cell. Experiments share the time equally, and an experiment's cells by their need. It ends when
    the time is used, or when the neediest cell is due for another look."""
    siblings = Counter(cell.points[0].experiment for cell in cells)
    given: Counter[Cell] = Counter()

    def time_for_its_need(cell: Cell) -> float:
        had = cell.extra_seconds + (given[cell] + 0.5) * cell.seconds_a_round
        return had * siblings[cell.points[0].experiment] / cell.need

    while cell := min(cells, key=time_for_its_need, default=None):
        room -= cell.seconds_a_round
        most = min(1 + int(_GROWTH_A_LOOK * cell.rounds), MAX_REPEATS - cell.rounds)
        if given and (room < 0 or given[cell] == most):
            break
        given[cell] += 1
    return given


def next_batch(results: Results) -> Batch | None:
    """More rounds for the neediest of the open cells.

    Within them, the points of each core count come together, in shuffled order. A spell in which many cores are calm
    is rare, and is then not spent on points that need only one.
    """
    given = _share_out(open_cells(results), results.run.seconds_left / 4)
    turns = [Turn(point, cell.rounds + i, False) for cell in given for i in range(given[cell]) for point in cell.points]
    casual = {point for cell in given for point in cell.points if point not in cell.short_of_calm}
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
