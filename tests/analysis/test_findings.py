"""Statistics and sentences on synthetic runs whose truth is known."""

import re
import statistics

import pytest
from montbench.analysis.between_runs import pair_up, rises

from montbench.commands.outputs import analyse
from montbench.spec.load import find_spec
from support.harness import montbench, read_csv
from support.synthetic import machine, make_run, results_of

SQUARE = """launches = 9
[[experiment]]
name = "x"
bits = [1024, 2048, 4096, 8192]
engines = ["omp:pfios", "omp:pshs", "mpi:pfios", "mpi:pshs"]
"""
RACE = SQUARE.replace('"omp:pshs", "mpi:pfios", ', "")


def planted(point):
    factor = {"omp:pshs": 1.2, "mpi:pfios": 1.5, "mpi:pshs": 1.2 * 1.5 * 0.8}.get(point.engine, 1)
    return factor * point.bits**2 * 1e-12 / point.cores


def test_the_gap_splits_into_its_planted_parts(tmp_path):
    rows = analyse(results_of(tmp_path, SQUARE, machine(), planted)).tables["factors"]
    assert len(rows) == 8
    for row in rows:
        for found, truth in ((row.algorithm, 1.2), (row.runtime, 1.5), (row.interaction, 0.8), (row.gap, 1.44)):
            assert found.lo / 1.02 < truth < found.hi * 1.02 and found.hi / found.lo < 1.1


def test_winners_and_crossovers(tmp_path):
    speedups = {"omp:pfios": (0.5, 1.5, 1.5, 1.5), "mpi:pshs": (0.2, 0.5, 1.5, 1.9), "seq:fios-mod": (1, 1, 1, 1)}
    spec = RACE + "cores = 2\n"
    analysis = analyse(
        results_of(tmp_path, spec, machine(), lambda p: 1 / speedups[p.engine][p.bits.bit_length() - 11])
    )
    sentence = analysis.conclusions.findings["x"][0]
    assert re.search(r"omp:pfios wins at 1,024 and 2,048 bits, most of all at 2,048 bits, by (2.9|3.0)", sentence)
    assert "they tie, within 5%, at 4,096 bits; mpi:pshs wins at 8,192 bits, by 1.2" in sentence
    crossovers = {row.engine: (row.no_gain_up_to_bits, row.faster_from_bits) for row in analysis.tables["crossovers"]}
    assert crossovers == {"omp:pfios": (1024, 2048), "mpi:pshs": (2048, 4096)}
    assert "On 2 cores, mpi:pshs starts to pay between 2,048 and 4,096 bits" in analysis.conclusions.findings["x"][2]


def test_a_tie_is_called_one(tmp_path):
    analysis = analyse(results_of(tmp_path, RACE + "cores = 1", machine(), planted))
    ties = {(row.engine, row.tie) for row in analysis.summary if row.verdict != "baseline"}
    assert ties == {("omp:pfios", True), ("mpi:pshs", False)}
    assert {row.verdict for row in analysis.summary} <= {"baseline", "faster", "slower", "tie"}
    assert analysis.conclusions.findings["x"][1].endswith("at 8,192 bits, which is a tie, within 5%.")


@pytest.mark.slow
def test_chance_wins_among_many_sizes_are_seldom_findings(tmp_path):
    spec = RACE.replace("[1024, 2048, 4096, 8192]", str(list(range(1000, 1017)))) + "cores = 2"
    runs = [analyse(results_of(tmp_path / str(i), spec, machine(), lambda p: 1, noise=0.2, seed=i)) for i in range(60)]
    rows = [row for run in runs for row in run.tables["contests"]]
    assert sum(row.margin.lo > 1 for row in rows) > sum(row.verdict == "wins" for row in rows)
    assert sum(row.verdict == "wins" for row in rows) <= 0.012 * len(rows)
    crossovers = [row.faster_from_bits for run in runs for row in run.tables["crossovers"]]
    assert len(crossovers) == 120 and sum(map(bool, crossovers)) <= 3


