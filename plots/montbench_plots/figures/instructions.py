"""Instructions counted by callgrind, beside the stages that Chuthamsatid and Patel published."""

import functools
from collections.abc import Sequence

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from montbench_plots.figures.axes import evenly
from montbench_plots.figures.lines import WORK
from montbench_plots.figures.sheet import Drawing, Sheet
from montbench_plots.figures.style import GUIDE, look_of
from montbench_plots.run import Run, good
from montbench_plots.text import file_name

_CREDIT = (
    " Published: P. Chuthamsatid and H. Patel, 2024, Table 1. Their counts cover other work, so compare ratios only."
)


def _bars(axes: Axes, title: str, names: Sequence[str], counts: Sequence[float], colours: Sequence[str]) -> None:
    """Each bar is labelled above, so a short one can still be read on a linear scale."""
    axes.barh(range(len(names)), counts, height=0.35, color=colours)
    for i, (name, count) in enumerate(zip(names, counts, strict=True)):
        axes.annotate(
            f"{name}: {count:,.0f}", (0, i - 0.22), xytext=(3, 0), textcoords="offset points", va="bottom", fontsize=8
        )
    axes.set(title=title, xlabel="instructions", xticks=[], yticks=[], ylim=(len(names) - 0.6, -0.8))


def _draw(run: Run, rows: pd.DataFrame, stages: pd.DataFrame, title: str) -> Figure:
    sizes = evenly(sorted(set(rows.bits)), 5)
    sheet = Sheet(len(sizes) + (not stages.empty))
    for axes, bits in zip(sheet.panels, sizes, strict=False):
        part = rows[rows.bits == bits].sort_values("instructions", ascending=False)
        kernels = part.kernel if part.kernel.nunique() > 1 else [""] * len(part)
        names = [", ".join(filter(None, name)) for name in zip(part.engine, part.variant, kernels, strict=True)]
        _bars(
            axes, f"Measured: {bits:,} bits", names, list(part.instructions), [look_of(e).colour for e in part.engine]
        )
    if not stages.empty:
        _bars(
            sheet.panels[-1], "Published: their whole program", list(stages.stage), list(stages.instructions), [GUIDE]
        )
    host = run.machine["hosts"][0]
    note = f"{run.words['machine']}, {host['architecture']}. A count repeats exactly, so it has no interval."
    note += f" Kernels counted: {', '.join(sorted(set(rows.kernel)))}."
    return sheet.finish(title, note + _CREDIT * (not stages.empty))


def instruction_drawing(run: Run, experiment: str) -> Drawing:
    rows, stages = good(run.rows(experiment)), run.table("stages")
    title = f"{experiment}: instructions for {WORK[rows.op.iloc[0]]}"
    data = pd.concat([rows, stages.assign(source="published")] if not stages.empty else [rows], ignore_index=True)
    return Drawing(
        f"{file_name(experiment)}-instructions",
        title,
        data,
        functools.partial(_draw, run, rows, stages, title),
        experiment,
    )
