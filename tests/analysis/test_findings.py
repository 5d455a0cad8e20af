"""Statistics and sentences on synthetic runs whose truth is known."""

import json
import re
import statistics

import pytest

from montbench.commands.outputs import write_analysis
from montbench.spec.load import find_spec
from support.harness import launches_of
from support.loops import some
from support.synthetic import analysis_of, answer_of, machine, make_run, results_of, table_rows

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
    rows = analysis_of(tmp_path, SQUARE, machine(), planted).tables["factors"].to_dict("records")
    assert len(rows) == 8
    for row in rows:
        for name, truth in {"algorithm": 1.2, "runtime": 1.5, "interaction": 0.8, "gap": 1.44}.items():
            lo, hi = row[f"{name}_lo"], row[f"{name}_hi"]
            assert lo / 1.02 < truth < hi * 1.02 and hi / lo < 1.1


def test_winners_and_crossovers(tmp_path):
    speedups = {"omp:pfios": (0.5, 1.5, 1.5, 1.5), "mpi:pshs": (0.2, 0.5, 1.5, 1.9), "seq:fios-mod": (1, 1, 1, 1)}
    spec = RACE + "cores = 2\n"
    analysis = analysis_of(tmp_path, spec, machine(), lambda p: 1 / speedups[p.engine][p.bits.bit_length() - 11])
    pays, race, *_ = analysis.conclusions.answer.sentences
    assert pays.startswith("A second core pays from 2,048 bits.")
    assert re.match(
        r"pFIOS on OpenMP beats pSHS on MPI at 2,048 bits, by (2.9|3.0)", race
    )  # 1,024 bits pay for neither
    assert "pSHS on MPI beats pFIOS on OpenMP at 8,192 bits, by 1.2" in race and "The two tie at 4,096 bits" in race
    crossovers = {x.engine: (x.no_gain_up_to_bits, x.faster_from_bits) for x in table_rows(analysis, "crossovers")}
    assert crossovers == {"omp:pfios": (1024, 2048), "mpi:pshs": (2048, 4096)}


def test_a_tie_is_called_one(tmp_path):
    rows = table_rows(analysis_of(tmp_path, RACE + "cores = 1", machine(), planted))
    verdicts = {(row.engine, row.verdict, row.tie) for row in rows if row.verdict != "baseline"}
    assert verdicts == {("omp:pfios", "tie", True), ("mpi:pshs", "slower", False)}


@pytest.mark.slow
def test_chance_wins_among_many_sizes_are_seldom_findings(tmp_path):
    spec = RACE.replace("[1024, 2048, 4096, 8192]", str(list(range(1000, 1017)))) + "cores = 2"
    runs = [analysis_of(tmp_path / str(i), spec, machine(), lambda p: 1, noise=0.2, seed=i) for i in range(40)]
    rows = [row for run in runs for row in table_rows(run, "contests")]
    assert sum(row.margin_lo > 1 for row in rows) > sum(row.verdict == "wins" for row in rows)
    assert sum(row.verdict == "wins" for row in rows) <= 0.012 * len(rows)
    crossovers = [row.faster_from_bits for run in runs for row in table_rows(run, "crossovers")]
    assert len(crossovers) == 80 and sum(map(bool, crossovers)) <= 2


@pytest.mark.parametrize("alone", ["true", "false"])
def test_noise_does_not_bias_an_extrapolation_and_a_falling_time_gives_none(tmp_path, alone):
    spec = '[[experiment]]\nname = "x"\nop = "exp"\nbits = 512\nengines = "seq:sos"\nexp = "bin"\nlaunches = 21\n'
    spec += f"alone = {alone}\nextrapolate_from = [16, 32]"

    def row(seed, per_bit):
        path = tmp_path / f"{seed} {per_bit}"
        analysis = analysis_of(path, spec, machine(), lambda p: 1 + per_bit * p.exponent_length, noise=0.02, seed=seed)
        return next(row for row in table_rows(analysis) if (row.engine, row.role) == ("seq:sos", "result"))

    # The longer exponent seems the quicker in three pairs of ten. Leaving those out would add about a fifth.
    rows = [row(seed, 0.001) for seed in range(12)]
    times = [row.seconds for row in rows if row.status == "ok"]
    assert len(times) >= 10 and statistics.mean(times) == pytest.approx(1.512, rel=0.07)
    falling = row(0, -0.005)
    assert falling.status == "skipped" and "took no longer" in falling.reason


def test_four_launches_name_no_winner(tmp_path):
    analysis = analysis_of(tmp_path, RACE.replace("= 9", "= 4"), machine(), planted)
    assert all("cannot tell" in sentence for sentence in some(analysis.conclusions.answer.sentences))
    assert "too few launches" in answer_of(analysis)
    assert set(analysis.summary.verdict) == {"baseline", "inconclusive"}


