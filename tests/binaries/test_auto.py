"""Every method and kernel of the auto engine against gmpy2, and what it chooses."""

import json
import random
import re

import gmpy2
import pytest

from support.builds import ROOT, build, transform_formats
from support.cases import boundary_cases, cases_of_size, check, edge_cases, extreme_cases, extreme_doubles_cases
from support.needs import need_two_cores

KERNELS = ["portable", "adx", "avx2", "ifma"]
BY = {"barrett": ["--parameter", "reduction=1"], "mclaughlin": ["--parameter", "reduction=2"]}


def build_with(name, kernel):
    binaries = build(name)
    if kernel not in binaries.kernels:
        pytest.skip(f"this CPU lacks {kernel}")
    return binaries


def thresholds(kernel):
    table = (ROOT / "common/engine/thresholds.h").read_text()
    host = json.loads(build("64").run("omp", 0, "machine").stdout)["hosts"][0]
    is_first_zen = kernel == "avx2" and re.fullmatch(r"family 23 model (\d|[123]\d|4[0-7])", host["cpu_id"])
    row = re.search(rf"{'first_zen' if is_first_zen else f'ISA_{kernel.upper()}.'} = {{(.*?)}}", table)[1]
    names = re.findall(r"size_t (\w+);", table)
    return {name: int(value) for name, value in zip(names, row.split(", "), strict=True) if value.isdigit()}


def formats(name, kernel, most_bits, reduction="barrett"):
    return [each for each in transform_formats(name, kernel, reduction) if each.most_bits <= most_bits]


def long_exponents(rng):
    """With enough ones for a second thread, but for the last, and with either bucket left empty."""
    every_third = sum(1 << 3 * i for i in range(50))
    return [rng.getrandbits(160), (1 << 96) - 1, (1 << 49) - 1 << 70, every_third, (1 << 48) - 1, (1 << 47) - 1]


@pytest.mark.broad(10)
@pytest.mark.parametrize("name", ["64", "32"])
@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("method", ["best", "words", "digits52", "doubles", "fft"])
def test_small_sizes(name, kernel, method, tmp_path):
    rng = random.Random(1)
    sizes = [step * k + off for step in (416, 512) for k in range(1, 21) for off in (-3, -2, -1, 0, 1)]
    sizes += range(64, 50 * 64, 64)  # each width of a block, and each padding
    cases = boundary_cases(52, 8, seed=2)[::2] + [case for bits in sizes for case in cases_of_size(rng, bits, 5)[1::3]]
    binaries, flags = build_with(name, kernel), ["--alg", "auto", "--kernel", kernel, "--method", method]
    check(binaries, "omp", 1, cases, tmp_path, *flags)
    for bits in () if method == "best" else (128, 5000):
        assert binaries.record("omp", 1, *flags, "--bits", bits)["method"] == method


@pytest.mark.parametrize("name", ["64", "32"])
@pytest.mark.parametrize("kernel", KERNELS)
def test_each_threshold_and_a_word_either_side(name, kernel, tmp_path):
    rng = random.Random(3)
    edges = set(thresholds(kernel).values())
    sizes = [edge + off for edge in edges for off in (-64, -1, 0, 64)]
    cases = [case for bits in sizes for case in cases_of_size(rng, bits, exp_bits=2)[: 5 if bits < 100_000 else 2]]
    check(build_with(name, kernel), "omp", 2, cases, tmp_path, "--alg", "auto", "--kernel", kernel)


@pytest.mark.broad(3)
@pytest.mark.parametrize("kernel", ["portable", "avx2", "ifma"])
@pytest.mark.parametrize("workers", range(1, 9))
@pytest.mark.parametrize("reduction", ["barrett", "mclaughlin"])
@pytest.mark.crowded
def test_the_largest_coefficients_of_every_length(kernel, workers, reduction, tmp_path):
    build_with("64", kernel)
    every = [
        case
        for form in formats("64", kernel, 150_000 if reduction == "barrett" else 70_000, reduction)
        for case in extreme_cases(form)
    ]
    cases = every if workers == 1 else every[workers::11]
    flags = ["--alg", "auto", "--method", "fft", "--kernel", kernel, "--exp", ["window", "bin", "sdr"][workers % 3]]
    check(build_with("64", kernel), "omp", workers, cases + edge_cases()[::7], tmp_path, *flags, *BY[reduction])


