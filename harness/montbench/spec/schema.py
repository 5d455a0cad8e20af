"""The keys of a spec. docs/specs.md describes them."""

import functools
import itertools
import math
from collections.abc import Collection, Iterable, Iterator
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import BeforeValidator, Field, PrivateAttr, ValidationInfo, create_model, field_validator, model_validator

from montbench.base.resources import study_names
from montbench.base.wording import unknown
from montbench.spec.tables import OwnEngines, Table, Toolchains
from montbench.vocabulary.engines import PEER, SEQ, Algorithm, Engine
from montbench.vocabulary.point import Point, without_ignored
from montbench.vocabulary.settings import PARAMETER, SETTINGS, BuildVariant, Settings
from montbench.vocabulary.values import (
    MAX_BITS,
    MAX_TRACED_PRODUCTS,
    OPS,
    RSA_OPS,
    Bits,
    Cores,
    EngineName,
    Kernel,
    Length,
    Many,
    Name,
    Precision,
    Repeats,
    SampleSeconds,
    Seconds,
    Switch,
    as_list,
    one_of,
    whole,
)

_OPS_OF_KEY = {key: setting.ops for key, setting in SETTINGS.items()} | {
    "extrapolate_from": ("exp",),
    "model": ("mul", "exp"),
    "trace": ("mul",),
}


class Target(Table):
    """A benchmark should reach this speed, as a multiple of the fastest engine in `against`."""

    engines: Many[EngineName]
    at_least: Annotated[float, Field(gt=0, strict=True)]
    against: Many[EngineName] = ()
    on_same_cores: Switch = False
    """Without this, the engines in `against` have one core."""
    kernel: Many[Kernel] = ()
    bits: Many[Bits] = ()
    cores: Many[Cores] = ()


class Traced(Table):
    """This says which points get a timeline."""

    bits: Bits = 8192
    """The experiment's nearest size stands for it."""
    cores: Many[Cores] = (2, 3, 4)
    products: Annotated[int, whole(1, MAX_TRACED_PRODUCTS)] = 2


class Override(Table):
    """This holds what --cores and --bits put in every experiment."""

    cores: Many[Cores] = ()
    bits: Many[Bits] = ()


class _Work(Table):
    name: Name
    op: Annotated[str, one_of("op", OPS)] = "mul"
    bits: Many[Bits]
    cores: Many[Cores] = ()
    or_most_cores: Switch = False
    engines: Many[EngineName]
    baseline: EngineName = Field(default=Engine("seq:fios-mod"), validate_default=True)


if TYPE_CHECKING:
    _Swept = _Work
else:  # a list of values for each setting
    _lists = {key: (Many[s.values], () if s.default is None else (s.default,)) for key, s in SETTINGS.items()}
    _Swept = create_model("_Swept", __base__=_Work, **_lists)


def _check_parameter(name: str, values: Iterable[int], algs: Collection[Algorithm]) -> None:
    declared = dict.fromkeys(key for alg in algs for key in alg.parameters or ())
    if not declared:
        raise ValueError("no engine of this experiment declares any")
    if name not in declared:
        raise ValueError(unknown("parameter", name, declared))
    for alg, value in itertools.product(algs, values):
        limits = (alg.parameters or {}).get(name)
        if limits and not limits.least <= value <= limits.most:
            raise ValueError(f"{alg.name} takes {name} from {limits.least:,} to {limits.most:,}, not {value:,}")


