"""Measuring until decided. A stand-in binary makes up each sample's time, so a test knows which ratios are wide."""

import json
import shlex
import sys
from collections import Counter

import pytest

from support.harness import launches_of, montbench, read_csv, tampered, turns_of, write_spec
from support.needs import need_two_cores

# Every time is exact, but for pFIOS at 512 bits.
MAKE_UP_TIMES = """
import json, random, sys
records = list(map(json.loads, open(sys.argv[1])))
with open(sys.argv[1], "w") as file:
    for record in records:
        noise = random.lognormvariate(0, 0.5) if (record["alg"], record["bits"]) == ("pfios", 512) else 1
        record["samples_ns"] = [round(1000 * noise * record["iterations"])]
        print(json.dumps(record | {"distances_ns": []}), file=file)
"""


@pytest.fixture
def run(tmp_path):
    need_two_cores()
    prebuilt = tampered(
        tmp_path, f'$real "$@" && {sys.executable} -IS -c {shlex.quote(MAKE_UP_TIMES)} "$records"', alg=""
    )

    def call(*flags):
        done = montbench("run", "spec.toml", "--out", "o", "--prebuilt", prebuilt, "--no-report", *flags, cwd=tmp_path)
        assert done.returncode == 0, done.stderr
        assert len(turns_of(tmp_path / "o")) == len(set(turns_of(tmp_path / "o")))
        return done.stdout

    return call


def counts(folder):
    return Counter((launch["point"]["engine"], launch["point"]["bits"]) for launch in launches_of(folder))


def seconds_spent(folder):
    lines = [
        line for name in ("launches", "parameters") for line in (folder / f"{name}.jsonl").read_text().splitlines()
    ]
    return sum(json.loads(line)["wall_seconds"] for line in lines)


@pytest.mark.slow
def test_extra_rounds_go_to_the_wide_ratios_until_the_budget_is_spent(tmp_path, run):
    out = tmp_path / "o"
    write_spec(
        tmp_path, launches=5, top="precision = 0.01\nbudget = 0.001", bits=[256, 512], engines=["omp:pfios", "omp:pshs"]
    )
    assert "ended on its budget" in run()
    assert set(counts(out).values()) == {5}

    budget = seconds_spent(out) + 1.5
    assert "ended on its budget" in run("--budget", budget)
    found = counts(out)
    assert [point for point, count in found.items() if count > 5] == [("omp:pfios", 512)]
    assert seconds_spent(out) >= budget

    run("--budget", budget)
    run()
    assert counts(out) == found
    assert "State: finished" in montbench("status", "o", cwd=tmp_path).stdout


def test_narrow_ratios_end_the_run_whatever_their_verdict(tmp_path, run):
    write_spec(tmp_path, launches=2)
    assert "ended on precision: every speedup is within ±3%" in run("--precision", 0.03)
    assert max(counts(tmp_path / "o").values()) == 5
    assert json.loads((tmp_path / "o" / "findings.json").read_text())["ended_by"] == "precision"
    assert [(row["verdict"], row["tie"]) for row in read_csv(tmp_path / "o" / "summary.csv")][1] == (
        "tie",
        "True",
    )


@pytest.mark.slow
def test_launches_are_a_total_for_the_folder(tmp_path, run):
    write_spec(tmp_path, launches=3, bits=[512])
    totals = []
    for flags in (["--launches", 2], [], ["--launches", 4], ["--launches", 4], ["--launches", 1]):
        run(*flags)
        totals += set(counts(tmp_path / "o").values())
    assert totals == [2, 2, 4, 4, 4]


@pytest.mark.slow
def test_one_experiment_now_and_the_rest_later(tmp_path, run):
    write_spec(tmp_path, top='[[experiment]]\nname = "other"\nbits = 128\nengines = "seq:sos"')
    assert "partial" not in run("--only", "x")
    assert {row["experiment"] for row in read_csv(tmp_path / "o" / "summary.csv")} == {"x"}
    assert not (tmp_path / "o" / "figures").exists() and not (tmp_path / "o" / "report.html").exists()
    run()
    assert {(row["experiment"], row["launches"]) for row in read_csv(tmp_path / "o" / "summary.csv")} == {
        ("x", "1"),
        ("other", "1"),
    }


@pytest.mark.slow
def test_the_reference_survives_a_resume(tmp_path):
    need_two_cores()
    spec = write_spec(tmp_path, calm=True, neighbour=True)
    prebuilt = tampered(tmp_path, 'echo "$MONTBENCH_CALM_HINT" >>hint; exec $real "$@" --calm 0', alg="")
    command = ["run", spec, "--out", "o", "--prebuilt", prebuilt, "--no-report"]
    assert montbench(*command, cwd=tmp_path).returncode == 0
    log = tmp_path / "o" / "launches.jsonl"
    launches = launches_of(tmp_path / "o")
    for launch in launches:
        for sample in launch["record"]["calm"]["samples"]:
            sample["readings_ns"] = [77] * launch["point"]["cores"]
    (tmp_path / "o" / "parameters.jsonl").write_text("")
    log.write_text("".join(json.dumps(launch) + "\n" for launch in launches))
    assert montbench(*command, "--launches", 2, cwd=tmp_path).returncode == 0
    assert "77x" in (tmp_path / "hint").read_text()


def test_a_job_has_time_for_its_budget(tmp_path):
    spec = write_spec(tmp_path, top="precision = 0.03\nbudget = 60")
    script = montbench("submit", spec, "--out", "o", "--dry-run", "--budget", 7200, "--only", "x", cwd=tmp_path).stdout
    assert "#SBATCH --time=02:0" in script and "--budget=7200.0 --only=x" in script


@pytest.mark.broad(3)
@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--only", "y"], "unknown experiment 'y'"),
        (["--precision", "3"], "such as 0.03"),
        (["--budget", "60"], "needs one"),
        (["--launches", "0"], "from 1 to"),
    ],
)
def test_bad_totals(tmp_path, flags, cause):
    done = montbench("run", write_spec(tmp_path), *flags, cwd=tmp_path)
    assert (done.returncode, cause in done.stderr) == (2, True)
