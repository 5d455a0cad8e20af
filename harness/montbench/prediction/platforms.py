"""The clusters that SimGrid simulates. Each has one rank per node, and a switch that is no bottleneck."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import jinja2

from montbench.base.errors import MontbenchError
from montbench.base.files import write_whole
from montbench.machine.build import Binaries
from montbench.plan.skips import MAX_SIMULATED_RANKS
from montbench.prediction.parameters import Measured, hops
from montbench.vocabulary.point import Point, probe_point
from montbench.vocabulary.records import Parameters


@dataclass(frozen=True)
class Network:
    latency_ns: float
    """This lasts from the start of a send until the receiver has the message."""
    bytes_a_ns: float
    busy_ns: float
    source: str


BUNDLED = {
    "ethernet": Network(
        48_000, 0.125, 0, "Gigabit Ethernet: two links of 24 us and 125 MB/s, as in SimGrid's description of Griffon"
    ),
    "infiniband": Network(
        1_060, 1.925, 0, "InfiniBand: the sample osu_latency output in QLogic's OFED host guide, IB6054601-00 H"
    ),
}


def _network_probe(point: Point) -> Point:
    return probe_point(point.engine.runtime, 2, point.settings)


def network_probes(points: Iterable[Point]) -> list[Point]:
    """Returns the probes from which these points' simulations take their network."""
    return list(dict.fromkeys(_network_probe(point) for point in points if point.settings.platform == "local"))


def network_of(point: Point, measured: Measured) -> Network | None:
    """Returns None for the local platform if no two ranks could be probed."""
    if point.settings.platform in BUNDLED:
        return BUNDLED[point.settings.platform]
    known = measured.of(point.model_copy(update={"cores": 2}))
    if not known:
        return None
    bandwidth = point.settings.word / 8 / max(known.g_ns, 0.01)
    return Network(known.ttu_ns, bandwidth, known.message_ns / 2, "Calibrated from two MPI ranks on this machine")


def as_simulated(point: Point, measured: Measured) -> Parameters | None:
    """Returns the model's parameters for the same platform."""
    network, known = network_of(point, measured), measured.of(point.model_copy(update={"cores": 1}))
    if not network or not known:
        return None
    link = {
        "ttu_ns": network.latency_ns,
        "message_ns": 2 * network.busy_ns,
        "gather_ns": network.latency_ns * hops(point.cores),
    }
    return known.model_copy(update=link | {"g_ns": point.settings.word / 8 / network.bytes_a_ns})


def _names(point: Point) -> tuple[str, str]:
    build = point.settings.build.name
    return f"{point.settings.platform}-{build}.xml", f"mpi_pshs-{build}"


def smpirun_command(point: Point) -> list[str]:
    """It must run in the folder that `write_platform` fills, since smpirun cannot take paths with spaces."""
    platform, binary = _names(point)
    # smpirun overrides both of these in a platform file. The ranks have no globals to keep apart, and one
    # shared copy of the code stays in the caches as a real rank's would.
    settings = ["--cfg=network/model:CM02", "--cfg=smpi/privatization:no"]
    return ["smpirun", "-np", str(point.cores), "-platform", platform, "-hostfile", "hosts", *settings, f"./{binary}"]


def write_platform(folder: Path, point: Point, binaries: Binaries, measured: Measured) -> None:
    """A platform is written once, so that all launches of a run share it."""
    platform, binary = _names(point)
    write_whole(folder / "hosts", "".join(f"node-{i}\n" for i in range(MAX_SIMULATED_RANKS)).encode())
    (folder / binary).unlink(missing_ok=True)
    (folder / binary).symlink_to(binaries.path("mpi_pshs", point.settings.build))
    if (folder / platform).exists():
        return
    network = network_of(point, measured)
    if not network:
        raise MontbenchError("the local platform cannot be calibrated, since no probe of two MPI ranks succeeded")
    if point.settings.platform == "local" and measured.conditions.get(_network_probe(point)) == "disturbed":
        raise MontbenchError(
            "the local platform cannot be calibrated, since every probe of two MPI ranks was disturbed. "
            "Close other programs, and go on with --retry"
        )
    template = jinja2.Environment(loader=jinja2.PackageLoader("montbench.prediction", "")).get_template(
        "platform.xml.j2"
    )
    link_ns = max(1.0, network.latency_ns - 2 * network.busy_ns) / 2
    write_whole(
        folder / platform, template.render(network=network, link_ns=link_ns, nodes=MAX_SIMULATED_RANKS).encode()
    )
