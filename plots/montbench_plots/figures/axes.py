"""Scales and ticks that stay readable from two points to hundreds."""

import math
from collections.abc import Iterable
from typing import Any

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullLocator

from montbench_plots.figures.style import GUIDE

_LOG_TICKS = (
    (3.5, (1, 1.2, 1.5, 2, 2.5, 3, 4, 5, 6, 8)),
    (8, (1, 1.5, 2, 3, 5, 7)),
    (500, (1, 2, 5)),
    (10_000, (1, 3)),
    (math.inf, (1,)),
)  # by the axis's range
_BORDERS: dict[str, Any] = {"L3 cache": (0, (1, 3)), "NUMA domain": ":", "socket": (0, (6, 3)), "node": "-."}


def _plain(value: float, _: object = None) -> str:
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.6g}"


def set_x(axes: Axes, values: Iterable[float], log: bool, is_wide: bool = False) -> None:
    """Ticks stand on the measured values, leaving out those whose labels would touch."""
    points = sorted(set(values))
    if not points:
        return
    place = math.log if log else float
    if log:
        axes.set_xscale("log", base=2)
        axes.set_xlabel(f"{axes.get_xlabel()}, log scale")
    span = place(points[-1]) - place(points[0]) or 1
    ticks = [points[-1]]
    for value in reversed(points[:-1]):
        room = 0.02 + 0.0125 * (len(_plain(value)) + len(_plain(ticks[-1])))
        if is_wide:
            room /= 2
        if (place(ticks[-1]) - place(value)) / span >= room:
            ticks.append(value)
    axes.set_xticks(ticks, [_plain(tick) for tick in ticks])
    axes.xaxis.set_minor_locator(NullLocator())
    ends = place(points[0]) - 0.07 * span, place(points[-1]) + 0.07 * span
    axes.set_xlim(*(map(math.exp, ends) if log else ends))


def set_y(axes: Axes, least: float, most: float, log: bool) -> None:
    """A linear axis includes zero, so that a small difference looks small."""
    axes.yaxis.set_major_formatter(FuncFormatter(_plain))
    if not log:
        axes.set_ylim(min(0, least * 1.08), most * 1.08)
        axes.yaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 2.5, 5, 10]))
        return
    least, most = least / 1.2, most * 1.2
    steps = next(steps for widest, steps in _LOG_TICKS if most / least <= widest)
    decades = range(math.floor(math.log10(least)), math.ceil(math.log10(most)) + 1)
    candidates = [step * 10.0**decade for decade in decades for step in steps]
    ticks = [tick for tick in candidates if least <= tick <= most]
    axes.set_yscale("log")
    axes.set_ylabel(f"{axes.get_ylabel()}, log scale")
    axes.set_yticks(ticks, [_plain(tick) for tick in ticks])
    axes.yaxis.set_minor_locator(NullLocator())
    axes.set_ylim(least, most)


def mark_boundaries(axes: Axes, legend: dict[str, Artist], boundaries: dict[int, str], most_cores: float) -> None:
    """Draws a line just after each core count that fills a part of the machine. The first of each kind is marked, and
    further sockets and nodes."""
    inside = sorted((cores, kind) for cores, kind in boundaries.items() if cores < most_cores)
    firsts = {kind: cores for cores, kind in reversed(inside)}
    marked = [(cores, kind) for cores, kind in inside if cores == firsts[kind] or kind in ("socket", "node")]
    for cores, kind in marked[:8]:
        line = axes.axvline(cores + 0.5, color=GUIDE, linewidth=0.9, linestyle=_BORDERS[kind])
        legend[f"{kind} ends"] = line


def say_empty(axes: Axes, text: str = "nothing was measured") -> None:
    axes.text(0.5, 0.5, text, transform=axes.transAxes, ha="center", va="center", color=GUIDE)
    axes.set(xticks=[], yticks=[])
