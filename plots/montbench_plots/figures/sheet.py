"""The frame of a figure: its panels, title, legend, footnote and caption, and the files that it is saved as."""

import io
import math
import re
import textwrap
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import matplotlib
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.markers import CARETDOWN, CARETUP, MarkerStyle

from montbench.base.errors import UsageError
from montbench.base.files import write_whole
from montbench.base.quoting import guard_cell
from montbench.base.wording import evenly
from montbench_plots.figures.axes import set_y
from montbench_plots.figures.style import GUIDE, RC
from montbench_plots.run import Paper, Run

MOST_PANELS = 6
_LEAST_PAPER_PANEL = 2.9
# In inches. A fixed layout draws three times faster than one that matplotlib measures.
_PANEL = (3.0, 2.3)
_GAP = (0.75, 0.55)
_MARGIN = 0.2
_LINE = 0.17
_CHARACTERS_PER_INCH = 14.5
_FORMATS: dict[str, dict[str, Any]] = {
    "svg": {"metadata": {"Date": None}},
    "pdf": {"metadata": {"CreationDate": None}},
    "png": {"dpi": 130},
}


class Panel(NamedTuple):
    title: str
    keys: set[str]
    """Such as bits=26880, by which a paper's author picks it."""
    rows: pd.DataFrame


class _Range(NamedTuple):
    least: float
    most: float
    wants_log: bool
    headroom: float


def _chosen(offered: Sequence[Panel], paper: Paper | None) -> Sequence[Panel]:
    wanted = {re.sub(r"(?<=\d),(?=\d)", "", key) for key in paper.panels} if paper else set()
    if found := [panel for panel in offered if wanted <= panel.keys]:
        return found
    choices = sorted(
        {key for panel in offered for key in panel.keys}, key=lambda key: (key.split("=")[0], len(key), key)
    )
    raise UsageError(
        f"--panel: no panel has {' and '.join(sorted(wanted))}. The choices are {', '.join(choices) or 'none'}"
    )


