"""One panel of lines: a metric against cores or size, a line for each engine, with intervals."""

from dataclasses import dataclass
from typing import Any

import pandas as pd
from matplotlib.axes import Axes

from montbench.base.lists import grouped
from montbench.base.wording import time_unit
from montbench.vocabulary.engines import Engine
from montbench.vocabulary.settings import SMT, axis_of
from montbench_plots.figures.axes import say_empty, set_x
from montbench_plots.figures.marks import Mark, draw_level, draw_marks, marks_of
from montbench_plots.figures.sheet import Sheet
from montbench_plots.figures.style import GUIDE, foreground, pen_of

X_LABELS = {"cores": "cores", "bits": "size of the numbers (bits)"}
_DASHES = ("-", "--", ":", "-.", (0, (7, 2)), (0, (5, 1, 1, 1, 1, 1)), (0, (1, 3)), (0, (3, 4)))
_WIDEST_LINEAR_RANGE = 8


@dataclass(frozen=True)
class Metric:
    column: str
    label: str
    reading: str
    """It tells the caption how to read the figure."""
    is_time: bool = False
    about_scaling: bool = False
    """It says nothing of an engine that has one core."""


TIME = Metric("seconds", "time", "Lower is faster.", is_time=True)
LATENCY = Metric("latency", "latency", "Latency is the time until one block is done, so lower is better.", is_time=True)
THROUGHPUT = Metric("throughput", "blocks per second", "Throughput counts all the cores' blocks, so higher is better.")
SPEEDUP = Metric(
    "speedup",
    "speedup (×)",
    "Speedup is the baseline's time divided by the engine's. Above 1, the engine is the faster.",
)
EFFICIENCY = Metric(
    "efficiency",
    "efficiency (speedup ÷ cores)",
    "An efficiency of 1 means that no core's time is wasted.",
    about_scaling=True,
)
WEAK_EFFICIENCY = Metric(
    "weak_efficiency",
    "weak efficiency",
    "Weak efficiency is an engine's time on one core divided by its time on more, at the same work per core. "
    "At 1, the extra cores are not wasted.",
    about_scaling=True,
)
SELF_SPEEDUP = Metric(
    "self_speedup",
    "speedup over its own one core (×)",
    "Each engine is compared with itself on one core, which shows how it scales and not how fast it is.",
    about_scaling=True,
)
SERIAL_FRACTION = Metric(
    "karp_flatt",
    "serial fraction (Karp–Flatt)",
    "This is the share of the work that seems not to be shared, by Amdahl's law. At 0 the scaling is perfect, and at 1 "
    "more cores gain nothing. Above 1 they lose, which that law cannot explain.",
    about_scaling=True,
)
TIME_RATIO = Metric(
    "time_ratio",
    "ratio of times (×)",
    "Each mark is an engine's time with one value, divided by its time with the first. Below 1 is faster.",
)


def drawable(rows: pd.DataFrame, x: str, metric: Metric) -> pd.DataFrame:
    """Returns the rows that a figure of this metric shows."""
    rows = rows[(rows.status == "ok") & rows[metric.column].notna()]
    parallel = rows.parallel
    if metric.is_time or metric is THROUGHPUT or not parallel.any():
        return rows
    if metric.about_scaling or x == "cores":
        return rows[parallel]
    return rows[rows.verdict != "baseline"]


def _ideal(rows: pd.DataFrame, x: str, metric: Metric) -> "pd.Series[float] | None":
    if metric is WEAK_EFFICIENCY:
        return pd.Series(1.0, index=rows[x].unique())
    if metric is not SELF_SPEEDUP and "baseline" in rows and any(Engine(x).is_peer for x in rows.baseline.dropna()):
        return None  # a peer does other work, so p times its speed is no limit
    if metric is EFFICIENCY:
        return pd.Series(1.0, index=rows[x].unique())
    if metric in (SPEEDUP, SELF_SPEEDUP) and rows.cores.max() > 1:
        return rows.groupby(x).cores.max() if x == "cores" else pd.Series(rows.cores.max(), index=rows[x].unique())
    return None


def is_disturbed(rows: pd.DataFrame) -> "pd.Series[bool]":
    return rows.reindex(columns=["conditions"]).conditions == "disturbed"


