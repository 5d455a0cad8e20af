"""Babayeva's claims in worlds where the truth is known."""

import pytest

from montbench.commands.outputs import analyse
from montbench.spec.load import find_spec
from montbench.store.folder import RunFolder
from support.loops import some
from support.synthetic import drawings_in, machine, results_of, table_rows


def as_she_hoped(point):
    work = 1e-9 * point.bits * (1 if point.settings.crt is not False else 2)
    return work / point.cores + 1e-5 * (point.cores > 1)


def the_opposite(point):
    work = 1e-9 * point.bits * (1 if point.settings.crt is not False else 4)
    return work / point.cores if point.op != "mul" else work * point.cores


def analysis_of(path, cores, seconds):
    return analyse(results_of(path, find_spec("transform").text, machine(cores), seconds))


@pytest.mark.slow
@pytest.mark.parametrize(("world", "verdict"), [(as_she_hoped, "holds"), (the_opposite, "does not hold")])
def test_32_cores_decide_every_claim(world, verdict, tmp_path):
    assert list(analysis_of(tmp_path, 32, world).tables["claims"].verdict) == [verdict] * 4


@pytest.mark.slow
def test_two_cores_judge_their_own_count_and_give_times_and_both_machines_parameters(tmp_path):
    analysis = analysis_of(tmp_path, 2, as_she_hoped)
    assert all(
        row.verdict == ("not testable here" if "32" in row.claim else "holds")
        for row in some(table_rows(analysis, "claims"))
    )
    answer = analysis.conclusions.answer
    assert "This run can test 4 of Babayeva's 7 claims" in " ".join(answer.sentences)
    assert (answer.table[0]["bits"], answer.table[0]["sequential auto, 1 core"]) == ("128", "128 ns")
    assert {answer.figure, *(row.figure for row in table_rows(analysis, "claims"))} <= set(
        drawings_in(RunFolder(tmp_path))
    )
    bsp = {(row.source, row.team, row.cores): (row.r, row.l, row.l_time) for row in table_rows(analysis, "bsp")}
    assert bsp["published", "mpi", 2] == ("194", "2,007", "10.3 µs")
    assert bsp["measured", "mpi", 2] == ("1,000", "400", "400 ns")
