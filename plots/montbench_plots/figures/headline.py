"""The figure that shows the run's answer. On one core count it has speedup against size. On several, it has speedup and
efficiency against cores."""

import functools
from collections.abc import Iterator
from typing import Any

import pandas as pd
from matplotlib.axes import Axes

from montbench.base.wording import counted, evenly
from montbench_plots.figures.axes import mark_boundaries
from montbench_plots.figures.captions import footnote
from montbench_plots.figures.lines import EFFICIENCY, SPEEDUP, draw_lines
from montbench_plots.figures.sheet import Drawing, Panel, Sheet
from montbench_plots.figures.style import GUIDE, foreground
from montbench_plots.run import Run, title_of

_MOST_SIZES = 3
_RING: dict[str, Any] = {"markersize": 10, "markerfacecolor": "none", "markeredgewidth": 0.8, "zorder": 4}


def _label(axes: Axes, text: str, speedup: float, is_above: bool) -> None:
    """Puts it just above that speedup on the left, or just below on the right, where rising lines leave room."""
    axes.annotate(
        text,
        (0.02 if is_above else 0.98, speedup),
        xycoords=axes.get_yaxis_transform(),
        xytext=(0, 2 if is_above else -3),
        textcoords="offset points",
        ha="left" if is_above else "right",
        va="bottom" if is_above else "top",
        color="#666666",
    ).set_in_layout(False)


def _draw_by_size(run: Run, rows: pd.DataFrame, title: str) -> Sheet:
    cores = rows.cores.max()
    sheet = Sheet(run, [Panel("", {f"cores={cores}"}, rows)])
    axes, panel = sheet.panels[0]
    draw_lines(sheet, axes, panel.rows.assign(variant=""), "bits", SPEEDUP, panel.rows)
    if cores > 1:
        axes.axhspan(0, 1, color=GUIDE, alpha=0.12, linewidth=0)
        _label(axes, "slower than one core", 1, is_above=False)
        sheet.legend.pop("no gain").remove()
    if sheet.legend.pop("ideal", None):
        _label(axes, f"ideal on {counted(cores, 'core')}", cores, is_above=True)
    return _finish(run, sheet, title, SPEEDUP.reading)


def _draw_by_cores(run: Run, rows: pd.DataFrame, title: str) -> Sheet:
    sizes = sorted(set(rows.bits))
    paying = sorted(set(rows.bits[(rows.speedup > 1) & (rows.cores > 1)]))
    if not (run.paper and run.paper.panels):
        sizes = evenly(paying if len(paying) >= _MOST_SIZES else sizes, _MOST_SIZES)
    cells = [(metric, bits) for metric in (SPEEDUP, EFFICIENCY) for bits in sizes]
    if run.paper:  # which has room for two columns at most
        cells.sort(key=lambda cell: cell[1])
    panels = [
        Panel(f"{bits:,} bits", {f"bits={bits}", f"metric={metric.column}"}, rows[rows.bits == bits])
        for metric, bits in cells
    ]
    sheet = Sheet(run, panels, columns=max(2, len(sizes)))
    for axes, panel in sheet.panels:
        metric = SPEEDUP if "metric=speedup" in panel.keys else EFFICIENCY
        draw_lines(sheet, axes, panel.rows, "cores", metric, panel.rows if metric is SPEEDUP else sheet.shown_rows)
        if (panel.rows.placement == "compact").any():
            mark_boundaries(axes, sheet.legend, run.conclusions.boundaries, rows.cores.max())
        if metric is SPEEDUP:
            peaks = panel.rows.loc[panel.rows.groupby("engine").speedup.idxmax()]
            (sheet.legend["an engine's peak"],) = axes.plot(
                peaks.cores, peaks.speedup, "o", color=foreground(), **_RING
            )
    return _finish(run, sheet, title, f"{SPEEDUP.reading} {EFFICIENCY.reading}")


def _finish(run: Run, sheet: Sheet, title: str, reading: str) -> Sheet:
    """In the report, the title is the answer, and what was timed comes under it. A paper may show only some engines, of
    which that answer need not be true."""
    rows = sheet.shown_rows
    note = footnote(run, rows, rows, SPEEDUP)
    variants = [variant for variant in rows.variant.unique() if variant]
    if variants:
        note += f" Each engine is at its best for each size, among {'; '.join(variants)}."
    if run.paper:
        return sheet.finish(title, reading, note)
    return sheet.finish(run.conclusions.answer.headline, reading, f"{title}. {note}")


def headline_drawings(run: Run) -> Iterator[Drawing]:
    rows = run.summary.loc[run.conclusions.answer.points].dropna(subset="speedup")
    if rows.cores[rows.cores > 1].nunique() > 1:
        title = title_of(run, rows, "Speedup and efficiency of {} against cores")
        yield Drawing("headline", title, rows, functools.partial(_draw_by_cores, run, rows, title))
    elif rows.bits.nunique() > 1:
        rows = rows[~rows.parallel | (rows.cores == rows.cores.max())]
        title = title_of(run, rows, f"Speedup of {{}} on {counted(rows.cores.max(), 'core')}")
        yield Drawing("headline", title, rows, functools.partial(_draw_by_size, run, rows, title))