def _draw_engines(sheet: Sheet, axes: Axes, rows: pd.DataFrame, marks: list[Mark], x: str) -> None:
    """Draws a line for each engine and variant. Its dashes show the runtime, unless they must tell variants apart."""
    variants, teams = list(dict.fromkeys(rows.variant)), set(rows.engine[rows.parallel])
    lines = grouped(
        zip(rows.engine, rows.variant, marks, strict=True), lambda line: (*line[:2], line[2].source == "modelled")
    )
    for (engine, variant, is_modelled), members in lines.items():
        pen, label = pen_of(engine, sheet.run.engines), sheet.run.label_of(engine)
        dashes = pen.dashes
        if any(other[0] == engine and other[1] != variant for other in lines):
            dashes, label = _DASHES[variants.index(variant) % len(_DASHES)], f"{label}, {variant}"
        if teams and engine not in teams:
            label += ", 1 core"
        if is_modelled:
            dashes, label = ":", f"{label}, modelled"
        series = [mark for _, _, mark in members]
        if all(pd.isna(mark.x) for mark in series) or (x == "cores" and engine not in teams):
            draw_level(sheet, axes, series[0], label, pen, dashes)
        else:
            draw_marks(sheet, axes, series, label, pen, dashes)


def _range_of(rows: pd.DataFrame, column: str) -> tuple[float, float]:
    """An interval may run off the panel, since a very wide one must not flatten every line."""
    least, most = rows[column].min(), rows[column].max()
    slack = 0.5 * rows[column].abs().max()
    floor = least / 1.5 if least > 0 else least - slack
    return min(least, max(rows[f"{column}_lo"].min(), floor)), max(most, min(rows[f"{column}_hi"].max(), most + slack))


def _draw_guides(sheet: Sheet, axes: Axes, rows: pd.DataFrame, x: str, metric: Metric) -> list[float]:
    """Draws the lines of the ideal and of no gain, and returns the values that the axis must hold for them."""
    values = []
    ideal = _ideal(rows, x, metric)
    if ideal is not None:
        style: dict[str, Any] = {"color": GUIDE, "linestyle": ":", "linewidth": 1}
        if ideal.nunique() > 1:
            (sheet.legend["ideal"],) = axes.plot(ideal.sort_index().index, ideal.sort_index(), **style)
        else:
            sheet.legend["ideal"] = axes.axhline(ideal.max(), **style)
        values.append(ideal.max())
    if metric in (SPEEDUP, TIME_RATIO):
        level = axes.axhline(1, color=foreground(), linewidth=0.7)
        sheet.legend["no gain" if metric is SPEEDUP else "the same time"] = level
        values.append(1)
    return values


def _wants_log_x(xs: "pd.Series[float]", x: str) -> bool:
    is_evenly_spaced = xs.nunique() > 2 and xs.drop_duplicates().sort_values().diff().nunique() == 1
    return bool(xs.min() > 0 and xs.max() / xs.min() > (16 if x == "cores" else 3) and not is_evenly_spaced)


def draw_lines(
    sheet: Sheet, axes: Axes, rows: pd.DataFrame, x: str, metric: Metric, scale_like: pd.DataFrame, x_label: str = ""
) -> None:
    """`scale_like` holds the rows that set the axes: these, or those of all panels that share a scale."""
    on_threads = x == "cores" and (rows.reindex(columns=["placement"]).placement == SMT).any()
    axes.set_xlabel(x_label or axis_of(x) or ("hardware threads" if on_threads else X_LABELS[x]))
    axes.set_ylabel(metric.label)
    if rows.empty:
        say_empty(axes)
        return
    least, most = _range_of(scale_like, metric.column)
    scale = 1.0
    if metric.is_time:
        scale, unit = time_unit(min(max(least * 200, most / 100), most / 2))
        axes.set_ylabel(f"{metric.label} ({unit})")
    _draw_engines(sheet, axes, rows, marks_of(rows, rows[x], metric.column, scale), x)
    values = [least / scale, most / scale, *_draw_guides(sheet, axes, rows, x, metric)]
    if metric is SERIAL_FRACTION:  # which may be 0 throughout
        values.append(1e-3)
    least, most = min(values), max(values)

    xs = scale_like[x].dropna()
    log_x = _wants_log_x(xs, x)
    set_x(axes, xs, log_x, is_wide=sheet.columns == 1 and not sheet.run.paper)
    may_be_log = metric.is_time or metric in (THROUGHPUT, TIME_RATIO)
    if metric in (SPEEDUP, SELF_SPEEDUP):
        may_be_log = log_x if x == "cores" else most > min(8, 2.5 * rows.cores.max())
    is_wide = x != "delay_ns" and least > 0 and most / least > _WIDEST_LINEAR_RANGE
    sheet.scale_y(axes, least, most, bool(is_wide and may_be_log), metric.column)
