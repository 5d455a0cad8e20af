"""A run's tables and findings, as the figures and the report need them."""

import functools
from collections.abc import Collection, Mapping
from dataclasses import dataclass

import pandas as pd

from montbench.vocabulary.conclusions import Conclusions
from montbench.vocabulary.engines import Engine
from montbench.vocabulary.values import WORK


def with_numbers(table: pd.DataFrame) -> pd.DataFrame:
    """Gives each column its own type, with NaN for a missing value, as matplotlib needs."""
    return table.mask(table.isna(), float("nan")).infer_objects()


@dataclass(frozen=True)
class Paper:
    """How a figure is wanted for a paper."""

    width: float
    """It is in inches."""
    panels: frozenset[str]
    """Each is KEY=VALUE, and a panel must have them all."""
    labels: dict[str, str]
    engines: Collection[str] = ()
    """Only these are shown, if any are named."""


@dataclass(frozen=True)
class Run:
    summary: pd.DataFrame
    tables: Mapping[str, pd.DataFrame]
    conclusions: Conclusions
    paper: Paper | None = None

    @staticmethod
    def of(
        summary: pd.DataFrame,
        launches: pd.DataFrame,
        tables: Mapping[str, pd.DataFrame],
        conclusions: Conclusions,
        paper: Paper | None = None,
    ) -> "Run":
        typed = {
            name: with_numbers(table) for name, table in {**tables, "launches": launches}.items() if not table.empty
        }
        return Run(with_numbers(summary), typed, conclusions, paper)

    @property
    def machine(self) -> str:
        return self.conclusions.machine

    @property
    def experiments(self) -> list[str]:
        return list(self.summary.experiment.unique())

    @functools.cached_property
    def engines(self) -> list[Engine]:
        return [Engine(name, dict.fromkeys(self.conclusions.own_engines)) for name in self.summary.engine.unique()]

    def title_of(self, engine: str) -> str:
        chosen = self.paper.labels.get(engine) if self.paper else None
        return chosen or self.conclusions.titles.of(engine)

    def label_of(self, engine: str) -> str:
        """Names it in a legend. Outside a paper, the engine's name stays at hand."""
        return self.title_of(engine) if self.paper else f"{self.title_of(engine)} ({engine})"

    def in_words(self, sentence: str) -> str:
        return self.conclusions.titles.in_words(sentence)

    def rows(self, experiment: str, with_model: bool = False) -> pd.DataFrame:
        """Returns all that was planned, without the short exponents that only feed a fit."""
        rows = self.summary[(self.summary.experiment == experiment) & (self.summary.role == "result")]
        return rows if with_model else rows[rows.source != "modelled"]

    def table(self, name: str, experiment: str | None = None) -> pd.DataFrame:
        """It is empty if the run has no such table."""
        table = self.tables.get(name, pd.DataFrame({"experiment": []}))
        return table if experiment is None else table[table.experiment == experiment]


def good(rows: pd.DataFrame) -> pd.DataFrame:
    return rows[rows.status == "ok"]


def title_of(run: Run, planned: pd.DataFrame, heading: str) -> str:
    """`heading` has {} for the work. The experiment is named only where an earlier one does the same work."""
    first, lengths = planned.iloc[0], set(planned.exp_bits.dropna().astype(int))
    details = []
    if planned.one_core_bits.notna().all():
        details.append("weak scaling")
    if lengths and (planned.exp_bits == planned.bits).all():
        details.append("full-length exponent")
    elif len(lengths) == 1:
        details.append(f"{lengths.pop():,}-bit exponent")
    if run.summary.experiment[run.summary.op == first.op].iloc[0] != first.experiment:
        details.append(f"experiment {first.experiment}")
    title = heading.replace("{}", WORK[first.op], 1)
    return f"{title} ({', '.join(details)})" if details else title
