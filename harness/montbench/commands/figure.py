"""montbench figure"""

import argparse
from pathlib import Path

from montbench.base.console import out
from montbench.base.errors import UsageError
from montbench.base.quoting import file_name
from montbench.base.wording import unknown
from montbench.commands.outputs import analysed_aside
from montbench.store.folder import RunFolder
from montbench.store.outputs import check_output, write_output
from montbench.studies import studies_of
from montbench.vocabulary.engines import ENGINES, USUAL_ENGINES
from montbench_plots.figures.paper import draw_for_paper
from montbench_plots.publish import drawings_of
from montbench_plots.run import Paper, Run


def _labels(pairs: list[str], measured: list[str]) -> dict[str, str]:
    labels = {}
    for pair in pairs:
        engine, equals, text = pair.partition("=")
        if not equals:
            raise UsageError(f"--label takes ENGINE=TEXT, such as omp:pfios=OpenMP, not {pair!r}")
        if engine not in (*ENGINES, *measured):
            raise UsageError(f"--label: {unknown('engine', engine, list(dict.fromkeys([*USUAL_ENGINES, *measured])))}")
        labels[engine] = text
    return labels


def main(arguments: argparse.Namespace) -> int:
    check_output("--out", arguments.out, map(Path, arguments.style))
    stored = RunFolder(arguments.folder).read()
    measured = [engine for experiment in stored.spec.experiment for engine in experiment.entrants]
    paper = Paper(arguments.width, frozenset(arguments.panel), _labels(arguments.label, measured))
    with analysed_aside(stored) as (folder, _):
        figures = drawings_of(Run.read(folder, paper), [study.figures for study in studies_of(stored.spec)])
        by_name = {drawing.name: drawing for drawing in figures}
        name = arguments.name if arguments.name in by_name else file_name(arguments.name)
        if name not in by_name:
            raise UsageError(unknown("figure", arguments.name, by_name))
        image, caption = draw_for_paper(by_name[name], arguments.out, arguments.style)
    write_output(arguments.out, image)
    out.print(caption)
    return 0
