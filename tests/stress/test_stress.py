"""Long runs under random delays and kills. They are short here, and full length under `make stress`."""

import os
import random
import signal
import subprocess
import time
from pathlib import Path

import pytest

from montbench.machine.launcher import mpi_environment
from support.builds import ENVIRONMENT, build
from support.cases import check, operand
from support.harness import (
    MONTBENCH,
    launches_of,
    montbench,
    processes_with,
    summary_of,
    turns_of,
    wait_until,
    write_spec,
)
from support.needs import need_two_cores

FULL = bool(os.environ.get("MONTBENCH_STRESS"))
PRODUCTS = 100_000 if FULL else 100
KILLS = 50 if FULL else 4
ENGINES = [("omp", alg) for alg in ("pfios", "pshs", "pfios-2011", "pfios-naive", "auto", "ntt")]
ENGINES += [("mpi", "pfios"), ("mpi", "pshs"), ("mpi", "ntt"), ("hybrid", "pfios"), ("hybrid", "pshs")]
ENGINES += [("hybrid", "ntt"), ("window", "pfios"), ("window", "pshs"), ("window", "ntt")]


@pytest.mark.crowded
@pytest.mark.parametrize("workers", range(2, 9) if FULL else [4])
@pytest.mark.parametrize(("runtime", "alg"), ENGINES)
def test_a_long_chain_of_products(runtime, alg, workers, tmp_path):
    """The checked build pauses at random in the link, and its MPI sends wait for their receive."""
    rng = random.Random(workers)
    n = rng.getrandbits(64 * 3 * workers) | 1 << 64 * 3 * workers - 1 | 1
    case = ("exp", operand(rng, 100), 1 << PRODUCTS, n)
    flags = ["--alg", alg, "--method", "fft", "--batch", 2]
    if runtime == "window":
        runtime, flags = "mpi", [*flags, "--transport", "window"]
    if runtime == "hybrid":
        runtime, workers, flags = "mpi", 2, [*flags, "--threads-per-rank", 1 + workers // 3]
    check(build("checked" if FULL else "sanitized-64"), runtime, workers, [case], tmp_path, *flags)


def timed_ranks(mark):
    for pid in processes_with(f"MARK={mark}"):
        try:
            words = Path(f"/proc/{pid}/cmdline").read_bytes().split(b"\0")
        except OSError:
            continue
        if words[0].endswith(b"/mpi_pshs") and b"bench" in words:
            yield pid


@pytest.mark.parametrize("link", [["--threads-per-rank", 2], ["--transport", "window"]])
def test_a_rank_is_killed_while_others_spin_and_none_is_left(link, tmp_path):
    command = build("64").command("mpi", 2, "bench", *link, "--min-time", 60)
    environment = mpi_environment() | ENVIRONMENT | {"MARK": str(tmp_path)}
    with subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as launch:
        wait_until(lambda: len(list(timed_ranks(tmp_path))) == 2)
        time.sleep(0.5)
        os.kill(max(timed_ranks(tmp_path)), signal.SIGKILL)
        assert launch.wait(30)
    wait_until(lambda: not processes_with(f"MARK={tmp_path}"), seconds=20)


def start(spec):
    environment = {**os.environ, "MARK": str(spec)}
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    return subprocess.Popen(
        [*MONTBENCH, "run", spec, "--out", "o", "--no-report", "--prebuilt", build("64").folder],
        cwd=spec.parent,
        env=environment,
        **quiet,
    )


@pytest.mark.parametrize("engine", ["mpi:pshs", "mpi:ntt"])
def test_a_rank_is_killed_in_mid_launch(engine, tmp_path):
    need_two_cores()
    spec = write_spec(tmp_path, engines=[engine], baseline="seq:fios-mod", min_time=1, alone=True)
    with start(spec) as harness:
        wait_until(lambda: len(list(timed_ranks(spec))) == 2, seconds=120)
        time.sleep(0.5)
        os.kill(max(timed_ranks(spec)), signal.SIGKILL)
        assert harness.wait(120) == 1
    statuses = {name: row["status"] for (name, _), row in summary_of(tmp_path / "o").items()}
    assert statuses == {"seq:fios-mod": "ok", engine: "failed"}
    assert not processes_with(f"MARK={spec}")


def test_the_harness_is_killed_at_random_moments(tmp_path):
    need_two_cores()
    rounds, run, rng = 3 * KILLS, tmp_path / "o", random.Random(1)
    spec = write_spec(tmp_path, launches=rounds, engines=["omp:pfios", "mpi:pshs"], min_time=0.01)
    kept = []
    for kill in range(KILLS):
        with start(spec) as harness:
            if kill % 4:  # most kills fall among the launches, and the rest while it starts
                wait_until(lambda: len(launches_of(run)) > len(kept) or len(kept) == 3 * rounds)  # noqa: B023
            time.sleep(rng.uniform(0, 0.3 if kill % 4 else 1.5))
            harness.kill()
        assert launches_of(run)[: len(kept)] == kept
        kept = launches_of(run)
    assert montbench("run", spec, "--out", "o", cwd=tmp_path).returncode == 0
    assert len(turns_of(run)) == len(set(turns_of(run))) == 3 * rounds
    assert {launch["status"] for launch in launches_of(run)} == {"ok"}
    wait_until(lambda: not processes_with(f"MARK={spec}"), seconds=20)
