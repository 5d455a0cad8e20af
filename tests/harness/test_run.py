"""montbench run, from end to end, with honest binaries and with dishonest ones."""

import json
import os
import shlex
import subprocess
import sys

import pytest

from montbench.commands.outputs import write_analysis
from montbench.machine import checkup
from montbench.machine.build import Binaries
from montbench.machine.launcher import launchers_beside
from montbench.store.folder import RunFolder
from support.builds import build
from support.harness import (
    MONTBENCH,
    RECORDS,
    editing_records,
    launches_of,
    montbench,
    processes_with,
    read_csv,
    stand_in,
    summary_of,
    tampered,
    words_in,
    write_spec,
)
from support.loops import some
from support.needs import need, need_program, need_two_cores

CONTRACT = (
    "experiment,engine,variant,op,bits,cores,source,status,launches,seconds,seconds_lo,seconds_hi,"
    "speedup,speedup_lo,speedup_hi,efficiency"
)


@pytest.fixture(autouse=True)
def two_cores():
    need_two_cores()


def test_the_main_job(tmp_path):
    engines = ["omp:pfios", "mpi:pshs", "peer:gmp"]
    spec = write_spec(
        tmp_path,
        launches=5,
        bits=[4096],
        cores=[1, 2, 50_000],
        engines=engines,
        profile=True,
        calm=True,
        top="precision = 0.5\nbudget = 0.1",
    )
    environment = {"OMP_WAIT_POLICY": "active", "OMP_PROC_BIND": "true", "MY_PASSWORD": "hunter2", "OMP_KEY": "hunter2"}
    environment |= {"I_MPI_FABRICS": "shm", "MV2_SMP_USE_CMA": "0"}
    planned = montbench("run", spec, "--dry-run", cwd=tmp_path).stdout
    done = montbench("run", spec, cwd=tmp_path, env=environment, builds=True, draws=True)
    assert done.returncode == 0, done.stderr
    run = tmp_path / "results" / "latest"

    assert (run / "summary.csv").read_text().startswith(CONTRACT)
    rows = summary_of(run)
    for (_, cores), row in some(rows.items()):
        if cores > 2:
            assert (row["status"], row["seconds"]) == ("skipped", "")
            assert "needs 50000 cores" in row["reason"]
            continue
        assert (row["status"], row["source"], row["launches"]) == ("ok", "measured", "5")
        assert row["conditions"] in ("calm", "disturbed")
        assert float(row["efficiency"]) == pytest.approx(float(row["speedup"]) / cores)
        if cores == 1:  # the five launches of a team may be at different distances
            assert float(row["speedup_lo"]) <= float(row["speedup"]) <= float(row["speedup_hi"])
            assert float(row["ordinary_speedup"]) > 0
    assert len(rows) == 8
    assert len({line["launch"] for line in launches_of(run)}) == planned.count(" bench ") == 5 * (5 + 2) + 2

    for figure in ("time", "speedup", "efficiency", "speedup-self", "profile"):
        assert all((run / "figures" / f"x-{figure}.{kind}").stat().st_size for kind in ("svg", "pdf", "png", "csv"))
        assert f"x-{figure}.png" in done.stdout
    assert "Findings of x" in done.stdout
    assert len(read_csv(run / "tables" / "profiles.csv")) == 6

    machine = (run / "machine.json").read_text()
    assert "hunter2" not in machine
    recorded = {"OMP_WAIT_POLICY": "active", "I_MPI_FABRICS": "shm", "MV2_SMP_USE_CMA": "0", "I_MPI_PIN": "0"}
    assert recorded.items() <= json.loads(machine)["environment"].items()
    assert {"mpi", "openmp", "gmp", "openssl", "topology"} <= set(json.loads(machine)["libraries"])

    summary = (run / "summary.csv").read_text()
    (run / "summary.csv").unlink()
    write_analysis(RunFolder(run))
    assert (run / "summary.csv").read_text() == summary


@pytest.mark.slow
def test_a_locale_with_decimal_commas_and_no_unicode(tmp_path):
    defined = subprocess.run(
        [need_program("localedef"), "-i", "de_DE", "-f", "ISO-8859-1", tmp_path / "de_DE"], capture_output=True
    )
    need(not defined.returncode, "the sources of locales are not installed")
    german = {"LOCPATH": str(tmp_path), "LC_ALL": "de_DE", "PYTHONUTF8": "0"}
    assert subprocess.check_output(["locale", "decimal_point"], env=os.environ | german) == b",\n"

    name, run = "Zoë's 試験", tmp_path / "mes études"
    command = [*MONTBENCH, "run", write_spec(tmp_path, name=name, engines=["mpi:pshs"]), "--out", run]
    done = subprocess.run(command, cwd=tmp_path, env=os.environ | german, capture_output=True)
    assert done.returncode == 0, done.stderr
    assert summary_of(run)["mpi:pshs", 2]["experiment"] == name
    written = (run / "summary.csv").read_bytes()
    assert "Zoë&#39;s 試験" in (run / "report.html").read_text(encoding="utf-8")
    assert montbench("report", run, cwd=tmp_path, env={"LC_ALL": "C"}).returncode == 0
    assert (run / "summary.csv").read_bytes() == written


