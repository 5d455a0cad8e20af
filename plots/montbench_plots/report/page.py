"""report.html: one page that needs no other file, no script and no network."""

import base64
import re
from collections.abc import Sequence
from typing import NamedTuple

import jinja2

from montbench.base.files import write_whole
from montbench.vocabulary.conclusions import POP_FACTORS, ComparisonPage
from montbench_plots.figures.sheet import Drawing
from montbench_plots.report.glossary import Glossary
from montbench_plots.run import Run


class _Figure(NamedTuple):
    name: str
    title: str
    experiment: str
    svg: str
    caption: str


def _figures(run: Run, drawings: Sequence[Drawing]) -> dict[str, _Figure]:
    def read(drawing: Drawing, kind: str) -> bytes:
        return (run.folder / "figures" / f"{drawing.name}.{kind}").read_bytes()

    figures, said = {}, set[str]()
    for each in drawings:  # on one page, a sentence need only be said once
        sentences = re.split(r"(?<=\.) (?=[A-Z])", read(each, "txt").decode().strip().removeprefix(f"{each.title}. "))
        caption = " ".join([f"{each.title}.", *(sentence for sentence in sentences if sentence not in said)])
        said.update(sentences)
        svg = base64.b64encode(read(each, "svg")).decode()
        figures[each.name] = _Figure(each.name, each.title, each.experiment, svg, caption)
    return figures


def _render(run: Run, template: str, **values: object) -> None:
    loader = jinja2.PackageLoader("montbench_plots.report", "")
    templates = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True)
    glossary = Glossary(run.conclusions.titles)
    templates.filters["linked"] = glossary.linked
    templates.globals.update(glossary=glossary, shaded=POP_FACTORS, conclusions=run.conclusions, **values)
    write_whole(run.folder / "report.html", templates.get_template(template).render().encode(errors="backslashreplace"))


def write_page(run: Run, drawings: Sequence[Drawing]) -> None:
    answer, figures = run.conclusions.answer, _figures(run, drawings)
    own = (figure for figure in figures.values() if figure.experiment == answer.experiment)
    lead = figures.get(answer.figure or "headline") or next(own, None)
    engines = {engine: run.title_of(engine) for engine in run.engines}
    _render(run, "page.html", figures=figures, lead=lead, tables=run.tables, engines=engines)


def write_comparison_page(run: Run, drawings: Sequence[Drawing], page: ComparisonPage) -> None:
    _render(run, "comparison.html", page=page, figures=_figures(run, drawings))
