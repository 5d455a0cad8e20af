"""Settings and files that the user has for other work change nothing."""

import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from support.builds import build
from support.harness import MONTBENCH, words_in, write_spec
from support.needs import need_two_cores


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
