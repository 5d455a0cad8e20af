"""Which ratios are still too wide, and so where the next extra round goes. Width and time decide, never a verdict.

Rounds are added to a cell, so that drift falls on all the terms of a ratio alike. A cell is an experiment's teams at
one size and core count, with the baseline and whatever else is timed without one. Where ratios cannot be formed through
launches' own baselines, it is all the points of that size, or of every size under weak scaling.
"""

import itertools
import math
import statistics
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from montbench.analysis.comparison import Comparison
from montbench.analysis.contests import contenders, contest
from montbench.analysis.factors import factor_rows
from montbench.analysis.result import Result
from montbench.analysis.results import Results
from montbench.analysis.swept import setting_rows
from montbench.base.lists import grouped
from montbench.base.wording import counted, duration
from montbench.plan.schedule import Turn
from montbench.spec.schema import Experiment
from montbench.vocabulary.point import Point
from montbench.vocabulary.records import BAD
from montbench.vocabulary.values import MAX_REPEATS

# A cell's share of the time is its widest ratio over the precision, up to a limit, since some never narrow.
_MOST_NEED = 2
_NEED_OF_NO_ANSWER = 8  # where a ratio is disturbed, or has no interval
_NEED_ON_ONE_CORE = 1 / 8  # where there are teams too: their calm is rare, and they are what the run is about
_MOST_AHEAD = 1.5
_COMMON = 0.2  # a distance with a smaller share of the time would use the budget up
_GROWTH_A_LOOK = 0.2  # of a cell's rounds, before its width is looked at again


@dataclass(eq=False)
class Cell:
    points: dict[Point, int]
    """Each with the rounds that it has had."""
    rounds: int
    seconds_a_round: float
    extra_seconds: float
    need: float

    @property
    def experiment(self) -> str:
        return next(iter(self.points)).experiment


def _ratios(view: Results, experiment: Experiment) -> Iterator[tuple[list[Result], Comparison | None]]:
    """Those that the report shows, each with its terms. None for a speedup that lacks samples at this distance."""
    found: list[Comparison | None] = [row.time_ratio for row in setting_rows(view, experiment)]
    for result in view.of(experiment):
        if result.status == "ok" and not result.entry.only_feeds_fit and (baseline := view.baseline_of(result)):
            yield [baseline, result], view.speedup(result)
        found.append(view.weak_efficiency(result))
    if view.views == [view]:  # a race is held at one distance
        found += [row.gap for row in factor_rows(view, experiment)]
        cells = experiment.sizes_and_cores(view.core_counts(experiment))
        for settings, (bits, cores) in itertools.product(experiment.variants(), cells):
            held = contest(view, experiment, contenders(experiment), settings, bits, cores)
            found += held.margins if held else ()
    yield from (([term for term, _ in each.terms], each) for each in found if each)


def _wide_ratios(results: Results, experiment: Experiment, precision: float) -> Iterator[tuple[list[Result], float]]:
    """Among the summary's rows, and at every common distance. A disturbed ratio decides nothing."""
    for view in dict.fromkeys([results, *results.views]):
        for terms, ratio in _ratios(view, experiment):
            is_rare = any(term.timings.distance and term.timings.distance.share < _COMMON for term in terms)
            width = ratio.half_width if ratio and ratio.is_sound else math.inf
            if width > precision and (view is results or not is_rare):
                yield terms, width


def _cell(launched: list[Result], least: int | None, need: float) -> Cell:
    rounds = {result.point: 1 + max(launch.round for launch in result.launches) for result in launched}
    return Cell(
        rounds,
        min(rounds.values()),
        max(1e-3, sum(statistics.mean(x.wall_seconds for x in result.launches) for result in launched)),
        sum(x.wall_seconds for r in launched for x in r.launches if x.round >= (least or r.entry.launches)),
        need,
    )


def _is_paired(result: Result) -> bool:
    return any(line.baseline for line in result.launches)


def _must_keep_step(experiment: Experiment, members: list[Result]) -> bool:
    """Whether a team's time, or a contender's, is divided by that of another launch, with no baseline between them."""
    racing = set(contenders(experiment)) - {experiment.baseline}
    is_bare = any(not _is_paired(r) and (r.point.cores > 1 or r.point.engine in racing) for r in members)
    return is_bare or experiment.is_weak or bool(experiment.target)


