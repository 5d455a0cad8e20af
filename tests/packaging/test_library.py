"""libmont as it is installed, and the core on other processors."""

import os
import re
import subprocess
import sys

import pytest

from support.builds import ROOT, Build, build, make
from support.cases import boundary_cases, check, extreme_doubles_cases
from support.needs import need_program

pytestmark = pytest.mark.xdist_group("library")


@pytest.fixture(scope="module", params=["64", "32"])
def prefix(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("prefix")
    make(request.param, "-f", "setup/library.mk", "install", f"PREFIX={folder}")
    return folder


def shell(command, prefix, **variables):
    need_program("pkg-config")
    paths = {"PKG_CONFIG_PATH": f"{prefix}/lib/pkgconfig", "LD_LIBRARY_PATH": f"{prefix}/lib"}
    done = subprocess.run(
        command, shell=True, cwd=prefix, env={**os.environ, **paths, **variables}, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_the_manuals_example(prefix):
    manual = (ROOT / "docs/rsa.md").read_text()
    (prefix / "example.c").write_text(re.search(r"```c\n(.*?)```", manual, re.DOTALL)[1])
    command = re.search(r"^cc example.c.*", manual, re.MULTILINE)[0]
    static = "cc -static example.c $(pkg-config --static --cflags --libs mont) -o s && ./s"
    for output in shell(command, prefix), shell(static, prefix):
        assert output.count("squarings") > 1 and output.endswith("2^44497 - 1 is probably prime\n")
    (prefix / "example.c").write_text((prefix / "example.c").read_text().replace("44497", "9697"))
    assert shell(command, prefix).endswith("2^9697 - 1 is composite\n")


def test_errors_and_several_callers(prefix):
    source = ROOT / "tests/packaging/library_user.c"
    shell(f"cc -pthread '{source}' $(pkg-config --cflags --libs mont) -o user && ./user", prefix)
    shell("./user", prefix, OMP_THREAD_LIMIT="1")


def test_the_callers_rounding_traps_and_forks(prefix):
    source = ROOT / "tests/packaging/surroundings_user.c"
    flags = "-fopenmp -frounding-math -D_GNU_SOURCE $(pkg-config --cflags --libs mont) -lm"
    assert shell(f"cc '{source}' {flags} -o surroundings && ./surroundings", prefix) == ""


LOADED_AFTER_A_FORK = """
import ctypes as c, os, signal
c.CDLL("libgomp.so.1").GOMP_parallel(c.CDLL(None).getpid, None, 2, 0)  # some other library's threads
if not os.fork():
    signal.alarm(60)
    mont, context = c.CDLL("libmont.so"), c.c_void_p()
    n, x = ((c.c_uint64 * 100)(*words) for words in ([2**64 - 1] * 100, [3]))
    statuses = mont.mont_create(c.byref(context), n, c.c_size_t(100), b"pfios", 2), mont.mont_mul(context, x, x, x)
    print(*statuses, x[0])
else:
    os.wait()
"""


def test_loaded_only_in_the_child_of_a_fork(prefix):
    (prefix / "late.py").write_text(LOADED_AFTER_A_FORK)
    assert shell(f"'{sys.executable}' late.py", prefix) == "0 0 9\n"


def test_it_exports_only_its_own_names_and_never_prints_or_exits(prefix):
    for library in ("--dynamic lib/libmont.so", "lib/libmont.a"):
        exported = re.findall(
            r"^\w+ \w (\S+)", shell(f"nm --defined-only --extern-only {library}", prefix), re.MULTILINE
        )
        assert sorted(exported) == sorted(re.findall(r"(mont_\w+)\(", (ROOT / "library/mont.h").read_text()))
        assert len(exported) == 11
    assert not re.search("print|puts|write|exit|abort|assert", shell("nm --undefined-only lib/libmont.a", prefix))


@pytest.mark.parametrize(
    ("target", "emulator"), [("arm-linux-gnueabihf", "qemu-arm"), ("aarch64-linux-gnu", "qemu-aarch64")]
)
def test_arm(target, emulator, tmp_path):
    folder = f"build/tests/{target}"
    settings = [f"BUILD={folder}", f"CC={need_program(f'{target}-gcc')}", "LDFLAGS=-static", "OPT=-O2"]
    subprocess.run(["make", "binaries", *settings], cwd=ROOT, check=True, capture_output=True)
    emulated = Build(target, ROOT / folder, emulator=need_program(emulator))
    cases = boundary_cases(32, 3, seed=1)
    runs = [["--alg", line.split()[0]] for line in build("64").run("omp", 0, "list").stdout.splitlines()]
    for i, flags in enumerate([*runs, *(["--alg", "auto", "--method", method] for method in ("fft", "digits52"))]):
        check(emulated, "omp", 2, cases[i % 5 :: 7], tmp_path, *flags, "--exp", ["window", "bin", "sdr"][i % 3])
    check(emulated, "omp", 1, cases[::3] + extreme_doubles_cases()[::7], tmp_path, "--alg=auto", "--method=doubles")


def test_an_x86_without_adx_or_avx2(tmp_path):
    if os.uname().machine != "x86_64":
        pytest.skip("this is not an x86-64 machine")
    old = Build("64", build("64").folder, emulator=f"{need_program('qemu-x86_64')} -cpu Nehalem")
    assert old.kernels == ["portable"]
    for method in ("best", "fft", "digits52", "doubles"):
        check(old, "omp", 2, boundary_cases(64, 2, seed=1)[::9], tmp_path, "--alg", "auto", "--method", method)
