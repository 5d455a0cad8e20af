"""Which points share a launch, and that one of them cannot harm the others."""

import itertools
import shlex
import subprocess
from collections import Counter

import pytest

from montbench.launch.sweep import RAN_AGAIN_ALONE
from montbench.plan.expand import make_plan
from montbench.plan.schedule import schedule
from montbench.plan.sharing import MOST_BITS, MOST_TURNS, groups_of, plan_launches
from montbench.spec.load import parse_spec
from support.harness import editing_records, launches_of, montbench, read_csv, tampered, write_spec
from support.loops import some
from support.needs import need_two_cores
from support.synthetic import machine

ENGINES = ["omp:pfios", "omp:pshs", "mpi:pshs"]


def launches_of_spec(keys, cores=2):
    spec = parse_spec(f'[[experiment]]\nname = "x"\n{keys}')
    return spec, plan_launches(spec, schedule(make_plan(spec, machine(cores))))


def test_rounds_are_complete_and_shuffled():
    _, found = launches_of_spec(f"bits = [512, 1024]\nengines = {ENGINES}", cores=8)
    rounds = [list(group) for _, group in itertools.groupby(found, lambda planned: planned[0].round)]
    assert [len(each) for each in rounds] == [16] * 5
    assert len({tuple(planned[0].point for planned in each) for each in rounds}) == 5
    assert set(Counter(turn.point for planned in found for turn in planned).values()) == {5}


def test_a_launch_has_one_binary_build_environment_and_set_of_cores():
    sweeps = 'word = [32, 64]\nenv = [{ A = 1 }, { A = 2 }]\nplacement = ["compact", "spread"]\nbatch = [1, 2]'
    spec, found = launches_of_spec(f"bits = [512, 1024]\ncores = [2, 4]\nengines = {ENGINES}\n{sweeps}", cores=4)
    for planned in some(planned for planned in found if planned[0].point.cores > 1):
        points = [turn.point for turn in planned]
        assert (
            len({(p.engine[:3], p.cores, p.settings.word, p.settings.env, p.settings.placement) for p in points}) == 1
        )
        groups = groups_of(spec, planned)
        assert [[m.turn.point.engine for m in group if m.is_companion] for group in groups] == [["seq:fios-mod"]] * 2


@pytest.mark.parametrize("bits", [range(100, 300), range(300_000, 300_020), [1 << 23, 1 << 24]])
def test_a_launch_is_bounded(bits):
    for planned in some(launches_of_spec(f"bits = {list(bits)}\nengines = {ENGINES}")[1]):
        assert len(planned) == 1 or (len(planned) <= MOST_TURNS and sum(t.point.bits for t in planned) <= MOST_BITS)


def test_the_default_needs_few_launches_on_a_large_node(tmp_path):
    done = montbench("run", "default", "--dry-run", cwd=tmp_path, env={"HWLOC_SYNTHETIC": "pack:2 core:64 pu:2"})
    assert "--threads 128" in done.stdout
    assert 100 < sum(not line.startswith("#") for line in done.stdout.splitlines()) <= 350


def test_a_line_has_its_launchs_baseline_and_a_command_that_repeats_it_alone(tmp_path):
    need_two_cores()
    spec = write_spec(tmp_path, launches=2, bits=[256, 512], engines=ENGINES)
    assert montbench("run", spec, "--out", "o", cwd=tmp_path).returncode == 0
    teams = [line for line in launches_of(tmp_path / "o") if line["point"]["cores"] == 2]
    assert sorted(Counter(line["launch"] for line in teams).values()) == [2, 2, 4, 4]
    for line in teams:
        own, baseline = line["record"], line["baseline"]["record"]
        assert (baseline["alg"], baseline["bits"], baseline["group"]) == ("fios-mod", own["bits"], own["group"])
        assert len(own["distances_ns"]) == 1 and "distances_ns" not in baseline
    again = subprocess.run(shlex.split(teams[0]["command"]), capture_output=True, text=True, check=True)
    assert len(again.stdout.splitlines()) == 1
    rows = read_csv(tmp_path / "o" / "launches.csv")
    baselines = {(row["launch"], row["bits"]) for row in rows if row["engine"] == "seq:fios-mod"}
    assert baselines == {(row["launch"], row["bits"]) for row in rows}
    assert all(bool(row["distance_ns"]) == (row["cores"] == "2") for row in read_csv(tmp_path / "o" / "summary.csv"))


SPOIL = 's/"result": "[0-9a-f]*"/"result": "1"/'


@pytest.mark.broad(1)
@pytest.mark.parametrize(
    ("script", "statuses"),
    [
        ("kill -SEGV $$", ["ok", "failed", "ok"]),
        ("sleep 1000", ["ok", "failed", "ok"]),
        (editing_records('/"alg": "pfios"/' + SPOIL), ["ok", "wrong", "ok"]),
        (editing_records(SPOIL), ["ok", "wrong", "ok"]),
        (f'case "$*" in *--with*) {editing_records(SPOIL)} ;; *) $real "$@" ;; esac', ["wrong"] * 3),
        ('case "$*" in *--with*) exit 9 ;; *) $real "$@" ;; esac', ["ok"] * 3),
    ],
    ids=["crashes", "hangs", "is wrong", "spoils all", "wrong only together", "fails only together"],
)
def test_a_bad_point_takes_no_other_with_it(tmp_path, script, statuses):
    need_two_cores()
    spec = write_spec(tmp_path, launches=2, engines=ENGINES[:2])
    done = montbench("run", spec, "--out", "o", "--prebuilt", tampered(tmp_path, script), "--timeout", 2, cwd=tmp_path)
    rows = read_csv(tmp_path / "o" / "summary.csv")
    assert [row["status"] for row in rows] == statuses
    assert all(row["launches"] == "2" for row in rows if row["status"] == "ok")
    assert done.returncode == (set(statuses) != {"ok"})
    assert "Traceback" not in done.stderr
    assert ("exit 9" in script) == (f"{RAN_AGAIN_ALONE}: the launch exited with status 9" in done.stderr)


def test_a_command_for_ranks_stays_within_what_the_launcher_takes(tmp_path):
    need_two_cores()
    keys = {"op": "exp", "exp_bits": 4, "kernel": "portable", "batch": 1}
    spec = write_spec(tmp_path, bits=list(range(128, 192)), engines=["mpi:pshs"], **keys)
    assert montbench("run", spec, "--out", "o", cwd=tmp_path).returncode == 0
    teams = [line for line in launches_of(tmp_path / "o") if line["point"]["cores"] == 2]
    assert {line["warning"] for line in teams} == {""} and len({line["launch"] for line in teams}) < 8
