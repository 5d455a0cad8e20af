"""A run goes on only with the same spec, binaries and kind of hardware. Anything else would blend two runs."""

from collections.abc import Mapping
from pathlib import Path

from montbench.base.errors import UsageError
from montbench.machine.description import Machine
from montbench.spec.load import SpecFile, load_spec
from montbench.store.edits import changes, spec_changes
from montbench.store.engines import engine_changes
from montbench.store.folder import RunFolder


def _hardware(machine: Machine) -> dict[str, object]:
    return {
        "the CPU": ", ".join(sorted({f"{host.cpu_model} {host.cpu_id}".strip() for host in machine.hosts})),
        "the set of kernels": " ".join(machine.hosts[0].kernels),
        "the number of nodes": len(machine.hosts),
        "the number of usable cores": machine.cores_per_node,
        "the number of sockets": len({cpu.socket for cpu in machine.shared_cpus}),
    }


def _refuse(folder: RunFolder, differences: list[str], advice: str = "Choose another --out") -> None:
    if differences:
        shown = "".join(f"\n  {difference}" for difference in differences[:12])
        raise UsageError(f"cannot resume {folder.path}, since these differ:{shown}\n{advice}")


def adopt_spec(folder: RunFolder, given: SpecFile) -> None:
    """Stores the spec in a new folder. In an old one, checks that it means the same."""
    if folder.has_started:
        advice = "Its spec.toml has been edited. Undo that, and add launches with --launches, or choose another --out"
        _refuse(folder, folder.read().spec_edits, advice)
    if folder.spec_path.exists():
        _refuse(folder, list(spec_changes(load_spec(folder.spec_path).spec, given.spec)))
    else:
        folder.write("spec.toml", given.text)


def check_engines(folder: RunFolder, given: SpecFile) -> None:
    _refuse(folder, list(engine_changes(folder, given)), "Undo that, or choose another --out")


def check_binaries(folder: RunFolder, hashes: Mapping[str, Mapping[str, str]]) -> None:
    """`hashes` holds those of each build, by its name."""
    old = folder.read_model("machine.json", Machine).builds
    changed = [
        f"binary {name} of build {build} has changed"
        for build, record in old.items()
        for name in {**record.sha256, **hashes.get(build, {})}
        if record.sha256.get(name) != hashes.get(build, {}).get(name)
    ]
    _refuse(folder, changed)


def stored_node_count(folder: RunFolder, asked: int | None) -> int:
    nodes = len(folder.read_model("machine.json", Machine).hosts)
    _refuse(
        folder, list(changes("hardware: ", {"the number of nodes": nodes}, {"the number of nodes": asked or nodes}))
    )
    return nodes


def _libraries(machine: Machine) -> dict[str, str]:
    found = dict(machine.libraries)
    for toolchain, record in machine.toolchains.items():
        found |= {f"{name} of toolchain {toolchain}": version for name, version in record.libraries.items()}
    for toolchain in ("", *machine.toolchains):  # two builds of a peer can have one version
        files = machine.toolchain(toolchain).library_files
        whose = f" of toolchain {toolchain}" * bool(toolchain)
        found |= {f"file of {name}{whose}": files[name] for name in ("gmp", "crypto") if name in files}
    for engine, own in machine.own_engines.items():
        digests = sorted(f"{Path(path).name} ({digest[:12]})" for path, digest in own.library_files.items())
        found[f"of engine {engine}"] = ", ".join(digests) or "none"
    return found


def check_machine(folder: RunFolder, now: Machine) -> None:
    check_binaries(folder, {name: build.sha256 for name, build in now.builds.items()})
    old = folder.read_model("machine.json", Machine)
    # Shared libraries can change under an unchanged binary.
    present = _libraries(now)
    libraries = {name: version for name, version in _libraries(old).items() if name in present}
    upgraded = changes("library ", libraries, {name: present[name] for name in libraries})
    _refuse(folder, [*changes("hardware: ", _hardware(old), _hardware(now)), *upgraded])
