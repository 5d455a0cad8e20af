"""The turns that a run needs: one for every point in every round."""

import math
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

from montbench.plan.entries import Plan
from montbench.vocabulary.point import Point
from montbench.vocabulary.records import BAD, Launch


class Turn(NamedTuple):
    point: Point
    round: int
    profiled: bool


PlannedLaunch = Sequence[Turn]
"""These are the turns that one launch is to time."""


def schedule(plan: Plan) -> list[Turn]:
    """Returns the turns of the minimum rounds. plan/sharing.py puts them into launches, and shuffles those."""
    turns = []
    for entry in plan.entries:
        turns += [Turn(entry.timed_point, number, False) for number in range(entry.launches)]
        turns += [Turn(entry.point, number, True) for number in range(entry.profile_launches)]
    return list(dict.fromkeys(turns))


def wrong_own_engines(lines: Iterable[Launch]) -> dict[str, Launch]:
    """Returns a wrong answer of each own engine that has given one. It gets no time, at any size or on any runtime."""
    return {line.point.engine.alg.name: line for line in lines if line.status == "wrong" and line.point.engine.is_own}


def still_missing(turns: list[Turn], stored: Collection[Launch], retry: bool = False) -> list[Turn]:
    """A wrong answer is final, and so is a failure unless it is to be retried."""
    done, abandoned = set(), set()
    for launch in stored:
        if retry and launch.status == "failed":
            continue
        done.add(Turn(launch.point, launch.round, launch.profiled))
        if launch.status in BAD:
            abandoned.add((launch.point, launch.profiled))
    wrong = wrong_own_engines(stored)
    turns = [turn for turn in turns if turn.point.engine.alg.name not in wrong]
    return [turn for turn in turns if turn not in done and (turn.point, turn.profiled) not in abandoned]


def coarse_to_fine(plan: Plan) -> list[set[int]]:
    """Returns the plan's core counts, in sets that each fill the gaps of those before. The first spans every
    experiment."""
    counts: dict[str, set[int]] = {}
    for entry in plan.entries:
        if entry.launches and entry.point.cores > 1:
            counts.setdefault(entry.point.experiment, set()).add(entry.point.cores)
    left = {point.cores for point in (*(entry.point for entry in plan.entries), *plan.probes)}
    passes = []
    for most in (3, 5):
        wanted = {1, 2}
        for of_experiment in counts.values():
            wanted.update(_log_spaced(of_experiment, most))
        passes.append(left & wanted)
        left -= passes[-1]
    return [*passes, left]


def _log_spaced(counts: set[int], most: int) -> Iterator[int]:
    for step in range(most):
        wanted = math.log(min(counts)) + math.log(max(counts) / min(counts)) * step / (most - 1)
        yield min((abs(math.log(count) - wanted), count) for count in counts)[1]


def with_probes(
    plan: Plan, launches: list[PlannedLaunch], stored_probes: Collection[Launch], retry: bool
) -> list[PlannedLaunch]:
    """Spreads the missing probes evenly among the launches. A simulated platform needs some before it starts."""
    probes = [Turn(point, number, False) for number in range(plan.probe_launches) for point in plan.probes]
    rounds_up_front = 5 if any(entry.source == "simulated" for entry in plan.entries) else 1
    stretches = max(1, plan.probe_launches - rounds_up_front + 1)  # into which the later rounds cut the launches
    queue = list(launches)
    for probe in reversed(still_missing(probes, stored_probes, retry)):
        stretches_before = max(0, probe.round - rounds_up_front + 1)
        queue.insert(stretches_before * len(launches) // stretches, [probe])
    return queue
