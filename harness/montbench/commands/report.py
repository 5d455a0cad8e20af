"""montbench report, which is also how every run ends."""

import argparse

from montbench.console import err, out, warn
from montbench.store.folder import RunFolder


def publish(folder: RunFolder, draws: bool = True) -> int:
    """Returns 1 if any launch failed or was wrong."""
    # Imported only now: numerical libraries start threads, and can narrow the CPUs that launches inherit.
    from montbench.analysis.outputs import write_analysis
    from montbench.commands.tables import show_analysis

    analysis = write_analysis(folder)
    show_analysis(analysis)
    if draws:
        _draw(folder)
    else:
        out.print(f"\nSummary: {folder.path / 'summary.csv'}")
        if (folder.path / "report.html").exists():
            warn("the figures and report.html are from before this run. Redraw them with 'montbench report'")
    return int(analysis.has_bad_launch)


def _draw(folder: RunFolder) -> None:
    err.print("Drawing the figures")
    from montbench_plots.publish import draw_run

    figures = draw_run(folder.path)
    out.print("\nFigures, each also as SVG and PDF, with its CSV:", style="bold")
    for path in figures:
        out.print(f"  {path}")
    out.print(f"Summary: {folder.path / 'summary.csv'}\nReport:  {folder.path / 'report.html'}")


def main(arguments: argparse.Namespace) -> int:
    publish(RunFolder(arguments.folder))
    return 0
