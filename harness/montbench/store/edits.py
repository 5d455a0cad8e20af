"""Notices that a folder's spec.toml no longer says what was run."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from montbench.base.errors import UsageError
from montbench.machine.description import Machine
from montbench.plan.entries import Plan
from montbench.plan.estimate import sampling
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


def _launches_by_point(plan: Plan) -> dict[Point, int]:
    return {without_ignored(entry.point): entry.launches for entry in plan.entries if not entry.only_feeds_fit}


def _traces_of_edits(spec: Spec, machine: Machine, plan: Plan, launches: Iterable[Launch]) -> Iterator[str]:
    """For a folder of the first release, where only the plan and the stored commands tell what the spec was."""
    old, new = _launches_by_point(plan), _launches_by_point(make_plan(spec, machine))
    counts = {point.cores for point in old}  # the default core counts have grown since
    new = {point: n for point, n in new.items() if point.cores in counts or spec.by_name[point.experiment].cores}
    if old.keys() != new.keys():
        yield "spec: its points are not those of plan.json"
    elif any(count and new[point] and count != new[point] for point, count in old.items()):
        yield "spec: launches is not what plan.json has"
    for launch in launches:
        if launch.command and launch.point.experiment in spec.by_name:
            flags = "--seed {} --samples {} --min-time {} ".format(spec.seed, *sampling(spec, launch.point))
            if flags not in launch.command.replace(")", " ") + " ":
                yield "spec: seed, samples or min_time is not what the launches had"
                return


def spec_as_run(path: Path, machine: Machine, plan: Plan, launches: Iterable[Launch]) -> tuple[Spec, list[str]]:
    """The spec behind a plan, as nearly as it is known, and how the file at `path` differs from it."""
    if plan.spec:
        spec = parse_spec(plan.spec, f"the spec in {path.with_name('plan.json')}", machine.declarations)
        try:
            edits = list(spec_changes(spec, load_spec(path).spec))
        except UsageError as error:
            edits = [str(error)]
    else:
        spec = load_spec(path).spec
        edits = list(_traces_of_edits(spec, machine, plan, launches))
    planned = {entry.point.experiment for entry in plan.entries}
    for name in sorted(planned - spec.by_name.keys()):
        raise UsageError(f"{path} no longer has the experiment {name!r}, which this folder measured. Undo that edit")
    if plan.spec and planned != spec.by_name.keys():
        raise UsageError(f"{path.with_name('plan.json')} is damaged: it lacks an experiment's points")
    return spec.with_only(planned), edits
