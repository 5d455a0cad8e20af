"""Values with their intervals. Every figure shows in the same way where one comes from, and how far to trust it."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.patches import Patch
from matplotlib.ticker import PercentFormatter

from montbench.base.lists import first_of_each, grouped
from montbench_plots.figures.sheet import Sheet
from montbench_plots.figures.style import GUIDE, Pen, background, colour_at, legend_mark

CROSS: dict[str, Any] = {"marker": "x", "markersize": 8, "markeredgewidth": 0.8, "linestyle": "", "zorder": 3}
_REAL = ("measured", "published")


class Mark(NamedTuple):
    x: float
    y: float
    lo: float
    hi: float
    least: float
    most: float
    source: str
    conditions: str
    distance: str


def marks_of(rows: pd.DataFrame, xs: Iterable[float], column: str, scale: float = 1) -> list[Mark]:
    ends = rows.reindex(columns=[column + end for end in ("", "_lo", "_hi", "_min", "_max")]).to_numpy(float) / scale
    labels = rows.reindex(columns=["source", "conditions", "distance"]).to_numpy(object, na_value="")
    return [Mark._make([x, *numbers, *words]) for x, numbers, words in zip(xs, ends, labels, strict=True)]


def _plot(axes: Axes, marks: Sequence[Mark], **style: Any) -> None:
    axes.plot([mark.x for mark in marks], [mark.y for mark in marks], **style)


def _join(axes: Axes, marks: Sequence[Mark], **style: Any) -> None:
    """No line joins a near point to a far one. A point that has only one distance is on both lines."""
    for name in sorted({mark.distance for mark in marks} - {""}) or [""]:
        _plot(
            axes, first_of_each((mark for mark in marks if mark.distance in (name, "")), lambda mark: mark.x), **style
        )


def _style_of(marks: Sequence[Mark], pen: Pen, dashes: Any = "") -> dict[str, Any]:
    face = pen.colour if any(mark.source in _REAL for mark in marks) else background()
    small = {"markersize": 3} if all(mark.source == "modelled" for mark in marks) else {}
    return {"color": pen.colour, "marker": pen.marker, "linestyle": dashes, "markerfacecolor": face, **small}


def _add_keys(sheet: Sheet, source: str, is_disturbed: bool, is_far: bool = False) -> None:
    if source not in (*_REAL, "modelled"):
        sheet.keys[f"hollow: {source}"] = legend_mark(is_hollow=True)
    if is_far:
        sheet.keys["half filled: cores far apart"] = legend_mark(fillstyle="bottom")
    if is_disturbed:
        sheet.keys["disturbed cores"] = legend_mark(**CROSS)


def draw_marks(sheet: Sheet, axes: Axes, marks: Sequence[Mark], label: str, pen: Pen, dashes: Any = "") -> None:
    """A mark from any source but measurement is hollow. A disturbed one is pale and crossed, and off the line."""
    marks = sorted(marks, key=lambda mark: mark.x)
    sheet.legend.setdefault(label, legend_mark(**_style_of(marks, pen, dashes)))
    calm = [mark for mark in marks if mark.conditions != "disturbed"]
    if dashes:
        _join(axes, calm, color=pen.colour, linestyle=dashes)
    if dashes and len(calm) < len(marks):  # a faint thread, so that the eye can still follow the engine
        _join(axes, marks, color=pen.colour, linestyle=dashes, linewidth=0.6, alpha=0.35)
    sheet.draw_intervals(axes, [(mark.x, mark.lo, mark.hi) for mark in marks], pen.colour)
    sheet.draw_intervals(axes, [(x.x, x.least, x.most) for x in marks if math.isnan(x.lo)], pen.colour, ":")
    kinds = grouped(marks, lambda mark: (mark.source, mark.distance == "far", mark.conditions == "disturbed"))
    for (source, is_far, is_disturbed), alike in kinds.items():
        fill = "bottom" if is_far else "full"
        _plot(axes, alike, **_style_of(alike, pen), fillstyle=fill, alpha=0.45 if is_disturbed else None, zorder=3)
        if is_disturbed:
            _plot(axes, alike, color=pen.colour, **CROSS)
        _add_keys(sheet, source, is_disturbed, is_far)


def draw_level(sheet: Sheet, axes: Axes, mark: Mark, label: str, pen: Pen, dashes: Any) -> None:
    """Draws a level line for an engine that has no place on the x axis, as a sequential one has none against cores."""
    style = _style_of([mark], pen, dashes)
    style.update(linewidth=1, transform=axes.get_yaxis_transform())
    (sheet.legend[label],) = axes.plot([0, 0.02, 0.98, 1], [mark.y] * 4, markevery=[1, 2], **style)
    is_disturbed = mark.conditions == "disturbed"
    if is_disturbed:
        axes.plot([0.02, 0.98], [mark.y] * 2, **style | CROSS)
    _add_keys(sheet, mark.source, is_disturbed)
    if pd.notna(mark.lo):
        axes.axhspan(mark.lo, mark.hi, color=pen.colour, alpha=0.12, linewidth=0)
        sheet.keys["band: interval of a level line"] = Patch(color=GUIDE, alpha=0.25, linewidth=0)


def stack_bars(sheet: Sheet, axes: Axes, xs: Any, shares: Sequence[Any], fills: Mapping[str, tuple[str, str]]) -> None:
    """Each fill has one of `shares`, from the bottom up."""
    for i, (label, (usual, hatch)) in enumerate(fills.items()):
        fill: dict[str, Any] = {"color": colour_at(i, usual), "hatch": hatch, "linewidth": 0}
        sheet.legend[label] = axes.bar(xs, shares[i], 0.8 if len(xs) <= 32 else 1, sum(shares[:i]), **fill)[0]
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(visible=False)
