"""Which points get another round, once all have had their minimum. Width and time decide, never a verdict.

A ratio gets another round if some of its launches did not count, because the cores were disturbed or at another
distance. With a precision, it also gets one while its interval is too wide.
"""

import statistics
from collections.abc import Iterator
from typing import NamedTuple

from montbench.analysis.frames import Row
from montbench.analysis.results import Results
from montbench.analysis.statistics.ratio import Ratio
from montbench.analysis.tables.settings import lineups
from montbench.base.wording import counted, duration
from montbench.plan.schedule import Turn
from montbench.spec.schema import Experiment
from montbench.vocabulary.values import FEWEST_LAUNCHES, MAX_REPEATS

MOST_REPLACEMENTS = 3  # without a precision, a point gets at most this multiple of its launches
_GROWTH_A_LOOK = 0.2  # a point gets this share more rounds at once, so that the analysis need not run after each


class _Watched(NamedTuple):
    """A ratio that the report shows."""

    rows: list[Row]
    """These are the points to launch for it."""
    is_open: bool
    needs_equal_rounds: bool
    """Its terms come from different launches, so they must be timed equally often for a drift to cancel."""


def _ratios(results: Results, experiment: Experiment) -> Iterator[Ratio | None]:
    for row in results.rows_in(results.of(experiment)):
        yield results.speedup(row)
        yield results.weak_efficiency(row)
    for _, _, (first, *others) in lineups(results, experiment):
        for row in others:
            yield results.speed(row, over=first)


def _lacks_launches(ratio: Ratio, is_calm_in_reach: bool) -> bool:
    is_at_rare_distance = bool(ratio.distance and not ratio.distance.is_usual)
    return ratio.lo is None or is_at_rare_distance or (ratio.is_disturbed and is_calm_in_reach)


def _may_be_replaced(results: Results, row: Row) -> bool:
    asked: int = results.run.goal.launches or row.entry.launches
    return asked >= FEWEST_LAUNCHES and len(row.lines) < MOST_REPLACEMENTS * asked


def _watched(results: Results) -> Iterator[_Watched]:
    run = results.run
    in_reach = {cores: results.judge.is_calm_in_reach(cores) for cores in set(results.points.cores)}
    for experiment in run.spec.experiment:
        if not run.goal.covers(experiment.name):
            continue
        precision = run.goal.precision_of(run.spec, experiment)
        for ratio in _ratios(results, experiment):
            if not ratio or not ratio.points:
                continue
            launched = [number for point in ratio.points for number in results.rows[point].fitted_from or [point]]
            rows = [results.rows[number] for number in launched]
            lacks_launches = _lacks_launches(ratio, in_reach[max(row.cores for row in rows)])
            if precision:
                is_open = lacks_launches or ratio.half_width > precision
            else:
                is_open = lacks_launches and all(_may_be_replaced(results, row) for row in rows)
            yield _Watched(rows, is_open, needs_equal_rounds=len(ratio.factors) > 1)


def _next_round(row: Row) -> int:
    return 1 + max(int(line.round) for line in row.lines)


def _seconds_a_round(row: Row) -> float:
    return float(statistics.median(line.wall_seconds for line in row.lines))


def next_turns(results: Results) -> list[Turn]:
    """Gives more rounds to every open ratio that the budget has room for, the cheapest first."""
    run, ratios = results.run, list(_watched(results))
    seconds_left = run.seconds_left if run.budget else float("inf")
    chosen: dict[int, Row] = {}
    for ratio in sorted(ratios, key=lambda ratio: sum(map(_seconds_a_round, ratio.rows))):
        if ratio.is_open and seconds_left > 0 and all(_next_round(row) < MAX_REPEATS for row in ratio.rows):
            seconds_left -= sum(_seconds_a_round(row) for row in ratio.rows if row.id not in chosen)
            chosen |= {row.id: row for row in ratio.rows}
    for ratio in ratios:
        if ratio.needs_equal_rounds and any(row.id in chosen for row in ratio.rows):
            chosen |= {row.id: row for row in ratio.rows}
    fewest = min(map(_next_round, chosen.values()), default=0)
    count = max(1, int(_GROWTH_A_LOOK * fewest)) if run.budget else 1
    rows = [chosen[number] for number in sorted(chosen)]
    return [Turn(row.entry.timed_point, _next_round(row) + more, False) for more in range(count) for row in rows]


def ending(results: Results) -> tuple[str, str]:
    """Says what ended the measuring, as a word and as a sentence."""
    run = results.run
    budget = duration(run.budget or 0)
    advice = "run it again with the same --out and a higher --budget"
    if run.missing_turns() and run.is_out_of_time:
        return (
            "budget",
            f"The run ended on its budget of {budget}, before all core counts were done. To go on, {advice}.",
        )
    if run.missing_turns() or next_turns(results):
        return "interrupted", ""
    precisions = sorted({run.goal.precision_of(run.spec, experiment) or 0 for experiment in run.spec.experiment} - {0})
    if not precisions:
        return "launches", "Every point got the number of launches that was asked for."
    wanted = " or ".join(f"±{100 * precision:g}%" for precision in precisions)
    still_open = sum(ratio.is_open for ratio in _watched(results))
    if not still_open:
        return "precision", f"The run ended on precision: every speedup is within {wanted}."
    left = f"with {counted(still_open, 'ratio')} still disturbed or wider than {wanted}"
    if run.seconds_left > 0:
        return "launches", f"The run ended on {MAX_REPEATS:,} launches, {left}."
    return "budget", f"The run ended on its budget of {budget}, {left}. To add to it, {advice}."
