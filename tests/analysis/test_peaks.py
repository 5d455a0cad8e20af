"""How many cores to use, on a node that does not exist and whose peaks are known."""

import statistics

import pytest
from montbench.analysis.peaks import peak_rows

from montbench.commands.outputs import analyse
from support.synthetic import drawings_in, machine, make_run, results_of

SPEC = '[[experiment]]\nname = "x"\nengines = "omp:pshs"\n'
SPEEDUPS = {
    2048: {1: 1, 5: 0.8, 16: 0.5, 32: 0.3, 64: 0.2, 128: 0.1},
    4096: {1: 1, 5: 2.27, 16: 1.2, 32: 0.7, 64: 0.4, 128: 0.2},
    26880: {1: 1, 5: 4.6, 16: 17, 32: 17.4, 64: 9, 128: 3.17},
    645120: {1: 1, 5: 5, 16: 15, 32: 30, 64: 55, 128: 90},
}
GRID = f"{SPEC}bits = {list(SPEEDUPS)}\ncores = {list(SPEEDUPS[2048])}\n"


def seconds(point):
    return point.bits * 1e-9 / SPEEDUPS[point.bits][point.cores]


def test_the_peak_is_found_wherever_it_is(tmp_path):
    analysis = analyse(results_of(tmp_path, GRID, machine(128, sockets=2), seconds, noise=0.003))
    rows = {row.bits: row for row in analysis.tables["best-cores"]}
    found = [(row.cores, row.enough_cores, row.still_gaining) for row in rows.values()]
    assert found[1:] == [(5, 5, False), (32, 16, False), (128, 128, True)] and found[0][0] == 1
    assert (rows[26880].speedup.value, rows[26880].efficiency.value) == pytest.approx((17.4, 17.4 / 32), rel=0.01)
    answer = analysis.conclusions.answer
    said = " ".join(answer.sentences)
    assert "starts to pay between 2,048 and 4,096 bits" in said
    assert "at 26,880 bits it peaks at 17." in said and "on 32 cores, and 16 come within 5% of that" in said
    assert [row["cores"] for row in answer.table[1:]] == ["5", "32", "128"]


def test_the_headline_is_against_cores_with_efficiency_beside_it(tmp_path):
    sheet = drawings_in(make_run(tmp_path, GRID, machine(128, sockets=2), seconds))["headline"].draw()
    labels = [(axes.get_xlabel()[:5], axes.get_ylabel()[:7]) for axes in sheet.figure.axes]
    assert labels == [("cores", "speedup"), ("cores", "efficie")] * 3
    assert {"L3 cache ends", "socket ends", "an engine's peak"} <= sheet.legend.keys()


def test_the_best_of_many_equal_counts_is_not_flattered(tmp_path):
    spec, peaks, highest = f"launches = 6\n{SPEC}bits = 4096\ncores = {list(range(2, 14))}", [], []
    for seed in range(25):
        results = results_of(tmp_path, spec, machine(16), lambda point: 1 / min(point.cores, 2), 0.1, seed)
        peaks += [row.speedup.value for row in peak_rows(results, results.run.spec.experiment[0])]
        highest.append(max(results.speedup(result).value for result in results))
    assert statistics.mean(highest) > 2.15
    assert statistics.mean(peaks) == pytest.approx(2, rel=0.03)


def test_a_penalty_in_the_middle_of_the_grid_is_named(tmp_path):
    def slowed(point):
        return seconds(point) * (2.5 if (point.settings.placement, point.cores) == ("spread", 64) else 1)

    spec = GRID + 'placement = ["compact", "spread"]'
    answer = analyse(results_of(tmp_path, spec, machine(128, sockets=2), slowed, noise=0.003)).conclusions.answer
    (said,) = (sentence for sentence in answer.sentences if "placement=spread takes" in sentence)
    assert "placement=compact wins at 4 of them, most of all at" in said and "on 64 cores, by 2." in said