def wide_cells(results: Results) -> list[Cell]:
    run, cells = results.run, []
    for experiment in run.spec.experiment:
        if not (precision := run.goal.precision_of(run.spec, experiment)):
            continue
        going = (r for r in results.of(experiment) if r.entry.launches and r.launches and r.status not in BAD)
        timed = grouped(going, lambda result: result.entry.cell)
        whole = {cell for cell, members in timed.items() if _must_keep_step(experiment, members)}
        widest: dict[tuple[tuple[str, int], int], float] = {}
        teams: dict[tuple[object, int], set[tuple[str, int]]] = {}
        for terms, width in _wide_ratios(results, experiment, precision):
            key = terms[0].entry.cell, 0 if terms[0].entry.cell in whole else max(term.point.cores for term in terms)
            widest[key] = max(width, widest.get(key, 0))
            teams.setdefault(key, set()).update((term.point.engine, term.point.cores) for term in terms)
        most_cores = max(results.core_counts(experiment))
        for (cell, cores), width in widest.items():
            named = teams[cell, cores]
            launched = [
                r
                for r in timed[cell]
                if not cores
                or r.point.cores == cores > 1
                or (r.point.engine, r.point.cores) in named
                or not _is_paired(r)
            ]
            need = min(width / precision, _MOST_NEED) if math.isfinite(width) else _NEED_OF_NO_ANSWER
            need *= _NEED_ON_ONE_CORE if cores == 1 < most_cores else 1
            cells.append(_cell(launched, run.goal.launches, need))
    return cells


def open_cells(results: Results) -> list[Cell]:
    """Those that may still get a round."""
    return [cell for cell in wide_cells(results) if cell.rounds < MAX_REPEATS] if results.run.seconds_left > 0 else []


def _share_out(cells: list[Cell], seconds_left: float) -> dict[Cell, int]:
    """Rounds for each cell that is not far ahead of its share of the time. Cheap cells thus come along in every launch,
    and costly ones less often. Experiments share the time equally, and an experiment's cells by their need."""
    siblings = Counter(cell.experiment for cell in cells)
    weights = {cell: cell.need / siblings[cell.experiment] for cell in cells}
    fair = sum(cell.extra_seconds for cell in cells) / (sum(weights.values()) or 1)
    due: list[Cell] = []
    seconds = 0.0
    for cell in sorted(cells, key=lambda cell: (cell.extra_seconds + cell.seconds_a_round / 2) / weights[cell]):
        if not due or (cell.extra_seconds <= _MOST_AHEAD * fair * weights[cell] and seconds < seconds_left):
            due.append(cell)
            seconds += cell.seconds_a_round
    most = int(seconds_left / 4 / (seconds or 1))
    return {cell: max(1, min(int(_GROWTH_A_LOOK * cell.rounds), most, MAX_REPEATS - cell.rounds)) for cell in due}


def next_turns(results: Results) -> list[Turn]:
    """More rounds for the neediest of the open cells."""
    given = _share_out(open_cells(results), results.run.seconds_left)
    turns = (
        Turn(point, had + i, False) for cell in given for point, had in cell.points.items() for i in range(given[cell])
    )
    return sorted(set(turns), key=lambda turn: (turn.round, repr(turn.point)))


def ending(results: Results) -> tuple[str, str]:
    """What ended the measuring, as a word and as a sentence."""
    run = results.run
    budget = run.goal.budget_of(run.spec)
    if run.missing_turns() and run.is_out_of_time:
        return "budget", (
            f"The run ended on its budget of {duration(budget or 0)}, before all core counts were done. To fill "
            "in the rest, run it again with the same --out and a higher --budget."
        )
    if run.missing_turns() or open_cells(results):
        return "interrupted", ""
    if not budget or not any(run.goal.precision_of(run.spec, experiment) for experiment in run.spec.experiment):
        return "launches", "Every point got the number of launches that was asked for."
    asked = {run.goal.precision_of(run.spec, experiment) for experiment in run.spec.experiment}
    wanted = " or ".join(f"±{100 * precision:g}%" for precision in sorted(filter(None, asked)))
    if not (wide := wide_cells(results)):
        return "precision", f"The run ended on precision: every ratio is within {wanted}."
    sizes = {(point.experiment, point.bits) for cell in wide for point in cell.points}
    word, limit = ("launches", f"{MAX_REPEATS:,} launches")
    if run.seconds_left <= 0:
        word, limit = ("budget", f"its budget of {duration(budget)}")
    return word, (
        f"The run ended on {limit}, with ratios that are disturbed or wider than {wanted} at "
        f"{counted(len(sizes), 'size')}. To add to it, run it again with the same --out and a higher --budget."
    )
