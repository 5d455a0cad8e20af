"""Settings and files that the user has for other work change nothing."""

import json
import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from support.builds import build, shared_object
from support.harness import MONTBENCH, launches_of, montbench, read_csv, words_in, write_spec
from support.needs import need_two_cores
from support.own import own_spec


@pytest.mark.parametrize(
    "command", [MONTBENCH, [Path(sys.executable).with_name("montbench")]], ids=["module", "script"]
)
@pytest.mark.slow
def test_a_notebooks_shell_in_a_students_folder(tmp_path, command):
    need_two_cores()
    spec = write_spec(tmp_path, engines=["mpi:pshs"], cores=[1])
    for name in ("random.py", "json.py", "numpy.py", "pydantic.py", "library/pandas.py", "library/signal.py"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("raise SystemExit('the wrong module')")
    (tmp_path / "matplotlibrc").write_text("text.usetex: True\nfigure.facecolor: 123456\nsavefig.bbox: tight\nbad line")
    variables = {"MPLBACKEND": "module://matplotlib_inline.backend_inline", "MATPLOTLIBRC": str(tmp_path)}
    variables |= {"PYTHONPATH": str(tmp_path / "library"), "PYTHONWARNINGS": "error", "PYTHONOPTIMIZE": "2"}
    variables |= {"TMPDIR": str(tmp_path / "gone"), "BUILD": "x86_64-conda-linux-gnu", "MAKEFLAGS": "--dry-run"}
    done = subprocess.run(
        [*command, "run", spec, "--out", "o"], cwd=tmp_path, env=os.environ | variables, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr

    drawn = tmp_path / "o/figures/x-time.svg"
    assert "#123456" not in drawn.read_text() and "mpi:pshs" in words_in(drawn)


@pytest.mark.parametrize("arguments", [["bench", "--bits", "64", "--samples", "10000", "--min-time", "0"], ["machine"]])
def test_a_record_leaves_in_one_write(arguments):
    """Each write to this kind of socket arrives as a message of its own."""
    ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
    with ours, theirs:
        subprocess.run(["stdbuf", "-o0", build("64").binary("omp_pfios"), *arguments], stdout=theirs, check=True)
        first = ours.recv(1 << 20)
    assert first.startswith(b'{"schema"') and first.endswith(b"}\n")


def test_folders_whose_names_are_not_utf_8(tmp_path):
    folder = tmp_path / os.fsdecode(b"m\xe4rz")
    shutil.copytree(build("64").folder / "bin", folder / "build/bin")
    command = ["run", own_spec(folder), "--out", folder / "o", "--prebuilt", folder / "build"]
    for launches in (1, 2):
        done = montbench(*command, "--launches", launches, cwd=tmp_path, env={"LC_ALL": "C.UTF-8"}, draws=launches == 2)
        assert (done.returncode, "damaged" in done.stdout + done.stderr) == (0, False), done.stderr
    assert [row["launches"] for row in read_csv(folder / "o/summary.csv")] == ["2", "2"]
    subprocess.run(launches_of(folder / "o")[-1]["command"], shell=True, check=True, capture_output=True)


WITHOUT_CHMOD = """#include <errno.h>
int chmod() { errno = EPERM; return -1; }
int fchmod() { return chmod(); }
int fchmodat() { return chmod(); }"""


def test_an_own_engine_where_chmod_is_refused(tmp_path):
    """So it is on WSL's Windows drives."""
    refusing = {"LD_PRELOAD": shared_object(tmp_path / "refuse.so", WITHOUT_CHMOD)}
    done = montbench("run", own_spec(tmp_path), "--out", "o", cwd=tmp_path, env=refusing)
    assert done.returncode == 0, done.stderr


PAUSED_CLOCK = """#include <dlfcn.h>
#include <time.h>
int clock_gettime(clockid_t clock, struct timespec *now) {
    static int calls;
    int outcome = ((int (*)(clockid_t, struct timespec *))dlsym(RTLD_NEXT, "clock_gettime"))(clock, now);
    now->tv_sec += ++calls / 2 < 10 ? calls / 2 : 10;
    return outcome;
}"""


def test_pauses_do_not_move_the_pace_behind_the_estimates(tmp_path):
    """The first ten loops each seem to stand still for a second."""
    paused = {"LD_PRELOAD": shared_object(tmp_path / "paused.so", PAUSED_CLOCK, "-ldl")}
    (host,) = json.loads(build("64").run("omp", 0, "machine", env=paused).stdout)["hosts"]
    assert 0.01 < host["word_product_ns"] < 1000
