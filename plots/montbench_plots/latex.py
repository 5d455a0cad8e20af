"""Text that stays text in LaTeX."""

import unicodedata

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
    "\N{NO-BREAK SPACE}": "~",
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
