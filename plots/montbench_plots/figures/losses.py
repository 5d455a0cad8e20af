"""Where the cores' time goes as they grow in number, from the POP factors."""

import math
from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from montbench.base.wording import counted, evenly, listed
from montbench_plots.figures.captions import machine_caveats
from montbench_plots.figures.lines import is_disturbed
from montbench_plots.figures.marks import CROSS, stack_bars
from montbench_plots.figures.sheet import MOST_SMALL_PANELS, Drawing, Sheet, panel_of
from montbench_plots.figures.style import LOSS_FILLS, foreground, legend_mark
from montbench_plots.run import Run, good

_MOST_TICKS = 8
_READING = (
    "Each bar is all the cores' time, in profiled launches. Its lowest part is the efficiency. The others are lost by "
    "computation scaling, load balance and communication efficiency."
)


def _shares(rows: pd.DataFrame) -> list["pd.Series[float]"]:
    """In the order of LOSS_FILLS. They add up to 1, unless the workers together compute for less than the baseline."""
    useful = rows.communication_efficiency * rows.load_balance
    return [
        rows.efficiency,
        (useful - rows.efficiency).clip(lower=0),
        rows.communication_efficiency - useful,
        1 - rows.communication_efficiency,
    ]


def _stack(sheet: Sheet, axes: Axes, rows: pd.DataFrame, top: float) -> None:
    places = np.arange(len(rows))
    stack_bars(sheet, axes, places, _shares(rows), LOSS_FILLS)
    (sheet.legend["efficiency without profiling"],) = axes.plot(
        places, rows.unprofiled_efficiency, "o", color=foreground(), markersize=3
    )
    if (disturbed := is_disturbed(rows).to_numpy()).any():
        axes.plot(places[disturbed], rows.efficiency[disturbed] / 2, color=foreground(), **CROSS)
        sheet.legend["disturbed cores"] = legend_mark(color=foreground(), **CROSS)
    ticks = places[:: -math.ceil(len(places) / _MOST_TICKS)]
    axes.set_xticks(ticks, [f"{cores:,}" for cores in rows.cores.iloc[ticks]])
    axes.set(xlabel="cores", ylabel="share of the cores' time", ylim=(0, top))


def _draw(run: Run, planned: pd.DataFrame, rows: pd.DataFrame, title: str) -> Sheet:
    if not (run.paper and run.paper.panels):
        rows = rows[rows.variant == rows.groupby("engine").variant.transform("first")]
        rows = rows[rows.bits.isin(evenly(sorted(set(rows.bits)), max(2, MOST_SMALL_PANELS // rows.engine.nunique())))]
    panels = [
        panel_of(run, part.sort_values("cores")) for _, part in rows.groupby(["bits", "variant", "engine"], sort=False)
    ]
    sheet = Sheet(run, panels, MOST_SMALL_PANELS, columns=4 if rows.engine.nunique() == 4 else None)
    shown = sheet.shown_rows
    top = 1.03 * max(pd.concat(_shares(shown), axis=1).sum(axis=1).max(), shown.unprofiled_efficiency.max())
    for axes, panel in sheet.panels:
        _stack(sheet, axes, panel.rows, top)
    last = shown[shown.bits == shown.bits.min()].pipe(lambda some: some[some.cores == some.cores.max()])
    values = [f"{row.efficiency:.0%} for {run.in_a_sentence(row.engine)}" for _, row in last.head(4).iterrows()]
    said = (
        f"At {last.bits.iloc[0]:,} bits on {counted(last.cores.iloc[0], 'core')}, the efficiency is {listed(values)}."
    )
    notes = [f"{run.machine}. Medians, whose intervals are in the table.", *machine_caveats(run, good(planned))]
    notes += ["Simulated engines' times are simulated."] * bool((shown.source == "simulated").any())
    return sheet.finish(title, f"{_READING} {said}", " ".join(notes))


def loss_drawings(run: Run, experiment: str) -> Iterator[Drawing]:
    if not (rows := run.table("efficiency", experiment)).empty:
        planned = run.rows(experiment)
        yield Drawing.of(run, planned, "losses", "Why the efficiency of {} falls", rows, _draw, planned, rows)
