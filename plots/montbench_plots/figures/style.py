"""One look for every figure. An engine keeps its colour and marker throughout."""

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


class Look(NamedTuple):
    colour: Any
    marker: Any


# The colour-blind-safe palettes of Okabe and Ito, and of Paul Tol. Engines that are drawn together also differ
# in their marker, so that a figure can be printed in grey.
_BY_ENGINE = {
    "omp:pfios": Look("#0072B2", "o"),
    "mpi:pshs": Look("#D55E00", "s"),
    "omp:pshs": Look("#009E73", "^"),
    "mpi:pfios": Look("#CC79A7", "<"),
    "omp:bipartite": Look("#E69F00", "*"),
    "mpi:bipartite": Look("#E69F00", "X"),
    "omp:fold": Look("#7B3294", "D"),
    "mpi:fold": Look("#56B4E9", "d"),
    "omp:pfios-2011": Look("#56B4E9", "P"),
    "omp:pfios-naive": Look("#7B3294", "v"),
    "omp:ntt": Look("#332288", "^"),
    "mpi:ntt": Look("#E69F00", "v"),
    "hybrid:pfios": Look("#44AA99", "p"),
    "hybrid:pshs": Look("#882255", "H"),
    "omp:auto": Look("#117733", "*"),
    "seq:auto": Look("#44AA99", "d"),
    "seq:fios-mod": Look("#000000", "D"),
    "seq:fios": Look("#882255", "d"),
    "seq:cios": Look("#44AA99", "<"),
    "seq:sos": Look("#332288", ">"),
    "seq:classic": Look("#661100", "v"),
    "seq:radix2": Look("#CC6677", "H"),
    "seq:radix2-branchless": Look("#6699CC", "p"),
    "peer:gmp": Look("#999933", ">"),
    "peer:openssl": Look("#AA4499", "X"),
}
_SPARE_COLOURS = ("#CC6677", "#6699CC", "#661100", "#DDCC77")
_SPARE_MARKERS = {"seq": "d", "omp": "*", "mpi": "H"}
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
    """The inside of a hollow point."""
    return matplotlib.rcParams["axes.facecolor"]


def colour_at(place: int, usual: str) -> Any:
    """From the colours of the user's style, if it has any."""
    cycle = matplotlib.rcParams["axes.prop_cycle"]
    colours = [] if cycle == RC["axes.prop_cycle"] else cycle.by_key().get("color")
    return colours[place % len(colours)] if colours else foreground() if usual == "#000000" else usual


def look_of(name: str, run_engines: Sequence[Engine]) -> Look:
    engine = next((each for each in run_engines if str(each) == name), None) or Engine(name)
    usual = _usual_look(engine, run_engines)
    in_order = sorted(dict.fromkeys([*run_engines, engine]), key=lambda each: not each.is_parallel)
    return usual._replace(colour=colour_at(in_order.index(engine), usual.colour))


def _usual_look(engine: Engine, run_engines: Sequence[Engine]) -> Look:
    """A simulated engine looks like its real twin. Its points are hollow. A new engine gets a spare look, and a user's
    own engines take theirs in turn."""
    if engine.is_own:
        place = [each for each in dict.fromkeys([*run_engines, engine]) if each.is_own].index(engine)
        return Look(_OWN_COLOURS[place % len(_OWN_COLOURS)], _OWN_MARKERS[place % len(_OWN_MARKERS)])
    if engine.is_simulated:
        return _usual_look(engine.real_twin, run_engines)
    runtime, alg = engine.runtime.name, engine.alg.name
    spare = Look(_SPARE_COLOURS[sum(alg.encode()) % len(_SPARE_COLOURS)], _SPARE_MARKERS.get(runtime, "8"))
    return _BY_ENGINE.get(engine, spare)


def legend_mark(is_hollow: bool = False, **style: Any) -> Line2D:
    """By default a grey dot, which explains a kind of point and stands for no engine."""
    face = background() if is_hollow else None
    usual: dict[str, Any] = {"color": GUIDE, "marker": "o", "linestyle": "", "markerfacecolor": face}
    return Line2D([], [], **usual | style)
