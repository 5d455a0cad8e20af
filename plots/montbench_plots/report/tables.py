"""The report's tables, as text that the page and LaTeX both show."""

import functools
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import pandas as pd

from montbench.base.quoting import file_name
from montbench.base.wording import factor_with_interval, readable_seconds, three_digits, time_unit, verdict_in_words
from montbench.vocabulary.engines import ENGINE_NAME, Engine
from montbench_plots.run import Run, good, title_of

Row = Any  # a named tuple from DataFrame.itertuples
Columns = dict[str, Callable[[Row], str]]
_ENDS = ("", "_lo", "_hi", "_min", "_max")
# POP's factors, which the page colours.
SHADED_HEADINGS = {
    "Profiled efficiency": "efficiency",
    "Computation scaling": "computation_scaling",
    "Load balance": "load_balance",
    "Communication efficiency": "communication_efficiency",
}


@dataclass(frozen=True)
class Table:
    name: str
    caption: str
    headings: list[str]
    rows: list[list[str]]

    @functools.cached_property
    def numeric(self) -> set[str]:
        """The headings of the columns that hold only counts."""
        columns = zip(self.headings, zip(*self.rows, strict=True), strict=False)
        return {heading for heading, cells in columns if re.fullmatch(r"[\d,–]*", "".join(cells))}


_NAME_ENGINES = ("Engine", "Next", "Against")


def _table(run: Run, name: str, caption: str, data: pd.DataFrame, columns: Columns) -> Table:
    """Columns that are empty throughout are left out."""
    rows = list(data.itertuples(index=False))
    cells = {heading: [cell(row) for row in rows] for heading, cell in columns.items()}
    cells = {heading: column for heading, column in cells.items() if any(column)}
    titles = run.conclusions.titles._replace(baseline="")
    for heading in cells.keys() & _NAME_ENGINES:
        cells[heading] = [
            ENGINE_NAME.sub(lambda x: titles.with_name(x[0]) if Engine(x[0]).exists else x[0], cell)
            for cell in cells[heading]
        ]
    return Table(name, caption, list(cells), [list(row) for row in zip(*cells.values(), strict=True)])


def table_of_cells(caption: str, rows: list[dict[str, str]], name: str = "") -> Table:
    headings = [heading for heading in (rows[0] if rows else ()) if any(row[heading] for row in rows)]
    return Table(name, caption, headings, [[row[heading] for heading in headings] for row in rows])


def _text(column: str) -> Callable[[Row], str]:
    return lambda row: str(getattr(row, column))


def _count(column: str, missing: str = "") -> Callable[[Row], str]:
    return lambda row: missing if pd.isna(value := getattr(row, column)) else f"{int(value):,}"


def _factor(column: str) -> Callable[[Row], str]:
    return lambda row: factor_with_interval(*(getattr(row, column + end, None) for end in _ENDS))


def _serial_fraction(row: Row) -> str:
    """Outside 0 to 1 it is no share of anything."""
    share = row.karp_flatt
    return "" if pd.isna(share) else "slower than 1 core" if share > 1 else f"{max(0, share):.0%}"


def _real(column: str) -> Callable[[Row], str]:
    return lambda row: three_digits(value) if (value := getattr(row, column)) > 0 else ""


def _share(column: str) -> Callable[[Row], str]:
    return lambda row: f"{getattr(row, column):.1%}"


def _percent(column: str) -> Callable[[Row], str]:
    def cell(row: Row) -> str:
        value, lo, hi = (100 * getattr(row, column + end) for end in _ENDS[:3])
        return "" if pd.isna(value) else f"{value:.0f}%" + ("" if pd.isna(lo) else f" [{lo:.0f}, {hi:.0f}]")

    return cell


