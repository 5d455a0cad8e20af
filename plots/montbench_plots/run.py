"""The files of a run folder, as the figures and the report need them."""

import functools
import json
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from montbench.base.quoting import unguard_cell
from montbench.vocabulary.conclusions import Conclusions, Table
from montbench.vocabulary.engines import Engine
from montbench.vocabulary.values import WORK


def read_table(path: Path, text_columns: Collection[str]) -> pd.DataFrame:
    """Text stays text, even an experiment named NA or 007."""
    table = pd.read_csv(path, dtype=str, keep_default_na=False, encoding="utf-8")
    for column in table.columns:
        is_text = column in text_columns
        table[column] = table[column].map(unguard_cell) if is_text else pd.to_numeric(table[column], errors="coerce")
    return table


@dataclass(frozen=True)
class Paper:
    """How a figure is wanted for a paper."""

    width: float
    """In inches."""
    panels: frozenset[str]
    """KEY=VALUE, all of which a panel must have."""
    labels: dict[str, str]
    engines: Collection[str] = ()
    """The only ones to show, if any are named."""


@dataclass(frozen=True)
class Run:
    folder: Path
    summary: pd.DataFrame
    conclusions: Conclusions
    paper: Paper | None = None

    @staticmethod
    def read(folder: Path, paper: Paper | None = None) -> "Run":
        conclusions = Conclusions(**json.loads((folder / "findings.json").read_bytes()))
        return Run(folder, read_table(folder / "summary.csv", conclusions.text_columns), conclusions, paper)

    @property
    def machine(self) -> str:
        return self.conclusions.machine

    @property
    def experiments(self) -> list[str]:
        return list(self.conclusions.findings)

    @functools.cached_property
    def engines(self) -> list[Engine]:
        return [Engine(name, dict.fromkeys(self.conclusions.own_engines)) for name in self.summary.engine.unique()]

    @functools.cached_property
    def tables(self) -> dict[str, Table]:
        """With their captions complete."""
        tables = {name: table.model_copy() for name, table in self.conclusions.tables.items()}
        for table in (table for table in tables.values() if table.experiment):
            table.caption = title_of(self, self.summary[self.summary.experiment == table.experiment], table.caption)
        return tables

    def title_of(self, engine: str) -> str:
        own = self.paper.labels.get(engine) if self.paper else None
        return own or self.conclusions.titles.of(engine)

    def label_of(self, engine: str) -> str:
        """For a legend. Outside a paper, the engine's name stays at hand."""
        return self.title_of(engine) if self.paper else f"{self.title_of(engine)} ({engine})"

    def in_a_sentence(self, engine: str) -> str:
        return self.title_of(engine) if self.paper and engine in self.paper.labels else self.in_words(engine)

    def in_words(self, sentence: str) -> str:
        return self.conclusions.titles.in_words(sentence)

    def launches(self, experiment: str) -> pd.DataFrame:
        table = read_table(self.folder / "launches.csv", self.conclusions.text_columns)
        return table[table.experiment == experiment]

    def rows(self, experiment: str, with_model: bool = False) -> pd.DataFrame:
        """All that was planned, without the short exponents that only feed a fit."""
        rows = self.summary[(self.summary.experiment == experiment) & (self.summary.role == "result")]
        return rows if with_model else rows[rows.source != "modelled"]

    def table(self, name: str, experiment: str | None = None) -> pd.DataFrame:
        """Empty if the run has no such table."""
        path = self.folder / "tables" / f"{name}.csv"
        table = read_table(path, self.conclusions.text_columns) if path.exists() else pd.DataFrame({"experiment": []})
        return table if experiment is None else table[table.experiment == experiment]


def good(rows: pd.DataFrame) -> pd.DataFrame:
    return rows[rows.status == "ok"]


def parallel_rows(rows: pd.DataFrame) -> "pd.Series[bool]":
    return rows.parallel == "True"


def title_of(run: Run, planned: pd.DataFrame, heading: str) -> str:
    """`heading` has {} for the work. The experiment is named only where an earlier one does the same work."""
    first, lengths = planned.iloc[0], set(planned.exp_bits.dropna().astype(int))
    details = ["weak scaling"] * bool(planned.one_core_bits.notna().all())
    if lengths and (planned.exp_bits == planned.bits).all():
        details.append("full-length exponent")
    elif len(lengths) == 1:
        details.append(f"{lengths.pop():,}-bit exponent")
    if run.summary.experiment[run.summary.op == first.op].iloc[0] != first.experiment:
        details.append(f"experiment {first.experiment}")
    return heading.replace("{}", WORK[first.op], 1) + f" ({', '.join(details)})" * bool(details)
