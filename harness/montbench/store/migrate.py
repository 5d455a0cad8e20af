"""What earlier releases stored, as today's code needs it."""

import re
from collections.abc import Container, Iterable, Iterator
from pathlib import Path

from montbench.machine.description import Machine
from montbench.plan.entries import Plan
from montbench.plan.estimate import sampling
from montbench.plan.expand import key_too_long, make_plan
from montbench.spec.schema import Spec
from montbench.store.calm import MOST_LOST
from montbench.vocabulary.point import Point, without_ignored
from montbench.vocabulary.records import Launch
from montbench.vocabulary.settings import Settings


def _launches_by_point(plan: Plan) -> dict[Point, int]:
    return {without_ignored(entry.point): entry.launches for entry in plan.entries if not entry.only_feeds_fit}


def traces_of_edits(spec: Spec, machine: Machine, plan: Plan, launches: Iterable[Launch]) -> Iterator[str]:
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


def point_as_planned(point: Point, settings: Settings, planned: Container[Point]) -> Point:
    """The first release measured a peer again for each of these values."""
    is_usual = not point.engine.is_peer or point in planned
    return point if is_usual else point.with_settings(exp=settings.exp, kernel=settings.kernel)


def flags_of_job_script(script: Path) -> list[str]:
    """The first release kept no command.json."""
    return re.findall(r"^#SBATCH (--nodes=\S+)", script.read_text(errors="replace"), re.MULTILINE)


def migrated(plan: Plan, lines: list[Launch]) -> tuple[Plan, list[Launch]]:
    for number, line in enumerate(lines, start=1):
        for seen in line.calm.samples if line.calm else ():  # a long sample's jitter counted too, with a limit of 15%
            seen.lost = max(seen.lost, seen.unrest / 0.15 * MOST_LOST)
        line.launch = line.launch or number  # a launch had one point, and no number
        if line.record and line.record.point is not None:  # its share of a launch's memory was a poor guess
            line.record.peak_memory_kb = None
        if line.record and (line.point.engine, line.point.op) == ("peer:openssl", "rsa-private"):
            line.record.blinded = True  # it always was, and did not say so
        if line.record and (profile := line.record.profile) and not profile.useful_ns:  # it kept only the sums
            sums = [worker.get("computing", 0) + worker.get("merging", 0) for worker in profile.workers_ns]
            profile.useful_ns = [[ns * own // sum(profile.samples_ns) for own in sums] for ns in profile.samples_ns]
    # The first release launched a key that OpenSSL cannot take, and took the refusal for a wrong answer.
    entries = [
        entry.model_copy(update={"skip": reason, "launches": 0})
        if (reason := not entry.skip and key_too_long(entry.point))
        else entry
        for entry in plan.entries
    ]
    return plan.model_copy(update={"entries": entries}), [line for line in lines if not key_too_long(line.point)]
