"""What the report says of a window, on synthetic runs."""

import pytest

from montbench.commands.outputs import analyse
from montbench.plan.expand import make_plan
from montbench.spec.load import find_spec, parse_spec
from support.synthetic import machine, results_of


def conclusions(folder, name, window):
    def seconds(point):
        pace = {"mpi": window if point.has_window else 2}.get(point.engine[:3], 3 if "2011" in point.engine else 1)
        return 1e-6 * (pace / 2 if point.cores > 1 else 1)

    return analyse(results_of(folder, find_spec(name).text, machine(), seconds, noise=0.0001)).conclusions


@pytest.mark.parametrize(
    ("window", "cause"),
    [
        (1.01, "are the cause: through shared memory, MPI ties"),
        (1.25, "are the main cause"),
        (1.9, "are not the main cause"),
    ],
)
def test_the_default_says_whether_messages_are_the_cause(tmp_path, window, cause):
    found = conclusions(tmp_path, "default", window)
    assert found.answer.sentences[1].startswith("OpenMP beats MPI at every size, by up to 2.00×")
    assert f"Messages {cause}" in found.answer.sentences[1]
    assert all(words in found.methods for words in ("C11 atomics", "two-sided messages", "MPI-3 shared memory"))


def test_the_ladder_has_its_four_rungs(tmp_path):
    found = conclusions(tmp_path, "omp-vs-mpi", 1.25)
    assert [cell.split("×")[0] for cell in found.answer.table[0].values()] == ["2,048", "0.667", "2.00", "1.60", "1.00"]
    assert "OpenMP's own barriers" in found.methods


def test_a_window_is_skipped_where_it_cannot_run():
    keys = 'engines = ["smpi:pshs", "hybrid:pshs", "omp:pshs"]\nthreads_per_rank = 2\ntransport = "window"'
    plan = make_plan(parse_spec(f'[[experiment]]\nname = "x"\nbits = 512\ncores = 2\n{keys}'), machine())
    assert {entry.point.engine: entry.skip for entry in plan.entries if entry.point.cores == 2} == {
        "smpi:pshs": "SimGrid cannot run a shared window",
        "hybrid:pshs": "a shared window needs ranks of one thread",
        "omp:pshs": "",
    }
