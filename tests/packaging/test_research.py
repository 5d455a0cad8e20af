"""docs/research.md as it is written, real toolchains, and the record of the commit."""

import json
import os
import re
import shlex
import shutil
import subprocess
import tarfile
from pathlib import Path

import pytest

from support.builds import ROOT, can_link
from support.harness import MONTBENCH, launches_of, montbench, read_csv, stand_in, write_spec
from support.needs import need, need_program, need_two_cores
from support.own import EXAMPLES, own_spec

pytestmark = pytest.mark.xdist_group("research")


def machine_of(run):
    return json.loads((run / "machine.json").read_text())


@pytest.fixture(scope="module")
def walked(tmp_path_factory):
    """Every run is cut to one launch."""
    need_two_cores()
    need(os.environ.get("OPEN_MPI_PREFIX"), "OPEN_MPI_PREFIX is not set")
    need(shutil.which("clang") and can_link("clang", "-fopenmp"), "clang or libomp is missing")
    folder = tmp_path_factory.mktemp("walk")
    page = (ROOT / "docs" / "research.md").read_text()
    for name, text in re.findall(r"this as `(\S+)`:\n\n```toml\n(.*?)```", page, re.DOTALL):
        (folder / name).write_text(text)
    briefly = '[ "$1" != run ] || set -- "$@" --launches 1 --precision 0.5 --budget 0.1'
    stand_in(folder / "bin" / "montbench", f'{briefly}\nexec {shlex.join(MONTBENCH)} "$@"')
    script = "".join(re.findall(r"```sh\n(.*?)```", page, re.DOTALL))
    environment = os.environ | {"PATH": f"{folder}/bin:{os.environ['PATH']}"}
    done = subprocess.run(["sh", "-ec", script], cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return folder, done.stdout


def test_the_page_gives_its_figures(walked):
    folder, _ = walked
    for name in (
        "first/figures/headline.pdf",
        "compilers/figures/compilers-ratio-toolchain.pdf",
        "batch.pdf",
        "weak.pdf",
    ):
        assert (folder / name).read_bytes().startswith(b"%PDF")
    for name in ("first", "compilers", "batch", "weak"):
        assert {row["status"] for row in read_csv(folder / name / "summary.csv")} == {"ok"}


def test_each_toolchain_has_its_own_compiler_runtime_launcher_and_baseline(walked):
    folder, printed = walked
    machine = machine_of(folder / "compilers")
    clang, open_mpi = (machine["toolchains"][name] for name in ("clang", "open-mpi"))
    assert "clang" in machine["builds"]["clang-w64-O3"]["compiler"]
    assert "clang" not in machine["builds"]["w64-O3"]["compiler"]
    assert "libomp" in clang["libraries"]["openmp"] and "libgomp" in machine["libraries"]["openmp"]
    assert "Open MPI" in open_mpi["libraries"]["mpi"] and "MPICH" in machine["libraries"]["mpi"]
    assert re.search(r"Toolchain clang\nok +compiler .*clang.*Toolchain open-mpi\n.*Open MPI", printed, re.DOTALL)

    launches = launches_of(folder / "compilers")
    assert len({(x["point"]["engine"], x["point"]["settings"]["toolchain"]) for x in launches}) == 9
    for launch in launches:
        name, words = launch["point"]["settings"]["toolchain"], shlex.split(launch["command"])
        binary = Path(words[words.index("bench") - 1])
        assert (b"clang version" in binary.read_bytes()) == (name == "clang")
        assert binary.parents[1].name.startswith("build" if name == "default" else name)
        assert words[0].startswith(os.environ["OPEN_MPI_PREFIX"]) == (name == "open-mpi" and binary.name == "mpi_pshs")


def test_a_peer_comes_from_its_toolchains_prefix_and_an_own_engine_gets_its_flags(tmp_path):
    system = Path(subprocess.check_output(["cc", "-print-file-name=libgmp.so"], text=True).strip()).resolve()
    need(system.exists(), "the system has no GMP to copy")
    (prefix := tmp_path / "site's gmp").mkdir()
    for name in ("libgmp.so", "libgmp.so.10"):
        shutil.copy(system, prefix / name)
    table = """[toolchain.site]\ncflags = "-O0 -DWHO='\\"a b\\"'"\nldflags = "-L$SITE_GMP"\n"""
    checks = '#ifdef WHO\nif (strcmp(WHO, "a b")) raise(SIGABRT);\n#elif !defined __OPTIMIZE__\n#error\n#endif'
    own_spec(tmp_path, ["peer:gmp", "seq:mine"], top=table, first=checks, toolchain=["default", "site"])
    variables = {"SITE_GMP": str(prefix), "LD_LIBRARY_PATH": str(system.parent)}
    done = montbench("run", "spec.toml", "--out", "o", cwd=tmp_path, env=variables, builds=True)
    assert done.returncode == 0 and "the same library" not in done.stdout, done.stderr
    machine = machine_of(tmp_path / "o")
    assert machine["toolchains"]["site"]["library_files"]["gmp"] == str(prefix / "libgmp.so.10")
    assert machine["library_files"]["gmp"] == str(system)
    assert "-DWHO" in machine["own_engines"]["mine"]["commands"]["site-w64-O0"]
    assert {(row["toolchain"], row["opt"]) for row in read_csv(tmp_path / "o" / "summary.csv")} == {
        ("default", "-O3"),
        ("site", "-O0"),
    }


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ('cc = "no-such-cc"', "no program 'no-such-cc'"),
        ('mpicc = "bin/mpicc"', "must be a full path"),
        ('ldflags = "-L$NOT_SET/lib"', "NOT_SET is not set"),
        ('cflags = "-I /no/such"', "no folder /no/such"),
        ('cflags = "$FLAGS"', "a variable holds -O1"),
        ('cflags = "--no-such-flag"', "did not build for toolchain bad"),
    ],
)
def test_a_bad_toolchain_is_named_before_the_folder_is_made(tmp_path, line, said):
    write_spec(tmp_path, top=f"[toolchain.bad]\n{line}", toolchain="bad")
    done = montbench("run", "spec.toml", "--out", "o", cwd=tmp_path, env={"FLAGS": "-g -O1"}, builds=True)
    assert done.returncode == 2 and said in done.stderr and not (tmp_path / "o").exists(), done.stderr


