"""The rules of calm timing, on synthetic readings whose truth is known."""

import random

import pytest

from montbench.machine.description import Cpu
from support.harness import montbench, read_csv, words_in
from support.synthetic import analysis_of, answer_of, machine, make_run, slowed, table_rows

FULL_SPEED = 5000


def spec(cores, launches=15, bits=(1024, 2048)):
    keys = f"bits = {list(bits)}\ncores = {cores}\nlaunches = {launches}"
    return f'[[experiment]]\nname = "x"\nengines = "omp:pfios"\n{keys}'


def perfect(point):
    return 1e-3 / point.cores


def spells(chance, full_speed=lambda cores: [FULL_SPEED] * cores):
    """In each launch, each core is 1.4 times slower with this chance."""
    rng = random.Random(1)

    def witness(turn):
        cores = turn.point.cores
        return slowed(full_speed(cores), [1.4 if rng.random() < chance else rng.uniform(1, 1.02) for _ in range(cores)])

    return witness


def lost(share_of):
    """The cores are at full speed, but each turn loses a share of its time."""
    return lambda turn: slowed([FULL_SPEED] * turn.point.cores, [1] * turn.point.cores, share_of(turn))


def all_rows(*arguments, **options):
    return table_rows(analysis_of(*arguments, **options))


def team_rows(*arguments, **options):
    rows = [row for row in all_rows(*arguments, **options) if row.cores > 1]
    assert rows
    return rows


def test_calm_samples_recover_the_speedup_that_noise_hides(tmp_path):
    for row in team_rows(tmp_path, spec(2, launches=41), machine(), perfect, witness=spells(0.38)):
        assert (row.conditions, row.launches) == ("calm", 41)
        assert row.speedup == pytest.approx(2, rel=0.03)
        assert row.ordinary_speedup == pytest.approx(2 / 1.4, rel=0.05)
        assert row.set_aside == pytest.approx(1 - row.calm_launches / 41)


def test_a_samples_own_time_has_no_say(tmp_path):
    rows = all_rows(tmp_path, spec(2), machine(), perfect, noise=0.5, witness=spells(0))
    assert {(row.conditions, row.calm_launches) for row in rows} == {("calm", 15)}


def test_a_clock_that_falls_with_more_cores_stays_in_the_speedup(tmp_path):
    def stretch(cores):
        return 1 + 0.05 * (cores - 1)

    witness = spells(0.05, lambda cores: [round(FULL_SPEED * stretch(cores))] * cores)
    for row in team_rows(tmp_path, spec([2, 8]), machine(8), lambda p: perfect(p) * stretch(p.cores), witness=witness):
        assert row.conditions == "calm"
        assert row.speedup == pytest.approx(row.cores / stretch(row.cores), rel=0.03)


@pytest.mark.parametrize(
    ("second", "conditions"), [({"kind": 0}, "calm"), ({"kind": 1, "socket": 1}, "calm"), ({"kind": 1}, "disturbed")]
)
def test_a_core_that_is_always_slower_must_be_of_another_kind_or_socket(tmp_path, second, conditions):
    where = machine(cpus=[Cpu(number=0, core=0, kind=1), Cpu(number=1, core=1, **second)])
    witness = spells(0.1, lambda cores: [FULL_SPEED, 2 * FULL_SPEED][:cores])
    assert {row.conditions for row in team_rows(tmp_path, spec(2), where, perfect, witness=witness)} == {conditions}


def test_a_baseline_whose_core_is_slowed_throughout_is_exposed_by_the_team(tmp_path):
    def witness(turn):
        return slowed([FULL_SPEED] * turn.point.cores, [1.4, 1][: turn.point.cores])

    assert {row.conditions for row in all_rows(tmp_path, spec(2), machine(), perfect, witness=witness)} == {"disturbed"}


@pytest.mark.parametrize(
    ("slowdown", "calm_launches"),
    [
        pytest.param(lambda number: 1.4 if number < 10 else 1, 5, id="a neighbour that leaves late"),
        pytest.param(lambda number: 0.5 if number == 8 else 1, 15, id="one freak reading"),
        pytest.param(lambda number: 1 if number < 4 else 1.15, 15, id="a cold laptop's boost"),
    ],
)
def test_the_reference_is_the_speed_that_the_cores_sustain(tmp_path, slowdown, calm_launches):
    def witness(turn):
        return slowed([FULL_SPEED] * turn.point.cores, [slowdown(turn.round)] * turn.point.cores)

    rows = all_rows(tmp_path, spec(2), machine(), perfect, witness=witness)
    assert {(row.conditions, row.calm_launches) for row in rows} == {("calm", calm_launches)}


