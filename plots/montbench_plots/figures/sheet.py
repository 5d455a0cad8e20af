"""The frame of a figure: its panels, title, legend, footnote and caption, and the files that it is saved as."""

import io
import math
import re
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import matplotlib
import matplotlib.style
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.markers import CARETDOWN, CARETUP, MarkerStyle

from montbench.base.errors import UsageError
from montbench.base.files import write_whole
from montbench.base.quoting import file_name, guard_cell
from montbench.base.wording import counted, evenly
from montbench_plots.figures.axes import set_y
from montbench_plots.figures.layout import lay_out
from montbench_plots.figures.style import RC, legend_mark
from montbench_plots.run import Paper, Run, title_of

MOST_PANELS = 6
MOST_SMALL_PANELS = 12  # of bars
# In inches.
_LEAST_PAPER_PANEL = 2.9
_PAGE_HEIGHT = 7.0  # which leaves room for a caption in LaTeX's article
# So that a redraw gives the same bytes.
UNDATED: dict[str, Any] = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}
Interval = tuple[float, float, float]
"""It has an x, and the two ends there."""


class Panel(NamedTuple):
    title: str
    keys: set[str]
    """A paper's author picks a panel by these, such as bits=26880."""
    rows: pd.DataFrame


class _Range(NamedTuple):
    least: float
    most: float
    wants_log: bool
    quantity: str


def panel_of(run: Run, rows: pd.DataFrame, *lines: str) -> Panel:
    """The rows must have one engine, size and variant."""
    first = rows.iloc[0]
    title = "\n".join(filter(None, [f"{run.title_of(first.engine)}, {first.bits:,} bits", first.variant, *lines]))
    keys = {f"engine={first.engine}", f"bits={first.bits}", *run.conclusions.variants[first.variant].values()}
    return Panel(title, keys, rows)


def by_size(rows: pd.DataFrame) -> list[Panel]:
    return [Panel(f"{bits:,} bits", {f"bits={bits}"}, rows[rows.bits == bits]) for bits in sorted(set(rows.bits))]


def _keys_of(panels: Sequence[Panel]) -> str:
    keys = {key for panel in panels for key in panel.keys}
    return ", ".join(sorted(keys, key=lambda key: (key.split("=")[0], len(key), key))) or "none"


def _chosen(offered: Sequence[Panel], paper: Paper | None) -> Sequence[Panel]:
    wanted = {re.sub(r"(?<=\d),(?=\d)", "", key) for key in paper.panels} if paper else set()
    if paper and paper.engines:
        having = (panel for panel in offered if "engine" in panel.rows)
        cut = (panel._replace(rows=panel.rows[panel.rows.engine.isin(paper.engines)]) for panel in having)
        offered = [panel for panel in cut if not panel.rows.empty]
        if not offered:
            raise UsageError(f"--engines: this figure has no line for {' or '.join(paper.engines)}")
    chosen = [panel for panel in offered if wanted <= panel.keys]
    if not chosen:
        raise UsageError(f"--panel: no panel has {' and '.join(sorted(wanted))}. The choices are {_keys_of(offered)}")
    return chosen


