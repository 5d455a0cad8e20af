"""However a run is stopped, every finished launch is kept, and the same command runs only the rest."""

import json
import os
import shutil
import signal
import subprocess

import pytest

from montbench.machine.launcher import launchers_beside
from support.builds import build
from support.harness import (
    MONTBENCH,
    launches_of,
    montbench,
    processes_with,
    read_csv,
    summary_of,
    tampered,
    turns_of,
    wait_until,
    write_spec,
)
from support.needs import need_two_cores


@pytest.fixture(autouse=True)
def two_cores():
    need_two_cores()


def start(spec, *flags):
    command = [*MONTBENCH, "run", spec, "--out", "o", "--no-report", "--prebuilt", build("64").folder, *flags]
    environment = {**os.environ, "MARK": str(spec)}
    return subprocess.Popen(command, cwd=spec.parent, env=environment, stderr=subprocess.PIPE, start_new_session=True)


@pytest.mark.broad(1)
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_stop_and_resume(tmp_path, number):
    spec = write_spec(tmp_path, launches=4, engines=["omp:pfios", "mpi:pshs"], min_time=0.04)
    run = tmp_path / "o"
    with start(spec) as process:
        wait_until(lambda: len(launches_of(run)) >= 3)
        os.killpg(process.pid, number)
        assert process.wait(30) == (-9 if number == signal.SIGKILL else 130)
    kept = launches_of(run)
    assert len(kept) < 12
    assert f"{len(kept)} of 12 done" in montbench("status", run, cwd=tmp_path).stdout
    if number == signal.SIGINT:
        assert "This run is partial" in montbench("report", run, cwd=tmp_path).stdout
    with (run / "launches.jsonl").open("a") as log:
        log.write('{"schema": 1, "point": {"exper')

    assert montbench("run", spec, "--out", "o", cwd=tmp_path).returncode == 0
    assert launches_of(run)[: len(kept)] == kept
    assert len(turns_of(run)) == len(set(turns_of(run))) == 12


@pytest.mark.slow
def test_no_rank_outlives_a_killed_harness(tmp_path):
    spec = write_spec(tmp_path, engines=["mpi:pshs"], baseline="mpi:pshs", min_time=500)
    stubborn = f"""sh -c 'trap "" TERM; "$@"; true' sh '{launchers_beside(build("64").folder)[0]}' -n {{ranks}}"""
    with start(spec, "--launcher", stubborn) as process:
        wait_until(lambda: (tmp_path / "o" / "plan.json").exists() and len(processes_with(f"MARK={spec}")) >= 5)
        second = montbench("run", spec, "--out", "o", cwd=tmp_path)
        process.kill()
    wait_until(lambda: not processes_with(f"MARK={spec}"), seconds=20)
    assert second.returncode == 2
    assert f"another run is writing {tmp_path / 'o'}" in second.stderr


@pytest.mark.slow
def test_a_full_disk(tmp_path):
    spec = write_spec(tmp_path, launches=60)
    limit = 30_000 + 200 * os.cpu_count()
    prebuilt = ["--prebuilt", tampered(tmp_path, '$real "$@"')]
    done = montbench("run", spec, "--out", "o", *prebuilt, cwd=tmp_path, prefix=["prlimit", f"--fsize={limit}"])
    assert (done.returncode, "Every earlier launch is kept" in done.stderr) == (1, True)
    kept = launches_of(tmp_path / "o")
    assert montbench("run", spec, "--out", "o", *prebuilt, cwd=tmp_path).returncode == 0
    assert launches_of(tmp_path / "o")[: len(kept)] == kept
    assert summary_of(tmp_path / "o")["omp:pfios", 2]["launches"] == "60"


@pytest.fixture(scope="module")
def finished_once(tmp_path_factory):
    folder = tmp_path_factory.mktemp("finished")
    assert montbench("run", write_spec(folder, launches=2), "--out", "o", cwd=folder).returncode == 0
    return folder / "o"


@pytest.fixture
def finished(finished_once, tmp_path):
    return shutil.copytree(finished_once, tmp_path / "o")


@pytest.mark.slow
def test_resume_refuses_what_would_blend_two_runs(finished, tmp_path):
    before = launches_of(finished)

    def refusal(spec, *flags, **options):
        done = montbench("run", spec, "--out", finished, *flags, cwd=tmp_path, **options)
        assert (done.returncode, launches_of(finished)) == (2, before)
        return done.stderr

    assert "experiment 'x': bits was [256], and is now [512]" in refusal(write_spec(tmp_path, launches=2, bits=[512]))
    spec = write_spec(tmp_path, launches=2, top="# a comment changes nothing")
    assert "binary omp_pfios of build w64-O3 was" in refusal(spec, "--prebuilt", tampered(tmp_path, "true"))
    assert "usable cores was" in refusal(spec, prefix=["taskset", "-c", str(min(os.sched_getaffinity(0)))])
    machine = json.loads((finished / "machine.json").read_text())
    machine["hosts"][0]["cpu_model"] = "Xeon E5506"
    (finished / "machine.json").write_text(json.dumps(machine))
    assert "the CPU was Xeon E5506" in refusal(spec)


@pytest.mark.slow
def test_a_damaged_line_is_reported_and_measured_again(finished, tmp_path):
    lines = (finished / "launches.jsonl").read_text().splitlines()
    (finished / "launches.jsonl").write_text("\n".join(["\0\0\0", *lines[1:]]))
    done = montbench("run", finished / "spec.toml", "--out", finished, cwd=tmp_path)
    assert (done.returncode, "1 damaged line" in done.stdout) == (0, True)
    assert "Running 1 launch " in done.stderr
    assert {row["launches"] for row in summary_of(finished).values()} == {"2"}


@pytest.mark.slow
def test_a_failure_can_be_retried_and_a_wrong_answer_cannot(tmp_path):
    spec = write_spec(tmp_path, launches=3, bits=[256, 512])
    script = 'test -e mended && exec $real "$@"; case "$*" in *"--bits 256"*) exit 1 ;; esac; $real "$@" --seed 9'
    command = ["run", spec, "--out", "o", "--prebuilt", tampered(tmp_path, script)]

    def statuses():
        rows = read_csv(tmp_path / "o" / "summary.csv")
        return [(row["status"], row["launches"]) for row in rows if row["engine"] == "omp:pfios"]

    assert montbench(*command, cwd=tmp_path).returncode == 1
    assert statuses() == [("failed", "1"), ("wrong", "1")]
    first = launches_of(tmp_path / "o")
    (tmp_path / "mended").touch()
    assert "# 0 launches" in montbench(*command, "--dry-run", cwd=tmp_path).stdout
    done = montbench(*command, "--retry", cwd=tmp_path)
    assert (done.returncode, "1 launch failed and ran again" in done.stdout) == (1, True)
    assert statuses() == [("ok", "3"), ("wrong", "1")]
    assert launches_of(tmp_path / "o")[:-3] == first


def test_a_later_schema_is_refused(finished, tmp_path):
    with (finished / "launches.jsonl").open("a") as log:
        log.write('{"schema": 2}\n')
    done = montbench("report", finished, cwd=tmp_path)
    assert (done.returncode, "from a later montbench" in done.stderr) == (2, True)


def test_another_folders_files_are_not_overwritten(tmp_path):
    (tmp_path / "paper").mkdir()
    (tmp_path / "paper" / "machine.json").write_text("mine")
    done = montbench("run", write_spec(tmp_path), "--out", "paper", cwd=tmp_path)
    assert (done.returncode, "would be overwritten" in done.stderr) == (2, True)
    assert (tmp_path / "paper" / "machine.json").read_text() == "mine"
