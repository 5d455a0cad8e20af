"""findings.json: what the analysis says in words, and what the figures need beside the tables."""

import re

from pydantic import BaseModel

from montbench.base.files import Stored
from montbench.vocabulary.engines import Titles

# By their headings in the table of efficiency, where the page colours them.
POP_FACTORS = {
    "Profiled efficiency": "efficiency",
    "Computation scaling": "computation_scaling",
    "Load balance": "load_balance",
    "Communication efficiency": "communication_efficiency",
}


class Table(BaseModel):
    """As a reader sees it. A column called Figure holds the names of figures, and links to them."""

    name: str = ""
    caption: str
    rows: list[dict[str, str]]
    """Each by heading."""
    experiment: str = ""
    """If it is the results of one. The caption then has {} for its work."""

    @property
    def headings(self) -> list[str]:
        """Columns that are empty throughout are left out."""
        return [heading for first in self.rows[:1] for heading in first if any(row[heading] for row in self.rows)]

    @property
    def numeric(self) -> set[str]:
        """The headings of the columns that hold only counts."""
        return {name for name in self.headings if all(re.fullmatch(r"[\d,–]*", row[name]) for row in self.rows)}


class Race(BaseModel):
    """The engines of the answer against each other, by size, at one distance."""

    cores: int
    """The most. With several counts, each engine is on its best."""
    variants: dict[str, str]
    """By engine."""
    starts_to_pay: dict[str, tuple[int | None, int]]
    """By engine: the last size that surely gains nothing, and the first that surely gains."""
    outcomes: dict[int, str]
    """By size: the winner, "tie" or "inconclusive"."""
    distance_ns: float | None = None
    where: str = ""
    """The distance in words."""


class Answer(BaseModel):
    """What a reader is told first."""

    sentences: list[str]
    table_title: str = ""
    table: list[dict[str, str]] = []
    experiment: str = ""
    races: list[Race] = []
    figure: str = ""
    """The one that shows it, if that is not the experiment's first."""


class Conclusions(Stored):
    study: str | None
    machine: str
    machine_caveats: dict[str, str]
    """For the figures, by the column that must exceed 1 for the caveat to bear on one."""
    baseline: str
    """Empty unless all experiments have the same."""
    gmp: str
    """What the run's GMP is called."""
    own_engines: list[str]
    answer: Answer
    boundaries: dict[int, str]
    findings: dict[str, list[str]]
    """By experiment."""
    caveats: list[str]
    ended_by: str
    measuring: list[str]
    """What ended the run, and how calm the cores were."""
    methods: str
    provenance: dict[str, str]
    """The machine and the builds, by heading."""
    variants: dict[str, dict[str, str]]
    """The parts of each variant's name, by setting."""
    text_columns: list[str]
    """Those of any table that do not hold numbers."""
    tables: dict[str, Table]
    """Those that have rows."""
    study_tables: list[str]

    @property
    def titles(self) -> Titles:
        return Titles(self.baseline, self.gmp, self.own_engines)


class ComparisonPage(BaseModel):
    """What `montbench compare` says, on the terminal and on its page."""

    opening: list[str]
    sections: list[tuple[Table, list[str]]]
    """For each later run: a table and notes."""
    closing: str
