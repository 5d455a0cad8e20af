"""No two sentences, tables or figures of a report disagree about one pair."""

import itertools
import random
import re

import pytest

from montbench.analysis.tables.contests import SQUARE
from montbench.base.wording import factor_with_interval
from support.loops import some
from support.synthetic import analysis_of, answer_of, machine, slowed, table_rows

SIZES = (1024, 2048, 4096, 8192)
BASELINE = "seq:fios-mod"
SPEC = f'[[experiment]]\nname = "x"\nbits = {list(SIZES)}\ncores = 2\nengines = {list(SQUARE)}\nlaunches = '


def random_analysis(path, seed):
    rng = random.Random(seed)
    paces = {key: rng.choice([1, 1, 1.03, 1.05, 1.08, 1.5]) for key in itertools.product([BASELINE, *SQUARE], SIZES)}
    disturbed = rng.choice([0, 0.3, 0.6])

    def witness(turn):
        return slowed([5000] * turn.point.cores, [1] * turn.point.cores, 0.2 * (rng.random() < disturbed))

    spec, noise = SPEC + str(rng.choice([5, 8, 14])), rng.choice([0.005, 0.02, 0.1])
    return analysis_of(path, spec, machine(), lambda p: paces[p.engine, p.bits], noise, seed, witness=witness)


@pytest.mark.broad(3)
@pytest.mark.parametrize("seed", range(25))
def test_a_report_never_contradicts_itself(tmp_path, seed):
    analysis = random_analysis(tmp_path, seed)
    teams = {(row.engine, row.bits): row for row in table_rows(analysis) if row.cores == 2}
    shown = {
        (re.search(r"\((.*)\)", cells["engine"])[1], cells["bits"]): cells
        for cells in analysis.conclusions.answer.table
    }
    assert len(teams) == len(shown) == 16
    for (engine, bits), row in teams.items():
        assert shown[engine, f"{bits:,}"]["speedup"].startswith(
            factor_with_interval(row.speedup, row.speedup_lo, row.speedup_hi)
        )
    for row in some(table_rows(analysis, "best-cores")):
        assert row.speedup == teams[row.engine, row.bits].speedup

    for row in some(table_rows(analysis, "crossovers")):
        assert not row.faster_from_bits or teams[row.engine, row.faster_from_bits].verdict == "faster"

    gaps = {row.bits: row for row in table_rows(analysis, "factors")}
    for row in some(table_rows(analysis, "contests")):
        if (row.engine, row.verdict) == ("omp:pfios", "wins"):
            assert min(gaps[row.bits].gap_lo, gaps[row.bits].algorithm_lo, gaps[row.bits].runtime_lo) > 1

    first = analysis.conclusions.answer.sentences[0]
    assert ("A second core pays" in first) == any(row.verdict == "faster" for row in teams.values())
    paying = {f"{row.bits:,}" for row in teams.values() if row.verdict == "faster"}
    assert set(re.findall(r"pays from ([\d,]+) bits", first)) <= paying
    in_table = {cells["speedup"].partition("×")[0] for cells in shown.values()}
    assert set(re.findall(r"([\d.]+)×", first)) <= in_table


def test_the_answer_and_its_table_agree_where_one_core_is_best(tmp_path):
    spec = '[[experiment]]\nname = "x"\nbits = [512, 4096]\ncores = [1, 2, 4]\nengines = "omp:pshs"'
    analysis = analysis_of(tmp_path, spec, machine(4), lambda p: p.cores if p.bits == 512 else 1 / p.cores)
    best = [row.cores for row in table_rows(analysis, "best-cores")]
    assert best == [int(cells["cores"]) for cells in analysis.conclusions.answer.table] == [1, 4]
    assert answer_of(analysis).startswith("Sharing pays at 4,096 bits.")
