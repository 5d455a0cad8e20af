"""Ranks of several threads: their answers, their places, and what they ask of MPI."""

import json
import os
import random

import pytest

from support.builds import build
from support.cases import answer, as_text, boundary_cases, cases_of_size, check
from support.needs import need, need_two_cores

pytestmark = pytest.mark.crowded
BRIEF = ["bench", "--bits", 2000, "--samples", 1, "--min-time", 0]


@pytest.mark.broad(4)
@pytest.mark.parametrize(("ranks", "threads"), [(1, 2), (2, 2), (2, 3), (3, 2), (2, 4)])
@pytest.mark.parametrize("alg", ["pfios", "pshs", "ntt"])
def test_every_split_against_the_oracle(alg, ranks, threads, tmp_path):
    workers = ranks * threads
    cases = boundary_cases(64, workers, seed=workers)[ranks :: workers + 3]
    cases += cases_of_size(random.Random(ranks), 200_003)[3:4]  # past the eager limit of MPI
    check(build("64"), "mpi", ranks, cases, tmp_path, "--alg", alg, "--threads-per-rank", threads)


@pytest.mark.parametrize(
    "work",
    [
        ["--op", "exp", "--exp-bits", 9, "--calm", 0.01],
        ["--op", "rsa-private", "--bits", 512, "--split", "halves"],
        ["--alg", "cios"],
    ],
)
def test_every_thread_reports_and_the_result_is_that_of_threads_alone(work):
    record = build("64").record("mpi", 2, *BRIEF[1:], *work, "--threads-per-rank", 2, "--profile")
    assert (len(record["workers"]), record["threads_per_rank"]) == (4, 2)
    assert record["result"] == build("64").record("omp", 1, *BRIEF[1:], *work)["result"]
    assert len(record["profile"]["workers_ns"]) == (1 if "cios" in work else 4)


def test_only_threads_ask_mpi_for_support_and_they_take_turns_in_it(spied, tmp_path):
    case = cases_of_size(random.Random(1), 3000, exp_bits=100)[-1]
    (tmp_path / "case").write_text(as_text([case]))
    for flags, level in (([], "plain"), (["--threads-per-rank", 1], "plain"), (["--threads-per-rank=2"], "serialized")):
        done = spied(2, "eval", "--input", tmp_path / "case", "--batch", 1, *flags)
        assert int(done.stdout, 16) == answer(case)
        assert [report[0] for report in done.reports] == [level] * 2


@pytest.mark.parametrize(
    ("version", "level"),
    {
        "3.1.6": "multiple",
        "4.1.6": "multiple",
        "4.1.7a1": "multiple",
        "4.1.7": "serialized",
        "4.1.8rc1": "serialized",
        "4.1.10": "serialized",
        "5.0.4rc2": "multiple",
        "5.0.3": "multiple",
        "5.0.4": "serialized",
    }.items(),
)
def test_an_open_mpi_that_ignores_serialized_is_asked_for_more(spied, version, level):
    done = spied(1, *BRIEF, "--threads-per-rank", 2, SPY_VERSION=f"Open MPI v{version}, package: x")
    assert (done.returncode, done.reports[0][0]) == (0, level)


def test_no_tag_passes_the_librarys_limit(spied):
    """Three threads a rank need tags up to 53, and the spy aborts on one above its limit."""
    ntt = [*BRIEF, "--alg", "ntt", "--bits", 200_000, "--threads-per-rank", 3]
    assert spied(2, *ntt, SPY_TAG_UB=53).returncode == 0
    done = spied(2, *ntt, SPY_TAG_UB=52)
    assert (done.returncode, "(MPI_TAG_UB) tell only 2 apart" in done.stderr) == (2, True)


def test_ranks_are_bound_before_mpi_starts_and_do_not_all_discover_the_node(spied):
    need_two_cores()
    done = spied(2, *BRIEF, "--cpus", ",".join(map(str, sorted(os.sched_getaffinity(0))[:2])))
    assert (done.stderr.count("MPI starts on 1 CPUs"), done.stderr.count("discovers")) == (2, 0)
    done = spied(2, *BRIEF)
    assert done.stderr.count("discovers") <= 1
    assert len({tuple(worker["cpus"]) for worker in json.loads(done.stdout)["workers"]}) == 2


def test_an_mpi_without_enough_thread_support_is_refused(spied):
    done = spied(2, *BRIEF, "--threads-per-rank", 2, SPY_LEVEL=1)
    assert (done.returncode, done.stdout, done.stderr.count("needs MPI_THREAD_SERIALIZED")) == (2, "", 1)


@pytest.mark.parametrize(
    ("runtime", "flags", "cause"),
    [
        ("omp", [], "applies to mpi_pshs alone"),
        ("mpi", ["--transport", "window"], "ranks of one thread"),
        ("mpi", ["--blocking"], "out of MPI"),
        ("mpi", ["--threads", 2], "each with its --threads-per-rank"),
        ("mpi", ["--threads-per-rank", 0], "from 1 to 1024"),
    ],
)
def test_refusals(runtime, flags, cause):
    done = build("64").run(runtime, 2, *BRIEF, "--threads-per-rank", 2, *flags)
    assert (done.returncode, done.stderr.count(cause)) == (2, 1)


def test_by_hand_the_workers_take_the_cores_in_hwlocs_order(spied):
    need('"hwloc' in build("64").run("omp", 0, "machine").stdout, "the binaries were built without hwloc")
    machine = {"HWLOC_SYNTHETIC": "pack:2 core:2 pu:2", "HWLOC_COMPONENTS": "synthetic", "SPY_CPUS": 8}
    for ranks, threads in [(2, 2), (4, 1), (1, 4)]:
        done = spied(ranks, *BRIEF, "--threads-per-rank", threads, **machine)
        assert [worker["cpus"] for worker in json.loads(done.stdout)["workers"]] == [[0], [2], [4], [6]]


def test_threads_that_must_share_a_core_get_a_warning():
    need_two_cores()
    one_cpu = ["taskset", "-c", str(min(os.sched_getaffinity(0)))]
    done = build("64").run("mpi", 1, *BRIEF, "--threads-per-rank", 2, prefix=one_cpu)
    assert (done.returncode, done.stderr.count("warning: workers share cores")) == (0, 1)
