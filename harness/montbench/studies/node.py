"""All that one node shows: its best core counts, its hardware threads, and the latency between its cores."""

import functools
import itertools
import statistics
from collections.abc import Iterator

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.colors import Normalize
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from montbench.analysis.answer import usual_answer
from montbench.analysis.peaks import Peak, curves, peak_of, team_sizes
from montbench.analysis.results import Results
from montbench.analysis.rows import Row
from montbench.analysis.sentences import flagged
from montbench.analysis.swept import setting_findings
from montbench.spec.schema import Experiment
from montbench.studies import Study
from montbench.vocabulary.conclusions import Answer
from montbench.vocabulary.engines import Engine
from montbench.vocabulary.settings import SMT
from montbench_plots.figures.sheet import Drawing, Panel, Sheet
from montbench_plots.run import Run

_SWATCHES = 5


class LatencyRow(Row):
    """Cores are numbered in the order of compact placement."""

    core: int
    other_core: int
    cpu: int
    other_cpu: int
    ns: float


def _latency_rows(results: Results) -> Iterator[LatencyRow]:
    readings = [list(itertools.chain(*x.parameters.pairs_ns)) for x in results.run.probes if x.parameters]
    pairs = list(itertools.combinations(enumerate(results.binder.binding(results.binder.per_node, None).cpus), 2))
    by_pair = zip(*(each for each in readings if len(each) == len(pairs)), strict=True)
    for ((core, cpu), (other_core, other_cpu)), ns in zip(pairs, by_pair, strict=False):
        yield LatencyRow(core=core, other_core=other_core, cpu=cpu, other_cpu=other_cpu, ns=statistics.median(ns))


def _latency_in_words(results: Results) -> Iterator[str]:
    if ns := [row.ns for row in _latency_rows(results)]:
        extremes = " to ".join(dict.fromkeys(f"{each:,.0f}" for each in (min(ns), max(ns))))
        yield f"A cache line passes between two of its cores in {extremes} ns. The figure core-latency has every pair."


def _peak_at_largest(results: Results, experiment: Experiment, engine: Engine) -> Peak | None:
    found = list(curves(results, experiment, engine, next(experiment.variants()), team_sizes(results, experiment)))
    return peak_of(results, found[-1]) if found else None


def _hardware_threads(results: Results) -> Iterator[str]:
    experiments = results.run.spec.experiment
    for experiment in (each for each in experiments if each.values_of("placement") == (SMT,)):
        if not results.binder.hardware_threads:
            yield "No core here has a second hardware thread that may be used."
        for engine in experiment.engines:
            shared, apart = (_peak_at_largest(results, each, engine) for each in (experiment, experiments[0]))
            if shared and apart and shared.best.point.bits == apart.best.point.bits:
                yield flagged(
                    f"With a worker on every hardware thread of a core, {engine} peaks at {shared.speedup} on "
                    f"{shared.best.point.cores_in_words} at {shared.best.point.bits:,} bits. With one on each core, it "
                    f"peaks at {apart.speedup} on {apart.best.point.cores_in_words}",
                    [],
                    apart.speedup.is_disturbed,
                )


def _answer(results: Results) -> Answer | None:
    experiments = results.run.spec.experiment
    if not (answer := usual_answer(results, experiments[0])):
        return None
    starkest = [said[0] for experiment in experiments for said in setting_findings(results, experiment)[:1]]
    added = (*starkest, *_hardware_threads(results), *_latency_in_words(results))
    answer.sentences += map(results.titles(experiments[0].baseline).in_words, added)
    return answer


def _draw(run: Run, rows: pd.DataFrame, title: str) -> Sheet:
    sheet = Sheet(run, [Panel("", set(), rows)], panel_height=4.6)
    axes, count = sheet.panels[0][0], rows.other_core.max() + 1
    ns = np.full((count, count), np.nan)
    ns[rows.core, rows.other_core] = ns[rows.other_core, rows.core] = rows.ns
    colours, scale = matplotlib.colormaps["viridis"], Normalize(0, rows.ns.max())
    axes.imshow(ns, cmap=colours, norm=scale, interpolation="nearest")
    for value in np.linspace(rows.ns.min(), rows.ns.max(), _SWATCHES):
        sheet.legend[f"{value:,.0f} ns"] = Patch(color=colours(scale(value)))
    for cores in (cores for cores, part in run.conclusions.boundaries.items() if cores < count and part != "L3 cache"):
        axes.axvline(cores - 0.5, color="white", linewidth=0.8)
        axes.axhline(cores - 0.5, color="white", linewidth=0.8)
    axes.set(xlabel="core", ylabel="core")
    axes.grid(visible=False)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(MaxNLocator(8, integer=True))
    said = (
        "Each square is the time that a cache line takes between two cores. Dark blocks are cores that share a cache."
    )
    note = f"{run.machine}. Cores are in the order of compact placement. White lines part NUMA domains and sockets."
    return sheet.finish(title, said, note)


def _drawings(run: Run) -> Iterator[Drawing]:
    if not (rows := run.table("core-latency")).empty:
        title = "Core-to-core latency"
        yield Drawing("core-latency", title, rows, functools.partial(_draw, run, rows, title))


STUDY = Study(answer=_answer, tables=lambda results: {"core-latency": list(_latency_rows(results))}, figures=_drawings)
