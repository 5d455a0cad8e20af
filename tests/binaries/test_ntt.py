"""The ntt engine at the sizes where its layout changes, and what it moves. Short ones are in test_arithmetic.py."""

import json
import random

import pytest

from support.builds import build, transform_formats
from support.cases import as_text, cases_of_size, check, extreme_cases

pytestmark = pytest.mark.crowded
ONE_PRODUCT = ["--alg", "ntt", "--samples", 1, "--min-time", 0]


def formats(name, kernel, least, most):
    return [form for form in transform_formats(name, kernel) if least <= form.most_bits <= most]


@pytest.mark.broad(3)
@pytest.mark.parametrize("workers", range(1, 9))
@pytest.mark.parametrize("runtime", ["omp", "mpi"])
def test_every_length_of_transform(runtime, workers, tmp_path):
    binaries, rng = build("64"), random.Random(workers)
    kernel = ("portable", binaries.kernels[-1])[(workers + (runtime == "mpi")) % 2]
    cases = [
        case
        for form in formats("64", kernel, 2048, 300_000)
        for case in (rng.choice(extreme_cases(form)), cases_of_size(rng, form.most_bits - rng.randrange(300))[3])
    ]
    check(binaries, runtime, workers, cases, tmp_path, "--alg", "ntt", "--kernel", kernel)


@pytest.mark.slow
@pytest.mark.parametrize(("runtime", "workers", "bits"), [("mpi", 8, 645_120), ("omp", 64, 1 << 21)])
def test_long_operands_use_every_worker(runtime, workers, bits, tmp_path):
    check(build("64"), runtime, workers, cases_of_size(random.Random(1), bits)[3:4], tmp_path, "--alg", "ntt")
    assert build("64").record(runtime, workers, *ONE_PRODUCT, "--bits", bits)["workers_used"] == workers


@pytest.mark.parametrize("runtime", ["omp", "mpi"])
def test_idle_workers_are_counted_out(runtime):
    record = build("64").record(runtime, 5, *ONE_PRODUCT, "--bits", 128, "--profile")
    assert (len(record["workers"]), record["workers_used"]) == (5, 2)
    assert [each["computing"] > 0 for each in record["profile"]["workers_ns"]] == [True] * 5


@pytest.mark.broad(1)
@pytest.mark.parametrize("ranks", [2, 8])
def test_the_exchanges_and_words_of_a_product_are_as_the_manual_says(spied, ranks):
    form = formats("64", build("64").kernels[-1], 645_120, 1 << 24)[0]

    def moved(*work):
        done = spied(ranks, "bench", *ONE_PRODUCT, "--bits", form.most_bits, *work)
        return max((int(exchanges), int(doubles)) for _, exchanges, doubles in done.reports)

    # A second sample adds a product, and the export of its result: another product, and one more exchange.
    one, two = moved(), moved("--samples", 2)
    assert two[0] - one[0] == 10 + 10 + 1
    stated = 12 * form.n * (ranks - 1) / ranks**2
    assert stated <= (two[1] - one[1] - form.n / ranks) / 2 <= 1.03 * stated


def test_a_ranks_memory_falls_as_ranks_are_added():
    peaks = [build("64").record("mpi", p, *ONE_PRODUCT, "--bits", 1 << 23)["peak_memory_kb"] for p in (1, 4)]
    assert peaks[1] < 0.8 * peaks[0]


@pytest.mark.parametrize("runtime", ["omp", "mpi"])
def test_a_delay_holds_every_exchange(runtime):
    delay = 2_000_000
    record = build("64").record(runtime, 2, *ONE_PRODUCT, "--bits", 8192, "--delay-ns", delay)
    assert record["samples_ns"][0] >= 10 * delay


def test_ranks_with_different_kernels_agree_on_one(tmp_path):
    binaries, case = build("64"), cases_of_size(random.Random(1), 30_000)[3]
    (tmp_path / "case").write_text(as_text([case]))
    work = ["eval", "--alg", "ntt", "--input", tmp_path / "case"]
    done = binaries.run("mpi", 1, *work, ":", "-n", 1, binaries.binary("mpi_pshs"), *work, "--kernel", "portable")
    assert int(done.stdout, 16) == case[1] * case[2] % case[3]


@pytest.mark.parametrize("runtime", ["omp", "mpi"])
def test_primes_and_rsa(runtime, tmp_path):
    binaries = build("64")
    (tmp_path / "cases").write_text(f"isprime {2**61 - 1:x}\nisprime {(2**61 - 1) * (2**89 - 1):x}\n")
    assert binaries.run(runtime, 2, "eval", "--alg", "ntt", "--input", tmp_path / "cases").stdout == "1\n0\n"
    work = ["--op", "rsa-private", "--bits", 512, "--samples", 1, "--min-time", 0]
    expected = json.loads(binaries.run("omp", 1, "bench", "--alg", "fios-mod", *work).stdout)["result"]
    for split in ("product", "halves"):
        assert binaries.record(runtime, 2, "--alg", "ntt", *work, "--split", split)["result"] == expected
