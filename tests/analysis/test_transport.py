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
    ("window", "ending"), [(1.25, "about 25% of the gap remains."), (1.01, "no gap of over 5% remains.")]
)
def test_the_default_says_how_much_of_the_gap_remains(tmp_path, window, ending):
    found = conclusions(tmp_path, "default", window)
    (said,) = (sentence for sentence in found.answer.sentences if "window" in sentence)
    assert said.startswith("At 2,048 bits, pFIOS on MPI runs at 0.500×") and said.endswith(ending)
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
