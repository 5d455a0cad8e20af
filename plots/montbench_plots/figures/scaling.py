"""The figures of every experiment: time, speedup and efficiency, against cores and against size."""

from collections.abc import Iterator

import pandas as pd

from montbench.base.wording import counted
from montbench.vocabulary.settings import axis_of, name_of
from montbench_plots.figures.axes import mark_boundaries
from montbench_plots.figures.captions import footnote
from montbench_plots.figures.lines import (
    EFFICIENCY,
    SELF_SPEEDUP,
    SERIAL_FRACTION,
    SPEEDUP,
    TIME,
    WEAK_EFFICIENCY,
    Metric,
    draw_lines,
    drawable,
)
from montbench_plots.figures.sheet import Drawing, Panel, Sheet, by_size
from montbench_plots.run import Run


def by_variant(rows: pd.DataFrame) -> list[Panel]:
    """An engine that ignores a setting, as the baseline ignores block, joins every variant of it."""
    names = dict(zip(rows.variant, rows.parts, strict=True))
    within = {name: [other for other in names if names[other] <= names[name]] for name in names}
    contained = {other for name, others in within.items() for other in others if other != name}
    return [Panel(name, names[name], rows[rows.variant.isin(within[name])]) for name in names if name not in contained]


def _by_first_size(rows: pd.DataFrame) -> list[Panel]:
    sizes = sorted(set(rows.one_core_bits.astype(int)))
    return [Panel(f"{bits:,} bits on 1 core", {f"bits={bits}"}, rows[rows.one_core_bits == bits]) for bits in sizes]


def is_weak(rows: pd.DataFrame) -> bool:
    return bool(len(rows)) and bool(rows.one_core_bits.notna().all())


def _by_cores(rows: pd.DataFrame) -> list[Panel]:
    """Engines that have one core stand in every panel."""
    parallel = rows.parallel
    counts = sorted(set(rows.cores[parallel])) or [1]
    return [Panel(counted(p, "core"), {f"cores={p}"}, rows[~parallel | (rows.cores == p)]) for p in counts]


def _panels(rows: pd.DataFrame, x: str) -> list[Panel]:
    sizes = _by_first_size if is_weak(rows) and x == "cores" else by_size
    splits = [by_variant, *([sizes] if x != "bits" else []), *([_by_cores] if x != "cores" else [])]
    panels = [Panel("", set(), rows)]
    for split in splits:
        panels = [
            Panel(", ".join(filter(None, (part.title, whole.title))), part.keys | whole.keys, part.rows)
            for whole in panels
            for part in split(whole.rows)
        ]
    titles = (title if len(title) < 44 else title.replace(", ", "\n", 1) for title, _, _ in panels)
    return [panel._replace(title=title) for panel, title in zip(panels, titles, strict=True)] or [
        Panel("", set(), rows)
    ]


def _swept_axes(run: Run, rows: pd.DataFrame) -> list[str]:
    """Goes by the spec. A value that short operands cut down differs between sizes without that."""
    swept = (key for variant in dict.fromkeys(rows.variant) for key in run.conclusions.variants[variant])
    return list(filter(axis_of, dict.fromkeys(swept)))


def relabelled(run: Run, rows: pd.DataFrame, without: str, with_baselines: bool = False) -> pd.DataFrame:
    """Leaves one setting out of each row's variant, and gives the rest of its name in `parts`."""
    known = run.conclusions.variants
    pairs = zip(rows.variant, rows.baseline_variant, strict=True)
    labels = (known[variant] | (known[baseline] if with_baselines else {}) for variant, baseline in pairs)
    parts = [[text for key, text in label.items() if key != without] for label in labels]
    return rows.assign(
        variant=list(map(" ".join, parts)), parts=pd.Series([set(label) for label in parts], rows.index, object)
    )


