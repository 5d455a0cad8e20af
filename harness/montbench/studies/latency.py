"""Chen and Schaumont's latency table, with the cost model beside it, under the same study on this machine."""

import functools
from collections.abc import Iterator

import pandas as pd
from matplotlib.axes import Axes

from montbench.analysis.frames import Cells, table_of
from montbench.base.resources import published_rows
from montbench.base.wording import counted, evenly
from montbench.prediction import schemes
from montbench.studies import Study
from montbench_plots.figures.axes import set_x, set_y
from montbench_plots.figures.captions import footnote
from montbench_plots.figures.lines import TIME, draw_lines, drawable
from montbench_plots.figures.scaling import relabelled
from montbench_plots.figures.sheet import Drawing, Panel, Sheet
from montbench_plots.figures.style import colour_at
from montbench_plots.run import Run

_CREDIT = "Published values: Z. Chen and P. Schaumont, pSHS, Table III; MicroBlaze cores in an FPGA, with 32-bit words."
_BY_CORES = {2: ("#332288", "o"), 4: ("#44AA99", "^"), 8: ("#882255", "v")}


def chen_schaumont_cycles(bits: int, cores: int, latency: float, sequential_cycles: float) -> float:
    """The model on their machine: 32-bit words, and a multiply-add that takes what their sequential time implies."""
    s = bits // 32
    link = schemes.Transport(latency, as_published=True)
    return schemes.pshs_time(s, cores, s // cores, 1, schemes.Rows(sequential_cycles / (2 * s * s)), link)


def chen_schaumont_rows() -> Iterator[Cells]:
    """Their table, with the model beside its 2-core rows: the printed latency fits their own model only there."""
    table = published_rows("chen-schaumont")
    sequential = {row["bits"]: int(row["cycles"]) for row in table if row["alg"] == "sos"}
    for row in (row for row in table if row["alg"] == "pshs"):
        bits, cores, latency = int(row["bits"]), int(row["cores"]), int(row["printed_ttu_cycles"])
        modelled = chen_schaumont_cycles(bits, cores, latency, sequential[row["bits"]]) if cores == 2 else None
        names = {"bits": bits, "cores": cores, "latency_cycles": latency}
        yield names | {"cycles": int(row["cycles"]), "modelled_cycles": modelled}


def _draw_published(sheet: Sheet, axes: Axes, rows: pd.DataFrame) -> None:
    for place, (cores, (usual, marker)) in enumerate(_BY_CORES.items()):
        colour = colour_at(-1 - place, usual)
        series = rows[rows.cores == cores]
        line = axes.plot(series.latency_cycles, series.cycles / 1000, color=colour, marker=marker)[0]
        sheet.legend[f"published pSHS, {cores} cores"] = line
        if series.modelled_cycles.notna().any():
            modelled = axes.plot(series.latency_cycles, series.modelled_cycles / 1000, color=colour, linestyle=":")[0]
            sheet.legend["the same on 2 cores, modelled"] = modelled
    axes.set(xlabel="latency (cycles)", ylabel="time (1,000 cycles)")
    set_x(axes, rows.latency_cycles, log=False)
    set_y(axes, 0, rows.cycles.max() / 1000, log=False)


def _draw(run: Run, planned: pd.DataFrame, published: pd.DataFrame, title: str) -> Sheet:
    ours = relabelled(run, drawable(planned, "delay_ns", TIME), without="delay_ns")
    cores = counted(planned.cores.max(), "core")
    panels = [
        Panel(f"Measured: {bits:,} bits, {cores}", {"source=measured", f"bits={bits}"}, ours[ours.bits == bits])
        for bits in evenly(sorted(set(planned.bits)), 3)
    ]
    panels += [
        Panel(f"Published: {bits:,} bits", {"source=published", f"bits={bits}"}, rows)
        for bits, rows in published.groupby("bits")
    ]
    sheet = Sheet(run, panels)
    for axes, (_, keys, rows) in sheet.panels:
        if "source=published" in keys:
            _draw_published(sheet, axes, rows)
        else:
            draw_lines(sheet, axes, rows, "delay_ns", TIME, rows)
    reading = (
        "A line is flat while the scheme hides the latency, and bends upward at its knee. The published machine counts "
        "cycles, so compare shapes and not values."
    )
    return sheet.finish(title, reading, f"{footnote(run, ours, planned)} {_CREDIT}")


def latency_drawings(run: Run) -> Iterator[Drawing]:
    if "latency" in run.experiments:
        planned, published = run.rows("latency"), run.table("chen-schaumont")
        title = "Time of one Montgomery multiplication against transfer latency, here and as published"
        data = pd.concat([drawable(planned, "delay_ns", TIME), published.assign(source="published")], ignore_index=True)
        yield Drawing("chen-schaumont", title, data, functools.partial(_draw, run, planned, published, title))


STUDY = Study(tables=lambda results: {"chen-schaumont": table_of(chen_schaumont_rows())}, figures=latency_drawings)
