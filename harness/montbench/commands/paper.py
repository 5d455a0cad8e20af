"""montbench figure and montbench table"""

import argparse
from collections.abc import Collection, Mapping
from typing import TypeVar

from montbench.analysis.results import Results
from montbench.base.console import out
from montbench.base.errors import UsageError
from montbench.base.quoting import file_name
from montbench.base.wording import unknown
from montbench.commands.outputs import analyse
from montbench.spec.schema import Spec
from montbench.store.folder import RunFolder
from montbench.store.named_output import format_of, write_output
from montbench.studies import studies_of
from montbench.vocabulary.conclusions import Table
from montbench.vocabulary.engines import ENGINE_NAME, ENGINES
from montbench_plots.figures.paper import draw_for_paper
from montbench_plots.publish import drawings_of
from montbench_plots.report.latex_table import as_latex
from montbench_plots.report.paper import as_csv, as_markdown, caption_of, label_of
from montbench_plots.run import Paper, Run

T = TypeVar("T")
_FORMATS = {"figure": ("pdf", "svg", "eps", "png"), "table": ("tex", "md", "csv")}


def _paper(arguments: argparse.Namespace, spec: Spec) -> Paper:
    measured = list(dict.fromkeys(str(engine) for experiment in spec.experiment for engine in experiment.entrants))
    labels = {}
    for pair in arguments.label:
        engine, equals, text = pair.partition("=")
        if not equals:
            raise UsageError(f"--label takes ENGINE=TEXT, such as omp:pfios=OpenMP, not {pair!r}")
        labels[engine] = text
    engines = arguments.engines.lower().replace(",", " ").split()
    for engine in (*labels, *engines):
        if engine not in ENGINES and engine not in measured:
            raise UsageError(unknown("engine", engine, measured))
    return Paper(arguments.width, frozenset(arguments.panel), labels, engines)


def _named(arguments: argparse.Namespace, offered: Mapping[str, T]) -> T:
    for name in (arguments.name, file_name(arguments.name)):
        if name in offered:
            return offered[name]
    raise UsageError(unknown(arguments.command, arguments.name, offered))


def _keep_engines(table: Table, engines: Collection[str]) -> None:
    def is_wanted(text: str) -> bool:
        name = ENGINE_NAME.search(text)
        return not name or name[0] in engines

    kept = list(filter(is_wanted, table.headings))
    table.rows = [{key: row[key] for key in kept} for row in table.rows if is_wanted(" ".join(row.values()))]
    if not ENGINE_NAME.search(str(table.rows)):
        raise UsageError(f"--engines: this table has no row or column for {' or '.join(engines)}")


def _table(arguments: argparse.Namespace, run: Run, kind: str) -> tuple[bytes, str]:
    table = _named(arguments, run.conclusions.tables)
    if run.paper and run.paper.engines:
        _keep_engines(table, run.paper.engines)
    caption = caption_of(run, table)
    if kind == "tex":
        text = as_latex(table, caption, arguments.width, label_of(run, table))
    elif kind == "md":
        text = as_markdown(table, caption)
    else:
        text = as_csv(table)
    return text.encode(), caption


def main(arguments: argparse.Namespace) -> int:
    kind = format_of(arguments.out, _FORMATS[arguments.command])
    stored = RunFolder(arguments.folder).read()
    paper = _paper(arguments, stored.spec)
    run = Run.of(*analyse(Results(stored)), paper)
    if arguments.command == "table":
        contents, caption = _table(arguments, run, kind)
    else:
        figures = drawings_of(run, [study.figures for study in studies_of(stored.spec)])
        drawing = _named(arguments, {figure.name: figure for figure in figures})
        contents, caption = draw_for_paper(drawing, kind, arguments.style)
    write_output(arguments.out, contents)
    out.print(caption)
    return 0
