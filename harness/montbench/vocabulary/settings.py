"""The settings that an experiment can sweep. A field of `Settings` is a setting's only declaration: the spec's key, the
launch's flag, the check of its record, the summary's column and any figure against it all follow from that."""

import functools
import operator
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Annotated, Any, NamedTuple

from pydantic import BaseModel

from montbench.vocabulary.engines import OMP, SMPI, Engine
from montbench.vocabulary.values import (
    DEFAULT_TOOLCHAIN,
    KERNELS,
    OPS,
    RSA_OPS,
    Delay,
    Environment,
    Kernel,
    Length,
    Level,
    Switch,
    Threads,
    ToolchainName,
    Variables,
    WordSize,
    assignments,
    one_of,
)

PARAMETER = "parameters."
SMT = "smt"  # the placement that gives a worker to every hardware thread of a core


@dataclass(frozen=True, eq=False)
class Setting:
    values: Any
    """This is the type of one value in a spec, with its limits."""
    default: object = None
    """A spec has this unless it says otherwise. None leaves the choice to the binary."""
    flag: str = ""
    """The binaries take the setting by this flag. That of a switch is given only where it is not at its default."""
    ops: tuple[str, ...] = OPS
    applies_to: str = "exists"
    """This trait of Engine says who has the setting. Any other engine is measured once, whatever the values."""
    recorded_as: str = ""
    """A launch says under this key what it ran, which must agree. A setting with a flag uses its own key."""
    agrees: Callable[[Any, Any], bool] = operator.eq
    unset: object = None
    """The record must say this if no value was asked for. None allows anything."""
    axis: str = ""
    """With this label, a sweep also gets a figure of time against the setting."""


def at_most(asked: int, ran: int | None) -> bool:
    """A short operand may cut the value down. The summary then gives the one that ran."""
    return 0 < (ran or 0) <= asked


def _same_method(asked: str, ran: str | None) -> bool:
    """An own engine may bring its own exponentiation. The summary then says so."""
    return ran == "own" or ran in (None, asked)


def _no_higher(asked: str, ran: str) -> bool:
    return ran not in KERNELS[KERNELS.index(asked) + 1 :]


_Method = Annotated[str, one_of("method", ("window", "bin", "sdr"))]
_Split = Annotated[str, one_of("split", ("product", "halves", "blocks"))]
_Placement = Annotated[str, one_of("placement", ("compact", "spread", SMT))]
_Platform = Annotated[str, one_of("platform", ("local", "ethernet", "infiniband"))]
_Transport = Annotated[str, one_of("transport", ("messages", "window"))]


class BuildVariant(NamedTuple):
    """These settings need binaries of their own."""

    word: int = 64
    opt: str = "-O3"
    simulated: bool = False
    toolchain: str = ""
    """It is empty for the default one."""

    @property
    def main_binary(self) -> str:
        return (SMPI if self.simulated else OMP).binary

    @property
    def name(self) -> str:
        return "-".join(filter(None, [self.toolchain, f"w{self.word}{self.opt}", "smpi" if self.simulated else ""]))

    @property
    def real(self) -> "BuildVariant":
        return self._replace(simulated=False)


