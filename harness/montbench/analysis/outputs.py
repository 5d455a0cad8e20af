"""Writes all that is derived from the launches: summary.csv, tables/*.csv and findings.json."""

import csv
import io
import json
from collections.abc import Sequence
from dataclasses import dataclass

from montbench.analysis.chen_schaumont import chen_schaumont_rows
from montbench.analysis.claims import claim_rows
from montbench.analysis.contests import contest_rows, crossover_rows
from montbench.analysis.factors import factor_rows
from montbench.analysis.instructions import instruction_findings, published_stages
from montbench.analysis.methods import calm_in_words, caveats, methods
from montbench.analysis.modelled import Predictor, model_findings, modelled_rows, parameter_rows
from montbench.analysis.precision import ending
from montbench.analysis.profiles import profile_rows
from montbench.analysis.results import Results, Row
from montbench.analysis.rsa import rsa_findings
from montbench.analysis.self_check import self_check_findings
from montbench.analysis.sentences import findings
from montbench.analysis.simulated import simulation_findings, simulation_rows
from montbench.analysis.summary import COLUMNS, summary_row
from montbench.analysis.targets import target_rows
from montbench.resources import PUBLISHED
from montbench.spec.model import Experiment
from montbench.store.folder import RunFolder
from montbench.store.records import BAD
from montbench_plots.text import guard_cell


@dataclass(frozen=True)
class Analysis:
    summary: list[Row]
    tables: dict[str, list[Row]]
    findings: dict[str, list[str]]
    caveats: list[str]
    ended_by: str
    measuring: list[str]
    """What ended the run, and how calm the cores were."""
    has_bad_launch: bool


def as_csv(rows: Sequence[Row], columns: Sequence[str] = ()) -> str:
    text = io.StringIO()
    writer = csv.DictWriter(text, columns or list(rows[0]), lineterminator="\n")
    writer.writeheader()
    for row in rows:
        writer.writerow({key: f"{v:.9g}" if isinstance(v, float) else guard_cell(v) for key, v in row.items()})
    return text.getvalue()


def _findings(results: Results, experiment: Experiment) -> list[str]:
    if experiment.count_instructions:
        return instruction_findings(results, experiment)
    if experiment.op.startswith("rsa") and (advice := rsa_findings(results, experiment)):
        return advice
    return (self_check_findings if results.run.spec.study == "self-check" else findings)(results, experiment)


def analyse(results: Results) -> Analysis:
    spec = results.run.spec
    makers = {"contests": contest_rows, "crossovers": crossover_rows, "factors": factor_rows, "targets": target_rows}
    tables = {name: [row for e in spec.experiment for row in make(results, e)] for name, make in makers.items()}
    tables["profiles"] = list(profile_rows(results))
    tables["claims"] = claim_rows(results) if spec.study == "dissertation" else []
    predictor = Predictor(results)
    tables["parameters"] = list(parameter_rows(predictor))
    simulated = {e.name: list(simulation_rows(predictor, e)) for e in spec.experiment}
    tables["simulation"] = [row for rows in simulated.values() for row in rows]
    tables["chen-schaumont"] = list(chen_schaumont_rows()) if spec.study == "latency" else []
    tables["stages"] = list(published_stages()) if spec.study == "instructions" else []
    modelled = [row for e in spec.experiment if e.model for row in modelled_rows(predictor, e)]
    ended_by, how_it_ended = ending(results)
    return Analysis(
        [summary_row(results, result) for result in results] + modelled,
        tables,
        {
            e.name: [
                *_findings(results, e),
                *simulation_findings(results, e, simulated[e.name]),
                *model_findings(predictor, e),
            ]
            for e in spec.experiment
        },
        caveats(results),
        ended_by,
        list(filter(None, [how_it_ended, calm_in_words(results)])),
        any(launch.status in BAD for launch in results.run.launches),
    )


def write_analysis(folder: RunFolder) -> Analysis:
    run = folder.read()
    results = Results(run)
    analysis = analyse(results)
    folder.write("summary.csv", as_csv(analysis.summary, COLUMNS))
    for name, rows in analysis.tables.items():
        if rows:
            folder.write(f"tables/{name}.csv", as_csv(rows))
        else:
            (folder.path / "tables" / f"{name}.csv").unlink(missing_ok=True)
    if run.spec.study == "dissertation":
        folder.write("tables/khalifa-2011.csv", (PUBLISHED / "khalifa-2011.csv").read_text(encoding="utf-8"))
    first, *others = run.machine.hosts
    hosts = [first, *(host.model_copy(update={"cpus": []}) for host in others)]
    in_words = {
        "schema": 1,
        "study": run.spec.study,
        "machine": run.machine.label,
        "boundaries": results.seating.boundaries(),
        "findings": analysis.findings,
        "caveats": analysis.caveats,
        "ended_by": analysis.ended_by,
        "measuring": analysis.measuring,
        "methods": methods(results),
        "provenance": run.machine.model_copy(update={"hosts": hosts}).model_dump(exclude_none=True),
    }
    folder.write("findings.json", json.dumps(in_words, indent=1) + "\n")
    return analysis
