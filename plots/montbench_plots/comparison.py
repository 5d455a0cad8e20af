"""Several runs in the same figures, and their page. Each engine has a panel, and each run a line."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd
from matplotlib.lines import Line2D

from montbench.base.wording import counted, time_unit
from montbench.vocabulary.conclusions import ComparisonPage, Conclusions
from montbench.vocabulary.engines import SYSTEM_GMP, TUNED_GMP
from montbench_plots.figures.axes import set_x
from montbench_plots.figures.lines import SPEEDUP, TIME, X_LABELS, Metric, drawable
from montbench_plots.figures.marks import draw_marks, marks_of
from montbench_plots.figures.sheet import Drawing, Panel, Sheet
from montbench_plots.figures.style import GUIDE, Pen, foreground
from montbench_plots.publish import save_all
from montbench_plots.report.page import write_comparison_page
from montbench_plots.run import Run, with_numbers

_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#882255", "#999933")
_MARKERS = "os^Dv<>P"


def _legend_names(rows: pd.DataFrame) -> "pd.Series[str]":
    """Each run has a colour of its own while they last. Beyond that, each of the commonest CPUs has."""
    if rows.run.nunique() <= len(_COLOURS):
        return rows.run
    counts = rows.groupby("cpu").run.nunique().sort_values(ascending=False, kind="stable")
    names = {cpu: f"{cpu}: {counted(count, 'run')}" for cpu, count in counts.head(len(_COLOURS)).items()}
    return rows.cpu.map(lambda cpu: names.get(cpu, "other CPUs"))


def _draw(run: Run, rows: pd.DataFrame, x: str, metric: Metric, title: str) -> Sheet:
    rows = rows.assign(name=_legend_names(rows))
    names = [name for name in rows.name.unique() if name != "other CPUs"]
    pens = dict(zip(names, map(Pen, _COLOURS, _MARKERS), strict=False))
    teams = rows.groupby(["engine", "variant"], sort=False)
    sheet = Sheet(
        run, [Panel(f"{run.title_of(str(engine))} {variant}", set(), part) for (engine, variant), part in teams]
    )
    scale, unit = time_unit(rows.seconds.median()) if metric.is_time else (1, "")
    values = rows[metric.column] / scale
    for axes, panel in sheet.panels:
        for (name, _), of_run in panel.rows.groupby(["name", "run"], sort=False):
            pen = pens.get(name, Pen(GUIDE, "."))
            draw_marks(sheet, axes, marks_of(of_run, of_run[x], metric.column, scale), str(name), pen, "-")
        for line in axes.findobj(Line2D):  # the more lines there are, the thinner each is
            line.set(linewidth=max(0.5, min(1.4, 12 / rows.run.nunique())), markersize=3)
        least, most = values.min(), values.max()
        if metric is SPEEDUP:
            sheet.legend["no gain"] = axes.axhline(1, color=foreground(), linewidth=0.7)
            least, most = min(1, least), max(1, most)
        axes.set(xlabel=X_LABELS[x], ylabel=f"{metric.label} ({unit})" if unit else metric.label)
        set_x(axes, rows[x], log=rows[x].max() > 16 * rows[x].min())
        sheet.scale_y(axes, least, most, wants_log=most > 16 * least)
    return sheet.finish(title, f"Each line is one run. {metric.reading}", f"{run.machine}. Bars are 95% intervals.")


def _commonest_work(rows: pd.DataFrame) -> pd.DataFrame:
    """Keeps the runs that did most runs' work, so that no line in a panel is of other work."""
    work = rows.op + " " + rows.baseline
    rows = rows[work == work.mode()[0]]
    commonest = rows.groupby(["engine", "variant"]).work.transform(lambda works: works.mode()[0])
    return pd.DataFrame(rows[rows.work == commonest])


def _drawings(run: Run, experiment: str) -> Iterator[Drawing]:
    planned = _commonest_work(run.rows(experiment))
    for metric, stem, what in ((SPEEDUP, "speedup", "Speedup"), (TIME, "time", "Time")):
        rows = drawable(planned, "cores", metric)
        if rows.run.nunique() < 2:
            continue
        cores = max(rows.cores[rows.cores > 1].mode(), default=1)
        shown, heading = rows[~rows.parallel | (rows.cores == cores)], f"{what} of {{}} on {counted(cores, 'core')}"
        yield Drawing.of(run, planned, f"{stem}-by-size", heading, shown, _draw, shown, "bits", metric)
        if rows.cores.nunique() > 1:
            sizes = sorted(rows.bits.mode())
            bits = sizes[len(sizes) // 2]
            shown, heading = rows[rows.bits == bits], f"{what} of {{}} at {bits:,} bits"
            yield Drawing.of(run, planned, stem, heading, shown, _draw, shown, "cores", metric)


def _with_first_names(table: pd.DataFrame) -> pd.DataFrame:
    """An experiment takes the name that most of its points first appear under, in any run."""
    first_names = table.groupby(["engine", "bits", "cores", "work"]).experiment.transform("first")
    is_later = table.run != table.run.iloc[0]
    names = first_names.groupby([table.run, table.experiment]).transform(lambda names: names.mode()[0])
    known = table.experiment.isin(set(table.experiment[~is_later]))
    return table.assign(experiment=table.experiment.where(known, names))


def draw_comparison(folder: Path, table: pd.DataFrame, own_engines: list[str], page: ComparisonPage) -> None:
    builds = set(table.gmp_code) - {""}
    gmp = {frozenset(["tuned"]): TUNED_GMP, frozenset(["system"]): SYSTEM_GMP}.get(
        frozenset(builds), "GMP, of several builds"
    )
    summary = _with_first_names(with_numbers(table))
    run = Run(summary, {}, Conclusions(machine=page.opening[0], gmp=gmp, own_engines=own_engines))
    drawings = [drawing for experiment in run.experiments for drawing in _drawings(run, experiment)]
    save_all(drawings, folder / "figures")
    write_comparison_page(run, folder, drawings, page)
