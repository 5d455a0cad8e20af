import json
import re

import pytest

from montbench.base.errors import UsageError
from montbench.commands.outputs import write_analysis
from montbench.spec.load import find_spec, parse_spec
from support.harness import montbench, read_csv, tampered, words_in, write_spec
from support.needs import need_two_cores
from support.synthetic import drawings_in, machine, make_run


@pytest.mark.slow
def test_the_best_split_is_named_for_each_size(tmp_path):
    def seconds(point):
        best = 8 if point.bits < 10_000 else 2
        return 1e-9 * point.bits / point.cores * (1 if point.threads_per_rank == best else 1.3)

    folder = make_run(tmp_path, find_spec("hybrid").text + "model = true", machine(8, sockets=2), seconds)
    drawings_in(folder)["hybrid-splits"].save(tmp_path / "figures")
    assert {"8×1", "4×2", "2×4", "1×8"} <= set(words_in(tmp_path / "figures/hybrid-splits.svg").split())
    modelled = {row["engine"] for row in read_csv(tmp_path / "summary.csv") if row["source"] == "modelled"}
    assert modelled == {"seq:fios-mod"}  # the model knows one kind of link at a time
    answer = json.loads((tmp_path / "findings.json").read_text())["answer"]
    assert len(answer["sentences"]) == 2
    assert re.fullmatch(
        r"For pFIOS on MPI with threads on 8 cores, the split into 1 rank of 8 threads is the fastest up to 8,192 "
        r"bits, .*\. The split into 4 ranks of 2 threads is the fastest from 26,880 bits, .*",
        answer["sentences"][0],
    )
    rows = {(row["cores"], row["bits"]): row for row in read_csv(tmp_path / "tables/splits.csv")}
    assert [rows["6", "26880"][key] for key in ("ranks", "threads_per_rank", "verdict")] == ["3", "2", "wins"]
    assert rows["4", "2048"]["verdict"] == "tie"


def test_the_benchmark_sets_each_pure_split_against_its_runtime_on_the_same_cores(tmp_path):
    def seconds(point):
        return (1.25 if point.threads_per_rank == 2 else 1) / point.cores

    write_analysis(make_run(tmp_path, find_spec("benchmark").text, machine(), seconds, noise=0))
    rows = [row for row in read_csv(tmp_path / "tables/targets.csv") if row["engine"] == "hybrid:pshs"]
    assert {(row["against"], round(float(row["speed"]), 3)) for row in rows} == {("omp:pshs", 0.8), ("mpi:pshs", 1)}


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ('engines = "hybrid:sos"', "only montbench's parallel schemes"),
        ('engines = "mpi:pshs"\nthreads_per_rank = 2', "needs an engine such as hybrid"),
    ],
)
def test_a_spec_that_cannot_have_ranks_of_threads_says_why(keys, cause):
    with pytest.raises(UsageError, match=cause):
        parse_spec(f'[[experiment]]\nname = "x"\nbits = 512\n{keys}')


@pytest.mark.slow
def test_a_real_run_checks_every_threads_place_and_says_that_no_mixed_split_was_timed(tmp_path):
    need_two_cores()
    spec = write_spec(tmp_path, cores=[1, 2], engines=["hybrid:pshs"], threads_per_rank=[1, 2])
    done = montbench("run", spec, "--out", "o", cwd=tmp_path)
    assert done.returncode == 0 and "No mixed split was timed" in done.stdout
    rows = [row for row in read_csv(tmp_path / "o/summary.csv") if row["engine"] == "hybrid:pshs"]
    assert {(row["cores"], row["threads_per_rank"], row["source"]) for row in rows if row["self_speedup"]} == {
        ("1", "1", "measured"),
        ("2", "1", "measured"),
        ("2", "2", "measured"),
    }
    assert len(rows) == 3

    unbound = tampered(tmp_path, 'exec $real "$@" --cpus any', "mpi_pshs", "pshs")
    montbench("run", spec, "--out", "u", "--prebuilt", unbound, cwd=tmp_path)
    assert read_csv(tmp_path / "u/summary.csv")[-1]["status"] == "oversubscribed"
