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
    """This is a table as a reader sees it. A column called Figure holds the names of figures, and links to them."""

    name: str = ""
    caption: str
    rows: list[dict[str, str]]
    """Each row has its cells by heading."""
    notes: list[str] = []
    """They go under the table, and explain its marks."""
    experiment: str = ""
    """This is set for the results of one experiment."""

    @property
    def headings(self) -> list[str]:
        """Columns that are empty throughout are left out."""
        if not self.rows:
            return []
        return [heading for heading in self.rows[0] if any(row[heading] for row in self.rows)]

    @property
    def numeric(self) -> set[str]:
        """Returns the headings of the columns that hold only counts."""
        return {name for name in self.headings if all(re.fullmatch(r"[\d,–]*", row[name]) for row in self.rows)}


class Section(BaseModel):
    """This is one of the report's questions, with its answer."""

    question: str
    paragraph: str
    figure: str = ""


class Answer(BaseModel):
    """This is what a reader is told first."""

    sentences: list[str]
    table_title: str = ""
    table: list[dict[str, str]] = []
    brief_table: Table | None = None
    """It stands in for the table where there is no room for intervals."""
    sections: list[Section] = []
    experiment: str = ""
    figure: str = ""
    """It names the figure that shows the answer, if that is not the experiment's first."""
    headline: str = ""
    """It is the title of the headline figure."""
    points: list[int] = []
    """These rows of the summary are drawn in the headline figure."""


class Conclusions(Stored, BaseModel):
    study: str | None = None
    machine: str
    machine_caveats: dict[str, str] = {}
    """They are for the figures, by the column that must exceed 1 for the caveat to bear on one."""
    baseline: str = ""
    """It is empty unless all experiments have the same."""
    gmp: str
    """It is what the run's GMP is called."""
    own_engines: list[str]
    answer: Answer = Answer(sentences=[])
    boundaries: dict[int, str] = {}
    findings: dict[str, list[str]] = {}
    """Each experiment has its own."""
    caveats: list[str] = []
    ended_by: str = ""
    ending: str = ""
    methods: str = ""
    provenance: dict[str, str] = {}
    """It describes the machine and the builds, by heading."""
    variants: dict[str, dict[str, str]] = {}
    """It gives the parts of each variant's name, by setting."""
    tables: dict[str, Table] = {}
    study_tables: list[str] = []

    @property
    def titles(self) -> Titles:
        return Titles(self.baseline, self.gmp, self.own_engines)


class ComparisonPage(BaseModel):
    """This is what `montbench compare` says, on the terminal and on its page."""

    opening: list[str]
    tables: list[Table]
    closing: list[str]
