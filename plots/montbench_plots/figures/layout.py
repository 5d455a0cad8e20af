"""Fits a sheet's words to its width. matplotlib's constrained layout then places the panels and the legend."""

import itertools
import math
from collections.abc import Mapping

import matplotlib
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.text import Text
from matplotlib.ticker import FixedFormatter, FixedLocator

from montbench_plots.figures.lettering import inches, typeset, wrapped

LEAST_POINTS = 7
# In inches.
_LOWEST_PANEL = 0.9
_ROUND_PANEL = 0.8  # roughly what a panel's title, ticks and label take of its height
_MARGIN = 0.08


def _fix_ticks(axis: Axis) -> None:
    """Makes its labels fixed text, so that they can be typeset."""
    lo, hi = sorted(axis.get_view_interval())
    every = list(axis.get_majorticklocs())
    ticks = sorted(zip(every, axis.get_major_formatter().format_ticks(every), strict=True))
    places = [place for place, _ in ticks if lo <= place <= hi]
    words = [word.replace("\\%", "%") for place, word in ticks if lo <= place <= hi]
    axis.set_major_locator(FixedLocator(places))
    labels = [tick.label1 for tick in axis.get_major_ticks(len(places))]
    for label in labels:
        label.set_fontsize(max(float(label.get_fontsize()), LEAST_POINTS))
    axis.set_major_formatter(FixedFormatter(list(map(typeset, labels, words))))


def _fit(text: Text, room: float) -> None:
    text.set_fontsize(max(float(text.get_fontsize()), LEAST_POINTS))
    typeset(text, wrapped(text.get_text(), room, text.get_fontproperties()))


def _fit_panel(axes: Axes, width: float, height: float) -> None:
    _fit(axes.xaxis.label, width)
    _fit(axes.yaxis.label, height + 0.3)
    for text in axes.texts:
        _fit(text, width - 0.05)
    _fix_ticks(axes.xaxis)
    _fix_ticks(axes.yaxis)


def _thin_ticks(axes: Axes) -> None:
    """Leaves out each label on the x axis that would touch the next."""
    edge = math.inf
    for label in reversed(axes.get_xticklabels()):
        box = label.get_window_extent()
        if box.x1 + 3 < edge:
            edge = box.x0
        else:
            label.set_visible(False)


def _add_legend(figure: Figure, entries: Mapping[str, Artist], width: float) -> float:
    """Gives it as many columns as fit, and returns its height."""
    if not entries:
        return 0
    font = FontProperties(size=matplotlib.rcParams["legend.fontsize"])
    font.set_size(max(font.get_size_in_points(), LEAST_POINTS))
    handle_length = 2.6  # in letters
    handle = (handle_length + 2) * font.get_size_in_points() / 72
    labels = [wrapped(label, width - handle - 0.1, font) for label in entries]
    widths = [inches(label, font) + handle for label in labels]

    def fits(columns: int) -> bool:
        short, tall = divmod(len(widths), columns)  # matplotlib fills the first columns first
        ends = [column * short + min(column, tall) for column in range(columns + 1)]
        return sum(max(widths[start:end]) for start, end in itertools.pairwise(ends)) < width

    legend = figure.legend(
        list(entries.values()),
        ["x"] * len(labels),
        loc="outside lower center",
        ncols=next(filter(fits, range(min(len(labels), 6), 1, -1)), 1),
        prop=font,
        columnspacing=1,
        handlelength=handle_length,
    )
    for text, label in zip(legend.get_texts(), labels, strict=True):
        typeset(text, label)
    return float(legend.get_window_extent().height / figure.dpi)


def _add_heading(figure: Figure, title: str, note: str, width: float) -> float:
    """Writes both at the top left, and returns their height."""
    height = 0.0
    title_weight = "bold" if len(figure.axes) == 1 else "normal"  # each further font is slow to embed in a PDF
    for words, size, weight, colour in ((title, 12, title_weight, "black"), (note, 8, "normal", "#555555")):
        if words:
            offset = matplotlib.transforms.ScaledTranslation(_MARGIN, -_MARGIN - height, figure.dpi_scale_trans)
            style = {"fontsize": size, "weight": weight, "color": colour, "transform": figure.transFigure + offset}
            text = figure.text(0, 1, words, None, va="top", **style)
            _fit(text, width - 2 * _MARGIN)
            height += text.get_window_extent().height / figure.dpi + _MARGIN
    return height


def lay_out(
    figure: Figure,
    legend: Mapping[str, Artist],
    heading: tuple[str, str],
    size: tuple[float, float],
    most_height: float = math.inf,
) -> bool:
    """`heading` is a title and a note. `size` has the figure's width and a panel's height. Returns False if the figure
    would be too tall even with low panels."""
    (width, panel_height), first = size, figure.axes[0]
    rows, columns = first.get_gridspec().get_geometry()  # type: ignore[union-attr]
    figure.set_size_inches(width, rows * (panel_height + _ROUND_PANEL))
    above, below = _add_heading(figure, *heading, width), _add_legend(figure, legend, width)
    letters = max(1, float(first.yaxis.label.get_fontsize()) / 9)
    panel_width = width / columns - 0.75 * letters
    for axes in figure.axes:
        _fit(axes.title, panel_width + 0.1)
    round_panel = letters * (_ROUND_PANEL + 0.15 * max(axes.get_title().count("\n") for axes in figure.axes))
    panel_height = min(panel_height * letters, (most_height - above - below) / rows - round_panel)
    if panel_height < _LOWEST_PANEL:
        return False
    for axes in figure.axes:
        _fit_panel(axes, panel_width, panel_height)
    height = round(above + below + rows * (panel_height + round_panel), 2)
    figure.set_size_inches(width, height)
    # The layout is done once, here. Otherwise it would be done again for each format.
    ConstrainedLayoutEngine(rect=(0, 0, 1, 1 - above / height)).execute(figure)
    figure.set_layout_engine("none")
    for axes in figure.axes:
        _thin_ticks(axes)
    return True
