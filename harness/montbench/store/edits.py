"""Notices that a folder's spec.toml no longer says what was run."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from montbench.base.errors import UsageError
from montbench.machine.description import Machine
from montbench.plan.entries import Plan
from montbench.plan.expand import make_plan
from montbench.spec.load import load_spec, parse_spec
from montbench.spec.schema import Spec
from montbench.vocabulary.point import Point, without_ignored
from montbench.vocabulary.records import Launch


def _shown(value: object) -> object:
    return "none" if value in (None, "") else value


def changes(prefix: str, old: Mapping[str, object], new: Mapping[str, object]) -> Iterator[str]:
    for key in {**old, **new}:
        if old.get(key) != new.get(key):
            yield f"{prefix}{key} was {_shown(old.get(key))}, and is now {_shown(new.get(key))}"


def shared_changes(old: Mapping[str, object], new: Mapping[str, object]) -> Iterator[str]:
    """Of the keys that both have."""
    return changes("", {key: old[key] for key in old if key in new}, {key: new[key] for key in old if key in new})


def spec_changes(old: Spec, new: Spec) -> Iterator[str]:
    before, after = (spec.model_dump(mode="json") for spec in (old, new))
    names = [[experiment["name"] for experiment in spec["experiment"]] for spec in (before, after)]
    yield from changes("spec: ", before | {"experiment": names[0]}, after | {"experiment": names[1]})
    if names[0] == names[1]:
        for first, second in zip(before["experiment"], after["experiment"], strict=True):
            yield from changes(f"spec, experiment {first['name']!r}: ", first, second)


def _points_in(plan: Plan) -> set[Point]:
    return {without_ignored(entry.point).model_copy(update={"cores": 1}) for entry in plan.entries}


def spec_as_run(path: Path, machine: Machine, plan: Plan, lines: Sequence[Launch]) -> tuple[Spec, list[str]]:
    """Returns the spec behind a plan, and how the file at `path` differs from it. The first release kept no copy in the
    plan, so there only the points and the seed can be checked."""
    if plan.spec:
        spec = parse_spec(plan.spec, f"the spec in {path.with_name('plan.json')}", machine.declarations)
        try:
            edits = list(spec_changes(spec, load_spec(path).spec))
        except UsageError as error:
            edits = [str(error)]
    else:
        spec = load_spec(path).spec
        is_same = _points_in(plan) == _points_in(make_plan(spec, machine))
        has_seed = all(f"--seed {spec.seed} " in line.command for line in lines)
        edits = [] if is_same and has_seed else ["spec: its points or its seed are not those that were launched"]
    planned = {entry.point.experiment for entry in plan.entries}
    for name in sorted(planned - spec.by_name.keys()):
        raise UsageError(f"{path} no longer has the experiment {name!r}, which this folder measured. Undo that edit")
    if plan.spec and planned != spec.by_name.keys():
        raise UsageError(f"{path.with_name('plan.json')} is damaged: it lacks an experiment's points")
    return spec.with_only(planned), edits
