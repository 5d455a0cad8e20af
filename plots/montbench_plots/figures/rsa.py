"""Latency and throughput by key size, with every use of the cores in one panel."""

import functools
from collections.abc import Iterator

import pandas as pd
from matplotlib.figure import Figure

from montbench_plots.figures.lines import LATENCY, THROUGHPUT, WORK, Metric, draw_lines, drawable, footnote
from montbench_plots.figures.sheet import Drawing, Sheet
from montbench_plots.run import Run, good, is_parallel
from montbench_plots.text import counted, file_name


def _draw(run: Run, planned: pd.DataFrame, rows: pd.DataFrame, metric: Metric, title: str) -> Figure:
    sheet = Sheet(1, least_width=8)
    draw_lines(sheet, sheet.panels[0], rows, "bits", metric, rows)
    sheet.panels[0].set_xlabel("key size (bits)")
    note = footnote(run.words["machine"], rows, planned)
    if ((rows.engine == "peer:openssl") & (rows.op == "rsa-private")).any():
        note += " OpenSSL pays for blinding and constant time, and the others do not."
    return sheet.finish(title, note)


def rsa_drawings(run: Run, experiment: str) -> Iterator[Drawing]:
    planned = run.rows(experiment)
    if not planned.op.iloc[0].startswith("rsa") or planned.instructions.notna().any():
        return
    cores = max(good(planned).cores, default=1)
    shown = planned[~is_parallel(planned) | (planned.cores == cores)]
    for metric in (LATENCY, THROUGHPUT):
        rows = drawable(shown, "bits", metric)
        title = f"{experiment}: {metric.column} on {counted(cores, 'core')} ({WORK[planned.op.iloc[0]]})"
        draw = functools.partial(_draw, run, planned, rows, metric, title)
        yield Drawing(f"{file_name(experiment)}-{metric.column}", title, rows, draw, experiment)
