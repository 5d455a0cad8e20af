"""A paragraph of methods for a paper. Its words are in methods.j2."""

from collections.abc import Collection

import jinja2
import pandas as pd

from montbench.analysis.prose.provenance import builds_in_words
from montbench.analysis.results import Results
from montbench.analysis.statistics.estimate import CONFIDENCE
from montbench.analysis.statistics.ratio import TIE
from montbench.base.wording import listed
from montbench.machine.description import Machine
from montbench.vocabulary.engines import HYBRID, MPI, OMP
from montbench.vocabulary.point import Point


def _span(values: Collection[int]) -> str:
    return " to ".join(map(str, sorted({min(values, default=0), max(values, default=0)})))


def _version(machine: Machine) -> str:
    origins, built = [], machine.first_build("").revision
    if machine.commit:
        origins.append(str(machine.revision))
    if built.commit and built != machine.revision:
        origins.append(f"binaries from {built}")
    return f"{machine.montbench} ({'; '.join(origins)})" if origins else machine.montbench


def _way_to_talk(point: Point) -> str:
    if point.cores == 1 or point.engine.runtime not in (OMP, MPI, HYBRID):
        return ""
    if point.engine.runtime is OMP:
        return "barriers" if point.engine in ("omp:pfios-2011", "omp:pfios-naive") else "atomics"
    return "window" if point.has_window else "messages"


def methods(results: Results, summary: pd.DataFrame) -> str:
    run, good = results.run, [row for row in results.rows if row.status == "ok"]
    lines = [line for row in good for line in row.lines if line.record]
    calm_teams = summary[(summary.conditions == "calm") & (summary.cores != 1)].dropna(subset="ordinary_speedup")
    templates = jinja2.Environment(loader=jinja2.PackageLoader(__package__, ""), undefined=jinja2.StrictUndefined)
    templates.filters.update(listed=listed, span=_span, percent="{:.0%}".format)
    text = templates.get_template("methods.j2").render(
        machine=run.machine,
        version=_version(run.machine),
        builds=builds_in_words(results),
        experiments=run.spec.experiment,
        has_budget=bool(run.budget),
        good=good,
        lines=lines,
        samples=[len(line.record.samples_ns) for line in lines],
        limits=next((line.calm for line in lines if line.calm), None),
        set_aside=summary.set_aside.astype(float).mean(),
        without_waiting=None
        if calm_teams.empty
        else (calm_teams.ordinary_speedup / calm_teams.speedup).astype(float).median(),
        has_distances=results.samples.distance.notna().any(),
        ways_to_talk={_way_to_talk(row.point) for row in good},
        confidence=CONFIDENCE,
        tie=TIE - 1,
    )
    return " ".join(text.split())
