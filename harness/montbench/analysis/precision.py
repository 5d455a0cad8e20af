"""Which ratios are still too wide, and so where the next extra round goes. Width and time decide, never a verdict.

Rounds are added to a whole cell: an experiment's points at one size, or all of them under weak scaling. Every ratio
has its terms within one cell, and they share a baseline, so drift then falls on all alike.
"""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from montbench.analysis.comparison import Comparison
from montbench.analysis.contests import contenders, contest
from montbench.analysis.result import Result
from montbench.analysis.results import Results
from montbench.analysis.swept import setting_rows
from montbench.base.wording import counted, duration
from montbench.plan.schedule import Turn
from montbench.spec.schema import Experiment
from montbench.vocabulary.point import Point
from montbench.vocabulary.records import BAD
from montbench.vocabulary.values import MAX_REPEATS

# A cell's share of the time is its widest ratio over the precision, up to a limit, since some never narrow.
_MOST_NEED = 2
_NEED_OF_NO_ANSWER = 8  # where a ratio is disturbed, or has no interval
_COMMON = 0.2  # a distance with a smaller share of the time would use the budget up
_GROWTH_A_LOOK = 0.2  # of a cell's rounds, before its width is looked at again


@dataclass(eq=False)
class Cell:
    points: list[Point]
    rounds: int
    seconds_a_round: float
    extra_seconds: float
    need: float


def _comparisons(view: Results, experiment: Experiment, members: list[Result]) -> Iterator[Comparison | None]:
    """Each speedup and weak efficiency, and the fastest engine against each other. None for a speedup that lacks
    samples at this distance."""
    for result in members:
        if result.status == "ok" and not result.entry.only_feeds_fit and view.baseline_of(result):
            yield view.speedup(result)
        yield from filter(None, [view.weak_efficiency(result)])
    for settings in experiment.variants() if view.views == [view] else ():
        for bits, cores in {(result.point.bits, result.point.cores) for result in members}:
            if found := contest(view, experiment, contenders(experiment), settings, bits, cores):
                yield from found.margins


def _widest(results: Results, experiment: Experiment) -> dict[object, float]:
    """By cell, over the summary's rows and every common distance. A disturbed ratio decides nothing."""
    widest: dict[object, float] = {}
    for view in dict.fromkeys([results, *results.views]):
        by_cell: dict[object, list[Result]] = {}
        for result in view.of(experiment):
            by_cell.setdefault(result.entry.cell, []).append(result)
        between_settings = list(setting_rows(view, experiment))
        for cell, members in by_cell.items():
            distances = filter(None, (result.timings.distance for result in members))
            if view is not results and any(distance.share < _COMMON for distance in distances):
                continue
            sizes = {result.point.bits for result in members}
            ratios = [
                *_comparisons(view, experiment, members),
                *(r.time_ratio for r in between_settings if r.bits in sizes),
            ]
            widths = (each.half_width if each and each.is_sound else math.inf for each in ratios)
            widest[cell] = max([widest.get(cell, 0), *widths])
    return widest


def _cell(results: Results, members: list[Result], need: float) -> Cell:
    launched = [result for result in members if result.entry.launches and result.status not in BAD]
    least = results.run.goal.launches or launched[0].entry.launches
    launches = [launch for result in launched for launch in result.launches]
    rounds = 1 + max(launch.round for launch in launches)
    return Cell(
        [result.point for result in launched],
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
        for cell, widest in _widest(results, experiment).items():
            if widest > precision:
                members = [result for result in results.of(experiment) if result.entry.cell == cell]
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


def next_turns(results: Results) -> list[Turn]:
    """More rounds for the neediest of the open cells."""
    given = _share_out(open_cells(results), results.run.seconds_left / 4)
    return [Turn(point, cell.rounds + i, False) for cell in given for i in range(given[cell]) for point in cell.points]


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
