"""findings.json: what the analysis says in words, and what the figures need beside the tables."""

from typing import Any, Literal

from pydantic import BaseModel, Field


class ShownTable(BaseModel):
    """How one of a study's tables is shown among the findings. Its cells appear as they are."""

    name: str
    title: str
    note: str = ""
    headings: dict[str, str]
    """Of the columns that the report shows."""
    on_terminal: tuple[str, ...] = ()
    """The columns that the terminal shows."""


class Conclusions(BaseModel):
    schema_number: Literal[1] = Field(default=1, alias="schema")
    study: str | None
    machine: str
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
