"""A signal in any phase of any command leaves no process, no lock and no traceback."""

import contextlib
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from support.harness import (
    MONTBENCH,
    launches_of,
    montbench,
    processes_with,
    stand_in,
    summary_of,
    tampered,
    wait_until,
    write_spec,
)
from support.needs import need_two_cores


@pytest.fixture(autouse=True)
def two_cores():
    need_two_cores()


@contextlib.contextmanager
def started(folder, *arguments):
    environment = os.environ | {
        "MARK": str(folder),
        "TMPDIR": str(folder),
        "PATH": f"{folder / 'tools'}:{os.environ['PATH']}",
    }
    command = [*MONTBENCH, *map(str, arguments)]
    with (folder / "log").open("w") as log:
        process = subprocess.Popen(command, cwd=folder, env=environment, stdout=log, stderr=log, start_new_session=True)
        try:
            yield process
            process.wait(120)
        finally:
            process.kill()
    wait_until(lambda: not processes_with(f"MARK={folder}\0"), seconds=20)
    assert "Traceback" not in (folder / "log").read_text()


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM])
@pytest.mark.slow
def test_while_drawing(tmp_path, number):
    command = ["run", write_spec(tmp_path, bits=[512, 1024], cores=[1, 2]), "--out", "o"]
    with started(tmp_path, *command) as process:
        wait_until(lambda: list(tmp_path.glob("tmp*/figures/*.svg")))
        process.send_signal(number)
    assert not (tmp_path / "o/report.html").exists()
    assert montbench(*command, "--no-report", cwd=tmp_path).returncode == 0


DRAW_OFTEN = """
import os, pathlib, signal, types
from montbench.base.stopping import signals_interrupt
from montbench_plots.publish import save_all

def save(folder):
    assert signal.getsignal(signal.SIGTERM) == signal.SIG_DFL
    os.write(1, b".")

with signals_interrupt():
    for _ in range(20):
        save_all([types.SimpleNamespace(save=save)] * 3, pathlib.Path())
"""


def test_the_processes_that_draw_cannot_miss_their_end():
    assert subprocess.check_output([sys.executable, "-c", DRAW_OFTEN], timeout=60) == b"." * 60


@pytest.mark.broad(1)
@pytest.mark.parametrize(
    ("arguments", "waits_for", "number"),
    [
        (["run", "spec.toml"], "make", signal.SIGHUP),
        (["build", "spec.toml"], "make", signal.SIGKILL),
        (["doctor"], "sinfo", signal.SIGQUIT),
        (["submit", "spec.toml", "--out", "o"], "sbatch", signal.SIGTERM),
        (["submit", "spec.toml", "--out", "o"], "sbatch", signal.SIGKILL),
        (["submit", "spec.toml", "--out", "o", "--wait"], "squeue", signal.SIGINT),
    ],
)
def test_while_waiting_for_another_program(tmp_path, arguments, waits_for, number):
    write_spec(tmp_path)
    for name, script in {
        "sbatch": "echo 7",
        "sinfo": "",
        waits_for: f"touch {tmp_path}/waiting; sleep 1000 & wait",
    }.items():
        stand_in(tmp_path / "tools" / name, script)
    with started(tmp_path, *arguments) as process:
        wait_until((tmp_path / "waiting").exists)
        process.send_signal(number)
    assert process.returncode == (-9 if number == signal.SIGKILL else 130)


@pytest.mark.broad(1)
@pytest.mark.parametrize("library", ["pydantic_core", "numpy"])
def test_while_importing(tmp_path, library):
    spec = write_spec(tmp_path)
    with started(tmp_path, "run", spec) as process, Path(f"/proc/{process.pid}/maps").open() as maps:
        while library not in maps.read():
            maps.seek(0)
        process.send_signal(signal.SIGINT)
    assert process.returncode == 130


@pytest.mark.slow
def test_a_pause_past_the_time_limit_fails_no_point(tmp_path):
    """As by Ctrl-Z and fg."""
    prebuilt = tampered(tmp_path, 'touch launched; sleep 0.5; $real "$@"')
    flags = ["--out", "o", "--prebuilt", prebuilt, "--timeout", 4, "--no-report"]
    with started(tmp_path, "run", write_spec(tmp_path), *flags) as process:
        wait_until((tmp_path / "launched").exists)
        process.send_signal(signal.SIGSTOP)
        time.sleep(5)
        process.send_signal(signal.SIGCONT)
    assert (process.returncode, summary_of(tmp_path / "o")["omp:pfios", 2]["status"]) == (0, "ok")
    assert max(launch["wall_seconds"] for launch in launches_of(tmp_path / "o")) < 4


def test_failed_probes_are_retried_when_no_launch_remains(tmp_path):
    prebuilt = tampered(tmp_path, "")
    stand_in(
        prebuilt / "bin/omp_pfios", f'[ "$1" != parameters ] || [ -e mended ] || exit 1; exec {prebuilt}/real "$@"'
    )
    command = ["run", write_spec(tmp_path), "--out", "o", "--prebuilt", prebuilt, "--no-report"]
    montbench(*command, cwd=tmp_path)
    assert '"ctu_ns"' not in (tmp_path / "o/parameters.jsonl").read_text()
    (tmp_path / "mended").touch()
    assert montbench(*command, "--retry", cwd=tmp_path).returncode == 0
    assert '"ctu_ns"' in (tmp_path / "o/parameters.jsonl").read_text()
    assert len(launches_of(tmp_path / "o")) == 2


DIES_AS_ITS_CHILD_STARTS = """
import os, subprocess
from montbench.base.process import Runner
with Runner() as runner:
    subprocess.Popen.__enter__ = lambda process: os.kill(os.getpid(), 9)
    runner.run(["sleep", "1000"], os.environ, starts_a_job=True)
"""


def test_killed_in_the_moment_after_a_child_has_started(tmp_path):
    done = subprocess.run([sys.executable, "-c", DIES_AS_ITS_CHILD_STARTS], env=os.environ | {"MARK": str(tmp_path)})
    assert done.returncode == -9
    wait_until(lambda: not processes_with(f"MARK={tmp_path}\0"), seconds=20)
