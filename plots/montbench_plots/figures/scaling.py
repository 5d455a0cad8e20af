"""The figures of every experiment: time, speedup and efficiency, against cores and against size."""

import functools
import shlex
from collections.abc import Iterator

import pandas as pd
from matplotlib.figure import Figure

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
from montbench_plots.run import Run, is_parallel
from montbench_plots.text import counted, file_name

MOST_PANELS = 6
_SETTINGS_AS_AXES = ("block", "batch", "delay_ns")

Panel = tuple[str, pd.DataFrame]


@functools.cache
def _settings(variant: str) -> frozenset[str]:
    return frozenset(shlex.split(variant))


def _by_variant(rows: pd.DataFrame) -> list[Panel]:
    """An engine that ignores a setting, as the baseline ignores block, joins every variant of it."""
    names = list(dict.fromkeys(rows.variant))
    within = {name: [other for other in names if _settings(other) <= _settings(name)] for name in names}
    contained = {other for name, others in within.items() for other in others if other != name}
    return [(name, rows[rows.variant.isin(within[name])]) for name in names if name not in contained]


def _by_size(rows: pd.DataFrame) -> list[Panel]:
    return [(f"{bits:,} bits", rows[rows.bits == bits]) for bits in sorted(set(rows.bits))]


def _by_cores(rows: pd.DataFrame) -> list[Panel]:
    """Engines that have one core stand in every panel."""
    parallel = is_parallel(rows)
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


def _is_swept(rows: pd.DataFrame, setting: str) -> bool:
    """By the spec. A value that short operands cut down differs between sizes without that."""
    return any(part.startswith(f"{setting}=") for variant in set(rows.variant) for part in _settings(variant))


def without_setting(rows: pd.DataFrame, setting: str) -> pd.DataFrame:
    kept = [
        shlex.join(part for part in shlex.split(name) if not part.startswith(f"{setting}=")) for name in rows.variant
    ]
    return rows.assign(variant=kept)


def _draw(run: Run, planned: pd.DataFrame, x: str, metric: Metric, title: str) -> Figure:
    rows = drawable(planned, x, metric)
    if x in _SETTINGS_AS_AXES:
        rows = without_setting(rows, x)
    if metric in (SPEEDUP, EFFICIENCY):  # a ratio belongs only in the panel of the baseline that it is over
        rows = rows.assign(variant=(rows.variant + " " + rows.baseline_variant).str.strip())
    every = _panels(rows, x) or [("", rows)]
    panels = evenly(every, MOST_PANELS)
    sheet = Sheet(len(panels))
    for axes, (name, part) in zip(sheet.panels, panels, strict=True):
        own_scale = (metric in (TIME, SERIAL_FRACTION) and x != "bits") or (x == "bits" and metric is SPEEDUP)
        draw_lines(sheet, axes, part, x, metric, part if own_scale else rows)
        axes.set_title(name if len(name) < 44 else name.replace(", ", "\n", 1)[:88])
        if x == "cores" and (part.placement == "compact").any():
            mark_boundaries(axes, run.words["boundaries"], rows.cores.max())
    note = footnote(run.words["machine"], rows, planned)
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
    counts = set(planned.cores[is_parallel(planned) & ~planned.reason.str.startswith("needs ")])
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
    wanted += [
        (TIME, setting, f"-by-{setting.removesuffix('_ns')}")
        for setting in _SETTINGS_AS_AXES
        if _is_swept(planned, setting)
    ]

    for metric, x, suffix in wanted:
        stem, heading = headings[metric]
        title = f"{experiment}: {heading} ({_work(planned)})"
        draw = functools.partial(_draw, run, planned, x, metric, title)
        yield Drawing(f"{file_name(experiment)}-{stem}{suffix}", title, drawable(planned, x, metric), draw, experiment)

    with_model = run.rows(experiment, with_model=True)
    if len(with_model) > len(planned):
        swept = [
            axis
            for axis in (*_SETTINGS_AS_AXES, "cores", "bits")
            if (
                _is_swept(with_model, axis)
                if axis in _SETTINGS_AS_AXES
                else with_model[axis][is_parallel(with_model)].nunique() > 1
            )
        ]
        x = swept[0] if swept else "cores"
        title = f"{experiment}: measured and modelled time ({_work(planned)})"
        draw = functools.partial(_draw, run, with_model, x, TIME, title)
        yield Drawing(f"{file_name(experiment)}-model", title, drawable(with_model, x, TIME), draw, experiment)
