"""The right answer to a launch, from operands derived here and arithmetic by gmpy2. It trusts no binary."""

import functools
import math
import struct

import gmpy2

from montbench.base.console import err
from montbench.vocabulary.point import Point

_DIGEST_MODULUS = (1 << 61) - 1
_MASK = (1 << 64) - 1
_RSA_EXPONENT = 65537
_QUICK_KEY_BITS = 8192
_GOLDEN = 0x9E3779B97F4A7C15
_SMALL_PRIMES = gmpy2.primorial(1000)


def _splitmix64(state: int, count: int) -> list[int]:
    words = []
    for _ in range(count):
        state = (state + _GOLDEN) & _MASK
        z = ((state ^ (state >> 30)) * 0xBF58476D1CE4E5B9) & _MASK
        z = ((z ^ (z >> 27)) * 0x94D049BB133111EB) & _MASK
        words.append(z ^ (z >> 31))
    return words


def _draw(state: int, bits: int, top: int) -> int:
    """Returns a random number of so many bits, of which the highest is `top`."""
    count = math.ceil(bits / 64)
    drawn = int.from_bytes(struct.pack(f"<{count}Q", *_splitmix64(state, count)), "little")
    top_bit = 1 << (bits - 1)
    return drawn % top_bit + top * top_bit


@functools.lru_cache(maxsize=256)
def operands(op: str, bits: int, exp_bits: int, seed: int) -> tuple[int, int, int]:
    """Returns them in the order of an eval line. docs/formats.md gives the recipe."""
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
def rsa_primes(bits: int, seed: int) -> list[tuple[int, int]]:
    """Returns each prime of the benchmark's key, and how far it is from where its search starts."""
    if bits > _QUICK_KEY_BITS:
        err.print(f"Searching for the primes of a {bits:,}-bit key, which can take minutes")
    state = _splitmix64(seed, 1)[0] + 4 * bits
    primes = []
    for role, length in ((0, (bits + 1) // 2), (2, bits // 2)):
        start = _draw(state + role, length, top=1) | (1 << (length - 2))
        prime = gmpy2.next_prime(start - 1)
        while prime % _RSA_EXPONENT == 1:
            prime = gmpy2.next_prime(prime)
        primes.append((int(prime), int(prime - start)))
    return primes


@functools.cache
def _digest(op: str, bits: int, exp_bits: int, seed: int, count: int) -> int:
    """`count` is the length of a chain of products, or the number of an RSA block."""
    x, y, n = operands("exp" if op == "exp" else "mul", bits, exp_bits, seed)
    if op == "mul":
        answer = x * gmpy2.powmod(y, count, n) % n
    elif op == "exp":
        answer = gmpy2.powmod(x, y, n)
    elif op == "prime":
        answer = gmpy2.next_prime(n - 1)
    else:
        (p, _), (q, _) = rsa_primes(bits, seed)
        exponent = _RSA_EXPONENT if op == "rsa-public" else gmpy2.invert(_RSA_EXPONENT, (p - 1) * (q - 1))
        answer = gmpy2.powmod(x + count, exponent, p * q)
    return int(answer % _DIGEST_MODULUS)


def expected_result(point: Point, seed: int, iterations: int) -> int:
    counts = [iterations] if point.op == "mul" else range(point.blocks_at_once)
    return sum(_digest(point.op, point.bits, point.exponent_length, seed, count) for count in counts) % _DIGEST_MODULUS
