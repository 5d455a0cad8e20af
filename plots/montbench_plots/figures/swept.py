"""The values of a swept setting against its first, as ratios of times."""

import math
import string
from collections.abc import Iterator

import pandas as pd

from montbench.base.wording import counted, evenly
from montbench.vocabulary.settings import name_of
from montbench_plots.figures.axes import mark_boundaries
from montbench_plots.figures.captions import footnote
from montbench_plots.figures.lines import TIME_RATIO, draw_lines
from montbench_plots.figures.marks import draw_marks, marks_of
from montbench_plots.figures.scaling import by_variant
from montbench_plots.figures.sheet import Drawing, Panel, Sheet
from montbench_plots.figures.style import foreground, legend_mark, pen_of
from montbench_plots.run import Run, good

_TICK_CHARACTERS = 36  # that fit under a panel
_MOST_VALUES = 12
_MOST_LINES = 3  # of one engine, against cores


def _panels(run: Run, rows: pd.DataFrame) -> Iterator[Panel]:
    parts = rows.variant.map(lambda variant: set(run.conclusions.variants[variant].values()))
    for whole in by_variant(rows.assign(parts=parts)):
        for bits, part in whole.rows.groupby("bits"):
            yield Panel("\n".join(filter(None, [f"{bits:,} bits", whole.title])), {f"bits={bits}", *whole.keys}, part)


def _ticks(sheet: Sheet, setting: str, pairs: list[tuple[str, str]]) -> list[str]:
    """Letters stand in for labels that would not fit, and the legend explains them."""
    has_one_reference = len({against for _, against in pairs}) == 1
    labels = [value if has_one_reference else f"{value} ÷ {against}" for value, against in pairs]
    short = [label.replace(f"{name_of(setting)}=", "") for label in labels]
    if (max(map(len, short)) + 1) * len(short) <= _TICK_CHARACTERS:
        return short
    for letter, label in zip(string.ascii_uppercase, labels, strict=False):
        sheet.legend[f"{letter}: {label}"] = legend_mark(marker="")
    return list(string.ascii_uppercase[: len(labels)])


def _contrast(rows: pd.DataFrame) -> "pd.Series[float]":
    """Returns how far each ratio surely is from 1. Failing that, larger sizes and more cores come first."""
    sure = pd.concat([rows.time_ratio_lo, 1 / rows.time_ratio_hi], axis=1).max(axis=1)
    return sure.where(rows.verdict.isin(["faster", "slower"]), 1) + 1e-6 * (rows.bits * rows.cores).rank()


def _draw(run: Run, planned: pd.DataFrame, rows: pd.DataFrame, title: str) -> Sheet:
    setting, every_pair = rows.setting.iloc[0], list(dict.fromkeys(zip(rows.value, rows.against, strict=True)))
    pairs = evenly(every_pair, _MOST_VALUES)
    places = [pairs.index(pair) if pair in pairs else math.nan for pair in zip(rows.value, rows.against, strict=True)]
    sheet = Sheet(run, list(_panels(run, rows.assign(place=places).dropna(subset="place"))))
    shown, engines = sheet.shown_rows, list(dict.fromkeys(rows.engine))
    ticks = _ticks(sheet, setting, pairs)
    for axes, panel in sheet.panels:
        for engine, of_engine in panel.rows.groupby("engine", sort=False):
            xs = of_engine.place + 0.6 * ((engines.index(engine) + 0.5) / len(engines) - 0.5)
            label = f"{run.label_of(str(engine))}, {counted(of_engine.cores.iloc[0], 'core')}"
            draw_marks(sheet, axes, marks_of(of_engine, xs, "time_ratio"), label, pen_of(str(engine), run.engines))
        sheet.legend["the same time"] = axes.axhline(1, color=foreground(), linewidth=0.7)
        axes.set(xlabel=name_of(setting), ylabel=TIME_RATIO.label, xlim=(-0.6, len(pairs) - 0.4))
        axes.set_xticks(range(len(pairs)), ticks)
        sheet.scale_y(axes, min(shown.time_ratio.min(), 1) / 1.2, max(shown.time_ratio.max(), 1) * 1.2, wants_log=True)
    drawn = good(planned).merge(shown[["engine", "bits", "cores"]].drop_duplicates())
    note = f"{footnote(run, drawn, planned)} Each engine is on the cores where the setting matters most."
    if len(pairs) < len(every_pair):
        note += f" It shows {len(pairs)} of {len(every_pair)} values."
    return sheet.finish(title, TIME_RATIO.reading, note)


def _draw_by_cores(run: Run, planned: pd.DataFrame, rows: pd.DataFrame, title: str) -> Sheet:
    sheet = Sheet(run, list(_panels(run, rows)))
    for axes, panel in sheet.panels:
        lines = panel.rows.assign(variant=panel.rows.value, parallel=True)
        draw_lines(sheet, axes, lines, "cores", TIME_RATIO, sheet.shown_rows)
        mark_boundaries(axes, sheet.legend, run.conclusions.boundaries, rows.cores.max())
    drawn = good(planned).merge(sheet.shown_rows[["engine", "bits", "cores"]].drop_duplicates())
    note = footnote(run, drawn, planned)
    if rows.value.nunique() == 1:
        note += f" The value drawn is {rows.value.iloc[0]}."
    return sheet.finish(title, TIME_RATIO.reading, note)


def swept_drawings(run: Run, experiment: str) -> Iterator[Drawing]:
    planned, table = run.rows(experiment), run.table("settings", experiment)
    if table.empty:
        return
    for setting, rows in table.groupby("setting", sort=False):
        by_cores = rows.cores.nunique() > 2 and rows.value.nunique() <= _MOST_LINES
        if not by_cores:
            starkest = rows.loc[_contrast(rows).groupby(rows.engine).idxmax()].set_index("engine").cores
            rows = rows[rows.cores == rows.engine.map(starkest)]
        first = rows.against.iloc[0] if rows.against.nunique() == 1 else "the first that ran"
        name, draw = name_of(str(setting)), _draw_by_cores if by_cores else _draw
        heading = f"Time of {{}} by {name}, as a multiple of that with {first}"
        yield Drawing.of(run, planned, f"ratio-{name.removesuffix('_ns')}", heading, rows, draw, planned, rows)
