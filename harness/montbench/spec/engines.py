"""Engine names, RUNTIME:ALG, and what follows from one."""

SEQUENTIAL = ("sos", "cios", "fios", "fios-mod", "classic", "radix2", "radix2-branchless")
SCHEMES = ("pfios", "pshs")
THREADS_ONLY = ("pfios-naive", "pfios-2011", "auto")
PEERS = ("gmp", "openssl")
CHOSEN_BY_A_PEER = ("exp", "kernel")

BINARY_OF_RUNTIME = {"seq": "omp_pfios", "omp": "omp_pfios", "mpi": "mpi_pshs", "smpi": "mpi_pshs", "peer": "peers"}


def _names(runtime: str, algorithms: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(f"{runtime}:{alg}" for alg in algorithms)


USUAL_ENGINES = (
    _names("omp", SCHEMES + THREADS_ONLY)
    + _names("mpi", SCHEMES)
    + _names("seq", SEQUENTIAL)
    + _names("peer", PEERS)
    + _names("smpi", SCHEMES)
)
ENGINES = (
    USUAL_ENGINES
    + _names("seq", SCHEMES + THREADS_ONLY)
    + _names("omp", SEQUENTIAL)
    + _names("mpi", SEQUENTIAL)
    + _names("smpi", SEQUENTIAL)
)


def runtime_of(engine: str) -> str:
    return engine.partition(":")[0]


def alg_of(engine: str) -> str:
    return engine.partition(":")[2]


def is_parallel(engine: str) -> bool:
    return alg_of(engine) in SCHEMES if is_simulated(engine) else runtime_of(engine) not in ("seq", "peer")


def on_ranks(engine: str) -> bool:
    return runtime_of(engine) in ("mpi", "smpi")


def is_simulated(engine: str) -> bool:
    return runtime_of(engine) == "smpi"


def in_world_of(engine: str, other: str) -> str:
    """The engine that stands for `engine` beside `other`: a simulated time is only compared with simulated ones."""
    twin = f"smpi:{alg_of(engine)}"
    return twin if is_simulated(other) and twin in ENGINES else engine


def has_own_exponentiation(engine: str) -> bool:
    return alg_of(engine) in PEERS


def settings_ignored_by(engine: str) -> set[str]:
    """Sweeping these would only measure the same thing again."""
    ignored = {"placement", "neighbour"} if is_simulated(engine) else {"platform"}
    if not is_parallel(engine):
        ignored |= {"placement", "split", "neighbour"}
    if has_own_exponentiation(engine):
        ignored |= set(CHOSEN_BY_A_PEER)
    if alg_of(engine) != "pshs":
        ignored.add("block")
    if alg_of(engine) not in SCHEMES:
        ignored |= {"batch", "delay_ns"}
    return ignored
