"""Ranks that share a window, and the whole team interface on every transport."""

import json
import os
import random
import subprocess

import pytest

from support.builds import ROOT, build
from support.cases import boundary_cases, cases_of_size, check
from support.loops import some
from support.needs import need, need_program
from support.own import write_engine

pytestmark = pytest.mark.crowded
COUNTS = {"pfios": (1, 2, 5, 8), "pshs": (2, 3, 6, 7), "ntt": (2, 3, 4, 8)}
WINDOW = ["--transport", "window"]


@pytest.fixture
def two_nodes(monkeypatch):
    """MPICH can pretend: the first half of the ranks, rounded up, then share one node."""
    need("MPICH" in build("64").run("mpi", 1, "machine").stdout, "only MPICH can pretend to have several nodes")
    monkeypatch.setenv("MPIR_CVAR_NUM_CLIQUES", "2")
    monkeypatch.setenv("MPIR_CVAR_CLIQUES_BY_BLOCK", "1")


def cases_for(ranks):
    cases = boundary_cases(64, ranks, seed=ranks)[ranks :: 2 * ranks + 5]
    return cases + cases_of_size(random.Random(ranks), 200_003)[3:4] + cases[:2]  # the window grows, and is used again


@pytest.mark.broad(2)
@pytest.mark.parametrize(("alg", "ranks"), [(alg, ranks) for alg, counts in COUNTS.items() for ranks in counts])
def test_one_node_against_the_oracle(alg, ranks, tmp_path):
    check(build("64"), "mpi", ranks, cases_for(ranks), tmp_path, "--alg", alg, *WINDOW)


@pytest.mark.slow
@pytest.mark.usefixtures("two_nodes")
@pytest.mark.parametrize("ranks", [2, 5])
@pytest.mark.parametrize("alg", ["pfios", "pshs", "ntt"])
def test_unequal_nodes_against_the_oracle(alg, ranks, tmp_path):
    check(build("checked"), "mpi", ranks, cases_for(ranks), tmp_path, "--alg", alg, *WINDOW)


def test_the_record_says_what_each_rank_used():
    plain, window = (build("64").record("mpi", 3, *flags) for flags in ([], WINDOW))
    assert (plain["transport"], plain["talks_through"]) == ("messages", ["messages"] * 3)
    assert (window["transport"], window["talks_through"]) == ("window", ["window"] * 3)


@pytest.mark.usefixtures("two_nodes")
def test_a_rank_alone_on_its_node_has_only_messages():
    record = build("64").record("mpi", 3, *WINDOW, "--op", "rsa-private", "--bits", 512, "--split", "halves")
    assert sorted(record["talks_through"]) == ["messages", "window and messages", "window and messages"]


def test_delay_and_profile_apply_to_a_window():
    record = build("64").record("mpi", 2, *WINDOW, "--alg", "ntt", "--delay-ns", 500_000, "--profile")
    assert min(record["samples_ns"]) / record["iterations"] > 3e6
    assert all(worker["waiting"] > worker["computing"] for worker in some(record["profile"]["workers_ns"]))


def test_a_window_is_used_again_for_each_modulus(tmp_path):
    """With no reuse, these would need over 100 MB."""
    (tmp_path / "cases").write_text(f"mul 2 3 {(1 << 20000) + 1:x}\n" * 400)
    done = in_small_shm("24m", "eval", "--alg", "ntt", *WINDOW, "--input", tmp_path / "cases")
    assert (done.returncode, done.stdout) == (0, "6\n" * 400), done.stderr


def in_small_shm(size, *arguments):
    unshare = [need_program("unshare"), "--mount", *["--map-root-user"] * bool(os.getuid()), "sh", "-c"]
    mount = f"mount -t tmpfs -o size={size} tmpfs /dev/shm"
    need(not subprocess.run([*unshare, mount], capture_output=True).returncode, "cannot mount a private /dev/shm")
    return build("64").run("mpi", 2, *arguments, prefix=[*unshare, f'{mount} && exec "$@"', "sh"], timeout=60)


