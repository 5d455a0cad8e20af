"""Instructions counted by callgrind, beside the stages that Chuthamsatid and Patel published."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import pandas as pd
from matplotlib.axes import Axes

from montbench.analysis.frames import Row, table_of
from montbench.analysis.prose.answer import Tables
from montbench.analysis.results import Results
from montbench.base.resources import published_rows
from montbench.base.wording import evenly, three_digits, with_settings
from montbench.spec.schema import Experiment
from montbench.studies import Study
from montbench_plots.figures.sheet import Drawing, Panel, Sheet
from montbench_plots.figures.style import GUIDE, pen_of
from montbench_plots.run import Run, good

_CREDIT = (
    " Published: P. Chuthamsatid and H. Patel, 2024, Table 1. Their counts cover other work, so compare ratios only."
)


def _published_stages(results: Results) -> Tables:
    """They are only for a spec that names this study. Another may count quite different work."""
    stages = published_rows("chuthamsatid-patel-2024") if results.run.spec.study == "instructions" else []
    return {"stages": table_of({"stage": row["stage"], "instructions": int(row["instructions"])} for row in stages)}


def _name(row: Row) -> str:
    return f"{with_settings(row.engine, row.variant)} (kernel {row.record.kernel})"


def instruction_findings(results: Results, experiment: Experiment) -> list[str] | None:
    if not experiment.count_instructions:
        return None
    sentences = []
    rows = [row for row in results.rows if row.experiment == experiment.name and row.status == "ok"]
    for bits in sorted(experiment.bits):
        counts = {
            _name(row): row.lines[0].instructions for row in rows if row.bits == bits and row.lines[0].instructions
        }
        if len(counts) > 1:
            fewest, most = min(counts, key=counts.__getitem__), max(counts, key=counts.__getitem__)
            sentences.append(
                f"At {bits:,} bits, {fewest} runs the fewest instructions, {counts[fewest]:,}, and {most} runs "
                f"{three_digits(counts[most] / counts[fewest])}× as many."
            )
    return sentences or ["There are no two counts to compare."]


def _bars(axes: Axes, names: Sequence[str], counts: Sequence[float], colours: Sequence[str]) -> None:
    """Each bar is labelled above, so a short one can still be read on a linear scale."""
    axes.barh(range(len(names)), counts, height=0.35, color=colours)
    for i, (name, count) in enumerate(zip(names, counts, strict=True)):
        axes.annotate(
            f"{name}: {count:,.0f}",
            (0, i - 0.22),
            xytext=(3, 0),
            textcoords="offset points",
            va="bottom",
            fontsize=8,
        )
    axes.set(xlabel="instructions", xticks=[], yticks=[], ylim=(len(names) - 0.6, -0.8))


def _draw(run: Run, rows: pd.DataFrame, stages: pd.DataFrame, title: str) -> Sheet:
    rows = rows.sort_values("instructions", ascending=False)
    panels = [
        Panel(f"Measured: {bits:,} bits", {f"bits={bits}"}, rows[rows.bits == bits])
        for bits in evenly(sorted(set(rows.bits)), 5)
    ]
    if not stages.empty:
        panels.append(Panel("Published: their whole program", {"source=published"}, stages))
    sheet = Sheet(run, panels)
    for axes, (_, _, part) in sheet.panels:
        if part is stages:
            _bars(axes, list(stages.stage), list(stages.instructions), [GUIDE])
            continue
        kernels = part.kernel if part.kernel.nunique() > 1 else [""] * len(part)
        names = [
            ", ".join(filter(None, name))
            for name in zip(part.engine.map(run.title_of), part.variant, kernels, strict=True)
        ]
        _bars(axes, names, list(part.instructions), [pen_of(engine, run.engines).colour for engine in part.engine])
    note = f"{run.machine}, {run.conclusions.provenance.get('architecture')}. A count repeats exactly, so it has no "
    note += f"interval. Kernels counted: {', '.join(sorted(set(rows.kernel)))}."
    return sheet.finish(title, "A shorter bar means fewer instructions.", note if stages.empty else note + _CREDIT)


def _drawings(run: Run) -> Iterator[Drawing]:
    for experiment in run.experiments:
        rows, stages = good(run.rows(experiment)), run.table("stages")
        if rows.instructions.notna().any():
            data = pd.concat([rows] if stages.empty else [rows, stages.assign(source="published")], ignore_index=True)
            drawing = Drawing.of(run, rows, "instructions", "Instructions for {}", data, _draw, rows, stages)
            yield replace(drawing, in_place_of=experiment)


STUDY = Study(findings=instruction_findings, tables=_published_stages, figures=_drawings)
