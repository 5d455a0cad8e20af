"""The files of a run folder, as the figures and the report need them."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from montbench_plots.text import unguard_cell

_TEXT_COLUMNS = frozenset(
    (
        *("experiment", "engine", "variant", "op", "source", "status", "reason", "verdict", "baseline", "role"),
        *("exp", "split", "crt", "table", "kernel", "method", "opt", "placement", "platform"),
        *("runner_up", "against", "team", "stage", "claim", "here", "in_2011", "rule"),
        *("conditions", "tie", "neighbour", "leaning", "direction", "baseline_variant"),
    )
)


def read_table(path: Path, text_columns: frozenset[str] = _TEXT_COLUMNS) -> pd.DataFrame:
    """Text stays text, even an experiment named NA or 007."""
    table = pd.read_csv(path, dtype=str, keep_default_na=False, encoding="utf-8")
    for column in table.columns:
        is_text = column in text_columns
        table[column] = table[column].map(unguard_cell) if is_text else pd.to_numeric(table[column], errors="coerce")
    return table


@dataclass(frozen=True)
class Run:
    folder: Path
    summary: pd.DataFrame
    words: dict[str, Any]
    """findings.json"""

    @property
    def machine(self) -> dict[str, Any]:
        """machine.json as the harness has read it, with no key left out."""
        return dict(self.words["provenance"])

    @staticmethod
    def read(folder: Path) -> "Run":
        return Run(folder, read_table(folder / "summary.csv"), json.loads((folder / "findings.json").read_bytes()))

    @property
    def experiments(self) -> list[str]:
        return list(self.words["findings"])

    def rows(self, experiment: str, with_model: bool = False) -> pd.DataFrame:
        """All that was planned, without the short exponents that only feed a fit."""
        rows = self.summary[(self.summary.experiment == experiment) & (self.summary.role == "result")]
        return rows if with_model else rows[rows.source != "modelled"]

    def table(self, name: str, experiment: str | None = None) -> pd.DataFrame:
        """Empty if the run has no such table."""
        path = self.folder / "tables" / f"{name}.csv"
        table = read_table(path) if path.exists() else pd.DataFrame({"experiment": []})
        return table if experiment is None else table[table.experiment == experiment]


def good(rows: pd.DataFrame) -> pd.DataFrame:
    return rows[rows.status == "ok"]


def is_parallel(rows: pd.DataFrame) -> "pd.Series[bool]":
    return ~rows.engine.str.match("seq:|peer:|smpi:[^p]")