class Settings(BaseModel, frozen=True):
    """This holds one value of each setting. None leaves the choice to the binary, or means that the engine has no such
    setting."""

    exp: Annotated[str | None, Setting(_Method, "window", "--exp", OPS[1:], "is_ours", agrees=_same_method)] = None
    exp_bits: Annotated[int | None, Setting(Length, flag="--exp-bits", ops=("exp",))] = None
    split: Annotated[str | None, Setting(_Split, "product", "--split", RSA_OPS, "is_parallel")] = None
    crt: Annotated[bool | None, Setting(Switch, True, "--no-crt", ("rsa-private",))] = None
    table: Annotated[bool | None, Setting(Switch, True, "--no-table", ("prime",))] = None
    kernel: Annotated[str | None, Setting(Kernel, flag="--kernel", applies_to="is_ours", agrees=_no_higher)] = None
    block: Annotated[
        int | None,
        Setting(Length, flag="--block", applies_to="alg.has_blocks", agrees=at_most, axis="q (columns per block)"),
    ] = None
    batch: Annotated[
        int | None,
        Setting(Length, flag="--batch", applies_to="alg.has_batches", agrees=at_most, axis="words per message"),
    ] = None
    delay_ns: Annotated[
        int | None, Setting(Delay, flag="--delay-ns", applies_to="uses_transport", unset=0, axis="extra latency (ns)")
    ] = None
    word: Annotated[int, Setting(WordSize, 64, recorded_as="word_bits")] = 64
    opt: Annotated[str, Setting(Level, "-O3")] = "-O3"
    placement: Annotated[str | None, Setting(_Placement, "compact", applies_to="has_real_cores")] = None
    platform: Annotated[str | None, Setting(_Platform, "local", applies_to="is_simulated")] = None
    neighbour: Annotated[bool | None, Setting(Switch, applies_to="has_real_cores")] = None
    toolchain: Annotated[str | None, Setting(ToolchainName)] = None
    threads_per_rank: Annotated[
        int | None, Setting(Threads, 1, "--threads-per-rank", applies_to="is_hybrid", unset=1, axis="threads per rank")
    ] = None
    transport: Annotated[str | None, Setting(_Transport, flag="--transport", applies_to="on_ranks")] = None
    alone: Annotated[bool | None, Setting(Switch)] = None
    env: Annotated[Environment, Setting(Variables, ())] = ()
    parameters: tuple[tuple[str, int], ...] | None = None
    """These are the engine's own, by name. Each is a setting, whose key is PARAMETER and then its name."""

    @property
    def parameters_by_key(self) -> dict[str, int]:
        return {PARAMETER + name: value for name, value in self.parameters or ()}

    @property
    def all_keys(self) -> list[str]:
        return [*SETTINGS, *self.parameters_by_key]

    def get(self, key: str) -> Any:
        return self.parameters_by_key.get(key) if key.startswith(PARAMETER) else getattr(self, key)

    @property
    def build(self) -> BuildVariant:
        toolchain = "" if self.toolchain in (None, DEFAULT_TOOLCHAIN) else str(self.toolchain)
        return BuildVariant(self.word, self.opt, self.platform is not None, toolchain)

    @property
    def assignments(self) -> list[str]:
        return assignments(self.env)

    @property
    def flags(self) -> list[str]:
        words = []
        for key, setting in SETTINGS.items():
            value = getattr(self, key)
            if not setting.flag or value is None:
                continue
            if not isinstance(value, bool):
                words += [setting.flag, str(value)]
            elif value != bool(setting.default):
                words.append(setting.flag)
        for name, value in self.parameters or ():
            words += ["--parameter", f"{name}={value}"]
        return words

    def but(self, **changes: object) -> "Settings":
        """Returns a copy with these changes. None unsets a parameter."""
        parameters = {key: changes.pop(key) for key in list(changes) if key.startswith(PARAMETER)}
        if parameters:
            merged = self.parameters_by_key | parameters
            pairs = sorted((key.removeprefix(PARAMETER), value) for key, value in merged.items() if value is not None)
            changes["parameters"] = tuple(pairs) or None
        return self.model_copy(update=changes)

    def labels(self, keys: Iterable[str]) -> dict[str, str]:
        """Returns how each of these is written in a variant's name, if it is set."""
        labels = {}
        for key in keys:
            value = self.get(key)
            if key == "env":
                labels[key] = " ".join(self.assignments) or "env=none"
            elif value is not None:
                labels[key] = f"{name_of(key)}={str(value).lower() if isinstance(value, bool) else value}"
        return labels

    def describe(self, keys: Iterable[str]) -> str:
        return " ".join(self.labels(keys).values())


_DECLARED = {key: field.metadata[-1] for key, field in Settings.model_fields.items() if field.metadata}
SETTINGS = {key: replace(setting, recorded_as=key) if setting.flag else setting for key, setting in _DECLARED.items()}
MAY_BE_CUT_DOWN = [key for key, setting in SETTINGS.items() if setting.agrees is at_most]


def name_of(key: str) -> str:
    """Returns the name that a reader sees. A parameter goes by its own name, unless a setting has that too."""
    name = key.removeprefix(PARAMETER)
    return key if name in SETTINGS else name


def axis_of(key: str) -> str:
    """Returns the label of the setting on a figure's axis, or nothing if it cannot have one."""
    if key.startswith(PARAMETER):
        return key.removeprefix(PARAMETER)
    return SETTINGS[key].axis if key in SETTINGS else ""


@functools.cache
def _ignored_by(engine: Engine) -> frozenset[str]:
    return frozenset(key for key, setting in SETTINGS.items() if not operator.attrgetter(setting.applies_to)(engine))


def lacked_by(engine: Engine, keys: Iterable[str]) -> list[str]:
    """Returns those of the settings that the engine does not have."""
    ignored, declared = _ignored_by(engine), engine.alg.parameters

    def lacks(key: str) -> bool:
        if key.startswith(PARAMETER):
            return declared is not None and key.removeprefix(PARAMETER) not in declared
        return key in ignored

    return list(filter(lacks, keys))
