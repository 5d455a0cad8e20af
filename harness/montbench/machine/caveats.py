"""What about a machine could mislead a reader of its timings."""

from collections.abc import Iterator

from montbench.base.wording import counted
from montbench.machine.description import Machine
from montbench.machine.variables import FAR_SHARE
from montbench.vocabulary.values import CLOCK_REQUEST


def scaling_caveats(machine: Machine) -> dict[str, str]:
    """These bear on points with several cores, or several nodes. A figure that has such points repeats them."""
    caveats = {}
    kinds = {cpu.kind for cpu in machine.shared_cpus}
    if len(kinds) > 1:
        fastest = len({cpu.core for cpu in machine.shared_cpus if cpu.kind == max(kinds)})
        order = f"The {fastest} fastest come first in their NUMA domain"
        if machine.hosts[0].kinds_unranked:
            order = "hwloc cannot rank them"
        caveats["cores"] = f"The cores differ in kind. {order}, and a point runs at the pace of its slowest core."
    boot_ids = {host.name: host.boot_id for host in machine.hosts if host.boot_id}
    if len(set(boot_ids.values())) < len(boot_ids):
        caveats["nodes"] = (
            "Some nodes are containers on one machine, and may share its cores. Times across nodes then show "
            "that the code works, and not how it scales."
        )
    return caveats


def _on_usable_cores(machine: Machine) -> Iterator[str]:
    usable, present = len({cpu.core for cpu in machine.shared_cpus}), max(host.cores for host in machine.hosts)
    share = f"{usable:,} of {present:,} cores"
    if usable < present and (machine.job_id or len(machine.hosts) > 1):
        yield (
            f"The job does not hold whole nodes, but {share}. Other jobs may share their caches, memory and clock. "
            "Ask for --exclusive."
        )
    elif usable < present:
        yield f"Only {share} may be used. Work on the others would share their caches, memory and clock."

    left_out = max(host.cpus_past_limit for host in machine.hosts)
    if left_out:
        yield f"{counted(left_out, 'CPU')} cannot be used: the limit is CPUs numbered below 2,048."


def machine_caveats(machine: Machine) -> Iterator[str]:
    yield from scaling_caveats(machine).values()
    yield from _on_usable_cores(machine)
    if len({host.cpu_name for host in machine.hosts}) > 1:
        yield "The nodes have different CPUs, so a point runs at the pace of its slowest node."
    clock = machine.environment.get(CLOCK_REQUEST)
    if clock:
        yield (
            f"The job asks for a CPU clock (--cpu-freq={clock}), which Slurm would give to the ranks alone. So no "
            "launch asks for it, and all run at the clock that montbench itself was given."
        )
    if FAR_SHARE in machine.environment:
        yield f"{FAR_SHARE} planted a delay in a checked build. This run tests montbench, not the machine."
    quota = min(host.cpu_quota or 1 for host in machine.hosts)
    if quota < 1:
        yield f"A CPU quota allows only {quota:.2g} of a core, which stretches every time."
