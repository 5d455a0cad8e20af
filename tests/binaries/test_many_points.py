"""Several points in one launch of bench, and the distance between its workers."""

import itertools
import json
import resource

import pytest

from support.builds import build
from support.needs import need_two_cores

BRIEF = ["--samples", 2, "--min-time", 0]
TEAMS = [
    ["--alg", "pfios", "--bits", 700],
    ["--alg", "pshs", "--bits", 700, "--op", "exp", "--exp-bits", 9, "--block", 2],
    ["--alg", "pshs", "--bits", 3000, "--delay-ns", 100, "--profile"],
    ["--alg", "pfios", "--op", "rsa-private", "--bits", 512, "--split", "blocks"],
]
SOLO = ["--alg", "fios-mod", "--bits", 700, "--solo"]


def joined(*groups):
    words = [w for group in groups for p in group for w in ("--then" if p is group[0] else "--with", *BRIEF, *p)]
    return words[1:]


def records(name, runtime, workers, *arguments, **options):
    done = build(name).run(runtime, workers, "bench", *arguments, **options)
    assert done.returncode == 0, done.stderr
    return [json.loads(line) for line in done.stdout.splitlines()]


@pytest.mark.broad(2)
@pytest.mark.parametrize(
    ("name", "runtime", "workers"),
    [
        *(("64", "omp", workers) for workers in range(1, 9)),
        *(("64", "mpi", workers) for workers in (1, 2, 3, 8)),
        ("sanitized-64", "omp", 3),
        ("sanitized-64", "mpi", 2),
        ("race", "omp", 3),
    ],
)
def test_each_point_gives_the_answer_that_it_gives_alone(name, runtime, workers):
    forking = [["--alg", "pfios-2011", "--bits", 900], ["--alg", "auto", "--bits", 900, "--solo"]] * (runtime == "omp")
    groups = list(filter(None, [[TEAMS[0], SOLO, TEAMS[1]], TEAMS[2:3], TEAMS[3:], forking]))
    found = records(name, runtime, workers, *joined(*groups), "--calm", 0.01)
    places = [(number, point) for number, group in enumerate(groups) for point in group]
    assert [(r["point"], r["group"]) for r in found] == [(i, number) for i, (number, _) in enumerate(places)]
    for record, (_, point) in zip(found, places, strict=True):
        cores = 1 if "--solo" in point else workers
        alone = build("64").record("omp", cores, *BRIEF, *(word for word in point if word != "--solo"))
        assert (record["result"], len(record["workers"])) == (alone["result"], cores)
        assert len(record.get("distances_ns", ())) == 2 * (
            record["workers_used"] > 1 or ("blocks" in point and cores > 1)
        )


def test_ranks_of_threads_take_several_points_too():
    found = records("64", "mpi", 2, *joined([TEAMS[0], SOLO], TEAMS[1:2]), "--threads-per-rank", 2)
    assert [len(record["workers"]) for record in found] == [4, 1, 4] and found[0]["result"] == found[1]["result"]


@pytest.mark.broad(1)
@pytest.mark.parametrize("runtime", ["omp", "mpi"])
def test_idle_workers_sleep_while_the_leader_works_alone(runtime):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    (record,) = records("64", runtime, 4, *SOLO, "--samples", 10, "--min-time", 0.15)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    assert sum(after[:2]) - sum(before[:2]) < 1.5 * sum(record["samples_ns"]) * 1e-9 + 0.8


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--samples", 2, "--with", "--samples", 3], "--samples"),
        (["--bits", 64, *["--then", "--bits", 64] * 256], "256"),
        (["--bits", 64, "--then", "--alg", "none"], "none"),
    ],
)
@pytest.mark.parametrize("runtime", ["omp", "mpi"])
def test_a_bad_point_stops_the_launch_before_any_work(runtime, arguments, cause):
    done = build("64").run(runtime, 2, "bench", *arguments)
    assert (done.returncode, done.stdout, cause in done.stderr) == (2, "", True)


