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

from montbench.analysis.frames import Cells, table_of
from montbench.analysis.prose.answer import Tables, usual_answer
from montbench.analysis.prose.phrases import flagged, for_a_reader
from montbench.analysis.results import Results
from montbench.analysis.statistics.rank import peaks
from montbench.studies import Study
from montbench.vocabulary.conclusions import Answer, Section
from montbench.vocabulary.settings import SMT
from montbench_plots.figures.sheet import Drawing, Panel, Sheet
from montbench_plots.run import Run

_SWATCHES = 5


def _latency_records(results: Results) -> Iterator[Cells]:
    """Cores are numbered in the order of compact placement."""
    readings = [list(itertools.chain(*probe.parameters.pairs_ns)) for probe in results.run.probes if probe.parameters]
    pairs = list(itertools.combinations(enumerate(results.binder.binding(results.binder.per_node, None).cpus), 2))
    by_pair = zip(*(ns for ns in readings if len(ns) == len(pairs)), strict=True)
    for ((core, cpu), (other_core, other_cpu)), ns in zip(pairs, by_pair, strict=False):
        yield {"core": core, "other_core": other_core, "cpu": cpu, "other_cpu": other_cpu, "ns": statistics.median(ns)}


def _hardware_threads(results: Results) -> Iterator[str]:
    """Sets each engine's peak at the largest size against that in the first experiment."""
    first, *others = results.run.spec.experiment
    for experiment in [other for other in others if other.values_of("placement") == (SMT,)]:
        if not results.binder.hardware_threads:
            yield "No core here has a second hardware thread that may be used."
        shared_points = results.of(experiment)
        for shared in peaks(
            results,
            shared_points[shared_points.team.notna() & (shared_points.bits == max(experiment.bits))],
            ["engine"],
        ):
            row, points = shared.row, results.of(first)
            for apart in peaks(results, points[(points.engine == row.engine) & (points.bits == row.bits)], []):
                yield flagged(
                    f"With a worker on every hardware thread of a core, {row.engine} peaks at {shared.speedup} on "
                    f"{row.point.cores_in_words} at {row.bits:,} bits. With one on each core, it "
                    f"peaks at {apart.speedup} on {apart.row.point.cores_in_words}",
                    is_disturbed=apart.speedup.is_disturbed,
                )


def _answer(results: Results, tables: Tables) -> Answer | None:
    answer = usual_answer(results, results.run.spec.experiment[0], tables)
    if not answer:
        return None
    paragraph = " ".join(for_a_reader(sentence, results.titles()) for sentence in _hardware_threads(results))
    if paragraph:
        answer.sections.append(Section(question="Do hardware threads help?", paragraph=paragraph))
    latencies = tables["core-latency"]
    if not latencies.empty:
        extremes = " to ".join(dict.fromkeys(f"{ns:,.0f}" for ns in (latencies.ns.min(), latencies.ns.max())))
        paragraph = f"A cache line passes between two of them in {extremes} ns."
        answer.sections.append(
            Section(question="How far apart are the cores?", paragraph=paragraph, figure="core-latency")
        )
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
    reading = (
        "Each square is the time that a cache line takes between two cores. Dark blocks are cores that share a cache."
    )
    note = f"{run.machine}. Cores are in the order of compact placement. White lines part NUMA domains and sockets."
    return sheet.finish(title, reading, note)


def _drawings(run: Run) -> Iterator[Drawing]:
    rows = run.table("core-latency")
    if not rows.empty:
        title = "Core-to-core latency"
        yield Drawing("core-latency", title, rows, functools.partial(_draw, run, rows, title))


STUDY = Study(
    answer=_answer, tables=lambda results: {"core-latency": table_of(_latency_records(results))}, figures=_drawings
)
