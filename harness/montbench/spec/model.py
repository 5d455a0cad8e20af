"""The keys of a spec. docs/specs.md describes them."""

import functools
from collections.abc import Collection
from typing import Annotated, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from montbench.spec.engines import (
    THREADS_ONLY,
    alg_of,
    has_own_exponentiation,
    is_simulated,
    runtime_of,
)
from montbench.spec.values import (
    MAX_BITS,
    Bits,
    Cores,
    Engine,
    Kernel,
    Length,
    Level,
    Many,
    Name,
    Precision,
    Repeats,
    SampleSeconds,
    Seconds,
    Switch,
    Variables,
    WordSize,
    as_list,
    one_of,
    whole,
)

OPS = ("mul", "exp", "rsa-public", "rsa-private", "prime")
OPS_OF_KEY = {
    "exp": OPS[1:],
    "exp_bits": ("exp",),
    "extrapolate_from": ("exp",),
    "split": ("rsa-public", "rsa-private"),
    "crt": ("rsa-private",),
    "table": ("prime",),
    "model": ("mul", "exp"),
}
SWEPT_KEYS = (
    "exp",
    "exp_bits",
    "split",
    "crt",
    "table",
    "kernel",
    "block",
    "batch",
    "delay_ns",
    "word",
    "opt",
    "placement",
    "platform",
    "neighbour",
    "env",
)


class Table(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Target(Table):
    """A speed that a benchmark should reach, as a multiple of the fastest engine in `against`."""

    engines: Many[Engine]
    at_least: Annotated[float, Field(gt=0, strict=True)]
    against: Many[Engine] = ()
    kernel: Many[Kernel] = ()
    bits: Many[Bits] = ()
    cores: Many[Cores] = ()


class Experiment(Table):
    name: Name
    op: Annotated[str, one_of("op", OPS)] = "mul"
    bits: Many[Bits]
    cores: Many[Cores] = ()
    or_most_cores: Switch = False
    engines: Many[Engine]
    baseline: Engine = "seq:fios-mod"

    exp: Many[Annotated[str, one_of("method", ("window", "bin", "sdr"))]] = ("window",)
    exp_bits: Many[Length] = ()
    kernel: Many[Kernel] = ()
    split: Many[Annotated[str, one_of("split", ("product", "halves", "blocks"))]] = ("product",)
    crt: Many[Switch] = (True,)
    table: Many[Switch] = (True,)
    block: Many[Length] = ()
    batch: Many[Length] = ()
    delay_ns: Many[Annotated[int, whole(0, 10**9)]] = ()
    platform: Many[Annotated[str, one_of("platform", ("local", "ethernet", "infiniband"))]] = ("local",)
    word: Many[WordSize] = (64,)
    opt: Many[Level] = ("-O3",)
    placement: Many[Annotated[str, one_of("placement", ("compact", "spread"))]] = ("compact",)
    neighbour: Many[Switch] = ()
    env: Many[Variables] = ((),)

    extrapolate_from: Many[Length] = ()
    check_extrapolation: Switch = False
    profile: Switch = False
    model: Switch = False
    count_instructions: Switch = False
    launches: Repeats | None = None
    precision: Precision | None = None
    samples: Repeats | None = None
    min_time: SampleSeconds | None = None
    sampling_time: Seconds | None = None
    target: Many[Target] = ()

    @model_validator(mode="after")
    def _keys_agree(self) -> "Experiment":
        for key in sorted(self.model_fields_set & OPS_OF_KEY.keys()):
            if self.op not in OPS_OF_KEY[key]:
                raise ValueError(f'{key} needs op = "{OPS_OF_KEY[key][0]}"')
        least, most = (512, 32_768) if self.op.startswith("rsa") else (3 if self.op == "prime" else 2, MAX_BITS)
        if not least <= min(self.bits) <= max(self.bits) <= most:
            raise ValueError(f"{self.op} takes bits from {least} to {most:,}")
        if self.count_instructions and any(
            runtime_of(name) not in ("seq", "peer") for name in (*self.engines, self.baseline)
        ):
            raise ValueError(
                "instructions are counted for seq and peer engines only: a waiting worker's count means nothing"
            )
        if len(self.extrapolate_from) not in (0, 2) or (self.check_extrapolation and not self.extrapolate_from):
            raise ValueError("extrapolate_from needs two different exponent lengths, such as [16, 256]")
        chooses_windows = "window" in self.exp or any(map(has_own_exponentiation, (*self.engines, self.baseline)))
        if self.extrapolate_from and chooses_windows:
            raise ValueError(
                'extrapolate_from needs exp = "bin" or "sdr" and no peer: a window has no fixed cost a bit'
            )
        undelayable = [name for name in self.engines if alg_of(name) in THREADS_ONLY or is_simulated(name)]
        if any(self.delay_ns) and undelayable:
            raise ValueError(f"delay_ns works on the real links of pfios and pshs, and not on {undelayable[0]}")
        if self.extrapolate_from and any(map(is_simulated, (*self.engines, self.baseline))):
            raise ValueError("a simulated time cannot also be extrapolated")
        if is_simulated(self.baseline) and not all(map(is_simulated, self.engines)):
            raise ValueError("a measured time cannot have a simulated baseline")
        for target in self.target:
            absent = [
                *(set(target.engines + target.against) - {*self.engines, self.baseline}),
                *(set(target.kernel) - set(self.kernel)),
                *(set(target.bits) - set(self.bits)),
                *(set(target.cores) - {1, *(self.cores or target.cores)}),
            ]
            if absent:
                raise ValueError(f"a target names {absent[0]}, which this experiment does not measure")
        return self

    @property
    def swept_keys(self) -> list[str]:
        return [key for key in SWEPT_KEYS if len(getattr(self, key)) > 1]


class Spec(Table):
    schema_number: Literal[1] = Field(default=1, alias="schema")
    study: Annotated[str, one_of("study", ("dissertation", "self-check", "latency", "instructions"))] | None = None
    launches: Repeats = 5
    precision: Precision | None = None
    budget: Seconds | None = None
    calm: Switch = True
    nodes: Cores = 1
    samples: Repeats = 3
    min_time: SampleSeconds = 0.02
    sampling_time: Seconds | None = None
    seed: Annotated[int, whole(0, (1 << 63) - 1)] = 1
    timeout: Seconds | None = None
    experiment: Annotated[tuple[Experiment, ...], BeforeValidator(as_list)]

    @model_validator(mode="after")
    def _names_differ(self) -> "Spec":
        seen = set()
        for experiment in self.experiment:
            if experiment.name.casefold() in seen:
                raise ValueError(f"two experiments are named {experiment.name!r}")
            seen.add(experiment.name.casefold())
        return self

    def with_only(self, names: Collection[str]) -> "Spec":
        kept = {name: experiment for name, experiment in self.by_name.items() if name in names}
        return self.model_copy(update={"experiment": tuple(kept.values()), "by_name": kept})

    @functools.cached_property
    def by_name(self) -> dict[str, Experiment]:
        return {experiment.name: experiment for experiment in self.experiment}
