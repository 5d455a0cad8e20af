"""Many runs at once: a thin line for each, in the colour of its CPU."""

from collections.abc import Iterator

import pandas as pd
from matplotlib.lines import Line2D

from montbench.base.wording import counted
from montbench_plots.figures.axes import set_x
from montbench_plots.figures.lines import SPEEDUP, X_LABELS, drawable, is_disturbed
from montbench_plots.figures.marks import CROSS
from montbench_plots.figures.sheet import Drawing, Panel, Sheet
from montbench_plots.figures.style import GUIDE, foreground
from montbench_plots.run import Run

_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#882255", "#999933")


def _draw(run: Run, rows: pd.DataFrame, x: str, title: str) -> Sheet:
    counts = rows.groupby("cpu").run.nunique().sort_values(ascending=False, kind="stable")
    colours = dict(zip(counts.index, _COLOURS, strict=False))
    teams = rows.groupby(["engine", "variant"], sort=False)
    sheet = Sheet(run, [Panel(f"{run.title_of(str(e))} {variant}", set(), part) for (e, variant), part in teams])
    for cpu, colour in colours.items():
        sheet.legend[f"{cpu}: {counted(counts[cpu], 'run')}"] = Line2D([], [], color=colour)
    if len(counts) > len(colours):
        sheet.legend[f"other CPUs: {counted(counts.iloc[len(colours) :].sum(), 'run')}"] = Line2D([], [], color=GUIDE)
    for axes, (_, _, part) in sheet.panels:
        for (cpu, _), own in part.sort_values(x).groupby(["cpu", "run"]):
            colour, alpha = colours.get(cpu, GUIDE), max(0.25, min(0.8, 20 / counts.sum()))
            axes.plot(own[x], own.speedup, ".-", color=colour, linewidth=0.6, markersize=3, alpha=alpha)
        if not (crossed := part[is_disturbed(part)]).empty:
            (sheet.legend["disturbed cores"],) = axes.plot(crossed[x], crossed.speedup, color=GUIDE, **CROSS)
        sheet.legend["no gain"] = axes.axhline(1, color=foreground(), linewidth=0.7)
        axes.set(xlabel=X_LABELS[x], ylabel=SPEEDUP.label)
        set_x(axes, rows[x], log=rows[x].max() > 16 * rows[x].min())
        sheet.scale_y(axes, min(1, rows.speedup.min()), max(1, rows.speedup.max()), wants_log=rows.speedup.max() > 16)
    sources = "".join(f" Some times are {source}." for source in sorted(set(rows.source) - {"measured"}))
    return sheet.finish(
        title, f"Each line is one run. {SPEEDUP.reading}", f"{run.machine}. The CSV has intervals.{sources}"
    )


def class_drawings(run: Run, experiment: str) -> Iterator[Drawing]:
    """Only runs with the commonest operation and baseline are drawn."""
    planned = run.rows(experiment)
    planned = planned[(planned.op + planned.baseline).pipe(lambda work: work == work.mode()[0])]
    if (rows := drawable(planned, "cores", SPEEDUP)).empty:
        return
    cores = max(rows.cores[rows.cores > 1].mode(), default=1)
    heading, shown = f"Speedup of {{}} on {counted(cores, 'core')}", rows[rows.cores == cores]
    yield Drawing.of(run, planned, "speedup-by-size", heading, shown, _draw, shown, "bits")
    if rows.cores.nunique() > 1:
        bits = (sizes := sorted(rows.bits.mode()))[len(sizes) // 2]
        heading, shown = f"Speedup of {{}} at {bits:,} bits", rows[rows.bits == bits]
        yield Drawing.of(run, planned, "speedup", heading, shown, _draw, shown, "cores")
