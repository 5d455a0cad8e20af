"""The right answer to a launch, from operands derived here and arithmetic by gmpy2. It trusts no binary."""

import functools
import struct

import gmpy2

_DIGEST_MODULUS = (1 << 61) - 1
_MASK = (1 << 64) - 1
_GOLDEN = 0x9E3779B97F4A7C15
_SMALL_PRIMES = gmpy2.primorial(1000)


def _splitmix64(state: int, count: int) -> list[int]:
    words = []
    for _ in range(count):
        state = (state + _GOLDEN) & _MASK
        z = (state ^ state >> 30) * 0xBF58476D1CE4E5B9 & _MASK
        z = (z ^ z >> 27) * 0x94D049BB133111EB & _MASK
        words.append(z ^ z >> 31)
    return words


def _draw(state: int, bits: int, top: int) -> int:
    count = -(-bits // 64)
    drawn = int.from_bytes(struct.pack(f"<{count}Q", *_splitmix64(state, count)), "little")
    return drawn & ((1 << bits - 1) - 1) | top << bits - 1


@functools.lru_cache(maxsize=256)
def operands(op: str, bits: int, exp_bits: int, seed: int) -> tuple[int, int, int]:
    """In the order of an eval line. docs/formats.md gives the recipe."""
    state = _splitmix64(seed, 1)[0] + 4 * bits
    n = _draw(state, bits, top=1) | 1
    x = _draw(state + 1, bits, top=0)
    if op == "mul":
        return x, _draw(state + 2, bits, top=0), n
    small_factors = gmpy2.gcd(n, _SMALL_PRIMES)
    while gmpy2.gcd(x, small_factors) > 1:
        x += 1
    return x, _draw(state + 2, exp_bits, top=1), n


@functools.cache
def _digest(op: str, bits: int, exp_bits: int, seed: int, chain: int) -> int:
    x, y, n = operands(op, bits, exp_bits, seed)
    answer = x * gmpy2.powmod(y, chain, n) % n if op == "mul" else gmpy2.powmod(x, y, n)
    return int(answer % _DIGEST_MODULUS)


def expected_result(op: str, bits: int, exp_bits: int, seed: int, iterations: int) -> int:
    return _digest(op, bits, exp_bits, seed, iterations if op == "mul" else 1)
