"""The table of points. It has a row for each entry of the plan, with these columns:

id, run         the row's own number, and that of its run
experiment, engine, variant, op, bits, cores, source, role, status, reason
                as in summary.csv
point, entry    the Point, and its Entry in the plan
runtime, scheme the two halves of the engine
team            its cores, or None for an engine that always has one
cpus            a name for the set of cores that it runs on
lines, profiles its lines of launches.jsonl: those that time it, and those that profile it
record          any one of its records
timed           the id of the point whose samples it has: its own, unless an earlier experiment timed the same work
fitted_from     for an extrapolated point, the ids of those that were timed in its place
baseline        the id of its baseline
labels          the parts of its variant's name, by setting. Each swept setting also has a column, with that part
"""

from collections.abc import Mapping, Sequence

import pandas as pd

from montbench.analysis.frames import Cells, table_of
from montbench.base.lists import grouped
from montbench.machine.binding import Binder
from montbench.plan.entries import Entry
from montbench.plan.schedule import wrong_own_engines
from montbench.store.folder import StoredRun
from montbench.vocabulary.point import Point
from montbench.vocabulary.records import Launch, Status

_WORST_FIRST: tuple[Status, ...] = ("wrong", "failed", "oversubscribed", "skipped")


def _status(entry: Entry, lines: Sequence[Launch], wrong_engines: Mapping[str, Launch]) -> tuple[Status, str]:
    """Returns it with its reason."""
    elsewhere = wrong_engines.get(entry.point.engine.alg.name)
    if elsewhere and not entry.skip and not any(line.status == "wrong" for line in lines):
        return "wrong", f"the engine gave a wrong answer at {elsewhere.point}"
    if not lines:
        return "skipped", entry.skip or "not launched yet"
    for status in _WORST_FIRST:
        for line in lines:
            if line.status == status:
                return status, line.reason
    return "ok", next((line.warning for line in lines if line.warning), "")


def _names(run: StoredRun, entry: Entry) -> Cells:
    point, keys = entry.point, run.spec.by_name[entry.point.experiment].swept_keys
    swept = point.settings.labels(keys)
    labels = swept
    if entry.only_feeds_fit and "exp_bits" not in keys:
        labels = point.settings.labels(["exp_bits"]) | swept
    return {
        **dict.fromkeys(keys),
        **swept,
        "labels": labels,
        "variant": " ".join(labels.values()),
        "experiment": point.experiment,
        "engine": point.engine,
        "runtime": point.engine.runtime.name,
        "scheme": point.engine.alg.title or point.engine.alg.name,
        "op": point.op,
        "bits": point.bits,
        "cores": point.cores,
        "team": point.cores if point.engine.is_parallel else None,
        "source": entry.source,
        "role": "fit" if entry.only_feeds_fit else "result",
        "point": point,
        "entry": entry,
    }


def _extrapolated(shorter: Cells, longer: Cells) -> Cells:
    cells = {"fitted_from": (shorter["timed"], longer["timed"]), "lines": longer["lines"], "record": longer["record"]}
    for status in _WORST_FIRST:
        for source in (shorter, longer):
            if source["status"] == status:
                return cells | {"status": status, "reason": source["reason"], "lines": [], "record": None}
    return cells | {"status": "ok", "reason": ""}


def _records(run: StoredRun, run_number: int, first_id: int) -> list[Cells]:
    binder, wrong_engines = Binder(run.machine), wrong_own_engines(run.launches)
    lines_of = grouped(run.launches, lambda line: line.point)
    records: list[Cells] = []
    measured: dict[Point, Cells] = {}
    for number, entry in enumerate(run.plan.entries, start=first_id):
        is_launched = entry.source != "extrapolated"
        lines = [line for line in lines_of.get(entry.timed_point, []) if is_launched and not line.profiled]
        profiles = [line for line in lines_of.get(entry.point, []) if is_launched and line.profiled]
        # A wrong answer in any launch, a profiled one too, leaves the point with no time.
        lines += [line for line in profiles if line.status == "wrong"]
        status, reason = _status(entry, lines, wrong_engines)
        cpus = ""
        if not entry.skip:
            cpus = f"{run.machine.label} {entry.point.cores} {binder.binding_of(entry.point)}"
        records.append(
            _names(run, entry)
            | {"id": number, "run": run_number, "timed": number, "cpus": cpus, "status": status, "reason": reason}
            | {"lines": lines, "profiles": profiles if all(line.status == "ok" for line in profiles) else []}
            | {"record": next((line.record for line in lines if line.record), None), "fitted_from": ()}
        )
        if is_launched:
            measured[entry.point] = records[-1]
    for cells in measured.values():
        cells["timed"] = measured.get(cells["entry"].timed_point, cells)["id"]
    for cells in records:
        entry = cells["entry"]
        if entry.source == "extrapolated" and not entry.skip:
            cells.update(_extrapolated(*(measured[entry.point.with_exponent(bits)] for bits in entry.fitted_from)))
    return records


def points_of(runs: Sequence[StoredRun]) -> pd.DataFrame:
    """The table has no baselines yet."""
    records: list[Cells] = []
    for number, run in enumerate(runs):
        records += _records(run, number, first_id=len(records))
    return table_of(records)
