"""What a binary prints for a launch, and the line of launches.jsonl that keeps it."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Annotated, Literal

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    create_model,
    model_validator,
)

from montbench.vocabulary.point import Point
from montbench.vocabulary.settings import MAY_BE_CUT_DOWN, SETTINGS

Status = Literal["ok", "skipped", "failed", "wrong", "oversubscribed"]
BAD: tuple[Status, ...] = ("failed", "wrong")
Conditions = Literal["calm", "disturbed", "unwatched"]
Samples = Annotated[list[PositiveInt], Field(min_length=1)]
ACTIVITIES = ("computing", "waiting", "communicating", "merging", "imbalance")


def worst_of(conditions: Iterable[Conditions]) -> Conditions:
    kinds = set(conditions)
    if "disturbed" in kinds:
        return "disturbed"
    return "calm" if kinds == {"calm"} else "unwatched"


class Worker(BaseModel):
    host: str
    cpus: Annotated[list[int], Field(min_length=1)]


class TracedWorker(BaseModel):
    phases: list[str]
    events: Annotated[list[tuple[int, int, int, int, int]], Field(min_length=1)]
    """docs/formats.md describes them."""


class Trace(BaseModel):
    plain_ns: PositiveInt
    traced_ns: PositiveInt
    workers: Annotated[list[TracedWorker], Field(min_length=1)]


class Profile(BaseModel):
    samples_ns: Samples
    workers_ns: Annotated[list[dict[str, NonNegativeInt]], Field(min_length=1)]
    useful_ns: list[Annotated[list[NonNegativeInt], Field(min_length=1)]] = []
    """Each sample has the time that each worker spent computing and merging."""
    messages: NonNegativeInt | None = None
    bytes: NonNegativeInt | None = None
    """Both are those of all workers, in one sample."""
    trace: Trace | None = None


class Readings(BaseModel):
    """These are what the calibration loop saw of one sample. docs/formats.md defines the keys."""

    readings_ns: Samples
    lost: float


class Watched(BaseModel):
    attempts: PositiveInt
    waited_ns: NonNegativeInt = 0
    most_slowness: PositiveFloat
    most_lost: PositiveFloat
    samples: Annotated[list[Readings], Field(min_length=1)]

    @property
    def workers(self) -> int:
        return len(self.samples[0].readings_ns)

    @model_validator(mode="after")
    def _has_every_core(self) -> "Watched":
        if any(len(sample.readings_ns) != self.workers for sample in self.samples):
            raise ValueError("every sample has a reading from each core")
        return self


if TYPE_CHECKING:
    _WhatRan = BaseModel
else:
    _WhatRan = create_model(
        "_WhatRan", **{SETTINGS[key].recorded_as: (PositiveInt | None, None) for key in MAY_BE_CUT_DOWN}
    )


class Timing(_WhatRan):
    """This is the part of a record that the analysis reads."""

    kernel: str
    method: str = ""
    exp: str | None = None
    blinded: bool = False
    parameters: dict[str, NonNegativeInt] = Field(default_factory=dict)
    workers_used: PositiveInt
    iterations: PositiveInt
    samples_ns: Samples
    peak_memory_kb: int | None = None
    profile: Profile | None = None
    ordinary_ns: PositiveInt | None = None
    calm: Watched | None = None
    point: int | None = None
    """This is its place in a launch of several points."""
    group: int = 0
    """Within a launch, the points of one group have their n-th samples from the same turn."""
    distances_ns: tuple[tuple[PositiveInt, PositiveInt], ...] = ()
    """These are the core-to-core latencies before and after each sample of a team."""

    @model_validator(mode="after")
    def _has_every_sample_watched(self) -> "Timing":
        if self.calm and (len(self.calm.samples) != len(self.samples_ns) or not self.ordinary_ns):
            raise ValueError("a watched launch has an ordinary sample, and readings for each of the others")
        if len(self.distances_ns) not in (0, len(self.samples_ns)):
            raise ValueError("every sample has its distances")
        counts = {len(self.profile.samples_ns), len(self.profile.useful_ns)} if self.profile else {0}
        if counts - {0, len(self.samples_ns)}:
            raise ValueError("every sample has its profile")
        return self


class BenchRecord(Timing):
    model_config = ConfigDict(extra="allow")  # the settings

    schema_number: Literal[1] = Field(alias="schema")
    alg: str
    op: str
    bits: int
    workers: list[Worker]
    talks_through: tuple[str, ...] = ()
    result: Annotated[str, Field(pattern=r"^(0x)?[0-9a-fA-F]{1,16}$")]


class Parameters(BaseModel):
    """docs/formats.md defines them."""

    kernel: str
    ctu_ns: PositiveFloat
    single_ctu_ns: float
    row_ns: float
    add_ns: float
    ttu_ns: float
    message_ns: float
    barrier_ns: float
    gather_ns: float
    g_ns: float
    l_ns: float
    runtime_barrier_ns: float
    region_ns: float
    pairs_ns: list[list[PositiveInt]] = Field(default=[], exclude=True)
    calm: Watched | None = Field(default=None, exclude=True)


class ProbeRecord(Parameters):
    workers: list[Worker]


class Launch(BaseModel):
    """This is one point's part in one launch."""

    schema_number: Literal[1] = Field(alias="schema")
    point: Point
    round: int
    launch: int = 0
    """The lines of one launch have the same number."""
    profiled: bool = False
    status: Status
    reason: str = ""
    warning: str = ""
    command: str = ""
    wall_seconds: float = 0
    instructions: int | None = None
    record: Timing | None = None
    parameters: Parameters | None = None
    baseline: "Launch | None" = None
    """This is the point's baseline, as the same launch timed it."""

    @property
    def calm(self) -> Watched | None:
        record = self.record or self.parameters
        return record.calm if record else None

    @model_validator(mode="after")
    def _has_its_record(self) -> "Launch":
        if self.status in ("ok", "oversubscribed") and not (self.parameters if self.point.is_probe else self.record):
            raise ValueError("a successful launch has a record")
        return self
