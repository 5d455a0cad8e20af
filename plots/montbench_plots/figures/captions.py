"""The note that goes with a figure: what a reader must know to trust it."""

import pandas as pd

from montbench.base.wording import model_accuracy
from montbench_plots.figures.lines import EFFICIENCY, SPEEDUP, TIME, Metric, is_disturbed
from montbench_plots.run import Run


def machine_caveats(run: Run, rows: pd.DataFrame) -> list[str]:
    return [caveat for column, caveat in run.conclusions.machine_caveats.items() if (rows[column] > 1).any()]


def _accuracy(run: Run, rows: pd.DataFrame, metric: Metric) -> str:
    """Judges the model on the figure's engines anywhere in its experiment, since the figure itself may have nothing to
    check against. A modelled speedup also has the error of the modelled baseline."""
    known = run.summary
    known = known[known.experiment.isin(rows.experiment) & known.engine.isin(rows.engine) & (known.cores > 1)]
    errors = known.model_error
    if not metric.is_time:
        is_model, point = known.source == "modelled", ["experiment", "engine", "variant", "bits", "cores"]
        both = known[is_model].merge(known[~is_model], on=point, suffixes=("_model", ""))
        errors = both.speedup / both.speedup_model - 1
    if errors.isna().all():
        return "No point on several cores was measured to check it."
    return model_accuracy(list(errors.dropna()))


def _on_bars(rows: pd.DataFrame) -> str:
    real = rows[rows.source != "modelled"]
    has_ranges = (real.seconds_lo.isna() & real.seconds_min.notna()).any()
    if real.seconds_lo.notna().any():
        return "Medians with 95% intervals" + (", or dotted ranges where launches are too few." if has_ranges else ".")
    return (
        "Medians with dotted ranges: launches are too few for an interval." if has_ranges else "There are no intervals."
    )


def footnote(run: Run, rows: pd.DataFrame, planned: pd.DataFrame, metric: Metric = TIME) -> str:
    """Names the machine, and says what the bars are, what is missing and what could mislead."""
    parts = [f"{run.machine}.", _on_bars(rows)]
    if is_disturbed(rows).any():
        parts.append("Crossed points were disturbed, so their times tend to be too long and speedups too low.")
    if rows.cut_down.any():
        parts.append("Where an operand is too short for the block or batch named, the largest that fits ran.")
    if metric in (SPEEDUP, EFFICIENCY) and planned.toolchain.nunique() > 1:
        parts.append("Each toolchain has its own baseline, so compare toolchains by time, and not here.")
    if (rows.source == "modelled").any():
        parts.append("Dotted lines are the model, which nothing confirms beyond the measured points.")
        if metric.is_time:
            parts.append("Its dotted ranges are a rule of thumb.")
        parts.append(_accuracy(run, rows, metric))
    parts += machine_caveats(run, rows)
    absent = [f"{count} {status}" for status, count in planned.status.value_counts().items() if status != "ok"]
    if absent:
        parts.append(f"Points not shown: {', '.join(absent)}.")
    return " ".join(parts)
