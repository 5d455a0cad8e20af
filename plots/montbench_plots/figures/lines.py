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
from montbench_plots.figures.style import GUIDE, foreground, look_of
from montbench_plots.run import parallel_rows

X_LABELS = {"cores": "cores", "bits": "operand size (bits)"}
_DASHES = ("-", "--", ":", "-.", (0, (7, 2)), (0, (5, 1, 1, 1, 1, 1)), (0, (1, 3)), (0, (3, 4)))
_WIDEST_LINEAR_RANGE = 8


@dataclass(frozen=True)
class Metric:
    column: str
    label: str
    reading: str
    """How to read it, for the caption."""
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
    """The rows that a figure of this metric shows."""
    rows = rows[(rows.status == "ok") & rows[metric.column].notna()]
    parallel = parallel_rows(rows)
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


def _draw_engines(sheet: Sheet, axes: Axes, rows: pd.DataFrame, marks: list[Mark], x: str, runs: list[str]) -> None:
    """A line for each variant, or where several runs are drawn together, for each of `runs`."""
    variants = list("run " + rows.run if runs else rows.variant)
    order = [f"run {run}" for run in runs] or list(dict.fromkeys(variants))
    teams = set(rows.engine[parallel_rows(rows)])
    lines = grouped(zip(rows.engine, variants, marks, strict=True), lambda x: (x[0], x[1], x[2].source == "modelled"))
    for (engine, variant, modelled), own in lines.items():
        told_apart = bool(runs) or any(other[0] == engine and other[1] != variant for other in lines)
        dashes = _DASHES[order.index(variant) % len(_DASHES) if told_apart else int(Engine(engine).is_simulated)]
        extras = [variant] * told_apart + ["1 core"] * bool(teams and engine not in teams) + ["modelled"] * modelled
        label, look = ", ".join([sheet.run.label_of(engine), *extras]), look_of(engine, sheet.run.engines)
        series = [mark for _, _, mark in own]
        if all(pd.isna(mark.x) for mark in series) or (x == "cores" and engine not in teams):
            draw_level(sheet, axes, series[0], label, look, ":" if modelled else dashes)
        else:
            draw_marks(sheet, axes, series, label, look, ":" if modelled else dashes)


def draw_lines(
    sheet: Sheet,
    axes: Axes,
    rows: pd.DataFrame,
    x: str,
    metric: Metric,
    scale_like: pd.DataFrame,
    headroom: float = 0,
    x_label: str = "",
) -> None:
    """`scale_like` holds the rows that set the axes: these, or those of all panels that share a scale."""
    on_threads = x == "cores" and (rows.reindex(columns=["placement"]).placement == SMT).any()
    axes.set_xlabel(x_label or axis_of(x) or ("hardware threads" if on_threads else X_LABELS[x]))
    axes.set_ylabel(metric.label)
    if rows.empty:
        say_empty(axes)
        return
    column = metric.column
    scale = 1.0
    if metric.is_time:
        shortest, longest = scale_like[column].min(), scale_like[column].max()
        scale, unit = time_unit(min(max(shortest * 200, longest / 100), longest / 2))
        axes.set_ylabel(f"{metric.label} ({unit})")
    runs = sorted(set(scale_like.run)) if "run" in rows else []
    _draw_engines(sheet, axes, rows, marks_of(rows, rows[x], column, scale), x, runs)

    # An interval may run off the panel: a very wide one must not flatten every line.
    values = scale_like[column] / scale
    slack = 0.5 * values.abs().max()
    floor = values.min() / 1.5 if values.min() > 0 else values.min() - slack
    least = min(values.min(), max((scale_like[f"{column}_lo"] / scale).min(), floor))
    most = max(values.max(), min((scale_like[f"{column}_hi"] / scale).max(), values.max() + slack))
    if (ideal := _ideal(rows, x, metric)) is not None:
        ideal = ideal.sort_index()
        style: dict[str, Any] = {"color": GUIDE, "linestyle": "--", "linewidth": 1}
        drawn = axes.plot(ideal.index, ideal, **style)[0] if ideal.nunique() > 1 else axes.axhline(ideal.max(), **style)
        sheet.legend["ideal"] = drawn
        most = max(
            most, ideal.max(), scale_like.cores.max() if x == "cores" and metric in (SPEEDUP, SELF_SPEEDUP) else 0
        )
    if metric in (SPEEDUP, TIME_RATIO):
        level = axes.axhline(1, color=foreground(), linewidth=0.7)
        sheet.legend["no gain" if metric is SPEEDUP else "the same time"] = level
        least, most = min(least, 1), max(most, 1)

    xs = scale_like[x].dropna()
    log_x = (
        xs.min() > 0
        and xs.max() / xs.min() > (16 if x == "cores" else 3)
        and (xs.nunique() == 2 or xs.drop_duplicates().sort_values().diff().nunique() > 1)
    )
    wide = x != "delay_ns" and least > 0 and most / least > _WIDEST_LINEAR_RANGE
    can_be_log = (
        metric.is_time
        or metric in (THROUGHPUT, TIME_RATIO)
        or (metric in (SPEEDUP, SELF_SPEEDUP) and (log_x if x == "cores" else most > min(8, 2.5 * rows.cores.max())))
    )
    set_x(axes, xs, log_x, is_wide=sheet.columns == 1 and not sheet.run.paper)
    sheet.scale_y(
        axes, least, max(most, 1e-3 * (metric is SERIAL_FRACTION)), bool(wide and can_be_log), headroom, column
    )
