"""The named tables of a spec: [engine.NAME] and [toolchain.NAME]. docs/research.md describes them."""

import re
import shlex
from collections.abc import Iterable
from typing import Annotated

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, model_validator

from montbench.vocabulary.engines import ALG_NAME
from montbench.vocabulary.values import DEFAULT_TOOLCHAIN, LEVELS

# setup/binaries.mk overrides these, so a label that named one would not be what ran.
_INEXACT = re.compile(
    r"-Ofast|-f(fast-math|unsafe-math-optimizations|associative-math|reciprocal-math|finite-math-only)"
    r"|-f?fp-(model=fast.*|contract=(fast|on))"
)


class Table(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


def _words(value: object) -> str:
    text = " ".join(value) if isinstance(value, list) and all(isinstance(item, str) for item in value) else value
    if not isinstance(text, str) or not "".join(text.split()).isprintable():
        raise ValueError(f"expected text in quotes, as you would type it in a shell, not {value!r:.60}")
    try:
        shlex.split(text)
    except ValueError as error:
        raise ValueError(f"{str(error).lower()} in {text!r:.60}") from None
    return text.strip()


Words = Annotated[str, BeforeValidator(_words)]


def level_in(flags: Iterable[str]) -> str:
    """Returns the optimisation level that holds, if the flags name any."""
    level = ""
    for flag in flags:
        if _INEXACT.fullmatch(flag):
            raise ValueError(f"{flag} would be overridden, since the transform needs exact floating point")
        level = flag if flag.startswith("-O") else level
    if level and level not in LEVELS:
        raise ValueError(f"{level} is not one of the levels {', '.join(LEVELS)}")
    return level


class Toolchain(Table):
    cc: Words = ""
    cflags: Words = ""
    ldflags: Words = ""
    mpicc: Words = ""
    launcher: Words = ""

    @property
    def level(self) -> str:
        """It takes the place of `opt`."""
        return level_in(shlex.split(f"{self.cc} {self.cflags}"))

    @model_validator(mode="after")
    def _has_a_known_level(self) -> "Toolchain":
        _ = self.level
        return self


def _without_level(libs: str) -> str:
    for flag in shlex.split(libs):
        if flag.startswith("-O"):
            raise ValueError(f"{flag} would make the results name a level that did not run. Use the experiment's `opt`")
    return libs


def _path(text: str) -> str:
    if not text.strip() or not text.isprintable():
        raise ValueError('expected the name of a C file, such as "mine.c"')
    return text.strip()


class OwnEngine(Table):
    source: Annotated[str, AfterValidator(_path)]
    libs: Annotated[Words, AfterValidator(_without_level)] = ""


def own_engine_name(name: str) -> str:
    if not ALG_NAME.fullmatch(name):
        raise ValueError(
            f"an engine's name is up to 40 letters and digits, with any - and _ between them, not {name!r:.60}"
        )
    return name


def _toolchain_name(name: str) -> str:
    if name == DEFAULT_TOOLCHAIN:
        raise ValueError(f"{name!r} is the toolchain that `make` finds. Give this one another name")
    if not re.fullmatch(r"[a-z0-9][a-z0-9_.+-]{0,39}", name):
        raise ValueError(f"a toolchain's name is up to 40 letters, digits and -_.+, not {name!r:.60}")
    return name


OwnEngines = dict[Annotated[str, AfterValidator(own_engine_name)], OwnEngine]
Toolchains = dict[Annotated[str, AfterValidator(_toolchain_name)], Toolchain]
