"""The modelled time of one product in each scheme: its longest chain of work and transfers.

The letters are those of the schemes' own files in common/engine/montgomery: s words, p workers, blocks of q columns,
and chunks of c words. All times are in the unit of the parameters.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from montbench.vocabulary.records import Parameters

Times = NDArray[np.float64]


@dataclass(frozen=True)
class Transport:
    """What it costs the workers to talk."""

    latency: float
    """This lasts from the start of a send until the receiver has the message."""
    per_word: float = 0
    busy: float = 0
    """A message costs its sender this much, and its receiver as much again."""
    gather: float = 0
    relays: bool = False
    """A broadcast passes from each worker to the next."""
    as_published: bool = False
    """Chen and Schaumont's ring has one word in flight at a time, and a result that travels round it."""


@dataclass(frozen=True)
class Rows:
    """What it costs a worker to compute. A row multiplies many words by one word."""

    ctu: float
    """This is the computation time unit: one multiply-add of words."""
    overhead: float = 0
    """A row costs this much besides its words."""
    add: float = 0
    """Adding or copying one word costs this much."""


def _in_order(ready: Times, work: Times, start: float) -> Times:
    """Returns when each of a queue of jobs ends, if none starts before it is ready or before the last has ended."""
    total = np.cumsum(work)
    ends: Times = total + np.maximum(start, np.maximum.accumulate(ready - (total - work)))
    return ends


def _products_below(column: int, rows: Times, s: int) -> Times:
    """Counts the word products of the first `rows` rows that fall below that column. Row i has the columns from i to
    i + s - 1, so they form a parallelogram, which is a sum of triangles."""

    def triangle(side: Times | float) -> Times:
        side = np.maximum(side, 0)
        area: Times = np.asarray(side * (side + 1) / 2)
        return area

    return triangle(column) - triangle(column - rows) - triangle(column - s) + triangle(column - s - rows)


@dataclass(frozen=True)
class _Block:
    """One of pSHS's blocks of columns. Its methods are steps of run_block in pshs.c. Each takes the time at which it
    starts, and returns the time at which it ends and those at which its messages leave."""

    number: int
    q: int
    s: int
    batch: int
    rows: Rows
    link: Transport

    def cost(self, edges: Times) -> Times:
        """Returns the cost of this block's part of the rows between each edge and the next."""
        first, end = self.number * self.q, (self.number + 1) * self.q
        products = np.diff(_products_below(end, edges, self.s) - _products_below(first, edges, self.s))
        rows_that_touch = np.diff(np.clip(edges, first - self.s + 1, end))
        cost: Times = products * self.rows.ctu + rows_that_touch * self.rows.overhead
        return cost

    def cost_of_first(self, count: int) -> float:
        return float(self.cost(np.array([0, count], dtype=np.float64))[0])

    def _batches_of(self, makers: range) -> Times:
        """Returns the first row of each batch of m that those blocks make, and then the end of the last."""
        starts = np.array(makers)[:, None] * self.q + np.arange(0, self.q, self.batch, dtype=np.float64)
        return np.append(starts, makers.stop * self.q)

    def receive_rows(self, now: float, makers: range, arrivals: Times, reach: int) -> tuple[float, Times]:
        """Adds the rows of each batch of m as it arrives. A batch is passed on until it has made `reach` hops."""
        edges = self._batches_of(makers)
        is_passed_on = edges[:-1] >= (self.number - reach + 1) * self.q
        work = self.cost(edges) + np.where(is_passed_on, 2, 1) * self.link.busy
        ends = _in_order(arrivals, work, now)
        return float(ends[-1]), (ends - work + self.link.busy)[is_passed_on]

    def make_rows(self, now: float) -> tuple[float, Times]:
        """Makes this block's own words of m. A single word leaves before its row is added, and a batch afterwards."""
        work = self.cost(self._batches_of(range(self.number, self.number + 1))) + self.link.busy
        ends = now + np.cumsum(work)
        return float(ends[-1]), ends - work if self.batch == 1 else ends