class Sheet:
    """Make it, draw in its panels, fill its legend, then finish it."""

    def __init__(
        self,
        run: Run,
        offered: Sequence[Panel],
        most: int = MOST_PANELS,
        columns: int | None = None,
        panel_height: float = 0,
    ) -> None:
        """`panel_height` is in inches, and applies outside a paper."""
        self.run, self._panel_height = run, panel_height
        self._chosen = _chosen(offered, run.paper)
        shown = evenly(self._chosen, most)
        if run.paper:
            columns = max(1, int(run.paper.width / _LEAST_PAPER_PANEL))
        self.figure = Figure(layout="constrained")
        self.columns = min(len(shown), columns or (2 if len(shown) == 4 else 3))
        self.rows = math.ceil(len(shown) / self.columns)
        grid = self.figure.add_gridspec(self.rows, self.columns)
        self.panels = [(self.figure.add_subplot(grid[i]), panel) for i, panel in enumerate(shown)]
        self.legend: dict[str, Artist] = {}
        self.keys: dict[str, Artist] = {}  # which explain kinds of mark, and end the legend
        self.caption_lines: list[str] = []
        self._ranges: dict[Axes, _Range] = {}
        self._intervals: list[tuple[Axes, list[Interval], str]] = []

    @property
    def shown_rows(self) -> pd.DataFrame:
        rows = pd.concat([panel.rows for _, panel in self.panels])
        return rows[~rows.index.duplicated()]

    @property
    def caption(self) -> str:
        return " ".join(self.caption_lines)

    def scale_y(self, axes: Axes, least: float, most: float, wants_log: bool, quantity: str = "") -> None:
        """If one panel of a quantity needs a logarithmic axis, all get one."""
        self._ranges[axes] = _Range(least, most, wants_log, quantity)

    def draw_intervals(self, axes: Axes, intervals: Sequence[Interval], colour: str, dashes: str = "-") -> None:
        known = [(x, lo, hi) for x, lo, hi in intervals if not math.isnan(lo)]
        if known:
            axes.vlines(*zip(*known, strict=True), color=colour, linewidth=0.9, alpha=0.7, linestyle=dashes)
            self._intervals.append((axes, known, colour))

    def _set_scales(self) -> None:
        for axes, (least, most, _, quantity) in self._ranges.items():
            alike = [other for other in self._ranges.values() if other.quantity == quantity]
            set_y(
                axes,
                least,
                most,
                log=any(scale.wants_log for scale in alike) and all(scale.least > 0 for scale in alike),
            )
        for axes, intervals, colour in self._intervals:
            bottom, top = axes.get_ylim()
            above, below = [x for x, _, hi in intervals if hi > top], [x for x, lo, _ in intervals if lo < bottom]
            for xs, edge, arrow in ((above, top, CARETUP), (below, bottom, CARETDOWN)):
                if xs:
                    axes.plot(xs, [edge] * len(xs), ls="", marker=arrow, markersize=6, color=colour, clip_on=False)
                    self.keys["the interval goes on"] = legend_mark(marker=MarkerStyle(CARETUP))

    def _lay_out_for_paper(self, width: float) -> None:
        panel_height = min(2.7, max(1.5, 0.56 * width / self.columns))
        if not lay_out(self.figure, self.legend, ("", ""), (width, panel_height), _PAGE_HEIGHT):
            raise UsageError(
                f"this figure does not fit on a page, with {counted(len(self.panels), 'panel')}. Raise --width, or "
                f"choose with --panel among {_keys_of(self._chosen)}"
            )

    def finish(self, title: str, reading: str, note: str) -> "Sheet":
        """`reading` says how to read the figure, and is for the caption alone. In a paper, so are the other two."""
        self._set_scales()
        self.legend |= self.keys
        if len(self._chosen) > len(self.panels):
            note += f" It shows {len(self.panels)} of {len(self._chosen)} panels; the CSV has them all."
        if self.run.paper and len(self.panels) == 1:
            title = ", ".join(filter(None, [title, *self.panels[0][1].title.splitlines()]))
        else:
            for axes, panel in self.panels:
                axes.set_title(panel.title)
        self.caption_lines = [" ".join(text.split()) for text in (f"{title}.", reading, note)]
        if self.run.paper:
            self._lay_out_for_paper(self.run.paper.width)
        else:
            panel_height = self._panel_height or (3.3 if len(self.panels) == 1 else 2.1)
            lay_out(self.figure, self.legend, (title, note), (max(8, 3.4 * self.columns), panel_height))
        return self


@dataclass(frozen=True)
class Drawing:
    """A figure that is yet to be drawn."""

    name: str
    title: str
    data: pd.DataFrame
    draw: Callable[[], Sheet]
    experiment: str = ""
    in_place_of: str = ""
    """The usual figures of that experiment's time and speedup are then left out."""
    is_main: bool = False
    """It is drawn even if the run has many figures."""

    @staticmethod
    def of(
        run: Run,
        planned: pd.DataFrame,
        ending: str,
        heading: str,
        data: pd.DataFrame,
        draw: Callable[..., Sheet],
        *more: Any,
    ) -> "Drawing":
        """Makes one of an experiment's. `heading` is as for title_of, and `draw` gets the run, `more` and the title."""
        experiment, title = planned.experiment.iloc[0], title_of(run, planned, heading)
        return Drawing(f"{file_name(experiment)}-{ending}", title, data, lambda: draw(run, *more, title), experiment)

    def images(self, kinds: Sequence[str]) -> dict[str, bytes]:
        """Returns them by their files' endings, with the caption as txt."""
        with matplotlib.style.context(RC, after_reset=True), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing")  # the SVG still has the text
            sheet = self.draw()
            images = {"txt": "".join(f"{line}\n" for line in sheet.caption_lines).encode()}
            for kind in kinds:
                image = io.BytesIO()
                sheet.figure.savefig(image, format=kind, dpi=130, metadata=UNDATED.get(kind))
                images[kind] = image.getvalue()
        return images

    def save(self, folder: Path) -> None:
        for kind, image in self.images(("svg", "pdf", "png")).items():
            write_whole(folder / f"{self.name}.{kind}", image)
        table = self.data.map(guard_cell).to_csv(index=False, float_format="%.9g")
        write_whole(folder / f"{self.name}.csv", table.encode())
