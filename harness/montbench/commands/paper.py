"""montbench figure and montbench table"""

import argparse
from collections.abc import Mapping
from typing import TypeVar

from montbench.analysis.results import Results
from montbench.base.console import out
from montbench.base.errors import UsageError
from montbench.base.quoting import file_name
from montbench.base.wording import unknown
from montbench.commands.outputs import analyse
from montbench.spec.schema import Spec
from montbench.store.folder import RunFolder
from montbench.store.named_output import check_output, write_output
from montbench.studies import studies_of
from montbench.vocabulary.engines import ENGINE_NAME, ENGINES
from montbench_plots.figures.paper import draw_for_paper
from montbench_plots.publish import drawings_of
from montbench_plots.report.paper import as_csv, as_latex, as_markdown, caption_of, label_of
from montbench_plots.run import Paper, Run

T = TypeVar("T")
_SUFFIXES = {"figure": (".pdf", ".svg", ".eps", ".png"), "table": (".tex", ".md", ".csv")}


def _paper(arguments: argparse.Namespace, spec: Spec) -> Paper:
    measured = list(dict.fromkeys(str(engine) for experiment in spec.experiment for engine in experiment.entrants))
    for pair in (pair for pair in arguments.label if "=" not in pair):
        raise UsageError(f"--label takes ENGINE=TEXT, such as omp:pfios=OpenMP, not {pair!r}")
    labels = dict(pair.split("=", 1) for pair in arguments.label)
    engines = arguments.engines.lower().replace(",", " ").split()
    for engine in (engine for engine in (*labels, *engines) if engine not in (*ENGINES, *measured)):
        raise UsageError(unknown("engine", engine, measured))
    return Paper(arguments.width, frozenset(arguments.panel), labels, engines)


def _named(arguments: argparse.Namespace, offered: Mapping[str, T]) -> T:
    if found := offered.get(arguments.name) or offered.get(file_name(arguments.name)):
        return found
    raise UsageError(unknown(arguments.command, arguments.name, offered))


def _table(arguments: argparse.Namespace, run: Run) -> tuple[bytes, str]:
    table = _named(arguments, run.conclusions.tables)
    if run.paper and (wanted := set(run.paper.engines)):

        def is_wanted(text: str) -> bool:
            return not (name := ENGINE_NAME.search(text)) or name[0] in wanted

        kept = list(filter(is_wanted, table.headings))
        table.rows = [{key: row[key] for key in kept} for row in table.rows if is_wanted(" ".join(row.values()))]
        if not ENGINE_NAME.search(str(table.rows)):
            raise UsageError(f"--engines: this table has no row or column for {' or '.join(run.paper.engines)}")
    caption = caption_of(run, table)
    writers = {
        ".tex": lambda: as_latex(table, caption, arguments.width, label_of(run, table)),
        ".md": lambda: as_markdown(table, caption),
        ".csv": lambda: as_csv(table),
    }
    if not (writer := writers.get(arguments.out.suffix.lower())):
        raise UsageError(f"--out: {arguments.out} must end in one of {', '.join(writers)}")
    return writer().encode(), caption


def main(arguments: argparse.Namespace) -> int:
    check_output("--out", arguments.out, _SUFFIXES[arguments.command])
    stored = RunFolder(arguments.folder).read()
    paper = _paper(arguments, stored.spec)
    run = Run.of(*analyse(Results(stored)), paper)
    if arguments.command == "table":
        contents, caption = _table(arguments, run)
    else:
        figures = drawings_of(run, [study.figures for study in studies_of(stored.spec)])
        drawing = _named(arguments, {figure.name: figure for figure in figures})
        contents, caption = draw_for_paper(drawing, arguments.out, arguments.style)
    write_output(arguments.out, contents)
    out.print(caption)
    return 0
