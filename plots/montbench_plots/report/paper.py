"""A table that fits a paper: as a LaTeX float of a given width, or whole as Markdown or CSV."""

import contextlib
import functools
import math
import re
from collections.abc import Collection, Iterator
from pathlib import Path

import pandas as pd
from matplotlib.font_manager import FontProperties

from montbench.base.errors import UsageError
from montbench.base.files import write_whole
from montbench.base.quoting import guard_cell
from montbench.base.wording import TIE_IN_WORDS
from montbench.vocabulary.conclusions import Table
from montbench.vocabulary.engines import ENGINE_NAME
from montbench_plots.figures.lettering import inches
from montbench_plots.latex import escape
from montbench_plots.run import Run

# While a table is too wide, it loses the first of these columns, then gets the second as headings over its rows, and
# so on with the third and the fourth.
_MINOR = {"Launches", "Without waiting for calm", "Samples set aside", "Serial fraction", "Model's error", "Figure"}
_MINOR |= {"Leaning", "Direction alone", "Rule", "Share of the time", "Bytes", "Over its own one core"}
_NAMES = {"Experiment", "Engine", "Variant", "Source", "Distance", "Conditions", "Platform", "Kernel", "Cores"}
_SECONDARY = {"Note", "Messages", "Efficiency without profiling", "Efficiency", "Slowdown by profiling"}
_LAST_NAMES = {"Bits", "Against", "Level", "Word", "Team", "Toolchain", "Placement"}
_SHORTER = {
    "Communication": "Comm.",
    "Computation": "Comp.",
    "Communicating": "Comm.",
    "Imbalance": "Imbal.",
    "Computing": "Comp.",
    "Multiply": "Mul.",
}
_FONT = FontProperties(family="cmr10", size=8.5)  # LaTeX's own 8 pt is as wide
_GAP = 6 / 72  # between columns, in inches
_WIDEST_COLUMN = 3.6  # a wider table spans both of a page's
_MOST_LINES = 44


@functools.cache
def _width(text: str) -> float:
    return inches(re.sub(r"[^A-Za-z0-9 .,()\[\]%:/-]", "M", text.replace("\N{NO-BREAK SPACE}", ".")), _FONT) + 0.02


def _widths(cells: pd.DataFrame, room: float) -> tuple[list[float], bool]:
    """Returns each column's, and whether no cell has to wrap. The widest give way first. There are none if even single
    words do not fit."""
    room -= _GAP * (cells.shape[1] - 1)
    least = [max(map(_width, " ".join([name, *set(cells[name])]).split(" "))) for name in cells.columns]
    whole = [max(low, *map(_width, set(cells[name]))) for name, low in zip(cells, least, strict=True)]
    for cap in (max(whole) * step / 100 for step in range(100, -1, -1)):
        widths = [max(low, min(high, cap)) for low, high in zip(least, whole, strict=True)]
        if sum(widths) <= room:
            return widths, sum(whole) <= room
    return [], False


def _fitted(cells: pd.DataFrame, width: float) -> tuple[pd.DataFrame, "pd.Series[str]"]:
    """Returns the columns that stay, and each row's heading."""
    labels = cells[[]]
    for names in (_MINOR, _NAMES, _SECONDARY, _LAST_NAMES):
        gone = [name for name in cells.columns if {name, name.capitalize()} & names][: cells.shape[1] - 1]
        widths, is_whole = _widths(cells, width)
        if not (is_whole if names in (_MINOR, _NAMES) else widths):
            labels = labels.join(cells[gone]) if names in (_NAMES, _LAST_NAMES) else labels
            cells = cells.drop(columns=gone)
    rows = ([_label(*pair) for pair in row.items() if pair[1]] for _, row in labels.iterrows())
    return cells, pd.Series(list(map(", ".join, rows)), index=cells.index)


def _label(name: object, text: str) -> str:
    unit = str(name).lower()
    if unit == "word":
        return f"{text}-bit words"
    if unit in ("bits", "cores"):
        return f"{text} {unit.removesuffix('s') if text == '1' else unit}"
    return text


