"""Where a sheet's panels, legend and words go. All text is measured, so that none leaves the canvas."""

import itertools
import math
from collections.abc import Mapping
from typing import Any

import matplotlib
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.text import Text
from matplotlib.ticker import FixedFormatter, FixedLocator

from montbench_plots.figures.lettering import inches, typeset, wrapped

LEAST_POINTS = 7
# In inches.
PAGE_INCHES = 7.0  # which leaves room for a caption in LaTeX's article
_LOWEST_PANEL = 0.9
_PANEL = (3.0, 2.3)
_GAP = (0.75, 0.55)
_MARGIN = 0.2
_LINE = 0.17


class Layout:
    """It may be done again, once the legend has changed."""

    def __init__(self, figure: Figure, titles: Mapping[Axes, str], columns: int) -> None:
        self._figure, self._titles, self._columns = figure, titles, columns
        self._rows = math.ceil(len(titles) / columns)
        self._words: dict[Text, str] = {}
        for axes, title in titles.items():
            axes.set_title(title)
            for text in (axes.title, axes.xaxis.label, axes.yaxis.label, *axes.texts):
                text.set_fontsize(max(float(text.get_fontsize()), LEAST_POINTS))
                typeset(text, self._words.setdefault(text, text.get_text()))
        self._widest_tick = max(self._fix_ticks(axes.yaxis) for axes in titles)
        self._overhang = max(self._fix_ticks(axes.xaxis) for axes in titles) / 2

    @staticmethod
    def _fix_ticks(axis: Axis) -> float:
        """Returns the width of the widest label."""
        lo, hi = sorted(axis.get_view_interval())
        every = list(axis.get_majorticklocs())
        ticks = sorted(zip(every, axis.get_major_formatter().format_ticks(every), strict=True))
        places = [place for place, _ in ticks if lo <= place <= hi]
        words = [word.replace("\\%", "%") for place, word in ticks if lo <= place <= hi]
        axis.set_major_locator(FixedLocator(places))
        labels = [tick.label1 for tick in axis.get_major_ticks(len(places))]
        for label in labels:
            label.set_fontsize(max(float(label.get_fontsize()), LEAST_POINTS))
        axis.set_major_formatter(FixedFormatter([typeset(*each) for each in zip(labels, words, strict=True)]))
        return max((inches(w, x.get_fontproperties()) for x, w in zip(labels, words, strict=True)), default=0)

    def _wrap(self, text: Text, room: float) -> int:
        """Returns its number of lines."""
        words = wrapped(self._words[text], room, text.get_fontproperties())
        typeset(text, words)
        return len(words.splitlines())

    def _wrap_labels(self, width: float, height: float) -> tuple[int, int, int]:
        """For panels of that size. Returns the most lines in a title, an x label and a y label."""
        for axes in self._titles:
            for text in (text for text in axes.texts if text.get_gid() == "wraps"):
                self._wrap(text, width - 0.05)
        titles, xs, ys = zip(
            *(
                (self._wrap(x.title, width + 0.25), self._wrap(x.xaxis.label, width), self._wrap(x.yaxis.label, height))
                for x in self._titles
            ),
            strict=True,
        )
        return max(titles), max(xs), max(ys)

    def _add_legend(self, entries: Mapping[str, Artist], width: float, **options: Any) -> float:
        """In as many columns as fit. Returns its height."""
        for legend in list(self._figure.legends):
            legend.remove()
        if not entries:
            return 0
        font = FontProperties(size=matplotlib.rcParams["legend.fontsize"])
        font.set_size(points := max(font.get_size_in_points(), LEAST_POINTS))
        handle = (options["handlelength"] + 2) * points / 72
        labels = [wrapped(label, width - handle - 0.1, font) for label in entries]
        widths = [inches(label, font) + handle for label in labels]

        def fits(columns: int) -> bool:
            short, tall = divmod(len(widths), columns)  # matplotlib fills the first columns first
            ends = [i * short + min(i, tall) for i in range(columns + 1)]
            return sum(max(widths[a:b]) for a, b in itertools.pairwise(ends)) < width

        columns = next(filter(fits, range(min(len(labels), 6), 1, -1)), 1)
        legend = self._figure.legend(
            list(entries.values()), ["x"] * len(labels), ncols=columns, prop=font, columnspacing=1, **options
        )
        for text, label in zip(legend.get_texts(), labels, strict=True):
            typeset(text, label)
        return float(legend.get_window_extent().height / self._figure.dpi)

    def for_paper(self, width: float, legend: Mapping[str, Artist]) -> bool:
        """matplotlib places the panels, and the figure grows until they have their height. False if that is too tall
        for a page, even with low panels."""
        figure, first = self._figure, next(iter(self._titles))
        scale = max(1, float(first.yaxis.label.get_fontsize()) / 9)
        wanted = min(2.7, max(1.5, 0.56 * width / self._columns)) * scale
        figure.set_size_inches(width, 1)
        height = self._add_legend(legend, width, loc="outside lower center", handlelength=2)
        height += self._rows * (wanted + 1.5 * scale)
        room = 0.6 * width / self._columns
        for _ in range(2):
            self._wrap_labels(room, wanted)
            figure.set_size_inches(width, height)
            figure.draw_without_rendering()
            room = min(axes.bbox.width for axes in self._titles) / figure.dpi
            height += self._rows * (wanted - first.bbox.height / figure.dpi)
        lowered = wanted - max(0, height - PAGE_INCHES) / self._rows
        if lowered < _LOWEST_PANEL:
            return False
        self._wrap_labels(room, lowered)
        figure.set_size_inches(width, round(min(height, PAGE_INCHES), 2))
        figure.draw_without_rendering()
        self._thin_ticks()
        return True

    def _thin_ticks(self) -> None:
        """Leaves out each label on the x axis that would touch the next."""
        for axes in self._titles:
            edge = math.inf
            for label in reversed([tick.label1 for tick in axes.xaxis.get_major_ticks()]):
                label.set_visible(True)
                box = label.get_window_extent()
                label.set_visible(box.x1 + 3 < edge)
                edge = box.x0 if label.get_visible() else edge

    def for_report(
        self, least_width: float, panel_height: float, legend: Mapping[str, Artist], title: str, note: str
    ) -> None:
        """By its own sums, which is three times faster than matplotlib's layout."""
        figure, columns, rows = self._figure, self._columns, self._rows
        panel_height = panel_height or _PANEL[1] * (1.25 if rows == 1 else 1)
        gap = max(_GAP[0], self._widest_tick + 0.15 + _LINE * self._wrap_labels(math.inf, panel_height + 0.3)[2])
        right = max(_MARGIN, self._overhang)
        width = max(least_width, columns * (_PANEL[0] + gap) + _MARGIN + right)
        panel_width = (width - _MARGIN - right) / columns - gap
        title_lines, label_lines, _ = self._wrap_labels(panel_width, panel_height + 0.3)

        for text in list(figure.texts):
            text.remove()
        top = figure.text(0.5, 1, "", ha="center", va="top", fontsize=11, weight="bold")
        bottom = figure.text(0.5, 0, "", ha="center", va="bottom", fontsize=7.5, color="#555555")
        self._words |= {top: title, bottom: note}
        heading = max(1, title_lines) * _LINE + 0.1
        above = _MARGIN + self._wrap(top, width - 2 * _MARGIN) * 0.21 + heading
        footnote = 0.15 + self._wrap(bottom, width - 2 * _MARGIN) * 0.14
        under_panel = _GAP[1] + (label_lines - 1) * _LINE
        figure.set_size_inches(width, 1)
        below = footnote + self._add_legend(legend, width - _MARGIN, loc="lower center", handlelength=2.6) + under_panel
        height = above + below + rows * panel_height + (rows - 1) * (under_panel + heading)

        figure.set_size_inches(width, height)
        figure.subplots_adjust(
            left=(_MARGIN + gap) / width,
            right=1 - right / width,
            bottom=below / height,
            top=1 - above / height,
            wspace=gap / panel_width,
            hspace=(under_panel + heading) / panel_height,
        )
        top.set_y(1 - 0.12 / height)
        bottom.set_y(0.1 / height)
        for each in figure.legends:
            each.set_bbox_to_anchor((0.5, (footnote - 0.08) / height))
