"""submit, status and the plain job scripts, on real Slurm."""

import json
import os
import pwd
import re
import shlex
import shutil

import pytest

from support.builds import ROOT, build
from support.cluster import running_cluster
from support.harness import (
    MONTBENCH,
    launches_of,
    read_csv,
    summary_of,
    tampered,
    turns_of,
    wait_until,
    words_in,
    write_spec,
)
from support.needs import need, need_program, need_two_cores
from support.own import own_spec

pytestmark = pytest.mark.xdist_group("cluster and packages")  # they share slow fixtures


@pytest.fixture(scope="module")
def slurm():
    need_two_cores()
    with running_cluster() as cluster:
        yield cluster


@pytest.fixture
def cluster(slurm):
    yield slurm
    if jobs := slurm.jobs():
        slurm.run("scancel", *jobs)
    slurm.wait_until_idle()


def submit(cluster, spec, run, *flags):
    done = cluster.montbench("submit", spec, "--out", run, *flags, cwd=spec.parent)
    assert done.returncode == 0, done.stdout + done.stderr + "".join(log.read_text() for log in run.glob("*.out"))
    return re.search(r"Submitted job (\d+)", done.stdout)[1], done.stdout


def hosts_by_point(run):
    points = [(launch["point"], launch["record"]["workers"]) for launch in launches_of(run)]
    return {(p["engine"], p["cores"], p["settings"].get("placement")): [w["host"] for w in ws] for p, ws in points}


def test_an_own_engine_and_a_toolchain_run_as_they_were_at_submission(cluster, tmp_path):
    need_program("clang")
    table = '[toolchain.clang]\ncc = "clang"'
    spec = own_spec(tmp_path, ["mpi:mine"], table, example="parallel", cores=[4], toolchain="clang")
    job, _ = submit(cluster, spec, run := tmp_path / "run", "--nodes", 2, "--no-report", "--", "--hold")
    (tmp_path / "mine.c").write_text("edited while the job waits")
    cluster.run("scontrol", "release", job)
    cluster.wait_until_idle()
    log = (run / f"slurm-{job}.out").read_text()
    assert {row["status"] for row in summary_of(run).values()} == {"ok"}, log
    assert hosts_by_point(run)["mpi:mine", 4, "compact"] == ["n1", "n1", "n2", "n2"]
    assert "goes on with the copy in its folder" in log and "not tried" not in log
    assert all("/prebuilt/variants/clang-" in launch["command"] for launch in launches_of(run))
    again = cluster.montbench("submit", spec, "--out", run, "--launches", 2, cwd=tmp_path)
    assert again.returncode == 2 and "mine.c has changed" in again.stderr


def test_two_nodes_into_a_folder_with_an_awkward_name(cluster, tmp_path):
    spec = write_spec(tmp_path, cores=[2, 4], engines=["mpi:pshs", "omp:pfios"], placement=["compact", "spread"])
    run = tmp_path / 'it\'s "my" run $(touch x) 5%j é'
    job, said = submit(cluster, spec, run, "--nodes", 2, "--wait", "--", "--job-name=mine")
    assert "core-hours" in said and "State: finished" in said
    assert "JobName=mine" in cluster.run("scontrol", "show", "job", job).stdout
    assert (run / f"slurm-{job}.out").exists() and (run / "report.html").exists()
    assert not list(tmp_path.rglob("x"))

    hosts = hosts_by_point(run)
    assert hosts["mpi:pshs", 4, "compact"] == ["n1", "n1", "n2", "n2"]
    assert hosts["mpi:pshs", 2, "compact"] == hosts["omp:pfios", 2, "compact"] == ["n1", "n1"]
    assert hosts["mpi:pshs", 2, "spread"] == ["n1", "n2"]
    left_out = [row for row in read_csv(run / "summary.csv") if row["status"] != "ok"]
    assert sorted((row["engine"], "OpenMP cannot leave one node" in row["reason"]) for row in left_out) == [
        ("mpi:pshs", False),  # on all four cores, spread is the same as compact
        *[("omp:pfios", True)] * 3,
    ]
    machine = json.loads((run / "machine.json").read_text())
    assert ([host["name"] for host in machine["hosts"]], machine["job_id"]) == (["n1", "n2"], job)
    assert "containers on one machine" in (run / "report.html").read_text()
    assert "node ends" in words_in(run / "figures" / "x-speedup.svg")

    again = cluster.montbench("submit", spec, "--out", run)
    assert (again.returncode, "Nothing to submit" in again.stdout) == (0, True)
    fewer = cluster.montbench("submit", spec, "--out", run, "--nodes", 1)
    assert (fewer.returncode, "number of nodes was 2" in fewer.stderr) == (2, True)


