"""How far the launches of a point lie from its median."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from montbench.base.wording import counted
from montbench_plots.figures.sheet import Drawing, Sheet, by_size
from montbench_plots.figures.style import background, foreground, legend_mark, pen_of
from montbench_plots.run import Run

_POINT = ["engine", "variant", "bits", "cores"]
_READING = (
    "Each mark is one launch, as a multiple of its point's median time. A tight column means that the time repeats. "
    "Hollow marks were set aside because the cores were disturbed, or at another distance."
)


def _draw(run: Run, rows: pd.DataFrame, title: str) -> Sheet:
    sheet = Sheet(run, by_size(rows))
    shown, engines = sheet.shown_rows, list(dict.fromkeys(rows.engine))
    for axes, panel in sheet.panels:
        for place, engine in enumerate(engines):
            of_engine, (colour, marker, _) = panel.rows[panel.rows.engine == engine], pen_of(engine, run.engines)
            xs = place + np.linspace(-0.3, 0.3, len(of_engine) + 2)[1:-1]
            for is_counted, face in ((False, background()), (True, colour)):
                some = (of_engine.counted == is_counted).to_numpy()
                axes.plot(
                    xs[some], of_engine.over_median[some], marker=marker, ls="", color=colour, mfc=face, ms=3, mew=0.6
                )
            cores = counted(rows.cores[rows.engine == engine].iloc[0], "core")
            sheet.legend[f"{run.label_of(engine)}, {cores}"] = legend_mark(color=colour, marker=marker)
        axes.axhline(1, color=foreground(), linewidth=0.7)
        axes.set(xlabel="each engine's launches, in order", ylabel="time ÷ median")
        axes.set(xticks=[], xlim=(-0.6, len(engines) - 0.4))
        sheet.scale_y(axes, shown.over_median.min(), shown.over_median.max(), wants_log=True)
    if not shown.counted.all():
        sheet.legend["hollow: set aside"] = legend_mark(is_hollow=True)
    note = f"{run.machine}. Each engine is on its most cores, in one variant."
    if (shown.source == "simulated").any():
        note += " Simulated engines' times are simulated."
    return sheet.finish(title, _READING, note)


def spread_drawings(run: Run, experiment: str) -> Iterator[Drawing]:
    rows = run.table("launches", experiment)
    if rows.empty:
        return
    rows = rows[~rows.companion].dropna(subset="seconds")
    medians = rows[rows.counted].groupby(_POINT).seconds.median().rename("median")
    rows = rows.join(medians, on=_POINT, how="inner") if len(medians) else rows[:0]
    if rows.empty or rows["round"].max() < 1:
        return
    rows = rows[rows.cores == rows.groupby("engine").cores.transform("max")]
    rows = rows[rows.variant == rows.groupby(["engine", "bits"]).variant.transform("last")]
    rows = rows.assign(over_median=rows.seconds / rows["median"])
    yield Drawing.of(run, run.rows(experiment), "spread", "How well the time of {} repeats", rows, _draw, rows)
