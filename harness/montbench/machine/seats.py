"""Which cores a point gets. That depends on the count and the placement alone, never on the engine."""

import itertools
from collections.abc import Callable, Sequence
from typing import NamedTuple

from montbench.machine.description import Cpu, Machine
from montbench.vocabulary.engines import is_simulated
from montbench.vocabulary.point import Point


class Seats(NamedTuple):
    nodes: int
    cpus: tuple[int, ...]
    """Worker i of each node is bound to the i-th. The last node may not fill them."""


def _grouped(cpus: Sequence[Cpu], key: Callable[[Cpu], int]) -> list[list[Cpu]]:
    return [list(group) for _, group in itertools.groupby(sorted(cpus, key=key), key)]


def _in_turn(groups: Sequence[Sequence[Cpu]]) -> list[Cpu]:
    return [cpu for row in itertools.zip_longest(*groups) for cpu in row if cpu]


def _spread(cpus: Sequence[Cpu]) -> list[Cpu]:
    sockets = _grouped(cpus, lambda cpu: cpu.socket)
    return _in_turn([_in_turn(_grouped(socket, lambda cpu: cpu.numa)) for socket in sockets])


class Seating:
    def __init__(self, machine: Machine) -> None:
        self.nodes = len(machine.hosts)
        self.per_node = machine.cores_per_node
        one_a_core = [core[0] for core in _grouped(machine.shared_cpus, lambda cpu: cpu.core)]
        self._compact = sorted(one_a_core, key=lambda cpu: (cpu.socket, cpu.numa, -cpu.kind))
        self._spread = _spread(self._compact)

    @property
    def total(self) -> int:
        return self.nodes * self.per_node

    def seats(self, cores: int, placement: str | None) -> Seats:
        spread = placement == "spread"
        # Nodes are always filled evenly, since srun deals ranks so whatever it is asked.
        per_node = -(-cores // (self.nodes if spread else -(-cores // self.per_node)))
        order = self._spread if spread else self._compact
        return Seats(-(-cores // per_node), tuple(cpu.number for cpu in order[:per_node]))

    def seats_of(self, point: Point) -> Seats:
        """Simulated ranks all live in one unbound process."""
        return Seats(1, ()) if is_simulated(point.engine) else self.seats(point.cores, point.settings.placement)

    def boundaries(self) -> dict[int, str]:
        """The counts of compactly placed workers that exactly fill a socket of the first node, or a node."""
        used = self._compact[: self.per_node]
        ends = {i: "socket" for i in range(1, len(used)) if used[i].socket != used[i - 1].socket}
        return ends | {node * self.per_node: "node" for node in range(1, self.nodes)}
