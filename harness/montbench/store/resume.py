"""A run goes on only with the same spec, binaries, libraries, variables, launcher and kind of hardware. Anything else
would blend two runs."""

import os
from collections.abc import Mapping

from montbench.base.console import err
from montbench.base.errors import UsageError
from montbench.machine.binding import Binder
from montbench.machine.description import Machine, of_toolchain
from montbench.machine.launcher import MPI_DEFAULTS, SPIN_DEFAULTS, Launcher
from montbench.machine.variables import conditions_in
from montbench.spec.load import SpecFile, load_spec
from montbench.store.edits import changes, shared_changes, spec_changes
from montbench.store.engines import engine_changes
from montbench.store.folder import RunFolder, StoredRun
from montbench.vocabulary.records import BAD
from montbench.vocabulary.values import assignments

_NAME_IT = "Name the first with --launcher, or choose another --out"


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


def restore_variables(folder: RunFolder) -> None:
    """Sets those that the run had and that are unset now. One that is set otherwise was meant, and is refused."""
    had = conditions_in(folder.read_model("machine.json", Machine).environment)
    defaults = MPI_DEFAULTS | ({} if "OMP_WAIT_POLICY" in had else SPIN_DEFAULTS)
    given = {
        name: value for name, value in conditions_in(os.environ).items() if value != had.get(name, defaults.get(name))
    }
    _refuse(
        folder,
        list(changes("variable ", {name: had.get(name, "unset") for name in given}, given)),
        "Unset them, or choose another --out",
    )
    if lacking := {
        name: value for name, value in had.items() if name not in os.environ and value != defaults.get(name)
    }:
        err.print(f"Setting what the run began with: {' '.join(assignments(tuple(lacking.items())))}")
        os.environ.update(lacking)


def _launchers_with_times(run: StoredRun) -> dict[str, str]:
    """Another launcher may be tried where the first never worked."""
    binder = Binder(run.machine)
    used: dict[str, str] = {}
    for point in {
        x.point for x in (*run.launches, *run.probes) if x.status not in BAD and x.point.engine.needs_launcher
    }:
        name, where = (
            point.settings.build.toolchain,
            "several nodes" if binder.binding_of(point).nodes > 1 else "one node",
        )
        used |= of_toolchain(name, {f"the launcher for {where}": run.machine.toolchain(name).launchers.get(where, "")})
    return used


def check_launcher(folder: RunFolder, given: Launcher) -> None:
    """For a job that is yet to start."""
    ours = {use: text for use, text in _launchers_with_times(folder.read()).items() if "toolchain" not in use}
    _refuse(folder, list(changes("", ours, dict.fromkeys(ours, str(given)))), _NAME_IT)


def check_machine(folder: RunFolder, now: Machine) -> None:
    check_binaries(folder, {name: build.sha256 for name, build in now.builds.items()})
    run = folder.read()
    old = run.machine
    _refuse(folder, [*changes("hardware: ", old.hardware, now.hardware), *shared_changes(old.software, now.software)])
    _refuse(folder, list(shared_changes(_launchers_with_times(run), now.launchers_by_use)), _NAME_IT)


def record_launchers(folder: RunFolder, now: Machine) -> None:
    """After check_machine, only those can differ that have given no time yet."""
    old = folder.read_model("machine.json", Machine)
    if old.launchers_by_use != now.launchers_by_use:
        old.launchers |= now.launchers
        for name in old.toolchains.keys() & now.toolchains.keys():
            old.toolchains[name].launchers |= now.toolchains[name].launchers
        folder.write_model("machine.json", old)