def test_extrapolation_recovers_a_fixed_cost_and_a_cost_a_bit(tmp_path):
    spec = RACE + 'op = "exp"\nexp = "sdr"\nextrapolate_from = [16, 256]\n'
    analysis = analysis_of(tmp_path, spec, machine(), lambda p: (0.5 + 0.01 * p.exponent_length) / p.cores)
    results = [row for row in table_rows(analysis) if row.role == "result"]
    assert {row.source for row in results} == {"extrapolated"}
    assert all(row.seconds == pytest.approx((0.5 + 0.01 * row.bits) / row.cores, rel=0.03) for row in results)
    fits = {(row.source, row.variant) for row in table_rows(analysis) if row.role == "fit"}
    assert fits == {("measured", "exp_bits=16"), ("measured", "exp_bits=256")}
    conclusions = analysis.conclusions
    assert "extrapolated" in conclusions.findings["x"][-1] and "extrapolated" in conclusions.answer.brief_table.caption
    assert {cells["source"] for cells in conclusions.tables["answer"].rows} == {"extrapolated"}


def test_targets(tmp_path):
    spec = RACE + 'target = { engines = ["omp:pfios", "mpi:pshs"], bits = 8192, cores = [2, 64], at_least = 1.8 }\n'
    verdicts = analysis_of(tmp_path, spec, machine(), planted).tables["targets"].verdict
    assert list(verdicts) == ["met", "missed", "not measured", "not measured"]


@pytest.mark.slow
def test_the_self_check_counts_false_alarms_and_finds_the_planted_gap(tmp_path):
    def check(folder, bias):
        def seconds(point):
            alias = int(dict(point.settings.env).get("ALIAS", 0))
            return point.exponent_length * (
                1 + bias * (alias + bool(point.settings.neighbour) + bool(point.settings.alone) * point.cores)
            )

        return analysis_of(tmp_path / folder, find_spec("self-check").text, machine(), seconds).conclusions

    conclusions = check("fair", 0)
    fair, biased = conclusions.findings, check("biased", 0.2).findings
    assert [said.split()[0] for said in conclusions.answer.sentences] == ["Of", "A", "At", "Over"]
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
    notes = analysis_of(tmp_path, spec, machine(), lambda point: 1e-3).conclusions.caveats
    assert notes == ["The spec sets OMP_PLACES, which changes nothing: `placement` decides."]


def test_openmp_is_not_said_to_lose_where_it_cannot_run(tmp_path):
    engines = '["omp:pfios", "omp:pshs", "mpi:pfios", "mpi:pshs"]'
    spec = f'[[experiment]]\nname = "x"\nbits = [512, 1024]\ncores = [2, 4]\nengines = {engines}'
    analysis = analysis_of(
        tmp_path, spec, machine(2, nodes=2), lambda p: (1.3 if "mpi" in p.engine else 1) / p.cores, 0
    )
    assert "OpenMP beats MPI at every size, by up to 1.3" in answer_of(analysis)


def test_an_extrapolation_within_launches_drops_none_and_has_no_bias(tmp_path):
    spec = '[[experiment]]\nname = "x"\nop = "exp"\nbits = 512\nengines = "seq:sos"\nexp = "bin"\nlaunches = 400\n'
    text = spec + "extrapolate_from = [16, 24]"
    results = results_of(tmp_path, text, machine(), lambda point: 1 + point.exponent_length / 1000)
    times = [results.time(row) for row in results.rows if row.source == "extrapolated"]
    assert [(len(time.by_launch), time.value) for time in times] == [(400, pytest.approx(1.512, rel=0.1))] * 2


@pytest.mark.parametrize(("plain", "profiled", "is_named"), [(0.65, 0.66, True), (0.54, 0.66, False)])
def test_no_cause_is_named_that_profiling_itself_could_explain(tmp_path, plain, profiled, is_named):
    spec = '[[experiment]]\nname = "x"\nbits = 4096\ncores = 2\nengines = "omp:pshs"\nprofile = true'
    folder = make_run(tmp_path, spec, machine(), lambda p: 1 if p.cores == 1 else plain, lost=lambda point: 0)
    lines = launches_of(tmp_path)
    for record in (line["record"] for line in lines if line["profiled"]):
        ns = round(record["samples_ns"][0] * profiled / plain)
        record["profile"] |= {"samples_ns": [ns], "useful_ns": [[ns, ns]]}
    folder.write("launches.jsonl", "".join(json.dumps(line) + "\n" for line in lines))
    assert ("extra computing" in answer_of(write_analysis(folder))) == is_named


def test_a_cause_is_named_though_the_profiles_fell_at_another_distance(tmp_path):
    spec = '[[experiment]]\nname = "x"\nbits = 4096\ncores = 2\nengines = "omp:pshs"\nprofile = true'
    folder = make_run(tmp_path, spec, machine(), lambda p: 1 if p.cores == 1 else 0.65, lost=lambda point: 0)
    lines = launches_of(tmp_path)
    for line in some(line for line in lines if line["point"]["cores"] == 2):
        record = line["record"]
        record["distances_ns"] = [[240 if line["profiled"] else 40] * 2] * len(record["samples_ns"])
        if line["profiled"]:
            ns = record["samples_ns"][0]
            record["profile"] |= {"samples_ns": [ns], "useful_ns": [[ns, ns]]}
    folder.write("launches.jsonl", "".join(json.dumps(line) + "\n" for line in lines))
    assert "extra computing" in answer_of(write_analysis(folder))
