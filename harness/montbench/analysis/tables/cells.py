"""The columns that many tables share, and how a table becomes CSV."""

import csv
import io
from collections.abc import Callable, Iterable

import pandas as pd

from montbench.analysis.frames import Cells, Row, table_of
from montbench.analysis.results import Results
from montbench.analysis.statistics.estimate import Estimate
from montbench.analysis.statistics.ratio import Ratio
from montbench.base.quoting import guard_cell
from montbench.spec.schema import Experiment

IDENTITY = ["experiment", "engine", "variant", "op", "bits", "cores", "source"]


def identity(row: Row) -> Cells:
    return {column: getattr(row, column) for column in IDENTITY}


def with_interval(name: str, estimate: Estimate | None) -> Cells:
    value, lo, hi, _, _ = estimate or [None] * 5
    return {name: value, f"{name}_lo": lo, f"{name}_hi": hi}


def with_range(name: str, estimate: Estimate | None) -> Cells:
    """Gives the columns for what the extreme launches would say."""
    _, _, _, least, most = estimate or [None] * 5
    return {f"{name}_min": least, f"{name}_max": most}


def circumstances(ratio: Ratio | None) -> Cells:
    """Gives the columns that say how it was measured."""
    distance = ratio.distance if ratio else None
    return {
        "conditions": ratio.conditions if ratio else None,
        "distance": distance.name if distance else "",
        "distance_ns": distance.ns if distance else None,
    }


def sources_of(rows: Iterable[Row]) -> str:
    return " and ".join(dict.fromkeys(row.source for row in rows))


def variant_of(group: Cells, experiment: Experiment) -> str:
    """Names the swept settings that a group of points has in common."""
    return " ".join(group[key] for key in experiment.swept_keys if group.get(key))


def at_each_distance(
    results: Results, records_of: Callable[[Results, Experiment, int], Iterable[Cells]]
) -> pd.DataFrame:
    """Makes a table from every experiment's records at every place. A row that no distance bears on is there once."""
    records: list[Cells] = []
    for place in results.places:
        for experiment in results.run.spec.experiment:
            records += records_of(results, experiment, place)
    return table_of(records).drop_duplicates()


def as_csv(table: pd.DataFrame) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(table.columns)
    for cells in table.to_numpy(dtype=object):
        writer.writerow([f"{cell:.9g}" if isinstance(cell, float) else guard_cell(cell) for cell in cells])
    return text.getvalue()
