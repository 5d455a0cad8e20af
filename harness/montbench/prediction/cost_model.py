"""The cost model: the time of a point, from the machine's parameters and schemes.py.

It is fitted to no measured point, so each of those is a fair test of it."""

import math

from montbench.prediction import schemes
from montbench.prediction.parameters import hops
from montbench.prediction.schemes import Rows, Transport
from montbench.vocabulary.point import Point
from montbench.vocabulary.records import Parameters

MODELLED = ("pfios", "pshs", "bipartite", "fold", "pfios-2011", "pfios-naive", "fios-mod")
MAX_MODELLED_CORES = 1024
_PFIOS_BATCH_ON_THREADS, _PFIOS_BATCH_ON_RANKS = 8, 23
_LARGEST_PSHS_BATCH = 256


def block_and_batch(point: Point) -> tuple[int, int]:
    """Returns the words in a block or chunk, and in a message, as the binaries choose them."""
    settings = point.settings
    length = math.ceil(point.bits / settings.word)
    q = min(settings.block or math.ceil(length / point.cores), length)
    if point.engine.alg.has_blocks:
        tuned = min(2 * math.ceil(q / 4), _LARGEST_PSHS_BATCH)
    else:
        tuned = _PFIOS_BATCH_ON_RANKS if point.engine.on_ranks else _PFIOS_BATCH_ON_THREADS
    return q, min(q, settings.batch or tuned)


def _transport(point: Point, known: Parameters) -> Transport:
    """On ranks, a gather takes several hops, and each suffers the planted delay."""
    delay, on_ranks = point.settings.delay_ns or 0, point.engine.on_ranks
    gather = known.gather_ns + delay * (hops(point.cores) if on_ranks else 1)
    return Transport(known.ttu_ns + delay, known.g_ns, known.message_ns / 2, gather, relays=on_ranks)


def _rows(alg: str, known: Parameters) -> Rows:
    if alg == "pshs" and known.kernel == "portable":
        # It adds one row at a time. Finding a row's bounds and adding its carry cost about as much again as its call.
        return Rows(known.single_ctu_ns, 2 * known.row_ns, known.add_ns)
    return Rows(known.ctu_ns, known.row_ns, known.add_ns)


def _product_ns(point: Point, known: Parameters) -> float:
    alg, p, settings = point.engine.alg.name, point.cores, point.settings
    length = math.ceil(point.bits / settings.word)
    rows, link = _rows(alg, known), _transport(point, known)
    q, batch = block_and_batch(point)
    values = {name: parameter.preset for name, parameter in (point.engine.alg.parameters or {}).items()}
    values |= dict(settings.parameters or ())
    if alg == "pshs":
        return schemes.pshs_time(length, p, q, batch, rows, link)
    if alg == "bipartite":
        return schemes.bipartite_time(length, p, values["cut"], values["entries"], rows, link)
    if alg == "fold":
        table_bytes = length * math.ceil(length / p) * settings.word / 8
        return schemes.fold_time(length, p, table_bytes <= values["table_kb"] * 1024, rows, link)
    if alg in ("pfios", "fios-mod"):
        return schemes.pfios_time(length, p if alg == "pfios" else 1, batch, rows, link)
    return schemes.time_in_2011(alg == "pfios-naive", length, p, rows, known)


def _products(method: str | None, bits: int) -> float:
    """Returns how many products a random exponent takes, with the one that converts the result."""
    if method == "bin":
        return bits * 1.5
    if method == "sdr":
        return bits * 4 / 3 + 1
    return bits + min(2.0 ** (width - 1) + bits / (width + 1) - width for width in range(1, 11))


def seconds(point: Point, known: Parameters) -> float:
    product = _product_ns(point, known)
    if point.op == "mul":
        return product * 1e-9
    # One worker also makes some long divisions. Converting the base is one.
    divisions = 1
    if point.settings.exp == "sdr":
        divisions += 9  # its inverse costs about eight, and is converted too
    if point.engine.alg.name == "fold":
        divisions += 1  # for its table
    serial = divisions * math.ceil(point.bits / point.settings.word) ** 2 * known.single_ctu_ns
    return (_products(point.settings.exp, point.exponent_length) * product + serial) * 1e-9


def core_counts_to_try() -> list[int]:
    """Returns every count up to 8, and then the powers of two and the counts halfway between."""
    larger = {cores for power in range(3, 11) for cores in (2**power, 3 * 2 ** (power - 1))}
    return sorted(cores for cores in {*range(1, 8), *larger} if cores <= MAX_MODELLED_CORES)
