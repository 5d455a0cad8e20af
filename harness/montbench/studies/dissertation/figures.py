"""The dissertation's figures: this run on the left, and the 2011 values on the right."""

import functools
from collections.abc import Iterator
from dataclasses import dataclass

import pandas as pd

from montbench.base.resources import PUBLISHED
from montbench.base.wording import counted
from montbench.vocabulary.engines import Engine
from montbench.vocabulary.values import WORK
from montbench_plots.figures.axes import mark_boundaries
from montbench_plots.figures.captions import footnote
from montbench_plots.figures.lines import EFFICIENCY, SPEEDUP, TIME, Metric, draw_lines, drawable
from montbench_plots.figures.sheet import Drawing, Panel, Sheet
from montbench_plots.run import Run, good

PUBLISHED_MACHINE = "2 × Xeon E5506, 8 cores"
CREDIT = (
    "Published values: O. Khalifa, MSc dissertation, Heriot-Watt University, 2011; medians of three, with no intervals."
)
BASELINE = "seq:fios-mod"
NAIVE = ("omp:pfios-naive", "mpi:pshs", BASELINE)
TUNED = ("omp:pfios-2011", "mpi:pshs", BASELINE)
SEQUENTIAL = ("seq:fios", "seq:sos", "seq:cios", BASELINE)


@dataclass(frozen=True)
class Original:
    name: str
    subject: str
    experiment: str
    engines: tuple[str, ...]
    table: int
    x: str
    metric: Metric
    cores: int | None = None
    """Where the size is swept, the core count that was held fixed."""


ORIGINALS = (
    Original("fig07", "sequential exponentiation at -O3", "sequential-O3", SEQUENTIAL, 1, "bits", TIME, 1),
    Original("fig08", "sequential exponentiation at -O0", "sequential-O0", SEQUENTIAL, 2, "bits", TIME, 1),
    Original("fig11", "naive pFIOS and pSHS, time of a product", "product-cores", NAIVE, 3, "cores", TIME),
    Original("fig12", "naive pFIOS and pSHS, speedup of a product", "product-cores", NAIVE, 3, "cores", SPEEDUP),
    Original(
        "fig13", "naive pFIOS and pSHS, time of a product by size", "product-sizes", NAIVE[:2], 4, "bits", TIME, 8
    ),
    Original("fig14", "naive pFIOS and pSHS, time of exponentiation", "power-cores", NAIVE, 5, "cores", TIME),
    Original("fig15", "naive pFIOS and pSHS, speedup of exponentiation", "power-cores", NAIVE, 5, "cores", SPEEDUP),
    Original("fig17", "pFIOS and pSHS, time of a product", "product-cores", TUNED, 6, "cores", TIME),
    Original("fig18", "pFIOS and pSHS, speedup of a product", "product-cores", TUNED, 6, "cores", SPEEDUP),
    Original("fig19", "pFIOS and pSHS, time of a product by size", "product-sizes", TUNED[:2], 7, "bits", TIME, 8),
    Original("fig20", "pFIOS and pSHS, time of exponentiation", "power-cores", TUNED, 8, "cores", TIME),
    Original("fig21", "pFIOS and pSHS, speedup of exponentiation", "power-cores", TUNED, 8, "cores", SPEEDUP),
    Original("fig22", "pFIOS and pSHS, efficiency of exponentiation", "power-cores", TUNED, 8, "cores", EFFICIENCY),
    Original("fig23", "pFIOS, pSHS and FIOS, time of exponentiation by size", "power-sizes", TUNED, 9, "bits", TIME, 8),
    Original("fig23-2-cores", "the same comparison (section 5.4.2.3)", "power-sizes", TUNED, 0, "bits", TIME, 2),
)
_TIMES_A_ROUND_TRIP = (1, 2)  # these tables seem to time an encryption plus a decryption
_BASELINE_TABLE = {3: 6}  # Table 3 prints no sequential time


def _published(original: Original) -> pd.DataFrame:
    """Returns the published values in the columns of the summary. A time of 0 was below the timer's resolution."""
    tables = pd.read_csv(PUBLISHED / "khalifa-2011.csv")
    tables["engine"] = (tables.runtime + ":" + tables.alg).replace("omp:pfios", "omp:pfios-2011")
    borrowed = (tables.table == _BASELINE_TABLE.get(original.table)) & (tables.engine == BASELINE)
    rows = tables[((tables.table == original.table) | borrowed) & (tables.seconds > 0)]
    rows = rows[rows.engine.isin(original.engines)].drop(columns=["runtime", "alg"])
    variant = "exp=" + rows.exp if original.cores == 1 else ""
    rows = rows.assign(
        source="published",
        status="ok",
        variant=variant,
        verdict="",
        parallel=rows.engine.map(lambda name: Engine(name).is_parallel).astype(bool),
    )
    if original.x == "cores":
        speedup = rows.seconds[rows.engine == BASELINE].iloc[0] / rows.seconds
        rows = rows.assign(speedup=speedup, efficiency=speedup / rows.cores)
    ends = [f"{original.metric.column}_{end}" for end in ("lo", "hi")]
    return rows.assign(**dict.fromkeys(ends, float("nan"))).sort_values("variant", kind="stable")


