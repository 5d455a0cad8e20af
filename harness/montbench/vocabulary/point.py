"""A point: one engine at one size on some cores, with one value of every setting."""

from typing import Annotated

from pydantic import BaseModel, NonNegativeInt, PlainSerializer, PlainValidator, PositiveInt, ValidationInfo

from montbench.base.wording import counted
from montbench.vocabulary.engines import ENGINE_NAME, ENGINES, HYBRID, MPI, SMPI, Engine, Runtime
from montbench.vocabulary.settings import SMT, Settings, lacked_by
from montbench.vocabulary.values import OPS, one_of


def _engine(name: object, info: ValidationInfo) -> Engine:
    """A stored point is read with its run's own engines as the context. A probe has no experiment, and runs none."""
    own_engines = info.context if info.data.get("experiment") else None
    if isinstance(name, Engine):
        return name
    if isinstance(name, str) and name in ENGINES and not own_engines:
        return ENGINES[name]
    if isinstance(name, str) and ENGINE_NAME.fullmatch(name) and Engine(name, own_engines).exists:
        return Engine(name, own_engines)
    raise ValueError(f"{name!r:.80} is not an engine")


class Point(BaseModel, frozen=True):
    experiment: str
    engine: Annotated[Engine, PlainValidator(_engine), PlainSerializer(str)]
    op: Annotated[str, one_of("op", (*OPS, "parameters"))]
    bits: NonNegativeInt
    cores: PositiveInt
    settings: Settings

    @property
    def work(self) -> tuple[object, ...]:
        """Returns all that identifies it, apart from the experiment that asked for it."""
        return self.engine, self.op, self.bits, self.cores, self.settings

    @property
    def exponent_length(self) -> int:
        return self.settings.exp_bits or self.bits

    @property
    def is_probe(self) -> bool:
        """A probe measures the machine's parameters, and belongs to no experiment."""
        return self.op == "parameters"

    @property
    def blocks_at_once(self) -> int:
        return self.cores if self.settings.split == "blocks" else 1

    @property
    def has_workers_it_takes(self) -> bool:
        """It is true if the engine takes as many workers as share one product here."""
        taken, shares = self.engine.alg.workers, self.op != "prime" and self.settings.split in (None, "product")
        return taken is None or (self.cores if shares else 1) in taken

    @property
    def threads_per_rank(self) -> int:
        return self.settings.threads_per_rank or 1

    @property
    def shares_cores(self) -> bool:
        """If it does, its `cores` counts hardware threads."""
        return self.settings.placement == SMT

    @property
    def cores_in_words(self) -> str:
        return counted(self.cores, "hardware thread" if self.shares_cores else "core")

    @property
    def has_window(self) -> bool:
        return self.settings.transport == "window"

    @property
    def on_one_core(self) -> "Point":
        """This is the same point on one core, and so with one thread."""
        alone = self.model_copy(update={"cores": 1})
        return alone.with_settings(threads_per_rank=1) if self.threads_per_rank > 1 else alone

    @property
    def full_settings(self) -> Settings:
        """These have the length of the exponent spelled out."""
        return self.settings.but(exp_bits=self.exponent_length) if self.op == "exp" else self.settings

    def with_settings(self, **changes: object) -> "Point":
        return self.model_copy(update={"settings": self.settings.but(**changes)})

    def with_exponent(self, bits: int) -> "Point":
        return self.with_settings(exp_bits=bits)

    def __str__(self) -> str:
        if self.is_probe:
            return f"machine parameters: {self.engine.runtime.name}, {counted(self.cores, 'core')}"
        in_ranks = f" in ranks of {self.threads_per_rank}" if self.threads_per_rank > 1 else ""
        return f"{self.experiment}: {self.engine}, {self.bits:,} bits, {self.cores_in_words}{in_ranks}"


def without_ignored(point: Point) -> Point:
    """Drops the settings that the engine ignores, so that the same work is the same point."""
    return point.with_settings(**dict.fromkeys(lacked_by(point.engine, point.settings.all_keys)))


def probe_point(runtime: Runtime, cores: int, settings: Settings) -> Point:
    """Messages, simulated or not, have one set of parameters. A window has that of threads, whose code it runs."""
    engine = "mpi:pshs" if runtime in (MPI, SMPI, HYBRID) and settings.transport != "window" else "omp:pshs"
    kept = Settings(
        kernel=settings.kernel, word=settings.word, opt=settings.opt, toolchain=settings.build.toolchain or None
    )
    kept = kept.but(placement=settings.placement) if cores > 1 and settings.placement != "compact" else kept
    return Point(experiment="", engine=ENGINES[engine], op="parameters", bits=0, cores=cores, settings=kept)
