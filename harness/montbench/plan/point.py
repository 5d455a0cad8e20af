"""A point: one engine at one size on some cores, with one value of every setting."""

import itertools
import shlex
from collections.abc import Iterator
from typing import Annotated

from pydantic import BaseModel, NonNegativeInt, PositiveInt

from montbench.machine.build import Variant
from montbench.spec.engines import is_parallel, runtime_of, settings_ignored_by
from montbench.spec.model import OPS, OPS_OF_KEY, SWEPT_KEYS, Experiment
from montbench.spec.values import Engine, Environment, one_of
from montbench_plots.text import counted


class Settings(BaseModel, frozen=True):
    """None leaves the choice to the binary, or means that the engine has no such setting."""

    exp: str | None = None
    exp_bits: int | None = None
    split: str | None = None
    crt: bool | None = None
    table: bool | None = None
    kernel: str | None = None
    block: int | None = None
    batch: int | None = None
    delay_ns: int | None = None
    platform: str | None = None
    word: int = 64
    opt: str = "-O3"
    placement: str | None = None
    neighbour: bool | None = None
    env: Environment = ()

    @property
    def build(self) -> Variant:
        return Variant(self.word, self.opt, simulated=self.platform is not None)

    @property
    def assignments(self) -> list[str]:
        return [f"{name}={shlex.quote(value)}" for name, value in self.env]

    def describe(self, keys: list[str]) -> str:
        parts = [f"{key}={getattr(self, key)}" for key in keys if key != "env" and getattr(self, key) is not None]
        parts = [part.replace("=True", "=true").replace("=False", "=false") for part in parts]
        if "env" in keys:
            parts += self.assignments or ["env=none"]
        return " ".join(parts)


class Point(BaseModel, frozen=True):
    experiment: str
    engine: Engine
    op: Annotated[str, one_of("op", (*OPS, "parameters"))]
    bits: NonNegativeInt
    cores: PositiveInt
    settings: Settings

    @property
    def exponent_length(self) -> int:
        return self.settings.exp_bits or self.bits

    @property
    def is_probe(self) -> bool:
        """It measures the machine's parameters, and belongs to no experiment."""
        return self.op == "parameters"

    @property
    def blocks_at_once(self) -> int:
        return self.cores if self.settings.split == "blocks" else 1

    def with_exponent(self, bits: int) -> "Point":
        return self.model_copy(update={"settings": self.settings.model_copy(update={"exp_bits": bits})})

    def __str__(self) -> str:
        if self.is_probe:
            return f"machine parameters: {runtime_of(self.engine)}, {counted(self.cores, 'core')}"
        return f"{self.experiment}: {self.engine}, {self.bits:,} bits, {counted(self.cores, 'core')}"


def settings_of(experiment: Experiment) -> Iterator[Settings]:
    """Every combination that the experiment sweeps."""
    keys = [key for key in SWEPT_KEYS if getattr(experiment, key) and experiment.op in OPS_OF_KEY.get(key, OPS)]
    for values in itertools.product(*(getattr(experiment, key) for key in keys)):
        yield Settings(**dict(zip(keys, values, strict=True)))


def without_ignored(point: Point) -> Point:
    """Drops the settings that the engine ignores, so that the same work is the same point."""
    settings = point.settings.model_copy(update=dict.fromkeys(settings_ignored_by(point.engine)))
    return point.model_copy(update={"settings": settings})


def point_for(experiment: Experiment, engine: str, settings: Settings, bits: int, cores: int) -> Point:
    cores = cores if is_parallel(engine) else 1
    return without_ignored(
        Point(experiment=experiment.name, engine=engine, op=experiment.op, bits=bits, cores=cores, settings=settings)
    )
