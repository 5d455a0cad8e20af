"""Every engine, kernel and word size against Python's integers."""

import json
import random

import pytest

from montbench.vocabulary.engines import ALGORITHMS, Declared, Engine
from support.builds import build
from support.cases import boundary_cases, cases_of_size, check, edge_cases

SEQUENTIAL = [alg.name for alg in ALGORITHMS if alg.style == "sequential"]
PARALLEL = [(runtime, alg.name) for runtime in ("omp", "mpi") for alg in ALGORITHMS if alg.style == "spmd"]
WORD_SIZES = pytest.mark.parametrize("name", ["64", "32"])
TEAMS = pytest.mark.parametrize(
    ("name", "workers"), [*(("64", p) for p in range(1, 9)), *(("32", p) for p in (1, 2, 3, 7))]
)


def row_kernels(binaries):
    return [kernel for kernel in ("portable", "adx") if kernel in binaries.kernels]


@pytest.mark.broad(8)
@WORD_SIZES
@pytest.mark.parametrize("exp", ["window", "bin", "sdr"])
@pytest.mark.parametrize("alg", SEQUENTIAL)
def test_sequential_engines(name, alg, exp, tmp_path):
    binaries = build(name)
    cases = boundary_cases(binaries.word_bits, 4, seed=f"{alg}{exp}")
    for kernel in row_kernels(binaries):
        check(binaries, "omp", 1, cases, tmp_path, "--alg", alg, "--exp", exp, "--kernel", kernel)


@pytest.mark.broad(10)
@TEAMS
@pytest.mark.parametrize(("runtime", "alg"), PARALLEL)
@pytest.mark.crowded
def test_parallel_engines(name, runtime, alg, workers, tmp_path):
    binaries = build(name)
    if workers not in (Engine(f"omp:{alg}").alg.workers or [workers]):
        done = binaries.run(runtime, workers, "eval", "--alg", alg, "--input", "/dev/null")
        assert done.returncode == 2 and f"takes 1 or 2 workers, not {workers}" in done.stderr
        return
    cases = boundary_cases(binaries.word_bits, workers, seed=workers)
    for i, kernel in enumerate(row_kernels(binaries)):
        exp = ["window", "bin", "sdr"][(workers + i) % 3]
        some = cases if workers < 3 else cases[i::workers]
        check(binaries, runtime, workers, some, tmp_path, "--alg", alg, "--kernel", kernel, "--exp", exp)


@pytest.mark.broad(4)
@TEAMS
@pytest.mark.parametrize("alg", ["pfios-naive", "pfios-2011"])
@pytest.mark.crowded
def test_the_dissertations_own_engines(name, alg, workers, tmp_path):
    binaries = build(name)
    cases = boundary_cases(binaries.word_bits, workers, seed=workers)
    if alg == "pfios-naive" and workers > 2:  # its barriers crawl with more threads than cores
        cases = cases[workers::41]
    elif workers > 2:
        cases = cases[::3]
    for kernel, some in zip(row_kernels(binaries), (cases[::2], cases[1::2]), strict=False):
        check(binaries, "omp", workers, some, tmp_path, "--alg", alg, "--kernel", kernel, "--exp", "sdr")


@pytest.mark.broad(1)
@pytest.mark.parametrize("runtime", ["omp", "mpi"])
@pytest.mark.parametrize("workers", [1, 2, 5])
@pytest.mark.crowded
def test_block_and_batch(runtime, workers, tmp_path):
    rng = random.Random(workers)
    cases = [case for words in (1, 2, 5, 12, 13, 31) for case in cases_of_size(rng, 64 * words, exp_bits=4)]
    for block, batch in [(1, 1), (2, 1), (3, 2), (7, 3), (12, 500), (1000, 5)]:
        check(build("64"), runtime, workers, cases, tmp_path, "--alg", "pshs", "--block", block, "--batch", batch)
    for batch in (1, 3, 500):
        check(build("64"), runtime, workers, cases, tmp_path, "--alg", "pfios", "--batch", batch)


