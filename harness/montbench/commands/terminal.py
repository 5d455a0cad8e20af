"""A run's results on the terminal."""

import itertools
from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from montbench.analysis.rows import PointRow
from montbench.analysis.summary import SummaryRow
from montbench.analysis.targets import TargetRow
from montbench.base.console import out
from montbench.base.wording import counted, factor_with_interval, readable_seconds, verdict_in_words
from montbench.commands.outputs import Analysis
from montbench.vocabulary.engines import Titles

_MOST_ROWS = 48
_MOST_PROBLEMS = 12
_NUMERIC = ("bits", "cores", "time", "instructions", "A", "B", "target")


def show_table(title: str, rows: Iterable[dict[str, str]]) -> None:
    """Columns that are empty throughout are left out."""
    rows = list(rows)
    columns = [name for name in rows[0] if any(row[name] for row in rows)] if rows else []
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True, show_edge=False)
    for name in columns:
        table.add_column(name, justify="right" if name in _NUMERIC else "left", overflow="fold")
    for row in rows:
        table.add_row(*(Text(row[name]) for name in columns))
    out.print(f"\n{title}", style="bold")
    (out if out.is_terminal else Console(width=200)).print(table, soft_wrap=False)


def name_cells(row: PointRow | TargetRow) -> dict[str, str]:
    return {"bits": f"{row.bits:,}", "engine": row.engine, "variant": row.variant, "cores": str(row.cores)}


def _result_cells(row: SummaryRow) -> dict[str, str]:
    return name_cells(row) | {
        "time": readable_seconds(row.seconds.value) if row.seconds else "",
        "speedup [95%]": str(row.speedup) if row.speedup and row.verdict != "baseline" else "",
        "over baseline with": row.baseline_variant if row.speedup else "",
        "instructions": f"{row.instructions:,}" if row.instructions else "",
        "kernel": str(row.settings.kernel) if row.instructions else "",
        "verdict": verdict_in_words(row.verdict, row.conditions) if row.status == "ok" else row.status,
        "distance": row.distance,
        "source": "" if row.source == "measured" else row.source,
    }


def naming_gmp(titles: Titles, rows: Iterable[dict[str, str]]) -> list[dict[str, str]]:
    return [{heading: titles.saying_which_gmp(cell) for heading, cell in row.items()} for row in rows]


def _show_experiment(titles: Titles, name: str, rows: Sequence[SummaryRow]) -> None:
    shown = [row for row in rows if row.status != "skipped" and row.role == "result"]
    title = f"{name} (speedup over {rows[0].baseline})" if any(row.speedup for row in shown) else name
    if len(shown) > _MOST_ROWS:
        largest = max(row.bits for row in shown)
        total, shown = len(shown), [row for row in shown if row.bits == largest][:_MOST_ROWS]
        title += f": {len(shown)} of {total:,} rows, and the rest in summary.csv"
    if shown:
        show_table(titles.saying_which_gmp(title), naming_gmp(titles, map(_result_cells, shown)))


def _show_problems(summary: Sequence[SummaryRow]) -> None:
    grouped: dict[tuple[str, str], list[SummaryRow]] = {}
    for row in summary:
        if row.status != "ok":
            grouped.setdefault((row.status, row.reason), []).append(row)
    if grouped:
        out.print("\nLeft out", style="bold")
    worst_first = sorted(grouped.items(), key=lambda item: item[0][0] == "skipped")
    for (status, reason), rows in worst_first[:_MOST_PROBLEMS]:
        first = f"{rows[0].engine}, {rows[0].bits:,} bits, {counted(rows[0].cores, 'core')}"
        others = f" and {counted(len(rows) - 1, 'other point')}" if len(rows) > 1 else ""
        out.print(f"  {status}: {first}{others}: {reason}")
    if len(grouped) > _MOST_PROBLEMS:
        out.print("  summary.csv lists the rest")


def _target_cells(row: TargetRow) -> dict[str, str]:
    return {
        "experiment": row.experiment,
        **name_cells(row),
        "against": row.against,
        "target": f"{row.at_least:g}×",
        "speed [95%]": factor_with_interval(row.speed.value, row.speed.lo, row.speed.hi) if row.speed else "",
        "verdict": verdict_in_words(row.verdict, row.conditions),
        "distance": row.distance,
    }


def _say(sentence: str, style: str | None = None) -> None:
    out.print(sentence, style=style, soft_wrap=not out.is_terminal)


def _show_details(analysis: Analysis) -> None:
    conclusions = analysis.conclusions
    real = (row for row in analysis.summary if row.source != "modelled")
    for name, rows in itertools.groupby(real, lambda row: row.experiment):
        _show_experiment(conclusions.titles, name, list(rows))
    for table in (table for table in conclusions.study_tables if table.on_terminal):
        cells = (row.cells() for row in analysis.tables[table.name])
        show_table(table.title, ({key: str(row[key]) for key in table.on_terminal} for row in cells))
    for name, sentences in conclusions.findings.items():
        out.print(f"\nFindings of {name}", style="bold")
        for sentence in sentences:
            out.print(f"  {conclusions.titles.saying_which_gmp(sentence)}")


def show_analysis(analysis: Analysis, in_full: bool) -> None:
    """The answer comes last, where the eye is. A failure is never left to the full form."""
    conclusions, answer = analysis.conclusions, analysis.conclusions.answer
    if in_full:
        _show_details(analysis)
    _show_problems([row for row in analysis.summary if in_full or row.status != "skipped"])
    if targets := [row for row in analysis.tables["targets"] if isinstance(row, TargetRow)]:
        show_table("Targets", naming_gmp(conclusions.titles, map(_target_cells, targets)))
    if answer.table:
        show_table(answer.table_title, answer.table)
    out.print(f"\nThe answer on {conclusions.machine}", style="bold")
    for sentence in answer.sentences:
        _say(sentence)
    out.print()
    for sentence in (
        conclusions.measuring if in_full else conclusions.measuring[: conclusions.ended_by != "interrupted"]
    ):
        _say(sentence)
    for caveat in conclusions.caveats:
        _say(f"Note: {caveat}", style="yellow")
