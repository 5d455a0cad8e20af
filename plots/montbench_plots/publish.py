"""Draws every figure of a run folder, and writes its report and LaTeX tables."""

import contextlib
import dataclasses
import itertools
import multiprocessing
import os
import threading
from collections.abc import Callable, Iterable, Iterator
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
from montbench_plots.report.latex import write_latex
from montbench_plots.report.page import write_page
from montbench_plots.report.tables import tables_of
from montbench_plots.run import Run

StudyFigures = Callable[[Run], Iterable[Drawing]]
_MOST_PROCESSES = 4  # this may be a login node


def _save_as_helper(drawings: list[Drawing], folder: Path) -> None:
    """In a forked process, which must not outlive its parent: it holds the run folder's lock too."""

    def end_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    try:
        threading.Thread(target=end_with_parent, daemon=True).start()
        for drawing in drawings:
            drawing.save(folder)
    except BaseException:
        os._exit(1)


def save_all(drawings: list[Drawing], folder: Path) -> None:
    count = min(len(os.sched_getaffinity(0)), _MOST_PROCESSES)
    own, *shares = (drawings[i::count] for i in range(count))
    fork = multiprocessing.get_context("fork")  # so that nothing is pickled
    helpers = [fork.Process(target=_save_as_helper, args=(share, folder), daemon=True) for share in shares]
    try:
        for helper in helpers:
            with contextlib.suppress(OSError):  # a site may allow no more processes
                helper.start()
        for drawing in own:
            drawing.save(folder)
        for helper, share in zip(helpers, shares, strict=True):
            if helper.pid:
                helper.join()
            for drawing in share if helper.exitcode != 0 else ():  # which finishes its work, or meets its error here
                drawing.save(folder)
    finally:
        for helper in filter(fork.Process.is_alive, helpers):
            helper.kill()
            helper.join()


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
    tables = tables_of(run)
    write_latex(run, tables)
    write_page(run, drawings, tables)
    return [drawing.name for drawing in drawings]
