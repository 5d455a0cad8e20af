"""montbench compare: between two runs, as a guard for a CI, and for a whole class."""

import re
import shutil

import pytest

from montbench.analysis.tables.comparison import run_records
from support.harness import montbench, read_csv, words_in
from support.synthetic import machine, make_run

SPEC = '[[experiment]]\nname = "race"\nbits = [1024, 2048, 4096]\nengines = ["omp:pfios", "omp:pshs", "mpi:pshs"]\n'
SMALL = '[[experiment]]\nname = "race"\nbits = [2048, 26880]\nengines = "omp:pshs"\n'


def seconds(point):
    return point.bits**2 * 1e-12 / point.cores


def slower(factor):
    return lambda point: seconds(point) * (factor if (point.engine, point.cores) == ("mpi:pshs", 2) else 1)


def test_only_what_exceeds_the_noise_is_marked(tmp_path):
    make_run(tmp_path / "a", SPEC, machine(), seconds, seed=1)
    make_run(tmp_path / "b", SPEC, machine(cpu_model="Other 2"), slower(1.25), seed=2)
    done = montbench("compare", "a", "b", "--csv", "c.csv", cwd=tmp_path)
    assert "3 of 21 points differ" in done.stdout and "Other 2, 2 cores in b" in done.stdout
    rows = read_csv(tmp_path / "c.csv")
    marked = {(row["run"], row["engine"], row["cores"], row["difference"]) for row in rows if row["difference"]}
    assert marked == {("b", "mpi:pshs", "2", "slower, gains less")}


@pytest.mark.parametrize("launches", [5, pytest.param(300, marks=pytest.mark.slow)])
def test_a_doubling_shows_with_any_number_of_launches(tmp_path, launches):
    first = make_run(tmp_path / "a", SPEC, machine(), seconds).read()
    later = make_run(
        tmp_path / "b", f"launches = {launches}\n{SPEC}", machine(), lambda p: 2 * seconds(p), seed=1
    ).read()
    assert [cells["change"] for cells in run_records("b", later, first, 1)] == ["slower"] * 21


def test_a_run_does_not_differ_from_its_copy(tmp_path):
    make_run(tmp_path / "a", SPEC, machine(), seconds, noise=0.2)
    shutil.copytree(tmp_path / "a", tmp_path / "b")
    assert "0 of 21 points differ" in montbench("compare", "a", "b", "--csv", "c.csv", cwd=tmp_path).stdout
    assert {row["time_ratio"] for row in read_csv(tmp_path / "c.csv") if row["run"] == "b"} == {"1"}


@pytest.mark.slow
def test_the_guard_catches_30_percent_and_passes_an_unchanged_program(tmp_path):
    """With five launches and 2% noise."""

    def run(seed, factor):
        return make_run(tmp_path / f"{seed} {factor}", SPEC, machine(), slower(factor), noise=0.02, seed=seed).read()

    def fails(first, later):
        return any(cells["least_time_ratio"] > 1.1 for cells in run_records("later", later, first, 1))

    firsts = [run(seed, 1) for seed in range(101)]
    assert sum(map(fails, firsts, firsts[1:])) <= 1
    assert all(fails(first, run(1000 + seed, 1.3)) for seed, first in enumerate(firsts[:40]))


@pytest.mark.broad(2)
@pytest.mark.parametrize(
    ("spec", "factor", "status", "words"),
    [
        (SPEC, 1.3, 1, "3 of 21 points that could be judged are surely slower by over 10%"),
        (SPEC, 1.05, 0, "0 of 21 points that could be judged"),
        (f"launches = 2\n{SPEC}", 1.3, 2, "no point could be compared"),
        (SPEC + 'op = "exp"', 1.3, 2, "no good point in common"),
    ],
)
def test_the_guards_exit_status(tmp_path, spec, factor, status, words):
    make_run(tmp_path / "a", SPEC, machine(), seconds)
    make_run(tmp_path / "b", spec, machine(), slower(factor), seed=1)
    done = montbench("compare", "a", "b", "--fail-if-slower", "10%", cwd=tmp_path)
    assert (done.returncode, words in done.stdout + done.stderr) == (status, True)
    assert done.stdout.partition("These points are")[2].count("mpi:pshs") == (3 if status == 1 else 0)


def test_folders_are_taken_as_students_hand_them_in(tmp_path):
    make_run(tmp_path / "ann", SMALL + 'op = "exp"', machine(), lambda point: 1 / min(point.cores, 1.1), noise=0)
    make_run(tmp_path / "bo/latest", SMALL, machine(), seconds, noise=0)
    make_run(tmp_path / "cy", SMALL, machine(), seconds, noise=0)
    (tmp_path / "__MACOSX").mkdir()
    (tmp_path / "link").symlink_to("cy")
    done = montbench("compare", "ann", "__MACOSX", "bo", "cy", "link", cwd=tmp_path)
    assert (done.returncode, "3 runs on 1 kind of CPU" in done.stdout) == (0, True), done.stderr
    assert re.findall(r"Left out: \S*?(\w+) is", done.stdout) == ["link", "__MACOSX"]
    assert re.findall(r"Synthetic 1 +(\d) +omp:pshs +(\S+)×", done.stdout) == [("2", "2.00"), ("1", "1.10")]


@pytest.mark.slow
def test_a_class_is_grouped_by_cpu_and_one_bad_folder_stops_nothing(tmp_path):
    for i in range(30):
        where, gain = machine(2 + 2 * (i % 2), cpu_model=f"Kind {i % 3}"), 1.2 + 0.3 * (i % 3)
        make_run(tmp_path / f"s{i}", SMALL, where, lambda p, gain=gain: 1 / min(p.cores, gain), noise=0.001, seed=i)
    (tmp_path / "s0/plan.json").write_text("{")
    done = montbench("compare", *(f"s{i}" for i in range(30)), "--out", "o", cwd=tmp_path)
    assert (done.returncode, "s0/plan.json is damaged" in done.stdout) == (0, True), done.stderr
    assert "29 runs on 3 kinds of CPU" in done.stdout and re.search(r"Kind 1 +10 +omp:pshs +1\.50×", done.stdout)
    rows = read_csv(tmp_path / "o/comparison.csv")
    assert len({row["run"] for row in rows}) == 29
    assert {row["machine"] for row in rows if row["run"] == "s1"} == {"Kind 1, 4 cores"}
    assert "Kind 0: 9 runs" in words_in(tmp_path / "o/figures/race-speedup-by-size.svg")


@pytest.mark.slow
def test_three_runs_are_drawn_together(tmp_path):
    spec = 'launches = 9\n[[experiment]]\nname = "{}"\nbits = 512\nengines = "omp:pfios"'
    for name, pace in {"one": 1, "two": 1, "<c>": 2}.items():
        make_run(tmp_path / name, spec.format(name), machine(), lambda point, pace=pace: pace / point.cores, seed=name)
    done = montbench("compare", "one", "two", "<c>", "--out", "o", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    differences = {(row["run"], row["difference"]) for row in read_csv(tmp_path / "o/comparison.csv")}
    assert differences == {("one", ""), ("two", ""), ("<c>", "slower")}
    assert {"one", "two", "<c>"} <= set(words_in(tmp_path / "o/figures/one-time.svg").split())
    assert "&lt;c&gt;" in (tmp_path / "o/report.html").read_text()
    assert montbench("compare", "one", "two", "--out", "one", cwd=tmp_path).returncode == 2