@pytest.mark.slow
def test_settings_reach_the_binary(tmp_path):
    keys = {"op": "exp", "exp": "sdr", "exp_bits": 40, "kernel": "portable", "word": [32, 64], "block": 1, "batch": 1}
    done = montbench("run", write_spec(tmp_path, engines=["omp:pshs"], **keys), "--out", "o", cwd=tmp_path, builds=True)
    assert done.returncode == 0, done.stderr
    records = [launch["record"] for launch in launches_of(tmp_path / "o") if launch["point"]["cores"] == 2]
    seen = {tuple(r[key] for key in ("word_bits", "exp", "exp_bits", "kernel", "block", "batch")) for r in records}
    assert seen == {(word, "sdr", 40, "portable", 1, 1) for word in (32, 64)}
    assert {row["variant"] for row in read_csv(tmp_path / "o" / "summary.csv")} == {"word=32", "word=64"}
    assert "# 0 launches" in montbench("run", "spec.toml", "--out", "o", "--dry-run", cwd=tmp_path).stdout


BAD_LAUNCHES = [
    (editing_records('s/"result": "[0-9a-f]*"/"result": "1"/'), "wrong", "gmpy2 gives"),
    (editing_records('s/"iterations": /&1/'), "wrong", "gmpy2 gives"),
    ('$real "$@" --seed 9', "wrong", "gmpy2 gives"),
    ('$real "$@" --alg cios', "failed", "ran alg cios, not pfios"),
    ('$real "$@" --threads 1', "failed", "1 worker started, not 2"),
    ("echo oops >&2; kill -SEGV $$", "failed", "signal 11"),
    ('$real "$@"; exit 3', "failed", "status 3"),
    ("""echo '{"schema": 1}' >$records""", "failed", "malformed"),
    ("true", "failed", "no record"),
    ("setsid sleep 1000 & sleep 1000", "failed", "timed out"),
]


@pytest.mark.slow
def test_a_bad_launch_marks_its_point_and_the_sweep_goes_on(tmp_path):
    """Each size goes wrong in its own way."""
    by_bits = dict(enumerate(BAD_LAUNCHES, start=256))
    branches = "".join(f'*"--bits {bits} "*) {script} ;;\n' for bits, (script, _, _) in by_bits.items())
    spec = write_spec(tmp_path, launches=2, bits=list(by_bits), engines=["omp:pfios", "omp:pshs"], alone=True)
    flags = ["--out", "o", "--prebuilt", tampered(tmp_path, f'case "$*" in {branches} esac'), "--timeout", 4]
    done = montbench("run", spec, *flags, cwd=tmp_path, env={"MARK": str(tmp_path)}, draws=True)
    assert done.returncode == 1, done.stderr
    rows = {(row["engine"], int(row["bits"])): row for row in read_csv(tmp_path / "o" / "summary.csv")}
    for bits, (script, status, reason) in by_bits.items():
        bad, good = rows["omp:pfios", bits], rows["omp:pshs", bits]
        assert (bad["status"], bad["seconds"], bad["speedup"]) == (status, "", ""), script
        assert reason in bad["reason"] and reason in done.stdout, script
        assert (good["status"], good["launches"]) == ("ok", "2")
    assert "omp:pfios" not in words_in(tmp_path / "o" / "figures" / "x-speedup.svg")
    assert not processes_with(f"MARK={tmp_path}")


@pytest.mark.slow
def test_a_launcher_that_starts_separate_jobs(tmp_path):
    launcher = """sh -c 'for i in $(seq {ranks}); do "$@"; done' sh"""
    done = montbench(
        "run", write_spec(tmp_path, engines=["mpi:pshs"]), "--out", "o", "--launcher", launcher, cwd=tmp_path
    )
    assert done.returncode == 1
    assert "2 separate jobs" in summary_of(tmp_path / "o")["mpi:pshs", 2]["reason"]

    doctor = montbench("doctor", "--launcher", launcher, cwd=tmp_path)
    assert (doctor.returncode, "does not belong to this MPI" in doctor.stdout) == (1, True)


def edited_launcher(edit):
    """The real launcher, with its ranks' reports passed through sed."""
    return shlex.join(
        [
            "sh",
            "-c",
            f"""{RECORDS}; "$@" && sed -i '{edit}' $records""",
            "sh",
            launchers_beside(build("64").folder)[0],
            "-n",
            "{ranks}",
        ]
    )


