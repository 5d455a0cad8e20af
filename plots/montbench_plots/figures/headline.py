"""The figure that shows the run's answer. On one core count: its engines by size, where each starts to pay, and where
they tie. On several: their speedup and efficiency against cores."""

import functools
import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from montbench.base.wording import TIE_IN_WORDS, counted, evenly
from montbench.vocabulary.conclusions import Race
from montbench_plots.figures.axes import mark_boundaries
from montbench_plots.figures.captions import explanation, footnote
from montbench_plots.figures.lines import EFFICIENCY, SPEEDUP, draw_lines, drawable
from montbench_plots.figures.sheet import Drawing, Panel, Sheet
from montbench_plots.figures.style import GUIDE, foreground, look_of
from montbench_plots.run import Run, parallel_rows, title_of

_LANE = 0.075  # of the panel's height, for each line of text above the data
_MOST_SIZES = 3


def _lanes(run: Run, race: Race, sizes: list[int]) -> Iterator[tuple[str, str, list[tuple[int, int]]]]:
    """Each has its text, its colour and its stretches of sizes."""
    shown = (run.paper and run.paper.engines) or race.variants
    for engine, (no_gain, faster) in (each for each in race.starts_to_pay.items() if each[0] in shown):
        text = f"{run.title_of(engine)} {'starts to pay' if no_gain else 'pays by'} here"
        yield text, look_of(engine, run.engines).colour, [(no_gain or faster, faster)]
    runs = (
        list(group)
        for is_tie, group in itertools.groupby(sizes, lambda bits: race.outcomes.get(bits) == "tie")
        if is_tie
    )
    if (ties := [(group[0], group[-1]) for group in runs]) and set(shown) >= set(race.variants):
        yield TIE_IN_WORDS, GUIDE, ties


def _draw_lane(
    sheet: Sheet, axes: Axes, height: float, text: str, colour: str, stretches: list[tuple[int, int]]
) -> None:
    across = axes.get_xaxis_transform()
    for ends in stretches:
        (bar,) = axes.plot(
            ends, [height] * 2, "|-", color=colour, lw=2.5, ms=7, transform=across, solid_capstyle="butt"
        )
    first, last = stretches[0][0], stretches[-1][1]
    left, right = ((across - axes.transAxes).transform((bits, 0))[0] for bits in (first, last))
    goes_right = 1 - right > left
    label = axes.annotate(
        text,
        (last if goes_right else first, height),
        xycoords=across,
        xytext=(5 if goes_right else -5, 0),
        textcoords="offset points",
        ha="left" if goes_right else "right",
        va="center",
        fontsize="small",
    )
    label.set_in_layout(False)
    sheet.label_or_legend(label, bar, _LANE)


def _draw(run: Run, panels: list[tuple[Race, Panel]], planned: pd.DataFrame, title: str) -> Sheet:
    sheet = Sheet(run, [panel for _, panel in panels])
    lanes = {panel.title: list(_lanes(run, race, sorted(set(planned.bits)))) for race, panel in panels}
    most = max(map(len, lanes.values()))
    for axes, panel in sheet.panels:
        draw_lines(sheet, axes, panel.rows, "bits", SPEEDUP, sheet.shown_rows, headroom=_LANE * most)
        for i, lane in enumerate(lanes[panel.title]):
            _draw_lane(sheet, axes, 1 - _LANE * (i + 0.5), *lane)
    bars = "The bars on top span the sizes between which an engine starts to pay, or at which the fastest two tie. "
    said = bars * bool(most) + explanation(sheet, "bits", SPEEDUP)
    return sheet.finish(title, said, footnote(run, sheet.shown_rows, planned))


def _draw_by_cores(run: Run, rows: pd.DataFrame, planned: pd.DataFrame, title: str) -> Sheet:
    paying = sorted(set(rows.bits[(rows.speedup > 1) & (rows.cores > 1)]))
    sizes = paying if len(paying) >= _MOST_SIZES else sorted(set(rows.bits))
    panels = [
        Panel(f"{bits:,} bits", {f"bits={bits}", f"metric={metric.column}"}, rows[rows.bits == bits])
        for bits in (sorted(set(rows.bits)) if run.paper and run.paper.panels else evenly(sizes, _MOST_SIZES))
        for metric in (SPEEDUP, EFFICIENCY)
    ]
    sheet = Sheet(run, panels, columns=2)
    for axes, panel in sheet.panels:
        metric = SPEEDUP if "metric=speedup" in panel.keys else EFFICIENCY
        draw_lines(sheet, axes, panel.rows, "cores", metric, panel.rows if metric is SPEEDUP else sheet.shown_rows)
        if (panel.rows.placement == "compact").any():
            mark_boundaries(axes, sheet.legend, run.conclusions.boundaries, rows.cores.max())
        if metric is SPEEDUP:
            peaks = panel.rows.loc[panel.rows.groupby("engine").speedup.idxmax()]
            ring: dict[str, Any] = {"markersize": 10, "markerfacecolor": "none", "markeredgewidth": 0.8, "zorder": 4}
            (sheet.legend["an engine's peak"],) = axes.plot(peaks.cores, peaks.speedup, "o", color=foreground(), **ring)
    said = f"{EFFICIENCY.reading} {explanation(sheet, 'cores', SPEEDUP)}"
    return sheet.finish(title, said, footnote(run, sheet.shown_rows, planned))


def _entered(race: Race, rows: pd.DataFrame) -> pd.DataFrame:
    return rows[rows.variant == rows.engine.map(race.variants)]


def _rows_of(race: Race, rows: pd.DataFrame) -> pd.DataFrame:
    rows = _entered(race, rows)
    return rows[~parallel_rows(rows) | (rows.cores == race.cores)]


def headline_drawings(run: Run) -> Iterator[Drawing]:
    answer = run.conclusions.answer
    planned = run.rows(answer.experiment)
    if not (races := [race for race in answer.races if race.variants]):
        return
    race = max(races, key=lambda each: len(each.variants))
    if (rows := drawable(_entered(race, planned), "cores", SPEEDUP)).cores[rows.cores > 1].nunique() > 1:
        title = title_of(run, planned, "Speedup and efficiency of {} against cores")
        yield Drawing(
            "headline", title, rows, functools.partial(_draw_by_cores, run, rows, _entered(race, planned), title)
        )
    elif planned.bits.nunique() > 1:
        yield _by_size(run, races, planned)


def _by_size(run: Run, races: list[Race], planned: pd.DataFrame) -> Drawing:
    """A panel for each distance."""
    answer, panels = run.conclusions.answer, []
    for race in races:
        rows, keys = planned, {f"cores={race.cores}"}
        if is_split := len(answer.races) > 1:
            split = run.table("distances", answer.experiment)
            split = split[(split.role == "result") & np.isclose(split.distance_ns, race.distance_ns or 0)]
            rows = pd.concat([split, planned[planned.distance == ""]], ignore_index=True)
            keys |= {f"distance={name}" for name in split.distance}
        rows = drawable(_rows_of(race, rows), "bits", SPEEDUP).drop_duplicates(["engine", "bits"])
        panels.append((race, Panel(f"Cores {race.where}" * is_split, keys, rows)))
    race = max(races, key=lambda each: len(each.variants))
    apart = f", {race.where}" * (len(answer.races) == 1 and bool(race.where))
    title = title_of(run, planned, f"Speedup of {{}} on {counted(race.cores, 'core')}{apart}")
    rows = pd.concat([panel.rows for _, panel in panels], ignore_index=True)
    return Drawing("headline", title, rows, functools.partial(_draw, run, panels, _rows_of(race, planned), title))
