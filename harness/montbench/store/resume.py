"""A run goes on only with the same spec, binaries, libraries, variables, launcher and kind of hardware. Anything else
would blend two runs."""

import os

from montbench.base.console import err
from montbench.base.errors import UsageError
from montbench.machine.binding import Binder
from montbench.machine.description import Machine
from montbench.machine.facts import binary_facts, differences, machine_facts
from montbench.machine.launcher import launch_defaults
from montbench.machine.variables import conditions_in
from montbench.spec.load import SpecFile
from montbench.spec.schema import Spec
from montbench.store.engines import engine_changes
from montbench.store.folder import RunFolder, StoredRun
from montbench.vocabulary.records import BAD
from montbench.vocabulary.values import assignments


def _refuse(folder: RunFolder, changes: list[str], advice: str) -> None:
    if changes:
        shown = "".join(f"\n  {change}" for change in changes[:12])
        raise UsageError(f"cannot resume {folder.path}, since these differ:{shown}\n{advice}, or choose another --out")


def _spec_facts(spec: Spec) -> dict[str, object]:
    keys = spec.model_dump(mode="json")
    facts = {f"spec: {key}": value for key, value in (keys | {"experiment": list(spec.by_name)}).items()}
    for experiment in keys["experiment"]:
        facts |= {f"spec, experiment {experiment['name']!r}: {key}": value for key, value in experiment.items()}
    return facts


def check_spec(folder: RunFolder, given: SpecFile) -> None:
    if folder.has_started or folder.spec_path.exists():
        changes = differences(_spec_facts(folder.read_spec()), _spec_facts(given.spec))
        _refuse(folder, changes, "Undo that, and add launches with --launches")


def check_engines(folder: RunFolder, given: SpecFile) -> None:
    _refuse(folder, list(engine_changes(folder, given)), "Undo that")


def restore_variables(folder: RunFolder) -> None:
    """Sets those that the run had and that are unset now. One that is set otherwise was meant, and is refused."""
    had = conditions_in(folder.read_model("machine.json", Machine).environment)
    defaults, now = launch_defaults(had), conditions_in(os.environ)
    before = dict.fromkeys(now, "unset") | defaults | had
    _refuse(folder, [f"variable {change}" for change in differences(before, now)], "Unset them")
    lacking = {name: value for name, value in had.items() if name not in os.environ and value != defaults.get(name)}
    if lacking:
        err.print(f"Setting what the run began with: {' '.join(assignments(tuple(lacking.items())))}")
        os.environ.update(lacking)


def _with_proven_launchers(run: StoredRun) -> Machine:
    """Returns the run's machine without the launchers that have given no time, since another may be tried there."""
    binder, machine = Binder(run.machine), run.machine.model_copy(deep=True)
    points = {line.point for line in (*run.launches, *run.probes) if line.status not in BAD}
    proven = {
        (point.settings.build.toolchain, "several nodes" if binder.binding_of(point).nodes > 1 else "one node")
        for point in points
        if point.engine.needs_launcher
    }
    for name in ("", *machine.toolchains):
        record = machine.toolchain(name)
        record.launchers = {nodes: command for nodes, command in record.launchers.items() if (name, nodes) in proven}
    return machine


def check_machine(folder: RunFolder, now: Machine) -> None:
    old = _with_proven_launchers(folder.read())
    changes = differences(binary_facts(old) | machine_facts(old), binary_facts(now) | machine_facts(now))
    is_launcher = any(change.startswith("the launcher") for change in changes)
    _refuse(folder, changes, "Name the first with --launcher" if is_launcher else "Undo that")


def record_launchers(folder: RunFolder, now: Machine) -> None:
    """After check_machine, only those can differ that have given no time yet."""
    old = folder.read_model("machine.json", Machine)
    new = old.model_copy(deep=True)
    for name in ("", *new.toolchains):
        new.toolchain(name).launchers |= now.toolchain(name).launchers
    if new != old:
        folder.write_model("machine.json", new)
