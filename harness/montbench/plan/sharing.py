"""Which turns share a launch, and which baselines come along.

Starting a launch costs far more than a short sample, and the terms of a ratio should be timed close together. So one
launch times all that a round has for one binary, build, set of variables and set of cores.
"""

import functools
import operator
import random
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from montbench.base.lists import grouped
from montbench.machine.binding import Binder
from montbench.machine.description import Machine
from montbench.plan.estimate import estimate, launch_seconds, sampling, start_seconds, typical_seconds
from montbench.plan.schedule import PlannedLaunch, Turn
from montbench.spec.schema import Spec
from montbench.vocabulary.engines import GMP, SEQ, Engine
from montbench.vocabulary.point import Point, without_ignored
from montbench.vocabulary.values import RSA_OPS

MOST_TURNS = 64
MOST_SECONDS = 5  # by the estimate. This is what a kill can lose
MOST_BITS = 1 << 22  # of all its operands, which bounds its memory
MOST_WORDS = 800  # of a command for ranks. MPICH's launcher crashes at about 1,000
_WORDS_A_POINT = 16  # beside those of its settings
LONG_SECONDS = 0.03  # an operation this long is seldom calm, and would make its group take every turn again
LONGEST_COMPANION_SECONDS = 0.5


class Member(NamedTuple):
    """This is one point of a launch."""

    turn: Turn
    samples: int
    is_companion: bool = False
    """A companion is a baseline that is only there for the others' ratios. Its own time comes from another launch."""


@functools.cache
def _on_engine(point: Point, engine: Engine) -> Point:
    return without_ignored(point.model_copy(update={"engine": engine})).on_one_core


def baseline_of(spec: Spec, point: Point) -> Point:
    return _on_engine(point, spec.by_name[point.experiment].baseline)


def timing_of(spec: Spec, point: Point) -> object:
    """Points for which this is equal are timed in the same way, whichever experiments they belong to."""
    if point.is_probe:
        return point
    return point.work, sampling(spec, point), spec.by_name[point.experiment].count_instructions


def _goes_alone(spec: Spec, point: Point) -> bool:
    is_special = point.is_probe or point.engine.is_simulated or spec.by_name[point.experiment].count_instructions
    return is_special or bool(point.settings.alone)


def _companion(spec: Spec, turn: Turn) -> Point | None:
    """Returns the baseline, if the turn's binary has it and can time it as it would run alone."""
    point = turn.point
    if _goes_alone(spec, point) or point.settings.neighbour or point.engine.is_peer:
        return None
    baseline = baseline_of(spec, point)
    is_there = baseline.engine.alg.style != "forking" or point.engine.binary == SEQ.binary
    is_plain = baseline.engine.runtime is SEQ and not baseline.engine.is_own
    return baseline if is_there and is_plain and typical_seconds(baseline) <= LONGEST_COMPANION_SECONDS else None


def _is_own_turn(member: Member) -> bool:
    return not member.is_companion


def groups_of(spec: Spec, turns: PlannedLaunch, unfit: Collection[Point] = ()) -> list[list[Member]]:
    """Points with one baseline form a group, whose samples are taken in turns. `unfit` baselines stay away."""
    if turns[0].point.is_probe:
        return [[Member(turns[0], 0)]]
    members = {turn.point: Member(turn, sampling(spec, turn.point)[0]) for turn in turns}
    timings = {timing_of(spec, point) for point in members}
    for turn in turns:
        baseline = _companion(spec, turn)
        if baseline and baseline not in unfit and timing_of(spec, baseline) not in timings:
            timings.add(timing_of(spec, baseline))
            samples = min(members[turn.point].samples, sampling(spec, baseline)[0])
            members[baseline] = Member(turn._replace(point=baseline, profiled=False), samples, is_companion=True)
    groups: dict[object, list[Member]] = {}
    for point, member in members.items():
        side_by_side = timing_of(spec, baseline_of(spec, point)), member.samples
        groups.setdefault(side_by_side if typical_seconds(point) < LONG_SECONDS else point, []).append(member)
    # Companions come first in their group, and a group of nothing but companions comes first of all.
    ordered = [sorted(group, key=_is_own_turn) for group in groups.values()]
    return sorted(ordered, key=lambda group: any(map(_is_own_turn, group)))


