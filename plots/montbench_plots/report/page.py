"""report.html: one page that needs no other file, no script and no network."""

import base64
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import jinja2

from montbench.base.files import write_whole
from montbench.base.revision import Revision
from montbench.vocabulary.conclusions import ComparisonPage
from montbench_plots.figures.sheet import Drawing
from montbench_plots.report.glossary import Glossary
from montbench_plots.report.tables import SHADED_HEADINGS, Table, table_of_cells
from montbench_plots.run import Run

_TOPOLOGY = {"sockets": "socket", "NUMA domains": "numa", "cores": "core", "hardware threads": "number"}


def _revision(record: dict[str, Any]) -> Revision:
    return Revision(record["commit"], record.get("modified"))


def _toolchain_facts(record: dict[str, Any], whose: str) -> dict[str, str]:
    return {
        **{f"Library: {name}{whose}": version for name, version in record["libraries"].items()},
        f"Library files{whose}": ", ".join(record["library_files"].values()),
        **{f"Launcher for {where}{whose}": command for where, command in record["launchers"].items()},
    }


def _machine_facts(run: Run) -> dict[str, str]:
    machine = run.conclusions.provenance
    host = machine["hosts"][0]
    cpus = host["cpus"]
    counts = {name: len({cpu[key] for cpu in cpus}) for name, key in _TOPOLOGY.items()}
    facts = {
        "Machine": run.machine,
        "Hosts": ", ".join(dict.fromkeys(each["name"] for each in machine["hosts"])),
        "Each host": ", ".join(f"{name}: {count}" for name, count in counts.items()),
        "Instruction sets": ", ".join(host["kernels"]),
        "System": f"{host['system']} {host['release']} {host['architecture']}",
        "Governor": host["governor"] or "not exposed",
        "CPU quota": f"{host['cpu_quota']:g} cores" if host.get("cpu_quota") else "",
        "Load at the start": f"{host['load']:.2f}",
        "Started": machine["date"],
        "Slurm job": machine.get("job_id", ""),
        "montbench": f"{machine['montbench']}, from {_revision(machine)}",
        **_toolchain_facts(machine, ""),
        "Environment": " ".join(f"{name}={value}" for name, value in machine["environment"].items()),
    }
    for name, toolchain in machine["toolchains"].items():
        facts |= _toolchain_facts(toolchain, f", toolchain {name}")
    for name, own in machine["own_engines"].items():
        files = ", ".join(f"{path} {digest[:12]}" for path, digest in (own["sources"] | own["library_files"]).items())
        facts[f"Engine {name}"] = "; ".join([*own["commands"].values(), f"SHA-256: {files}"])
    for name, build in machine["builds"].items():
        hashes = ", ".join(f"{binary} {digest[:12]}" for binary, digest in build["sha256"].items())
        linking = f"linked with {build['linked_with']}" if build["linked_with"] else ""
        parts = [build["compiler"], build["command"] or build["flags"], linking, f"SHA-256: {hashes}"]
        parts += [f"from {_revision(build)}"] * bool(build["commit"])
        facts[f"Build {name}"] = "; ".join(filter(None, parts))
    return {name: value for name, value in facts.items() if value}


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
    templates.globals.update(glossary=glossary, shaded=SHADED_HEADINGS, conclusions=run.conclusions, **values)
    write_whole(run.folder / "report.html", templates.get_template(template).render().encode())


def write_page(run: Run, drawings: Sequence[Drawing], tables: dict[str, Table]) -> None:
    answer, figures = run.conclusions.answer, _figures(run, drawings)
    own = (figure for figure in figures.values() if figure.experiment == answer.experiment)
    _render(
        run,
        "page.html",
        date=run.conclusions.provenance["date"][:10],
        figures=figures,
        lead=figures.get(answer.figure or "headline") or next(own, None),
        tables={name: table for name, table in tables.items() if table.rows},
        study_tables=[table.name for table in run.conclusions.study_tables],
        engines={engine: run.title_of(engine) for engine in run.summary.engine},
        machine=_machine_facts(run),
    )


def write_comparison_page(run: Run, drawings: Sequence[Drawing], page: ComparisonPage) -> None:
    sections = [(table_of_cells(title, cells), notes) for title, cells, notes in page.sections]
    _render(run, "comparison.html", page=page, sections=sections, figures=_figures(run, drawings))