def _lines(
    numeric: set[str], cells: pd.DataFrame, headings: "pd.Series[str]", widths: list[float]
) -> Iterator[tuple[str, int]]:
    """Gives each line of LaTeX with roughly the lines of text that it takes."""
    for heading, rows in cells.groupby(headings, sort=False):
        if heading:
            span = f"{{{len(widths)}}}{{@{{}}p{{{sum(widths) + _GAP * (len(widths) - 1):.3f}in}}@{{}}}}"
            text = rf"{{\raggedright\itshape {escape(str(heading))}}}"
            yield rf"\addlinespace[2pt]\multicolumn{span}{text}\tabularnewline", 2
        for row in rows.itertuples(index=False):
            heights = (math.ceil(_width(x) / room * 0.999) for x, room in zip(row, widths, strict=True))
            yield _row(numeric, cells, row), max(heights)


def _row(numeric: set[str], cells: pd.DataFrame, texts: Collection[str]) -> str:
    sides = ("left" if name in numeric else "right" for name in cells)
    parts = (rf"\ragged{side} {escape(text)}" for side, text in zip(sides, texts, strict=True))
    return " & ".join(parts) + r"\tabularnewline"


def _cells(table: Table) -> pd.DataFrame:
    return pd.DataFrame(table.rows)[table.headings]


def as_latex(table: Table, caption: str, width: float, label: str) -> str:
    """What is the same in all rows goes into the caption. A table that is too long for a page goes on in another."""
    cells = _cells(table).rename(columns=lambda heading: re.sub(r"\w+", lambda x: _SHORTER.get(x[0], x[0]), heading))
    cells = cells.map(lambda text: re.sub(rf" \({ENGINE_NAME.pattern}\)", "", text))
    cells = cells.map(lambda text: re.sub(r"(?<=\d,) (?=\S+\])|(?<=\d) (?=[µmn]?s\b)", "\N{NO-BREAK SPACE}", text))
    if (cells == TIE_IN_WORDS).any(axis=None):
        caption += " A tie is within 5%."
    cells = cells.replace(TIE_IN_WORDS, "tie")
    alike = [name for name in cells.columns if name.title() in _NAMES | _LAST_NAMES and cells[name].nunique() == 1]
    caption += "".join(f" {name.capitalize()}: {cells[name].iloc[0]}." for name in alike[: cells.shape[1] - 1])
    cells, headings = _fitted(cells.drop(columns=alike[: cells.shape[1] - 1]), width)
    widths, _ = _widths(cells, width)
    if not widths:
        raise UsageError(f"the table {table.name} does not fit in a width of {width:.3g} in. Raise --width")
    if headings.any():  # they need the whole width
        widths = [column * (width - _GAP * (len(widths) - 1)) / sum(widths) for column in widths]
    pages: list[list[str]] = []
    used = _MOST_LINES
    numeric = table.numeric
    for line, height in _lines(numeric, cells, headings, widths):
        is_heading = line.startswith(r"\add")
        used += height
        if used > (_MOST_LINES - 2 if is_heading else _MOST_LINES):
            last_heading = [above for page in pages[-1:] for above in page if above.startswith(r"\add")][-1:]
            pages.append([] if is_heading else last_heading)
            used = height
        pages[-1].append(line)
    return _floats(pages, _row(numeric, cells, list(cells.columns)), widths, caption, label, width > _WIDEST_COLUMN)


def _floats(pages: list[list[str]], header: str, widths: list[float], caption: str, label: str, is_wide: bool) -> str:
    kind, columns = "table*" if is_wide else "table", "".join(f"p{{{width:.3f}in}}" for width in widths)
    lines = [r"% Needs \usepackage[T1]{fontenc} and \usepackage{booktabs}"]
    if is_wide:  # beamer has no table*
        lines.append(r"\ifcsname table*\endcsname\else\newenvironment{table*}[1][]{\begin{table}}{\end{table}}\fi")
    for number, page in enumerate(pages):
        if number % 8 == 7:  # LaTeX can hold only so many floats
            lines.append(r"\clearpage")
        if number:
            lines += [rf"\begin{{{kind}}}[tp]\addtocounter{{table}}{{-1}}", r"\caption{Continued}\smallskip"]
        else:
            lines += [rf"\begin{{{kind}}}[tp]", rf"\caption{{{escape(caption)}}}\label{{{label}}}\smallskip"]
        lines += [r"\centering\fontsize{8}{9.5}\selectfont\setlength{\tabcolsep}{3pt}"]
        lines += [rf"\begin{{tabular}}{{@{{}}{columns}@{{}}}}\toprule", header]
        lines += [r"\midrule", *page, rf"\bottomrule\end{{tabular}}\end{{{kind}}}"]
    return "\n".join(lines) + "\n"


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
