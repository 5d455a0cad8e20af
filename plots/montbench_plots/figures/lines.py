"""One panel of lines: a metric against cores or size, a line for each engine, with intervals."""

from dataclasses import dataclass
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from montbench.base.wording import time_unit
from montbench.vocabulary.engines import is_peer, is_simulated
from montbench.vocabulary.settings import SETTINGS
from montbench_plots.figures.axes import say_empty, set_x, set_y
from montbench_plots.figures.sheet import Sheet
from montbench_plots.figures.style import GUIDE, look_of
from montbench_plots.run import parallel_rows

X_LABELS = {"cores": "cores", "bits": "operand size (bits)"} | {key: each.axis for key, each in SETTINGS.items()}
WORK = {
    "mul": "one product",
    "exp": "one exponentiation",
    "rsa-public": "one public RSA block",
    "rsa-private": "one private RSA block",
    "prime": "one search for a prime",
}
_DASHES = ("-", "--", ":", "-.")
_WIDEST_LINEAR_RANGE = 12
_ENDS = {"y": "", "lo": "_lo", "hi": "_hi", "least": "_min", "most": "_max"}


@dataclass(frozen=True)
class Metric:
    column: str
    label: str
    is_time: bool = False
    about_scaling: bool = False
    """It says nothing of an engine that has one core."""


TIME = Metric("seconds", "time", is_time=True)
LATENCY = Metric("latency", "latency", is_time=True)
THROUGHPUT = Metric("throughput", "blocks a second")
SPEEDUP = Metric("speedup", "speedup (×)")
EFFICIENCY = Metric("efficiency", "efficiency (speedup ÷ cores)", about_scaling=True)
SELF_SPEEDUP = Metric("self_speedup", "speedup over its own one core (×)", about_scaling=True)
SERIAL_FRACTION = Metric("karp_flatt", "Karp–Flatt serial fraction", about_scaling=True)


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
    if metric is not SELF_SPEEDUP and "baseline" in rows and rows.baseline.dropna().map(is_peer).any():
        return None  # a peer does other work, so p times its speed is no limit
    if metric is EFFICIENCY:
        return pd.Series(1.0, index=rows[x].unique())
    if metric in (SPEEDUP, SELF_SPEEDUP) and rows.cores.max() > 1:
        return rows.groupby(x).cores.max() if x == "cores" else pd.Series(rows.cores.max(), index=rows[x].unique())
    return None


def is_disturbed(rows: pd.DataFrame) -> "pd.Series[bool]":
    return rows.reindex(columns=["conditions"]).conditions == "disturbed"


def _draw_series(sheet: Sheet, axes: Axes, series: pd.DataFrame, x: str, label: str, dashes: str) -> None:
    """`series` has columns y, lo, hi, least and most. A point from any source but measurement is hollow. A disturbed
    one is a cross, off the engine's line."""
    look = look_of(series.engine.iloc[0])
    style: dict[str, Any] = {"color": look.colour, "linestyle": dashes}
    if series[x].isna().all() or (x == "cores" and not parallel_rows(series).any()):  # it has no place on this axis
        row = series.iloc[0]
        sheet.legend[label] = axes.axhline(row.y, linewidth=1, **style)
        if is_disturbed(series).any():
            axes.plot([0.03, 0.97], [row.y] * 2, "x", color=look.colour, transform=axes.get_yaxis_transform())
        if pd.notna(row.lo):
            axes.axhspan(row.lo, row.hi, color=look.colour, alpha=0.1, linewidth=0)
        return
    series = series.sort_values(x)
    calm, disturbed = series[~is_disturbed(series)], series[is_disturbed(series)]
    line = calm.drop_duplicates(x)
    (drawn,) = axes.plot(line[x], line.y, **style)
    if (series.source == "modelled").all():
        sheet.legend[label] = drawn
        return
    axes.vlines(series[x], series.lo, series.hi, color=look.colour, linewidth=0.9, alpha=0.7)
    if not (ranged := series[series.lo.isna() & series.least.notna()]).empty:
        axes.vlines(ranged[x], ranged.least, ranged.most, color=look.colour, linewidth=0.9, linestyle=":")
    for source, points in calm.groupby("source"):
        face = look.colour if source in ("measured", "published") else "white"
        axes.plot(points[x], points.y, look.marker, color=look.colour, markerfacecolor=face, zorder=3)
    if not disturbed.empty:  # a faint thread, so that the eye can still follow the engine
        axes.plot(series[x], series.y, color=look.colour, linewidth=0.6, alpha=0.35, linestyle=dashes)
    axes.plot(disturbed[x], disturbed.y, "x", color=look.colour, markersize=6, zorder=3)
    hollow = not series.source.isin(["measured", "published"]).any()
    sheet.legend.setdefault(
        label, Line2D([], [], marker=look.marker, markerfacecolor="white" if hollow else None, **style)
    )


