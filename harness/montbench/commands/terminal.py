"""A run's results on the terminal."""

import textwrap
from collections.abc import Sequence

import pandas as pd
from rich import table
from rich.console import Console
from rich.text import Text

from montbench.analysis.frames import rows_of
from montbench.base.console import out
from montbench.base.lists import grouped
from montbench.base.wording import counted
from montbench.vocabulary.conclusions import Conclusions, Table

_SCREEN_LINES, _SCREEN_COLUMNS = 32, 100
_LEAST_HEADING = 12  # characters on one line of a heading
_MOST_ROWS = 48
_MOST_PROBLEMS = 12
_ONLY_IN_REPORT = {"Launches", "Latency", "Efficiency", "Conditions", "Without waiting for calm", "Samples set aside"}
_ONLY_IN_REPORT |= {"Weak efficiency", "Over its own one core", "Serial fraction", "Model's error", "Note"}
_ONLY_IN_REPORT |= {"Figure", "Here", "In 2011", "Rule"}


def _wrapped(text: str, first_indent: str = "") -> list[str]:
    """A log file or a pipe gets whole lines, which can be searched."""
    if not out.is_terminal:
        return [first_indent + text]
    width = min(out.width, _SCREEN_COLUMNS)
    return textwrap.wrap(text, width, initial_indent=first_indent, subsequent_indent=" " * len(first_indent))


def _height(lines: Sequence[str]) -> int:
    return sum(len(textwrap.wrap(line, _SCREEN_COLUMNS - 3)) or 1 for line in lines)


def _table_lines(shown: Table) -> list[str]:
    grid = table.Table(box=None, pad_edge=False, padding=(0, 1))
    headings = [heading for heading in shown.headings if heading not in _ONLY_IN_REPORT]
    for name in headings:
        width = max(_LEAST_HEADING, *(len(row[name]) for row in shown.rows))
        side = "right" if name in shown.numeric or name.lower().endswith("time") else "left"
        grid.add_column(Text(textwrap.fill(name, width, break_long_words=False)), justify=side, overflow="fold")  # type: ignore[arg-type]
    for row in shown.rows:
        grid.add_row(*(Text(row[name]) for name in headings))
    console = Console(width=out.width if out.is_terminal else 200, color_system=None)
    with console.capture() as capture:
        console.print(grid)
    notes = _wrapped(" ".join(shown.notes)) if shown.notes else []
    return [line.rstrip() for line in capture.get().splitlines()] + notes


def show_table(shown: Table) -> None:
    out.print("\n".join(["", *_wrapped(shown.caption)]), style="bold")
    out.print("\n".join(_table_lines(shown)))


def _show_problems(summary: pd.DataFrame, with_skipped: bool) -> None:
    rows = [row for row in rows_of(summary[summary.status != "ok"]) if with_skipped or row.status != "skipped"]
    problems = grouped(rows, lambda row: (row.status, row.reason))
    if problems:
        out.print("\nLeft out", style="bold")
    worst_first = sorted(problems.items(), key=lambda item: item[0][0] == "skipped")
    for (status, reason), alike in worst_first[:_MOST_PROBLEMS]:
        first = f"{alike[0].engine}, {alike[0].bits:,} bits, {counted(alike[0].cores, 'core')}"
        others = f" and {counted(len(alike) - 1, 'other point')}" if len(alike) > 1 else ""
        out.print(f"  {status}: {first}{others}: {reason}")
    if len(problems) > _MOST_PROBLEMS:
        out.print("  summary.csv lists the rest")


def _show_details(conclusions: Conclusions) -> None:
    for name, shown in conclusions.tables.items():
        if shown.experiment:
            rows = [row for row in shown.rows if row["Source"] != "modelled"]
            cut = (
                f". The last {_MOST_ROWS} of {len(rows):,} rows: summary.csv has them all"
                if len(rows) > _MOST_ROWS
                else ""
            )
            show_table(Table(caption=shown.caption + cut, rows=rows[-_MOST_ROWS:]))
        elif name in conclusions.study_tables:
            show_table(shown)
    for name, sentences in conclusions.findings.items():
        out.print(f"\nFindings of {name}", style="bold")
        for sentence in sentences:
            out.print(f"  {conclusions.titles.saying_which_gmp(sentence)}")
    if conclusions.answer.brief_table:
        show_table(conclusions.tables["answer"])


def _notes_that_fit(notes: Sequence[str], room: int) -> list[str]:
    """The first is always shown."""
    lines: list[str] = []
    for place, note in enumerate(notes):
        more = _wrapped(note, "Note: ")
        if place and _height(lines + more) + (place + 1 < len(notes)) > room:
            return [*lines, f"The report has {counted(len(notes) - place, 'more note')}, and so has --full."]
        lines += more
    return lines


def _show_answer(conclusions: Conclusions, in_full: bool) -> None:
    answer = conclusions.answer
    shown = answer.brief_table or conclusions.tables.get("answer")
    heading = ["", *_wrapped(f"The answer on {conclusions.machine}")]
    body = [*_wrapped(shown.caption), *_table_lines(shown), ""] if shown else []
    for number, sentence in enumerate(answer.sentences, start=1):
        body += _wrapped(sentence, f"{number}. ")
    notes = list(conclusions.caveats)
    if conclusions.ending and (in_full or conclusions.ended_by == "budget"):
        notes.append(conclusions.ending)
    room = _SCREEN_LINES - _height(heading + body) - 2  # for a blank line, and the report's path
    out.print("\n".join(heading), style="bold")
    out.print("\n".join([*body, ""]))
    for line in _notes_that_fit(notes, 1000 if in_full else room):
        out.print(line, style="yellow")


def show_analysis(summary: pd.DataFrame, conclusions: Conclusions, in_full: bool) -> None:
    """The answer comes last, where the eye is. A failure is never left to the full form."""
    if in_full:
        _show_details(conclusions)
    _show_problems(summary, with_skipped=in_full)
    if "targets" in conclusions.tables:
        show_table(conclusions.tables["targets"])
    _show_answer(conclusions, in_full)
