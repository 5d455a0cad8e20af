"""The awkward operands on which an own engine is tried, smallest first."""

import random
from collections.abc import Collection, Iterator
from typing import NamedTuple

import gmpy2

from montbench.base.wording import evenly

LONGEST_BITS = 65_536  # beyond it the trial would outlast the timing, in which every answer is checked too
_MOST_MEASURED_SIZES = 12
_ALWAYS_WORDS = (1, 2, 3, 4, 5, 7, 8, 11)  # fewer words than workers, and uneven shares
_IF_MEASURED_WORDS = (16, 17, 33)


class Case(NamedTuple):
    n: int
    is_power: bool
    x: int
    y: int

    @property
    def answer(self) -> str:
        return f"{gmpy2.powmod(self.x, self.y, self.n) if self.is_power else self.x * self.y % self.n:x}"

    def __str__(self) -> str:
        """Words it as a line of eval."""
        return f"{'exp' if self.is_power else 'mul'} {self.x:x} {self.y:x} {self.n:x}"


def _cases_of(bits: int, rng: random.Random) -> Iterator[Case]:
    """Carries run longest where words are all ones or all zeros, and 3 * (N/3) is often a zero that equals N."""
    top = 1 << (bits - 1)
    for n in (top + 1, top | rng.getrandbits(bits) | 1, 2 * top - 1):
        x, y = rng.randrange(n), rng.randrange(n)
        pairs = (0, n - 1), (1, 1), (3 % n, n // 3), (top - 1, top - 1), (n - 1, n - 1), (n - 1, y), (x, y)
        yield from (Case(n, False, *pair) for pair in pairs)
        yield Case(n, True, n - 2, 3)
    yield Case(n, True, x, rng.getrandbits(70 if bits <= 256 else 12) | 1)


def awkward_cases(word_bits: int, measured_sizes: Collection[int], seed: int) -> list[Case]:
    lengths = {2, 3, word_bits - 1, *(words * word_bits + more for words in _ALWAYS_WORDS for more in (0, 1))}
    lengths |= {words * word_bits for words in _IF_MEASURED_WORDS if words * word_bits < max(measured_sizes)}
    lengths |= set(evenly(sorted({min(bits, LONGEST_BITS) for bits in measured_sizes}), _MOST_MEASURED_SIZES))
    rng = random.Random(seed)
    return sorted({case for bits in sorted(lengths) for case in _cases_of(bits, rng)})