@pytest.mark.slow
@pytest.mark.parametrize("workers", [12, 128])
@pytest.mark.crowded
def test_many_threads(workers, tmp_path):
    every = formats("64", build("64").kernels[-1], 1_000_000)
    cases = [extreme_cases(form)[-1] for form in (every[0], *every[-2:])]
    check(build("64"), "omp", workers, cases, tmp_path, "--alg", "auto", "--method", "fft")


@pytest.mark.parametrize("method", ["words", "digits52", "doubles", "best"])
@pytest.mark.crowded
def test_a_second_thread_takes_the_multiplications(method, tmp_path):
    rng, edges = random.Random(5), thresholds(build("64").kernels[-1])
    sizes = [1, 70, 3000] if method != "best" else [edges["relay_bits"], 9000, edges["near_bits"]]
    moduli = [rng.getrandbits(bits) | 1 | 1 << bits - 1 for bits in sizes]
    cases = [("exp", rng.getrandbits(n.bit_length() + 3), e, n) for n in moduli for e in long_exponents(rng)]
    check(build("64"), "omp", 2, cases, tmp_path, "--alg", "auto", "--method", method)


@pytest.mark.broad(2)
@pytest.mark.parametrize("reduction", BY)
@pytest.mark.parametrize(("runtime", "workers", "alg"), [("omp", 1, "auto"), ("mpi", 2, "ntt")])
def test_moduli_that_share_a_factor_with_those_of_the_transform(reduction, runtime, workers, alg, tmp_path):
    """A product works modulo y^2 + 1, and McLaughlin's also modulo y^2 - y + 1, which divides y^3 + 1."""
    rng, kernel = random.Random(6), build("64").kernels[-1]
    powers = [*(1 << k for k in range(5, 16)), 521, 4423, 9689, 44497]
    moduli = [(1 << bits) + off for bits in powers for off in (-1, 1)]
    for form in formats("64", kernel, 30_000, "mclaughlin"):
        y = 1 << form.n // 2 * form.digit_bits
        common = [int(gmpy2.gcd(each, gmpy2.primorial(20_000))) for each in (y * y - y + 1, y * y + 1)]
        moduli += [factor * ((1 << form.most_bits - 1) // factor | 1) for factor in common] + [y * y - y + 1, y + 1]
    cases = [(op, x, y, n) for n in moduli for x in (2, n - 1, rng.randrange(n)) for op, y in (("mul", x), ("exp", 37))]
    check(build("64"), runtime, workers, cases, tmp_path, "--alg", alg, "--method", "fft", *BY[reduction])


def test_the_exponents_length_chooses_the_reduction():
    flags = ["--alg", "auto", "--op", "exp", "--bits", 8192, "--exp-bits"]
    assert [build("64").record("omp", 1, *flags, bits)["reduction"] for bits in (16, 2048)] == ["barrett", "mclaughlin"]


@pytest.mark.parametrize("name", ["64", "32"])
@pytest.mark.parametrize("kernel", ["portable", "avx2", "ifma"])
def test_doubles_at_every_number_of_digits(name, kernel, tmp_path):
    rng = random.Random(7)
    sizes = [*range(126, 1100), *range(1100, 5003, 3)]
    cases = [cases_of_size(rng, bits, exp_bits=7)[bits % 5] for bits in sizes]
    flags = ["--alg", "auto", "--method", "doubles", "--kernel", kernel]
    check(build_with(name, kernel), "omp", 1, cases, tmp_path, *flags)


@pytest.mark.parametrize("name", ["64", "sanitized-64", "sanitized-32"])
@pytest.mark.parametrize("kernel", ["portable", "avx2", "ifma"])
def test_doubles_with_the_largest_digits(name, kernel, tmp_path):
    """The checked builds assert the bound on every sum. The last of them has eight lanes, as AVX-512 does."""
    flags = ["--alg", "auto", "--method", "doubles", "--kernel", kernel]
    check(build_with(name, kernel), "omp", 1, extreme_doubles_cases(), tmp_path, *flags)


@pytest.mark.parametrize("name", ["64", "32"])
def test_powers_in_registers(name, tmp_path):
    rng = random.Random(8)
    cases = [cases_of_size(rng, bits, rng.randint(1, 200))[-1] for bits in range(2, 131) for _ in range(20)]
    check(build(name), "omp", 1, cases + edge_cases(), tmp_path, "--alg", "auto")


@pytest.mark.slow
def test_the_longest_operands(tmp_path):
    binaries = build("64")
    every = formats("64", binaries.kernels[-1], 1 << 24)
    fullest = {form.digit_bits: form for form in every if form.most_bits > 150_000}  # nearest to the bound
    check(binaries, "omp", 1, [extreme_cases(form)[1] for form in fullest.values()], tmp_path, "--alg", "auto")
    check(binaries, "omp", 2, cases_of_size(random.Random(4), 1 << 24, exp_bits=2)[1::3], tmp_path, "--alg", "auto")
    record = binaries.record("omp", 2, "--alg", "auto", "--op", "exp", "--bits", 1 << 24, "--exp-bits", 8)
    assert record["peak_memory_kb"] < 500_000


@pytest.mark.parametrize("kernel", KERNELS)
def test_the_record_says_what_was_picked(kernel):
    need_two_cores()
    binaries = build_with("64", kernel)

    def picked(bits, threads, *flags, **options):
        record = binaries.record("omp", threads, "--alg", "auto", "--kernel", kernel, "--bits", bits, *flags, **options)
        assert len(record["workers"]) == threads
        return record["method"], record["workers_used"]

    edges = thresholds(kernel)
    assert picked(128, 2) == ("words", 1)
    assert picked(448, 1) == ("words", 1)
    for bits in (1024, 2048):
        method = "digits52" if kernel == "ifma" else "doubles" if "doubles_bits" in edges else "words"
        assert picked(bits, 1, "--op", "exp") == (method, 1)
    assert picked(edges["two_thread_bits"], 2) == ("fft", 2)
    assert picked(edges["two_thread_bits"], 1) == ("fft", 1)
    for bits, exp_bits, workers in ((edges["relay_bits"] - 1, 256, 1), (4096, 256, 2), (9000, 32, 1)):
        assert picked(bits, 2, "--op", "exp", "--exp-bits", exp_bits)[1] == workers
    one_cpu = ["taskset", "-c", str(binaries.record("omp", 1)["workers"][0]["cpus"][0])]
    assert picked(edges["two_thread_bits"], 4, prefix=one_cpu) == ("fft", 1)


@pytest.mark.parametrize("name", ["sanitized-64", "sanitized-32", "race"])
@pytest.mark.crowded
@pytest.mark.slow
def test_under_sanitizers(name, tmp_path):
    binaries = build(name)
    cases = [extreme_cases(form)[-2] for form in formats("64", "portable", 70_000)[::2]] + edge_cases()[::9]
    for kernel, workers in ((binaries.kernels[-1], 2), (binaries.kernels[-1], 8), ("portable", 3)):
        check(binaries, "omp", workers, cases, tmp_path, "--alg", "auto", "--method", "fft", "--kernel", kernel)
    check(binaries, "omp", 1, cases[:4], tmp_path, "--alg", "auto", "--method", "digits52")
    sizes = (300, 700, 9000, thresholds(binaries.kernels[-1])["near_bits"])
    powers = [("exp", 3, (1 << 100) // 7 * 3, (1 << bits) - 5) for bits in sizes]
    check(binaries, "omp", 2, powers, tmp_path, "--alg", "auto")
    check(binaries, "omp", 2, powers[:2], tmp_path, "--alg", "auto", "--method", "words")
    check(binaries, "omp", 2, powers[1:3], tmp_path, "--alg", "auto", "--method", "doubles")
    check(binaries, "omp", 3, cases[:9], tmp_path, "--alg", "auto", "--method", "fft", *BY["mclaughlin"])
    binaries.record("omp", 2, "--alg", "auto", "--op", "exp", "--bits", 9000, "--exp-bits", 128, "--profile")
    binaries.record("omp", 5, "--alg", "auto", "--method", "fft", "--bits", 9000, "--profile")


def test_neither_peer_is_linked():
    binary = (build("64").folder / "bin" / "omp_pfios").read_bytes()
    assert b"libgmp" not in binary and b"BN_mod_" not in binary
