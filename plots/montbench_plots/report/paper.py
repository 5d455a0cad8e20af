"""A table for a paper, with its caption: as LaTeX, Markdown or CSV."""

import contextlib
import re
from pathlib import Path

import pandas as pd

from montbench.base.errors import UsageError
from montbench.base.files import write_whole
from montbench.base.quoting import guard_cell
from montbench.vocabulary.conclusions import Table
from montbench_plots.report.latex_table import as_latex
from montbench_plots.run import Run


def _cells(table: Table) -> pd.DataFrame:
    return pd.DataFrame(table.rows)[table.headings]


def as_markdown(table: Table, caption: str) -> str:
    def text(words: str) -> str:
        return re.sub(r"[\\`*_|<>&$~]|\](?=\()", r"\\\g<0>", words)

    numeric = table.numeric
    rule = ["---:" if heading in numeric else "---" for heading in table.headings]
    lines = (f"| {' | '.join(map(text, row))} |\n" for row in (table.headings, rule, *_cells(table).to_numpy()))
    return f"{text(caption)}\n\n{''.join(lines)}"


def as_csv(table: Table) -> str:
    """Without the byte-order mark, Excel would garble signs such as × and µ."""
    return "\N{BYTE ORDER MARK}" + _cells(table).map(guard_cell).rename(columns=guard_cell).to_csv(index=False)


def caption_of(run: Run, table: Table) -> str:
    caption = f"{table.caption}. {run.machine}."
    if "95%" not in caption and any("[" in cell for row in table.rows for cell in row.values()):
        caption += " Brackets hold 95% intervals."
    return caption


def label_of(run: Run, table: Table) -> str:
    """No two tables get the same, even if they differ only in the engines chosen. A sign that LaTeX might refuse is
    written as its code."""
    name = ":".join([table.name, *(run.paper.engines if run.paper else ())])
    return "tab:" + re.sub("[^A-Za-z0-9:-]", lambda sign: f".{ord(sign[0]):x}.", name)


def write_latex(run: Run, folder: Path) -> None:
    """Makes each table for one column of two if it can, and otherwise wider."""
    for table in run.conclusions.tables.values():
        for width in (3.1, 4.7, 6.5, 100):
            with contextlib.suppress(UsageError):
                text = as_latex(table, caption_of(run, table), width, label_of(run, table))
                write_whole(folder / f"{table.name}.tex", text.encode())
                break
