"""The cost model against Chen and Schaumont's measurements, and against cases that can be worked by hand."""

import itertools
import re

import pytest

from montbench.analysis.frames import rows_of, table_of
from montbench.analysis.results import Results
from montbench.analysis.tables.modelled import Predictor
from montbench.commands.outputs import analyse
from montbench.prediction.cost_model import block_and_batch
from montbench.prediction.schemes import Rows, Transport, pfios_time, pshs_time
from montbench.spec.load import find_spec
from montbench.studies.dissertation.claims import claim_records
from montbench.studies.latency import chen_schaumont_cycles, chen_schaumont_rows
from montbench.vocabulary.point import Point
from montbench.vocabulary.settings import Settings
from support.builds import build
from support.harness import montbench
from support.synthetic import drawings_in, machine, make_run, results_of, table_rows
from support.year_2011 import seconds_in_2011


def test_their_two_core_2048_bit_rows():
    rows = [row for row in rows_of(table_of(chen_schaumont_rows())) if (row.bits, row.cores) == (2048, 2)]
    assert len(rows) == 7
    assert all(row.modelled_cycles == pytest.approx(row.cycles, rel=0.015) for row in rows)


def test_their_512_bit_knee():
    """They measured 5 cycles for each cycle of latency up to 300, and 25 from 500 on."""

    def slope(latency):
        return chen_schaumont_cycles(512, 2, latency + 1, 13953) - chen_schaumont_cycles(512, 2, latency, 13953)

    assert [round(slope(latency)) for latency in (32, 100, 500, 1100)] == [5, 5, 25, 25]
    low, high = (chen_schaumont_cycles(512, 2, latency, 13953) for latency in (100, 500))
    knee = (low - 5 * 100 - (high - 25 * 500)) / 20
    assert knee == pytest.approx((9144 - 5 * 100 - (14563 - 25 * 500)) / 20, rel=0.15)


@pytest.mark.parametrize(("p", "q"), [(1, 120), (2, 60), (3, 40), (8, 15), (4, 10)])
def test_with_a_free_link_pshs_divides_its_products_evenly(p, q):
    assert pshs_time(120, p, q, 1, Rows(ctu=1), Transport(0)) == pytest.approx(2 * 120**2 / p, rel=0.02)


def test_pfios_by_hand():
    # Two phases of 50 rows of 100. In each, the second worker trails by 9 rows and a transfer, and the first
    # then waits for one more transfer.
    assert pfios_time(100, 2, 10, Rows(ctu=1), Transport(7)) == 2 * (5000 + 900 + 7 + 7)


def test_pshs_hides_some_latency_and_then_stops():
    times = [pshs_time(400, 2, 200, 1, Rows(ctu=1), Transport(d, gather=d)) for d in (0, 1000, 200_000, 201_000)]
    slopes = [round((b - a) / 1000) for a, b in itertools.pairwise(times)]
    assert (slopes[0], slopes[2]) == (2, 4)


SPEC = """[[experiment]]
name = "x"
bits = 65536
cores = [1, 2, 64]
engines = ["omp:pfios", "mpi:pshs"]
model = true
"""


def perfect(point):
    return 2 * (point.bits / 64) ** 2 * 1e-9 / point.cores


def test_modelled_rows_stay_apart_and_carry_their_error(tmp_path):
    analysis = analyse(results_of(tmp_path, SPEC, machine(), lambda point: 1.25 * perfect(point)))
    rows = {(row.engine, row.cores, row.source): row for row in table_rows(analysis)}
    assert rows["mpi:pshs", 64, "measured"].status == "skipped"
    assert 8 < rows["mpi:pshs", 64, "modelled"].speedup < 64
    assert rows["omp:pfios", 1, "modelled"].model_error == pytest.approx(-0.2, abs=0.02)
    assert "nothing measured confirms" in analysis.conclusions.findings["x"][-1]


def test_predict(tmp_path):
    make_run(tmp_path, SPEC, machine(), perfect)
    done = montbench("predict", tmp_path, "--bits", 65536, "--cores", 16, cwd=tmp_path)
    assert (done.returncode, done.stdout.count(" modelled "), "median error is" in done.stdout) == (0, 8, True)
    assert max(map(float, re.findall(r"× \(range \S+ to (\S+)\)", done.stdout))) <= 16
    assert "bipartite takes at most 2 cores" in done.stdout
    (tmp_path / "parameters.jsonl").unlink()
    done = montbench("predict", tmp_path, "--bits", 65536, "--cores", 16, cwd=tmp_path)
    assert (done.returncode, "no machine parameters" in done.stderr) == (2, True)


@pytest.mark.slow
def test_a_range_widens_with_the_distance_and_the_models_limit_is_no_best_count(tmp_path):
    predictor = Predictor(results_of(tmp_path, SPEC, machine(), perfect))
    point = next(row.point for row in predictor.results.rows if row.cores == 2)
    times = [predictor.estimate(point.model_copy(update={"cores": cores})) for cores in (2, 16, 256)]
    widths = [time.most / time.value for time in times]
    assert widths == pytest.approx([widths[0], widths[0] * 1.15**3, widths[0] * 1.15**7])
    said = montbench("predict", tmp_path, "--bits", 1 << 24, "--cores", 4, cwd=tmp_path).stdout
    assert "still gaining at the model's limit" in said and "1024 (" not in said


@pytest.mark.slow
@pytest.mark.parametrize("cores", [2, 8])
def test_the_dissertations_missing_cores_get_figures_and_no_verdict(tmp_path, cores):
    folder = make_run(tmp_path, find_spec("dissertation").text, machine(cores), seconds_in_2011)
    figures = {name: drawing.data for name, drawing in drawings_in(folder).items()}
    predicted = {name for name, data in figures.items() if "source" in data and (data.source == "modelled").any()}
    assert predicted == ({f"fig{n}-predicted" for n in (*range(11, 16), *range(17, 24))} if cores == 2 else set())
    assert not any("modelled" in cells["source"] for cells in claim_records(Results(folder.read())))


@pytest.mark.parametrize("engine", ["omp:pfios", "omp:pshs", "mpi:pfios", "mpi:pshs"])
@pytest.mark.parametrize(("bits", "block"), [(300, None), (9000, None), (9000, 7), (80_000, None)])
def test_the_model_batches_as_the_binaries_do(engine, bits, block):
    runtime, alg = engine.split(":")
    settings = Settings(block=block if alg == "pshs" else None)
    record = build("64").record(runtime, 2, "--alg", alg, "--bits", bits, *(["--block", block] if block else []))
    q, batch = block_and_batch(Point(experiment="", engine=engine, op="mul", bits=bits, cores=2, settings=settings))
    assert (record.get("block", q), record["batch"]) == (q, batch)
