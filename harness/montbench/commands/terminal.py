"""A run's results on the terminal."""

from collections.abc import Sequence

from rich import box, table
from rich.console import Console
from rich.text import Text

from montbench.analysis.summary import SummaryRow
from montbench.base.console import out
from montbench.base.lists import grouped
from montbench.base.wording import counted
from montbench.commands.outputs import Analysis
from montbench.vocabulary.conclusions import Conclusions, Table

_MOST_ROWS = 48
_MOST_PROBLEMS = 12
_ONLY_IN_REPORT = {"Launches", "Latency", "Efficiency", "Conditions", "Without waiting for calm", "Samples set aside"}
_ONLY_IN_REPORT |= {"Weak efficiency", "Serial fraction", "Model's error", "Note", "Figure", "Here", "In 2011", "Rule"}


def show_table(shown: Table) -> None:
    grid = table.Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True, show_edge=False)
    headings, numeric = [each for each in shown.headings if each not in _ONLY_IN_REPORT], shown.numeric
    for name in headings:
        grid.add_column(name, justify="right" if name in numeric or name.lower() == "time" else "left", overflow="fold")
    for row in shown.rows:
        grid.add_row(*(Text(row[name]) for name in headings))
    out.print(f"\n{shown.caption}", style="bold")
    (out if out.is_terminal else Console(width=200)).print(grid, soft_wrap=False)


def _show_problems(summary: Sequence[SummaryRow]) -> None:
    problems = grouped((row for row in summary if row.status != "ok"), lambda row: (row.status, row.reason))
    if problems:
        out.print("\nLeft out", style="bold")
    worst_first = sorted(problems.items(), key=lambda item: item[0][0] == "skipped")
    for (status, reason), rows in worst_first[:_MOST_PROBLEMS]:
        first = f"{rows[0].engine}, {rows[0].bits:,} bits, {counted(rows[0].cores, 'core')}"
        others = f" and {counted(len(rows) - 1, 'other point')}" if len(rows) > 1 else ""
        out.print(f"  {status}: {first}{others}: {reason}")
    if len(problems) > _MOST_PROBLEMS:
        out.print("  summary.csv lists the rest")


def _say(sentence: str, style: str | None = None) -> None:
    out.print(sentence, style=style, soft_wrap=not out.is_terminal)


def _show_details(conclusions: Conclusions) -> None:
    for results in (each for each in conclusions.tables.values() if each.experiment):
        rows = [row for row in results.rows if row["Source"] != "modelled"]
        cut = f". The last {_MOST_ROWS} of {len(rows):,} rows: summary.csv has them all" * (len(rows) > _MOST_ROWS)
        show_table(Table(caption=results.caption.replace("{}", results.experiment, 1) + cut, rows=rows[-_MOST_ROWS:]))
    for name in filter(conclusions.tables.get, conclusions.study_tables):
        show_table(conclusions.tables[name])
    for name, sentences in conclusions.findings.items():
        out.print(f"\nFindings of {name}", style="bold")
        for sentence in sentences:
            out.print(f"  {conclusions.titles.saying_which_gmp(sentence)}")


def show_analysis(analysis: Analysis, in_full: bool) -> None:
    """The answer comes last, where the eye is. A failure is never left to the full form."""
    conclusions = analysis.conclusions
    if in_full:
        _show_details(conclusions)
    _show_problems([row for row in analysis.summary if in_full or row.status != "skipped"])
    for name in filter(conclusions.tables.get, ("targets", "answer")):
        show_table(conclusions.tables[name])
    out.print(f"\nThe answer on {conclusions.machine}", style="bold")
    for sentence in conclusions.answer.sentences:
        _say(sentence)
    out.print()
    for sentence in conclusions.measuring[: None if in_full else conclusions.ended_by != "interrupted"]:
        _say(sentence)
    for caveat in conclusions.caveats:
        _say(f"Note: {caveat}", style="yellow")
