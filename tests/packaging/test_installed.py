"""montbench with no checkout, and with another MPI."""

import json
import os
import subprocess

import pytest

from montbench.launch.sweep import RAN_AGAIN_ALONE
from montbench.machine.cache import cached_sources
from support.cases import boundary_cases, check
from support.harness import montbench, read_csv, summary_of, write_spec
from support.needs import need_two_cores

pytestmark = pytest.mark.xdist_group("cluster and packages")  # they share slow fixtures


def run_in(folder, *command, **variables):
    environment = {**os.environ, "XDG_CACHE_HOME": str(folder / "my cache"), **variables}
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_a_wheel_runs_from_any_folder(installed, clone, tmp_path):
    need_two_cores()
    run_in(tmp_path, installed, "new-engine", "mine")
    spec = write_spec(tmp_path, top='[engine.mine]\nsource = "mine.c"', engines=["omp:pfios", "mpi:pshs", "seq:mine"])
    run_in(tmp_path, installed, "run", spec)
    assert {row["status"] for row in summary_of(tmp_path / "results" / "latest").values()} == {"ok"}
    machine = json.loads((tmp_path / "results" / "latest" / "machine.json").read_text())
    commit = run_in(clone, "git", "rev-parse", "HEAD").strip()
    for record in (machine, machine["builds"]["w64-O3"]):
        assert (record["commit"], record["modified"]) == (commit, False)
    assert "645120" in run_in(tmp_path, installed, "run", "default", "--dry-run")

    usual = run_in(tmp_path, installed, "build")
    assert usual.startswith(str(tmp_path / "my cache" / "montbench"))
    assert run_in(tmp_path, installed, "build", LDFLAGS="-Wl,-O1") != usual
    assert run_in(tmp_path, installed, "build") == usual

    (packages,) = installed.parents[1].glob("lib/*/site-packages")
    assert not any((packages / name).exists() for name in ("harness", "plots", "common", "jobs"))


@pytest.mark.parametrize("name", ["CFLAGS", "CPPFLAGS", "LDFLAGS"])
def test_other_flags_get_a_build_of_their_own(tmp_path, monkeypatch, name):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    usual = cached_sources()
    monkeypatch.setenv(name, "-fno-inline")
    assert cached_sources() != usual


def test_pip_install_from_git_gives_the_same_package(installed, clone, tmp_path):
    run_in(
        tmp_path,
        installed.with_name("pip"),
        "install",
        "--no-deps",
        "--no-compile",
        "--target=t",
        f"git+{clone.as_uri()}",
    )
    (packages,) = installed.parents[1].glob("lib/*/site-packages")

    def contents(top):
        files = (path for path in top.glob("montbench*/**/*") if path.is_file() and path.suffix != ".pyc")
        return {path.relative_to(top): path.read_bytes() for path in files if ".dist-info" not in str(path)}

    assert contents(tmp_path / "t") == contents(packages)
    assert any(path.name == "khalifa-2011.csv" for path in contents(packages))


@pytest.mark.parametrize("alg", ["pfios", "pshs", "ntt"])
def test_open_mpi_computes(open_mpi, alg, tmp_path):
    cases = boundary_cases(64, 5, seed=1)[::5]
    check(open_mpi, "mpi", 5, cases, tmp_path, "--alg", alg)
    if alg != "ntt":
        check(open_mpi, "mpi", 2, cases[::2], tmp_path, "--alg", alg, "--threads-per-rank", 3)


def test_open_mpi_sweeps_with_its_own_launcher(open_mpi, tmp_path):
    spec = write_spec(tmp_path, cores=[1, 2], engines=["mpi:pshs", "hybrid:pshs"], threads_per_rank=2)
    done = montbench("run", spec, "--out", "o", "--prebuilt", open_mpi.folder, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert {row["status"] for row in summary_of(tmp_path / "o").values()} == {"ok"}
    machine = json.loads((tmp_path / "o" / "machine.json").read_text())
    assert "Open MPI" in machine["libraries"]["mpi"] and "--bind-to none" in machine["launchers"]["one node"]
    assert machine["environment"]["OMPI_MCA_mpi_yield_when_idle"] == "0"


@pytest.mark.parametrize("component", ["rdma", "ucx"])
def test_open_mpi_passes_messages_whichever_one_sided_component_it_has(open_mpi, tmp_path, component):
    """rdma never gives a shared window. Whether ucx does depends on the version and the network."""
    spec = write_spec(tmp_path, engines=["mpi:pshs"], transport=["messages", "window"])
    flags = ["--out", "o", "--prebuilt", open_mpi.folder]
    done = montbench("run", spec, *flags, cwd=tmp_path, env={"OMPI_MCA_osc": component})
    _, messages, window = read_csv(tmp_path / "o/summary.csv")
    assert (messages["status"], RAN_AGAIN_ALONE in done.stderr) == ("ok", False), done.stderr
    if component == "rdma" or window["status"] != "ok":
        assert (window["status"], messages["distance_ns"]) == ("failed", "")
        assert "refuses shared windows" in window["reason"]
