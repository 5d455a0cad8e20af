"""launches.csv: a row for each point of each launch."""

from collections.abc import Iterator

import pandas as pd

from montbench.analysis.frames import Cells, Row, rows_of, table_of
from montbench.analysis.results import Results
from montbench.analysis.statistics.samples import by_launch
from montbench.analysis.tables.cells import IDENTITY, identity
from montbench.base.lists import grouped

_COLUMNS = [*IDENTITY, "round", "seconds", "status", "counted", "launch", "distance", "companion"]


def _own_records(results: Results, row: Row, timed: list[Row]) -> Iterator[Cells]:
    """A launch that met several distances is shown at that of the point's time."""
    time = results.time(row)
    shown = {launch.launch: launch for launch in timed}
    shown |= {launch.launch: launch for launch in timed if time and launch.distance == time.distance}
    for line in sorted(row.lines, key=lambda line: line.round):
        cells = {"round": line.round, "launch": line.launch, "status": line.status, "counted": False, "distance": ""}
        launch = shown.get(line.launch)
        if launch and time:
            cells["seconds"] = launch.seconds
            cells["distance"] = launch.distance.name if launch.distance else ""
            cells["counted"] = row.is_good and launch.distance == time.distance and (launch.calm or time.is_disturbed)
        yield identity(row) | cells | {"companion": False}


def launches_table(results: Results) -> pd.DataFrame:
    launches = grouped(rows_of(by_launch(results.samples)), lambda launch: (launch.point, launch.role))
    records: list[Cells] = []
    for row in results.rows:
        if row.source == "extrapolated":
            continue
        records += _own_records(results, row, launches.get((row.timed, "point"), []))
        for launch in launches.get((row.id, "companion"), []):
            cells = {"round": launch.round, "launch": launch.launch, "seconds": launch.seconds, "status": "ok"}
            records.append(identity(row) | cells | {"counted": False, "distance": "", "companion": True})
    return table_of(records, _COLUMNS)
