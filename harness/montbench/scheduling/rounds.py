"""Which points get another round, once all have had their minimum. Width and time decide, never a verdict.

A ratio gets another round if some of its launches did not count, because the cores were disturbed or at another
distance. With a precision, it also gets one while its interval is too wide.
"""

import statistics
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from montbench.analysis.frames import Row
from montbench.analysis.results import Results
from montbench.analysis.statistics.ratio import Ratio
from montbench.analysis.tables.settings import lineups
from montbench.base.lists import grouped
from montbench.base.wording import counted, duration
from montbench.plan.schedule import Turn
from montbench.spec.schema import Experiment
from montbench.vocabulary.values import FEWEST_LAUNCHES, MAX_REPEATS

MOST_REPLACEMENTS = 3  # without a precision, a point gets at most this multiple of its launches
_MOST_GROWTH = 0.4  # a point may get this share more rounds at once, so that the analysis need not run after each
_LEAST_SECONDS = 0.001
_NEAR_PEAK = 0.9


class _Watched(NamedTuple):
    """This is a ratio that the report shows."""

    rows: list[Row]
    """These are the points to launch for it."""
    is_open: bool
    lacks_launches: bool
    is_near_peak: bool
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


def _near_peaks(results: Results) -> set[int]:
    """Returns the teams of the first experiment that are at or near their best number of cores."""
    first = results.run.spec.experiment[0]
    speedups = [(row, results.speedup(row)) for row in results.rows_in(results.of(first)) if row.cores > 1]
    teams = [(row, speedup.value) for row, speedup in speedups if speedup]
    near = set()
    for curve in grouped(teams, lambda team: (team[0].engine, team[0].bits)).values():
        peak = max(value for _, value in curve)
        near |= {row.timed for row, value in curve if value >= _NEAR_PEAK * peak}
    return near


def _watched(results: Results) -> Iterator[_Watched]:
    run, near_peaks = results.run, _near_peaks(results)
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
            is_near_peak = not near_peaks.isdisjoint(ratio.points)
            yield _Watched(rows, is_open, lacks_launches, is_near_peak, needs_equal_rounds=len(ratio.factors) > 1)


def _next_round(row: Row) -> int:
    return 1 + max(int(line.round) for line in row.lines)


def _seconds_a_round(ratio: _Watched) -> float:
    seconds = sum(statistics.median(line.wall_seconds for line in row.lines) for row in ratio.rows)
    return max(float(seconds), _LEAST_SECONDS)


def _rounds_for(ratio: _Watched, seconds: float) -> int:
    """Returns how many rounds fit into that time. Its points grow only by steps, since it may soon be narrow enough."""
    so_far = min(map(_next_round, ratio.rows))
    most = min(max(1, int(_MOST_GROWTH * so_far)), MAX_REPEATS - so_far)
    return min(most, int(seconds / _seconds_a_round(ratio)))


def _shared_rounds(ratios: Sequence[_Watched], seconds: float) -> Counter[int]:
    """Returns the rounds of each point. The ratios get equal shares of the time, so cheap ones get the most rounds. One
    that lacks launches gets a round whatever it costs, since it would otherwise have no verdict."""
    rounds: Counter[int] = Counter()
    for ratio in ratios:
        count = _rounds_for(ratio, seconds / len(ratios))
        if ratio.lacks_launches:
            count = max(1, count)
        rounds |= Counter({row.id: count for row in ratio.rows})
    return rounds


def next_turns(results: Results) -> list[Turn]:
    """The answer rests on the teams near their peaks, so those may have all the time that is left. The other ratios
    share a part of it."""
    run, ratios = results.run, list(_watched(results))
    open_ratios = [ratio for ratio in ratios if ratio.is_open and max(map(_next_round, ratio.rows)) < MAX_REPEATS]
    if not open_ratios or (run.budget and not run.seconds_left):
        return []
    near_peaks = [ratio for ratio in open_ratios if ratio.is_near_peak]
    rounds = _shared_rounds(near_peaks, run.seconds_left) | _shared_rounds(open_ratios, run.seconds_left / 2)
    if not rounds:  # no share is enough for a round
        rounds = Counter(row.id for row in min(open_ratios, key=_seconds_a_round).rows)
    for ratio in ratios:
        if ratio.needs_equal_rounds:
            rounds |= Counter(dict.fromkeys((row.id for row in ratio.rows), max(rounds[row.id] for row in ratio.rows)))
    rows = [results.rows[number] for number in sorted(rounds)]
    return [
        Turn(row.entry.timed_point, _next_round(row) + more, False) for row in rows for more in range(rounds[row.id])
    ]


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