class Experiment(_Swept):
    parameters: dict[str, Many[Annotated[int, whole(0, (1 << 63) - 1)]]] = Field(default_factory=dict)
    scaling: Annotated[str, one_of("scaling", ("strong", "weak"))] = "strong"
    extrapolate_from: Many[Length] = ()
    check_extrapolation: Switch = False
    profile: Switch = False
    profile_up_to: Bits = MAX_BITS
    trace: Traced | None = None
    model: Switch = False
    count_instructions: Switch = False
    launches: Repeats | None = None
    precision: Precision | None = None
    samples: Repeats | None = None
    min_time: SampleSeconds | None = None
    sampling_time: Seconds | None = None
    target: Many[Target] = ()
    _levels: dict[str, str] = PrivateAttr(default_factory=dict)
    """These are the optimisation levels of the toolchains that name their own."""

    @model_validator(mode="after")
    def _keys_suit_the_op(self) -> "Experiment":
        for key in sorted(self.model_fields_set & _OPS_OF_KEY.keys()):
            if self.op not in _OPS_OF_KEY[key]:
                raise ValueError(f'{key} needs op = "{_OPS_OF_KEY[key][0]}"')
        least, most = (512, 32_768) if self.op in RSA_OPS else (3 if self.op == "prime" else 2, MAX_BITS)
        if not least <= min(self.bits) <= max(self.bits) <= most:
            raise ValueError(f"{self.op} takes bits from {least} to {most:,}")
        return self

    @model_validator(mode="after")
    def _can_extrapolate(self) -> "Experiment":
        if not self.extrapolate_from and not self.check_extrapolation:
            return self
        if len(self.extrapolate_from) != 2:
            raise ValueError("extrapolate_from needs two different exponent lengths, such as [16, 256]")
        if "window" in self.values_of("exp") or any(engine.is_peer for engine in self.entrants):
            raise ValueError(
                'extrapolate_from needs exp = "bin" or "sdr" and no peer: a window has no fixed cost per bit'
            )
        if any(engine.is_simulated for engine in self.entrants):
            raise ValueError("a simulated time cannot also be extrapolated")
        return self

    @model_validator(mode="after")
    def _keys_suit_the_engines(self) -> "Experiment":
        if self.count_instructions and not {engine.runtime for engine in self.entrants} <= {SEQ, PEER}:
            raise ValueError(
                "instructions are counted for seq and peer engines only: a waiting worker's count means nothing"
            )
        undelayable = [engine for engine in self.engines if engine.alg.style == "forking" or engine.is_simulated]
        if any(self.values_of("delay_ns")) and undelayable:
            raise ValueError(f"delay_ns delays the real messages of a team, and cannot slow {undelayable[0]}")
        if self.values_of("threads_per_rank") != (1,) and not any(engine.is_hybrid for engine in self.engines):
            raise ValueError("threads_per_rank needs an engine such as hybrid:pfios or hybrid:pshs")
        if self.baseline.is_simulated and not all(engine.is_simulated for engine in self.engines):
            raise ValueError("a measured time cannot have a simulated baseline")
        if self.values_of("toolchain") and any(engine.is_simulated for engine in self.entrants):
            raise ValueError("smpicc builds every simulated engine, so it cannot have a toolchain")
        return self

    @model_validator(mode="after")
    def _measures_its_targets(self) -> "Experiment":
        for target in self.target:
            absent = [
                *(set(target.engines + target.against) - set(self.entrants)),
                *(set(target.kernel) - set(self.values_of("kernel"))),
                *(set(target.bits) - set(self.bits)),
                *(set(target.cores) - {1, *(self.cores or target.cores)}),
            ]
            if absent:
                raise ValueError(f"a target names {absent[0]}, which this experiment does not measure")
        return self

    @field_validator("parameters")
    @classmethod
    def _engines_have_them(cls, swept: dict[str, tuple[int, ...]], info: ValidationInfo) -> dict[str, tuple[int, ...]]:
        algs = [engine.alg for engine in (*info.data.get("engines", ()), info.data.get("baseline")) if engine]
        if any(alg.parameters is None for alg in algs):  # the spec is checked again once that engine is compiled
            return swept
        for name, values in swept.items():
            _check_parameter(name, values, algs)
        return swept

    @model_validator(mode="after")
    def _can_scale_weakly(self) -> "Experiment":
        if not self.is_weak:
            return self
        if self.op != "mul":
            raise ValueError('weak scaling needs op = "mul"')
        if not self.teams:
            raise ValueError("weak scaling needs a parallel engine")
        for engine in self.engines:
            growth = engine.alg.growth
            if engine == self.baseline:
                continue
            if not growth:
                raise ValueError(
                    f"weak scaling needs work that grows as a power of the size, and that of {engine} does not"
                )
            if growth != self.growth:
                raise ValueError(
                    f"the work of {engine} grows as the size to the power {growth:g}, and another engine's to "
                    f"{self.growth:g}. Weak scaling needs an experiment for each"
                )
        largest = self.size_on(max(self.cores, default=1), max(self.bits))
        if largest > MAX_BITS:
            raise ValueError(f"weak scaling would grow the size to {largest:,} bits, and the limit is {MAX_BITS:,}")
        return self

    @property
    def is_weak(self) -> bool:
        return self.scaling == "weak"

    @property
    def growth(self) -> float:
        """The work of its parallel engines grows as the size to this power."""
        return next(filter(None, (name.alg.growth for name in self.teams)), 2)

    def size_on(self, cores: int, bits: int) -> int:
        """Returns what one of its `bits` comes to on so many cores. Under weak scaling, the work of each core stays the
        same."""
        return round(bits * cores ** (1 / self.growth)) if self.is_weak else bits

    def sizes_on(self, cores: int) -> list[int]:
        return [self.size_on(cores, bits) for bits in sorted(self.bits)]

    def sizes_and_cores(self, counts: Iterable[int]) -> list[tuple[int, int]]:
        return [(self.size_on(cores, bits), cores) for bits, cores in itertools.product(sorted(self.bits), counts)]

    def origin_of(self, point: Point) -> Point | None:
        """Returns the point on one core that a team's has grown from, under weak scaling."""
        if not self.is_weak or point.engine not in self.engines or not point.engine.is_parallel:
            return None
        sizes = (bits for bits in self.bits if self.size_on(point.cores, bits) == point.bits)
        return next((point.on_one_core.model_copy(update={"bits": bits}) for bits in sizes), None)

    def traced_products(self, point: Point) -> int:
        """Returns 0 if the point gets no timeline."""
        asked = self.trace
        if not asked or point.cores not in asked.cores or not point.engine.is_parallel:
            return 0
        nearest = min(self.sizes_on(point.cores), key=lambda bits: abs(math.log(bits / asked.bits)))
        return asked.products if point.bits == nearest else 0

    @property
    def entrants(self) -> tuple[Engine, ...]:
        return *self.engines, self.baseline

    @property
    def teams(self) -> list[Engine]:
        """These are its parallel engines."""
        return [engine for engine in self.engines if engine.is_parallel]

    def values_of(self, setting: str) -> tuple[Any, ...]:
        is_parameter = setting.startswith(PARAMETER)
        return self.parameters[setting.removeprefix(PARAMETER)] if is_parameter else tuple(getattr(self, setting))

    @property
    def setting_keys(self) -> list[str]:
        return [*SETTINGS, *(PARAMETER + name for name in self.parameters)]

    @property
    def swept_keys(self) -> list[str]:
        return [key for key in self.setting_keys if len(self.values_of(key)) > 1]

    @property
    def sweeps_splits(self) -> bool:
        return "threads_per_rank" in self.swept_keys and any(engine.is_hybrid for engine in self.engines)

    def _with_level(self, settings: Settings) -> Settings:
        level = self._levels.get(settings.build.toolchain)
        return settings.but(opt=level) if level else settings

    @property
    def builds(self) -> list[BuildVariant]:
        choices = itertools.product(self.values_of("toolchain") or [None], *map(self.values_of, ("word", "opt")))
        return [self._with_level(Settings(toolchain=name, word=word, opt=opt)).build for name, word, opt in choices]

    def variants(self) -> Iterator[Settings]:
        """Yields every combination of settings that it sweeps."""
        keys = [key for key in self.setting_keys if self.values_of(key) and self.op in _OPS_OF_KEY.get(key, OPS)]
        for values in itertools.product(*map(self.values_of, keys)):
            yield self._with_level(Settings().but(**dict(zip(keys, values, strict=True))))

    def point(self, engine: Engine, settings: Settings, bits: int, cores: int) -> Point:
        cores = cores if engine.is_parallel else 1
        return without_ignored(
            Point(experiment=self.name, engine=engine, op=self.op, bits=bits, cores=cores, settings=settings)
        )