def test_a_requeue_and_a_cancel_lose_nothing(cluster, tmp_path):
    spec = write_spec(tmp_path, launches=8, engines=["mpi:pshs"], min_time=0.3)
    run = tmp_path / "run"

    def after_more_launches():
        count = len(launches_of(run))
        wait_until(lambda: len(launches_of(run)) >= count + 2)
        return launches_of(run)

    job, _ = submit(cluster, spec, run, "--timeout=99", "--", "--account=mine", "--comment=a b")
    first = after_more_launches()
    assert f"Job {job}: RUNNING" in cluster.montbench("status", run, env={"SQUEUE_PARTITION": "short"}).stdout
    twice = cluster.montbench("submit", spec, "--out", run)
    assert (twice.returncode, f"job {job} is still RUNNING" in twice.stderr) == (2, True)

    cluster.run("scontrol", "requeue", job)
    cluster.restart_requeued(job)
    after_more_launches()
    cluster.run("scancel", job)
    cluster.wait_until_idle()
    assert "mpi_pshs" not in cluster.processes()
    status = cluster.montbench("status", run).stdout
    assert "CANCELLED" in status and "State: stopped" in status
    advice = shlex.split(re.search("To go on: (.*)", status)[1])
    assert advice[-5:] == ["--nodes=1", "--timeout=99.0", "--", "--account=mine", "--comment=a b"]
    assert "This run is partial" in (run / "report.html").read_text()

    assert cluster.montbench("submit", "--wait", "--no-report", *advice[2:]).returncode == 0
    assert launches_of(run)[: len(first)] == first
    assert len(turns_of(run)) == len(set(turns_of(run))) >= 16  # disturbed launches are replaced
    assert {launch["status"] for launch in launches_of(run)} == {"ok"}


def test_a_time_limit_fails_no_point(cluster, tmp_path):
    spec, run = write_spec(tmp_path, engines=["mpi:pshs"], baseline="mpi:pshs", min_time=500), tmp_path / "run"
    job, _ = submit(cluster, spec, run, "--no-report")
    wait_until((run / "plan.json").exists)
    cluster.run("scontrol", "update", f"JobId={job}", "EndTime=now+1")
    cluster.wait_until_idle()
    assert "TIMEOUT" in cluster.montbench("status", run).stdout and not launches_of(run)


def test_preemption_with_a_grace_time_fails_no_point(cluster, tmp_path):
    spec, run = write_spec(tmp_path, launches=5, cores=[4], engines=["mpi:pshs"], min_time=0.2), tmp_path / "run"
    job, _ = submit(cluster, spec, run, "--nodes=2", "--no-report", "--", "--partition=spare", "--requeue")
    wait_until(lambda: launches_of(run))
    cluster.run("sbatch", "--nodes=2", "--exclusive", "--output=/dev/null", "--wrap", "true")
    cluster.restart_requeued(job, seconds=120)
    cluster.wait_until_idle()
    assert [launch["status"] for launch in launches_of(run)] == ["ok"] * 10


