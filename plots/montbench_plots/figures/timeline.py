"""What each worker does when, with an arrow for each message."""

import math
from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from montbench.base.wording import counted, time_unit, tracing_cost
from montbench_plots.figures.sheet import Drawing, Sheet, panel_of
from montbench_plots.figures.style import ACTIVITY_FILLS, GUIDE, foreground
from montbench_plots.run import Run

_PHASE_COLOURS = ("#CCEEFF", "#FFE0B2", "#E1D0F0", "#CCDDAA", "#BBCCEE", "#FFCCCC")
_MOST_ARROWS = 600
_MOST_VECTORS = 3000  # more spans are drawn as pixels, which keeps the file small
_HALF_BAR = 0.3
_READING = (
    "Each row is a worker, and time runs to the right. An arrow leads from the start of a send to the end of its "
    "receive. A gather gives each worker one arrow, from the last other worker to join it."
)


def _draw_spans(sheet: Sheet, axes: Axes, spans: pd.DataFrame, phases: list[str]) -> None:
    colours = {activity: colour for activity, (colour, _) in ACTIVITY_FILLS.items()}
    colours |= {f"computing: {name}": _PHASE_COLOURS[i % len(_PHASE_COLOURS)] for i, name in enumerate(phases)}
    labels = spans.activity.where(spans.phase == "", "computing: " + spans.phase)
    for label, colour in colours.items():
        bars = spans[labels == label]
        if not bars.empty:
            xs = np.c_[bars.start, bars.start, bars.end, bars.end]
            ys = np.c_[bars.worker] + np.r_[-1, 1, 1, -1] * _HALF_BAR
            boxes = list(np.stack([xs, ys], axis=-1))
            axes.add_collection(PolyCollection(boxes, color=colour, linewidth=0, rasterized=len(spans) > _MOST_VECTORS))
            sheet.legend[label] = Patch(color=colour)


def _draw_messages(sheet: Sheet, axes: Axes, messages: pd.DataFrame) -> None:
    shown = messages.iloc[:: math.ceil(len(messages) / _MOST_ARROWS)]
    edge = np.sign(shown.receiver - shown.worker) * _HALF_BAR
    axes.quiver(
        shown.start,
        shown.worker + edge,
        shown.end - shown.start,
        shown.receiver - shown.worker - 2 * edge,
        angles="xy",
        scale_units="xy",
        scale=1,
        units="inches",
        width=0.007,
        headwidth=5,
        headlength=6,
        headaxislength=5.5,
        color=foreground(),
        alpha=1 if len(shown) < _MOST_ARROWS / 5 else 0.45,
    )
    sheet.legend["message"] = Line2D([], [], color=foreground(), linewidth=0.7, marker=">", markersize=3)


def _draw_panel(sheet: Sheet, axes: Axes, rows: pd.DataFrame, phases: list[str]) -> None:
    scale, unit = time_unit(rows.end_ns.max() * 1e-9)
    rows = rows.assign(start=rows.start_ns * 1e-9 / scale, end=rows.end_ns * 1e-9 / scale)
    _draw_spans(sheet, axes, rows[rows.kind == "span"], phases)
    messages = rows[rows.kind == "message"]
    if not messages.empty:
        _draw_messages(sheet, axes, messages)
    for start in rows.start[(rows.kind == "product") & (rows.worker == 0)][1:]:
        sheet.legend["worker 0 starts a product"] = axes.axvline(start, color=GUIDE, linewidth=0.8, linestyle="--")
    time = "simulated time" if (rows.source == "simulated").any() else "time"
    axes.set(xlabel=f"{time} ({unit})", ylabel="worker", xlim=(0, rows.end.max()), ylim=(rows.worker.max() + 0.5, -0.5))
    axes.yaxis.set_major_locator(MaxNLocator(8, integer=True, min_n_ticks=1))
    axes.grid(visible=False)


def _draw(run: Run, rows: pd.DataFrame, title: str) -> Sheet:
    panels = [panel_of(run, part) for _, part in rows.groupby(["variant", "engine"], sort=False)]
    sheet = Sheet(run, panels, columns=1 if len(panels) < 3 else 2, panel_height=2.4)
    shown = sheet.shown_rows
    for axes, panel in sheet.panels:
        _draw_panel(sheet, axes, panel.rows, list(dict.fromkeys(shown.phase[shown.phase != ""])))
    notes = [f"{run.machine}.", tracing_cost(set(shown.tracing_slowdown), any(shown.is_cut))]
    if any((panel.rows.kind == "message").sum() > _MOST_ARROWS for _, panel in sheet.panels):
        notes.append(f"A panel shows at most {_MOST_ARROWS} of its messages.")
    if len(sheet.panels) > 1:
        notes.append("Each panel has its own range.")
    return sheet.finish(title, _READING, " ".join(notes))


def timeline_drawings(run: Run, experiment: str) -> Iterator[Drawing]:
    """Each engine is on the most cores that it was traced on."""
    rows = run.table("timeline", experiment)
    if rows.empty:
        return
    rows = rows[rows.cores == rows.groupby("engine").cores.transform("max")]
    products = int((rows.kind == "product").groupby([rows.engine, rows.variant, rows.worker]).sum().max())
    heading = f"What each worker does when, in {counted(products, 'Montgomery multiplication')}"
    if (rows.source == "simulated").all():
        heading += ", simulated"
    yield Drawing.of(run, run.rows(experiment), "timeline", heading, rows, _draw, rows)
