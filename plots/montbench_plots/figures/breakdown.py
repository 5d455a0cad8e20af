"""Why an engine is slow: each worker's time by activity, and the gap by algorithm and runtime."""

import functools
from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from montbench.base.quoting import file_name
from montbench.base.wording import counted
from montbench_plots.figures.axes import evenly, set_x, set_y
from montbench_plots.figures.lines import WORK, X_LABELS, footnote, is_disturbed
from montbench_plots.figures.scaling import MOST_PANELS
from montbench_plots.figures.sheet import Drawing, Sheet
from montbench_plots.figures.style import ACTIVITY_COLOURS
from montbench_plots.run import Run, good

_MOST_PROFILE_PANELS = 12
_FACTORS = {
    "gap": ("#000000", "o", "the gap: mpi:pshs ÷ omp:pfios"),
    "algorithm": ("#228833", "^", "algorithm: omp:pshs ÷ omp:pfios"),
    "runtime": ("#AA3377", "D", "runtime: mpi:pfios ÷ omp:pfios"),
    "interaction": ("#66CCEE", "s", "interaction: the rest"),
}


def _stack(sheet: Sheet, axes: Axes, workers: pd.DataFrame) -> None:
    bottom = np.zeros(len(workers))
    for activity, colour in ACTIVITY_COLOURS.items():
        width = 0.8 if len(workers) <= 32 else 1
        bars = axes.bar(workers.worker, workers[activity], width, bottom=bottom, color=colour, linewidth=0)
        sheet.legend[activity] = bars[0]
        bottom += workers[activity].to_numpy()
    first = workers.iloc[0]
    overhead = f"{first.profiling_slowdown - 1:+.0%}"
    if pd.notna(first.profiling_slowdown_lo):
        overhead += f" [{first.profiling_slowdown_lo - 1:+.0%}, {first.profiling_slowdown_hi - 1:+.0%}]"
    disturbed = ", disturbed" * (first.conditions == "disturbed")
    name = "\n".join(filter(None, [f"{first.engine}, {first.bits:,} bits{disturbed}", first.variant[:44]]))
    axes.set(title=f"{name}\nprofiling overhead {overhead}", xlabel="worker", ylabel="share of its time", ylim=(0, 1))
    axes.xaxis.set_major_locator(MaxNLocator(8, integer=True, min_n_ticks=1))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(visible=False)


def _draw_profiles(run: Run, table: pd.DataFrame, title: str) -> Figure:
    table = table[table.cores == table.groupby("engine").cores.transform("max")]
    sizes = evenly(sorted(set(table.bits)), max(2, _MOST_PROFILE_PANELS // table.engine.nunique()))
    groups = [part for _, part in table[table.bits.isin(sizes)].groupby(["bits", "variant", "engine"], sort=False)]
    shown = evenly(groups, _MOST_PROFILE_PANELS)
    sheet = Sheet(len(shown), columns=4 if table.engine.nunique() == 4 else None)
    for axes, workers in zip(sheet.panels, shown, strict=True):
        _stack(sheet, axes, workers)
    return sheet.finish(title, f"{run.machine}. Measured in separate launches that feed no timing.")


def _draw_factors(run: Run, planned: pd.DataFrame, table: pd.DataFrame, title: str) -> Figure:
    groups = evenly([part for _, part in table.groupby(["variant", "cores"], sort=False)], MOST_PANELS)
    values = table[list(_FACTORS)]
    sheet = Sheet(len(groups))
    for axes, part in zip(sheet.panels, groups, strict=True):
        first = part.iloc[0]
        for i, (name, (colour, marker, label)) in enumerate(_FACTORS.items()):
            bits = part.bits * (table.bits.max() / table.bits.min() + 1) ** (0.008 * (i - 1.5))  # keeps the bars apart
            face = colour if (part.source == "measured").all() else "white"
            calm = ~is_disturbed(part)
            (line,) = axes.plot(bits[calm], part[name][calm], color=colour, marker=marker, markerfacecolor=face)
            sheet.legend[label] = line
            axes.plot(bits[~calm], part[name][~calm], "x", color=colour, markersize=6)
            axes.vlines(bits, part[f"{name}_lo"], part[f"{name}_hi"], color=colour, linewidth=0.9, alpha=0.7)
        axes.axhline(1, color="black", linewidth=0.7)
        parts = [counted(first.cores, "core"), first.variant, *sorted(set(part.source) - {"measured"})]
        axes.set(title=", ".join(filter(None, parts)), xlabel=X_LABELS["bits"], ylabel="time, as a multiple (×)")
        set_x(axes, table.bits, log=True)
        set_y(axes, min(values.min().min(), 1) / 1.3, max(values.max().max(), 1) * 1.3, log=True)
    note = footnote(run.machine, good(planned), planned)
    return sheet.finish(title, f"{note} The three parts multiply to the gap. Above 1 favours OpenMP pFIOS.")


def breakdown_drawings(run: Run, experiment: str) -> Iterator[Drawing]:
    planned = run.rows(experiment)
    work = WORK[planned.op.iloc[0]]
    if not (factors := run.table("factors", experiment)).empty:
        title = f"{experiment}: is it the algorithm or the runtime? ({work})"
        draw = functools.partial(_draw_factors, run, planned, factors, title)
        yield Drawing(f"{file_name(experiment)}-factors", title, factors, draw, experiment)
    if not (profiles := run.table("profiles", experiment)).empty:
        title = f"{experiment}: where each worker's time goes ({work})"
        draw = functools.partial(_draw_profiles, run, profiles, title)
        yield Drawing(f"{file_name(experiment)}-profile", title, profiles, draw, experiment)
