"""One look for every figure. A scheme keeps its colour throughout, and a runtime its dashes."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import matplotlib
from matplotlib.lines import Line2D
from matplotlib.rcsetup import cycler

from montbench.vocabulary.engines import Engine

RC: dict[Any, Any] = {
    "font.size": 9,
    "axes.titlesize": 9.5,
    "axes.titley": 1.0,  # a fixed place saves measuring every panel
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.prop_cycle": cycler(color=["none"]),  # a style that has its own colours replaces this
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#e6e6e6",
    "hatch.linewidth": 0.5,
    "legend.frameon": False,
    "lines.linewidth": 1.4,
    "lines.markersize": 4.5,
    "text.parse_math": False,  # a $ in a name is a dollar sign
    "svg.fonttype": "none",
    "svg.hashsalt": "montbench",
    "pdf.fonttype": 42,  # publishers refuse Type 3 fonts
}
GUIDE = "#8a8a8a"


class Pen(NamedTuple):
    colour: Any
    marker: Any
    dashes: Any = "-"


# The colours are from the colour-blind-safe palettes of Okabe and Ito, and of Paul Tol. Each algorithm has a marker for
# threads or one core, one for ranks, and one for ranks of threads, so that a figure can be printed in grey.
_BY_ALGORITHM = {
    "pshs": ("#0072B2", "osH"),
    "pfios": ("#D55E00", "^Dp"),
    "bipartite": ("#009E73", "*X8"),
    "fold": ("#7B3294", "vPh"),
    "ntt": ("#332288", "<>d"),
    "pfios-2011": ("#E69F00", "P"),
    "pfios-naive": ("#CC79A7", "v"),
    "auto": ("#117733", "d*"),
    "fios-mod": ("#000000", "D"),
    "fios": ("#882255", "d"),
    "cios": ("#44AA99", "<"),
    "sos": ("#56B4E9", ">"),
    "classic": ("#661100", "v"),
    "radix2": ("#CC6677", "H"),
    "radix2-branchless": ("#6699CC", "p"),
    "gmp": ("#999933", ">"),
    "openssl": ("#AA4499", "X"),
}
_SPARE = ("#DDCC77", "8h")
_DASHES_BY_RUNTIME: dict[str, Any] = {"mpi": "--", "hybrid": "-.", "smpi": (0, (7, 2))}
_OWN_COLOURS = ("#EE3377", "#8C510A", "#33BBEE", "#555555", "#E69F00")
_OWN_MARKERS = ((4, 1, 0), (3, 1, 0), (6, 1, 0), (4, 1, 45), "h", "8")  # the tuples are stars

ACTIVITY_FILLS = {  # a colour and a hatch
    "computing": ("#DDDDDD", ""),
    "waiting": ("#EE6677", "////"),
    "communicating": ("#4477AA", ""),
    "merging": ("#44AA55", "xxxx"),
    "imbalance": ("#CCBB44", "...."),
}
LOSS_FILLS = {
    "efficiency": ACTIVITY_FILLS["computing"],
    "lost to extra computing": ACTIVITY_FILLS["merging"],
    "lost to imbalance": ACTIVITY_FILLS["imbalance"],
    "lost to communication": ACTIVITY_FILLS["waiting"],
}


def foreground() -> Any:
    return matplotlib.rcParams["text.color"]


def background() -> Any:
    """Returns the colour inside a hollow point."""
    return matplotlib.rcParams["axes.facecolor"]


def colour_at(place: int, usual: str) -> Any:
    """Takes it from the colours of the user's style, if that has any."""
    cycle = matplotlib.rcParams["axes.prop_cycle"]
    colours = [] if cycle == RC["axes.prop_cycle"] else cycle.by_key().get("color")
    if colours:
        return colours[place % len(colours)]
    return foreground() if usual == "#000000" else usual


def pen_of(name: str, run_engines: Sequence[Engine]) -> Pen:
    engine = next((other for other in run_engines if str(other) == name), None) or Engine(name)
    engines = list(dict.fromkeys([*run_engines, engine]))
    colour, marker = _colour_and_marker(engine, engines)
    place = sorted(engines, key=lambda other: not other.is_parallel).index(engine)
    return Pen(colour_at(place, colour), marker, _DASHES_BY_RUNTIME.get(engine.runtime.name, "-"))


def _colour_and_marker(engine: Engine, engines: Sequence[Engine]) -> tuple[str, Any]:
    """A user's own engines take theirs in turn."""
    if engine.is_own:
        own_engines = [other for other in engines if other.is_own]
        algorithms = list(dict.fromkeys(other.alg.name for other in own_engines))
        colour = _OWN_COLOURS[algorithms.index(engine.alg.name) % len(_OWN_COLOURS)]
        return colour, _OWN_MARKERS[own_engines.index(engine) % len(_OWN_MARKERS)]
    colour, markers = _BY_ALGORITHM.get(engine.alg.name, _SPARE)
    kind = 2 if engine.is_hybrid else int(engine.on_ranks or engine == "omp:auto")
    return colour, markers[min(kind, len(markers) - 1)]


def legend_mark(is_hollow: bool = False, **style: Any) -> Line2D:
    """By default it is a grey dot, which explains a kind of point and stands for no engine."""
    face = background() if is_hollow else None
    usual: dict[str, Any] = {"color": GUIDE, "marker": "o", "linestyle": "", "markerfacecolor": face}
    return Line2D([], [], **usual | style)