class Sheet:
    """Make it, draw in its panels, fill its legend, then finish it."""

    def __init__(
        self,
        run: Run,
        offered: Sequence[Panel],
        most: int = MOST_PANELS,
        columns: int | None = None,
        least_width: float = 7,
    ) -> None:
        self.run, self._least_width = run, least_width
        self._chosen = _chosen(offered, run.paper)
        shown = evenly(self._chosen, most)
        if run.paper:
            columns = max(1, int(run.paper.width / _LEAST_PAPER_PANEL))
        self.figure = Figure(layout="constrained" if run.paper else None)
        self.columns = min(len(shown), columns or (2 if len(shown) == 4 else 3))
        self.rows = math.ceil(len(shown) / self.columns)
        grid = self.figure.add_gridspec(self.rows, self.columns)
        self.panels = [(self.figure.add_subplot(grid[i]), panel) for i, panel in enumerate(shown)]
        self.legend: dict[str, Artist] = {}
        self.caption = ""
        self._ranges: dict[Axes, _Range] = {}
        self._intervals: list[tuple[Axes, pd.DataFrame, str]] = []

    @property
    def shown_rows(self) -> pd.DataFrame:
        return pd.concat([panel.rows for _, panel in self.panels]).pipe(lambda rows: rows[~rows.index.duplicated()])

    def scale_y(self, axes: Axes, least: float, most: float, wants_log: bool, headroom: float = 0) -> None:
        """If one panel needs a logarithmic axis, all get one. `headroom` is a share of the height to keep free."""
        self._ranges[axes] = _Range(least, most, wants_log, headroom)

    def draw_intervals(self, axes: Axes, x: Any, lo: Any, hi: Any, colour: str, dashes: str = "-") -> None:
        axes.vlines(x, lo, hi, color=colour, linewidth=0.9, alpha=0.7, linestyle=dashes)
        self._intervals.append((axes, pd.DataFrame({"x": x, "lo": lo, "hi": hi}), colour))

    def _set_scales(self) -> None:
        ranges = self._ranges.values()
        log = any(each.wants_log for each in ranges) and all(each.least > 0 for each in ranges)
        for axes, (least, most, _, headroom) in self._ranges.items():
            set_y(axes, least, most, log)
            bottom, top = axes.get_ylim()
            spare = headroom / (1 - headroom)
            axes.set_yticks([tick for tick in axes.get_yticks() if bottom <= tick <= top])
            axes.set_ylim(bottom, top * (top / bottom) ** spare if log else top + (top - bottom) * spare)
        for axes, ends, colour in self._intervals:
            bottom, top = axes.get_ylim()
            for beyond, edge, arrow in ((ends.hi > top, top, CARETUP), (ends.lo < bottom, bottom, CARETDOWN)):
                if beyond.any():
                    axes.plot(
                        ends.x[beyond],
                        [edge] * beyond.sum(),
                        linestyle="",
                        marker=arrow,
                        markersize=6,
                        color=colour,
                        clip_on=False,
                    )
                    self.legend["the interval goes on"] = Line2D(
                        [], [], color=GUIDE, marker=MarkerStyle(CARETUP), linestyle=""
                    )

    def finish(self, title: str, explanation: str, note: str) -> "Sheet":
        """The explanation says how to read the figure and what it shows. It is for the caption alone."""
        self._set_scales()
        if len(self._chosen) > len(self.panels):
            note += f" It shows {len(self.panels)} of {len(self._chosen)} panels; the CSV has them all."
        alone = self.panels[0][1].title.replace("\n", ", ") if self.run.paper and len(self.panels) == 1 else ""
        self.caption = " ".join(f"{title}{f', {alone}' if alone else ''}. {explanation} {note}".split())
        for axes, panel in () if alone else self.panels:
            axes.set_title(panel.title)
        if self.run.paper:
            self._lay_out_for_paper(self.run.paper.width)
        else:
            self._lay_out(title, note)
        return self

    def _lay_out_for_paper(self, width: float) -> None:
        """Measures its text, since the user's style may have any font."""
        figure, panel_width = self.figure, width / self.columns
        panel_height = min(3.2, max(1.9, 0.7 * panel_width))
        figure.set_size_inches(width, panel_height)
        for axes, _ in self.panels:
            lines = (textwrap.fill(line, int(panel_width * 14.5)) for line in axes.get_title().split("\n"))
            axes.set_title("\n".join(lines))
            axes.set_ylabel(textwrap.fill(axes.get_ylabel(), int(panel_height * 12)))
        height = self.rows * (panel_height + _LINE * max(len(axes.get_title().splitlines()) for axes, _ in self.panels))
        labels = [textwrap.fill(label, int(width * 13)) for label in self.legend]
        for columns in range(min(len(labels), 6), 0, -1):
            legend = figure.legend(
                list(self.legend.values()), labels, loc="outside lower center", ncols=columns, columnspacing=1
            )
            box = legend.get_window_extent()
            if columns == 1 or box.width < 0.96 * figure.bbox.width:
                height += box.height / figure.dpi
                break
            legend.remove()
        figure.set_size_inches(width, height)

    def _lay_out(self, title: str, note: str) -> None:
        width = max(self._least_width, self.columns * (_PANEL[0] + _GAP[0]) + 2 * _MARGIN)
        titles = textwrap.wrap(title, int(width * 11))
        notes = textwrap.wrap(note, int(width * 17))
        widest = max(map(len, self.legend), default=0) / _CHARACTERS_PER_INCH + 0.65
        legend_columns = max(1, min(len(self.legend), int(width / widest)))
        legend_height = math.ceil(len(self.legend) / legend_columns) * (_LINE + 0.03)

        heading = max(axes.get_title().count("\n") + 1 for axes, _ in self.panels) * _LINE + 0.1
        above = _MARGIN + len(titles) * 0.21 + heading
        footnote = 0.15 + len(notes) * 0.14
        below = footnote + legend_height + _GAP[1] + 0.05
        panel_height = _PANEL[1] * (1.25 if self.rows == 1 else 1)
        height = above + below + self.rows * panel_height + (self.rows - 1) * (_GAP[1] + heading)
        left = _MARGIN + _GAP[0]
        panel_width = (width - left - _MARGIN - (self.columns - 1) * _GAP[0]) / self.columns

        figure = self.figure
        figure.set_size_inches(width, height)
        figure.subplots_adjust(
            left=left / width,
            right=1 - _MARGIN / width,
            bottom=below / height,
            top=1 - above / height,
            wspace=_GAP[0] / panel_width,
            hspace=(_GAP[1] + heading) / panel_height,
        )
        figure.text(0.5, 1 - 0.12 / height, "\n".join(titles), ha="center", va="top", fontsize=11, weight="bold")
        figure.text(0.5, 0.1 / height, "\n".join(notes), ha="center", va="bottom", fontsize=7.5, color="#555555")
        if self.legend:
            figure.legend(
                list(self.legend.values()),
                list(self.legend),
                loc="lower center",
                bbox_to_anchor=(0.5, (footnote - 0.08) / height),
                ncols=legend_columns,
                handlelength=2.6,
            )


@dataclass(frozen=True)
class Drawing:
    """A figure that is yet to be drawn."""

    name: str
    title: str
    data: pd.DataFrame
    draw: Callable[[], Sheet]
    experiment: str = ""
    in_place_of: str = ""
    """An experiment whose usual figures of time and speedup are then left out."""

    def save(self, folder: Path) -> None:
        with matplotlib.rc_context(RC), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing")  # the SVG still has the text
            sheet = self.draw()
            for kind, options in _FORMATS.items():
                sheet.figure.savefig(image := io.BytesIO(), format=kind, **options)
                write_whole(folder / f"{self.name}.{kind}", image.getvalue())
        write_whole(folder / f"{self.name}.txt", f"{sheet.caption}\n".encode())
        table = self.data.map(guard_cell).to_csv(index=False, float_format="%.9g")
        write_whole(folder / f"{self.name}.csv", table.encode())
