"""findings.json: what the analysis says in words, and what the figures need beside the tables."""

from typing import Any

from pydantic import BaseModel

from montbench.base.files import Stored
from montbench.vocabulary.engines import Titles


class ShownTable(BaseModel):
    """How one of a study's tables is shown among the findings. Its cells appear as they are."""

    name: str
    title: str
    note: str = ""
    headings: dict[str, str]
    """Of the columns that the report shows. One called `figure` holds the name of a figure, and links to it."""
    on_terminal: tuple[str, ...] = ()
    """The columns that the terminal shows."""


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
    provenance: dict[str, Any]
    """machine.json, with no key left out."""
    variants: dict[str, dict[str, str]]
    """The parts of each variant's name, by setting."""
    text_columns: list[str]
    """Those of any table that do not hold numbers."""
    study_tables: list[ShownTable]

    @property
    def titles(self) -> Titles:
        return Titles(self.baseline, self.gmp, self.own_engines)


class ComparisonPage(BaseModel):
    """What `montbench compare` says, on the terminal and on its page."""

    opening: list[str]
    sections: list[tuple[str, list[dict[str, str]], list[str]]]
    """For each later run: a title, a table and notes."""
    closing: str
