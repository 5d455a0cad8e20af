"""Why an engine is slow: each worker's time by activity, and the gap by algorithm and runtime."""

from collections.abc import Iterator

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from montbench.base.wording import counted, evenly
from montbench_plots.figures.axes import set_x
from montbench_plots.figures.captions import footnote, machine_caveats
from montbench_plots.figures.lines import X_LABELS
from montbench_plots.figures.marks import draw_marks, marks_of, stack_bars
from montbench_plots.figures.sheet import MOST_SMALL_PANELS, Drawing, Panel, Sheet, panel_of
from montbench_plots.figures.style import ACTIVITY_FILLS, Pen, colour_at, foreground
from montbench_plots.run import Run, good

_FACTORS = {
    "gap": ("#000000", "o", "the gap: mpi:pshs ÷ omp:pfios"),
    "algorithm": ("#228833", "^", "algorithm: omp:pshs ÷ omp:pfios"),
    "runtime": ("#AA3377", "D", "runtime: mpi:pfios ÷ omp:pfios"),
    "interaction": ("#66CCEE", "s", "interaction: the rest"),
}


def _profile_panel(run: Run, workers: pd.DataFrame) -> Panel:
    first = workers.iloc[0]
    overhead = f"{first.profiling_slowdown - 1:+.0%}"
    if pd.notna(first.profiling_slowdown_lo):
        overhead += f" [{first.profiling_slowdown_lo - 1:+.0%}, {first.profiling_slowdown_hi - 1:+.0%}]"
    if first.conditions == "disturbed":
        overhead += ", disturbed"
    return panel_of(run, workers, f"profiling overhead {overhead}")


def _stack(sheet: Sheet, axes: Axes, workers: pd.DataFrame) -> None:
    stack_bars(sheet, axes, workers.worker, [workers[name] for name in ACTIVITY_FILLS], ACTIVITY_FILLS)
    axes.set(xlabel="worker", ylabel="share of its time", ylim=(0, 1))
    axes.xaxis.set_major_locator(MaxNLocator(8, integer=True, min_n_ticks=1))


def _draw_profiles(run: Run, planned: pd.DataFrame, table: pd.DataFrame, title: str) -> Sheet:
    table = table[table.cores == table.groupby("engine").cores.transform("max")]
    if not run.paper:
        sizes = evenly(sorted(set(table.bits)), max(2, MOST_SMALL_PANELS // table.engine.nunique()))
        table = table[table.bits.isin(sizes)]
    panels = [_profile_panel(run, part) for _, part in table.groupby(["bits", "variant", "engine"], sort=False)]
    sheet = Sheet(run, panels, MOST_SMALL_PANELS, columns=4 if table.engine.nunique() == 4 else None)
    for axes, panel in sheet.panels:
        _stack(sheet, axes, panel.rows)
    reading = "Each bar is one worker's time. All that is not computing is the cost of sharing the work."
    notes = [f"{run.machine}. Measured in separate launches that feed no timing.", *machine_caveats(run, good(planned))]
    return sheet.finish(title, reading, " ".join(notes))


def _factor_panel(part: pd.DataFrame) -> Panel:
    first = part.iloc[0]
    title = ", ".join(
        filter(None, [counted(first.cores, "core"), first.variant, *sorted(set(part.source) - {"measured"})])
    )
    return Panel(title, {f"cores={first.cores}", *first.variant.split()}, part)


def _draw_factors(run: Run, planned: pd.DataFrame, table: pd.DataFrame, title: str) -> Sheet:
    distances = planned[planned.engine == "omp:pfios"][["bits", "cores", "distance"]].drop_duplicates(["bits", "cores"])
    at_usual_distance = table.merge(distances).sort_values("cores", kind="stable")
    if not at_usual_distance.empty:
        table = at_usual_distance
    if not run.paper and (table.cores > 1).any():
        table = table[table.cores > 1]
    sheet = Sheet(run, [_factor_panel(part) for _, part in table.groupby(["variant", "cores"], sort=False)])
    values = sheet.shown_rows[list(_FACTORS)]
    for axes, (_, _, part) in sheet.panels:
        for i, (name, (usual, marker, label)) in enumerate(_FACTORS.items()):
            bits = part.bits * (table.bits.max() / table.bits.min() + 1) ** (0.008 * (i - 1.5))  # keeps the bars apart
            pen = Pen(colour_at(i, usual), marker)
            draw_marks(sheet, axes, marks_of(part, bits, name), run.in_words(label), pen, "-")
        axes.axhline(1, color=foreground(), linewidth=0.7)
        axes.set(xlabel=X_LABELS["bits"], ylabel="time, as a multiple (×)")
        set_x(axes, table.bits, log=True)
        sheet.scale_y(axes, min(values.min().min(), 1) / 1.3, max(values.max().max(), 1) * 1.3, wants_log=True)
    reading = (
        "Each line is a ratio of times. Above 1, the runtime's line favours OpenMP and the algorithm's favours pFIOS. "
        "With their interaction, they multiply to the gap."
    )
    drawn = good(planned[planned.cores.isin(sheet.shown_rows.cores)])
    return sheet.finish(title, reading, footnote(run, drawn, planned))


def breakdown_drawings(run: Run, experiment: str) -> Iterator[Drawing]:
    planned = run.rows(experiment)
    factors, profiles = run.table("factors", experiment), run.table("profiles", experiment)
    if not factors.empty:
        heading = "Algorithm or runtime, in {}"
        yield Drawing.of(run, planned, "factors", heading, factors, _draw_factors, planned, factors)
    if not profiles.empty:
        heading = "Each worker's time in {}"
        yield Drawing.of(run, planned, "profile", heading, profiles, _draw_profiles, planned, profiles)
