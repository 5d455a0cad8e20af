"""Flags, eval's input and bench's record, as a user of one binary meets them."""

import codecs
import os
import platform
import select
import subprocess

import pytest

from montbench.launch.oracle import operands
from montbench.vocabulary import engines
from support.builds import build, shared_object
from support.needs import need_program, need_two_cores

CLEAN = "mul a b 65\nexp 2 10 3e9\n"
ANSWERS = "9\n1d7\n"
PRIME = (1 << 61) - 1


@pytest.fixture
def binaries():
    return build("64")


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.replace("\n", "\r\n").encode(),
        CLEAN.replace("\n", "\r").encode(),
        CLEAN.encode("utf-8-sig"),
        codecs.BOM_UTF16_LE + CLEAN.replace("\n", "\r\n").encode("utf-16-le"),
        codecs.BOM_UTF16_BE + CLEAN.encode("utf-16-be"),
        CLEAN.upper().replace(" ", "\t 0X").encode(),
        CLEAN.replace(" ", "\N{NO-BREAK SPACE}000").encode(),
        CLEAN.strip().encode(),
        b"# caf\xe9\n\n  mul a b 65 # why\n \t\nexp 2 10 3e9  \n#",
    ],
)
def test_files_as_people_save_them(binaries, saved):
    done = binaries.run("omp", 1, "eval", stdin=saved)
    assert (done.returncode, done.stdout) == (0, ANSWERS)


@pytest.mark.parametrize(("runtime", "workers"), [("omp", 3), ("mpi", 3), ("peer", 1)])
@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("mul 1 2 4", "N is even"),
        ("exp 1 2 0", "N is zero"),
        ("inv 1 0", "N is zero"),
        ("mul 1 2", "N is missing"),
        ("mul 1 2 3 4", "has more"),
        ("mul 1 2g 3", "B holds 'g'"),
        ("exp 2 -1 3", "E is negative"),
        ("mul 0x 1 3", "no digits"),
        ("mult 1 2 3", "A line starts with mul"),
        ("mul 1\0 2 3", "not text"),
        ("mul 1 \N{MINUS SIGN}2 3", "not ASCII"),
    ],
)
def test_a_bad_line_ends_every_worker(binaries, runtime, workers, line, cause):
    done = binaries.run(runtime, workers, "eval", stdin=f"{CLEAN}\r\n{line}\nmul 1 1 3\n".encode(), timeout=20)
    assert (done.returncode, done.stdout) == (2, ANSWERS)
    assert done.stderr.count("line 4") == 1
    assert cause in done.stderr


def test_the_limit_on_operands(binaries):
    longest = "f" * (1 << 22)
    done = binaries.run("omp", 2, "eval", stdin=f"mul 000{longest} 1 65\nmul 1{longest} 1 65\n".encode())
    assert (done.returncode, done.stdout) == (2, f"{((1 << (1 << 24)) - 1) % 0x65:x}\n")
    assert "line 2: A is longer than the limit of 2^24 bits" in done.stderr


@pytest.mark.parametrize(
    ("path", "cause"), [("/no/such", "cannot open"), ("/", "cannot read"), ("/dev/zero", "not text")]
)
def test_unreadable_input(binaries, path, cause):
    done = binaries.run("mpi", 2, "eval", "--input", path, timeout=20)
    assert done.returncode == 2
    assert cause in done.stderr