@pytest.mark.broad(3)
@pytest.mark.parametrize(("runtime", "alg"), PARALLEL)
@pytest.mark.crowded
def test_operands_past_the_eager_limit_of_mpi(runtime, alg, tmp_path):
    cases = cases_of_size(random.Random(1), 200_003, exp_bits=3)
    check(build("64"), runtime, max(Engine(f"omp:{alg}").alg.workers or [3]), cases, tmp_path, "--alg", alg)
    check(build("64"), runtime, 2, cases[:1], tmp_path, "--alg", alg, "--batch", 1)


@pytest.mark.slow
@pytest.mark.parametrize("alg", ["pfios", "pshs", "fold"])
@pytest.mark.crowded
def test_128_threads(alg, tmp_path):
    rng = random.Random(2)
    cases = [case for bits in (70, 64 * 300) for case in cases_of_size(rng, bits)[2:3]]
    check(build("64"), "omp", 128, cases, tmp_path, "--alg", alg)


@pytest.mark.parametrize("runtime", ["omp", "mpi"])
def test_a_sequential_engine_on_a_team_answers_once(runtime, tmp_path):
    check(build("64"), runtime, 3, edge_cases(), tmp_path, "--alg", "cios")


@pytest.mark.parametrize("exp", ["window", "bin", "sdr"])
def test_exponents_of_every_window_width(exp, tmp_path):
    rng = random.Random(3)
    lengths = [*range(1, 70), 127, 128, 129, 300, 700, 2000, 5000, 12_000, 30_000]
    cases = [cases_of_size(rng, 130, exp_bits=bits)[-1] for bits in lengths for _ in range(3)]
    check(build("64"), "omp", 1, cases, tmp_path, "--alg", "fios-mod", "--exp", exp)


@WORD_SIZES
@pytest.mark.parametrize("alg", ["gmp", "openssl"])
def test_peers(name, alg, tmp_path):
    check(build(name), "peer", 1, boundary_cases(32, 1, seed=4), tmp_path, "--alg", alg)


@pytest.mark.broad(5)
@TEAMS
@pytest.mark.crowded
def test_fold_without_its_table(name, workers, tmp_path):
    binaries, flags = build(name), ["--alg", "fold", "--parameter", "table_kb=0"]
    cases = boundary_cases(binaries.word_bits, workers, seed=workers)[:: min(workers, 4)]
    check(binaries, "omp" if workers % 2 else "mpi", workers, cases, tmp_path, *flags)


def test_folds_memory_stays_linear():
    records = [build("64").record("omp", 2, "--alg", "fold", "--bits", bits) for bits in (8192, 400_000)]
    assert [record["method"] for record in records] == ["table", "three-products"]
    assert records[1]["peak_memory_kb"] < records[0]["peak_memory_kb"] + 8000  # a table would take 300 MB


@WORD_SIZES
@pytest.mark.parametrize(("cut", "entries"), [(0, 2), (1, 3), (37, 2), (99, 5), (100, 4096)])
def test_every_cut_and_table_of_bipartite(name, cut, entries, tmp_path):
    flags = ["--alg", "bipartite", "--parameter", f"cut={cut}", "--parameter", f"entries={entries}"]
    check(build(name), "omp", 1 + cut % 2, boundary_cases(build(name).word_bits, 2, seed=cut), tmp_path, *flags)


@pytest.mark.parametrize("alg", [alg for alg in ALGORITHMS if alg.style != "peer"], ids=lambda alg: alg.name)
def test_the_harness_knows_what_each_engine_declares(alg):
    declared = Declared(**json.loads(build("64").run("omp", 0, "machine", "--alg", alg.name).stdout)["engine"])
    assert (declared.workers, declared.parameters) == (alg.workers, alg.parameters)
    assert declared.uses_team == (alg.style == "spmd") and declared.growth in (None, alg.growth)
