"""The settings that an experiment can sweep. A field of `Settings` is a setting's only declaration: the spec's key, the
launch's flag, the check of its record, the summary's column and any figure against it all follow from that."""

import functools
import operator
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Annotated, Any, NamedTuple

from pydantic import BaseModel

from montbench.vocabulary.engines import (
    OMP,
    SMPI,
    alg_of,
    is_hybrid,
    is_parallel,
    is_peer,
    is_simulated,
    on_ranks,
    uses_transport,
)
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
    """The type of one value in a spec, with its limits."""
    default: object = None
    """In a spec. None leaves the choice to the binary."""
    flag: str = ""
    """Of the binaries. That of a switch is given where it is not at its default."""
    ops: tuple[str, ...] = OPS
    applies_to: Callable[[str], bool] = lambda engine: True
    """Any other engine is measured once, whatever the values."""
    recorded_as: str = ""
    """The key under which a launch says what it ran. That must agree with what was asked for."""
    agrees: Callable[[Any, Any], bool] = operator.eq
    unset: object = None
    """What the record must say if no value was asked for. None for anything."""
    axis: str = ""
    """With this label, a sweep also gets a figure of time against the setting."""


def at_most(asked: int, ran: int | None) -> bool:
    """A short operand may cut the value down. The summary then gives the one that ran."""
    return 0 < (ran or 0) <= asked


def _same_method(asked: str, ran: str | None) -> bool:
    """An own engine may bring its own exponentiation. The summary then says so."""
    return ran == "own" or ran in (None, asked)


def _no_higher_kernel(asked: str, ran: str) -> bool:
    return ran not in KERNELS[KERNELS.index(asked) + 1 :]


def _is_ours(engine: str) -> bool:
    return not is_peer(engine)


def _has_real_cores(engine: str) -> bool:
    return is_parallel(engine) and not is_simulated(engine)


def _choice(what: str, *names: str) -> Any:
    return Annotated[str, one_of(what, names)]


class BuildVariant(NamedTuple):
    """The settings that need binaries of their own."""

    word: int = 64
    opt: str = "-O3"
    simulated: bool = False
    toolchain: str = ""
    """Empty for the default one."""

    @property
    def main_binary(self) -> str:
        return (SMPI if self.simulated else OMP).binary

    @property
    def name(self) -> str:
        return "-".join(filter(None, [self.toolchain, f"w{self.word}{self.opt}", "smpi" * self.simulated]))

    @property
    def real(self) -> "BuildVariant":
        return self._replace(simulated=False)


