"""The figures of every experiment: time, speedup and efficiency, against cores and against size."""

import functools
from collections.abc import Iterator

import pandas as pd
from matplotlib.figure import Figure

from montbench.base.quoting import file_name
from montbench.base.wording import counted
from montbench.vocabulary.settings import SETTINGS
from montbench_plots.figures.axes import evenly, mark_boundaries
from montbench_plots.figures.lines import (
    EFFICIENCY,
    SELF_SPEEDUP,
    SERIAL_FRACTION,
    SPEEDUP,
    TIME,
    WORK,
    Metric,
    draw_lines,
    drawable,
    footnote,
)
from montbench_plots.figures.sheet import Drawing, Sheet
from montbench_plots.run import Run, parallel_rows

MOST_PANELS = 6
_SETTINGS_AS_AXES = [key for key, setting in SETTINGS.items() if setting.axis]

Panel = tuple[str, pd.DataFrame]


def _by_variant(rows: pd.DataFrame) -> list[Panel]:
    """An engine that ignores a setting, as the baseline ignores block, joins every variant of it."""
    names = dict(zip(rows.variant, rows.parts, strict=True))
    within = {name: [other for other in names if names[other] <= names[name]] for name in names}
    contained = {other for name, others in within.items() for other in others if other != name}
    return [(name, rows[rows.variant.isin(within[name])]) for name in names if name not in contained]


def _by_size(rows: pd.DataFrame) -> list[Panel]:
    return [(f"{bits:,} bits", rows[rows.bits == bits]) for bits in sorted(set(rows.bits))]


def _by_cores(rows: pd.DataFrame) -> list[Panel]:
    """Engines that have one core stand in every panel."""
    parallel = parallel_rows(rows)
    counts = sorted(set(rows.cores[parallel])) or [1]
    return [(counted(p, "core"), rows[~parallel | (rows.cores == p)]) for p in counts]


def _panels(rows: pd.DataFrame, x: str) -> list[Panel]:
    splits = [_by_variant, *([_by_size] if x != "bits" else []), *([_by_cores] if x != "cores" else [])]
    panels = [("", rows)]
    for split in splits:
        panels = [
            (", ".join(filter(None, (own, title))), part) for title, whole in panels for own, part in split(whole)
        ]
    return panels


def _swept_axes(run: Run, rows: pd.DataFrame) -> list[str]:
    """By the spec. A value that short operands cut down differs between sizes without that."""
    swept = {key for variant in set(rows.variant) for key in run.conclusions.variants[variant]}
    return [key for key in _SETTINGS_AS_AXES if key in swept]


def relabelled(run: Run, rows: pd.DataFrame, without: str, with_baselines: bool = False) -> pd.DataFrame:
    """Leaves one setting out of each row's variant, and gives the rest of its name in `parts`."""
    known = run.conclusions.variants
    pairs = zip(rows.variant, rows.baseline_variant, strict=True)
    labels = (known[own] | (known[baseline] if with_baselines else {}) for own, baseline in pairs)
    parts = [[text for key, text in each.items() if key != without] for each in labels]
    return rows.assign(
        variant=list(map(" ".join, parts)), parts=pd.Series([set(each) for each in parts], rows.index, object)
    )


def _draw(run: Run, planned: pd.DataFrame, x: str, metric: Metric, title: str) -> Figure:
    # A ratio belongs only in the panel of the baseline that it is over.
    rows = relabelled(run, drawable(planned, x, metric), x, with_baselines=metric in (SPEEDUP, EFFICIENCY))
    every = _panels(rows, x) or [("", rows)]
    panels = evenly(every, MOST_PANELS)
    sheet = Sheet(len(panels))
    for axes, (name, part) in zip(sheet.panels, panels, strict=True):
        own_scale = (metric in (TIME, SERIAL_FRACTION) and x != "bits") or (x == "bits" and metric is SPEEDUP)
        draw_lines(sheet, axes, part, x, metric, part if own_scale else rows)
        axes.set_title(name if len(name) < 44 else name.replace(", ", "\n", 1)[:88])
        if x == "cores" and (part.placement == "compact").any():
            mark_boundaries(axes, run.conclusions.boundaries, rows.cores.max())
    note = footnote(run.machine, rows, planned)
    if len(every) > len(panels):
        note += f" {len(panels)} of {len(every)} panels; the CSV has them all."
    if (rows.nodes > 1).any() and (rows.placement == "spread").any():
        note += " Spread placement uses as many nodes as it can."
    return sheet.finish(title, note)


def _work(rows: pd.DataFrame) -> str:
    work = WORK[rows.op.iloc[0]]
    lengths = set(rows.exp_bits.dropna().astype(int))
    if lengths and (rows.exp_bits == rows.bits).all():
        return f"{work}, full-length exponent"
    return f"{work}, {lengths.pop():,}-bit exponent" if len(lengths) == 1 else work


def scaling_drawings(run: Run, experiment: str) -> Iterator[Drawing]:
    """Which figures exist depends on the plan alone, so a redraw never leaves a stale one behind."""
    planned = run.rows(experiment)
    counts = set(planned.cores[parallel_rows(planned) & (planned.lacks_cores != "True")])
    many_sizes = planned.bits.nunique() > 1
    first_axis = "cores" if len(counts) > 1 or not many_sizes else "bits"
    baseline = planned.baseline.iloc[0]
    headings = {
        TIME: ("time", "time"),
        SPEEDUP: ("speedup", f"speedup over {baseline}"),
        EFFICIENCY: ("efficiency", f"efficiency against {baseline}"),
        SELF_SPEEDUP: ("speedup-self", "speedup over each engine's own one-core time"),
        SERIAL_FRACTION: ("serial-fraction", "serial fraction"),
    }
    main = (TIME, SPEEDUP, EFFICIENCY)
    wanted = [(metric, first_axis, "") for metric in main]
    if first_axis == "cores" and many_sizes:
        wanted += [(metric, "bits", "-by-size") for metric in main]
    if 1 in counts:
        wanted += [(metric, "cores", "") for metric in (SELF_SPEEDUP, SERIAL_FRACTION)[: len(counts) - 1]]
    wanted += [(TIME, setting, f"-by-{setting.removesuffix('_ns')}") for setting in _swept_axes(run, planned)]

    for metric, x, suffix in wanted:
        stem, heading = headings[metric]
        title = f"{experiment}: {heading} ({_work(planned)})"
        draw = functools.partial(_draw, run, planned, x, metric, title)
        yield Drawing(f"{file_name(experiment)}-{stem}{suffix}", title, drawable(planned, x, metric), draw, experiment)

    with_model = run.rows(experiment, with_model=True)
    if len(with_model) > len(planned):
        teams = with_model[parallel_rows(with_model)]
        swept = _swept_axes(run, planned) + [axis for axis in ("cores", "bits") if teams[axis].nunique() > 1]
        x = swept[0] if swept else "cores"
        title = f"{experiment}: measured and modelled time ({_work(planned)})"
        draw = functools.partial(_draw, run, with_model, x, TIME, title)
        yield Drawing(f"{file_name(experiment)}-model", title, drawable(with_model, x, TIME), draw, experiment)
