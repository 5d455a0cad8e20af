"""One median has one set of conditions, and the surroundings handicap neither runtime."""

import json
import os
import subprocess

import pytest

from montbench.analysis.prose.provenance import facts_to_compare
from montbench.analysis.tables.comparison import run_records
from montbench.base.errors import UsageError
from montbench.machine.launcher import launchers_beside, mpi_environment, parse_launcher
from montbench.spec.load import load_spec, parse_spec, refuse_thousands_commas
from support.builds import build, shared_object
from support.harness import MONTBENCH, launches_of, montbench, stand_in, summary_of, tampered, write_spec
from support.needs import need_two_cores
from support.synthetic import machine, make_run, results_of


def mpiexec():
    return launchers_beside(build("64").folder)[0]


@pytest.mark.slow
def test_a_resumed_run_restores_a_variable_or_refuses_and_names_it(tmp_path):
    need_two_cores()
    prebuilt = tampered(tmp_path, 'echo "$OMP_WAIT_POLICY $GOMP_SPINCOUNT" >>seen; exec $real "$@"')
    command = ["run", write_spec(tmp_path), "--out", "o", "--prebuilt", prebuilt]
    assert montbench(*command, cwd=tmp_path, env={"OMP_WAIT_POLICY": "passive"}).returncode == 0
    for name in ("OMP_WAIT_POLICY", "UCX_TLS", "MALLOC_ARENA_MAX", "SLURM_CPU_FREQ_REQ"):
        done = montbench(*command, "--launches", 2, cwd=tmp_path, env={name: "1"})
        assert done.returncode == 2 and name in done.stderr
    assert montbench(*command, "--launches", 2, cwd=tmp_path, env={"SLURM_JOB_NODELIST": "n7"}).returncode == 0
    assert (tmp_path / "seen").read_text() == "passive \n" * 2


@pytest.mark.slow
def test_a_library_that_the_spec_chooses_must_not_change(tmp_path):
    spec = write_spec(tmp_path, engines=["seq:cios"])
    spec.write_text(f'{spec.read_text()}env = {{ LD_PRELOAD = "{tmp_path}/libmine.so" }}')
    for version, code in ((1, 0), (1, 0), (2, 2)):
        shared_object(tmp_path / "libmine.so", f"int version = {version};")
        done = montbench("run", spec, "--out", "o", cwd=tmp_path)
        assert (done.returncode, "SHA-256 of libmine.so" in done.stderr) == (code, bool(code))


@pytest.mark.slow
def test_another_launcher_is_taken_only_where_the_first_gave_no_time(tmp_path):
    need_two_cores()
    command = ["run", write_spec(tmp_path, engines=["mpi:pshs"]), "--out", "o", "--retry", "--launcher"]
    assert montbench(*command, "false {ranks}", cwd=tmp_path).returncode == 1
    assert montbench(*command, f"env {mpiexec()} -n {{ranks}}", cwd=tmp_path).returncode == 0
    done = montbench(*command, f"{mpiexec()} -n {{ranks}}", "--launches", 2, cwd=tmp_path)
    assert done.returncode == 2 and "the launcher for one node was env " in done.stderr


def test_compare_pairs_only_equal_work_and_names_each_difference(tmp_path):
    spec = "".join(
        f'[[experiment]]\nname = "{op}"\nop = "{op}"\nbits = 512\nengines = "seq:cios"\n'
        for op in ("mul", "exp", "prime")
    )
    other = machine(governor="powersave").model_copy(update={"launchers": {"one node": "srun"}})
    a = results_of(tmp_path / "a", spec, machine(), lambda point: 1e-3)
    b = results_of(tmp_path / "b", f"seed = 2\nmin_time = 1\n{spec}", other, lambda point: 1e-3)
    assert {cells["op"] for cells in run_records("b", b.run, a.run, 1) if cells["change"]} == {"mul"}
    differing = dict(facts_to_compare(b.run).items() - facts_to_compare(a.run).items())
    assert differing.keys() == {"seed", "min_time", "the governor", "the launcher for one node"}


def test_no_launch_asks_slurm_for_a_clock_of_its_own(monkeypatch):
    monkeypatch.setenv("SLURM_CPU_FREQ_REQ", "2000000")
    assert "SLURM_CPU_FREQ_REQ" not in mpi_environment()
    with pytest.raises(UsageError, match="another clock"):
        parse_launcher("env --cpu-freq=High")


