"""Draws every figure of a run folder, and writes its report and LaTeX tables."""

import ctypes
import dataclasses
import itertools
import multiprocessing
import os
import signal
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from montbench.base.console import warn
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
_MOST_PROCESSES = 4  # this may be a login node
_PR_SET_PDEATHSIG = 1


_drawings: list[Drawing] = []  # which a forked process inherits, since they cannot be pickled


def _save(number: int, folder: Path) -> None:
    _drawings[number].save(folder)


def _end_with_parent() -> None:
    """A forked process holds the run folder's lock too."""
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)


def save_all(drawings: list[Drawing], folder: Path) -> None:
    _drawings[:] = drawings
    count = min(len(os.sched_getaffinity(0)), _MOST_PROCESSES)
    with ProcessPoolExecutor(count, multiprocessing.get_context("fork"), _end_with_parent) as pool:
        list(pool.map(_save, range(len(drawings)), itertools.repeat(folder)))


def _named_apart(drawings: list[Drawing]) -> Iterator[Drawing]:
    """Experiments "a" and "a-weak" would both have an "a-weak-efficiency". The later figure gets a number."""
    wanted = {drawing.name.casefold() for drawing in drawings}
    taken: set[str] = set()
    for drawing in drawings:
        numbered = (f"{drawing.name}-{i}" for i in itertools.count(2))
        name = drawing.name
        if name.casefold() in taken:
            name = next(each for each in numbered if each.casefold() not in wanted | taken)
            warn(f"two figures would be named {drawing.name}, so that of experiment {drawing.experiment} is {name}")
        taken.add(name.casefold())
        yield dataclasses.replace(drawing, name=name)


def drawings_of(run: Run, studies: Iterable[StudyFigures] = ()) -> list[Drawing]:
    special = [drawing for figures in studies for drawing in figures(run)]
    replaced = {drawing.in_place_of for drawing in special}
    drawings = [*headline_drawings(run), *(drawing for drawing in special if not drawing.experiment)]
    for experiment in run.experiments:
        drawings += () if experiment in replaced else scaling_drawings(run, experiment)
        drawings += (drawing for drawing in special if drawing.experiment == experiment)
        drawings += swept_drawings(run, experiment)
        drawings += loss_drawings(run, experiment)
        drawings += timeline_drawings(run, experiment)
        drawings += breakdown_drawings(run, experiment)
        drawings += spread_drawings(run, experiment)
    return list(_named_apart(drawings))


def draw_run(folder: Path, studies: Iterable[StudyFigures]) -> list[str]:
    """Returns the names of the figures."""
    run = Run.read(folder)
    drawings = drawings_of(run, studies)
    save_all(drawings, folder / "figures")
    write_latex(run)
    write_page(run, drawings)
    return [drawing.name for drawing in drawings]
