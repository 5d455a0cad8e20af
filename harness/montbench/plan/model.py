"""plan.json: every point of a run, with its launches or the reason that it has none."""

from typing import Literal

from pydantic import BaseModel, Field

from montbench.plan.point import Point

Source = Literal["measured", "extrapolated", "simulated"]


class Entry(BaseModel, frozen=True):
    point: Point
    source: Source = "measured"
    launches: int = 0
    profile_launches: int = 0
    skip: str = ""
    fitted_from: tuple[int, ...] = ()
    """For an extrapolated entry, the two exponent lengths that are measured in its place."""
    only_feeds_fit: bool = False


class Plan(BaseModel, populate_by_name=True):
    schema_number: Literal[1] = Field(default=1, alias="schema")
    entries: list[Entry]
    probes: list[Point] = []
    probe_launches: int = 0