def test_submitting_from_inside_a_job(cluster, tmp_path):
    """srun refuses the outer job's --mem-per-cpu beside the inner one's --mem."""
    spec = write_spec(tmp_path, cores=[4], engines=["mpi:pshs"])
    launcher = "srun --mpi=pmi2 -N {nodes} -n {ranks} --cpu-bind=none"
    inner = [*MONTBENCH, "submit", str(spec), "--out=run", "--nodes=2", "--no-report", f"--launcher={launcher}"]
    cluster.run(
        "sbatch", "--ntasks=1", "--mem-per-cpu=500", "--wrap", shlex.join([*inner, "--", "--mem=1G"]), cwd=tmp_path
    )
    cluster.wait_until_idle()
    assert hosts_by_point(tmp_path / "run")["mpi:pshs", 4, "compact"] == ["n1", "n1", "n2", "n2"]


def test_a_spec_for_several_nodes_asks_for_them(cluster, tmp_path):
    command = ["submit", "nodes", "--out", tmp_path / "o", "--dry-run"]
    assert "#SBATCH --nodes=2" in cluster.montbench(*command).stdout
    assert "meant for 2 nodes" in cluster.montbench(*command, "--nodes=1").stderr


@pytest.mark.parametrize(
    ("options", "memory"), [([], "MinMemoryNode=0 "), (["--mem-per-cpu=100"], "MinMemoryCPU=100M")]
)
def test_a_job_has_its_nodes_memory_unless_it_asks_for_other(cluster, tmp_path, options, memory):
    done = cluster.montbench("submit", write_spec(tmp_path), "--out", tmp_path / "o", "--", "--hold", *options)
    assert done.returncode == 0, done.stderr
    job = json.loads((tmp_path / "o/jobs.json").read_text())["jobs"][0]["id"]
    shown = cluster.run("scontrol", "show", "job", job).stdout
    cluster.run("scancel", job)
    assert memory in shown and ("--mem=0" in (tmp_path / "o/job.sbatch").read_text()) == (not options)


def test_a_dry_run_fits_the_partitions_limit(cluster, tmp_path):
    done = cluster.montbench("submit", "dissertation", "--out", tmp_path / "o", "--dry-run", "--", "-p", "short")
    assert all(line in done.stdout for line in ("#SBATCH --exclusive", "#SBATCH --time=00:01:00", "core-hours"))
    assert not cluster.jobs() and not (tmp_path / "o").exists()

    site = {"SBATCH_PARTITION": "short", "SINFO_PARTITION": "main"}
    done = cluster.montbench("submit", "dissertation", "--out", tmp_path / "o", "--dry-run", env=site)
    assert "#SBATCH --time=00:01:00" in done.stdout


def test_a_rejected_submission(cluster, tmp_path):
    spec, run = write_spec(tmp_path), tmp_path / "run"
    done = cluster.montbench("submit", spec, "--out", run, "--", "--partition=nowhere")
    assert (done.returncode, "nvalid partition" in done.stderr) == (1, True)
    status = cluster.montbench("status", run).stdout
    assert "sbatch did not accept" in status and "montbench submit" in status and "montbench run" not in status

    # Sites wrap sbatch in banners.
    wrapper = tmp_path / "sbatch"
    wrapper.write_text(f'#!/bin/sh\necho "Down for 2 days from 2026"\n{shutil.which("sbatch")} "$@"\necho Bye\n')
    wrapper.chmod(0o755)
    done = cluster.montbench(
        "submit", spec, "--out", run, "--wait", "--no-report", env={"PATH": f"{tmp_path}:{os.environ['PATH']}"}
    )
    assert (done.returncode, "COMPLETED" in done.stdout) == (0, True)


