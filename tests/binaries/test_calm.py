"""The witness in the binaries. A test can disturb a core, but cannot make one calm, so none relies on calm."""

import contextlib
import json
import os
import signal
import subprocess
import sys
import time

import pytest

from support.builds import ROOT, build
from support.needs import need_two_cores

NEVER_CALM = {"MONTBENCH_CALM_HINT": "300 1x8"}  # no reading takes 1 ns
TEAMS = [
    ("omp", 2, ["--alg", "pfios"], 2),
    ("mpi", 2, ["--alg", "pshs", "--delay-ns", 1000], 2),
    ("omp", 2, ["--alg", "pfios-naive", "--profile"], 2),
    ("omp", 2, ["--alg", "auto", "--method", "fft", "--op", "exp", "--bits", 30000, "--exp-bits", 8], 2),
    ("omp", 2, ["--alg", "auto", "--bits", 256], 1),
    ("mpi", 2, ["--alg", "cios"], 1),
    ("mpi", 2, ["--op", "rsa-private", "--bits", 512, "--split", "blocks"], 2),
    ("omp", 2, ["--op", "prime", "--bits", 128], 2),
    ("peer", 1, ["--alg", "gmp", "--op", "exp", "--bits", 512], 1),
]


@contextlib.contextmanager
def hog_on(cpu):
    with subprocess.Popen(
        ["taskset", "-c", str(cpu), sys.executable, "-c", "print(flush=True)\nwhile True: pass"], stdout=subprocess.PIPE
    ) as hog:
        hog.stdout.readline()
        try:
            yield
        finally:
            hog.kill()


def test_by_hand_nothing_waits_unless_asked():
    assert not {"calm", "ordinary_ns"} & build("64").record("omp", 1, env=NEVER_CALM).keys()


@pytest.mark.broad(5)
@pytest.mark.parametrize(("runtime", "workers", "flags", "watched"), TEAMS)
def test_every_core_in_use_is_watched_and_waiting_ends(runtime, workers, flags, watched):
    record = build("64").record(runtime, workers, *flags, "--samples", 3, "--calm", 500, env=NEVER_CALM, timeout=60)
    calm = record["calm"]
    assert (len(record["samples_ns"]), calm["attempts"], len(calm["best_ns"])) == (3, 3, watched)
    assert [(len(seen["readings_ns"]), seen["stands"]) for seen in calm["samples"]] == [(watched, False)] * 3
    assert 2 * calm["waited_ns"] >= calm["patience_ns"] == 300e6  # another worker's wait_budget may end first
    assert record["ordinary_ns"] == record["samples_ns"][0]
    if "--op" in flags:
        assert record["result"] == build("64").record(runtime, workers, *flags)["result"]


@pytest.mark.parametrize("runtime", ["omp", "mpi"])
def test_a_probe_is_watched_too(runtime):
    record = json.loads(build("64").run(runtime, 2, "parameters", "--calm", 0).stdout)
    assert (len(record["calm"]["samples"][0]["readings_ns"]), record["ctu_ns"] > 0) == (2, True)


@pytest.mark.parametrize("name", ["sanitized-64", "race"])
@pytest.mark.parametrize("alg", ["pshs", "pfios-2011"])
def test_watching_is_free_of_races_and_leaks(name, alg):
    record = build(name).record("omp", 3, "--alg", alg, "--calm", 0.05, "--min-time", 0.02, "--profile")
    assert len(record["calm"]["best_ns"]) == 3


@pytest.mark.parametrize(("runtime", "alg"), [("omp", "pfios"), ("omp", "pfios-2011"), ("mpi", "pshs")])
def test_another_process_on_the_second_core_is_seen(runtime, alg):
    need_two_cores()
    cpus = sorted(os.sched_getaffinity(0))[:2]
    with hog_on(cpus[1]):
        flags = ["--alg", alg, "--bits", 400_000, "--cpus", ",".join(map(str, cpus)), "--min-time", 0.1, "--calm", 0]
        samples = build("64").record(runtime, 2, *flags)["calm"]["samples"]
    assert [(seen["stands"], seen["lost"] > 0.1) for seen in samples] == [(False, True)] * 2


@pytest.mark.broad(1)
@pytest.mark.parametrize(("alg", "policy"), [("pfios", "active"), ("pfios-2011", "passive")])
def test_a_worker_that_sleeps_does_not_hide_its_neighbour(alg, policy):
    need_two_cores()
    cpus = sorted(os.sched_getaffinity(0))[:2]
    with hog_on(cpus[1]):
        flags = [
            "--alg",
            alg,
            "--bits",
            131_072,
            "--cpus",
            ",".join(map(str, cpus)),
            "--min-time",
            0.02,
            "--samples",
            30,
        ]
        samples = build("64").record("omp", 2, *flags, "--calm", 0, env={"OMP_WAIT_POLICY": policy})["calm"]["samples"]
    assert min(seen["lost"] for seen in samples) > 0.03


FIRST_YIELD = """#include <stdio.h>
#include "team/waiter.h"
static bool has_yielded;
int sched_yield(void) { return has_yielded = true; }
int main(void) {
    for (int i = 0; i < 100; i++) {
        waiter wait = waiter_for(NULL, WAITING);
        uint64_t began = clock_ns();
        for (has_yielded = false; !has_yielded;) waiter_pause(&wait);
        if (clock_ns() - began < 5000) return 1;
    }
}
"""


def test_the_spin_is_as_long_where_a_pause_takes_no_time(tmp_path):
    flags = ["-O2", "-D_GNU_SOURCE", "-DWORD_BITS=64", "-D__builtin_ia32_pause()=", f"-I{ROOT}/common"]
    command = ["cc", *flags, ROOT / "common/team/waiter.c", "-xc", "-", "-o", tmp_path / "spin"]
    subprocess.run(command, input=FIRST_YIELD.encode(), check=True)
    subprocess.run([tmp_path / "spin"], check=True)


def paused_often(*flags):
    """The record of a launch that is stopped for 120 ms after every 0.3 ms, through its start and its first trials."""
    with subprocess.Popen(build("64").command("omp", 1, "bench", *flags), stdout=subprocess.PIPE) as process:
        for _ in range(25):
            time.sleep(0.0003)
            process.send_signal(signal.SIGSTOP)
            time.sleep(0.12)
            process.send_signal(signal.SIGCONT)
        return json.load(process.stdout)


@pytest.mark.slow
def test_a_pause_during_calibration_does_not_leave_one_iteration():
    """The product takes a millisecond or so, so a pause falls into the first trial."""
    record = paused_often("--bits", 65536, "--samples", 30, "--min-time", 0.04)
    assert record["iterations"] > 1


def test_a_paused_sample_does_not_stand():
    command = build("64").command("omp", 1, "bench", "--bits", 800_000, "--samples", 1, "--min-time", 0, "--calm", 0)
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        while process.poll() is None:
            for number in (signal.SIGSTOP, signal.SIGCONT):
                process.send_signal(number)
                time.sleep(0.02)
        (seen,) = json.load(process.stdout)["calm"]["samples"]
    assert (seen["stands"], seen["lost"] > 0.1) == (False, True)
