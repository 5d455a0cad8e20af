"""How rows are shown, as text that the terminal, the report and a paper share."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

from montbench.analysis.profiles import ACTIVITIES
from montbench.analysis.rows import Row
from montbench.analysis.summary import SummaryRow
from montbench.base.lists import grouped
from montbench.base.quoting import file_name
from montbench.base.wording import readable_seconds, three_digits, time_unit, verdict_in_words
from montbench.vocabulary.conclusions import POP_FACTORS, Table
from montbench.vocabulary.engines import Titles

Columns = Mapping[str, str | Callable[[Any], object]]
"""By heading: the name of a cell of the row, or a function of the row."""
Layout = tuple[str, Columns]
"""With its caption."""


def named(*headings: str) -> Columns:
    """Columns whose headings are their fields' names."""
    return {heading: heading.lower().replace(" ", "_") for heading in headings}


def _text(value: object) -> str:
    if isinstance(value, float):
        return three_digits(value) if value > 0 else ""
    return "" if value is None else f"{value:,}" if isinstance(value, int) else str(value)


def table_of(name: str, layout: Layout, rows: Iterable[Row], titles: Titles) -> Table:
    def cells(row: Row) -> Iterator[tuple[str, str]]:
        values = row.cells() | vars(row)
        for heading, column in layout[1].items():
            text = _text(values[column] if isinstance(column, str) else column(row))
            yield heading, titles.with_names(text) if heading in ("Engine", "Next", "Against") else text

    return Table(name=name, caption=layout[0], rows=[dict(cells(row)) for row in rows])


def _formatted(field: str, form: str) -> Callable[[Row], str]:
    return lambda row: "" if (value := getattr(row, field)) is None else format(value, form)


def _percent(field: str) -> Callable[[Row], str]:
    """Of an Estimate, with its interval."""

    def cell(row: Row) -> str:
        if (share := getattr(row, field)) is None:
            return ""
        interval = f" [{100 * share.lo:.0f}, {100 * share.hi:.0f}]" if share.lo and share.hi else ""
        return f"{share.value:.0%}{interval}"

    return cell


def _time(row: SummaryRow) -> str:
    if not (time := row.seconds):
        return ""
    _, lo, hi, least, most = (end and three_digits(end / time_unit(time.value)[0]) for end in time)
    return readable_seconds(time.value) + (f" [{lo}, {hi}]" if lo else f" (range {least} to {most})" * bool(least))


def _serial_fraction(row: SummaryRow) -> str:
    """Outside 0 to 1 it is no share of anything."""
    share = row.karp_flatt
    return "" if not share else "slower than 1 core" if share.value > 1 else f"{max(0, share.value):.0%}"


_POINT = named("Experiment", "Engine", "Variant", "Bits", "Cores", "Source")
_DISTANCE: Columns = {"Distance": lambda row: row.distance and f"{row.distance} ({row.distance_ns:,.0f} ns)"}
_VERDICT: Columns = {"Verdict": lambda row: verdict_in_words(row.verdict, row.conditions), **_DISTANCE}
_DISTURBED: Columns = {"Conditions": lambda row: "disturbed" * (row.conditions == "disturbed")}
_TIME: Columns = {
    "Launches": lambda x: f"{x.launches or ''}" + f" ({x.calm_launches} calm)" * (x.calm_launches is not None),
    "Time": _time,
}
_RESULT: Columns = {
    **named("Engine", "Variant", "Bits", "Cores", "Source"),
    **_TIME,
    "Latency": lambda row: row.latency and readable_seconds(row.latency.value),
    "Instructions": "instructions",
    "Kernel": lambda row: row.instructions and row.settings.kernel,
    "Speedup": lambda row: "" if row.verdict == "baseline" else row.speedup,
    "Over the baseline with": lambda row: row.speedup and row.baseline_variant,
    "Efficiency": lambda row: _percent("efficiency")(row) * (row.cores > 1),
    **_VERDICT,
    **_DISTURBED,
    "Without waiting for calm": lambda row: "" if row.verdict == "baseline" else row.ordinary_speedup,
    "Samples set aside": _formatted("set_aside", ".0%"),
    "Weak efficiency": lambda row: _percent("weak_efficiency")(row) * (row.cores > 1),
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
        | {**_DISTURBED, **_DISTANCE, "Note": lambda row: "still gaining" * row.still_gaining},
    ),
    "efficiency": (
        "Why the efficiency falls. In profiled launches, it is computation scaling × load balance × communication "
        "efficiency. Messages and bytes are those of all workers, in one operation",
        {**_POINT, **_DISTURBED, **_DISTANCE, **{heading: _percent(field) for heading, field in POP_FACTORS.items()}}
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
        | {"Note": lambda row: "a short operand cut a value down" * row.cut_down},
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
        {**named("Experiment", "Engine", "Variant", "Bits", "Cores"), **_DISTURBED, "Worker": "worker"}
        | {name.title(): _formatted(name, ".1%") for name in ACTIVITIES}
        | {"Slowdown by profiling": "profiling_slowdown"},
    ),
}
_LEFT_OUT = "Points left out of the figures", {**_POINT, **named("Status", "Reason")}


def summary_tables(summary: Sequence[SummaryRow], titles: Titles) -> Iterator[Table]:
    for experiment, rows in grouped(summary, lambda row: row.experiment).items():
        baseline = titles._replace(baseline=rows[0].baseline).in_words(rows[0].baseline)
        layout = f"Time of {{}}, and speedup over {baseline} ({rows[0].baseline})", _RESULT
        table = table_of(f"{file_name(experiment)}-results", layout, (x for x in rows if x.status == "ok"), titles)
        yield table.model_copy(update={"experiment": experiment})
    yield table_of("left-out", _LEFT_OUT, (row for row in summary if row.status != "ok"), titles)