def _draw(run: Run, planned: pd.DataFrame, x: str, metric: Metric, title: str) -> Sheet:
    # A ratio belongs only in the panel of the baseline that it is over.
    rows = relabelled(run, drawable(planned, x, metric), x, with_baselines=metric in (SPEEDUP, EFFICIENCY))
    sheet = Sheet(run, _panels(rows, x))
    own_range = metric in (TIME, SERIAL_FRACTION) and x != "bits"
    for axes, (_, _, part) in sheet.panels:
        draw_lines(sheet, axes, part, x, metric, part if own_range else sheet.shown_rows)
        if x == "cores" and (part.placement == "compact").any():
            mark_boundaries(axes, sheet.legend, run.conclusions.boundaries, rows.cores.max())
    note = footnote(run, sheet.shown_rows, planned, metric)
    if own_range and len(sheet.panels) > 1:
        note += " Each panel has its own range."
    if is_weak(rows):
        note += " The size grows with the cores, so that the work of each stays the same."
    if (rows.nodes > 1).any() and (rows.placement == "spread").any():
        note += " Spread placement uses as many nodes as it can."
    return sheet.finish(title, metric.reading, note)


def scaling_drawings(run: Run, experiment: str) -> Iterator[Drawing]:
    """Which figures exist depends on the plan alone, so a redraw never leaves a stale one behind."""
    planned = run.rows(experiment)
    counts = set(planned.cores[planned.parallel & ~planned.lacks_cores])
    grown = planned[planned.one_core_bits.notna()]  # under weak scaling, which gives a one-core engine no place
    many_sizes = planned.bits.nunique() > 1 and grown.empty
    first_axis = "cores" if len(counts) > 1 or not many_sizes else "bits"
    baseline = run.in_words(planned.baseline.iloc[0])
    headings = {
        TIME: ("time", "Time of {}"),
        SPEEDUP: ("speedup", f"Speedup of {{}} over {baseline}"),
        EFFICIENCY: ("efficiency", f"Efficiency of {{}} against {baseline}"),
        WEAK_EFFICIENCY: ("weak-efficiency", "Weak efficiency of {}"),
        SELF_SPEEDUP: ("speedup-self", "Speedup of {} over each engine's own time on one core"),
        SERIAL_FRACTION: ("serial-fraction", "Serial fraction of {}"),
    }
    main = (SPEEDUP, EFFICIENCY, TIME)
    wanted = [(metric, first_axis, "") for metric in main]
    if first_axis == "cores" and many_sizes:
        wanted += [(metric, "bits", "-by-size") for metric in main]
    if not grown.empty:
        planned, wanted = grown, [(WEAK_EFFICIENCY, "cores", ""), *wanted]
    elif 1 in counts and len(counts) > 1:
        wanted.append((SELF_SPEEDUP, "cores", ""))
        if len(counts) > 2:
            wanted.append((SERIAL_FRACTION, "cores", ""))
    wanted += [(TIME, setting, f"-by-{name_of(setting).removesuffix('_ns')}") for setting in _swept_axes(run, planned)]

    for metric, x, suffix in wanted:
        stem, heading = headings[metric]
        yield Drawing.of(run, planned, stem + suffix, heading, drawable(planned, x, metric), _draw, planned, x, metric)

    distances = run.table("distances", experiment)
    if not distances.empty:
        rows = drawable(distances[distances.role == "result"], "bits", SPEEDUP)
        heading = "Speedup of {} with the cores near and far"
        if not rows.empty:
            yield Drawing.of(run, planned, "distances", heading, rows, _draw, rows, "bits", SPEEDUP)

    with_model = run.rows(experiment, with_model=True)
    with_model = with_model if grown.empty else with_model[with_model.one_core_bits.notna()]
    if len(with_model) > len(planned):
        teams = with_model[with_model.parallel]
        swept = _swept_axes(run, planned) + [axis for axis in ("cores", "bits") if teams[axis].nunique() > 1]
        x = swept[0] if swept else "cores"
        heading, rows = "Measured and modelled time of {}", drawable(with_model, x, TIME)
        yield Drawing.of(run, planned, "model", heading, rows, _draw, with_model, x, TIME)
