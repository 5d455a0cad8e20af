"""report.html: one page that needs no other file, no script and no network."""

import base64
from collections.abc import Sequence

import jinja2

from montbench.base.files import write_whole
from montbench_plots.figures.sheet import Drawing
from montbench_plots.report.tables import NUMERIC_HEADINGS, Table
from montbench_plots.run import Run

_TOPOLOGY = {"sockets": "socket", "NUMA domains": "numa", "cores": "core", "hardware threads": "number"}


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
        **{f"Library: {name}": version for name, version in machine["libraries"].items()},
        **{f"Launcher for {where}": command for where, command in machine["launchers"].items()},
        "Environment": " ".join(f"{name}={value}" for name, value in machine["environment"].items()),
    }
    for name, build in machine["builds"].items():
        hashes = ", ".join(f"{binary} {digest[:12]}" for binary, digest in build["sha256"].items())
        linking = f"linked with {build['linked_with']}" if build["linked_with"] else ""
        parts = [build["compiler"], build["command"] or build["flags"], linking, f"SHA-256: {hashes}"]
        facts[f"Build {name}"] = "; ".join(filter(None, parts))
    return {name: value for name, value in facts.items() if value}


def write_page(run: Run, drawings: Sequence[Drawing], tables: dict[str, Table]) -> None:
    def embedded(drawing: Drawing) -> str:
        return base64.b64encode((run.folder / "figures" / f"{drawing.name}.svg").read_bytes()).decode()

    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("montbench_plots.report", ""), autoescape=True, trim_blocks=True, lstrip_blocks=True
    )
    page = templates.get_template("page.html").render(
        conclusions=run.conclusions,
        leading=[*(table.name for table in run.conclusions.study_tables), "targets"],
        date=run.conclusions.provenance["date"][:10],
        figures=[(drawing, embedded(drawing)) for drawing in drawings],
        tables={name: table for name, table in tables.items() if table.rows},
        numeric=NUMERIC_HEADINGS,
        machine=_machine_facts(run),
    )
    write_whole(run.folder / "report.html", page.encode())
