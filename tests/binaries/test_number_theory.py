import math
import random

import gmpy2
import pytest

from montbench.launch.oracle import operands
from support.builds import build
from support.cases import as_text, operand

# Carmichael numbers, and strong pseudoprimes to every prime base up to 7, 23, 37 and 41.
DECEPTIVE = [
    561,
    1105,
    1729,
    2047,
    3215031751,
    3825123056546413051,
    318665857834031151167461,
    3317044064679887385961981,
]

pytestmark = pytest.mark.crowded


def answers(name, runtime, workers, cases, tmp_path, *flags):
    (tmp_path / "cases").write_text(as_text(cases))
    done = build(name).run(runtime, workers, "eval", "--input", tmp_path / "cases", *flags)
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


def large_carmichael_number():
    k = 1 << 80
    while not all(gmpy2.is_prime(factor * k + 1) for factor in (6, 12, 18)):
        k += 1
    return (6 * k + 1) * (12 * k + 1) * (18 * k + 1)


@pytest.mark.parametrize(("name", "runtime"), [("64", "mpi"), ("sanitized-64", "omp"), ("sanitized-32", "omp")])
def test_inverse_and_divisor(name, runtime, tmp_path):
    rng = random.Random(1)
    pairs = [(a, b) for a in range(5) for b in range(1, 5)] + [(gmpy2.fib(3000), gmpy2.fib(3001))]
    for _ in range(1500):
        common = rng.choice([1, 1, operand(rng, rng.randint(1, 200))])
        pairs.append((common * operand(rng, rng.randint(1, 700)), common * operand(rng, rng.randint(1, 700))))
    pairs = [(int(a), int(b)) for a, b in pairs]
    inverses = [f"{pow(a, -1, n):x}" if math.gcd(a, n) == 1 else "none" for a, n in pairs]
    assert answers(name, runtime, 2, [("inv", *pair) for pair in pairs], tmp_path) == inverses
    pairs += [(0, 0), (1 << 300, 0)]
    assert answers(name, runtime, 2, [("gcd", *pair) for pair in pairs], tmp_path) == [
        f"{math.gcd(*p):x}" for p in pairs
    ]


@pytest.mark.broad(1)
@pytest.mark.parametrize(
    ("name", "runtime", "workers", "alg"),
    [
        ("64", "omp", 3, "pfios"),
        ("64", "mpi", 2, "pshs"),
        ("sanitized-32", "omp", 2, "auto"),
        ("64", "peer", 1, "openssl"),
    ],
)
def test_isprime(name, runtime, workers, alg, tmp_path):
    primes = [(1 << 127) - 1, (1 << 64) - 59, (1 << 32) - 5, 3 * (1 << 189) + 1, 65537, 1048583]
    hard = [1021**2, 1031**2, 1031 * 1033, (1 << 128) + 1, primes[0] * primes[1], large_carmichael_number()]
    numbers = [*range(1200), *range(1021**2 - 20, 1021**2 + 20), *DECEPTIVE, *primes, *hard]
    said = answers(name, runtime, workers, [("isprime", n) for n in numbers], tmp_path, "--alg", alg)
    assert said == [str(int(gmpy2.is_prime(n))) for n in numbers]


@pytest.mark.broad(1)
@pytest.mark.parametrize("name", ["64", "sanitized-32"])
@pytest.mark.parametrize(("runtime", "workers"), [("omp", 1), ("omp", 5), ("mpi", 3)])
def test_the_search_finds_the_very_next_prime(name, runtime, workers):
    for bits, flags in ((3, []), (8, []), (32, ["--no-table"]), (64, []), (300, [])):
        record = build(name).record(runtime, workers, "--op", "prime", "--bits", bits, *flags)
        assert int(record["result"], 16) == gmpy2.next_prime(operands("mul", bits, bits, 1)[2] - 1) % ((1 << 61) - 1)
