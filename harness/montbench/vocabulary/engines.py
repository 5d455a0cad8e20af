"""The engines and their traits. An engine is an algorithm on a runtime, and its name is RUNTIME:ALG.

An algorithm that is not listed here is a user's own, and so is one whose name is an OwnName. What its source declares
is kept in machine.json, so that a stored run can be read without its code.
"""

import functools
import math
import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from pydantic import BaseModel


class Runtime(NamedTuple):
    name: str
    binary: str
    title: str
    """What a reader sees, with {} for the algorithm's."""


OMP = Runtime("omp", "omp_pfios", "{} on OpenMP")
MPI = Runtime("mpi", "mpi_pshs", "{} on MPI")
SEQ = Runtime("seq", "omp_pfios", "sequential {}")
PEER = Runtime("peer", "peers", "{}")
SMPI = Runtime("smpi", "mpi_pshs", "{} on simulated MPI")
HYBRID = Runtime("hybrid", "mpi_pshs", "{} on MPI with threads")
RUNTIMES = {runtime.name: runtime for runtime in (OMP, MPI, SEQ, PEER, SMPI, HYBRID)}

GMP = "peer:gmp"
# Any build of GMP but montbench's own may be far slower than GMP at its best, however it looks.
SYSTEM_GMP, TUNED_GMP = "the system's GMP", "GMP built for this CPU"


class Product(NamedTuple):
    """One product of s words on p workers."""

    s: int
    p: int
    kernel: str | None
    block: int | None
    batch: int | None

    @property
    def quadratic(self) -> float:
        return 2 * self.s * self.s + 20 * self.s

    def by_transform(self, constant: float) -> float:
        return min(self.quadratic, constant * self.s * math.log2(self.s + 1))

    @property
    def ring_messages(self) -> float:
        carries = 2 * self.s / self.block if self.block else 0
        return 4 * self.p + self.s / (self.batch or 16) + carries if self.p > 1 else 0


class Parameter(BaseModel, frozen=True):
    """One of an engine's own."""

    preset: int
    least: int
    most: int


class Declared(BaseModel):
    """What an engine's source says of it, as the binaries' `machine` command prints that."""

    uses_team: bool
    has_power: bool
    growth: float | None = None
    workers: tuple[int, ...] | None = None
    parameters: dict[str, Parameter] = {}


@dataclass(frozen=True)
class Algorithm:
    name: str
    style: Literal["sequential", "spmd", "forking", "peer", "own"]
    """As its engine_style in common/engine/engine.h. A peer is another library."""
    work: Callable[[Product], float] = lambda x: x.quadratic
    """Roughly how many word products it costs. This and the next only set estimates and time limits."""
    messages: Callable[[Product], float] | None = None
    """How many its workers pass, if they always share the work."""
    has_blocks: bool = False
    has_batches: bool = False
    may_leave_idle: bool = False
    """It uses only as many workers as a short operand can keep busy."""
    growth: float | None = 2
    """A product's work grows as its size to this power. None if it follows no such law."""
    workers: tuple[int, ...] | None = None
    """The counts that it takes. None for any."""
    parameters: Mapping[str, Parameter] | None = field(default_factory=dict)
    """None for an own engine that is yet to be compiled."""
    most_rsa_bits: float = math.inf
    title: str = ""
    """What a reader sees, if that is not its name."""


