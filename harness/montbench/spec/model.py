"""The keys of a spec. docs/specs.md describes them."""

import re
from collections.abc import Sequence
from typing import Annotated, Literal, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from montbench.spec.engines import (
    ENGINES,
    THREADS_ONLY,
    USUAL_ENGINES,
    alg_of,
    has_own_exponentiation,
    is_simulated,
    runtime_of,
)
from montbench.wording import unknown

MAX_BITS = 1 << 24
MAX_CORES = 65_536
MAX_NAME_BYTES = 72  # a file name holds 255, and a character may grow threefold in one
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
KERNELS = ("portable", "adx", "avx2", "ifma")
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
    "env",
)

T = TypeVar("T")
Environment = tuple[tuple[str, str], ...]


def _one_of(what: str, names: Sequence[str], suggested: Sequence[str] = ()) -> BeforeValidator:
    spelled = {name.lower(): name for name in names}

    def check(value: object) -> str:
        if not isinstance(value, str):
            raise ValueError(f'expected text in quotes, such as "{names[0]}", not {value!r}')
        if value.strip().lower() not in spelled:
            raise ValueError(unknown(what, value, suggested or names))
        return spelled[value.strip().lower()]

    return BeforeValidator(check)


def _whole(least: int, most: int) -> BeforeValidator:
    def check(value: object) -> int:
        if isinstance(value, bool) or not isinstance(value, int) or not least <= value <= most:
            raise ValueError(f"expected a whole number from {least} to {most:,}, not {value!r:.60}")
        return value

    return BeforeValidator(check)


def _word_size(value: object) -> object:
    if value not in (32, 64):
        raise ValueError(f"expected 32 or 64, not {value!r:.60}")
    return value


def _name(value: str) -> str:
    if (
        not value.strip()
        or not value.replace("\N{ZERO WIDTH JOINER}", "").isprintable()
        or len(value.encode()) > MAX_NAME_BYTES
    ):
        raise ValueError(f"a name is one line of printable text, of at most {MAX_NAME_BYTES} bytes")
    return value


def _environment(table: object) -> Environment:
    if not isinstance(table, dict):
        raise ValueError('expected a table of variables, such as { OMP_WAIT_POLICY = "active" }')
    for name, value in table.items():
        if not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII):
            raise ValueError(f"{name!r} is not the name of a variable")
        if not isinstance(value, str | int | float) or not str(value).isprintable():
            raise ValueError(f"the value of {name} must be a number or one line of text")
    return tuple(sorted((name, str(v).lower() if isinstance(v, bool) else str(v)) for name, v in table.items()))


def _as_list(value: object) -> object:
    if value == []:
        raise ValueError("the list is empty")
    return value if isinstance(value, list) else [value]


def _with_dash(value: object) -> object:
    return f"-{value}" if isinstance(value, str) and value[:1] in ("O", "o") else value


def _without_repeats(values: tuple[T, ...]) -> tuple[T, ...]:
    return tuple(dict.fromkeys(values))


# One value stands for a list of one.
Many = Annotated[tuple[T, ...], BeforeValidator(_as_list), AfterValidator(_without_repeats)]
Engine = Annotated[str, _one_of("engine", ENGINES, USUAL_ENGINES)]
Kernel = Annotated[str, _one_of("kernel", KERNELS)]
Length = Annotated[int, _whole(1, MAX_BITS)]
Bits = Annotated[int, _whole(2, MAX_BITS)]
Cores = Annotated[int, _whole(1, MAX_CORES)]
Repeats = Annotated[int, _whole(1, 10_000)]
SampleSeconds = Annotated[float, Field(ge=0, le=3600, strict=True)]
Switch = Annotated[bool, Field(strict=True)]
Level = Annotated[str, _one_of("level", ("-O3", "-O2", "-O1", "-O0", "-Os")), BeforeValidator(_with_dash)]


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
    name: Annotated[str, AfterValidator(_name)]
    op: Annotated[str, _one_of("op", OPS)] = "mul"
    bits: Many[Bits]
    cores: Many[Cores] = ()
    or_most_cores: Switch = False
    engines: Many[Engine]
    baseline: Engine = "seq:fios-mod"

    exp: Many[Annotated[str, _one_of("method", ("window", "bin", "sdr"))]] = ("window",)
    exp_bits: Many[Length] = ()
    kernel: Many[Kernel] = ()
    split: Many[Annotated[str, _one_of("split", ("product", "halves", "blocks"))]] = ("product",)
    crt: Many[Switch] = (True,)
    table: Many[Switch] = (True,)
    block: Many[Length] = ()
    batch: Many[Length] = ()
    delay_ns: Many[Annotated[int, _whole(0, 10**9)]] = ()
    platform: Many[Annotated[str, _one_of("platform", ("local", "ethernet", "infiniband"))]] = ("local",)
    word: Many[Annotated[int, BeforeValidator(_word_size)]] = (64,)
    opt: Many[Level] = ("-O3",)
    placement: Many[Annotated[str, _one_of("placement", ("compact", "spread"))]] = ("compact",)
    env: Many[Annotated[Environment, BeforeValidator(_environment)]] = ((),)

    extrapolate_from: Many[Length] = ()
    check_extrapolation: Switch = False
    profile: Switch = False
    model: Switch = False
    count_instructions: Switch = False
    launches: Repeats | None = None
    samples: Repeats | None = None
    min_time: SampleSeconds | None = None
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
    study: Annotated[str, _one_of("study", ("dissertation", "self-check", "latency", "instructions"))] | None = None
    launches: Repeats = 5
    samples: Repeats = 3
    min_time: SampleSeconds = 0.02
    seed: Annotated[int, _whole(0, (1 << 63) - 1)] = 1
    timeout: Annotated[float, Field(gt=0, le=1e7, strict=True)] | None = None
    experiment: Annotated[tuple[Experiment, ...], BeforeValidator(_as_list)]

    @model_validator(mode="after")
    def _names_differ(self) -> "Spec":
        seen = set()
        for experiment in self.experiment:
            if experiment.name.casefold() in seen:
                raise ValueError(f"two experiments are named {experiment.name!r}")
            seen.add(experiment.name.casefold())
        return self

    def named(self, name: str) -> Experiment:
        return next(experiment for experiment in self.experiment if experiment.name == name)
