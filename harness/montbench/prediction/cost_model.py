"""The cost model: the longest chain of work and transfers through one product. Times are in nanoseconds.

It takes the machine's parameters and nothing else, so every measured point is one that it has not seen.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from montbench.prediction.parameters import hops
from montbench.vocabulary.point import Point
from montbench.vocabulary.records import Parameters

MODELLED = ("pfios", "pshs", "bipartite", "fold", "pfios-2011", "pfios-naive", "fios-mod")
MAX_MODELLED_CORES = 1024
_PFIOS_BATCH = {False: 8, True: 23}  # on threads and on ranks
_LARGEST_PSHS_BATCH = 256

Times = NDArray[np.float64]


@dataclass(frozen=True)
class Transport:
    latency: float
    """This lasts from the start of a send until the receiver has the message."""
    per_word: float = 0
    busy: float = 0
    """A message costs its sender this much, and its receiver as much again."""
    gather: float = 0
    relays: bool = False
    as_published: bool = False
    """Chen and Schaumont's ring has one word in flight at a time, and a result that travels round it."""


@dataclass(frozen=True)
class Rows:
    ctu: float
    overhead: float = 0
    add: float = 0


def _in_order(ready: Times, work: Times, start: float) -> Times:
    """Returns when each of a queue of jobs ends, if none starts before it is ready or before the last has ended."""
    total = np.cumsum(work)
    ends: Times = total + np.maximum(start, np.maximum.accumulate(ready - (total - work)))
    return ends


def _products_above(column: int, rows: Times, s: int) -> Times:
    """Counts the products of the first `rows` rows that fall below that column."""

    def triangle(side: Times | float) -> Times:
        side = np.maximum(side, 0)
        area: Times = np.asarray(side * (side + 1) / 2)
        return area

    return triangle(column) - triangle(column - rows) - triangle(column - s) + triangle(column - s - rows)


def _rows_cost(edges: Times, k: int, q: int, s: int, rows: Rows) -> Times:
    """Returns the cost of the rows between each edge and the next, within the block of columns from k."""
    products = np.diff(_products_above(k + q, edges, s) - _products_above(k, edges, s))
    cost: Times = products * rows.ctu + np.diff(np.clip(edges, k - s + 1, k + q)) * rows.overhead
    return cost


def pshs_time(length: int, p: int, q: int, batch: int, rows: Rows, link: Transport) -> float:
    lower = math.ceil(length / q)
    s, reach = lower * q, min(p - 1, lower)
    offsets = np.arange(0, q, batch, dtype=np.float64)
    wire = max(0.0, link.latency - link.busy) + batch * link.per_word
    gap, carry_messages = (link.latency, 2) if link.as_published else (0.0, 1)
    free, line_free = [0.0] * p, [-math.inf] * p
    arriving = np.zeros(carry_messages)  # the messages for the next block: words of m, then the carry

    for block in range(2 * lower):
        worker, k = block % p, block * q
        makers = min(block, lower)
        unseen = min(max(0, block - reach), makers)
        known = np.array([0, s, 0, unseen * q], dtype=np.float64)
        now = free[worker] + float(_rows_cost(known, k, q, s, rows)[::2].sum())
        sent = []
        if unseen < makers:
            starts = (np.arange(unseen, makers)[:, None] * q + offsets).ravel()
            passed_on = starts >= (block - reach + 1) * q
            work = _rows_cost(np.append(starts, makers * q), k, q, s, rows) + link.busy * (1 + passed_on)
            ends = _in_order(arriving[:-carry_messages], work, now)
            sent.append((ends - work + link.busy)[passed_on])
            now = float(ends[-1])
        if block and p > 1:
            now = max(now, float(arriving[-1])) + link.busy
        if block < lower:
            work = _rows_cost(np.append(k + offsets, k + q), k, q, s, rows) + link.busy * (p > 1)
            ends = now + np.cumsum(work)
            sent.append((ends - (work if batch == 1 else 0))[: len(ends) * (p > 1)])
            now = float(ends[-1])
        leaving = np.concatenate([*sent, np.full(carry_messages, now)])
        arriving = _in_order(leaving + wire - gap, np.full(len(leaving), gap), line_free[worker])
        line_free[worker], free[worker] = float(arriving[-1]), now + link.busy * (p > 1)

    if p == 1:
        return free[0] + 3 * s * rows.add
    if link.as_published:
        return float(arriving[-1]) + (p - 1) * link.latency
    return max(free) + link.gather + s * (link.per_word * (p - 1) / p + 3 * rows.add)


def pfios_time(length: int, p: int, batch: int, rows: Rows, link: Transport) -> float:
    c = math.ceil(length / p)
    row = rows.overhead + 2 * c * rows.ctu
    if p == 1:
        return c * (row + 2 * rows.add)
    messages = math.ceil(c / batch)
    worker = np.arange(p)
    handled = np.where(link.relays & (worker > 0) & (worker < p - 1), 2, 1)
    work = c * row + messages * link.busy * handled
    distance = worker if link.relays else np.minimum(worker, 1)
    trailing = np.where(worker > 0, (batch - 1) * row + distance * (link.latency + batch * link.per_word), 0)
    start = np.zeros(p)
    for _ in range(p):
        end = np.maximum(start, start[0] + trailing) + work
        handed_down = np.append(end[1:] + link.latency + c * link.per_word, 0)
        start = np.maximum(end + link.busy, handed_down) + c * rows.add
    # In a chain, worker 0 goes on once it has the others' chunks. They get its own while they trail it anyway.
    return float(max(start[0], start[1:].max() + link.gather)) + c * ((p - 1) * link.per_word + 2 * p * rows.add)