class Settings(BaseModel, frozen=True):
    """One value of each. None leaves the choice to the binary, or means that the engine has no such setting."""

    exp: Annotated[
        str | None,
        Setting(_choice("method", "window", "bin", "sdr"), "window", "--exp", OPS[1:], _is_ours, "exp", _same_method),
    ] = None
    exp_bits: Annotated[int | None, Setting(Length, flag="--exp-bits", ops=("exp",), recorded_as="exp_bits")] = None
    split: Annotated[
        str | None,
        Setting(_choice("split", "product", "halves", "blocks"), "product", "--split", RSA_OPS, is_parallel, "split"),
    ] = None
    crt: Annotated[bool | None, Setting(Switch, True, "--no-crt", ("rsa-private",), recorded_as="crt")] = None
    table: Annotated[bool | None, Setting(Switch, True, "--no-table", ("prime",), recorded_as="table")] = None
    kernel: Annotated[
        str | None,
        Setting(Kernel, flag="--kernel", applies_to=_is_ours, recorded_as="kernel", agrees=_no_higher_kernel),
    ] = None
    block: Annotated[
        int | None,
        Setting(
            Length,
            flag="--block",
            applies_to=lambda engine: alg_of(engine).has_blocks,
            recorded_as="block",
            agrees=at_most,
            axis="q (columns per block)",
        ),
    ] = None
    batch: Annotated[
        int | None,
        Setting(
            Length,
            flag="--batch",
            applies_to=lambda engine: alg_of(engine).has_batches,
            recorded_as="batch",
            agrees=at_most,
            axis="words per message",
        ),
    ] = None
    delay_ns: Annotated[
        int | None,
        Setting(
            Delay,
            flag="--delay-ns",
            applies_to=uses_transport,
            recorded_as="delay_ns",
            unset=0,
            axis="extra latency (ns)",
        ),
    ] = None
    word: Annotated[int, Setting(WordSize, 64, recorded_as="word_bits")] = 64
    opt: Annotated[str, Setting(Level, "-O3")] = "-O3"
    placement: Annotated[
        str | None, Setting(_choice("placement", "compact", "spread", SMT), "compact", applies_to=_has_real_cores)
    ] = None
    platform: Annotated[
        str | None, Setting(_choice("platform", "local", "ethernet", "infiniband"), "local", applies_to=is_simulated)
    ] = None
    neighbour: Annotated[bool | None, Setting(Switch, applies_to=_has_real_cores)] = None
    toolchain: Annotated[str | None, Setting(ToolchainName)] = None
    threads_per_rank: Annotated[
        int | None,
        Setting(
            Threads,
            1,
            "--threads-per-rank",
            applies_to=is_hybrid,
            recorded_as="threads_per_rank",
            unset=1,
            axis="threads per rank",
        ),
    ] = None
    transport: Annotated[
        str | None,
        Setting(
            _choice("transport", "messages", "window"), flag="--transport", applies_to=on_ranks, recorded_as="transport"
        ),
    ] = None
    alone: Annotated[bool | None, Setting(Switch)] = None
    env: Annotated[Environment, Setting(Variables, ())] = ()
    parameters: tuple[tuple[str, int], ...] | None = None
    """The engine's own, by name. Each is a setting, whose key is PARAMETER and then its name."""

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
            if not setting.flag or (value := getattr(self, key)) is None:
                continue
            words += (
                [setting.flag] * (value != bool(setting.default))
                if isinstance(value, bool)
                else [setting.flag, str(value)]
            )
        return words + [word for name, value in self.parameters or () for word in ("--parameter", f"{name}={value}")]

    def but(self, **changes: object) -> "Settings":
        if own := {key: changes.pop(key) for key in list(changes) if key.startswith(PARAMETER)}:
            values = (self.parameters_by_key | own).items()
            changes["parameters"] = (
                tuple(sorted((k.removeprefix(PARAMETER), v) for k, v in values if v is not None)) or None
            )
        return self.model_copy(update=changes)

    def labels(self, keys: Iterable[str]) -> dict[str, str]:
        """How each of these is written in a variant's name, if it is set."""
        values = {key: value for key in keys if (value := self.get(key)) is not None}
        labels = {key: f"{name_of(key)}={str(v).lower() if isinstance(v, bool) else v}" for key, v in values.items()}
        return labels | ({"env": " ".join(self.assignments) or "env=none"} if "env" in labels else {})

    def describe(self, keys: Iterable[str]) -> str:
        return " ".join(self.labels(keys).values())


SETTINGS: dict[str, Setting] = {k: field.metadata[-1] for k, field in Settings.model_fields.items() if field.metadata}
MAY_BE_CUT_DOWN = [key for key, setting in SETTINGS.items() if setting.agrees is at_most]


def name_of(key: str) -> str:
    """For a reader. A parameter goes by its own name, unless a setting has that too."""
    return key if (name := key.removeprefix(PARAMETER)) in SETTINGS else name


def axis_of(key: str) -> str:
    """Empty unless a figure can have that setting on an axis."""
    return key.removeprefix(PARAMETER) if key.startswith(PARAMETER) else SETTINGS[key].axis if key in SETTINGS else ""


@functools.cache
def _ignored_by(engine: str) -> frozenset[str]:
    return frozenset(key for key, setting in SETTINGS.items() if not setting.applies_to(engine))


def lacked_by(engine: str, keys: Iterable[str]) -> list[str]:
    """Those of the settings that the engine does not have."""
    ignored, own = _ignored_by(engine), alg_of(engine).parameters
    return [
        key
        for key in keys
        if key in ignored or (key.startswith(PARAMETER) and own is not None and key.removeprefix(PARAMETER) not in own)
    ]
