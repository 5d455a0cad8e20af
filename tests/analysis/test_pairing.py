"""Ratios within launches, with the real scheduler, on a machine whose pace drifts."""

import itertools
import math
import random
import statistics

import pytest

from montbench.analysis.results import Results
from montbench.commands.outputs import analyse
from montbench.plan.expand import make_plan
from montbench.plan.schedule import schedule
from montbench.plan.sharing import plan_launches
from montbench.scheduling.rounds import next_turns
from montbench.spec.load import parse_spec
from montbench.store.folder import StoredRun
from montbench.vocabulary.records import Launch
from support.loops import some
from support.synthetic import NOISES, line_of_turn, machine, results_of, shared_launch

SECONDS = {"seq:fios-mod": 1.5, "omp:pfios": 1, "mpi:pshs": 1.2, "peer:gmp": 0.5}
SPEC = f"""launches = 5
precision = 0.05
budget = 40
[[experiment]]
name = "x"
bits = [512, 1024]
cores = 2
engines = {list(SECONDS)[1:]}
"""


def measured(rng, noise, jump=0.01):
    """The pace has a slope of up to 0.5% a launch, and a random walk."""
    spec = parse_spec(SPEC)
    run = StoredRun(spec, machine(), make_plan(spec, machine()))
    slope, numbers = rng.uniform(-0.005, 0.005), itertools.count(1)
    paces = map(math.exp, itertools.accumulate(rng.gauss(slope, jump) for _ in itertools.count()))
    turns = schedule(run.plan)
    while turns:
        for planned, pace in zip(plan_launches(spec, turns), paces, strict=False):

            def line_of(turn, pace=pace):
                return line_of_turn(turn, SECONDS[turn.point.engine] * pace * noise(rng)) | {"wall_seconds": 0.4}

            run.launches.extend(map(Launch.model_validate, shared_launch(spec, planned, next(numbers), line_of)))
        turns = next_turns(results := Results(run))
    return results


def errors(results):
    """Each ratio that a report shows, over its true value."""
    for first, second in itertools.combinations(results.rows, 2):
        if first.point.bits == second.point.bits and (first.point.cores == 1 or second.point.cores > 1):
            truth = SECONDS[first.point.engine] / SECONDS[second.point.engine]
            yield (first.point.engine, second.point.engine), results.speed(second, first).times(1 / truth)


@pytest.mark.slow
@pytest.mark.parametrize("noise", NOISES.values(), ids=NOISES)
def test_stopping_on_width_keeps_the_coverage_under_drift(noise):
    rng = random.Random(1)
    runs = [measured(rng, noise) for _ in range(40)]
    assert max(len(row.lines) for results in runs for row in results.rows) > 10
    assert statistics.mean(each.lo <= 1 <= each.hi for results in runs for _, each in errors(results)) >= 0.93
    for results in runs:  # a peer has no companion, so it must keep step with its baseline
        assert all(len(row.lines) == len(results.baseline_of(row).lines) for row in results.rows if row.cores == 1)


def test_a_pace_that_changes_between_launches_cancels_within_them():
    found = errors(measured(random.Random(2), lambda rng: rng.lognormvariate(0, 0.002), jump=0.3))
    widths = {pair: each.half_width for pair, each in found if each.lo / 1.01 <= 1 <= each.hi * 1.01}
    assert widths["seq:fios-mod", "omp:pfios"] < 0.02 and widths["omp:pfios", "mpi:pshs"] < 0.02


def test_a_ratio_and_its_inverse_agree_exactly(tmp_path):
    results = results_of(tmp_path, SPEC.replace("= 5", "= 8"), machine(), lambda p: SECONDS[p.engine], noise=0.2)
    for first, second in some(itertools.combinations(results.rows, 2)):
        there, back = results.speed(first, second), results.speed(second, first)
        assert (there.value * back.value, there.lo * back.hi) == pytest.approx((1, 1))


def test_extra_rounds_leave_narrow_core_counts_alone(tmp_path):
    rng = random.Random(0)
    text = SPEC.replace("cores = 2", "cores = [2, 4]").replace(", 'peer:gmp'", "")
    results = results_of(tmp_path, text, machine(4), lambda p: rng.uniform(1, 2) if p.cores == 4 else 1, noise=0.001)
    assert {(turn.point.engine, turn.point.cores) for turn in next_turns(results)} == {
        ("omp:pfios", 4),
        ("mpi:pshs", 4),
    }
    assert analyse(results).conclusions.ended_by == "interrupted"


@pytest.mark.parametrize(
    ("is_near", "launches"), [(lambda number: number % 2, 9), (lambda number: number % 4 == 1, 15)]
)
def test_launches_that_did_not_count_are_replaced_within_a_bound(is_near, launches):
    spec = parse_spec('[[experiment]]\nname = "x"\nbits = 512\ncores = 2\nengines = "omp:pfios"')
    run, numbers = StoredRun(spec, machine(), make_plan(spec, machine())), itertools.count(1)

    def line_of(turn):
        line = line_of_turn(turn, 1 / turn.point.cores)
        if turn.point.cores > 1:
            line["record"] |= {"distances_ns": [[30 if is_near(turn.round + 1) else 150] * 2] * 3}
            line["record"]["samples_ns"] *= 3
        return line

    turns = schedule(run.plan)
    while turns:
        for planned in plan_launches(spec, turns):
            run.launches.extend(map(Launch.model_validate, shared_launch(spec, planned, next(numbers), line_of)))
        results = Results(run)
        turns = next_turns(results)
    assert [len(row.lines) for row in results.rows] == [5, launches]
    assert results.speedup(results.rows[1]).lo
