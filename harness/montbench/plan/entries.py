"""plan.json: every point of a run, with its launches or the reason that it has none."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field, model_validator

from montbench.base.files import Stored
from montbench.vocabulary.point import Point

Source = Literal["measured", "extrapolated", "simulated"]


class Entry(BaseModel, frozen=True):
    point: Point
    source: Source = "measured"
    launches: int = 0
    profile_launches: int = 0
    skip: str = ""
    fitted_from: tuple[int, ...] = ()
    """An extrapolated entry is fitted from these two exponent lengths, which are measured in its place."""
    only_feeds_fit: bool = False
    timed_in: str | None = None
    """This earlier experiment asks for the same work. Its launches then serve both."""

    @property
    def timed_point(self) -> Point:
        """Returns the point that its launches name."""
        return self.point.model_copy(update={"experiment": self.timed_in}) if self.timed_in else self.point


class Plan(Stored):
    entries: Annotated[list[Entry], Field(min_length=1)]
    probes: list[Point] = Field(default=[])
    probe_launches: int = 0
    spec: str = ""
    """The plan was made from this text, whatever becomes of spec.toml."""

    @model_validator(mode="after")
    def _has_what_it_extrapolates_from(self) -> "Plan":
        measured = {entry.point for entry in self.entries if entry.source != "extrapolated"}
        for entry in self.entries:
            terms = {entry.point.with_exponent(bits) for bits in entry.fitted_from}
            if entry.source == "extrapolated" and not entry.skip and not (len(terms) == 2 and terms <= measured):
                raise ValueError(f"it lacks the points from which to extrapolate {entry.point}")
        return self