@pytest.mark.parametrize(("script", "cores"), [("one-node", 2), ("several-nodes", 3)])
def test_the_plain_job_scripts(cluster, tmp_path, script, cores):
    spec = write_spec(tmp_path, cores=[cores], engines=["mpi:pfios"])
    log = tmp_path / "log"
    cluster.run("sbatch", f"--output={log}", f"jobs/{script}.sbatch", spec, tmp_path / "run", cwd=ROOT)
    cluster.wait_until_idle()
    assert "Report:" in log.read_text() and "login node" not in log.read_text()
    assert summary_of(tmp_path / "run")["mpi:pfios", cores]["status"] == "ok"


def test_open_mpi_across_nodes(cluster, open_mpi, tmp_path):
    spec = write_spec(tmp_path, cores=[2, 4], engines=["mpi:pshs", "hybrid:pshs"], threads_per_rank=2)
    command = f"{ROOT}/.venv/bin/montbench run {spec} --out run --no-report --prebuilt {open_mpi.folder}"
    cluster.run("sbatch", "--nodes=2", "--exclusive", "--output=log", "--wrap", command, cwd=tmp_path)
    cluster.wait_until_idle()
    assert "Left out" not in (log := (tmp_path / "log").read_text()) and "Summary:" in log
    hosts = hosts_by_point(tmp_path / "run")
    assert hosts["mpi:pshs", 4, "compact"] == hosts["hybrid:pshs", 4, "compact"] == ["n1", "n1", "n2", "n2"]


@pytest.mark.parametrize("mpi", ["mpich", "open-mpi"])
def test_windows_within_unequal_nodes_and_messages_between(cluster, request, mpi, tmp_path):
    binaries = request.getfixturevalue("open_mpi") if mpi == "open-mpi" else build("64")
    spec = write_spec(tmp_path, bits=[30_000], cores=[2, 3], engines=["mpi:pfios", "mpi:ntt"], transport="window")
    command = f"{ROOT}/.venv/bin/montbench run {spec} --out run --no-report --prebuilt {binaries.folder}"
    cluster.run("sbatch", "--nodes=2", "--exclusive", "--output=log", "--wrap", command, cwd=tmp_path)
    cluster.wait_until_idle()
    assert {row["status"] for row in summary_of(tmp_path / "run").values()} == {"ok"}, (tmp_path / "log").read_text()
    means = {tuple(line["record"].get("talks_through", ())) for line in launches_of(tmp_path / "run")}
    assert means == {(), ("window", "window"), ("window and messages", "window and messages", "messages")}


def test_the_transform_and_ranks_of_threads_across_nodes(cluster, tmp_path):
    spec = write_spec(tmp_path, bits=[30_000], cores=[4], engines=["mpi:ntt", "hybrid:pfios"], threads_per_rank=2)
    submit(cluster, spec, run := tmp_path / "run", "--nodes", 2, "--no-report")
    cluster.wait_until_idle()
    assert {(row["status"], row["workers_used"]) for row in summary_of(run).values()} == {("ok", "1"), ("ok", "4")}
    hosts = hosts_by_point(run)
    assert hosts["mpi:ntt", 4, "compact"] == hosts["hybrid:pfios", 4, "compact"] == ["n1", "n1", "n2", "n2"]
    assert any(re.match("srun .*--ntasks=2 .*--threads-per-rank 2", x["command"]) for x in launches_of(run))


def test_a_specs_variables_reach_ranks_whose_launcher_passes_none(cluster, tmp_path):
    spec = write_spec(tmp_path, cores=[4], engines=["mpi:pshs"])
    spec.write_text(spec.read_text() + 'env = { GREETING = "it\'s $HOME" }\n')
    prebuilt = tampered(tmp_path, f'echo "$GREETING" >>{tmp_path}/seen; exec $real "$@"', "mpi_pshs", "pshs")
    launcher = "srun --mpi=pmi2 -N {nodes} -n {ranks} --cpu-bind=none env -u GREETING"
    command = [*MONTBENCH, "run", spec, "--out", "run", "--no-report", "--prebuilt", prebuilt, "--launcher", launcher]
    cluster.run("sbatch", "-N2", "--exclusive", "--wrap", shlex.join(map(str, command)), cwd=tmp_path)
    cluster.wait_until_idle()
    assert (tmp_path / "seen").read_text() == "it's $HOME\n" * 4