@pytest.mark.parametrize(("calm", "conditions", "speedup"), [(5, "calm", 2), (4, "disturbed", 1)])
def test_calm_and_disturbed_launches_never_make_up_five_together(tmp_path, calm, conditions, speedup):
    witness = lost(lambda turn: 0.5 if turn.point.cores > 1 and turn.round >= calm else 0)
    for row in team_rows(tmp_path, spec(2), machine(), perfect, witness=witness):
        assert (row.conditions, row.speedup) == (conditions, pytest.approx(speedup, rel=0.03))


def test_128_cores_that_are_never_all_calm_leave_smaller_teams_calm(tmp_path):
    rows = team_rows(tmp_path, spec([4, 128]), machine(128, sockets=2), perfect, witness=spells(0.05))
    assert {(row.cores, row.conditions) for row in rows} == {(4, "calm"), (128, "disturbed")}
    quiet = team_rows(tmp_path / "quiet", spec([128]), machine(128, sockets=2), perfect, witness=spells(0.001))
    assert [(row.conditions, round(row.speedup, -1)) for row in quiet] == [("calm", 130)] * 2


def test_disturbed_sizes_stay_out_of_the_crossover(tmp_path):
    witness = lost(lambda turn: 0.7 if turn.point.cores > 1 and turn.point.bits == 3000 else 0)
    analysis = analysis_of(tmp_path, spec(2, bits=(1000, 2000, 3000, 4000)), machine(), perfect, witness=witness)
    (row,) = table_rows(analysis, "crossovers")
    assert (row.no_gain_up_to_bits, row.faster_from_bits, row.disturbed_sizes) == (None, 1000, 1)


@pytest.mark.parametrize(
    ("disturbed_bits", "words"),
    [
        (0, "pays from 2,000 bits."),
        (2000, "pays from 3,000 bits, and perhaps at 2,000, where the cores were disturbed."),
    ],
)
def test_a_disturbed_size_does_not_put_off_the_start_of_the_gain(tmp_path, disturbed_bits, words):
    def seconds(point):
        return perfect(point) * (3 if point.cores > 1 and point.bits == 1000 else 1)

    witness = lost(lambda turn: 0.7 if turn.point.cores > 1 and turn.point.bits == disturbed_bits else 0)
    analysis = analysis_of(tmp_path, spec(2, bits=(1000, 2000, 3000, 4000)), machine(), seconds, witness=witness)
    assert words in answer_of(analysis)


@pytest.mark.slow
def test_a_machine_that_is_never_calm_gets_figures_and_says_so_once(tmp_path):
    make_run(tmp_path, spec(2), machine(), perfect, witness=lost(lambda turn: 0.4))
    done = montbench("report", tmp_path, cwd=tmp_path, brief=True)
    assert {row["conditions"] for row in read_csv(tmp_path / "summary.csv")} == {"disturbed"}
    assert "cannot tell whether a second core pays" in done.stdout
    assert done.stdout.count("The machine was busy. 100% of the samples were disturbed") == 1
    assert "disturbed cores" in words_in(tmp_path / "figures" / "x-speedup.svg")
    assert len(read_csv(tmp_path / "figures" / "x-speedup.csv")) == 2


@pytest.mark.parametrize(("pace", "verdict"), [(1.4, "wins"), (1, "tie")])
def test_rivals_on_the_same_disturbed_cores_compare_fairly(tmp_path, pace, verdict):
    text = spec(64).replace('"omp:pfios"', '["omp:pfios", "mpi:pshs"]')
    analysis = analysis_of(
        tmp_path, text, machine(64), lambda p: perfect(p) * (pace if "mpi" in p.engine else 1), witness=spells(0.1)
    )
    assert {(row.verdict, row.conditions) for row in table_rows(analysis, "contests")} == {(verdict, "disturbed")}


@pytest.mark.parametrize(
    ("team_loses", "baseline_loses", "verdict"),
    [(0.1, 0, "faster"), (0.5, 0, "inconclusive"), (0.8, 0, "inconclusive"), (0.1, 0.1, "inconclusive")],
)
def test_a_disturbed_team_can_only_win_and_only_against_a_calm_baseline(tmp_path, team_loses, baseline_loses, verdict):
    witness = lost(lambda turn: team_loses if turn.point.cores > 1 else baseline_loses)
    analysis = analysis_of(tmp_path, spec(2), machine(), perfect, witness=witness)
    assert {(row.conditions, row.verdict) for row in table_rows(analysis) if row.cores > 1} == {("disturbed", verdict)}
    assert ("at least 1.8" in answer_of(analysis) or "at least 1.7" in answer_of(analysis)) == (verdict == "faster")
