"""How the tables are shown, as text that the terminal, the report and a paper share."""

from collections.abc import Callable, Iterator, Mapping

import pandas as pd

from montbench.analysis.frames import Row, rows_of
from montbench.base.quoting import file_name
from montbench.base.wording import factor_with_interval, readable_seconds, three_digits, time_unit, verdict_in_words
from montbench.vocabulary.conclusions import POP_FACTORS, Table
from montbench.vocabulary.engines import Titles
from montbench.vocabulary.records import ACTIVITIES
from montbench.vocabulary.values import WORK

Cell = Callable[[Row], object]
Columns = Mapping[str, str | Cell]
"""Each heading has the name of a column, or a function of the row."""
Layout = tuple[str, Columns]
"""The caption comes first."""


def named(*headings: str) -> Columns:
    """Gives columns whose headings are their own names."""
    return {heading: heading.lower().replace(" ", "_") for heading in headings}


def _ends(row: Row, column: str) -> list[float | None]:
    return [getattr(row, column + end, None) for end in ("", "_lo", "_hi", "_min", "_max")]


def _text(row: Row, column: str | Cell) -> str:
    """A column that has an interval is shown as a factor."""
    if isinstance(column, str) and hasattr(row, f"{column}_lo"):
        return factor_with_interval(*_ends(row, column))
    value = getattr(row, column) if isinstance(column, str) else column(row)
    if value is None or value is False:
        return ""
    if isinstance(value, float):
        return three_digits(value) if value > 0 else ""
    return f"{value:,}" if isinstance(value, int) else str(value)


def shown(name: str, layout: Layout, table: pd.DataFrame, titles: Titles) -> Table:
    caption, columns = layout
    rows = [{heading: _text(row, column) for heading, column in columns.items()} for row in rows_of(table)]
    for cells in rows:
        for heading in cells.keys() & {"Engine", "Next", "Against"}:
            cells[heading] = titles.with_names(cells[heading])
    return Table(name=name, caption=caption, rows=rows)


def _formatted(column: str, form: str) -> Cell:
    return lambda row: getattr(row, column) is not None and format(getattr(row, column), form)


def _percent(column: str) -> Cell:
    def cell(row: Row) -> str:
        value, lo, hi, *_ = _ends(row, column)
        if value is None:
            return ""
        return f"{value:.0%} [{100 * lo:.0f}, {100 * hi:.0f}]" if lo and hi else f"{value:.0%}"

    return cell


def _of_teams(cell: Cell) -> Cell:
    return lambda row: row.cores > 1 and cell(row)


def _unless_baseline(column: str) -> Cell:
    return lambda row: row.verdict != "baseline" and _text(row, column)


def _time(row: Row) -> str:
    if not row.seconds:
        return ""
    _, lo, hi, least, most = (end and three_digits(end / time_unit(row.seconds)[0]) for end in _ends(row, "seconds"))
    if lo:
        return f"{readable_seconds(row.seconds)} [{lo}, {hi}]"
    return readable_seconds(row.seconds) + (f" (range {least} to {most})" if least else "")


def _launches(row: Row) -> str:
    return f"{row.launches or ''}" if row.calm_launches is None else f"{row.launches} ({row.calm_launches} calm)"


def _serial_fraction(row: Row) -> str:
    """Outside 0 to 1 it is no share of anything."""
    if row.karp_flatt is None:
        return ""
    return "slower than 1 core" if row.karp_flatt > 1 else f"{max(0, row.karp_flatt):.0%}"


