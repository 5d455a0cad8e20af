"""The kinds of value in a spec, each with its limits and its message."""

import re
import shlex
from collections.abc import Sequence
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BeforeValidator, Field, PlainSerializer, PlainValidator, ValidationInfo

from montbench.base.wording import unknown
from montbench.vocabulary.engines import ENGINES, HYBRID, OWN_RUNTIMES, USUAL_ENGINES, Engine

MAX_THREADS = 1024
MAX_BITS = 1 << 24
MAX_CORES = 65_536
MAX_REPEATS = 10_000
FEWEST_LAUNCHES = 5  # for an interval, and so for a verdict
MAX_TRACED_PRODUCTS = 100
MAX_SECONDS = 10**7
MAX_NAME_BYTES = 72  # a file name holds 255, and a character may grow threefold in one
RSA_OPS = ("rsa-public", "rsa-private")
OPS = ("mul", "exp", *RSA_OPS, "prime")
WORK = {
    "mul": "one Montgomery multiplication",
    "exp": "one modular exponentiation",
    "rsa-public": "one public RSA block",
    "rsa-private": "one private RSA block",
    "prime": "one search for a prime",
}
LEVELS = ("-O3", "-O2", "-O1", "-O0", "-Os")
DEFAULT_TOOLCHAIN = "default"
# Slurm applies this to steps and not to the batch script, where the baseline and OpenMP run. So no launch gets it.
CLOCK_REQUEST = "SLURM_CPU_FREQ_REQ"
KERNELS = ("portable", "adx", "avx2", "ifma")

T = TypeVar("T")
Environment = tuple[tuple[str, str], ...]


def _chosen(value: object, what: str, names: Sequence[str], suggested: Sequence[str] = ()) -> str:
    if not isinstance(value, str):
        raise ValueError(f'expected text in quotes, such as "{names[0]}", not {value!r}')
    for name in names:
        if name.lower() == value.strip().lower():
            return name
    raise ValueError(unknown(what, value, suggested or names))


def one_of(what: str, names: Sequence[str]) -> BeforeValidator:
    return BeforeValidator(lambda value: _chosen(value, what, names))


def _declared(table: str, info: ValidationInfo) -> list[str]:
    """Returns the names of the spec's [table.NAME] tables, which the loader passes as the context."""
    return list((info.context or {}).get(table, ()))


def _engine(value: object, info: ValidationInfo) -> Engine:
    own_engines = [f"{runtime}:{name}" for name in _declared("engine", info) for runtime in OWN_RUNTIMES]
    runtime, _, alg = str(value).strip().lower().partition(":")
    if runtime == HYBRID.name and (
        f"mpi:{alg}" in own_engines or (f"mpi:{alg}" in ENGINES and f"{runtime}:{alg}" not in ENGINES)
    ):
        raise ValueError(f"only montbench's parallel schemes run on ranks of threads. Use mpi:{alg} or omp:{alg}")
    name = _chosen(value, "engine", [*ENGINES, *own_engines], [*USUAL_ENGINES, *own_engines])
    return Engine(name, (info.context or {}).get("engine"))


def _toolchain(value: object, info: ValidationInfo) -> str:
    return _chosen(value, "toolchain", [DEFAULT_TOOLCHAIN, *_declared("toolchain", info)])


def whole(least: int, most: int) -> BeforeValidator:
    def check(value: object) -> int:
        if isinstance(value, bool) or not isinstance(value, int) or not least <= value <= most:
            raise ValueError(f"expected a whole number from {least} to {most:,}, not {value!r:.60}")
        return value

    return BeforeValidator(check)


def _precision(value: object) -> float:
    if not isinstance(value, float) or not 0.001 <= value <= 0.5:
        raise ValueError(f"expected a share from 0.001 to 0.5, such as 0.03 for 3%, not {value!r:.60}")
    return value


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


def assignments(variables: Environment) -> list[str]:
    return [f"{name}={shlex.quote(value)}" for name, value in variables]


def as_list(value: object) -> list[Any]:
    if value == []:
        raise ValueError("the list is empty")
    return value if isinstance(value, list) else [value]


def _with_dash(value: object) -> object:
    return f"-{value}" if isinstance(value, str) and value[:1] in ("O", "o") else value


def _without_repeats(values: tuple[T, ...]) -> tuple[T, ...]:
    return tuple(dict.fromkeys(values))


# One value stands for a list of one.
Many = Annotated[tuple[T, ...], BeforeValidator(as_list), AfterValidator(_without_repeats)]
EngineName = Annotated[Engine, PlainValidator(_engine), PlainSerializer(str)]
ToolchainName = Annotated[str, BeforeValidator(_toolchain)]
Kernel = Annotated[str, one_of("kernel", KERNELS)]
Length = Annotated[int, whole(1, MAX_BITS)]
Delay = Annotated[int, whole(0, 10**9)]
Bits = Annotated[int, whole(2, MAX_BITS)]
Threads = Annotated[int, whole(1, MAX_THREADS)]
Cores = Annotated[int, whole(1, MAX_CORES)]
Repeats = Annotated[int, whole(1, MAX_REPEATS)]
Precision = Annotated[float, BeforeValidator(_precision)]
Seconds = Annotated[float, Field(gt=0, le=MAX_SECONDS, strict=True)]
SampleSeconds = Annotated[float, Field(ge=0, le=3600, strict=True)]
Switch = Annotated[bool, Field(strict=True)]
Level = Annotated[str, one_of("level", LEVELS), BeforeValidator(_with_dash)]
Name = Annotated[str, AfterValidator(_name)]
WordSize = Annotated[int, BeforeValidator(_word_size)]
Variables = Annotated[Environment, BeforeValidator(_environment)]
