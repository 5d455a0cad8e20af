"""montbench report, which is also how every run ends."""

import argparse
import tempfile
from pathlib import Path

from montbench.base.console import err, out
from montbench.store.folder import RunFolder
from montbench.store.outputs import Outputs


def publish(folder: RunFolder, draws: bool, in_full: bool, all_figures: bool = False) -> int:
    """Returns 1 if any launch failed or was wrong."""
    # Imported only now: numerical libraries start threads, and can narrow the CPUs that launches inherit.
    from montbench.commands.outputs import write_analysis
    from montbench.commands.terminal import show_analysis

    run, outputs, figures = folder.read(), Outputs(folder.path), []
    with tempfile.TemporaryDirectory() as draft:
        analysis = write_analysis(RunFolder(Path(draft)), run)
        try:
            outputs.replace_by(Path(draft), is_complete=False)
            if draws:
                from montbench.studies import studies_of
                from montbench_plots.publish import draw_run
                from montbench_plots.run import Run

                err.print("Drawing the figures")
                of_studies = [study.figures for study in studies_of(run.spec)]
                figures = draw_run(Run.of(*analysis), Path(draft), of_studies, all_figures)
                outputs.replace_by(Path(draft))
        finally:  # the answer does not depend on the files
            show_analysis(analysis.summary, analysis.conclusions, in_full)
    if in_full:
        for name in figures:
            out.print(f"Figure:  {folder.path / 'figures' / name}.png")
    if draws:
        out.print(f"Report:  {folder.path / 'report.html'}", style="bold")
    else:
        out.print(f"Summary: {folder.path / 'summary.csv'}")
    return 1 if run.bad_lines else 0


def main(arguments: argparse.Namespace) -> int:
    publish(RunFolder(arguments.folder), draws=True, in_full=arguments.full, all_figures=arguments.all_figures)
    return 0
