"""The engines and their traits. An engine is an algorithm on a runtime, and its name is RUNTIME:ALG.

An algorithm that is not listed here is a user's own. What its source declares is kept in machine.json, so that a stored
run can be read without its code.
"""

import math
import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

from pydantic import BaseModel


class Runtime(NamedTuple):
    name: str
    binary: str
    title: str
    """A reader sees this, with the algorithm's title in place of {}."""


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
    """This is one product of s words on p workers."""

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
    """An engine declares such a setting for itself."""

    preset: int
    least: int
    most: int


class Declared(BaseModel):
    """This is what an engine's source says of it, as the binaries' `machine` command prints that."""

    uses_team: bool
    has_power: bool
    growth: float | None = None
    workers: tuple[int, ...] | None = None
    parameters: dict[str, Parameter] = {}


@dataclass(frozen=True)
class Algorithm:
    name: str
    style: Literal["sequential", "spmd", "forking", "peer", "own"]
    """This follows engine_style in common/engine/engine.h. A peer is another library."""
    work: Callable[[Product], float] = lambda x: x.quadratic
    """This says roughly how many word products it costs. It only sets estimates and time limits, as does the next."""
    messages: Callable[[Product], float] | None = None
    """This says how many its workers pass, if they always share the work."""
    has_blocks: bool = False
    has_batches: bool = False
    may_leave_idle: bool = False
    """It uses only as many workers as a short operand can keep busy."""
    growth: float | None = 2
    """A product's work grows as its size to this power. It is None if the work follows no such law."""
    workers: tuple[int, ...] | None = None
    """These are the counts that it takes. None means any."""
    parameters: Mapping[str, Parameter] | None = field(default_factory=dict)
    """They are None for an own engine that is yet to be compiled."""
    most_rsa_bits: float = math.inf
    title: str = ""
    """A reader sees this, if it is not the name."""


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


_BY_NAME = {alg.name: alg for alg in ALGORITHMS}
BUILT_IN = frozenset(_BY_NAME)
OWN_RUNTIMES = [name for name in RUNTIMES if name != HYBRID.name]
ALG_NAME = re.compile(r"[a-z0-9](?:[a-z0-9_-]{0,38}[a-z0-9])?")
ENGINE_NAME = re.compile(rf"\b(?:{'|'.join(RUNTIMES)}):{ALG_NAME.pattern}\b")
OwnEngines = Mapping[str, Declared | None]
"""The key is the name of the algorithm."""


def _own_algorithm(name: str, declared: Declared | None) -> Algorithm:
    unknown = Algorithm(name, "own", lambda x: 2 * x.quadratic, lambda x: x.ring_messages, parameters=None)
    if not declared:
        return unknown
    return replace(unknown, growth=declared.growth or 2, workers=declared.workers, parameters=declared.parameters)


class Engine(str):
    """An engine is a name with its traits. A user's own engine never equals a built-in one, even if it is spelt the
    same."""

    def __new__(cls, name: str, own_engines: OwnEngines | None = None) -> "Engine":
        return super().__new__(cls, name)

    def __init__(self, name: str, own_engines: OwnEngines | None = None) -> None:
        """A run's own engines win over built-in ones of the same name."""
        where, _, alg = name.partition(":")
        self._own, self.runtime = own_engines or {}, RUNTIMES[where]
        self.is_own = alg in self._own or alg not in BUILT_IN
        self.alg = _own_algorithm(alg, self._own.get(alg)) if self.is_own else _BY_NAME[alg]
        self._is_namesake = self.is_own and alg in BUILT_IN
        self.is_peer = self.runtime is PEER
        self.is_hybrid = self.runtime is HYBRID
        self.is_simulated = self.runtime is SMPI
        self.needs_launcher = self.runtime in (MPI, HYBRID)
        self.on_ranks = self.needs_launcher or self.is_simulated
        # Its workers talk through the team's transport, as pFIOS's and pSHS's do.
        self.uses_transport = self.alg.style == "spmd" or (self.is_own and self.runtime in (OMP, MPI, SMPI))
        # It is measured on more than one core.
        self.is_parallel = self.uses_transport if self.is_simulated else self.runtime in (OMP, MPI, HYBRID)
        self.is_ours, self.has_real_cores = not self.is_peer, self.is_parallel and not self.is_simulated
        # A user's peer needs neither GMP nor OpenSSL, and must be free to bring a GMP of its own.
        self.binary = (SEQ if self.is_own and self.is_peer else self.runtime).binary

    __hash__ = str.__hash__

    def __eq__(self, other: object) -> bool:
        return str.__eq__(self, other) is True and self._is_namesake == getattr(other, "_is_namesake", False)

    def __ne__(self, other: object) -> bool:
        return not self == other

    @property
    def exists(self) -> bool:
        is_well_named = self.runtime is not HYBRID and ALG_NAME.fullmatch(self.alg.name)
        return bool(is_well_named) if self.is_own else self in ENGINES

    def on(self, runtime: Runtime) -> "Engine":
        """Returns the same algorithm on that runtime."""
        return Engine(f"{runtime.name}:{self.alg.name}", self._own)

    def in_world_of(self, other: "Engine") -> "Engine":
        """Returns what stands for this engine beside the other: a simulated time is only compared with simulated
        ones."""
        if other.is_simulated and not self.is_peer and self.on(SMPI).exists:
            return self.on(SMPI)
        return self

    @property
    def real_twin(self) -> "Engine":
        """This is the real engine that a simulated one imitates."""
        return self.on(MPI if self.is_parallel else SEQ)


def _engines(**runtimes_of_style: tuple[Runtime, ...]) -> dict[str, Engine]:
    fitting = ((x, alg) for x in RUNTIMES.values() for alg in ALGORITHMS if x in runtimes_of_style.get(alg.style, ()))
    return {name: Engine(name) for name in (f"{runtime.name}:{alg.name}" for runtime, alg in fitting)}


USUAL_ENGINES = _engines(sequential=(SEQ,), spmd=(OMP, MPI, SMPI, HYBRID), forking=(OMP,), peer=(PEER,))
# A team can also run a sequential algorithm, as when each worker has an RSA block of its own.
ENGINES = USUAL_ENGINES | _engines(sequential=(OMP, MPI, SMPI), spmd=(SEQ,), forking=(SEQ,))


class Titles(NamedTuple):
    """This knows what a reader calls the engines of one run."""

    baseline: str = ""
    gmp: str = SYSTEM_GMP
    own_engines: Collection[str] = ()

    def of(self, name: str) -> str:
        """A fast transform keeps its own name as a baseline, since a speedup over it is a far stronger claim."""
        engine = Engine(name, dict.fromkeys(self.own_engines))
        if str(engine) == str(self.baseline) and engine.runtime is SEQ and engine.alg.growth == 2:
            return "sequential baseline"
        return self.gmp if engine == GMP else engine.runtime.title.format(engine.alg.title or engine.alg.name)

    def with_names(self, text: str) -> str:
        """Puts a title before each engine's name."""
        return ENGINE_NAME.sub(lambda name: f"{self.of(name[0])} ({name[0]})", text)

    def in_words(self, sentence: str) -> str:
        """Puts a title in place of each engine's name."""
        return ENGINE_NAME.sub(
            lambda name: self.of(name[0]).replace("sequential baseline", "the sequential baseline"), sentence
        )

    def saying_which_gmp(self, text: str) -> str:
        """Adds which GMP is meant, in text that keeps the engines' names."""
        return ENGINE_NAME.sub(
            lambda name: f"{GMP} ({self.gmp})" if name[0] == GMP and "gmp" not in self.own_engines else name[0], text
        )
