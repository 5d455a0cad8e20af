"""How the analysis makes and reads its DataFrames. A cell holds a plain Python value, or None if it has no value."""

from collections.abc import Iterable, Mapping
from types import SimpleNamespace
from typing import Any

import pandas as pd

Row = Any
"""One row of a table, with its columns as attributes."""
Cells = dict[str, Any]


def table_of(records: Iterable[Mapping[str, object]], columns: list[str] | None = None) -> pd.DataFrame:
    table = pd.DataFrame(list(records), columns=columns, dtype=object)
    return table.where(table.notna(), None)


def rows_of(table: pd.DataFrame) -> list[Row]:
    names = list(table.columns)
    return [SimpleNamespace(**dict(zip(names, cells, strict=True))) for cells in table.to_numpy(dtype=object)]
