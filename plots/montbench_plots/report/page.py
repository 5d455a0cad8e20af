"""report.html: one page that needs no other file, no script and no network."""

import base64
from collections.abc import Sequence
from pathlib import Path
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
    reading: str


def _figures(folder: Path, drawings: Sequence[Drawing]) -> dict[str, _Figure]:
    figures = {}
    for drawing in drawings:
        svg = base64.b64encode((folder / "figures" / f"{drawing.name}.svg").read_bytes()).decode()
        # The picture itself has the caption's other lines: its title and its note.
        reading = (folder / "figures" / f"{drawing.name}.txt").read_text(encoding="utf-8").split("\n")[1]
        figures[drawing.name] = _Figure(drawing.name, drawing.title, drawing.experiment, svg, reading)
    return figures


def _render(run: Run, folder: Path, template: str, **values: object) -> None:
    loader = jinja2.PackageLoader("montbench_plots.report", "")
    templates = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True)
    glossary = Glossary(run.conclusions.titles)
    templates.filters["linked"] = glossary.linked
    templates.globals.update(glossary=glossary, shaded=POP_FACTORS, conclusions=run.conclusions, **values)
    write_whole(folder / "report.html", templates.get_template(template).render().encode(errors="backslashreplace"))


def write_page(run: Run, folder: Path, drawings: Sequence[Drawing], undrawn: int) -> None:
    """A study's answer has no sections to carry figures, so one figure leads it."""
    answer, figures = run.conclusions.answer, _figures(folder, drawings)
    lead = figures.get(answer.figure)
    if not lead and not answer.sections:
        lead = next((figure for figure in figures.values() if figure.experiment == answer.experiment), None)
    placed = {section.figure for section in answer.sections} | {lead.name if lead else ""}
    others = [figure for name, figure in figures.items() if name not in placed]
    engines = {engine: run.title_of(engine) for engine in run.engines}
    _render(run, folder, "page.html", figures=figures, lead=lead, others=others, undrawn=undrawn, engines=engines)


def write_comparison_page(run: Run, folder: Path, drawings: Sequence[Drawing], page: ComparisonPage) -> None:
    _render(run, folder, "comparison.html", page=page, figures=_figures(folder, drawings))
