"""The rules of calm timing, on synthetic readings whose truth is known."""

import random

import pytest

from montbench.commands.outputs import analyse
from montbench.machine.description import Cpu
from support.harness import montbench, read_csv, words_in
from support.synthetic import machine, make_run, results_of, slowed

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


def team_rows(*arguments, **options):
    return [row for row in analyse(results_of(*arguments, **options)).summary if row.cores > 1]


def test_calm_samples_recover_the_speedup_that_noise_hides(tmp_path):
    for row in team_rows(tmp_path, spec(2, launches=41), machine(), perfect, witness=spells(0.38)):
        assert (row.conditions, row.launches) == ("calm", 41)
        assert row.speedup.value == pytest.approx(2, rel=0.03)
        assert row.ordinary_speedup.value == pytest.approx(2 / 1.4, rel=0.05)
        assert row.set_aside == pytest.approx(1 - row.calm_launches / 41)


def test_a_samples_own_time_has_no_say(tmp_path):
    results = results_of(tmp_path, spec(2), machine(), perfect, noise=0.5, witness=spells(0))
    assert {(result.conditions, len(result.times)) for result in results} == {("calm", 15)}


def test_a_clock_that_falls_with_more_cores_stays_in_the_speedup(tmp_path):
    def stretch(cores):
        return 1 + 0.05 * (cores - 1)

    witness = spells(0.05, lambda cores: [round(FULL_SPEED * stretch(cores))] * cores)
    for row in team_rows(tmp_path, spec([2, 8]), machine(8), lambda p: perfect(p) * stretch(p.cores), witness=witness):
        assert row.conditions == "calm"
        assert row.speedup.value == pytest.approx(row.cores / stretch(row.cores), rel=0.03)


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

    assert {result.conditions for result in results_of(tmp_path, spec(2), machine(), perfect, witness=witness)} == {
        "disturbed"
    }


def test_a_better_reading_late_in_the_run_sets_earlier_samples_aside(tmp_path):
    def witness(turn):
        return slowed([FULL_SPEED] * turn.point.cores, [1.4 if turn.round < 10 else 1] * turn.point.cores)

    for result in results_of(tmp_path, spec(2), machine(), perfect, witness=witness):
        assert (result.conditions, list(result.timings.by_round)) == ("calm", [10, 11, 12, 13, 14])


def test_one_freak_reading_does_not_spoil_a_run(tmp_path):
    def witness(turn):
        return slowed([FULL_SPEED] * turn.point.cores, [0.5 if turn.round == 3 else 1] * turn.point.cores)

    results = results_of(tmp_path, spec(2, launches=25), machine(), perfect, witness=witness)
    assert {result.timings.calm_launches for result in results} == {25}


@pytest.mark.parametrize(("calm", "conditions"), [(4, "calm"), (3, "disturbed")])
def test_the_least_disturbed_launches_make_up_five(tmp_path, calm, conditions):
    def witness(turn):
        lost = 0 if turn.round < calm else 0.5 - turn.round / 100
        return slowed([FULL_SPEED] * turn.point.cores, [1] * turn.point.cores, lost)

    for result in results_of(tmp_path, spec(2), machine(), perfect, witness=witness):
        assert (result.conditions, list(result.timings.by_round)) == (conditions, [*range(calm), *range(10 + calm, 15)])


def test_128_cores_that_are_never_all_calm_leave_smaller_teams_calm(tmp_path):
    rows = team_rows(tmp_path, spec([4, 128]), machine(128, sockets=2), perfect, witness=spells(0.05))
    assert {(row.cores, row.conditions) for row in rows} == {(4, "calm"), (128, "disturbed")}
    quiet = team_rows(tmp_path / "quiet", spec([128]), machine(128, sockets=2), perfect, witness=spells(0.001))
    assert [(row.conditions, round(row.speedup.value, -1)) for row in quiet] == [("calm", 130)] * 2


def test_disturbed_sizes_stay_out_of_the_crossover(tmp_path):
    def witness(turn):
        point = turn.point
        return slowed([FULL_SPEED] * point.cores, [1] * point.cores, 0.7 * (point.cores > 1 and point.bits == 3000))

    analysis = analyse(
        results_of(tmp_path, spec(2, bits=(1000, 2000, 3000, 4000)), machine(), perfect, witness=witness)
    )
    (row,) = analysis.tables["crossovers"]
    assert (row.no_gain_up_to_bits, row.faster_from_bits, row.disturbed_sizes) == (None, 1000, 1)
    assert any(
        "That leaves out 3,000 bits, where the cores were disturbed" in said
        for said in analysis.conclusions.findings["x"]
    )


@pytest.mark.slow
def test_a_machine_that_is_never_calm_gets_figures_and_a_labelled_answer(tmp_path):
    def witness(turn):
        return slowed([FULL_SPEED] * turn.point.cores, [1] * turn.point.cores, lost=0.4)

    make_run(tmp_path, spec(2), machine(), perfect, witness=witness)
    done = montbench("report", tmp_path, cwd=tmp_path)
    assert {row["conditions"] for row in read_csv(tmp_path / "summary.csv")} == {"disturbed"}
    assert "at 2,048 bits, which is inconclusive (on disturbed cores)" in done.stdout
    assert "set aside 100%" in (tmp_path / "report.html").read_text()
    assert "disturbed cores" in words_in(tmp_path / "figures" / "x-speedup.svg")
    assert len(read_csv(tmp_path / "figures" / "x-speedup.csv")) == 2


@pytest.mark.parametrize(("pace", "verdict"), [(1.6, "wins"), (1, "inconclusive")])
def test_teams_that_are_never_calm_can_win_against_each_other_but_not_tie(tmp_path, pace, verdict):
    def witness(turn):
        return slowed([FULL_SPEED] * turn.point.cores, [1] * turn.point.cores, lost=0.4)

    text = spec(2).replace('"omp:pfios"', '["omp:pfios", "mpi:pshs"]')
    analysis = analyse(
        results_of(tmp_path, text, machine(), lambda p: pace if "mpi" in p.engine else 1, witness=witness)
    )
    assert {(row.verdict, row.conditions) for row in analysis.tables["contests"]} == {(verdict, "disturbed")}
    assert analysis.conclusions.answer.sentences[1].endswith("1,024 and 2,048 bits (on disturbed cores).")


def test_a_clear_lead_on_disturbed_cores_gets_no_verdict(tmp_path):
    def witness(turn):
        return slowed([FULL_SPEED] * turn.point.cores, [1] * turn.point.cores, lost=0.1)

    rows = analyse(results_of(tmp_path, spec(2), machine(), perfect, witness=witness)).summary
    assert {(row.speedup.lo > 1.5, row.verdict) for row in rows if row.cores > 1} == {(True, "inconclusive")}
