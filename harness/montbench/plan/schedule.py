"""The order of launches: rounds of every point, each round shuffled, so that drift falls on all alike."""

import random
from collections.abc import Iterable
from typing import NamedTuple

from montbench.plan.expand import Plan
from montbench.plan.point import Point
from montbench.store.records import Launch


class Turn(NamedTuple):
    point: Point
    round: int
    profiled: bool


def schedule(plan: Plan, seed: int) -> list[Turn]:
    """Profiles come last, since they are the least loss when time runs out."""
    rounds: dict[tuple[bool, int], list[Turn]] = {}
    for entry in plan.entries:
        for profiled, count in ((False, entry.launches), (True, entry.profile_launches)):
            for number in range(count):
                rounds.setdefault((profiled, number), []).append(Turn(entry.point, number, profiled))
    shuffler = random.Random(seed)
    return [turn for key in sorted(rounds) for turn in shuffler.sample(rounds[key], len(rounds[key]))]


def still_missing(turns: list[Turn], stored: Iterable[Launch]) -> list[Turn]:
    done, abandoned = set(), set()
    for launch in stored:
        done.add(Turn(launch.point, launch.round, launch.profiled))
        if launch.status in ("failed", "wrong"):
            abandoned.add((launch.point, launch.profiled))
    return [turn for turn in turns if turn not in done and (turn.point, turn.profiled) not in abandoned]