@pytest.mark.parametrize("alone", ["true", "false"])
def test_noise_does_not_bias_an_extrapolation_and_a_falling_time_gives_none(tmp_path, alone):
    spec = '[[experiment]]\nname = "x"\nop = "exp"\nbits = 512\nengines = "seq:sos"\nexp = "bin"\nlaunches = 21\n'
    spec += f"alone = {alone}\nextrapolate_from = [16, 32]"

    def row(seed, per_bit):
        path = tmp_path / f"{seed} {per_bit}"
        results = results_of(path, spec, machine(), lambda p: 1 + per_bit * p.exponent_length, noise=0.02, seed=seed)
        return next(row for row in analyse(results).summary if (row.engine, row.role) == ("seq:sos", "result"))

    # The longer exponent seems the quicker in three pairs of ten. Leaving those out would add about a fifth.
    times = [each.seconds.value for seed in range(12) if (each := row(seed, 0.001)).status == "ok"]
    assert len(times) >= 10 and statistics.mean(times) == pytest.approx(1.512, rel=0.07)
    falling = row(0, -0.005)
    assert falling.status == "skipped" and "took no longer" in falling.reason


def test_four_launches_name_no_winner(tmp_path):
    analysis = analyse(results_of(tmp_path, RACE.replace("= 9", "= 4"), machine(), planted))
    assert not any("wins" in sentence or "beats" in sentence for sentence in analysis.conclusions.findings["x"])
    assert {row.verdict for row in analysis.summary} == {"baseline", "inconclusive"}


def test_extrapolation_recovers_a_fixed_cost_and_a_cost_a_bit(tmp_path):
    spec = RACE + 'op = "exp"\nexp = "sdr"\nextrapolate_from = [16, 256]\n'
    analysis = analyse(results_of(tmp_path, spec, machine(), lambda p: (0.5 + 0.01 * p.exponent_length) / p.cores))
    results = [row for row in analysis.summary if row.role == "result"]
    assert {row.source for row in results} == {"extrapolated"}
    assert all(row.seconds.value == pytest.approx((0.5 + 0.01 * row.bits) / row.cores, rel=0.03) for row in results)
    fits = {(row.source, row.variant) for row in analysis.summary if row.role == "fit"}
    assert fits == {("measured", "exp_bits=16"), ("measured", "exp_bits=256")}
    assert all("extrapolated" in sentence for sentence in analysis.conclusions.findings["x"])


def test_targets(tmp_path):
    spec = RACE + 'target = { engines = ["omp:pfios", "mpi:pshs"], bits = 8192, cores = [2, 64], at_least = 1.8 }\n'
    rows = analyse(results_of(tmp_path, spec, machine(), planted)).tables["targets"]
    assert [row.verdict for row in rows] == ["met", "not measured", "missed", "not measured"]


def test_compare_marks_only_what_exceeds_the_noise(tmp_path):
    def slower_mpi(point):
        return planted(point) * (1.25 if point.engine == "mpi:pshs" and point.cores == 2 else 1)

    make_run(tmp_path / "a", SQUARE, machine(), planted, seed=1)
    make_run(tmp_path / "b", SQUARE, machine(cpu_model="Other 2"), slower_mpi, seed=2)
    done = montbench("compare", "a", "b", "--csv", "c.csv", cwd=tmp_path)
    assert "4 of 36 points differ" in done.stdout
    assert "Other 2, 2 cores in B" in done.stdout
    marked = {
        (row["engine"], row["cores"], row["difference"]) for row in read_csv(tmp_path / "c.csv") if row["difference"]
    }
    assert marked == {("mpi:pshs", "2", "B slower, B gains less")}


@pytest.mark.slow
def test_equal_runs_seldom_differ_anywhere(tmp_path):
    runs = [results_of(tmp_path / str(seed), SQUARE, machine(), planted, noise=0.1, seed=seed) for seed in range(40)]
    alarms = [
        any(rises(c) is not None for p in pair_up(*runs[i : i + 2]) for c in (p.time, p.speedup))
        for i in range(0, 40, 2)
    ]
    assert sum(alarms) <= 2


