"""The frame of a figure: its panels, title, legend and footnote, and the files that it is saved as."""

import io
import math
import textwrap
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import matplotlib
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from montbench.base.files import write_whole
from montbench.base.quoting import guard_cell
from montbench_plots.figures.style import RC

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


class Sheet:
    """Make it, draw in its panels, fill its legend, then finish it."""

    def __init__(self, panels: int, columns: int | None = None, least_width: float = 7) -> None:
        self._least_width = least_width
        self.figure = Figure()
        self.columns = min(panels, columns or (2 if panels == 4 else 3))
        self.rows = math.ceil(panels / self.columns)
        self._grid = self.figure.add_gridspec(self.rows, self.columns)
        self.panels: list[Axes] = [self.figure.add_subplot(self._grid[i]) for i in range(panels)]
        self.legend: dict[str, Artist] = {}

    def finish(self, title: str, note: str) -> Figure:
        width = max(self._least_width, self.columns * (_PANEL[0] + _GAP[0]) + 2 * _MARGIN)
        titles = textwrap.wrap(title, int(width * 11))
        notes = textwrap.wrap(note, int(width * 17))
        widest = max(map(len, self.legend), default=0) / _CHARACTERS_PER_INCH + 0.65
        legend_columns = max(1, min(len(self.legend), int(width / widest)))
        legend_height = math.ceil(len(self.legend) / legend_columns) * (_LINE + 0.03)

        heading = max(axes.get_title().count("\n") + 1 for axes in self.panels) * _LINE + 0.1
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
        return figure


@dataclass(frozen=True)
class Drawing:
    """A figure that is yet to be drawn."""

    name: str
    title: str
    data: pd.DataFrame
    draw: Callable[[], Figure]
    experiment: str = ""
    in_place_of: str = ""
    """An experiment whose usual figures of time and speedup are then left out."""

    def save(self, folder: Path) -> None:
        with matplotlib.rc_context(RC), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing")  # the SVG still has the text
            figure = self.draw()
            for kind, options in _FORMATS.items():
                figure.savefig(image := io.BytesIO(), format=kind, **options)
                write_whole(folder / f"{self.name}.{kind}", image.getvalue())
        table = self.data.map(guard_cell).to_csv(index=False, float_format="%.9g")
        write_whole(folder / f"{self.name}.csv", table.encode())