def bipartite_time(s: int, p: int, cut: int, entries: int, rows: Rows, link: Transport) -> float:
    row = rows.overhead + 2 * s * rows.ctu
    low = (s * cut + 50) // 100
    high = (s - low + max(0, s - low - 1) * entries / (entries - 1)) / 2
    joining = row + 3 * s * rows.add
    if p == 1:
        return (low + high) * row + joining
    return max(low, high) * row + link.gather + (s + 2) * link.per_word + joining


def fold_time(s: int, p: int, has_table: bool, rows: Rows, link: Transport) -> float:
    c = math.ceil(s / p)
    share = c + 2 if has_table else c + 6
    gather = (link.gather + (p - 1) * share * link.per_word) * (p > 1)
    joining = 3 * s * rows.add + p * rows.overhead
    if has_table:  # the low half's triangle, at least, is worked out during the first gather
        calls, gathers, hidden, excess = s + c / 2, 2, c * c / 2, 2 * s
    else:
        calls, gathers, hidden, excess = 2 * s + c, 3, s * c / 2, 0
    work = (2 * s * c + excess) * rows.ctu + calls * rows.overhead
    return work + gathers * (gather + joining) - min(hidden * rows.ctu, link.latency * (p > 1))


def _forking_time(alg: str, length: int, p: int, rows: Rows, known: Parameters) -> float:
    """Models the dissertation's two programs. Each row passes a flag, or a lock and its carry, between threads."""
    c = math.ceil(length / p)
    s, row = c * p, rows.overhead + 2 * c * rows.ctu
    if alg == "pfios-naive":
        return known.region_ns + s * (row + 2 * known.runtime_barrier_ns + (p - 1) * known.ttu_ns)
    merge = s * (3 * rows.add + 4 * known.g_ns * (p - 1) / p)
    return (
        known.region_ns + s * (row + known.message_ns / 2) + p * (2 * known.runtime_barrier_ns + known.ttu_ns + merge)
    )


def block_and_batch(point: Point) -> tuple[int, int]:
    """Returns the words in a block or chunk, and in a message, as the binaries choose them."""
    settings = point.settings
    length = math.ceil(point.bits / settings.word)
    q = min(settings.block or math.ceil(length / point.cores), length)
    if point.engine.alg.has_blocks:
        tuned = min(2 * math.ceil(q / 4), _LARGEST_PSHS_BATCH)
    else:
        tuned = _PFIOS_BATCH[point.engine.on_ranks]
    return q, min(q, settings.batch or tuned)


def product_time(point: Point, known: Parameters) -> float:
    alg, p, settings = point.engine.alg.name, point.cores, point.settings
    length = math.ceil(point.bits / settings.word)
    rows = Rows(known.ctu_ns, known.row_ns, known.add_ns)
    relays = point.engine.on_ranks
    delay = settings.delay_ns or 0
    gather = known.gather_ns + delay * (hops(p) if relays else 1)
    link = Transport(known.ttu_ns + delay, known.g_ns, known.message_ns / 2, gather, relays)
    q, batch = block_and_batch(point)
    if alg == "pshs":
        in_pairs = known.kernel != "portable"
        # A row in a block also finds its bounds and adds its carry, which costs about as much again as its call.
        rows = Rows(
            known.ctu_ns if in_pairs else known.single_ctu_ns, known.row_ns * (1 if in_pairs else 2), known.add_ns
        )
        return pshs_time(length, p, q, batch, rows, link)
    values = {name: parameter.preset for name, parameter in (point.engine.alg.parameters or {}).items()}
    values |= dict(settings.parameters or ())
    if alg == "bipartite":
        return bipartite_time(length, p, values["cut"], values["entries"], rows, link)
    if alg == "fold":
        table_bytes = length * math.ceil(length / p) * settings.word / 8
        return fold_time(length, p, table_bytes <= values["table_kb"] * 1024, rows, link)
    if alg in ("pfios", "fios-mod"):
        return pfios_time(length, p if alg == "pfios" else 1, batch, rows, link)
    return _forking_time(alg, length, p, rows, known)


def _products(method: str | None, bits: int) -> float:
    """Returns how many a random exponent takes, with the one that converts the result."""
    if method in ("bin", "sdr"):
        return bits * (1.5 if method == "bin" else 4 / 3) + (method == "sdr")
    return bits + min(2.0 ** (width - 1) + bits / (width + 1) - width for width in range(1, 11))


def seconds(point: Point, known: Parameters) -> float:
    product = product_time(point, known)
    if point.op == "mul":
        return product * 1e-9
    # A conversion is one long division, and so is fold's table. sdr has another, and an inverse that costs eight.
    division = math.ceil(point.bits / point.settings.word) ** 2 * known.single_ctu_ns
    serial = division * ((10 if point.settings.exp == "sdr" else 1) + (point.engine.alg.name == "fold"))
    return (_products(point.settings.exp, point.exponent_length) * product + serial) * 1e-9


def core_counts_to_try() -> list[int]:
    return sorted({cores for k in range(11) for cores in (1 << k, 3 << k >> 1) if cores <= MAX_MODELLED_CORES} | {5, 7})
