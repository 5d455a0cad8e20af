"""Which cores a point gets. That depends on the count and the placement alone, never on the engine,
except that the threads of one rank stay together."""

import functools
import itertools
from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeVar

from montbench.machine.description import Cpu, Machine
from montbench.vocabulary.point import Point
from montbench.vocabulary.settings import SMT


class CpuBinding(NamedTuple):
    nodes: int
    cpus: tuple[int, ...]
    """Worker i of each node is bound to the i-th. The last node may not fill them."""


T = TypeVar("T")


def _grouped(cpus: Sequence[Cpu], key: Callable[[Cpu], int]) -> list[list[Cpu]]:
    return [list(group) for _, group in itertools.groupby(sorted(cpus, key=key), key)]


def _in_turn(groups: Sequence[Sequence[T]]) -> list[T]:
    return [item for row in itertools.zip_longest(*groups) for item in row if item]


def _in_order(compact: Sequence[Cpu], together: int, spread: bool) -> tuple[int, ...]:
    """Cores that would split a rank of `together` threads between two NUMA domains come last."""

    def ranks_in(domain: list[Cpu]) -> list[list[Cpu]]:
        return [domain[end - together : end] for end in range(together, len(domain) + 1, together)]

    sockets = [
        [ranks_in(domain) for domain in _grouped(socket, lambda cpu: cpu.numa)]
        for socket in _grouped(compact, lambda cpu: cpu.socket)
    ]
    if spread:
        ranks = _in_turn([_in_turn(domains) for domains in sockets])
    else:
        ranks = [rank for domains in sockets for domain in domains for rank in domain]
    return tuple(dict.fromkeys(cpu.number for cpu in itertools.chain(*ranks, compact)))


class Binder:
    def __init__(self, machine: Machine) -> None:
        self.nodes = len(machine.hosts)
        self.per_node = machine.cores_per_node
        cores = _grouped(machine.shared_cpus, lambda cpu: cpu.core)
        cores.sort(key=lambda core: (core[0].socket, core[0].numa, -core[0].kind))
        self._compact = [core[0] for core in cores]
        has_siblings = self.per_node == len(cores) < len(machine.shared_cpus)  # a CPU quota leaves no room for them
        self.hardware_threads = tuple(cpu.number for core in cores for cpu in core) if has_siblings else ()
        """Of one node, core by core. Empty unless some core has several."""
        self._order = functools.cache(functools.partial(_in_order, self._compact))

    @property
    def total(self) -> int:
        return self.nodes * self.per_node

    def most_workers(self, placement: str | None) -> int:
        return len(self.hardware_threads) if placement == SMT else self.total

    def binding(self, cores: int, placement: str | None, threads_per_rank: int = 1) -> CpuBinding:
        if placement == SMT:
            return CpuBinding(1, (self.hardware_threads or self._order(1, False))[:cores])
        spread, ranks = placement == "spread", cores // threads_per_rank
        # Nodes are always filled evenly, since srun deals ranks so whatever it is asked.
        per_node = -(-ranks // (self.nodes if spread else -(-ranks // (self.per_node // threads_per_rank))))
        return CpuBinding(-(-ranks // per_node), self._order(threads_per_rank, spread)[: per_node * threads_per_rank])

    def binding_of(self, point: Point) -> CpuBinding:
        """Simulated ranks all live in one unbound process."""
        if point.engine.is_simulated:
            return CpuBinding(1, ())
        return self.binding(point.cores, point.settings.placement, point.threads_per_rank)

    def boundaries(self) -> dict[int, str]:
        """The counts of compactly placed workers that exactly fill a part of the first node, or a node."""
        used = self._compact[: self.per_node]
        ends = {
            i: name
            for field, name in (("cache", "L3 cache"), ("numa", "NUMA domain"), ("socket", "socket"))
            for i in range(1, len(used))
            if getattr(used[i], field) != getattr(used[i - 1], field)
        }
        return ends | {node * self.per_node: "node" for node in range(1, self.nodes)}

    @property
    def natural_counts(self) -> set[int]:
        """Those that fill whole sockets, one node, and all nodes."""
        return {cores for cores, part in self.boundaries().items() if part == "socket"} | {self.per_node, self.total}
