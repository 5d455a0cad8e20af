"""Each table as a file to \\input. They need the booktabs and longtable packages, and T1 font encoding."""

import unicodedata

from montbench.base.files import write_whole
from montbench_plots.report.tables import NUMERIC_HEADINGS, Table
from montbench_plots.run import Run

_LONGEST_UNWRAPPED = 40
_WRAPPED_SHARE = 0.6  # of the line, for all the columns that hold sentences
_REPLACEMENTS = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\textquotedbl{}",
    "`": r"\textasciigrave{}",
    "[": "{[}",  # at the start of a row, LaTeX would read these as an argument of \\
    "]": "{]}",
    "*": "{*}",
    "×": r"$\times$",
    "÷": r"$\div$",
    "−": "$-$",
    "µ": r"\textmu{}",
    "–": r"\textendash{}",
}


def _character(character: str) -> str:
    """pdfLaTeX stops at a character that it has no glyph for, so those show as their code point."""
    if character in _REPLACEMENTS:
        return _REPLACEMENTS[character]
    accented_latin = "\xc0" <= character <= "\u017e" and unicodedata.normalize("NFD", character)[0].isascii()
    return (
        character if character.isascii() or accented_latin or character in "ßæÆøØłŁœŒ" else f"(U+{ord(character):04X})"
    )


def escape(text: str) -> str:
    return "".join(map(_character, text)).replace("--", "-{}-").replace("--", "-{}-")


def as_latex(table: Table, machine: str) -> str:
    wrapped = [max(map(len, column)) > _LONGEST_UNWRAPPED for column in zip(*table.rows, strict=True)]
    paragraph = f"p{{{_WRAPPED_SHARE / max(2, sum(wrapped)):.2f}\\linewidth}}"
    columns = "".join(
        paragraph if wraps else "r" if heading in NUMERIC_HEADINGS else "l"
        for heading, wraps in zip(table.headings, wrapped, strict=True)
    )
    heading, *rows = (" & ".join(map(escape, row)) + r" \\" for row in (table.headings, *table.rows))
    caption = escape(f"{table.caption}. {machine}. Brackets hold 95% intervals.")
    return "\n".join(
        [
            r"% Needs \usepackage[T1]{fontenc} and \usepackage{booktabs,longtable}",
            rf"{{\scriptsize\setlength{{\tabcolsep}}{{3pt}}\begin{{longtable}}{{{columns}}}",
            rf"\caption{{{caption}}} \\",
            *(r"\toprule", heading, r"\midrule", r"\endfirsthead", r"\toprule", heading, r"\midrule", r"\endhead"),
            *rows,
            r"\bottomrule",
            "\\end{longtable}}\n",
        ]
    )


def write_latex(run: Run, tables: dict[str, Table]) -> None:
    for table in (table for table in tables.values() if table.rows):
        write_whole(run.folder / "tables" / f"{table.name}.tex", as_latex(table, run.machine).encode())
