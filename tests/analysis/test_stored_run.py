"""Stored runs stand for what users have: every later version must read them to the same times."""

import json
import shutil

import pytest

from montbench.commands.outputs import write_analysis
from montbench.store.folder import RunFolder
from support.builds import ROOT
from support.harness import launches_of, read_csv
from support.loops import some
from support.synthetic import machine, make_run, slowed, table_rows


def stored_and_redone(folder, tmp_path, tolerance=1e-6):
    copy = shutil.copytree(folder, tmp_path / "run")
    (copy / "summary.csv").unlink()
    write_analysis(RunFolder(copy))
    pairs = list(zip(read_csv(folder / "summary.csv"), read_csv(copy / "summary.csv"), strict=True))
    assert len(pairs) > 10
    for old, new in pairs:
        assert old.keys() <= new.keys()
        for key in ("experiment", "engine", "variant", "bits", "cores", "source", "status", "launches"):
            assert old[key] == new[key]
        for key in ("seconds", "speedup"):
            assert float(new[key] or 0) == pytest.approx(float(old[key] or 0), rel=tolerance)
    return pairs


def test_the_reference_run_is_that_of_this_analysis(tmp_path):
    assert all(old == new for old, new in some(stored_and_redone(ROOT / "results/reference", tmp_path)))


@pytest.mark.parametrize("release", ["8f1bf54", "a9319b3"])
def test_a_watched_run_keeps_its_times(tmp_path, release):
    """Today's rule for calm may count a few other samples."""
    pairs = stored_and_redone(ROOT / f"tests/stored/release-{release}", tmp_path, tolerance=0.03)
    assert all(bool(old["speedup_lo"]) <= bool(new["speedup_lo"]) for old, new in pairs)
    assert {new["peak_memory_kb"] == old["peak_memory_kb"] for old, new in pairs if old["peak_memory_kb"]} == {
        release == "8f1bf54"
    }


def test_a_run_of_the_first_release_keeps_its_times(tmp_path):
    rows = [
        new
        for _, new in stored_and_redone(ROOT / "tests" / "stored" / "release-30f2af8", tmp_path)
        if new["launches"] != "0"
    ]
    assert {row["conditions"] for row in rows} == {"unwatched"}
    assert {(int(row["launches"]) >= 5, bool(row["seconds_lo"])) for row in rows} == {(True, True), (False, False)}


def test_each_migration_is_needed(tmp_path):
    """As the first release stored an RSA run of OpenSSL: no launch numbers, no `blinded`, and a key too long."""
    spec = '[[experiment]]\nname = "x"\nop = "rsa-private"\nbits = [512, 16385]\nengines = "peer:openssl"'
    folder = make_run(tmp_path, spec, machine(), lambda point: 1)
    lines = [{key: line[key] for key in line.keys() - {"launch", "baseline"}} for line in launches_of(tmp_path)]
    plan = json.loads((tmp_path / "plan.json").read_text())
    (entry,) = (entry for entry in plan["entries"] if entry.get("skip"))
    entry.update(skip="", launches=5)
    lines.append({"schema": 1, "point": entry["point"], "round": 0, "status": "wrong"})
    (tmp_path / "plan.json").write_text(json.dumps(plan))
    (tmp_path / "launches.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
    rows = [row for row in table_rows(write_analysis(folder)) if row.engine == "peer:openssl"]
    assert [(row.status, row.blinded) for row in rows] == [("ok", True), ("skipped", None)]
    assert len({row["launch"] for row in read_csv(tmp_path / "launches.csv")}) == len(lines) - 1


def test_a_profile_that_kept_only_its_sums_gives_the_same_factors(tmp_path):
    spec = '[[experiment]]\nname = "x"\nbits = 512\ncores = 2\nengines = "omp:pshs"\nprofile = true'
    folder = make_run(tmp_path, spec, machine(), lambda point: 1e-3 / point.cores, lost=lambda point: 0.3)
    lines = launches_of(tmp_path)
    for profile in (line["record"]["profile"] for line in lines if line["profiled"]):
        profile["workers_ns"] = [{"computing": ns} for ns in profile.pop("useful_ns")[0]]
    (tmp_path / "launches.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
    (row,) = table_rows(write_analysis(folder), "efficiency")
    assert row.communication_efficiency == pytest.approx(0.7, abs=0.01)


def test_a_long_sample_that_was_restless_stays_disturbed(tmp_path):
    spec = '[[experiment]]\nname = "x"\nbits = [512, 1024]\nengines = "seq:sos"'
    folder = make_run(tmp_path, spec, machine(), lambda point: 1, witness=lambda turn: slowed([5000], [1]))
    lines = launches_of(tmp_path)
    for line in lines:
        calm = line["record"]["calm"]
        del calm["most_slowness"], calm["most_lost"]
        calm["samples"][0]["unrest"] = 0.2 if line["point"]["bits"] == 512 else 0.1
    (tmp_path / "launches.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
    assert {(row.bits, row.conditions) for row in table_rows(write_analysis(folder))} == {
        (512, "disturbed"),
        (1024, "calm"),
    }


def test_a_job_of_the_first_release_goes_on_with_its_nodes(tmp_path):
    assert RunFolder(tmp_path).read_command().verb == "run"
    (tmp_path / "job.sbatch").write_text("#!/bin/sh\n#SBATCH --nodes=3\n#SBATCH --exclusive\n")
    command = RunFolder(tmp_path).read_command()
    assert (command.verb, command.flags) == ("submit", ["--nodes=3"])