def _ours(run: Run, original: Original) -> tuple[pd.DataFrame, int | None]:
    """Returns the planned rows, at the most cores up to the original's where it held them fixed."""
    rows = run.rows(original.experiment)
    rows = rows[rows.engine.isin(original.engines)]
    if not original.cores:
        return rows, None
    measured = good(rows[rows.parallel]).cores
    cores = max((int(count) for count in measured if count <= original.cores), default=original.cores)
    return rows[~rows.parallel | (rows.cores == cores)], cores


def _cores_text(rows: pd.DataFrame) -> str:
    counts = sorted(set(rows.cores[rows.parallel])) or [1]
    return f"on {f'{counts[0]} to ' if len(counts) > 1 else ''}{counted(counts[-1], 'core')}"


def _work_text(rows: pd.DataFrame, original: Original, published: bool) -> str:
    if rows.empty:
        return ""
    round_trip = published and original.table in _TIMES_A_ROUND_TRIP
    work = "apparently two exponentiations" if round_trip else WORK[rows.op.iloc[0]]
    size = f" at {rows.bits.iloc[0]:,} bits" if original.x == "cores" else ""
    return f"{work}{size}, {_cores_text(rows)}"


def _draw(run: Run, original: Original, planned: pd.DataFrame, then: pd.DataFrame, title: str) -> Sheet:
    ours = drawable(planned, original.x, original.metric)
    if original.metric is TIME and (ours.source == "modelled").any():
        ours = ours[ours.parallel | (ours.source != "modelled")]
    sources = " and ".join(sorted(set(ours.source))) or "measured"
    here = f"This run ({sources})\n{run.machine}\n{_work_text(ours, original, published=False)}"
    panels = [Panel(here, {"source=measured"}, ours)]
    if original.table:
        work = _work_text(then, original, published=True)
        heading = f"2011, Table {original.table} (published)\n{PUBLISHED_MACHINE}\n{work}"
        panels.append(Panel(heading, {"source=published"}, then.set_axis(-1 - pd.RangeIndex(len(then)))))
    sheet = Sheet(run, panels)
    for axes, (_, _, rows) in sheet.panels:
        draw_lines(sheet, axes, rows, original.x, original.metric, sheet.shown_rows)
        if original.x == "cores" and rows is ours and not rows.empty:
            mark_boundaries(axes, sheet.legend, run.conclusions.boundaries, rows.cores.max())
    baseline = "" if original.metric is TIME else f" The baseline is {BASELINE}."
    credit = CREDIT if original.table else "The dissertation prints no values for this: pFIOS paid above 3,072 bits."
    reading = original.metric.reading
    if len(sheet.panels) > 1:
        reading += " Both panels have the same scale."
    return sheet.finish(title, reading, f"{footnote(run, ours, planned, original.metric)}{baseline} {credit}")


def dissertation_drawings(run: Run) -> Iterator[Drawing]:
    for original in ORIGINALS:
        if original.experiment not in run.experiments:
            continue
        planned, cores = _ours(run, original)
        title = f"Figure {int(original.name[3:5])}: {original.subject}"
        if cores and cores != original.cores:
            title += f", on {counted(cores, 'core')} here instead of {original.cores}"
        elif cores and cores > 1:
            title += f", on {cores} cores"
        then = _published(original)
        then = drawable(then, original.x, original.metric)
        data = pd.concat([drawable(planned, original.x, original.metric), then], ignore_index=True)
        draw = functools.partial(_draw, run, original, planned, then, title)
        yield Drawing(original.name, title, data, draw, in_place_of=original.experiment)
        predicted = _predicted(run, original, planned, then)
        if predicted:
            yield predicted


def _predicted(run: Run, original: Original, planned: pd.DataFrame, then: pd.DataFrame) -> Drawing | None:
    """Draws the core counts that this machine lacks, from the model, in a figure of their own."""
    rows = run.rows(original.experiment, with_model=True)
    rows = rows[rows.engine.isin(original.engines)]
    if original.cores:
        rows = rows[~rows.parallel | (rows.cores == original.cores)]
    missing = set(rows.cores[rows.source == "modelled"]) - {1, *good(planned).cores}
    if not missing:
        return None
    title = f"Figure {int(original.name[3:5])}, predicted: {original.subject}"
    data = pd.concat([drawable(rows, original.x, original.metric), then], ignore_index=True)
    return Drawing(
        f"{original.name}-predicted", title, data, functools.partial(_draw, run, original, rows, then, title)
    )