def test_a_pipe_gets_each_answer_at_once(binaries):
    with subprocess.Popen(binaries.command("omp", 2, "eval"), stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdin.write(b"mul a b 65\n")
        process.stdin.flush()
        assert select.select([process.stdout], [], [], 20)[0]
        assert process.stdout.readline() == b"9\n"


def test_a_full_disk_is_a_failure(binaries):
    done = binaries.run("omp", 2, "eval", stdin=CLEAN.encode(), prefix=["sh", "-c", '"$@" >/dev/full', "sh"])
    assert done.returncode == 1
    assert "cannot write" in done.stderr


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("", "a command must come first"),
        ("evl", "The choices are list, eval"),
        ("bench --bitz 5", "'--bitz'. --help lists them"),
        ("bench --alg fios_mod", "fios-mod"),
        ("bench --alg pfios-naive", "unknown --alg"),
        ("bench --bits", "needs a value"),
        ("bench --bits 1", "from 2 to 16777216"),
        ("bench --bits=16777217", "from 2 to 16777216"),
        ("bench --bits 2k", "whole number"),
        ("bench --batch 0", "whole number"),
        ("bench --seed -1", "whole number"),
        ("bench --min-time nan", "seconds"),
        ("bench --kernel sse", "unknown --kernel"),
        ("bench --threads 3", "started 2 ranks"),
        ("bench --cpus 3-1", "CPU numbers"),
        ("bench --cpus 0,2000", "missing"),
        ("eval --bits 8", "does not apply to eval"),
        ("eval cases.txt", "--input"),
    ],
)
def test_bad_flags(binaries, arguments, cause):
    done = binaries.run("mpi", 2, *arguments.split(), timeout=20)
    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr.count("mpi_pshs:") == 1
    assert cause in done.stderr


def test_a_kernel_that_the_cpu_lacks_is_refused(binaries):
    for kernel in ("portable", "adx", "avx2", "ifma"):
        done = binaries.run("omp", 1, "eval", "--kernel", kernel)
        assert done.returncode == (0 if kernel in binaries.kernels else 2)


def test_a_kernel_that_one_rank_lacks_stops_them_all(binaries):
    if platform.machine() != "x86_64" or "adx" not in binaries.kernels:
        pytest.skip("this CPU lacks ADX")
    older_cpu = [need_program("qemu-x86_64"), "-cpu", "Nehalem"]
    flags = ["bench", "--kernel", "adx"]
    done = binaries.run("mpi", 1, *flags, ":", "-n", 1, *older_cpu, binaries.binary("mpi_pshs"), *flags, timeout=60)
    assert (done.returncode, done.stdout) == (2, "")
    assert f"mpi_pshs on {platform.node()}: --kernel adx: this CPU lacks" in done.stderr


def test_help_is_printed_once(binaries):
    done = binaries.run("mpi", 2, "--help")
    assert (done.returncode, done.stdout.count("Usage: mpiexec -n 2 mpi_pshs")) == (0, 1)


@pytest.mark.parametrize("runtime", ["seq", "omp", "mpi", "peer"])
def test_the_harness_knows_the_engines_that_the_binaries_list(binaries, runtime):
    listed = {line.split()[0] for line in binaries.run(runtime, int(runtime == "mpi"), "list").stdout.splitlines()}
    assert listed == {engine.alg.name for engine in engines.ENGINES.values() if engine.runtime.name == runtime}


@pytest.mark.parametrize("name", ["64", "32"])
@pytest.mark.parametrize("op", ["mul", "exp"])
def test_operands_match_the_harness(name, op):
    for bits, exp_bits, seed in [
        (2, 1, 0),
        (33, 64, 1),
        (64, 65, 2),
        (1000, 7, 2**63 - 1),
        *((96, 9, i) for i in range(30)),
    ]:
        flags = ["--op", op, "--bits", bits, "--exp-bits", exp_bits, "--seed", seed, "--print-case"]
        kind, *numbers = build(name).run("omp", 1, "bench", *flags).stdout.split()
        x, y, n = (int(number, 16) for number in numbers)
        assert (kind, (x, y, n)) == (op, operands(op, bits, exp_bits, seed))
        assert n.bit_length() == bits and n % 2 and x < n
        assert y.bit_length() == exp_bits if op == "exp" else y < n


def test_the_operands_of_stored_runs_never_change():
    assert operands("exp", 70, 20, 1) == (0x17CEC2619AB6A26E62, 0x8CFE5, 0x3A29E64003738E4BE5)


