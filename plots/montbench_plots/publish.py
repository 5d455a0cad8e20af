"""Draws a run's figures, and writes its report and LaTeX tables."""

import ctypes
import dataclasses
import itertools
import multiprocessing
import os
import signal
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from montbench.base.console import warn
from montbench.base.quoting import file_name
from montbench.base.stopping import STOP_SIGNALS
from montbench_plots.figures.breakdown import breakdown_drawings
from montbench_plots.figures.headline import headline_drawings
from montbench_plots.figures.losses import loss_drawings
from montbench_plots.figures.scaling import scaling_drawings
from montbench_plots.figures.sheet import Drawing
from montbench_plots.figures.spread import spread_drawings
from montbench_plots.figures.swept import swept_drawings
from montbench_plots.figures.timeline import timeline_drawings
from montbench_plots.report.page import write_page
from montbench_plots.report.paper import write_latex
from montbench_plots.run import Run

StudyFigures = Callable[[Run], Iterable[Drawing]]
MOST_FIGURES = 12
_MOST_PROCESSES = 4  # this may be a login node
_PR_SET_PDEATHSIG = 1  # from <sys/prctl.h>

_drawings: list[Drawing] = []  # which a forked process inherits, since they cannot be pickled


def _end_with_parent() -> None:
    """Makes a forked process end on a signal, or when its parent has been killed.

    The kernel handles its signals, since a handler in Python can miss one that comes just before a wait.
    """
    for code in STOP_SIGNALS:
        if signal.getsignal(code) != signal.SIG_IGN:
            signal.signal(code, signal.SIG_DFL)
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)


def _save(number: int, folder: Path) -> None:
    _drawings[number].save(folder)


def save_all(drawings: Sequence[Drawing], folder: Path) -> None:
    _drawings[:] = drawings
    processes = min(len(os.sched_getaffinity(0)), _MOST_PROCESSES)
    with ProcessPoolExecutor(processes, multiprocessing.get_context("fork"), initializer=_end_with_parent) as pool:
        list(pool.map(_save, range(len(drawings)), itertools.repeat(folder)))


def _named_apart(drawings: list[Drawing]) -> Iterator[Drawing]:
    """Experiments "a" and "a-weak" would both have an "a-weak-efficiency". The later figure gets a number."""
    wanted = {drawing.name.casefold() for drawing in drawings}
    taken: set[str] = set()
    for drawing in drawings:
        name = drawing.name
        if name.casefold() in taken:
            numbered = (f"{drawing.name}-{number}" for number in itertools.count(2))
            name = next(other for other in numbered if other.casefold() not in wanted | taken)
            warn(f"two figures would be named {drawing.name}, so that of experiment {drawing.experiment} is {name}")
        taken.add(name.casefold())
        yield dataclasses.replace(drawing, name=name)


def drawings_of(run: Run, studies: Iterable[StudyFigures] = ()) -> list[Drawing]:
    """Returns every figure that the run can have."""
    special = [dataclasses.replace(drawing, is_main=True) for figures in studies for drawing in figures(run)]
    replaced = {drawing.in_place_of for drawing in special}
    drawings = [*headline_drawings(run), *(drawing for drawing in special if not drawing.experiment)]
    for experiment in run.experiments:
        if experiment not in replaced:
            drawings += scaling_drawings(run, experiment)
        drawings += [drawing for drawing in special if drawing.experiment == experiment]
        for kind in (swept_drawings, loss_drawings, timeline_drawings, breakdown_drawings, spread_drawings):
            drawings += kind(run, experiment)
    return list(_named_apart(drawings))


def main_drawings(run: Run, drawings: Sequence[Drawing]) -> list[Drawing]:
    """Keeps a study's figures, the answer's, and each experiment's speedup, efficiency and time. Others fill any room
    that is left."""
    answer = run.conclusions.answer
    names = {"headline", answer.figure, *(section.figure for section in answer.sections)}
    names |= {f"{file_name(name)}-{kind}" for name in run.experiments for kind in ("speedup", "efficiency", "time")}
    kept = {drawing.name for drawing in drawings if drawing.is_main or drawing.name in names}
    others = [drawing.name for drawing in drawings if drawing.name not in kept]
    others.sort(key=lambda name: name.endswith(("-by-size", "-self", "-fraction", "-spread")))
    kept.update(others[: max(0, MOST_FIGURES - len(kept))])
    return [drawing for drawing in drawings if drawing.name in kept]


def draw_run(run: Run, folder: Path, studies: Iterable[StudyFigures], all_figures: bool) -> list[str]:
    """Returns the names of the figures."""
    every = drawings_of(run, studies)
    drawings = every if all_figures else main_drawings(run, every)
    save_all(drawings, folder / "figures")
    write_latex(run, folder / "tables")
    write_page(run, folder, drawings, undrawn=len(every) - len(drawings))
    return [drawing.name for drawing in drawings]
