"""A table as a LaTeX float of a given width. One that is too long for a page goes on in further floats."""

import functools
import math
import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

import pandas as pd
from matplotlib.font_manager import FontProperties

from montbench.base.errors import UsageError
from montbench.base.wording import TIE_IN_WORDS
from montbench.vocabulary.conclusions import Table
from montbench.vocabulary.engines import ENGINE_NAME
from montbench_plots.figures.lettering import inches
from montbench_plots.latex import escape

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
_NO_BREAK = "\N{NO-BREAK SPACE}"
_FONT = FontProperties(family="cmr10", size=8.5)  # LaTeX's own 8 pt is as wide
_GAP = 6 / 72  # between columns, in inches
_WIDEST_COLUMN = 3.6  # a wider table spans both of a page's
_MOST_LINES = 44


class _Line(NamedTuple):
    latex: str
    height: int
    """It takes roughly so many lines of text."""
    is_heading: bool = False


@functools.cache
def _width(text: str) -> float:
    """Returns it in inches. A sign that the font may lack counts as a wide letter."""
    return inches(re.sub(r"[^A-Za-z0-9 .,()\[\]%:/-]", "M", text.replace(_NO_BREAK, ".")), _FONT) + 0.02


def _longest_word(cells: pd.DataFrame, name: str) -> float:
    return max(_width(word) for text in {name, *cells[name]} for word in text.split(" "))


def _whole_width(cells: pd.DataFrame, name: str) -> float:
    """Returns the width at which no cell of the column wraps. Its heading may."""
    return max(_longest_word(cells, name), *map(_width, set(cells[name])))


def _room(cells: pd.DataFrame, width: float) -> float:
    return width - _GAP * (len(cells.columns) - 1)


def _fits_unwrapped(cells: pd.DataFrame, width: float) -> bool:
    return sum(_whole_width(cells, name) for name in cells.columns) <= _room(cells, width)


def _widths(cells: pd.DataFrame, width: float) -> list[float]:
    """Returns each column's. The widest give way first. There are none if even single words do not fit."""
    least = [_longest_word(cells, name) for name in cells.columns]
    whole = [_whole_width(cells, name) for name in cells.columns]
    for percent in range(100, -1, -1):
        cap = max(whole) * percent / 100
        widths = [max(low, min(high, cap)) for low, high in zip(least, whole, strict=True)]
        if sum(widths) <= _room(cells, width):
            return widths
    return []


def _among(cells: pd.DataFrame, names: Collection[str]) -> list[str]:
    """Returns those of the table's columns, but never all that it has."""
    columns = [name for name in cells.columns if name in names or name.capitalize() in names]
    return columns[: len(cells.columns) - 1]


def _fitted(cells: pd.DataFrame, width: float) -> tuple[pd.DataFrame, list[str]]:
    """Narrows the table step by step. Returns what stays, and the columns that become headings over its rows."""
    headings = []
    if not _fits_unwrapped(cells, width):
        cells = cells.drop(columns=_among(cells, _MINOR))
    if not _fits_unwrapped(cells, width):
        headings = _among(cells, _NAMES)
        cells = cells.drop(columns=headings)
    if not _widths(cells, width):
        cells = cells.drop(columns=_among(cells, _SECONDARY))
    if not _widths(cells, width):
        last_names = _among(cells, _LAST_NAMES)
        headings += last_names
        cells = cells.drop(columns=last_names)
    return cells, headings


def _label(column: str, text: str) -> str:
    """Words a cell so that it needs no column, as in "2 cores"."""
    unit = column.lower()
    if unit == "word":
        return f"{text}-bit words"
    if unit in ("bits", "cores"):
        return f"{text} {unit.removesuffix('s') if text == '1' else unit}"
    return text


def _row(numeric: set[str], cells: pd.DataFrame, texts: Collection[str]) -> str:
    sides = ("left" if name in numeric else "right" for name in cells)
    parts = (rf"\ragged{side} {escape(text)}" for side, text in zip(sides, texts, strict=True))
    return " & ".join(parts) + r"\tabularnewline"


def _heading(text: str, widths: list[float]) -> _Line:
    whole_width = sum(widths) + _GAP * (len(widths) - 1)
    span = f"{{{len(widths)}}}{{@{{}}p{{{whole_width:.3f}in}}@{{}}}}"
    words = rf"{{\raggedright\itshape {escape(text)}}}"
    return _Line(rf"\addlinespace[2pt]\multicolumn{span}{words}\tabularnewline", 2, is_heading=True)


def _lines(numeric: set[str], cells: pd.DataFrame, headings: "pd.Series[str]", widths: list[float]) -> Iterator[_Line]:
    for heading, rows in cells.groupby(headings, sort=False):
        if heading:
            yield _heading(str(heading), widths)
        for row in rows.itertuples(index=False):
            heights = (math.ceil(_width(text) / room * 0.999) for text, room in zip(row, widths, strict=True))
            yield _Line(_row(numeric, cells, row), max(heights))


def _pages(lines: Iterator[_Line]) -> list[list[str]]:
    """A page does not end on a heading, and the next page repeats the heading that still applies."""
    pages: list[list[str]] = [[]]
    used, heading = 0, ""
    for line in lines:
        room = _MOST_LINES - 2 if line.is_heading else _MOST_LINES
        if pages[-1] and used + line.height > room:
            pages.append([heading] if heading and not line.is_heading else [])
            used = 0
        if line.is_heading:
            heading = line.latex
        pages[-1].append(line.latex)
        used += line.height
    return pages


def _floats(pages: list[list[str]], header: str, widths: list[float], caption: str, label: str, is_wide: bool) -> str:
    kind = "table*" if is_wide else "table"
    columns = "".join(f"p{{{width:.3f}in}}" for width in widths)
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


def _shorter_heading(heading: str) -> str:
    return re.sub(r"\w+", lambda word: _SHORTER.get(word[0], word[0]), heading)


def _shorter_cell(text: str) -> str:
    """Drops an engine's name in a spec. No line may break within an interval, or before a unit."""
    text = re.sub(rf" \({ENGINE_NAME.pattern}\)", "", text)
    return re.sub(r"(?<=\d,) (?=\S+\])|(?<=\d) (?=[µmn]?s\b)", _NO_BREAK, text)


def as_latex(table: Table, caption: str, width: float, label: str) -> str:
    cells = pd.DataFrame(table.rows)[table.headings].rename(columns=_shorter_heading).map(_shorter_cell)
    if (cells == TIE_IN_WORDS).any(axis=None):
        caption += " A tie is within 5%."
        cells = cells.replace(TIE_IN_WORDS, "tie")
    for name in _among(cells, _NAMES | _LAST_NAMES):
        if cells[name].nunique() == 1:  # what is the same in all rows goes into the caption
            caption += f" {name.capitalize()}: {cells.pop(name).iloc[0]}."

    kept, in_headings = _fitted(cells, width)
    rows = cells.to_dict("records")
    headings = pd.Series([", ".join(_label(name, row[name]) for name in in_headings if row[name]) for row in rows])
    widths = _widths(kept, width)
    if not widths:
        raise UsageError(f"the table {table.name} does not fit in a width of {width:.3g} in. Raise --width")
    if headings.any():  # they need the whole width
        widths = [column * _room(kept, width) / sum(widths) for column in widths]

    numeric = table.numeric
    pages = _pages(_lines(numeric, kept, headings, widths))
    return _floats(pages, _row(numeric, kept, list(kept.columns)), widths, caption, label, width > _WIDEST_COLUMN)