def _launch_key(spec: Spec, turn: Turn) -> object:
    """An own engine may keep its state in globals, so its points never share a process."""
    point, settings = turn.point, turn.point.settings
    if _goes_alone(spec, point) or point.engine.is_own:
        return turn
    placement = settings.placement if point.cores > 1 or point.shares_cores else None
    binding = point.cores, placement, point.threads_per_rank, bool(settings.neighbour)
    return point.engine.binary, settings.build, settings.env, point.engine == GMP, binding


@functools.cache
def _work_seconds(point: Point, samples: int, min_time: float) -> float:
    """This is for a typical CPU, so that a spec has the same launches on every machine."""
    return launch_seconds(point, 1, samples, min_time, portable_ns=1) - start_seconds(point, 1)


def _load(spec: Spec, turns: PlannedLaunch) -> list[float]:
    """Returns the share that these turns take of each limit of a launch."""
    points = [turn.point for turn in turns]
    seconds = sum(
        _work_seconds(turn.point, *sampling(spec, turn.point)) * (2 if turn.profiled else 1) for turn in turns
    )
    words = 0
    if any(point.engine.needs_launcher for point in points):
        for point in {*points, *filter(None, (_companion(spec, turn) for turn in turns))}:
            words += _WORDS_A_POINT + len(point.settings.flags) + (4 if point.op in RSA_OPS else 0)
    bits = sum(point.bits for point in points)
    return [len(points) / MOST_TURNS, bits / MOST_BITS, seconds / MOST_SECONDS, words / MOST_WORDS]


def _packed(spec: Spec, turns: PlannedLaunch) -> Iterator[list[Turn]]:
    """Packs the turns into launches of bounded size. The points of one size stay together if they can."""
    cells = grouped(turns, lambda turn: (turn.point.op, turn.point.bits))
    launch: list[Turn] = []
    load = _load(spec, launch)
    for cell in (cells[key] for key in sorted(cells)):
        parts = [cell] if max(_load(spec, cell)) <= 1 else [[turn] for turn in cell]
        for part in parts:
            more = _load(spec, part)
            load = list(map(operator.add, load, more))
            if launch and max(load) > 1:
                yield launch
                launch, load = [], more
            launch += part
    yield launch


def plan_launches(spec: Spec, turns: Iterable[Turn]) -> list[PlannedLaunch]:
    """Gives round after round, each shuffled, so that drift falls on all launches alike. Profiles come last."""
    rounds: dict[tuple[bool, int], dict[object, list[Turn]]] = {}
    earlier: Counter[tuple[Point, bool]] = Counter()
    for turn in turns:
        launches = rounds.setdefault((turn.profiled, earlier[turn.point, turn.profiled]), {})
        launches.setdefault(_launch_key(spec, turn), []).append(turn)
        earlier[turn.point, turn.profiled] += 1
    queue: list[PlannedLaunch] = []
    for key in sorted(rounds):
        packed = [launch for alike in rounds[key].values() for launch in _packed(spec, alike)]
        shuffler = random.Random(f"{spec.seed} {key} {sum(launch[0].round for launch in packed)}")
        queue += shuffler.sample(packed, len(packed))
    return queue


def planned_seconds(spec: Spec, machine: Machine, binder: Binder, launch: PlannedLaunch) -> float:
    """Estimates a launch's time, with one start for all its points."""
    nodes = binder.binding_of(launch[0].point).nodes
    turns = [member.turn for group in groups_of(spec, launch) for member in group]
    work = sum(estimate(spec, machine, turn, nodes) - start_seconds(turn.point, nodes) for turn in turns)
    return start_seconds(launch[0].point, nodes) + work