@pytest.mark.slow
@pytest.mark.parametrize("runtime", ["omp", "mpi"])
def test_a_planted_delay_is_in_every_reading(runtime):
    need_two_cores()
    flags = [*TEAMS[0], "--samples", 15, "--min-time", 0]
    (record,) = records("checked", runtime, 2, *flags, env={"MONTBENCH_FAR_SHARE": "1", "MONTBENCH_JITTER": ""})
    assert min(map(min, record["distances_ns"])) > 150


STYLES = {
    "alone": ["--alg", "fios-mod", "--solo"],
    "sequential": ["--alg", "cios"],
    "team": ["--alg", "pshs"],
    "profiled team": ["--alg", "pfios", "--profile"],
    "a block each": ["--alg", "cios", "--op", "rsa-public", "--bits", 512, "--split", "blocks"],
    "forks": ["--alg", "pfios-2011"],
    "forks, profiled": ["--alg", "pfios-naive", "--bits", 256, "--profile"],
    "auto on two threads": ["--alg", "auto", "--method", "fft", "--bits", 16384],
    "auto on one thread": ["--alg", "auto", "--bits", 256],
}


@pytest.mark.broad(1)
@pytest.mark.parametrize(
    ("name", "runtime", "workers", "calm"),
    [("64", "omp", 2, False), ("sanitized-64", "omp", 3, True), ("sanitized-64", "mpi", 2, True)],
)
def test_every_pair_of_engine_styles_ends_in_one_launch(name, runtime, workers, calm):
    """They need a --min-time, since it is the trials that workers could disagree about. A checked build has jitter."""
    styles = [words for style, words in STYLES.items() if runtime == "omp" or not style.startswith(("forks", "auto"))]
    for pair in itertools.combinations_with_replacement(styles, 2):
        first, second = (["--samples", 1, "--min-time", 0.0002, *words] for words in pair)
        found = records(name, runtime, workers, *first, "--with", *second, *["--calm", 0.002] * calm, timeout=20)
        assert [record["status"] for record in found] == ["ok", "ok"]


def test_peak_memory_is_given_only_for_a_point_that_ran_alone():
    assert ["peak_memory_kb" in record for record in records("64", "omp", 1, *joined([SOLO]))] == [True]
    assert ["peak_memory_kb" in record for record in records("64", "omp", 1, *joined([SOLO, SOLO]))] == [False] * 2


@pytest.mark.parametrize("runtime", ["omp", "mpi"])
def test_records_are_added_to_their_file(tmp_path, runtime):
    (file := tmp_path / "records").write_text("earlier\n")
    assert records("64", runtime, 2, *joined([TEAMS[0], SOLO]), "--records", file) == []
    earlier, *lines = file.read_text().splitlines()
    assert (earlier, [json.loads(line)["alg"] for line in lines]) == ("earlier", ["pfios", "fios-mod"])
    done = build("64").run(runtime, 2, "bench", "--min-time", 100, "--records", tmp_path / "no/folder", timeout=20)
    assert (done.returncode, done.stderr.count("cannot write")) == (2, 1)


@pytest.mark.parametrize("default", [{"OMP_NUM_THREADS": "4"}, {"HWLOC_SYNTHETIC": "core:4 pu:1"}])
def test_the_default_team_is_the_largest_that_every_point_takes(default):
    found = records("64", "omp", 0, *joined([TEAMS[0], ["--alg", "bipartite"]]), env=default)
    assert [len(record["workers"]) for record in found] == [2, 2]
    assert build("64").run("omp", 4, "bench", "--alg", "bipartite").returncode == 2


def test_only_a_window_needs_a_window(spied):
    done = spied(2, "bench", *joined([TEAMS[0], [*TEAMS[0], "--transport", "window"], SOLO]), SPY_NO_WINDOWS=1)
    window, messages, alone = map(json.loads, done.stdout.splitlines())
    assert (done.returncode, window["status"], "refuses shared windows" in window["reason"]) == (1, "failed", True)
    assert messages["result"] == alone["result"] and "distances_ns" not in messages