def test_doctor_reports_a_bad_toolchain(tmp_path):
    write_spec(tmp_path, top='[toolchain.bad]\ncc = "no-such-cc"', toolchain="bad")
    done = montbench("doctor", "spec.toml", cwd=tmp_path)
    assert done.returncode == 1 and re.search(r"Toolchain bad\nproblem .*no-such-cc", done.stdout)


def test_a_library_that_the_binary_has_already_is_not_timed_under_anothers_name(tmp_path):
    system = Path(subprocess.check_output(["cc", "-print-file-name=libcrypto.so"], text=True).strip())
    need(system.exists(), "the system has no libcrypto to copy")
    shutil.copy(system, tmp_path)
    table = '[engine.mine]\nsource = "sequential.c"\nlibs = "-L. -lcrypto"'
    shutil.copy(EXAMPLES / "sequential.c", tmp_path)
    done = montbench("run", write_spec(tmp_path, top=table, engines=["peer:mine"]), cwd=tmp_path)
    assert done.returncode == 2 and "would be timed in its place" in done.stderr


@pytest.mark.parametrize("example", ["sequential", pytest.param("parallel", marks=pytest.mark.crowded), "peer"])
def test_the_examples_are_right_in_both_word_sizes(tmp_path, example):
    text = (EXAMPLES / f"{example}.toml").read_text()
    shutil.copy(EXAMPLES / f"{example}.c", tmp_path)
    (tmp_path / "spec.toml").write_text(re.sub(r"bits = .*", "bits = 1000\nword = [32, 64]\ncores = 1", text))
    done = montbench("run", "spec.toml", "--out", "o", "--launches=1", "--budget=0.1", cwd=tmp_path, builds=True)
    assert done.returncode == 0 and "warning" not in done.stderr, done.stderr
    rows = [row for row in read_csv(tmp_path / "o" / "summary.csv") if re.search("my-engine|gmp-sec", row["engine"])]
    assert {(row["word"], row["status"]) for row in rows} == {("32", "ok"), ("64", "ok")}


def test_the_commit_and_any_change_to_the_sources_are_known(clone, tmp_path):
    def revision(folder):
        return subprocess.check_output(["sh", "setup/revision.sh"], cwd=folder, text=True).split()

    git = [need_program("git"), "-C", copy := tmp_path / "copy"]
    subprocess.run(["git", "clone", "-q", clone, copy], check=True)
    commit = subprocess.check_output([*git, "rev-parse", "HEAD"], text=True).strip()
    for name in ("README.md", "mine.c", "jobs/default.toml"):
        (copy / name).write_text("no source of montbench's")
    assert revision(copy) == [commit, "unmodified"]
    for name in ("common/base/pool.c", "common/new.c", "harness/montbench/cli.py"):
        (copy / name).write_text("changed")
        assert revision(copy) == [commit, "modified"]
        subprocess.run([*git, "-c", "user.name=t", "-c", "user.email=t@example.com", "stash", "-qu"], check=True)

    subprocess.run([*git, "archive", "-o", tmp_path / "archive.tar", "HEAD"], check=True)
    with tarfile.open(tmp_path / "archive.tar") as archive:
        (copy / "unpacked" / "setup").mkdir(parents=True)
        (copy / "unpacked/setup/revision.sh").write_bytes(archive.extractfile("setup/revision.sh").read())
    assert revision(copy / "unpacked") == [commit]
    shutil.copy(copy / "setup/revision.sh", copy / "unpacked/setup")
    assert revision(copy / "unpacked") == []
