"""All about a machine that can change a time, as text. Resuming, `compare` and the report all use these facts."""

from collections import Counter
from collections.abc import Mapping
from pathlib import Path

from montbench.machine.build import BINARY_NAMES
from montbench.machine.description import Machine
from montbench.vocabulary.values import CLOCK_REQUEST

Facts = dict[str, str]


def _hardware(machine: Machine) -> Facts:
    hosts, cores = machine.hosts, {cpu.core: cpu for cpu in machine.shared_cpus}.values()
    domains = Counter((core.socket, core.numa, core.kind) for core in cores)
    return {
        "the CPU": ", ".join(sorted({f"{host.cpu_model} {host.cpu_id}".strip() for host in hosts})),
        "the set of kernels": " ".join(hosts[0].kernels),
        "the number of nodes": str(len(hosts)),
        "the number of usable cores": str(machine.cores_per_node),
        "the number of sockets": str(len({core.socket for core in cores})),
        "the split of the cores by NUMA domain and kind": "+".join(str(domains[key]) for key in sorted(domains)),
        "the governor": ", ".join(sorted({host.governor for host in hosts})),
        "the system": ", ".join(sorted({f"{host.system} {host.release}" for host in hosts})),
        f"the requested clock ({CLOCK_REQUEST})": machine.environment.get(CLOCK_REQUEST, ""),
    }


def _toolchain(machine: Machine, name: str) -> Facts:
    """Shared libraries can change under an unchanged binary, and two builds of one can have the same version."""
    record, build = machine.toolchain(name), machine.first_build(name)
    versions = {key: text for key, text in record.libraries.items() if not key.startswith("gmp_")}
    if "gmp" in versions:
        versions["gmp"] = record.gmp_in_words
    facts = {"compiler": build.compiler, "flags": build.flags}
    facts |= {f"library {key}": text for key, text in versions.items()}
    facts |= {f"file of {key}": path for key, path in record.library_files.items()}
    facts |= {f"SHA-256 of {key}": digest for key, digest in record.library_hashes.items()}
    facts |= {f"the launcher for {nodes}": command for nodes, command in record.launchers.items()}
    return {f"{key} of toolchain {name}" if name else key: text for key, text in facts.items()}


def binary_facts(machine: Machine) -> Facts:
    return {
        f"SHA-256 of binary {binary} of build {name}": build.sha256.get(binary, "")[:12]
        for name, build in machine.builds.items()
        for binary in BINARY_NAMES
    }


def machine_facts(machine: Machine) -> Facts:
    facts = _hardware(machine)
    for name in ("", *machine.toolchains):
        facts |= _toolchain(machine, name)
    for name, engine in machine.own_engines.items():
        digests = sorted(f"{Path(path).name} ({digest[:12]})" for path, digest in engine.library_files.items())
        facts[f"library of engine {name}"] = ", ".join(digests) or "none"
    return facts


def differences(old: Mapping[str, object], new: Mapping[str, object]) -> list[str]:
    """Words each change. A key that only one side has is none, since an earlier release recorded fewer."""

    def shown(value: object) -> object:
        return "none" if value in (None, "") else value

    changed = [key for key in old if key in new and old[key] != new[key]]
    return [f"{key} was {shown(old[key])}, and is now {shown(new[key])}" for key in changed]
