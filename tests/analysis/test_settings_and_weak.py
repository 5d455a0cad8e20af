"""Ratios between settings, and weak scaling, on runs whose truth is known."""

import math
import re

import pytest

from montbench.commands.outputs import analyse
from montbench.machine.description import ToolchainRecord
from montbench.plan.expand import make_plan
from montbench.scheduling.rounds import next_turns
from montbench.spec.load import parse_spec
from support.synthetic import analysis_of, answer_of, drawings_in, machine, make_run, results_of, table_rows

SPEC = 'launches = 9\n{top}\n[[experiment]]\nname = "x"\n'


def spec(keys, top=""):
    return SPEC.format(top=top) + keys


def test_each_setting_is_compared_with_its_first_value_all_else_being_equal(tmp_path):
    def seconds(point):
        by_batch = {None: 1, 1: 1, 8: 0.5, 64: 0.8}[point.settings.batch] if point.engine == "mpi:pshs" else 1
        return point.bits * 1e-9 * by_batch * (3 if point.settings.env else 1)

    keys = (
        'bits = [4096, 8192]\ncores = 2\nengines = ["omp:pfios", "mpi:pshs"]\nbatch = [1, 8, 64]\nenv = [{}, {A = 1}]'
    )
    folder = make_run(tmp_path, spec(keys), machine(), seconds, noise=0.005)
    analysis = analyse(results_of(tmp_path, spec(keys), machine(), seconds, noise=0.005))
    rows = table_rows(analysis, "settings")
    assert len(rows) == 2 * (2 * 2 * 2 + 2 * 3 + 1)
    for row in rows:
        truth = {"A=1": 3, "batch=8": 0.5, "batch=64": 0.8}[row.value]
        truth = 1 if row.setting == "batch" and row.engine != "mpi:pshs" else truth
        assert row.against == {"env": "env=none", "batch": "batch=1"}[row.setting]
        assert row.time_ratio_lo < row.time_ratio == pytest.approx(truth, rel=0.02)
        assert row.tie if truth == 1 else row.verdict == ("faster" if truth < 1 else "slower")
    said = " ".join(analysis.conclusions.findings["x"])
    assert re.search(r"For mpi:pshs, batch=8 is (1\.9|2\.0).* as fast as batch=1 .* batch=8 wins at 4\.", said)
    assert "For omp:pfios, every value of batch ties" in said

    drawings = drawings_in(folder)
    sheet = drawings["x-ratio-batch"].draw()
    assert len(sheet.panels) == 4 and "with batch=1" in sheet.caption and "x-ratio-env" in drawings
    marks = sorted(y for line in sheet.panels[0][0].lines if line.get_linestyle() == "None" for y in line.get_ydata())
    assert marks == pytest.approx([0.5, 0.8, 1, 1], rel=0.02)


def test_the_toolchain_with_the_better_speedup_loses_if_it_is_slower(tmp_path):
    where = machine()
    where.builds["slow-w64-O1"] = where.builds["w64-O3"].model_copy(update={"toolchain": "slow", "compiler": "slowcc"})
    where.toolchains["slow"] = ToolchainRecord(library_files={"gmp": "/lib/libgmp.so"})
    where.library_files = {"gmp": "/lib/libgmp.so"}
    times = {("default", 1): 1, ("default", 2): 0.8, ("slow", 1): 4, ("slow", 2): 2}
    keys = 'bits = 4096\ncores = 2\nengines = ["omp:pfios", "peer:gmp"]\ntoolchain = ["slow", "default"]'
    text = spec(keys, '[toolchain.slow]\ncflags = "-O1"')
    arguments = tmp_path, text, where, lambda point: times[point.settings.toolchain, point.cores]
    analysis = analyse(results_of(*arguments))
    teams = {row.toolchain: row for row in table_rows(analysis) if row.cores == 2}
    assert [teams[name].speedup for name in ("slow", "default")] == pytest.approx([2, 1.25], rel=0.03)
    assert [teams[name].opt for name in ("slow", "default")] == ["-O1", "-O3"]
    conclusions = analysis.conclusions
    assert re.search(r"toolchain=default is 2\.\d+× as fast as toolchain=slow", answer_of(analysis))
    assert "In toolchain slow, the code was compiled by slowcc" in conclusions.methods
    assert "Toolchains slow and default time the same library, /lib/libgmp.so." in conclusions.caveats
    assert "compare toolchains by time" in drawings_in(make_run(*arguments))["x-speedup"].draw().caption