_REDUCTION = {"reduction": Parameter(preset=0, least=0, most=2)}
ALGORITHMS = (
    Algorithm("pfios", "spmd", messages=lambda x: x.ring_messages, has_batches=True, title="pFIOS"),
    Algorithm(
        "pshs",
        "spmd",
        lambda x: x.quadratic + (40 * x.s * x.s // x.block if x.block else 0),
        lambda x: x.ring_messages,
        has_blocks=True,
        has_batches=True,
        title="pSHS",
    ),
    Algorithm(
        "bipartite",
        "spmd",
        messages=lambda x: x.p - 1,
        workers=(1, 2),
        parameters={
            "cut": Parameter(preset=50, least=0, most=100),
            "entries": Parameter(preset=64, least=2, most=4096),
        },
    ),
    Algorithm(
        "fold",
        "spmd",
        lambda x: x.quadratic + 20 * x.s * x.p,
        lambda x: 3 * math.ceil(math.log2(x.p)),
        parameters={"table_kb": Parameter(preset=1024, least=0, most=1 << 20)},
    ),
    Algorithm(
        "ntt",
        "spmd",
        lambda x: x._replace(s=max(x.s, 32)).by_transform(40),
        lambda x: 7 * (x.p - 1),
        may_leave_idle=True,
        parameters=_REDUCTION,
        growth=None,
        title="transform",
    ),
    Algorithm("pfios-naive", "forking", messages=lambda x: 3 * x.s * math.log2(x.p + 1), title="naive pFIOS"),
    Algorithm("pfios-2011", "forking", messages=lambda x: x.ring_messages, title="2011 pFIOS"),
    Algorithm("auto", "forking", lambda x: x.by_transform(40), growth=None, parameters=_REDUCTION),
    Algorithm("sos", "sequential", title="SOS"),
    Algorithm("cios", "sequential", title="CIOS"),
    Algorithm("fios", "sequential", lambda x: x.quadratic * (3 if x.kernel == "portable" else 1), title="FIOS"),
    Algorithm("fios-mod", "sequential", title="modified FIOS"),
    Algorithm("classic", "sequential", title="long division"),
    Algorithm("radix2", "sequential", lambda x: 100 * x.quadratic, title="radix 2"),
    Algorithm("radix2-branchless", "sequential", lambda x: 100 * x.quadratic, title="branchless radix 2"),
    Algorithm("gmp", "peer", lambda x: x.by_transform(250), growth=None),
    Algorithm("openssl", "peer", growth=None, most_rsa_bits=16_384, title="OpenSSL"),
)


def _engines(runtimes_of_style: dict[str, tuple[Runtime, ...]]) -> dict[str, tuple[Runtime, Algorithm]]:
    return {
        f"{runtime.name}:{alg.name}": (runtime, alg)
        for runtime in RUNTIMES.values()
        for alg in ALGORITHMS
        if runtime in runtimes_of_style.get(alg.style, ())
    }


USUAL_ENGINES = _engines({"sequential": (SEQ,), "spmd": (OMP, MPI, SMPI, HYBRID), "forking": (OMP,), "peer": (PEER,)})
# A team can also run a sequential algorithm, as when each worker has an RSA block of its own.
ENGINES = USUAL_ENGINES | _engines({"sequential": (OMP, MPI, SMPI), "spmd": (SEQ,), "forking": (SEQ,)})
ALG_NAME = re.compile(r"[a-z0-9](?:[a-z0-9_-]{0,38}[a-z0-9])?")
ENGINE_NAME = re.compile(rf"\b(?:{'|'.join(RUNTIMES)}):{ALG_NAME.pattern}\b")
BUILT_IN = frozenset(alg.name for alg in ALGORITHMS)
OWN_RUNTIMES = [name for name in RUNTIMES if name != HYBRID.name]
OwnEngines = Mapping[str, Declared | None]
"""By the name of the algorithm."""


class OwnName(str):
    """The name of a user's own engine. It is never equal to that of a built-in engine, even if it is spelt the same."""

    alg: Algorithm
    __hash__ = str.__hash__

    def __eq__(self, other: object) -> bool:
        return str(self) == str(other) and (isinstance(other, OwnName) or self.alg.name not in BUILT_IN)

    def __ne__(self, other: object) -> bool:
        return not self == other


def _own_algorithm(name: str, declared: Declared | None) -> Algorithm:
    return Algorithm(
        name,
        "own",
        lambda x: 2 * x.quadratic,
        lambda x: x.ring_messages,
        growth=(declared and declared.growth) or 2,
        workers=declared.workers if declared else None,
        parameters=declared.parameters if declared else None,
    )


def _own_name(engine: str, alg: Algorithm) -> OwnName:
    name = OwnName(engine)
    name.alg = alg
    return name


def among(own: OwnEngines, engine: str) -> str:
    """The engine that this name means in a run with those own engines, which win over built-in ones."""
    name = engine.partition(":")[2]
    return _own_name(engine, _own_algorithm(name, own[name])) if name in own else engine


def on_runtime(runtime: Runtime, engine: str) -> str:
    """The same algorithm there."""
    name = f"{runtime.name}:{alg_of(engine).name}"
    return _own_name(name, engine.alg) if isinstance(engine, OwnName) else name


def is_engine(name: str) -> bool:
    runtime, _, alg = name.partition(":")
    may_be_own = isinstance(name, OwnName) or alg not in BUILT_IN
    return name in ENGINES or bool(runtime in OWN_RUNTIMES and ALG_NAME.fullmatch(alg) and may_be_own)


@functools.cache
def _parts_by_name(engine: str) -> tuple[Runtime, Algorithm]:
    runtime, _, name = engine.partition(":")
    return ENGINES.get(engine) or (RUNTIMES[runtime], _own_algorithm(name, None))


def _parts(engine: str) -> tuple[Runtime, Algorithm]:
    return (RUNTIMES[engine.partition(":")[0]], engine.alg) if isinstance(engine, OwnName) else _parts_by_name(engine)


def runtime_of(engine: str) -> Runtime:
    return _parts(engine)[0]


def alg_of(engine: str) -> Algorithm:
    return _parts(engine)[1]


def is_own(engine: str) -> bool:
    return alg_of(engine).style == "own"


def binary_of(engine: str) -> str:
    """A user's peer needs neither GMP nor OpenSSL, and must be free to bring a GMP of its own."""
    return (SEQ if is_own(engine) and is_peer(engine) else runtime_of(engine)).binary


def uses_transport(engine: str) -> bool:
    """Whether its workers talk through the team's transport, as pFIOS's and pSHS's do."""
    return alg_of(engine).style == "spmd" or (is_own(engine) and runtime_of(engine) in (OMP, MPI, SMPI))


def is_parallel(engine: str) -> bool:
    """Whether it is measured on more than one core."""
    return uses_transport(engine) if is_simulated(engine) else runtime_of(engine) in (OMP, MPI, HYBRID)


def on_ranks(engine: str) -> bool:
    return runtime_of(engine) in (MPI, SMPI, HYBRID)


def needs_launcher(engine: str) -> bool:
    """Whether it runs on real ranks."""
    return runtime_of(engine) in (MPI, HYBRID)


def is_hybrid(engine: str) -> bool:
    return runtime_of(engine) is HYBRID


def is_simulated(engine: str) -> bool:
    return runtime_of(engine) is SMPI


def is_peer(engine: str) -> bool:
    return runtime_of(engine) is PEER


def in_world_of(engine: str, other: str) -> str:
    """The engine that stands for `engine` beside `other`: a simulated time is only compared with simulated ones."""
    twin = on_runtime(SMPI, engine)
    return twin if is_simulated(other) and is_engine(twin) and not is_peer(engine) else engine


def real_twin(simulated: str) -> str:
    return on_runtime(MPI if is_parallel(simulated) else SEQ, simulated)


class Titles(NamedTuple):
    """What a reader calls the engines of one run."""

    baseline: str = ""
    gmp: str = SYSTEM_GMP
    own: Collection[str] = ()

    def of(self, engine: str) -> str:
        """A fast transform keeps its own name as a baseline, since a speedup over it is a far stronger claim."""
        runtime, alg = _parts(engine := among(dict.fromkeys(self.own), str(engine)))
        if str(engine) == str(self.baseline) and runtime is SEQ and alg.growth == 2:
            return "sequential baseline"
        return self.gmp if engine == GMP else runtime.title.format(alg.title or alg.name)

    def with_name(self, engine: str) -> str:
        return f"{self.of(engine)} ({engine})"

    def in_words(self, sentence: str) -> str:
        """With a title in place of each engine's name."""
        return ENGINE_NAME.sub(
            lambda name: self.of(name[0]).replace("sequential baseline", "the sequential baseline"), sentence
        )

    def saying_which_gmp(self, text: str) -> str:
        """For text that keeps the engines' names."""
        return ENGINE_NAME.sub(
            lambda name: f"{GMP} ({self.gmp})" if name[0] == GMP and "gmp" not in self.own else name[0], text
        )