_POINT = named("Experiment", "Engine", "Variant", "Bits", "Cores", "Source")
_DISTANCE: Columns = {"Distance": lambda row: row.distance and f"{row.distance} ({row.distance_ns:,.0f} ns)"}
_VERDICT: Columns = {"Verdict": lambda row: verdict_in_words(row.verdict, row.conditions), **_DISTANCE}
_DISTURBED: Columns = {"Conditions": lambda row: row.conditions == "disturbed" and "disturbed"}
_TIME: Columns = {"Launches": _launches, "Time": _time}
_RESULT: Columns = {
    **named("Engine", "Variant", "Bits", "Cores", "Source"),
    **_TIME,
    "Latency": lambda row: readable_seconds(row.latency),
    "Instructions": "instructions",
    "Kernel": lambda row: row.instructions and row.kernel,
    "Speedup": _unless_baseline("speedup"),
    "Over the baseline with": lambda row: row.speedup and row.baseline_variant,
    "Efficiency": _of_teams(_percent("efficiency")),
    **_VERDICT,
    **_DISTURBED,
    "Without waiting for calm": _unless_baseline("ordinary_speedup"),
    "Samples set aside": _formatted("set_aside", ".0%"),
    "Weak efficiency": _of_teams(_percent("weak_efficiency")),
    "Over its own one core": _of_teams(lambda row: _text(row, "self_speedup")),
    "Serial fraction": _serial_fraction,
    "Model's error": _formatted("model_error", "+.0%"),
    "Note": "reason",
}
LAYOUTS: dict[str, Layout] = {
    "targets": (
        "Targets",
        {**_POINT, "Against": "against", "Target": lambda row: f"{row.at_least:g}×", "Speed": "speed", **_VERDICT},
    ),
    "best-cores": (
        "The best number of cores for each engine and size, and the fewest that come within 5% of its speedup",
        {**_POINT, "Speedup": "speedup", "Efficiency": _percent("efficiency"), "Enough cores": "enough_cores"}
        | {**_DISTURBED, **_DISTANCE, "Note": lambda row: row.still_gaining and "still gaining"},
    ),
    "efficiency": (
        "Why the efficiency falls. In profiled launches, it is computation scaling × load balance × communication "
        "efficiency. Messages and bytes are those of all workers, in one operation",
        {**_POINT, **_DISTURBED, **_DISTANCE, **{heading: _percent(column) for heading, column in POP_FACTORS.items()}}
        | {"Efficiency without profiling": _percent("unprofiled_efficiency")}
        | {"Messages": _formatted("messages", ",.0f"), "Bytes": _formatted("bytes", ",.0f")},
    ),
    "contests": (
        "The fastest engine at each point, and its lead over the next",
        {**_POINT, "Next": "runner_up", "Lead": "margin", **_VERDICT},
    ),
    "distances": (
        "The points whose cores were near at some times and far at others, at each distance",
        {**_POINT, **_DISTANCE, "Share of the time": _formatted("distance_share", ".1%"), **_TIME}
        | {"Speedup": "speedup", **_VERDICT},
    ),
    "crossovers": (
        "The two measured sizes between which each engine starts to beat the baseline",
        {**named("Experiment", "Engine", "Variant"), "Baseline's variant": "baseline_variant"}
        | {**named("Cores", "Source"), **_DISTANCE, "No gain up to (bits)": lambda row: row.no_gain_up_to_bits or "–"}
        | {"Faster from (bits)": lambda row: row.faster_from_bits or "–"}
        | {"Disturbed sizes left out": lambda row: row.disturbed_sizes or ""},
    ),
    "settings": (
        "The time with each value of a swept setting, over that with its first",
        {**_POINT, **named("Value", "Against", "Time ratio"), **_VERDICT}
        | {"Note": lambda row: row.cut_down and "a short operand cut a value down"},
    ),
    "factors": (
        "The time of pSHS on MPI over that of pFIOS on OpenMP, and the three parts that multiply to it",
        {**named("Experiment", "Variant", "Bits", "Cores", "Source"), **_DISTURBED, **_DISTANCE}
        | {**named("Gap", "Algorithm", "Runtime", "Interaction")},
    ),
    "parameters": (
        "What the machine's basic steps take, in ns",
        {**named("Team", "Cores", "Kernel", "Word", "Toolchain", "Placement"), **_DISTURBED, "Level": "opt"}
        | {"Multiply-add": "ctu_ns", "Message": "ttu_ns", "Each further word": "g_ns", "Barrier": "barrier_ns"}
        | {"OpenMP's barrier": "runtime_barrier_ns"},
    ),
    "simulation": (
        "Simulated times over the measured and the modelled. Nothing measured confirms a row without the first",
        {**_POINT, "Platform": "platform", "Time": lambda row: readable_seconds(row.seconds)}
        | {**named("Over measured", "Over modelled")},
    ),
    "profiles": (
        "Where each worker's time goes, from separate launches",
        {**_POINT, **_DISTURBED, "Worker": "worker", **{name.title(): _formatted(name, ".1%") for name in ACTIVITIES}}
        | {"Slowdown by profiling": "profiling_slowdown"},
    ),
}
_LEFT_OUT = "Points left out of the figures", {**_POINT, **named("Status", "Reason")}


def summary_tables(summary: pd.DataFrame, titles: Titles) -> Iterator[Table]:
    for name, rows in summary.groupby("experiment", sort=False):
        experiment, op, baseline = str(name), rows.op.iloc[0], rows.baseline.iloc[0]
        over = f"{titles._replace(baseline=baseline).in_words(baseline)} ({baseline})"
        caption = f"Time of {WORK[op]} in experiment {experiment}, and speedup over {over}"
        table = shown(f"{file_name(experiment)}-results", (caption, _RESULT), rows[rows.status == "ok"], titles)
        yield table.model_copy(update={"experiment": experiment})
    yield shown("left-out", _LEFT_OUT, summary[summary.status != "ok"], titles)
