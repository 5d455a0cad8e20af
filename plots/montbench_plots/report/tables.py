"""The report's tables, as text that the page and LaTeX both show."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import pandas as pd

from montbench_plots.run import Run, good
from montbench_plots.text import factor_with_interval, file_name, readable_seconds, three_digits, time_unit

Row = Any  # a named tuple from DataFrame.itertuples
Columns = dict[str, Callable[[Row], str]]
NUMERIC_HEADINGS = frozenset(("Bits", "Cores", "Launches", "Worker", "Faster from (bits)", "Slower up to (bits)"))


@dataclass(frozen=True)
class Table:
    name: str
    caption: str
    headings: list[str]
    rows: list[list[str]]


def _table(name: str, caption: str, data: pd.DataFrame, columns: Columns) -> Table:
    """Columns that are empty throughout are left out."""
    rows = list(data.itertuples(index=False))
    cells = {heading: [cell(row) for row in rows] for heading, cell in columns.items()}
    cells = {heading: column for heading, column in cells.items() if any(column)}
    return Table(name, caption, list(cells), [list(row) for row in zip(*cells.values(), strict=True)])


def _text(column: str) -> Callable[[Row], str]:
    return lambda row: str(getattr(row, column))


def _count(column: str, missing: str = "") -> Callable[[Row], str]:
    return lambda row: missing if pd.isna(value := getattr(row, column)) else f"{int(value):,}"


def _factor(column: str) -> Callable[[Row], str]:
    return lambda row: factor_with_interval(*(getattr(row, column + end) for end in ("", "_lo", "_hi")))


def _fraction(column: str) -> Callable[[Row], str]:
    def cell(row: Row) -> str:
        value, lo, hi = (getattr(row, column + end) for end in ("", "_lo", "_hi"))
        return "" if pd.isna(value) else f"{value:.2f}" + ("" if pd.isna(lo) else f" [{lo:.2f}, {hi:.2f}]")

    return cell


def _real(column: str, scale: float = 1) -> Callable[[Row], str]:
    return lambda row: three_digits(value * scale) if (value := getattr(row, column)) > 0 else ""


def _share(column: str) -> Callable[[Row], str]:
    return lambda row: f"{getattr(row, column):.1%}"


def _time(row: Row) -> str:
    if pd.isna(row.seconds):
        return ""
    scale, _ = time_unit(row.seconds)
    ends = (
        "" if pd.isna(row.seconds_lo) else ", ".join(three_digits(t / scale) for t in (row.seconds_lo, row.seconds_hi))
    )
    return readable_seconds(row.seconds) + (f" [{ends}]" if ends else "")


_EXPERIMENT: Columns = {"Experiment": _text("experiment")}
_WHO: Columns = {"Engine": _text("engine"), "Variant": _text("variant")}
_WHERE: Columns = {"Bits": _count("bits"), "Cores": _count("cores")}
_SOURCE: Columns = {"Source": _text("source")}
_VERDICT: Columns = {"Verdict": _text("verdict")}
_RESULT: Columns = {
    **_WHO,
    **_WHERE,
    **_SOURCE,
    "Launches": lambda row: f"{row.launches or ''}",
    "Time": _time,
    "Latency": lambda row: readable_seconds(row.latency),
    "Instructions": _count("instructions"),
    "Speedup": lambda row: "" if row.verdict == "baseline" else _factor("speedup")(row),
    **_VERDICT,
    "Efficiency": lambda row: "" if row.cores == 1 else _fraction("efficiency")(row),
    "Karp–Flatt": _fraction("karp_flatt"),
    "Model's error": lambda row: "" if pd.isna(row.model_error) else f"{row.model_error:+.0%}",
}
_DERIVED: dict[str, tuple[str, Columns]] = {
    "claims": (
        "The dissertation's claims. A claim holds if its whole interval meets the rule, and fails if none of it does",
        {
            "Claim": _text("claim"),
            **_VERDICT,
            "Here": _text("here"),
            **_SOURCE,
            "In 2011": _text("in_2011"),
            "Rule": _text("rule"),
        },
    ),
    "targets": (
        "Targets",
        {**_EXPERIMENT, **_WHO, **_WHERE, **_SOURCE, "Against": _text("against")}
        | {"Target": lambda row: f"{row.at_least:g}×", "Speed": _factor("speed"), **_VERDICT},
    ),
    "contests": (
        "The fastest engine at each point, and its lead over the next",
        {**_EXPERIMENT, **_WHERE, **_WHO, **_SOURCE, "Next": _text("runner_up"), "Lead": _factor("margin"), **_VERDICT},
    ),
    "crossovers": (
        "The size from which each engine beats the baseline, among the sizes measured",
        {**_EXPERIMENT, **_WHO, "Cores": _count("cores"), **_SOURCE}
        | {
            "Slower up to (bits)": _count("slower_up_to_bits", "–"),
            "Faster from (bits)": _count("faster_from_bits", "–"),
        },
    ),
    "factors": (
        "The time of mpi:pshs over that of omp:pfios, and the three parts that multiply to it",
        {**_EXPERIMENT, "Variant": _text("variant"), **_WHERE, **_SOURCE}
        | {name.title(): _factor(name) for name in ("gap", "algorithm", "runtime", "interaction")},
    ),
    "parameters": (
        "Machine parameters, in ns. BSP's r is in million word products a second, and its g and l in word products",
        {"Runtime": _text("team"), "Cores": _count("cores"), "Kernel": _text("kernel"), "Word": _count("word")}
        | {"Level": _text("opt"), "CTU": _real("ctu_ns"), "TTU": _real("ttu_ns"), "Barrier": _real("barrier_ns")}
        | {
            "OpenMP barrier": _real("runtime_barrier_ns"),
            "r": _real("bsp_r", 1e-6),
            "g": _real("bsp_g"),
            "l": _real("bsp_l"),
        },
    ),
    "simulation": (
        "Simulated times over the measured and the modelled. Nothing measured confirms a row without the first",
        {
            **_EXPERIMENT,
            **_WHO,
            **_WHERE,
            "Platform": _text("platform"),
            "Time": lambda row: readable_seconds(row.seconds),
        }
        | {"Over measured": _factor("over_measured"), "Over modelled": _real("over_modelled")},
    ),
    "profiles": (
        "Where each worker's time goes, from separate launches",
        {**_EXPERIMENT, **_WHO, **_WHERE, "Worker": _count("worker")}
        | {name.title(): _share(name) for name in ("computing", "waiting", "communicating", "merging", "imbalance")}
        | {"Slowdown by profiling": _factor("profiling_slowdown")},
    ),
}


def _tables(run: Run) -> Iterator[Table]:
    for name, (caption, columns) in _DERIVED.items():
        yield _table(name, caption, run.table(name), columns)
    for experiment in run.experiments:
        rows = run.summary[run.summary.experiment == experiment]
        caption = f"{experiment}: time of one operation, and speedup over {rows.baseline.iloc[0]}"
        yield _table(f"{file_name(experiment)}-results", caption, good(rows), _RESULT)
    left_out = run.summary[run.summary.status != "ok"]
    columns = {**_EXPERIMENT, **_WHO, **_WHERE, **_SOURCE, "Status": _text("status"), "Reason": _text("reason")}
    yield _table("left-out", "Points left out of the figures", left_out, columns)


def tables_of(run: Run) -> dict[str, Table]:
    """By name, empty ones included."""
    return {table.name: table for table in _tables(run)}
