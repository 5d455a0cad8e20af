"""Several runs in the same figures, and their page."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from montbench.base.quoting import file_name
from montbench.base.wording import listed
from montbench.vocabulary.conclusions import ComparisonPage
from montbench_plots.figures.classroom import class_drawings
from montbench_plots.figures.scaling import scaling_drawings
from montbench_plots.figures.sheet import Drawing
from montbench_plots.publish import save_all
from montbench_plots.report.page import write_comparison_page
from montbench_plots.run import Run, read_table


def _merged(folder: Path, runs: dict[str, Run], names_in_a: dict[str, dict[str, str]]) -> Run:
    """One run whose rows say in `run` where they come from, under the first run's names for the experiments."""
    frames = [
        run.summary.assign(run=letter, experiment=run.summary.experiment.map(names_in_a[letter]))
        for letter, run in runs.items()
    ]
    summary = pd.concat(frames, ignore_index=True).dropna(subset="experiment")
    every = [run.conclusions for run in runs.values()]
    gmps = [(letter, run.conclusions.gmp) for letter, run in runs.items()]
    merged = {
        "machine": "; ".join(f"{letter}: {run.machine}" for letter, run in runs.items()),
        "gmp": gmps[0][1] if len({gmp for _, gmp in gmps}) == 1 else listed([f"{gmp} in {x}" for x, gmp in gmps]),
        "variants": {name: parts for each in every for name, parts in each.variants.items()},
        "machine_caveats": {
            key: f"In one or more runs: {said}" for each in every for key, said in each.machine_caveats.items()
        },
        "boundaries": every[0].boundaries if all(each.boundaries == every[0].boundaries for each in every) else {},
    }
    return Run(folder, summary[summary.source != "modelled"], every[0].model_copy(update=merged))


def _drawings(run: Run) -> Iterator[Drawing]:
    """Speedups over different baselines cannot be compared, so only the times of such runs are drawn."""
    for experiment in run.experiments:
        rows = run.rows(experiment)
        kinds = ("time", "speedup") if rows.baseline.nunique() == 1 else ("time",)
        wanted = {f"{file_name(experiment)}-{kind}{axis}" for kind in kinds for axis in ("", "-by-size")}
        if rows.run.nunique() > 1:
            yield from (drawing for drawing in scaling_drawings(run, experiment) if drawing.name in wanted)


def draw_comparison(
    folder: Path, analysed: dict[str, Path], names_in_a: dict[str, dict[str, str]], page: ComparisonPage
) -> None:
    run = _merged(folder, {letter: Run.read(path) for letter, path in analysed.items()}, names_in_a)
    drawings = list(_drawings(run))
    save_all(drawings, folder / "figures")
    write_comparison_page(run, drawings, page)


def draw_class(folder: Path, first_analysed: Path, page: ComparisonPage) -> None:
    """From the folder's comparison.csv, which has every run's summary."""
    known = Run.read(first_analysed).conclusions
    summary = read_table(folder / "comparison.csv", [*known.text_columns, "run", "machine", "cpu"])
    gmp = known.gmp if summary.gmp_code[summary.gmp_code != ""].nunique() < 2 else "GMP, of several builds"
    run = Run(folder, summary, known.model_copy(update={"machine": page.opening[0], "gmp": gmp}))
    drawings = [drawing for experiment in summary.experiment.unique() for drawing in class_drawings(run, experiment)]
    save_all(drawings, folder / "figures")
    write_comparison_page(run, drawings, page)
