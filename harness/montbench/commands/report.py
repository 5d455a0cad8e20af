"""montbench report, which is also how every run ends."""

import argparse

from montbench.base.console import err, out, warn
from montbench.spec.schema import Spec
from montbench.store.folder import RunFolder
from montbench.vocabulary.records import BAD


def publish(folder: RunFolder, draws: bool = True) -> int:
    """Returns 1 if any launch failed or was wrong."""
    # Imported only now: numerical libraries start threads, and can narrow the CPUs that launches inherit.
    from montbench.commands.outputs import write_analysis
    from montbench.commands.terminal import show_analysis

    run = folder.read()
    show_analysis(write_analysis(folder, run))
    if draws:
        _draw(folder, run.spec)
    else:
        out.print(f"\nSummary: {folder.path / 'summary.csv'}")
        if (folder.path / "report.html").exists():
            warn("the figures and report.html are from before this run. Redraw them with 'montbench report'")
    return int(any(launch.status in BAD for launch in run.launches))


def _draw(folder: RunFolder, spec: Spec) -> None:
    err.print("Drawing the figures")
    from montbench.studies import studies_of
    from montbench_plots.publish import draw_run

    figures = draw_run(folder.path, [study.figures for study in studies_of(spec)])
    out.print("\nFigures, each also as SVG and PDF, with its CSV:", style="bold")
    for path in figures:
        out.print(f"  {path}")
    out.print(f"Summary: {folder.path / 'summary.csv'}\nReport:  {folder.path / 'report.html'}")


def main(arguments: argparse.Namespace) -> int:
    publish(RunFolder(arguments.folder))
    return 0
