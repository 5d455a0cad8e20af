"""Engine names, RUNTIME:ALG, and what follows from one."""

SEQUENTIAL = ("sos", "cios", "fios", "fios-mod")
SCHEMES = ("pfios", "pshs")
THREADS_ONLY = ("pfios-naive", "pfios-2011", "auto")
PEERS = ("gmp", "openssl")

BINARY_OF_RUNTIME = {"seq": "omp_pfios", "omp": "omp_pfios", "mpi": "mpi_pshs", "peer": "peers"}


def _names(runtime: str, algorithms: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(f"{runtime}:{alg}" for alg in algorithms)


USUAL_ENGINES = (
    _names("omp", SCHEMES + THREADS_ONLY) + _names("mpi", SCHEMES) + _names("seq", SEQUENTIAL) + _names("peer", PEERS)
)
ENGINES = USUAL_ENGINES + _names("seq", SCHEMES + THREADS_ONLY) + _names("omp", SEQUENTIAL) + _names("mpi", SEQUENTIAL)


def runtime_of(engine: str) -> str:
    return engine.partition(":")[0]


def alg_of(engine: str) -> str:
    return engine.partition(":")[2]


def is_parallel(engine: str) -> bool:
    return runtime_of(engine) not in ("seq", "peer")


def has_own_exponentiation(engine: str) -> bool:
    return alg_of(engine) in PEERS


def settings_ignored_by(engine: str) -> set[str]:
    """Sweeping these would only measure the same thing again. They are all that a baseline ever ignores."""
    ignored = set() if is_parallel(engine) else {"placement"}
    if alg_of(engine) != "pshs":
        ignored.add("block")
    if alg_of(engine) not in SCHEMES:
        ignored.add("batch")
    return ignored