def pshs_time(length: int, p: int, q: int, batch: int, rows: Rows, link: Transport) -> float:
    """Follows the blocks in order. Each needs its worker to be free, and the messages of the block before."""
    if p == 1:
        link = Transport(0)
    lower_blocks = math.ceil(length / q)
    s, reach = lower_blocks * q, min(p - 1, lower_blocks)
    on_the_wire = max(0.0, link.latency - link.busy) + batch * link.per_word
    between_messages, carry_messages = (link.latency, 2) if link.as_published else (0.0, 1)
    worker_is_free, wire_is_free = [0.0] * p, [-math.inf] * p
    arrivals = np.zeros(carry_messages)  # at the next block: of the batches of m, and then of the carry
    for number in range(2 * lower_blocks):
        block, worker = _Block(number, q, s, batch, rows, link), number % p
        makers = min(number, lower_blocks)  # so many earlier blocks have made words of m
        seen = min(max(0, number - reach), makers)  # and this worker already has the words of so many
        now = worker_is_free[worker] + block.cost_of_first(s) + block.cost_of_first(seen * q)
        passed_on = made = np.empty(0)
        if seen < makers:
            now, passed_on = block.receive_rows(now, range(seen, makers), arrivals[:-carry_messages], reach)
        if number > 0:
            now = max(now, float(arrivals[-1])) + link.busy  # the carry
        if number < lower_blocks:
            now, made = block.make_rows(now)
        leaving = np.concatenate([passed_on, made, np.full(carry_messages, now)])
        ready = leaving + on_the_wire - between_messages
        arrivals = _in_order(ready, np.full(len(leaving), between_messages), wire_is_free[worker])
        wire_is_free[worker], worker_is_free[worker] = float(arrivals[-1]), now + link.busy
    if link.as_published:
        return float(arrivals[-1]) + (p - 1) * link.latency
    return max(worker_is_free) + link.gather + s * (link.per_word * (p - 1) / p + 3 * rows.add)


def pfios_time(length: int, p: int, batch: int, rows: Rows, link: Transport) -> float:
    """Follows the p phases of c rows. In each, the other workers trail worker 0, which makes the words of m."""
    c = math.ceil(length / p)
    row = rows.overhead + 2 * c * rows.ctu
    if p == 1:
        return c * (row + 2 * rows.add)
    # Each of these arrays has a value for every worker.
    worker = np.arange(p)
    is_relay = link.relays & (worker > 0) & (worker < p - 1)
    work = c * row + math.ceil(c / batch) * link.busy * np.where(is_relay, 2, 1)
    hops = worker if link.relays else np.minimum(worker, 1)
    trailing = np.where(worker > 0, (batch - 1) * row + hops * (link.latency + batch * link.per_word), 0)
    start = np.zeros(p)
    for _ in range(p):
        end = np.maximum(start, start[0] + trailing) + work
        handed_down = np.append(end[1:] + link.latency + c * link.per_word, 0)
        start = np.maximum(end + link.busy, handed_down) + c * rows.add
    # In a chain, worker 0 goes on once it has the others' chunks. They get its own while they trail it anyway.
    return float(max(start[0], start[1:].max() + link.gather)) + c * ((p - 1) * link.per_word + 2 * p * rows.add)


def bipartite_time(s: int, p: int, cut: int, entries: int, rows: Rows, link: Transport) -> float:
    """The low part has `cut` percent of the words. `low` and `high` count the rows of each part."""
    row = rows.overhead + 2 * s * rows.ctu
    low = (s * cut + 50) // 100
    high = (s - low + max(0, s - low - 1) * entries / (entries - 1)) / 2
    joining = row + 3 * s * rows.add
    if p == 1:
        return (low + high) * row + joining
    return max(low, high) * row + link.gather + (s + 2) * link.per_word + joining


def fold_time(s: int, p: int, has_table: bool, rows: Rows, link: Transport) -> float:
    """Each worker has c columns. Some of its word products are worked out during a gather, and hide the latency."""
    if p == 1:
        link = Transport(0)
    c = math.ceil(s / p)
    if has_table:
        gathers, words_sent = 2, c + 2
        row_count, products, hiding_products = s + c / 2, 2 * s * c + 2 * s, c * c / 2
    else:
        gathers, words_sent = 3, c + 6
        row_count, products, hiding_products = 2 * s + c, 2 * s * c, s * c / 2
    work = products * rows.ctu + row_count * rows.overhead
    gather = link.gather + (p - 1) * words_sent * link.per_word
    joining = 3 * s * rows.add + p * rows.overhead
    return work + gathers * (gather + joining) - min(hiding_products * rows.ctu, link.latency)


def time_in_2011(is_naive: bool, length: int, p: int, rows: Rows, known: Parameters) -> float:
    """Models the dissertation's two programs. Each row passes a flag, or a lock and its carry, between threads."""
    c = math.ceil(length / p)
    s, row = c * p, rows.overhead + 2 * c * rows.ctu
    if is_naive:
        return known.region_ns + s * (row + 2 * known.runtime_barrier_ns + (p - 1) * known.ttu_ns)
    merge = s * (3 * rows.add + 4 * known.g_ns * (p - 1) / p)
    between_phases = 2 * known.runtime_barrier_ns + known.ttu_ns + merge
    return known.region_ns + s * (row + known.message_ns / 2) + p * between_phases
