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
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.markers import CARETDOWN, CARETUP, MarkerStyle
from matplotlib.text import Text

from montbench.base.errors import UsageError
from montbench.base.files import write_whole
from montbench.base.quoting import file_name, guard_cell
from montbench.base.wording import counted, evenly
from montbench_plots.figures.axes import set_y
from montbench_plots.figures.layout import Layout
from montbench_plots.figures.style import RC, legend_mark
from montbench_plots.run import Paper, Run, title_of

MOST_PANELS = 6
MOST_SMALL_PANELS = 12  # of bars
_LEAST_PAPER_PANEL = 2.9
# So that a redraw gives the same bytes.
UNDATED: dict[str, Any] = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}
Interval = tuple[float, float, float]
"""An x, with the two ends there."""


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
    quantity: str


def panel_of(run: Run, rows: pd.DataFrame, *lines: str) -> Panel:
    """For rows that have one engine, size and variant."""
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
        if not (offered := [panel for panel in cut if not panel.rows.empty]):
            raise UsageError(f"--engines: this figure has no line for {' or '.join(paper.engines)}")
    if found := [panel for panel in offered if wanted <= panel.keys]:
        return found
    raise UsageError(f"--panel: no panel has {' and '.join(sorted(wanted))}. The choices are {_keys_of(offered)}")


class Sheet:
    """Make it, draw in its panels, fill its legend, then finish it."""

    def __init__(
        self,
        run: Run,
        offered: Sequence[Panel],
        most: int = MOST_PANELS,
        columns: int | None = None,
        least_width: float = 7,
        panel_height: float = 0,
    ) -> None:
        """The last two are in inches, and apply outside a paper."""
        self.run, self._room = run, (least_width, panel_height)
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
        self.keys: dict[str, Artist] = {}  # which explain kinds of mark, and end the legend
        self.caption = ""
        self._labels: dict[Text, tuple[str, Artist, float]] = {}
        self._ranges: dict[Axes, _Range] = {}
        self._intervals: list[tuple[Axes, list[Interval], str]] = []

    @property
    def shown_rows(self) -> pd.DataFrame:
        return pd.concat([panel.rows for _, panel in self.panels]).pipe(lambda rows: rows[~rows.index.duplicated()])

    def scale_y(
        self, axes: Axes, least: float, most: float, wants_log: bool, headroom: float = 0, quantity: str = ""
    ) -> None:
        """If one panel of a quantity needs a logarithmic axis, all get one. `headroom` is a share of the height to
        keep free."""
        self._ranges[axes] = _Range(least, most, wants_log, headroom, quantity)

    def draw_intervals(self, axes: Axes, intervals: Sequence[Interval], colour: str, dashes: str = "-") -> None:
        if known := [each for each in intervals if not math.isnan(each[1])]:
            axes.vlines(*zip(*known, strict=True), color=colour, linewidth=0.9, alpha=0.7, linestyle=dashes)
            self._intervals.append((axes, known, colour))

    def label_or_legend(self, label: Text, mark: Artist, share_of_height: float) -> None:
        """A label that has no room beside its mark goes into the legend."""
        self._labels[label] = label.get_text(), mark, share_of_height

    def _move_cramped_labels(self) -> bool:
        count = len(self.legend)
        for label, (words, mark, share) in self._labels.items():
            assert label.axes
            box, room = label.get_window_extent(), label.axes.bbox
            if box.x0 < room.x0 or box.x1 > room.x1 or box.height > 1.25 * share * room.height:
                label.set_visible(False)
                self.legend[words] = mark
        return len(self.legend) > count

    def _set_scales(self) -> None:
        for axes, (least, most, _, headroom, quantity) in self._ranges.items():
            alike = [each for each in self._ranges.values() if each.quantity == quantity]
            log = any(each.wants_log for each in alike) and all(each.least > 0 for each in alike)
            set_y(axes, least, most, log)
            bottom, top = axes.get_ylim()
            spare = headroom / (1 - headroom)
            axes.set_yticks([tick for tick in axes.get_yticks() if bottom <= tick <= top])
            axes.set_ylim(bottom, top * (top / bottom) ** spare if log else top + (top - bottom) * spare)
        for axes, intervals, colour in self._intervals:
            bottom, top = axes.get_ylim()
            above, below = [x for x, _, hi in intervals if hi > top], [x for x, lo, _ in intervals if lo < bottom]
            for xs, edge, arrow in ((above, top, CARETUP), (below, bottom, CARETDOWN)):
                if xs:
                    axes.plot(xs, [edge] * len(xs), ls="", marker=arrow, markersize=6, color=colour, clip_on=False)
                    self.keys["the interval goes on"] = legend_mark(marker=MarkerStyle(CARETUP))

    def finish(self, title: str, explanation: str, note: str) -> "Sheet":
        """The explanation says how to read the figure and what it shows. It is for the caption alone."""
        self._set_scales()
        self.legend |= self.keys
        if len(self._chosen) > len(self.panels):
            note += f" It shows {len(self.panels)} of {len(self._chosen)} panels; the CSV has them all."
        alone = self.panels[0][1].title.replace("\n", ", ") if self.run.paper and len(self.panels) == 1 else ""
        self.caption = " ".join(f"{title}{f', {alone}' if alone else ''}. {explanation} {note}".split())
        layout = Layout(self.figure, {axes: "" if alone else panel.title for axes, panel in self.panels}, self.columns)
        is_due = True
        while is_due:
            if not self.run.paper:
                layout.for_report(*self._room, self.legend, title, note)
            elif not layout.for_paper(self.run.paper.width, self.legend):
                raise UsageError(
                    f"this figure does not fit on a page, with {counted(len(self.panels), 'panel')}. Raise --width, or "
                    f"choose with --panel among {_keys_of(self._chosen)}"
                )
            is_due = self._move_cramped_labels()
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
    """An experiment whose usual figures of time and speedup are then left out."""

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
        """One of an experiment's. `heading` is as for title_of, and `draw` gets the run, `more` and the title."""
        experiment, title = planned.experiment.iloc[0], title_of(run, planned, heading)
        return Drawing(f"{file_name(experiment)}-{ending}", title, data, lambda: draw(run, *more, title), experiment)

    def images(self, kinds: Sequence[str]) -> dict[str, bytes]:
        """By their files' endings, with the caption as txt."""
        with matplotlib.rc_context(RC), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing")  # the SVG still has the text
            sheet = self.draw()
            images = {"txt": f"{sheet.caption}\n".encode()}
            for kind in kinds:
                sheet.figure.savefig(image := io.BytesIO(), format=kind, dpi=130, metadata=UNDATED.get(kind))
                images[kind] = image.getvalue()
        return images

    def save(self, folder: Path) -> None:
        for kind, image in self.images(("svg", "pdf", "png")).items():
            write_whole(folder / f"{self.name}.{kind}", image)
        table = self.data.map(guard_cell).to_csv(index=False, float_format="%.9g")
        write_whole(folder / f"{self.name}.csv", table.encode())
