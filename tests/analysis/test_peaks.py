"""How many cores to use, on a node that does not exist and whose peaks are known."""

import re
import statistics

import pytest

from montbench.analysis.statistics.rank import peaks
from support.synthetic import analysis_of, answer_of, drawings_in, machine, make_run, results_of, table_rows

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
    analysis = analysis_of(tmp_path, GRID, machine(128, sockets=2), seconds, noise=0.003)
    rows = {row.bits: row for row in table_rows(analysis, "best-cores")}
    found = [(row.cores, row.enough_cores, row.still_gaining) for row in rows.values()]
    assert found == [(1, 1, False), (5, 5, False), (32, 16, False), (128, 128, True)]
    assert (rows[26880].speedup, rows[26880].efficiency) == pytest.approx((17.4, 17.4 / 32), rel=0.01)
    assert answer_of(analysis).startswith("Sharing pays from 4,096 bits. The speedup is 2.2")
    cells = [row["pSHS on OpenMP"] for row in analysis.conclusions.answer.brief_table.rows]
    assert [cell.partition(" on ")[2] for cell in cells] == ["1", "5", "32", "128"]


def test_the_headline_is_against_cores_with_efficiency_under_it(tmp_path):
    sheet = drawings_in(make_run(tmp_path, GRID, machine(128, sockets=2), seconds))["headline"].draw()
    labels = [(axes.get_xlabel()[:5], axes.get_ylabel()[:7]) for axes in sheet.figure.axes]
    assert labels == [("cores", "speedup")] * 3 + [("cores", "efficie")] * 3
    assert {"L3 cache ends", "socket ends", "an engine's peak"} <= sheet.legend.keys()


def noisy_peaks(path, truth, launches, noise, runs):
    """Each size is a trial of its own."""
    spec = f"launches = {launches}\n{SPEC}bits = {list(range(4000, 4000 + runs))}\ncores = {list(truth)}"
    results = results_of(path, spec, machine(16), lambda point: 1 / truth.get(point.cores, 1), noise)
    return results, peaks(results, results.points[results.points.cores > 1], ["bits"])


def test_the_best_of_many_equal_counts_is_not_flattered(tmp_path):
    results, found = noisy_peaks(tmp_path, dict.fromkeys(range(2, 14), 2), 6, 0.1, 25)
    assert statistics.mean(results.speedup(peak.row).value for peak in found) > 2.15
    assert statistics.mean(peak.speedup.value for peak in found) == pytest.approx(2, rel=0.04)


@pytest.mark.slow
@pytest.mark.parametrize("launches", [5, 20])
def test_a_peaks_interval_covers_the_truth(tmp_path, launches):
    truth = dict(enumerate([1.6, 1.8, 1.92, 2, 1.92, 1.8, 1.6], start=2))
    _, found = noisy_peaks(tmp_path, truth, launches, 0.035, 150)
    assert statistics.mean(peak.speedup.lo <= truth[peak.row.cores] <= peak.speedup.hi for peak in found) >= 0.93
    assert statistics.mean(peak.speedup.lo <= 2 <= peak.speedup.hi for peak in found) >= 0.93


def test_a_penalty_in_the_middle_of_the_grid_is_named(tmp_path):
    def slowed(point):
        return seconds(point) * (2.5 if (point.settings.placement, point.cores) == ("spread", 64) else 1)

    spec = GRID + 'placement = ["compact", "spread"]'
    said = answer_of(analysis_of(tmp_path, spec, machine(128, sockets=2), slowed, noise=0.003))
    assert re.search(r"placement=compact is 2\.\d+× as fast as placement=spread at [\d,]+ bits on 64 cores", said)
