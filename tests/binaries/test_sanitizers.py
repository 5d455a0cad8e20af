"""Checked builds: assertions on, random pauses in the transport, and MPI sends that never buffer."""

import random

import pytest

from montbench.vocabulary.engines import ALGORITHMS
from support.builds import build
from support.cases import cases_of_size, check, edge_cases

pytestmark = [pytest.mark.slow, pytest.mark.crowded]


def mixed_cases(seed):
    rng = random.Random(seed)
    sizes = [31, 64, 65, 192, 511, 1024, 1100, 2500]
    return edge_cases()[::5] + [case for bits in sizes for case in cases_of_size(rng, bits, exp_bits=8)]


def engines_for(workers):
    return [alg for alg in ALGORITHMS if alg.style != "peer" and workers in (alg.workers or [workers])]


@pytest.mark.parametrize("name", ["sanitized-64", "sanitized-32"])
@pytest.mark.parametrize("workers", [1, 2, 5])
def test_memory_and_undefined_behaviour(name, workers, tmp_path):
    binaries = build(name)
    for i, alg in enumerate(alg.name for alg in engines_for(workers)):
        exp = ["window", "bin", "sdr"][(i + workers) % 3]
        for kernel in ("portable", binaries.kernels[-1]):
            cases = mixed_cases(alg)[:: 7 if alg == "pfios-naive" and workers > 2 else 1]
            check(binaries, "omp", workers, cases, tmp_path, "--alg", alg, "--exp", exp, "--kernel", kernel)
        binaries.record("omp", workers, "--alg", alg, "--op", ["mul", "exp"][i % 2], "--bits", 200, "--profile")


@pytest.mark.parametrize("alg", ["pfios", "pshs"])
@pytest.mark.parametrize("workers", [2, 3, 7])
def test_ranks_without_buffering(alg, workers, tmp_path):
    for flags in ([], ["--batch", 1, "--block", 2, "--exp", "sdr"]):
        check(build("sanitized-64"), "mpi", workers, mixed_cases(workers), tmp_path, "--alg", alg, *flags)


@pytest.mark.parametrize(("name", "runtime"), [("sanitized-32", "mpi"), ("race", "omp")])
@pytest.mark.parametrize("workers", [3, 8])
def test_the_spread_transform(name, runtime, workers, tmp_path):
    """At sizes that give more than two workers a part. The 32-bit build's portable kernel is the twin of AVX-512's."""
    rng = random.Random(workers)
    cases = [case for bits in (100, 9000, 40_000, 70_000, 110_000) for case in cases_of_size(rng, bits, 3)[3:]]
    check(build(name), runtime, workers, cases, tmp_path, "--alg", "ntt", "--kernel", "portable", "--delay-ns", 100)


@pytest.mark.parametrize("name", ["sanitized-64", "race"])
@pytest.mark.parametrize(("ranks", "threads"), [(2, 3), (3, 2)])
def test_ranks_of_threads(name, ranks, threads, tmp_path):
    flags = ["--threads-per-rank", threads, "--kernel", "portable", "--batch", 1]
    check(build(name), "mpi", ranks, mixed_cases(ranks)[::4], tmp_path, *flags, "--alg", "pfios", "--delay-ns", 100)
    check(build(name), "mpi", ranks, mixed_cases(ranks)[1::4], tmp_path, *flags, "--alg", "pshs", "--block", 2)
    build(name).record("mpi", ranks, *flags, "--bits", 1500, "--profile")


@pytest.mark.parametrize("alg", ["gmp", "openssl"])
def test_peers_under_sanitizers(alg, tmp_path):
    check(build("sanitized-32"), "peer", 1, mixed_cases(alg), tmp_path, "--alg", alg)


@pytest.mark.parametrize("workers", [2, 3, 8])
def test_data_races(workers, tmp_path):
    binaries = build("race")
    for alg in (alg for alg in engines_for(workers) if alg.style in ("spmd", "forking")):
        flags = ["--alg", alg.name, "--kernel", "portable", "--batch", 2]  # the race checker cannot see into assembly
        check(binaries, "omp", workers, mixed_cases(workers)[::3], tmp_path, *flags)
        binaries.record("omp", workers, *flags, "--bits", 1500, "--profile")
