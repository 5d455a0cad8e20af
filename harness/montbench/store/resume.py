"""A run goes on only with the same spec, binaries and kind of hardware. Anything else would blend two runs."""

from collections.abc import Iterator, Mapping

from montbench.errors import UsageError
from montbench.machine.model import Machine
from montbench.spec.load import SpecFile, load_spec
from montbench.spec.model import Spec
from montbench.store.folder import RunFolder


def _changes(prefix: str, old: Mapping[str, object], new: Mapping[str, object]) -> Iterator[str]:
    for key in {**old, **new}:
        if old.get(key) != new.get(key):
            yield f"{prefix}{key} was {old.get(key)}, and is now {new.get(key)}"


def _spec_changes(old: Spec, new: Spec) -> Iterator[str]:
    before, after = (spec.model_dump(mode="json") for spec in (old, new))
    names = [[experiment["name"] for experiment in spec["experiment"]] for spec in (before, after)]
    yield from _changes("spec: ", before | {"experiment": names[0]}, after | {"experiment": names[1]})
    if names[0] == names[1]:
        for first, second in zip(before["experiment"], after["experiment"], strict=True):
            yield from _changes(f"spec, experiment {first['name']!r}: ", first, second)


def _hardware(machine: Machine) -> dict[str, object]:
    return {
        "the CPU": ", ".join(sorted({f"{host.cpu_model} {host.cpu_id}".strip() for host in machine.hosts})),
        "the set of kernels": " ".join(machine.hosts[0].kernels),
        "the number of nodes": len(machine.hosts),
        "the number of usable cores": machine.cores_per_node,
        "the number of sockets": len({cpu.socket for cpu in machine.shared_cpus}),
    }


def _refuse(folder: RunFolder, changes: list[str]) -> None:
    if changes:
        shown = "".join(f"\n  {change}" for change in changes[:12])
        raise UsageError(f"cannot resume {folder.path}, since these differ:{shown}\nChoose another --out")


def adopt_spec(folder: RunFolder, given: SpecFile) -> None:
    """Stores the spec in a new folder. In an old one, checks that it means the same."""
    if folder.spec_path.exists():
        _refuse(folder, list(_spec_changes(load_spec(folder.spec_path).spec, given.spec)))
    else:
        folder.write("spec.toml", given.text)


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
        folder, list(_changes("hardware: ", {"the number of nodes": nodes}, {"the number of nodes": asked or nodes}))
    )
    return nodes


def check_machine(folder: RunFolder, now: Machine) -> None:
    check_binaries(folder, {name: build.sha256 for name, build in now.builds.items()})
    old = folder.read_model("machine.json", Machine)
    # Shared libraries can change under an unchanged binary.
    libraries = {name: version for name, version in old.libraries.items() if name in now.libraries}
    changes = _changes("library ", libraries, {name: now.libraries[name] for name in libraries})
    _refuse(folder, [*_changes("hardware: ", _hardware(old), _hardware(now)), *changes])
