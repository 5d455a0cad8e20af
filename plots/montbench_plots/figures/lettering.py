"""Text that fits its room and reads as it was written, in any font and under LaTeX."""

import functools
import unicodedata
from collections.abc import Iterator

import matplotlib
from fontTools import agl
from matplotlib import font_manager
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.text import Text
from matplotlib.textpath import text_to_path

from montbench_plots.latex import escape

_HINTING = 1.06  # small letters are drawn up to this much wider than their outlines


@functools.lru_cache(maxsize=4096)
def _points(text: str, font: FontProperties) -> float:
    return text_to_path.get_text_width_height_descent(text, font, ismath=False)[0] * _HINTING


def _font_for(text: str, font: FontProperties) -> FontProperties:
    """If that font cannot draw the text, one that matplotlib brings along comes first."""
    font, file = font.copy(), font_manager.findfont(font)
    if not all(_draws_rightly(file, character) for character in set(text)):
        is_serif = "serif" in font.get_family() or font.get_name().startswith("cm")
        font.set_family(["DejaVu Serif" if is_serif else "DejaVu Sans", *font.get_family()])
    return font


def inches(text: str, font: FontProperties) -> float:
    """Returns the width of the text's longest line."""
    font = _font_for(text, font)
    space = _points("x x", font) - _points("xx", font)
    return (
        max(sum(_points(word, font) + space for word in line.split()) - space for line in f"{text}\nx".split("\n")) / 72
    )


def _pieces(word: str, room: float, font: FontProperties) -> Iterator[str]:
    while len(word) > 1 and inches(word, font) > room:
        cut = next((i for i in range(1, len(word)) if inches(word[: i + 1], font) > room), len(word) - 1)
        yield word[:cut]
        word = word[cut:]
    yield word


def wrapped(text: str, room: float, font: FontProperties) -> str:
    """`room` is in inches. A word is broken only if it is longer than that."""
    lines = []
    for paragraph in text.split("\n"):
        lines.append("")
        for piece in (piece for word in paragraph.split() for piece in _pieces(word, room, font)):
            if lines[-1] and inches(f"{lines[-1]} {piece}", font) > room:
                lines.append("")
            lines[-1] = f"{lines[-1]} {piece}".lstrip()
    return "\n".join(lines)


@functools.cache
def _draws_rightly(font_file: str, character: str) -> bool:
    """Some fonts, such as TeX's cmr10, keep other marks in the places of µ, _ and the like."""
    font = font_manager.get_font(font_file)
    index = font.get_char_index(ord(character))
    if not index:
        return character.isspace()
    meant = agl.toUnicode(font.get_glyph_name(index))
    return not meant or unicodedata.normalize("NFKC", meant) == unicodedata.normalize("NFKC", character)


def typeset(text: Text, words: str) -> str:
    """Gives it those words, and returns them as its renderer needs them."""
    if matplotlib.rcParams["text.usetex"]:
        words = "\n".join(map(escape, words.replace('"', "''").split("\n")))
    else:
        text.set_fontfamily(_font_for(words, text.get_fontproperties()).get_family())
    text.set_text(words)
    return words


def texts_of(figure: Figure) -> list[Text]:
    """Returns the texts that are really drawn."""
    texts = list(figure.texts)
    for legend in figure.legends:
        texts += legend.get_texts()
    for axes in figure.axes:
        texts += [*axes.texts, axes.title, axes.xaxis.label, axes.yaxis.label]
        for axis in (axes.xaxis, axes.yaxis):
            lo, hi = sorted(axis.get_view_interval())
            labels = zip(axis.get_majorticklocs(), axis.get_majorticklabels(), strict=False)
            texts += [label for place, label in labels if lo <= place <= hi]
    return [text for text in texts if text.get_visible() and text.get_text()]
