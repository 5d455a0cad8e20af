"""A benchmark's targets beside what was measured."""

import itertools
from collections.abc import Iterator

import pandas as pd

from montbench.analysis.frames import Cells, Row, table_of
from montbench.analysis.results import Results
from montbench.analysis.statistics.rank import groups, rank
from montbench.analysis.statistics.ratio import Ratio
from montbench.analysis.tables.cells import IDENTITY, circumstances, identity, with_interval
from montbench.analysis.tables.summary import gmp_code
from montbench.base.wording import with_settings
from montbench.spec.schema import Experiment, Target
from montbench.vocabulary.engines import SYSTEM_GMP


def _is_named(experiment: Experiment, target: Target, row: Row) -> bool:
    sizes = [experiment.size_on(row.cores, bits) for bits in target.bits or experiment.bits]
    has_cores = not target.cores or row.team in (None, *target.cores)
    has_kernel = not target.kernel or row.point.settings.kernel in (None, *target.kernel)
    return row.engine in target.engines and row.bits in sizes and has_cores and has_kernel


def _verdict(results: Results, target: Target, speed: Ratio | None, rivals: list[Row]) -> str:
    if not speed:
        return "not measured"
    if speed.value >= target.at_least and gmp_code(results.run.machine, [row.engine for row in rivals]) == "system":
        return f"not judged against {SYSTEM_GMP}"
    outcome = "met" if speed.value >= target.at_least else "missed"
    return f"{outcome}, within the noise" if speed.exceeds(target.at_least) is None else outcome


def _records(results: Results, experiment: Experiment, target: Target, row: Row) -> Iterator[Cells]:
    """Gives one for each value of the swept settings that the rivals have, and this point lacks."""
    against = target.against or (experiment.baseline,)
    cells = identity(row) | {"against": " or ".join(against), "at_least": target.at_least}
    rivals = [
        other
        for other in results.rows_in(results.of(experiment))
        if other.engine in [engine.in_world_of(row.engine) for engine in against] and other.bits == row.bits
        if other.team in (None, row.cores if target.on_same_cores else 1)
        if all(other.labels.get(key, label) == label for key, label in row.labels.items())
        if not target.kernel or other.point.settings.kernel in (None, *target.kernel)
    ]
    for _, members in groups(rivals, experiment.swept_keys):
        speed, name = None, cells["against"]
        if len(members) == len(against):
            fastest = rank(results, results.table_with(members), "engine", [])[0].leader
            speed = results.speed(row, over=fastest)
            own_labels = [label for key, label in fastest.labels.items() if key not in row.labels]
            name = with_settings(fastest.engine, " ".join(own_labels))
        verdict = _verdict(results, target, speed, list(members))
        yield cells | {"against": name} | with_interval("speed", speed) | circumstances(speed) | {"verdict": verdict}


def _unplanned(experiment: Experiment, target: Target, planned: pd.DataFrame) -> Iterator[Cells]:
    """A target may name more cores than this machine's default counts have."""
    against = " or ".join(target.against or (experiment.baseline,))
    teams = [engine for engine in target.engines if engine.is_parallel]
    missing = sorted(set(target.cores) - set(planned.cores))
    for engine, bits, cores in itertools.product(teams, target.bits or experiment.bits, missing):
        point = [experiment.name, engine, "", experiment.op, experiment.size_on(cores, bits), cores, "measured"]
        cells = dict(zip(IDENTITY, point, strict=True)) | {"against": against, "at_least": target.at_least}
        yield cells | with_interval("speed", None) | circumstances(None) | {"verdict": "not measured"}


def targets_table(results: Results) -> pd.DataFrame:
    records: list[Cells] = []
    for experiment in results.run.spec.experiment:
        points = results.points
        planned = points[(points.experiment == experiment.name) & (points.role == "result")].drop_duplicates("point")
        for target in experiment.target:
            for row in results.rows_in(planned):
                if _is_named(experiment, target, row) and (target.cores or not row.entry.skip or not row.team):
                    records += _records(results, experiment, target, row)
            records += _unplanned(experiment, target, planned)
    return table_of(records)