def test_openmp_spins_on_any_cpu_unless_a_policy_is_given(monkeypatch):
    def spinning(*own):
        return [mpi_environment(own).get(name) for name in ("GOMP_SPINCOUNT", "KMP_BLOCKTIME")]

    for name in ("OMP_WAIT_POLICY", "KMP_BLOCKTIME"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("GOMP_SPINCOUNT", "7")
    assert spinning() == ["7", "200"] and spinning(("OMP_WAIT_POLICY", "passive")) == [None, None]
    monkeypatch.setenv("OMP_WAIT_POLICY", "passive")
    assert spinning() == ["7", None]


def in_a_job(tmp_path, srun):
    """Slurm says that the job is running. Its srun does that before it starts the ranks of a timed launch."""
    stand_in(tmp_path / "tools/squeue", 'echo "RUNNING|None|0:10|1:00:00"')
    stand_in(tmp_path / "tools/scontrol", "echo PreemptTime=None")
    stand_in(
        tmp_path / "tools/srun",
        f'case "$*" in *" bench "*) {srun} ;; esac; exec {mpiexec()} -launcher fork -hosts localhost "$@"',
    )
    job = {"PATH": f"{tmp_path / 'tools'}:{os.environ['PATH']}", "SLURM_JOB_ID": "7", "SLURMD_NODENAME": "n1"}
    spec = write_spec(tmp_path, launches=2, cores=[1], engines=["mpi:pshs", "omp:pfios"])
    done = montbench("run", spec, "--out", "o", "--launcher", "srun -n {ranks}", "--timeout", 3, cwd=tmp_path, env=job)
    return done.returncode, [summary_of(tmp_path / "o")[engine, 1]["status"] for engine in ("mpi:pshs", "omp:pfios")]


@pytest.mark.slow
@pytest.mark.parametrize("failure", ['echo "Abort(1): Fatal error in PMPI_Init" >&2; exit 143', "exit 143"])
def test_an_mpi_error_fails_its_own_point(tmp_path, failure):
    assert in_a_job(tmp_path, failure) == (1, ["failed", "ok"])


@pytest.mark.slow
@pytest.mark.parametrize(
    "hiccup", ['echo "srun: error: Unable to confirm allocation for job 7" >&2; exit 1', "sleep 60"]
)
def test_one_srun_that_times_out_voids_nothing(tmp_path, hiccup):
    assert in_a_job(tmp_path, f"[ -e once ] || {{ touch once; {hiccup}; }}") == (0, ["ok", "ok"])
    assert (tmp_path / "once").exists() and {launch["status"] for launch in launches_of(tmp_path / "o")} == {"ok"}


@pytest.mark.slow
def test_an_srun_that_hangs_after_its_record_is_not_run_again(tmp_path):
    """Across nodes, MPICH often hangs in MPI_Finalize."""
    hangs_once = '[ -e once ] || { touch once; "$0" "$@"; sleep 60; }'
    assert in_a_job(tmp_path, hangs_once) == (0, ["ok", "ok"])
    warnings = {launch["warning"] for launch in launches_of(tmp_path / "o")} - {""}
    assert warnings == {"a process hung after writing its record, which is checked and kept"}


def test_a_binary_for_another_cpu_is_named_as_such(tmp_path):
    stand_in(tampered(tmp_path, "") / "bin/omp_pfios", "kill -ILL $$")
    done = montbench("run", write_spec(tmp_path), "--prebuilt", tmp_path / "tampered", cwd=tmp_path)
    assert done.returncode == 1 and "built for another CPU" in done.stderr


NO_BLAS_THREADS = """#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
int pthread_create(void *id, void *how, void *body, void *argument) {
    Dl_info owner;
    if (dladdr(body, &owner) && strstr(owner.dli_fname, "blas")) abort();
    return ((int (*)(void *, void *, void *, void *))dlsym(RTLD_NEXT, "pthread_create"))(id, how, body, argument);
}
"""


@pytest.mark.slow
def test_drawing_starts_no_blas_threads(tmp_path):
    make_run(tmp_path / "o", '[[experiment]]\nname = "x"\nbits = 512\nengines = "seq:cios"', machine(), lambda point: 1)
    variables = {"LD_PRELOAD": shared_object(tmp_path / "limit.so", NO_BLAS_THREADS), "OPENBLAS_NUM_THREADS": "64"}
    subprocess.run(
        [*MONTBENCH, "figure", "o", "x-time", "--out", "f.svg"], cwd=tmp_path, env=os.environ | variables, check=True
    )


@pytest.mark.parametrize(
    ("sizes", "read"),
    [
        *((text, None) for text in ("[8,192, 26,880]", "[645,120]", "[2,048]", "8,192", "[512,\n 16,384]")),
        *((text, [256, 512]) for text in ("[256,512]", "[256, 512] # or 8,192")),
        ("[100, 200,3000]", [100, 200, 3000]),
    ],
)
def test_sizes_with_thousands_commas_are_not_misread(tmp_path, sizes, read):
    text = f'[[experiment]]\nname = "x"\nengines = "seq:cios"\ncores = [1,64,100]\nbits = {sizes}'
    (tmp_path / "spec.toml").write_text(text)
    if read:
        refuse_thousands_commas(load_spec(tmp_path / "spec.toml"))
        assert json.loads(parse_spec(text).model_dump_json())["experiment"][0]["bits"] == read
    else:
        with pytest.raises(UsageError, match="comma"):
            refuse_thousands_commas(load_spec(tmp_path / "spec.toml"))
