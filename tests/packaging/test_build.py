"""The build, under flags and variables that were meant for other work."""

import json
import os
import re
import shutil
import subprocess

import pytest

from support.builds import ROOT, Build, build
from support.cases import boundary_cases, check, extreme_doubles_cases
from support.harness import stand_in
from support.needs import need, need_program

X86 = os.uname().machine == "x86_64"


def make(*arguments, cwd=ROOT, **variables):
    command = ["make", "-j2", "-f", "setup/binaries.mk", *arguments]
    return subprocess.run(command, cwd=cwd, env=os.environ | variables, capture_output=True, text=True)


def check_floating_point_methods(built, folder):
    for kernel in built.kernels:
        flags = ["--alg", "auto", "--kernel", kernel, "--method"]
        check(built, "omp", 2, boundary_cases(64, 8, seed=1)[::11], folder, *flags, "fft")
        check(built, "omp", 1, extreme_doubles_cases()[::5], folder, *flags, "doubles")


@pytest.mark.parametrize(
    ("compiler", "flags"),
    [
        ("gcc", "-Ofast -ffp-contract=fast -fsingle-precision-constant" + " -march=native -mfpmath=387" * X86),
        ("clang", "-ffast-math -funsafe-math-optimizations -ffp-contract=fast"),
    ],
)
def test_no_flag_spoils_or_drops_the_transform(compiler, flags, tmp_path):
    folder = f"build/tests/fast-maths-{compiler}"
    settings = {"CFLAGS": flags, "CPPFLAGS": "-DNDEBUG -D_FORTIFY_SOURCE=2 -O3", "LDFLAGS": "-ffast-math"}
    done = make(f"BUILD={folder}", f"CC={need_program(compiler)}", "OPT=-O1", "ONLY=omp_pfios", **settings)
    assert done.returncode == 0, done.stderr
    built = Build(compiler, ROOT / folder)
    assert built.record("omp", 1, "--bits", 9000, "--alg", "auto", "--method", "fft")["method"] == "fft"
    check_floating_point_methods(built, tmp_path)

    recorded = json.loads(built.run("omp", 0, "machine").stdout)
    assert recorded["command"].startswith(shutil.which(compiler)) and flags in recorded["command"]
    assert "-D_FORTIFY_SOURCE=2" in recorded["command"] and "-ffast-math" in recorded["linked_with"]
    assert re.findall(r" -O\w+", recorded["command"])[-1] == " -O1"


def test_the_level_asked_for_is_the_one_used(tmp_path):
    target = tmp_path / "obj/common/engine/montgomery/fios.c.o"
    settings = f"CC={need_program('gcc')}", f"BUILD={tmp_path}", "OPT=-O0"
    assert make(*settings, target, CPPFLAGS="-O2", CFLAGS="-O3").returncode == 0
    producer = re.search(rb"GNU C[^\0]*", target.read_bytes())[0]
    assert re.findall(rb" -O\w", producer)[-1] == b" -O0"


def test_a_compiler_that_insists_on_fast_maths_is_named(tmp_path):
    stand_in(tmp_path / "icx", 'exec cc "$@" -ffast-math')
    done = make(f"CC={tmp_path}/icx", f"BUILD={tmp_path}", tmp_path / "obj/common/engine/fft/reductions/barrett.c.o")
    assert done.returncode and "this compiler uses fast maths" in done.stderr


def test_no_surroundings_cost_a_working_binary(tmp_path):
    build("64").binary("mpi_pshs")
    for name in (
        "setup",
        "common",
        "omp_pfios",
        "mpi_pshs",
        "peers",
        "own_engines",
        "harness",
        "build/obj",
        "build/bin",
        "build/made",
    ):
        shutil.copytree(ROOT / name, tmp_path / name)

    def binaries():
        return {path.name: path.read_bytes() for path in (tmp_path / "build/bin").iterdir()}

    before = binaries()
    done = make(cwd=tmp_path, TMPDIR=str(tmp_path / "gone"), BUILD="x86_64-conda-linux-gnu")
    assert (done.returncode, done.stderr, binaries()) == (0, "", before)
    assert not list(tmp_path.glob("x86*"))

    unloaded = {"cwd": tmp_path, "MPICC": "no-such-mpicc"}
    done = make(**unloaded)
    assert (done.returncode, "built with MPI" in done.stderr, binaries()) == (0, True, before)
    (tmp_path / "common/cli/cli.c").touch()
    done = make(**unloaded)
    assert (bool(done.returncode), "out of date" in done.stderr, binaries()) == (True, True, before)


def test_rhel_8s_compiler(tmp_path):
    need(compiler := os.environ.get("OLD_CC"), "OLD_CC does not name a GCC 7, 8 or 9")
    done = make("BUILD=build/tests/old-gcc", f"CC={compiler}", "ONLY=omp_pfios", "TOOLCHAIN=/dev/null")
    assert done.returncode == 0 and "warning" not in done.stderr, done.stderr
    check_floating_point_methods(Build("old-gcc", ROOT / "build/tests/old-gcc"), tmp_path)


def test_a_clone_for_windows_keeps_unix_line_ends(clone, tmp_path):
    subprocess.run(["git", "clone", "-q", "-c", "core.autocrlf=true", clone, tmp_path / "copy"], check=True)
    for name in ("Makefile", "setup/install.sh", "jobs/one-node.sbatch", ".ci/run"):
        assert b"\r" not in (tmp_path / "copy" / name).read_bytes()
