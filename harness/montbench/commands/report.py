"""montbench report, which is also how every run ends."""

import argparse
from pathlib import Path

from montbench.base.console import err, out, warn
from montbench.spec.schema import Spec
from montbench.store.folder import RunFolder
from montbench.vocabulary.records import BAD


def publish(folder: RunFolder, draws: bool, in_full: bool) -> int:
    """Returns 1 if any launch failed or was wrong."""
    # Imported only now: numerical libraries start threads, and can narrow the CPUs that launches inherit.
    from montbench.commands.outputs import write_analysis
    from montbench.commands.terminal import show_analysis

    run = folder.read()
    analysis = write_analysis(folder, run)
    try:
        figures = _draw(folder, run.spec) if draws else []
    finally:  # the answer does not depend on the drawing
        show_analysis(analysis, in_full)
    if draws:
        for path in figures if in_full else ():
            out.print(f"Figure:  {path}")
        out.print(f"Report:  {folder.path / 'report.html'}", style="bold")
    else:
        out.print(f"Summary: {folder.path / 'summary.csv'}")
        if (folder.path / "report.html").exists():
            warn("the figures and report.html are from before this run. Redraw them with 'montbench report'")
    return int(any(launch.status in BAD for launch in run.launches))


def _draw(folder: RunFolder, spec: Spec) -> list[Path]:
    err.print("Drawing the figures")
    from montbench.studies import studies_of
    from montbench_plots.publish import draw_run

    return draw_run(folder.path, [study.figures for study in studies_of(spec)])


def main(arguments: argparse.Namespace) -> int:
    publish(RunFolder(arguments.folder), draws=True, in_full=arguments.full)
    return 0
