"""Every method and kernel of the auto engine against gmpy2, and what it chooses."""

import random
import re

import pytest

from support.builds import ROOT, build
from support.cases import boundary_cases, cases_of_size, check, edge_cases
from support.needs import need_two_cores

KERNELS = ["portable", "adx", "avx2", "ifma"]
LENGTHS = sorted(factor << k for factor in (2, 3) for k in range(3, 12))


def build_with(name, kernel):
    binaries = build(name)
    if kernel not in binaries.kernels:
        pytest.skip(f"this CPU lacks {kernel}")
    return binaries


def thresholds(kernel):
    table = (ROOT / "common/engine/thresholds.h").read_text()
    row = re.search(rf"\[ISA_{kernel.upper()}\] = {{(.*?)}}", table)[1]
    names = re.findall(r"size_t (\w+);", table)
    return {name: int(value) for name, value in zip(names, row.split(", "), strict=True) if value.isdigit()}


def digit_bits(n):
    return max(b for b in range(50) if n << 2 * b <= 3 << 95)


def extreme_cases(n):
    """At the most bits that a transform of length n holds, operands whose every digit is as large as can be."""
    b = digit_bits(n)
    bits = (n - 3) * b

    def repeated(digits):
        return sum(digits[i % len(digits)] << b * i for i in range(n - 3)) % (1 << bits)

    half = 1 << b - 1
    positive, negative, alternating = repeated([half - 1]), repeated([-half]), repeated([half - 1, -half])
    moduli = [(1 << bits) - 1, negative | 1, positive | 1, (1 << bits - b) + 1, (1 << bits) + 1]
    pairs = [(positive, positive), (negative, negative), (positive, negative), (alternating, alternating)]
    return [("mul", x, y, m) for m in moduli for x, y in pairs] + [("exp", positive, 6, m) for m in moduli]


@pytest.mark.parametrize("name", ["64", "32"])
@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("method", ["best", "words", "digits52", "ntt"])
def test_small_sizes(name, kernel, method, tmp_path):
    rng = random.Random(1)
    sizes = [step * k + off for step in (416, 512) for k in range(1, 21) for off in (-3, -2, -1, 0, 1)]
    cases = boundary_cases(52, 8, seed=2)[::2] + [case for bits in sizes for case in cases_of_size(rng, bits, 5)[1::3]]
    binaries, flags = build_with(name, kernel), ["--alg", "auto", "--kernel", kernel, "--method", method]
    check(binaries, "omp", 1, cases, tmp_path, *flags)
    for bits in () if method == "best" else (128, 8000):
        assert binaries.record("omp", 1, *flags, "--bits", bits)["method"] == method


@pytest.mark.parametrize("name", ["64", "32"])
@pytest.mark.parametrize("kernel", KERNELS)
def test_each_threshold_and_a_word_either_side(name, kernel, tmp_path):
    rng = random.Random(3)
    edges = set(thresholds(kernel).values()) | {2 * thresholds(kernel)["newton_bits"]}
    sizes = [edge + off for edge in edges for off in (-64, -1, 0, 64)]
    cases = [case for bits in sizes for case in cases_of_size(rng, bits, exp_bits=2)[: 5 if bits < 100_000 else 2]]
    check(build_with(name, kernel), "omp", 2, cases, tmp_path, "--alg", "auto", "--kernel", kernel)


@pytest.mark.parametrize("kernel", ["portable", "avx2", "ifma"])
@pytest.mark.parametrize("workers", range(1, 9))
@pytest.mark.crowded
def test_the_largest_coefficients_of_every_length(kernel, workers, tmp_path):
    cases = [case for n in LENGTHS for case in extreme_cases(n)[workers % 2 if workers > 1 else 0 :: min(workers, 5)]]
    flags = ["--alg", "auto", "--method", "ntt", "--kernel", kernel, "--exp", ["window", "bin", "sdr"][workers % 3]]
    check(build_with("64", kernel), "omp", workers, cases + edge_cases()[::7], tmp_path, *flags)


@pytest.mark.parametrize("workers", [12, 128])
@pytest.mark.crowded
def test_many_threads(workers, tmp_path):
    cases = [extreme_cases(n)[-1] for n in (64, 16384)]
    check(build("64"), "omp", workers, cases, tmp_path, "--alg", "auto", "--method", "ntt")


@pytest.mark.slow
def test_the_longest_operands(tmp_path):
    binaries = build("64")
    check(binaries, "omp", 2, cases_of_size(random.Random(4), 1 << 24, exp_bits=2)[1::3], tmp_path, "--alg", "auto")
    record = binaries.record("omp", 2, "--alg", "auto", "--op", "exp", "--bits", 1 << 24, "--exp-bits", 8)
    assert record["peak_memory_kb"] < 500_000


@pytest.mark.parametrize("kernel", KERNELS)
def test_the_record_says_what_was_picked(kernel):
    need_two_cores()
    binaries = build_with("64", kernel)

    def picked(bits, threads, **options):
        record = binaries.record("omp", threads, "--alg", "auto", "--kernel", kernel, "--bits", bits, **options)
        assert len(record["workers"]) == threads
        return record["method"], record["workers_used"]

    edges = thresholds(kernel)
    assert picked(128, 2) == ("words", 1)
    assert picked(edges["ntt_bits"] - 1, 2) == ("digits52" if kernel == "ifma" else "words", 1)
    assert picked(edges["two_thread_bits"], 2) == ("ntt", 2)
    assert picked(edges["two_thread_bits"], 1) == ("ntt", 1)
    one_cpu = ["taskset", "-c", str(binaries.record("omp", 1)["workers"][0]["cpus"][0])]
    assert picked(edges["two_thread_bits"], 4, prefix=one_cpu) == ("ntt", 1)


@pytest.mark.parametrize("name", ["sanitized-64", "sanitized-32", "race"])
@pytest.mark.crowded
@pytest.mark.slow
def test_under_sanitizers(name, tmp_path):
    binaries = build(name)
    cases = [extreme_cases(n)[-2] for n in LENGTHS[::3]] + edge_cases()[::9]
    for kernel, workers in ((binaries.kernels[-1], 2), (binaries.kernels[-1], 8), ("portable", 4)):
        check(binaries, "omp", workers, cases, tmp_path, "--alg", "auto", "--method", "ntt", "--kernel", kernel)
    check(binaries, "omp", 1, cases[:4], tmp_path, "--alg", "auto", "--method", "digits52")
    binaries.record("omp", 5, "--alg", "auto", "--method", "ntt", "--bits", 9000, "--profile")


def test_neither_peer_is_linked():
    binary = (build("64").folder / "bin" / "omp_pfios").read_bytes()
    assert b"libgmp" not in binary and b"BN_mod_" not in binary