def test_inside_an_interactive_step_that_exports_nothing(cluster, tmp_path):
    """The shell of `srun --pty` holds the job's CPUs, and its --export passes down to later steps."""
    spec = write_spec(tmp_path, cores=[4], engines=["mpi:pshs"])
    command = shlex.join([*MONTBENCH, "run", str(spec), "--out=run", "--no-report"])
    shell = f'test "$SLURM_PROCID" != 0 || PATH=$1 SLURM_CONF=$2 exec {command}'
    step = ["srun", "--nodes=2", "--exclusive", "--wait=0", "--export=NONE", "/bin/sh", "-c", shell, "sh"]
    done = cluster.run(*step, os.environ["PATH"], cluster.configuration, cwd=tmp_path, timeout=100)
    assert done.returncode == 0, done.stderr
    assert hosts_by_point(tmp_path / "run")["mpi:pshs", 4, "compact"] == ["n1", "n1", "n2", "n2"]


def test_layouts_that_would_mislead(cluster, tmp_path):
    spec = write_spec(tmp_path, cores=[4], engines=["mpi:pshs"])
    launcher = "srun --mpi=pmi2 -N {nodes} -n {ranks} --distribution=cyclic --cpu-bind=none"
    run = shlex.join([*MONTBENCH, "run", str(spec), "--no-report"])
    cluster.run(
        "sbatch",
        "-N2",
        "--exclusive",
        "-o/dev/null",
        "--wrap",
        f"{run} --out run --launcher '{launcher}'",
        cwd=tmp_path,
    )
    cluster.run("sbatch", "-N2", "-n2", "--output=log", "--wrap", f"{run} --out part; {run} --nodes 3", cwd=tmp_path)
    cluster.wait_until_idle()
    assert "dealt the ranks round the nodes" in summary_of(tmp_path / "run")["mpi:pshs", 4]["reason"]
    assert "does not hold whole nodes" in (tmp_path / "log").read_text()
    assert "--nodes is 3, and this job has 2 nodes" in (tmp_path / "log").read_text()


def test_the_login_node_is_noticed_and_slurms_commands_alone_are_not_one(cluster):
    assert "looks like a login node" not in cluster.montbench("doctor", env={"SLURM_CONF": "/dev/null"}).stdout
    assert "looks like a login node" in cluster.montbench("doctor").stdout


def test_an_ordinary_user_with_the_installed_package(cluster, installed, open_folder):
    user = pwd.getpwnam("nobody")
    home = open_folder / "home"
    home.mkdir()
    os.chown(home, user.pw_uid, user.pw_gid)
    as_user = ["setpriv", f"--reuid={user.pw_uid}", f"--regid={user.pw_gid}", "--clear-groups", "env", "-i"]
    as_user += [f"HOME={home}", "PATH=/usr/lib/ccache:/usr/bin:/bin", f"SLURM_CONF={cluster.configuration}"]
    as_user += [f"{name}={value}" for name, value in os.environ.items() if name.startswith("CCACHE_")]
    as_user += ["CCACHE_READONLY=1", "CCACHE_NOSTATS=1", f"CCACHE_TEMPDIR={home}", installed]
    need(not cluster.run(*as_user, "--version").returncode, "there is no Python that an ordinary user can run")

    spec = write_spec(home, engines=["omp:pfios", "mpi:pshs"])
    done = cluster.run(*as_user, "submit", spec, "--out", "run", "--wait", cwd=home)
    assert done.returncode == 0, done.stdout + done.stderr
    assert {row["status"] for row in summary_of(home / "run").values()} == {"ok"}
    assert (home / "run" / "report.html").stat().st_uid == user.pw_uid