@pytest.mark.slow
def test_the_self_check_counts_false_alarms_and_finds_the_planted_gap(tmp_path):
    def check(folder, bias):
        def seconds(point):
            alias = int(dict(point.settings.env).get("ALIAS", 0))
            return point.exponent_length * (
                1 + bias * (alias + bool(point.settings.neighbour) + bool(point.settings.alone) * point.cores)
            )

        return analyse(results_of(tmp_path / folder, find_spec("self-check").text, machine(), seconds)).conclusions

    conclusions = check("fair", 0)
    fair, biased = conclusions.findings, check("biased", 0.2).findings
    assert [said.split()[0] for said in conclusions.answer.sentences] == ["Of", "A", "At", "At", "Over", "Over"]
    assert re.match(r"Of 1,140 intervals .*: [0-5]\.\d%", fair["same"][0])
    assert re.search(r"(9\d|100)\.\d%", biased["same"][0])
    assert fair["planted"][0].startswith("A planted slowdown of 1.10× was measured as 1.1")
    assert fair["planted"][0].endswith(": found.")
    assert [said.rpartition(": ")[2] for said in fair["neighbour"][:2]] == ["it stays put, within 5%."] * 2
    assert [said.rpartition(": ")[2] for said in biased["neighbour"][:2]] == ["it moved."] * 2
    assert [said.rpartition(": ")[2] for said in fair["together"][:2]] == ["0."] * 2
    assert [said.rpartition(": ")[2] for said in biased["together"][:2]] == ["12.", "9."]


def test_a_variable_that_the_sweep_overrides_gets_a_caveat(tmp_path):
    spec = '[[experiment]]\nname = "x"\nbits = 512\nengines = "omp:pfios"\nenv = [{ OMP_PLACES = "cores" }, { A = 1 }]'
    notes = analyse(results_of(tmp_path, spec, machine(), lambda point: 1e-3)).conclusions.caveats
    assert notes == ["The spec sets OMP_PLACES, which changes nothing: `placement` decides."]


def test_openmp_is_not_said_to_lose_where_it_cannot_run(tmp_path):
    engines = '["omp:pfios", "omp:pshs", "mpi:pfios", "mpi:pshs"]'
    spec = f'[[experiment]]\nname = "x"\nbits = [512, 1024]\ncores = [2, 4]\nengines = {engines}'
    pace = {"omp:pfios": 1, "mpi:pshs": 2}
    results = results_of(tmp_path, spec, machine(2, nodes=2), lambda point: pace.get(point.engine, 3) * 1e-3)
    said = analyse(results).conclusions.findings["x"]
    assert said[0].startswith("Among omp:pfios, omp:pshs, mpi:pfios and mpi:pshs on 2 cores, omp:pfios wins")
    assert said[1].startswith("Between mpi:pfios and mpi:pshs on 4 cores, mpi:pshs wins")
    assert said[-1].startswith("At 1,024 bits on 2 cores, mpi:pshs takes this multiple")


def test_an_extrapolation_within_launches_drops_none_and_has_no_bias(tmp_path):
    spec = '[[experiment]]\nname = "x"\nop = "exp"\nbits = 512\nengines = "seq:sos"\nexp = "bin"\nlaunches = 400\n'
    text = spec + "extrapolate_from = [16, 24]"
    results = results_of(tmp_path, text, machine(), lambda point: 1 + point.exponent_length / 1000)
    for result in (result for result in results if result.entry.source == "extrapolated"):
        assert (len(result.times), statistics.median(result.times)) == (400, pytest.approx(1.512, rel=0.1))


def test_the_fifth_engine_can_win(tmp_path):
    spec = SQUARE.replace('"mpi:pshs"]', '"mpi:pshs", "omp:auto"]') + "cores = 2"
    answer = analyse(
        results_of(tmp_path, spec, machine(), lambda p: 1 - (p.engine == "omp:auto") / 2)
    ).conclusions.answer
    assert "Of all 5, auto on OpenMP wins at 1,024 to 8,192 bits." in answer.sentences
    assert len({row["engine"] for row in answer.table}) == 5