def test_the_answer_takes_each_engine_at_its_best_setting_and_names_it(tmp_path):
    keys = 'bits = [4096, 8192]\ncores = 4\nengines = "omp:pshs"\nblock = [1, 16, 4]'
    speedups = {None: 1, 1: 1.02, 16: 2.56, 4: 1.7}
    analysis = analysis_of(tmp_path, spec(keys), machine(4), lambda p: 1 / speedups[p.settings.block], noise=0.001)
    answer = analysis.conclusions.answer
    assert "The speedup is 2.56×" in answer.sentences[0]
    assert [row["pSHS on OpenMP"] for row in answer.brief_table.rows] == ["2.56 a"] * 2
    assert "a: block=16." in answer.brief_table.notes and {row["variant"] for row in answer.table} == {"block=16"}


WEAK = 'scaling = "weak"\nbits = [6400, 12800]\ncores = [2, 4, 64]\nengines = ["omp:pfios", "mpi:pshs"]'


def test_weak_scaling_launches_only_the_grown_points_and_their_baselines():
    entries = make_plan(parse_spec(spec(WEAK)), machine(4)).entries
    grown = {(6400, 1), (9051, 2), (12800, 4), (12800, 1), (18102, 2), (25600, 4)}
    wanted = {(engine, *point) for engine in ("omp:pfios", "mpi:pshs") for point in grown}
    wanted |= {("seq:fios-mod", bits, 1) for bits, _ in grown}
    launched = [(e.point.engine, e.point.bits, e.point.cores) for e in entries if e.launches]
    assert sorted(launched) == sorted(wanted)
    assert {(e.point.bits, e.point.cores) for e in entries if e.skip} == {(51200, 64), (102400, 64)}


def weak_seconds(point):
    """Each worker beyond the first adds a tenth on MPI. Every team has 25% more to do than the baseline."""
    overhead = {"seq:fios-mod": 1, "omp:pfios": 1.25, "mpi:pshs": 1.25 * (0.9 + 0.1 * point.cores)}[point.engine]
    return point.bits**2 * 1e-12 / point.cores * overhead


def test_weak_efficiency_is_against_the_engines_own_first_size(tmp_path):
    analysis = analyse(results_of(tmp_path, spec(WEAK), machine(4), weak_seconds, noise=0.005))
    rows = [row for row in table_rows(analysis) if row.weak_efficiency]
    assert len(rows) == 12
    for row in rows:
        truth = 1 / (0.9 + 0.1 * row.cores) if row.engine == "mpi:pshs" else 1
        assert row.one_core_bits == round(row.bits / math.sqrt(row.cores))
        assert row.weak_efficiency == pytest.approx(truth, rel=0.02)
        assert row.efficiency == pytest.approx(truth / 1.25, rel=0.02)
    answer = analysis.conclusions.answer
    assert re.match(
        r"pSHS on MPI has a weak efficiency of 0\.7.* at 25,600 bits on 4 cores, grown from 12,800", answer.sentences[1]
    )
    assert [row["bits"] for row in answer.table] == ["18,102", "25,600"]
    assert not any("whole words" in caveat for caveat in analysis.conclusions.caveats)

    drawings = drawings_in(make_run(tmp_path, spec(WEAK), machine(4), weak_seconds))
    assert next(iter(drawings)) == "x-weak-efficiency"
    for name in ("x-weak-efficiency", "x-time", "x-speedup", "x-efficiency"):
        sheet = drawings[name].draw()
        assert [panel.title for _, panel in sheet.panels] == ["6,400 bits on 1 core", "12,800 bits on 1 core"]
        assert "weak scaling" in sheet.caption


def test_an_extra_round_of_weak_scaling_has_every_size_and_short_operands_get_a_caveat(tmp_path):
    text = spec(WEAK.replace("6400", "512"), "precision = 0.001")
    results = results_of(tmp_path, text, machine(4), weak_seconds)
    teams = {entry.point for entry in results.run.plan.entries if entry.launches and entry.point.engine.is_parallel}
    assert teams <= {turn.point for turn in next_turns(results)}
    assert any("changes by up to +12%" in caveat for caveat in analyse(results).conclusions.caveats)
