"""Cores that are near at some times and far at others."""

import random
import re

import pytest

from montbench.analysis.statistics.distance import Distances
from montbench.spec.load import find_spec
from support.harness import montbench, read_csv, words_in
from support.loops import some
from support.synthetic import analysis_of, drawings_in, machine, make_run, slowed, table_rows

SPEC = """launches = 30
[[experiment]]
name = "x"
bits = [2048, 4096, 8192]
cores = 2
engines = ["omp:pfios", "mpi:pshs"]
"""
MESSAGES = {"seq:fios-mod": 0, "omp:pfios": 10, "mpi:pshs": 25}


def seconds(point, latency):
    return (point.bits / point.cores + MESSAGES[point.engine] * latency) * 1e-9


def spells(near_share):
    rng = random.Random(0)
    return lambda turn: 30 if rng.random() < near_share else 155


def groups_of(*clusters, spread=0.05):
    rng = random.Random(1)
    values = [ns * rng.lognormvariate(0, spread) for ns, count in clusters for _ in range(count)]
    readings = [(round(value), round(value * rng.uniform(0.97, 1.03))) for value in values]
    return Distances(readings, readings)


@pytest.mark.parametrize(
    ("clusters", "spread", "names"),
    [
        ([(100, 500)], 0.05, [""]),
        ([(100, 500)], 0.5, [""]),
        ([(210, 300), (250, 300)], 0.03, [""]),
        ([(100, 500), (900, 5)], 0.05, [""]),
        ([(30, 100), (155, 400)], 0.1, ["near", "far"]),
        ([(215, 400), (390, 60)], 0.04, ["near", "far"]),
        ([(23, 100), (107, 100), (197, 100)], 0.04, ["near", "far", "far"]),
    ],
)
def test_only_clear_gaps_part_the_readings(clusters, spread, names):
    assert [group.name for group in groups_of(*clusters, spread=spread).groups] == names


def test_a_sample_during_which_the_cores_moved_is_in_no_group():
    found = groups_of((30, 100), (155, 100), (2000, 4))
    pairs = (29, 33), (150, 170), (30, 155), (2000, 2000)
    assert [found.of(pair) for pair in pairs] == [*found.groups, None, None]


@pytest.mark.parametrize(("near_rounds", "row_is"), [(7, "near"), (4, "far")])
def test_distances_are_never_pooled_and_the_summary_has_the_nearest_that_is_common(tmp_path, near_rounds, row_is):
    analysis = analysis_of(tmp_path, SPEC, machine(), seconds, latency=lambda t: 30 if t.round < near_rounds else 155)
    assert set(analysis.summary.distance) == {"", row_is}
    assert set(analysis.tables["distances"].distance) == {"near", "far"}
    for row in some(row for row in table_rows(analysis) + table_rows(analysis, "distances") if row.cores == 2):
        latency = {"near": 30, "far": 155}[row.distance]
        assert row.distance_ns == pytest.approx(latency, rel=0.03)
        assert row.seconds == pytest.approx(seconds(row, latency), rel=0.03)
        assert row.speedup == pytest.approx(row.bits * 1e-9 / seconds(row, latency), rel=0.04)


def test_a_samples_own_time_never_decides_its_group(tmp_path):
    rng = random.Random(0)
    analysis = analysis_of(tmp_path, SPEC, machine(), lambda p, _: rng.choice([1, 3]), latency=lambda turn: 80)
    assert analysis.tables["distances"].empty
    assert {(row.distance, row.calm_launches or row.launches) for row in table_rows(analysis)} == {("", 30)}


def test_a_state_that_is_never_calm_is_no_distance(tmp_path):
    def witness(turn):
        return slowed([5000] * turn.point.cores, [1.8 if turn.round % 3 == 0 else 1] * turn.point.cores)

    analysis = analysis_of(
        tmp_path, SPEC, machine(), seconds, witness=witness, latency=lambda t: 46 if t.round % 3 else 24
    )
    assert set(analysis.summary.distance) == {""}


def test_a_distance_belongs_to_one_set_of_cores_and_a_rare_one_gives_no_peak(tmp_path):
    spec = 'launches = 20\n[[experiment]]\nname = "x"\nbits = 8192\ncores = [2, 4, 8, 16, 64]\nengines = "omp:pshs"'

    def planted(point, ns):
        return (point.bits**2 / 4096 / point.cores + (point.cores - 1) * 2 * ns) * 1e-9

    def latency(turn):
        if turn.point.cores == 8 and turn.round < 3:
            return 15
        return 25 if turn.point.cores <= 8 else 110

    analysis = analysis_of(tmp_path, spec, machine(64), planted, latency=latency)
    assert {row.cores for row in table_rows(analysis) if row.distance} == {8}
    (peak,) = table_rows(analysis, "best-cores")
    assert (peak.cores, peak.distance_ns) == (8, pytest.approx(25, rel=0.05)) and peak.speedup_lo


@pytest.mark.slow
def test_the_answer_names_its_distance_and_a_figure_shows_both(tmp_path):
    make_run(tmp_path, SPEC, machine(), seconds, latency=lambda turn: 30 if turn.round % 3 == 0 else 155)
    said = montbench("report", tmp_path, cwd=tmp_path, brief=True).stdout
    assert "The distance between the cores varied, and this shows them near" in said
    assert "cores far apart" in words_in(tmp_path / "figures" / "x-distances.svg")
    assert len(read_csv(tmp_path / "figures" / "x-distances.csv")) == 12


def test_no_line_joins_a_near_point_to_a_far_one(tmp_path):
    def latency(turn):
        return 30 if turn.round % 2 and turn.point.bits != 4096 else 155

    sheet = drawings_in(make_run(tmp_path, SPEC, machine(), seconds, latency=latency))["x-speedup"].draw()
    joined = [tuple(line.get_xdata()) for line in sheet.figure.axes[0].lines if line.get_linestyle() in ("-", "--")]
    assert joined.count((2048, 8192)) == 2 and (2048, 4096, 8192) not in joined


def test_compare_takes_a_common_distance_or_says_that_there_is_none(tmp_path):
    for name, near_share in (("both", 0.5), ("far", 0), ("near", 1)):
        make_run(tmp_path / name, SPEC, machine(), seconds, latency=spells(near_share))
    alike = montbench("compare", "both", "far", cwd=tmp_path).stdout
    assert "0 of 9 points differ" in alike
    unlike = montbench("compare", "near", "far", cwd=tmp_path).stdout
    assert "0 of 3 points differ" in unlike and "never equally far apart" in unlike


@pytest.mark.broad(1)
@pytest.mark.parametrize("name", ["rsa", "default", "hybrid", "latency", "node", "schemes", "self-check", "transform"])
def test_every_study_answers_when_each_point_met_only_one_of_the_distances(tmp_path, name):
    spec = "launches = 1\n" + re.sub(r"(?m)^launches = \d+", "", find_spec(name).text)
    rng = random.Random(1)

    def noisy(point, latency):
        return (point.bits / point.cores + latency) * 1e-9 * rng.uniform(1, 2)

    analysis = analysis_of(tmp_path, spec, machine(), noisy, latency=lambda turn: rng.choice([30, 155]))
    assert {"near", "far"} <= set(analysis.summary.distance) and analysis.conclusions.answer.sentences