def test_ranks_on_another_host_than_the_baseline(tmp_path):
    spec = write_spec(tmp_path, engines=["mpi:pshs"])
    twin = edited_launcher('s/"host": "/&other-/g')
    done = montbench("run", spec, "--out", "o", "--launcher", twin, cwd=tmp_path)
    assert (done.returncode, "a ratio compares two hosts" in done.stdout) == (0, True)

    stranger = edited_launcher('s/"cpu_model": "/&Other 1/g')
    done = montbench("run", spec, "--out", "p", "--launcher", stranger, cwd=tmp_path)
    assert (done.returncode, "the baseline and OpenMP would run here" in done.stderr) == (2, True)


def test_a_debugging_build_is_not_timed(tmp_path):
    done = montbench("run", write_spec(tmp_path), "--prebuilt", build("sanitized-64").folder, cwd=tmp_path)
    assert (done.returncode, "must not be timed as -O3" in done.stderr) == (2, True)


def test_nodes_that_are_not_there_start_no_flood_of_ranks(tmp_path):
    launcher = """sh -c 'echo {ranks} >>asked' sh"""
    spec = write_spec(tmp_path, engines=["mpi:pshs"])
    assert montbench("run", spec, "--nodes", 5000, "--launcher", launcher, "--dry-run", cwd=tmp_path).returncode == 0
    assert set((tmp_path / "asked").read_text().split()) == {"2"}


@pytest.mark.slow
def test_workers_that_share_a_core_are_not_scaling(tmp_path):
    prebuilt = tampered(tmp_path, '$real "$@" --cpus any')
    assert (
        montbench(
            "run", write_spec(tmp_path), "--out", "o", "--prebuilt", prebuilt, cwd=tmp_path, draws=True
        ).returncode
        == 0
    )
    row = summary_of(tmp_path / "o")["omp:pfios", 2]
    assert (row["status"], row["speedup"], row["efficiency"]) == ("oversubscribed", "", "")
    assert "omp:pfios" not in words_in(tmp_path / "o" / "figures" / "x-time.svg")


@pytest.mark.slow
def test_a_launch_that_hangs_after_its_record_keeps_it(tmp_path):
    prebuilt = tampered(tmp_path, 'echo "Welcome to the cluster"; $real "$@"; sleep 1000')
    done = montbench("run", write_spec(tmp_path), "--out", "o", "--prebuilt", prebuilt, cwd=tmp_path)
    assert (done.returncode, "hung after writing" in done.stderr) == (0, True)
    assert summary_of(tmp_path / "o")["omp:pfios", 2]["status"] == "ok"


@pytest.mark.broad(7)
@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["rnu"], "Did you mean 'run'"),
        (["run", "default", "--dryrun"], "Did you mean '--dry-run'"),
        (["run", "default", "--launcher", "no-such-launcher {ranks}"], "no program"),
        (["run", "default", "--timeout", "0"], "seconds above 0"),
        (["run", "default", "--out", "spec.toml"], "is a file"),
        (["run", "spec.toml", "--out", "o"], "Did you mean 'omp:pfios'"),
        (["report", "nowhere"], "not a run folder"),
        (["status", "nowhere"], "not a run folder"),
    ],
)
def test_bad_usage_exits_before_any_work(tmp_path, arguments, cause):
    write_spec(tmp_path, engines=["omp:pfois"])
    done = montbench(*arguments, cwd=tmp_path)
    assert done.returncode == 2
    assert cause in done.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["spec.toml"]


@pytest.mark.slow
def test_doctor_on_a_healthy_machine(tmp_path):
    done = montbench("doctor", cwd=tmp_path)
    assert done.returncode == 0, done.stdout
    assert all(
        subject in done.stdout for subject in ("compiler", "MPI", "launcher", "binding", "cores", "governor", "load")
    )
    limited = montbench("doctor", cwd=tmp_path, env={"OMP_THREAD_LIMIT": "1"})
    assert (limited.returncode, "To mend: Unset OMP_THREAD_LIMIT" in limited.stdout) == (1, True)


def test_doctor_where_only_srun_starts_ranks(tmp_path, monkeypatch):
    """As on a Cray's login node."""
    stand_in(tmp_path / "srun", "exit 1")
    binaries = Binaries(tampered(tmp_path, ""))
    (binaries.folder / "mpicc.path").write_text(f"{tmp_path}/cc\n")
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(checkup, "build", lambda *_: binaries)
    findings = [finding for finding in checkup.check(None) if finding.subject == "launcher"]
    assert [(finding.level, "A job will use srun" in finding.text) for finding in findings] == [("warning", True)]


def test_launching_imports_no_numerical_library():
    code = "import sys, montbench.commands.run; print({'numpy', 'pandas', 'matplotlib'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
