"""Where the cores' time goes as they grow in number, from the POP factors."""

import math
from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from montbench.base.wording import counted, evenly
from montbench_plots.figures.captions import machine_caveats
from montbench_plots.figures.lines import X_LABELS, is_disturbed
from montbench_plots.figures.marks import CROSS, stack_bars
from montbench_plots.figures.sheet import MOST_SMALL_PANELS, Drawing, Panel, Sheet, panel_of
from montbench_plots.figures.style import LOSS_FILLS, foreground, legend_mark
from montbench_plots.run import Run, good

_MOST_TICKS = 8
_READING = (
    "Each bar is all the cores' time, in profiled launches. Its lowest part is the efficiency, and the others are "
    "losses. The gap from there up to the dot is the cost of profiling itself, much of which counts as extra "
    "computing."
)


def _shares(rows: pd.DataFrame) -> list["pd.Series[float]"]:
    """Returns them in the order of LOSS_FILLS. They add up to 1, unless the workers together compute for less than the
    baseline."""
    useful = rows.communication_efficiency * rows.load_balance
    return [
        rows.efficiency,
        (useful - rows.efficiency).clip(lower=0),
        rows.communication_efficiency - useful,
        1 - rows.communication_efficiency,
    ]


def _stack(sheet: Sheet, axes: Axes, rows: pd.DataFrame, x: str, top: float) -> None:
    places = np.arange(len(rows))
    stack_bars(sheet, axes, places, _shares(rows), LOSS_FILLS)
    (sheet.legend["efficiency without profiling"],) = axes.plot(
        places, rows.unprofiled_efficiency, "o", color=foreground(), markersize=3
    )
    disturbed = is_disturbed(rows).to_numpy()
    if disturbed.any():
        axes.plot(places[disturbed], rows.efficiency[disturbed] / 2, color=foreground(), **CROSS)
        sheet.legend["disturbed cores"] = legend_mark(color=foreground(), **CROSS)
    ticks = places[:: -math.ceil(len(places) / _MOST_TICKS)]
    axes.set_xticks(ticks, [f"{value:,}" for value in rows[x].iloc[ticks]])
    axes.set(xlabel=X_LABELS[x], ylabel="share of the cores' time", ylim=(0, top))


def _panels_by_size(run: Run, rows: pd.DataFrame) -> list[Panel]:
    """With one size of team, each engine has a panel with a bar for each size."""
    panels = []
    for (variant, engine), part in rows[rows.cores > 1].groupby(["variant", "engine"], sort=False):
        title = ", ".join(filter(None, [run.title_of(str(engine)), counted(part.cores.max(), "core"), str(variant)]))
        panels.append(Panel(title, {f"engine={engine}", *str(variant).split()}, part))
    return panels


def _draw(run: Run, planned: pd.DataFrame, rows: pd.DataFrame, title: str) -> Sheet:
    is_picked = run.paper and run.paper.panels
    if not is_picked:
        rows = rows[rows.variant == rows.groupby("engine").variant.transform("first")]
    if not is_picked and rows.cores[rows.cores > 1].nunique() == 1:
        x, sheet = "bits", Sheet(run, _panels_by_size(run, rows))
    else:
        if not is_picked:
            rows = rows[rows.bits.isin(evenly(sorted(set(rows.bits)), max(2, 8 // rows.engine.nunique())))]
        parts = rows.groupby(["bits", "variant", "engine"], sort=False)
        panels = [panel_of(run, part.sort_values("cores")) for _, part in parts]
        x, sheet = "cores", Sheet(run, panels, MOST_SMALL_PANELS, columns=4 if rows.engine.nunique() == 4 else None)
    shown = sheet.shown_rows
    top = 1.03 * max(pd.concat(_shares(shown), axis=1).sum(axis=1).max(), shown.unprofiled_efficiency.max())
    for axes, panel in sheet.panels:
        _stack(sheet, axes, panel.rows, x, top)
    notes = [f"{run.machine}. Medians, whose intervals are in the table.", *machine_caveats(run, good(planned))]
    if (shown.source == "simulated").any():
        notes.append("Simulated engines' times are simulated.")
    return sheet.finish(title, _READING, " ".join(notes))


def loss_drawings(run: Run, experiment: str) -> Iterator[Drawing]:
    rows = run.table("efficiency", experiment)
    if not rows.empty:
        planned = run.rows(experiment)
        yield Drawing.of(run, planned, "losses", "Why the efficiency of {} falls", rows, _draw, planned, rows)
