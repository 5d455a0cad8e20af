"""Which cores a point gets. That depends on the count and the placement alone, never on the engine,
except that the threads of one rank stay together."""

import functools
import itertools
import math
import operator
from collections.abc import Sequence
from typing import NamedTuple

from montbench.base.lists import grouped
from montbench.machine.description import Cpu, Machine
from montbench.vocabulary.point import Point
from montbench.vocabulary.settings import SMT

_LEVELS = ("socket", "numa", "cache", "cluster")  # of the machine's tree, from the top
_MOST_SOCKETS = 8  # a virtual machine may call every core a socket

_Rank = Sequence[Cpu]


class CpuBinding(NamedTuple):
    nodes: int
    cpus: tuple[int, ...]
    """Worker i of each node is bound to the i-th. The last node may not fill them."""


def _farthest_first(ranks: Sequence[_Rank], levels: Sequence[str]) -> list[_Rank]:
    """Takes from the branches of each level in turn, so that any first few share as little as they can."""
    if not levels:
        return list(ranks)
    branches = grouped(ranks, lambda rank: getattr(rank[0], levels[0])).values()
    turns = itertools.zip_longest(*(_farthest_first(branch, levels[1:]) for branch in branches))
    return [rank for turn in turns for rank in turn if rank]


def _cpus_for(compact: Sequence[Cpu], count: int, threads_per_rank: int, spread: bool) -> tuple[int, ...]:
    """Cores that would split a rank between two NUMA domains come last. Spread workers still lie in the tree's order,
    as hwloc_distrib gives them, so neighbours in the ring are as near as they can be."""
    ranks: list[_Rank] = []
    for domain in grouped(compact, lambda cpu: (cpu.socket, cpu.numa)).values():
        ends = range(threads_per_rank, len(domain) + 1, threads_per_rank)
        ranks += [domain[end - threads_per_rank : end] for end in ends]
    if spread:
        chosen = {rank[0].number for rank in _farthest_first(ranks, _LEVELS)[: count // threads_per_rank]}
        ranks = [rank for rank in ranks if rank[0].number in chosen]
    return tuple(dict.fromkeys(cpu.number for cpu in itertools.chain(*ranks, compact)))[:count]


class Binder:
    def __init__(self, machine: Machine) -> None:
        self.nodes = len(machine.hosts)
        self.per_node = machine.cores_per_node
        cores = list(grouped(machine.shared_cpus, operator.attrgetter("core")).values())
        cores.sort(key=lambda core: (core[0].socket, core[0].numa, -core[0].kind, core[0].core))
        self._compact = [core[0] for core in cores]
        has_siblings = self.per_node == len(cores) < len(machine.shared_cpus)  # a CPU quota leaves no room for them
        self.hardware_threads = tuple(cpu.number for core in cores for cpu in core) if has_siblings else ()
        """These are one node's, core by core. It is empty unless some core has several."""
        self._cpus_for = functools.cache(functools.partial(_cpus_for, self._compact))

    @property
    def total(self) -> int:
        return self.nodes * self.per_node

    def most_workers(self, placement: str | None) -> int:
        return len(self.hardware_threads) if placement == SMT else self.total

    def binding(self, cores: int, placement: str | None, threads_per_rank: int = 1) -> CpuBinding:
        if placement == SMT:
            return CpuBinding(1, self.hardware_threads[:cores] or self._cpus_for(cores, 1, False))
        spread, ranks = placement == "spread", cores // threads_per_rank
        # Nodes are always filled evenly, since srun deals ranks so whatever it is asked.
        nodes = self.nodes if spread else math.ceil(ranks / (self.per_node // threads_per_rank))
        per_node = math.ceil(ranks / nodes)
        cpus = self._cpus_for(per_node * threads_per_rank, threads_per_rank, spread)
        return CpuBinding(math.ceil(ranks / per_node), cpus)

    def binding_of(self, point: Point) -> CpuBinding:
        """Simulated ranks all live in one unbound process."""
        if point.engine.is_simulated:
            return CpuBinding(1, ())
        return self.binding(point.cores, point.settings.placement, point.threads_per_rank)

    def boundaries(self) -> dict[int, str]:
        """Returns the counts of compactly placed workers that exactly fill a part of the first node, or a node. A part
        that is only ever one core is no border."""
        used = self._compact[: self.per_node]
        ends: dict[int, str] = {}
        for level, name in (("cache", "L3 cache"), ("numa", "NUMA domain"), ("socket", "socket")):
            counts = [i for i in range(1, len(used)) if getattr(used[i], level) != getattr(used[i - 1], level)]
            if len(counts) + 1 < len(used):
                ends |= dict.fromkeys(counts, name)
        return ends | {node * self.per_node: "node" for node in range(1, self.nodes)}

    @property
    def natural_counts(self) -> set[int]:
        """Returns those that fill one node, all nodes, and whole sockets unless there are very many."""
        sockets = {cores for cores, part in self.boundaries().items() if part == "socket"}
        return {self.per_node, self.total} | (sockets if len(sockets) < _MOST_SOCKETS else set())