@pytest.mark.broad(3)
@pytest.mark.parametrize("op", ["mul", "exp"])
@pytest.mark.parametrize(
    ("runtime", "workers", "alg", "used"),
    [
        ("omp", 3, "pfios", 3),
        ("omp", 3, "pfios-2011", 3),
        ("mpi", 3, "pshs", 3),
        ("mpi", 2, "sos", 1),
        ("peer", 1, "gmp", 1),
        ("peer", 1, "openssl", 1),
    ],
)
def test_the_record(binaries, op, runtime, workers, alg, used):
    record = binaries.record(runtime, workers, "--alg", alg, "--op", op, "--bits", 777, "--seed", 5, "--profile")
    x, y, n = operands(op, 777, 777, 5)
    answer = x * pow(y, record["iterations"], n) % n if op == "mul" else pow(x, y, n)
    assert int(record["result"], 16) == answer % PRIME
    assert (record["schema"], record["alg"], record["op"], record["bits"], record["word_bits"]) == (1, alg, op, 777, 64)
    assert (len(record["workers"]), record["workers_used"], len(record["samples_ns"])) == (workers, used, 2)

    accounts = record["profile"]["workers_ns"]
    assert len(accounts) == used
    assert all(0 < sum(account.values()) <= sum(record["profile"]["samples_ns"]) for account in accounts)
    assert all(account["computing"] for account in accounts)
    assert any(account["communicating"] for account in accounts) == (used > 1)


def cpus_of(record):
    return [worker["cpus"] for worker in record["workers"]]


@pytest.mark.parametrize("name", ["64", "sanitized-32"])  # the second has no hwloc
@pytest.mark.parametrize("runtime", ["omp", "mpi"])
def test_workers_are_bound_apart(name, runtime):
    need_two_cores()
    first, second = cpus_of(build(name).record(runtime, 2))
    assert len(first) == len(second) == 1 and first != second
    assert cpus_of(build(name).record(runtime, 2, "--cpus", f"{second[0]},{first[0]}")) == [second, first]


def test_the_users_own_binding_is_respected(binaries):
    need_two_cores()
    allowed = sorted(os.sched_getaffinity(0))
    low, high = allowed[0], allowed[-1]
    confined = ["taskset", "-c", str(high)]
    assert cpus_of(binaries.record("omp", 0, prefix=confined)) == [[high]]
    assert cpus_of(binaries.record("omp", 2, prefix=confined)) == [[high], [high]]
    assert cpus_of(binaries.record("omp", 0, env={"OMP_PLACES": f"{{{high}}},{{{low}}}"})) == [[high], [low]]
    assert cpus_of(binaries.record("omp", 2, env={"OMP_PROC_BIND": "false"})) == [allowed, allowed]
    assert cpus_of(binaries.record("omp", 2, "--cpus", "any")) == [allowed, allowed]


@pytest.mark.parametrize("places", ["threads", "cores", "sockets"])
def test_the_default_is_a_thread_a_core_whatever_the_places(binaries, places):
    cores = len(binaries.record("omp", 0)["workers"])
    assert len(binaries.record("omp", 0, env={"OMP_PLACES": places})["workers"]) == cores


def test_the_record_shows_the_threads_that_really_started(binaries):
    assert len(binaries.record("omp", 0, env={"OMP_NUM_THREADS": "3"})["workers"]) == 3
    for alg in ("pfios", "pfios-naive"):
        assert len(binaries.record("omp", 4, "--alg", alg, env={"OMP_THREAD_LIMIT": "2"})["workers"]) == 2


@pytest.mark.parametrize("runtime", ["omp", "mpi"])
def test_memory_for_a_large_product(binaries, runtime):
    small, large = (binaries.record(runtime, 2, "--bits", bits)["peak_memory_kb"] for bits in (128, 645_120))
    assert large - small < 8000


@pytest.mark.parametrize("runtime", ["omp", "mpi"])
def test_one_worker_out_of_memory_says_so_and_ends_all(runtime, tmp_path):
    """Only rank 1 is refused, so rank 0 would wait for it for ever."""
    source = """#include <stdlib.h>
    void *__libc_calloc(size_t, size_t);
    void *calloc(size_t count, size_t bytes) {
        const char *rank = getenv("PMI_RANK") ? getenv("PMI_RANK") : getenv("PMIX_RANK");
        return bytes > 500000 && bytes < 501000 && !(rank && *rank == '0') ? 0 : __libc_calloc(count, bytes);
    }"""
    refusing = {"LD_PRELOAD": shared_object(tmp_path / "refuse.so", source)}
    done = build("64").run(runtime, 2, "bench", "--bits", 4_000_000, env=refusing, timeout=60)
    assert (done.returncode, done.stdout, done.stderr.count(": out of memory")) == (1, "", 1), done.stderr
