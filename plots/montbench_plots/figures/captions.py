"""The words under a figure: what it shows in this run, and what a reader must know to trust it."""

from typing import Any

import pandas as pd

from montbench.base.wording import counted, factor_with_interval, listed, model_accuracy, readable_seconds, three_digits
from montbench.vocabulary.settings import SMT, axis_of, name_of
from montbench_plots.figures.lines import EFFICIENCY, SELF_SPEEDUP, SPEEDUP, TIME, Metric, is_disturbed
from montbench_plots.figures.sheet import Sheet
from montbench_plots.run import Run

_MOST_VALUES = 5


def _value(row: "pd.Series[Any]", metric: Metric) -> str:
    value, lo, hi = (row.get(metric.column + end, float("nan")) for end in ("", "_lo", "_hi"))
    if metric.is_time:
        return readable_seconds(value) + (f" [{readable_seconds(lo)}, {readable_seconds(hi)}]" if pd.notna(lo) else "")
    if metric in (SPEEDUP, SELF_SPEEDUP):
        return f"{three_digits(value)}×" if row.get("source") == "modelled" else factor_with_interval(value, lo, hi)
    return three_digits(value) + (f" [{three_digits(lo)}, {three_digits(hi)}]" if pd.notna(lo) else "")


def what_it_shows(run: Run, rows: pd.DataFrame, x: str, metric: Metric) -> str:
    """Each engine's value at the far end of the figure, or its highest speedup."""
    rows = rows[rows.source != "published"]
    if rows.empty:
        return "Nothing was measured for it in this run."
    size = "one_core_bits" if x == "cores" and rows.one_core_bits.notna().all() else "bits"
    rows = rows[rows[size] == rows[size].max()]
    order = [metric.column] if x == "cores" and size == "bits" and metric is SPEEDUP else [x, "cores"]
    ends = rows.sort_values(list(dict.fromkeys(order)), kind="stable")
    lines = ["engine", *(["run"] if "run" in rows else []), *([] if axis_of(x) else ["variant"]), "distance"]
    ends = ends.drop_duplicates(lines, keep="last").sort_index()
    values = []
    for _, row in ends.head(_MOST_VALUES).iterrows():
        extras = [
            f"run {row.run}" if "run" in row else "",
            row.variant,
            counted(int(row.cores), "hardware thread" if row.get("placement") == SMT else "core"),
        ]
        extras += [f"{name_of(x)}={row[x]:g}"] if axis_of(x) and pd.notna(row[x]) else []
        extras += [row.source] * (row.source != "measured") + ["disturbed"] * (row.conditions == "disturbed")
        extras += [row.distance] if isinstance(row.distance, str) else []
        values.append(f"{_value(row, metric)} for {run.in_a_sentence(row.engine)} ({', '.join(filter(None, extras))})")
    gives = "it shows" if "run" in rows else "this run gives"
    others = ", among others" * (len(ends) > _MOST_VALUES)
    where = f"At {int(rows[size].max()):,} bits" if size == "bits" else f"From {int(rows[size].max()):,} bits on 1 core"
    return f"{where}, {gives} {listed(values)}{others}."


def explanation(sheet: Sheet, x: str, metric: Metric) -> str:
    return f"{metric.reading} {what_it_shows(sheet.run, sheet.shown_rows, x, metric)}"


def machine_caveats(run: Run, rows: pd.DataFrame) -> list[str]:
    return [said for column, said in run.conclusions.machine_caveats.items() if (rows[column] > 1).any()]


def _accuracy(run: Run, rows: pd.DataFrame, metric: Metric) -> str:
    """Of the figure's engines anywhere in its experiment, since the figure itself may have nothing to check against.
    A modelled speedup also has the error of the modelled baseline."""
    known = run.summary
    known = known[known.experiment.isin(rows.experiment) & known.engine.isin(rows.engine) & (known.cores > 1)]
    errors = known.model_error
    if not metric.is_time:
        is_model, point = known.source == "modelled", ["experiment", "engine", "variant", "bits", "cores"]
        both = known[is_model].merge(known[~is_model], on=point, suffixes=("_model", ""))
        errors = both.speedup / both.speedup_model - 1
    return (
        model_accuracy(list(errors.dropna()))
        if errors.notna().any()
        else "No point on several cores was measured to check it."
    )


def toolchain_note(rows: pd.DataFrame, metric: Metric) -> str:
    is_relative = metric in (SPEEDUP, EFFICIENCY) and rows.toolchain.nunique() > 1
    return " Each toolchain has its own baseline, so compare toolchains by time, and not here." * is_relative


def footnote(run: Run, rows: pd.DataFrame, planned: pd.DataFrame, metric: Metric = TIME) -> str:
    """Names the machine, and says what the bars are, what is missing and what could mislead."""
    watched = rows.calm_launches.notna() & ~is_disturbed(rows)
    counts = sorted(set(rows.calm_launches.where(watched, rows.launches).dropna().astype(int)) - {0})
    parts = [f"{run.machine}."]
    if counts and counts[-1] == 1:
        parts.append("Each point has one launch, so there are no intervals.")
    elif counts:
        launches = " to ".join(map(str, sorted({counts[0], counts[-1]})))
        bars = ["95% intervals"] * int(rows.seconds_lo.notna().any())
        bars += ["dotted ranges where they are too few for an interval"] * int(
            (rows.seconds_lo.isna() & rows.seconds_min.notna() & (rows.source != "modelled")).any()
        )
        parts.append(f"Medians of {launches} {'calm ' * int(watched.any())}launches, with {', or '.join(bars)}.")
    if is_disturbed(rows).any():
        parts.append("Crossed points were disturbed, so their times tend to be too long and speedups too low.")
    if (rows.cut_down == "True").any():
        parts.append("Where an operand is too short for the block or batch named, the largest that fits ran.")
    if (rows.source == "modelled").any():
        parts.append("Dotted lines are the model, which nothing confirms beyond the measured points.")
        parts += ["Its dotted ranges are a rule of thumb."] * metric.is_time
        parts.append(_accuracy(run, rows, metric))
    parts += machine_caveats(run, rows)
    if absent := [f"{count} {status}" for status, count in planned.status.value_counts().items() if status != "ok"]:
        parts.append(f"Points not shown: {', '.join(absent)}.")
    return " ".join(parts)
