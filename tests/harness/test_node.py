"""Plans for nodes of any size, --cores and --bits, and a budget that is strict."""

import re

import pytest

from montbench.base.resources import bundled_names
from montbench.plan.expand import make_plan
from montbench.spec.load import find_spec
from support.harness import launches_of, montbench, read_csv, write_spec
from support.needs import need_two_cores
from support.synthetic import machine


@pytest.mark.parametrize(("cores", "sockets", "last"), [(12, 1, [8, 12]), (96, 2, [8, 16, 32, 48, 64, 96])])
def test_the_default_counts_have_each_socket_and_the_whole_node(cores, sockets, last):
    plan = make_plan(find_spec("default").spec, machine(cores, sockets))
    assert sorted({entry.point.cores for entry in plan.entries}) == [*range(1, 8), *last]


@pytest.mark.parametrize("name", bundled_names())
def test_cores_and_bits_override_every_bundled_spec(name):
    spec = find_spec(name).overridden(cores=[3], bits=[1024]).spec
    assert {(experiment.cores, experiment.bits) for experiment in spec.experiment} == {((3,), (1024,))}


def test_an_override_stays_with_its_folder(tmp_path):
    need_two_cores()
    spec = write_spec(tmp_path)
    assert montbench("run", spec, "--out", "o", "--bits", "128,192", "--cores", 1, cwd=tmp_path).returncode == 0
    assert {(x["bits"], x["cores"]) for x in read_csv(tmp_path / "o/summary.csv")} == {("128", "1"), ("192", "1")}
    assert montbench("run", "o/spec.toml", "--out", "o", cwd=tmp_path).returncode == 0
    assert montbench("run", spec, "--out", "o", "--bits", 512, cwd=tmp_path).returncode == 2


def test_a_node_of_256_cores_starts_coarse_and_stays_in_its_budget(tmp_path):
    done = montbench("run", "node", "--dry-run", cwd=tmp_path, env={"HWLOC_SYNTHETIC": "pack:2 l3:16 core:8 pu:2"})
    assert done.returncode == 0, done.stderr
    counts = list(map(int, re.findall(r"bench .*--threads (\d+)", done.stdout)))
    assert {2, 256, 512} <= set(counts[: len(counts) // 2]) and {5, 64, 128} <= set(counts)
    assert re.search(r"--threads 2 --cpus 0,1\b", done.stdout) and "--pairs" in done.stdout  # one core's two threads
    assert int(re.findall(r"(\d+) min", done.stdout)[-1]) <= 15


@pytest.mark.slow
def test_a_strict_budget_ends_the_minimum_launches_and_can_be_raised(tmp_path):
    need_two_cores()
    spec = write_spec(tmp_path, launches=400, top="strict_budget = true\nbudget = 2")
    done = montbench("run", spec, "--out", "o", cwd=tmp_path)
    assert (done.returncode, "ended on its budget" in done.stdout) == (0, True)
    before = len(launches_of(tmp_path / "o"))
    assert montbench("run", spec, "--out", "o", "--budget", 4, cwd=tmp_path).returncode == 0
    assert before < len(launches_of(tmp_path / "o")) < 800
