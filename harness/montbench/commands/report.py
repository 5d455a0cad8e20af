"""montbench report, which is also how every run ends."""

import argparse
from pathlib import Path

from montbench.base.console import err, out
from montbench.spec.schema import Spec
from montbench.store.folder import RunFolder
from montbench.store.outputs import Outputs
from montbench.vocabulary.records import BAD


def publish(folder: RunFolder, draws: bool, in_full: bool) -> int:
    """Returns 1 if any launch failed or was wrong."""
    # Imported only now: numerical libraries start threads, and can narrow the CPUs that launches inherit.
    from montbench.commands.outputs import analysed_aside
    from montbench.commands.terminal import show_analysis

    run, outputs = folder.read(), Outputs(folder.path)
    with analysed_aside(run) as (draft, analysis):
        try:
            outputs.replace_by(draft, is_complete=False)
            if draws:
                figures = _draw(draft, run.spec)
                outputs.replace_by(draft)
        finally:  # the answer does not depend on the files
            show_analysis(analysis, in_full)
    if draws:
        for name in figures if in_full else ():
            out.print(f"Figure:  {folder.path / 'figures' / name}.png")
        out.print(f"Report:  {folder.path / 'report.html'}", style="bold")
    else:
        out.print(f"Summary: {folder.path / 'summary.csv'}")
    return int(any(launch.status in BAD for launch in run.launches))


def _draw(draft: Path, spec: Spec) -> list[str]:
    err.print("Drawing the figures")
    from montbench.studies import studies_of
    from montbench_plots.publish import draw_run

    return draw_run(draft, [study.figures for study in studies_of(spec)])


def main(arguments: argparse.Namespace) -> int:
    publish(RunFolder(arguments.folder), draws=True, in_full=arguments.full)
    return 0