def test_a_small_dev_shm_is_an_error_and_no_crash():
    work = ["bench", "--alg", "ntt", "--bits", 8_000_000, "--samples", 1, "--min-time", 0]
    done = in_small_shm("24m", *work, *WINDOW)
    assert (done.returncode, done.stdout, "Enlarge /dev/shm" in done.stderr) == (1, "", True), done.stderr
    assert json.loads(in_small_shm("24m", *work).stdout)["transport"] == "messages"


@pytest.mark.parametrize(
    ("runtime", "flags", "cause"), [("omp", [], "mpi_pshs alone"), ("mpi", ["--blocking"], "messages alone")]
)
def test_refusals(runtime, flags, cause):
    done = build("64").run(runtime, 2, "bench", *WINDOW, *flags)
    assert (done.returncode, cause in done.stderr) == (2, True)


# Everyone sends twice to everyone, and receives in another order. Then blocks of an odd length go between all.
TRAFFIC = """
    mb_context *ctx = self->ctx;
    int me = mb_worker(ctx), p = mb_workers(ctx);
    static _Thread_local mb_word calls;
    calls++;
    for (int length = 1; length <= 2; length++)
        for (int to = 0; to < p; to++)
            if (to != me) mb_send_to(ctx, to, (mb_word[]){calls * 1000 + me * 10 + to, 7}, length);
    for (int from = p; from--;)
        for (int length = 1; length <= 2 && from != me; length++) {
            mb_word got[2] = {0};
            mb_recv_from(ctx, from, got, length);
            if (got[0] != calls * 1000 + from * 10 + me || got[1] != (length == 2 ? 7 : 0)) _exit(9);
        }
    mb_barrier(ctx);
    enum { BLOCK = 4099 };
    unsigned char out[8 * BLOCK], in[8 * BLOCK];
    for (int i = 0; i < p * BLOCK; i++) out[i] = (unsigned char)(i + 31 * me + calls);
    mb_alltoall(ctx, in, out, BLOCK);
    for (int i = 0; i < p * BLOCK; i++)
        if (in[i] != (unsigned char)(me * BLOCK + i % BLOCK + 31 * (i / BLOCK) + calls)) _exit(8);
"""


@pytest.fixture(scope="module")
def talker(tmp_path_factory):
    folder = tmp_path_factory.mktemp("talker")
    write_engine(
        folder,
        example="parallel",
        first=TRAFFIC,
        room=("    return self;", "    mb_reserve(ctx, 99, 99);\n    return self;"),
    )
    glue = ROOT / "own_engines"
    flags = ["-O1", "-shared", "-fPIC", '-DMB_ENGINE_NAME="mine"', f"-I{glue}"]
    subprocess.run(["cc", *flags, folder / "mine.c", glue / "plugin.c", "-o", folder / "mine.so"], check=True)
    return ["--load", folder / "mine.so"]


def talk(name, runtime, workers, flags, folder):
    check(build(name), runtime, workers, cases_of_size(random.Random(workers), 500, exp_bits=6)[-3:], folder, *flags)


@pytest.mark.broad(3)
@pytest.mark.parametrize(
    ("name", "runtime", "workers", "flags"),
    [
        *(("64", "omp", workers, []) for workers in (1, 2, 8)),
        ("race", "omp", 3, []),
        ("checked", "omp", 3, ["--delay-ns", 100]),
        ("checked", "mpi", 5, []),
        ("checked", "mpi", 3, ["--blocking"]),
        ("checked", "mpi", 5, WINDOW),
        ("checked", "mpi", 2, ["--threads-per-rank", 3]),
        ("checked", "mpi", 2, ["--threads-per-rank", 2, "--delay-ns", 100]),
    ],
)
def test_messages_by_number_a_barrier_and_an_alltoall(talker, name, runtime, workers, flags, tmp_path):
    talk(name, runtime, workers, [*talker, *flags], tmp_path)


@pytest.mark.slow
@pytest.mark.usefixtures("two_nodes")
def test_the_same_across_nodes(talker, tmp_path):
    talk("checked", "mpi", 5, [*talker, *WINDOW], tmp_path)
