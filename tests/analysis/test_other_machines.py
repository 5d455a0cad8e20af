"""The default spec on modelled machines, whose truth is planted."""

import statistics

import pytest

from montbench.analysis.prose.questions import entrants_of, race
from montbench.commands.outputs import analyse
from montbench.commands.terminal import show_analysis
from montbench.spec.load import find_spec
from support.synthetic import answer_of, machine, table_rows
from support.virtual import World, measured_in

pytestmark = pytest.mark.slow
WORLDS = {
    "an idle laptop that boosts": (World(machine(8), boost=1.15), 180),
    "a cloud machine with neighbours": (World(machine(32), slowed_share=0.1), 240),
    "a quiet node with chiplets": (World(machine(128, sockets=2)), 360),
}
DRAWING_SECONDS = 15


def covers(speedup, truth):
    return speedup.lo <= truth and (truth <= speedup.hi or speedup.may_be_low)


@pytest.mark.parametrize(("world", "most_seconds"), WORLDS.values(), ids=WORLDS)
def test_the_answer_is_the_planted_one(tmp_path, capsys, world, most_seconds):
    results = measured_in(world, find_spec("default").text, tmp_path)
    analysis = analyse(results)
    assert results.run.seconds_spent + DRAWING_SECONDS <= most_seconds

    def truth(row):
        return world.seconds(results.rows[row.baseline].point) / world.seconds(row.point)

    rows = [row for row in results.rows if row.baseline != row.id]
    assert statistics.mean(covers(results.speedup(row), truth(row)) for row in rows) >= 0.93
    assert any(results.speedup(row).is_disturbed for row in rows) == bool(world.slowed_share)

    is_best = []
    for peak in table_rows(analysis, "best-cores"):
        curve = [x for x in rows if (x.experiment, x.engine, x.bits) == (peak.experiment, peak.engine, peak.bits)]
        named = next(row for row in curve if row.cores == peak.cores)
        is_best.append(truth(named) * 1.05 >= max(map(truth, curve)))
    assert statistics.mean(is_best) >= 0.93

    teams = entrants_of(results, results.run.spec.experiment[0]).teams
    contests = race(results, teams[teams.scheme == "pSHS"], "runtime")
    contests += race(results, teams[teams.runtime == "omp"], "scheme")
    outcomes = [contest.outcome for contest in contests]
    assert set(outcomes) <= {"omp", "pSHS", "tie", "inconclusive"}
    assert outcomes.count("inconclusive") <= len(outcomes) * (0.35 if world.slowed_share else 0.2)
    said = answer_of(analysis)
    assert all(words in said for words in ("Sharing pays at every size", "OpenMP beats MPI", "pSHS beats pFIOS"))
    assert ("Outgrowing one L3 cache" in said) == (world.machine.cores_per_node > 8)

    capsys.readouterr()
    show_analysis(analysis.summary, analysis.conclusions, in_full=False)
    lines = capsys.readouterr().out.splitlines()
    assert len(said.split()) <= 120 and sum(len(line) // 100 + 1 for line in lines) < 32