def _time(row: Row) -> str:
    if pd.isna(row.seconds):
        return ""
    scale, _ = time_unit(row.seconds)
    lo, hi, least, most = (three_digits(getattr(row, f"seconds{end}") / scale) for end in _ENDS[1:])
    if pd.notna(row.seconds_lo):
        return f"{readable_seconds(row.seconds)} [{lo}, {hi}]"
    return readable_seconds(row.seconds) + (f" (range {least} to {most})" if pd.notna(row.seconds_min) else "")


def _verdict(row: Row) -> str:
    return verdict_in_words(row.verdict, row.conditions)


def _launches(row: Row) -> str:
    return f"{row.launches or ''}" + ("" if pd.isna(row.calm_launches) else f" ({row.calm_launches:.0f} calm)")


_EXPERIMENT: Columns = {"Experiment": _text("experiment")}
_WHO: Columns = {"Engine": _text("engine"), "Variant": _text("variant")}
_WHERE: Columns = {"Bits": _count("bits"), "Cores": _count("cores")}
_SOURCE: Columns = {"Source": _text("source")}
_POINT = _EXPERIMENT | _WHO | _WHERE | _SOURCE
_DISTANCE: Columns = {"Distance": lambda row: row.distance and f"{row.distance} ({row.distance_ns:,.0f} ns)"}
_VERDICT: Columns = {"Verdict": _verdict, **_DISTANCE}
_DISTURBED: Columns = {"Conditions": lambda row: "disturbed" * (row.conditions == "disturbed")}
_RESULT: Columns = {
    **_WHO,
    **_WHERE,
    **_SOURCE,
    "Launches": _launches,
    "Time": _time,
    "Latency": lambda row: readable_seconds(row.latency),
    "Instructions": _count("instructions"),
    "Kernel": lambda row: "" if pd.isna(row.instructions) else row.kernel,
    "Speedup": lambda row: "" if row.verdict == "baseline" else _factor("speedup")(row),
    "Over the baseline with": lambda row: "" if pd.isna(row.speedup) else row.baseline_variant,
    "Efficiency": lambda row: "" if row.cores == 1 else _percent("efficiency")(row),
    **_VERDICT,
    **_DISTURBED,
    "Without waiting for calm": lambda row: "" if row.verdict == "baseline" else _factor("ordinary_speedup")(row),
    "Samples set aside": lambda row: "" if pd.isna(row.set_aside) else f"{row.set_aside:.0%}",
    "Weak efficiency": lambda row: "" if row.cores == 1 else _percent("weak_efficiency")(row),
    "Serial fraction": _serial_fraction,
    "Model's error": lambda row: "" if pd.isna(row.model_error) else f"{row.model_error:+.0%}",
    "Note": _text("reason"),
}
_DERIVED: dict[str, tuple[str, Columns]] = {
    "targets": (
        "Targets",
        {**_POINT, "Against": _text("against")}
        | {"Target": lambda row: f"{row.at_least:g}×", "Speed": _factor("speed"), **_VERDICT},
    ),
    "best-cores": (
        "The best number of cores for each engine and size, and the fewest that come within 5% of its speedup",
        {**_POINT, "Speedup": _factor("speedup"), "Efficiency": _percent("efficiency")}
        | {"Enough cores": _count("enough_cores"), **_DISTURBED, **_DISTANCE}
        | {"Note": lambda row: "still gaining" * (row.still_gaining == "True")},
    ),
    "efficiency": (
        "Why the efficiency falls. In profiled launches, it is computation scaling × load balance × communication "
        "efficiency. Messages and bytes are those of all workers, in one operation",
        {**_POINT, **_DISTURBED, **_DISTANCE}
        | {heading: _percent(column) for heading, column in SHADED_HEADINGS.items()}
        | {"Efficiency without profiling": _percent("unprofiled_efficiency")}
        | {"Messages": _count("messages"), "Bytes": _count("bytes")},
    ),
    "contests": (
        "The fastest engine at each point, and its lead over the next",
        {**_POINT, "Next": _text("runner_up"), "Lead": _factor("margin"), **_VERDICT},
    ),
    "distances": (
        "The points whose cores were near at some times and far at others, at each distance",
        {**_POINT, **_DISTANCE, "Share of the time": _share("distance_share")}
        | {"Launches": _launches, "Time": _time, "Speedup": _factor("speedup"), **_VERDICT},
    ),
    "crossovers": (
        "The two measured sizes between which each engine starts to beat the baseline",
        {**_EXPERIMENT, **_WHO, "Baseline's variant": _text("baseline_variant"), "Cores": _count("cores"), **_SOURCE}
        | {
            **_DISTANCE,
            "No gain up to (bits)": _count("no_gain_up_to_bits", "–"),
            "Faster from (bits)": _count("faster_from_bits", "–"),
            "Disturbed sizes left out": lambda row: f"{row.disturbed_sizes or ''}",
        },
    ),
    "settings": (
        "The time with each value of a swept setting, over that with its first",
        {**_POINT, "Value": _text("value"), "Against": _text("against")}
        | {"Time ratio": _factor("time_ratio"), **_VERDICT}
        | {"Note": lambda row: "a short operand cut a value down" * (row.cut_down == "True")},
    ),
    "factors": (
        "The time of pSHS on MPI over that of pFIOS on OpenMP, and the three parts that multiply to it",
        {**_EXPERIMENT, "Variant": _text("variant"), **_WHERE, **_SOURCE, **_DISTURBED, **_DISTANCE}
        | {name.title(): _factor(name) for name in ("gap", "algorithm", "runtime", "interaction")},
    ),
    "parameters": (
        "What the machine's basic steps take, in ns",
        {"Team": _text("team"), "Cores": _count("cores"), "Kernel": _text("kernel"), "Word": _count("word")}
        | {"Toolchain": _text("toolchain"), "Placement": _text("placement"), **_DISTURBED}
        | {"Level": _text("opt"), "Multiply-add": _real("ctu_ns"), "Message": _real("ttu_ns")}
        | {"Each further word": _real("g_ns"), "Barrier": _real("barrier_ns")}
        | {"OpenMP's barrier": _real("runtime_barrier_ns")},
    ),
    "simulation": (
        "Simulated times over the measured and the modelled. Nothing measured confirms a row without the first",
        {**_POINT, "Platform": _text("platform"), "Time": lambda row: readable_seconds(row.seconds)}
        | {"Over measured": _factor("over_measured"), "Over modelled": _real("over_modelled")},
    ),
    "profiles": (
        "Where each worker's time goes, from separate launches",
        {**_EXPERIMENT, **_WHO, **_WHERE, **_DISTURBED, "Worker": _count("worker")}
        | {name.title(): _share(name) for name in ("computing", "waiting", "communicating", "merging", "imbalance")}
        | {"Slowdown by profiling": _factor("profiling_slowdown")},
    ),
}


def _tables(run: Run) -> Iterator[Table]:
    yield table_of_cells(run.conclusions.answer.table_title, run.conclusions.answer.table, "answer")
    for shown in run.conclusions.study_tables:
        columns = {heading: _text(column) for column, heading in shown.headings.items()}
        yield _table(
            run, shown.name, ". ".join(filter(None, [shown.title, shown.note])), run.table(shown.name), columns
        )
    for name, (caption, columns) in _DERIVED.items():
        yield _table(run, name, caption, run.table(name), columns)
    for experiment in run.experiments:
        rows = run.summary[run.summary.experiment == experiment]
        baseline = rows.baseline.iloc[0]
        caption = title_of(run, rows, f"Time of {{}}, and speedup over {run.in_words(baseline)} ({baseline})")
        yield _table(run, f"{file_name(experiment)}-results", caption, good(rows), _RESULT)
    left_out = run.summary[run.summary.status != "ok"]
    columns = {**_POINT, "Status": _text("status"), "Reason": _text("reason")}
    yield _table(run, "left-out", "Points left out of the figures", left_out, columns)


def tables_of(run: Run) -> dict[str, Table]:
    """By name, empty ones included."""
    return {table.name: table for table in _tables(run)}