def _with_override(experiment: Any, keys: dict[str, list[int]]) -> Any:
    """Changes an experiment as it was typed. A target is kept where it is still measured."""
    if not isinstance(experiment, dict):
        return experiment
    changed: dict[str, Any] = {key: value for key, value in experiment.items() if key != "target"} | keys
    if "cores" in keys:
        changed["or_most_cores"] = False
    if "target" not in experiment:
        return changed
    for target in as_list(experiment["target"]):
        named = [key for key in keys if isinstance(target, dict) and key in target]
        kept = {key: [value for value in as_list(target[key]) if value in keys[key]] for key in named}
        if all(kept.values()):
            changed.setdefault("target", []).append(target | kept if kept else target)
    return changed


class Spec(Table):
    schema_number: Literal[1] = Field(default=1, alias="schema")
    study: Annotated[str, one_of("study", study_names())] | None = None
    launches: Repeats = 5
    precision: Precision | None = None
    budget: Seconds | None = None
    budget_per_doubling: Seconds | None = None
    strict_budget: Switch = False
    calm: Switch = True
    tuned_gmp: Switch = False
    nodes: Cores = 1
    samples: Repeats = 3
    min_time: SampleSeconds = 0.02
    sampling_time: Seconds | None = None
    seed: Annotated[int, whole(0, (1 << 63) - 1)] = 1
    timeout: Seconds | None = None
    engine: OwnEngines = Field(default_factory=dict)
    toolchain: Toolchains = Field(default_factory=dict)
    override: Override = Override()
    experiment: Annotated[tuple[Experiment, ...], BeforeValidator(as_list)]

    @field_validator("experiment", mode="before")
    @classmethod
    def _overridden(cls, given: Any, info: ValidationInfo) -> Any:
        keys = {key: list(values) for key, values in info.data.get("override", ()) if values}
        return [_with_override(experiment, keys) for experiment in as_list(given)] if keys else given

    @model_validator(mode="after")
    def _names_differ(self) -> "Spec":
        seen = set()
        for experiment in self.experiment:
            if experiment.name.casefold() in seen:
                raise ValueError(f"two experiments are named {experiment.name!r}")
            seen.add(experiment.name.casefold())
        return self

    @model_validator(mode="after")
    def _has_one_source_of_levels(self) -> "Spec":
        for experiment in self.experiment:
            for name in experiment.values_of("toolchain"):
                level = self.toolchain[name].level if name in self.toolchain else ""
                if level:
                    if "opt" in experiment.model_fields_set:
                        raise ValueError(f"toolchain {name} has {level}, so {experiment.name!r} cannot also set `opt`")
                    experiment._levels[name] = level
        return self

    @property
    def own_engines(self) -> list[str]:
        """These are the names of the user's own engines that it measures."""
        return list(dict.fromkeys(name.alg.name for e in self.experiment for name in e.entrants if name.is_own))

    @property
    def studies(self) -> list[str]:
        """These are the study that it names, and the studies whose kind of work it has."""
        implied = {"instructions" for e in self.experiment if e.count_instructions}
        implied |= {"hybrid" for e in self.experiment if e.sweeps_splits}
        implied |= {"rsa" for e in self.experiment if e.op in RSA_OPS}
        return [name for name in study_names() if name in {self.study, *implied}]

    def with_only(self, names: Collection[str]) -> "Spec":
        kept = {name: experiment for name, experiment in self.by_name.items() if name in names}
        return self.model_copy(update={"experiment": tuple(kept.values()), "by_name": kept})

    @functools.cached_property
    def by_name(self) -> dict[str, Experiment]:
        return {experiment.name: experiment for experiment in self.experiment}