def draw_lines(sheet: Sheet, axes: Axes, rows: pd.DataFrame, x: str, metric: Metric, scale_like: pd.DataFrame) -> None:
    """`scale_like` holds the rows that set the axes: these, or those of all panels that share a scale."""
    axes.set_xlabel(X_LABELS[x])
    axes.set_ylabel(metric.label)
    if rows.empty:
        say_empty(axes)
        return
    column = metric.column
    scale = 1.0
    if metric.is_time:
        scale, unit = time_unit(min(scale_like[column].min() * 200, scale_like[column].max() / 2))
        axes.set_ylabel(f"{metric.label} ({unit})")
    ends = rows.reindex(columns=[column + end for end in _ENDS.values()]) / scale
    shown = rows.assign(**{name: ends[column + end] for name, end in _ENDS.items()})
    variants = list(dict.fromkeys(shown.variant))
    for (engine, variant, modelled), series in shown.groupby(
        ["engine", "variant", shown.source == "modelled"], sort=False
    ):
        told_apart = shown.variant[shown.engine == engine].nunique() > 1
        dashes = (
            _DASHES[variants.index(variant) % len(_DASHES)]
            if told_apart
            else "--"
            if is_simulated(str(engine))
            else "-"
        )
        beside_teams = parallel_rows(shown).any() and not parallel_rows(series).any()
        label = ", ".join(
            [
                str(engine),
                *[str(variant)] * told_apart,
                *["1 core"] * bool(beside_teams),
                *["modelled"] * bool(modelled),
            ]
        )
        _draw_series(sheet, axes, series, x, label, ":" if modelled else dashes)
    for source in sorted(set(rows.source) - {"measured", "published", "modelled"}):
        hollow = Line2D([], [], color=GUIDE, marker="o", markerfacecolor="white", linestyle="")
        sheet.legend[f"hollow: {source}"] = hollow

    if is_disturbed(rows).any():
        sheet.legend["disturbed cores"] = Line2D([], [], color=GUIDE, marker="x", markersize=6, linestyle="")
    # An interval may run off the panel: a very wide one must not flatten every line.
    values = scale_like[column] / scale
    slack = 0.5 * values.abs().max()
    least = min(
        values.min(),
        max(
            (scale_like[f"{column}_lo"] / scale).min(), values.min() / 1.5 if values.min() > 0 else values.min() - slack
        ),
    )
    most = max(values.max(), min((scale_like[f"{column}_hi"] / scale).max(), values.max() + slack))
    if (ideal := _ideal(rows, x, metric)) is not None:
        ideal = ideal.sort_index()
        style: dict[str, Any] = {"color": GUIDE, "linestyle": "--", "linewidth": 1}
        drawn = axes.plot(ideal.index, ideal, **style)[0] if ideal.nunique() > 1 else axes.axhline(ideal.max(), **style)
        sheet.legend["ideal"] = drawn
        most = max(most, ideal.max(), scale_like.cores.max() if x == "cores" and metric is not EFFICIENCY else 0)
    if metric is SPEEDUP:
        sheet.legend["baseline"] = axes.axhline(1, color="black", linewidth=0.7)
        least, most = min(least, 1), max(most, 1)

    xs = scale_like[x].dropna()
    log_x = (
        xs.min() > 0
        and xs.max() / xs.min() > (16 if x == "cores" else 3)
        and xs.drop_duplicates().sort_values().diff().nunique() > 1
    )
    wide = x != "delay_ns" and least > 0 and most / least > _WIDEST_LINEAR_RANGE
    can_be_log = (
        metric.is_time
        or metric is THROUGHPUT
        or (metric in (SPEEDUP, SELF_SPEEDUP) and (log_x if x == "cores" else most > 2.5 * rows.cores.max()))
    )
    set_x(axes, xs, log_x)
    set_y(axes, least, max(most, 1e-3 * (metric is SERIAL_FRACTION)), wide and can_be_log)


def footnote(machine: str, rows: pd.DataFrame, planned: pd.DataFrame) -> str:
    """Names the machine, and says what the bars are and what is missing."""
    watched = rows.calm_launches.notna() & ~is_disturbed(rows)
    counts = sorted(set(rows.calm_launches.where(watched, rows.launches).dropna().astype(int)) - {0})
    parts = [f"{machine}."]
    if counts and counts[-1] == 1:
        parts.append("One launch a point, so there are no intervals.")
    elif counts:
        launches = " to ".join(map(str, sorted({counts[0], counts[-1]})))
        bars = ["95% intervals"] * int(rows.seconds_lo.notna().any())
        bars += ["dotted ranges where they are too few for an interval"] * int(
            (rows.seconds_lo.isna() & rows.seconds_min.notna()).any()
        )
        parts.append(f"Medians of {launches} {'calm ' * int(watched.any())}launches, with {', or '.join(bars)}.")
    if is_disturbed(rows).any():
        parts.append("Crosses are disturbed points, whose times tend to be too long and speedups too low.")
    if (rows.cut_down == "True").any():
        parts.append("Where an operand is too short for the block or batch named, the largest that fits ran.")
    if (rows.source == "modelled").any():
        errors = rows.model_error[parallel_rows(rows)].dropna().abs()
        error = f"Its median error on the points here is {errors.median():.0%}." if len(errors) else ""
        parts.append(f"Dotted lines are the model, which nothing confirms beyond the measured points. {error}")
    if absent := [f"{count} {status}" for status, count in planned.status.value_counts().items() if status != "ok"]:
        parts.append(f"Points not shown: {', '.join(absent)}.")
    return " ".join(parts)
