import math
import subprocess
from fractions import Fraction

import gmpy2
import pytest

from support.builds import build, core_test, transform_formats

pytestmark = pytest.mark.crowded


@pytest.mark.broad(2)
@pytest.mark.parametrize("name", ["64", "sanitized-64", "sanitized-32"])
@pytest.mark.parametrize("group", ["rows", "divide", "invert", "aliasing"])
def test_against_gmp(name, group):
    done = subprocess.run([core_test(name), group], capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("order", [3, 5, 16, 256, 4 * 27 * 64, 5 << 18, 3 << 21, 1 << 24])
def test_the_roots_are_as_near_as_the_transforms_bound_assumes(order):
    lines = subprocess.check_output([core_test("64"), "roots", str(order)], text=True).splitlines()
    assert len(lines) >= min(order, 2000)
    with gmpy2.context(precision=150):
        for turn, *parts in map(str.split, lines):
            exact = gmpy2.exp(gmpy2.mpc(0, 2 * gmpy2.const_pi() * int(turn) / order))
            assert abs(gmpy2.mpc(*map(float.fromhex, parts)) - exact) <= 0.9 * 2**-53


@pytest.mark.parametrize("reduction", ["barrett", "mclaughlin"])
def test_every_format_keeps_the_stated_bounds(reduction):
    """As docs/algorithms.md has them, with no level of radix 2, which would only add to the error."""
    for kernel in build("64").kernels:
        formats = transform_formats("64", kernel, reduction)
        assert formats[-1].most_bits >= 1 << 24 and 6 * formats[-1].n <= 1 << 24
        for n, bits, rounds, _ in formats:
            length = n if reduction == "barrett" else n // 2
            levels = {radix: gmpy2.remove(length, radix)[1] for radix in (2, 3, 5)}
            assert math.prod(radix**count for radix, count in levels.items()) == length
            units = 5 + 3 * (5.14 * levels[2] / 2 + 9.04 * levels[3] + 12.04 * levels[5])
            largest = n * (17 / 32 * 2**bits) ** 2
            assert largest * (units if reduction == "barrett" else 2 * (units + 1)) < 2**52
            assert 2 * largest / 2 ** (bits * rounds) + 1 <= 2**bits / 32


@pytest.mark.parametrize("bits", range(12, 23))
def test_the_reductions_leave_a_result_that_its_digits_settle(bits):
    """The sums in barrett.c and mclaughlin.c, in fractions, for every size of digit."""
    base = Fraction(2**bits)
    dropped = Fraction(17, 32) * base / (base - 1)
    assert dropped * (1 + 2 / base) + Fraction(101, 100) / base < Fraction(54, 100)
    product = Fraction(1, 4) ** 2 + dropped / 4  # a*b + m*N, over y^4
    element = product / (1 - base**-16)  # R is y^2 - y + 1, with y at least B^16
    assert element < Fraction(1, 4) and element + dropped < 1


@pytest.mark.parametrize(
    ("membership", "files", "quota"),
    [
        ("0::/job/step", {"job/step/cpu.max": "max 100000", "job/cpu.max": "250000 100000"}, 2.5),
        ("0::/job", {"job/cpu.max": "400000 100000", "cpu.max": "100000 100000"}, 1),
        ("0::/", {"cpu.max": "max 100000"}, 0),
        (
            "5:cpuset:/x\n4:cpu,cpuacct:/docker/1",
            {"cpu/cpu.cfs_quota_us": "50000", "cpu/cpu.cfs_period_us": "100000"},
            0.5,
        ),
        ("4:cpu:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, 0),
    ],
)
def test_cpu_quota(membership, files, quota, tmp_path):
    tree = {"proc/self/cgroup": membership} | {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in tree.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    assert float(subprocess.check_output([core_test("64"), "quota", tmp_path])) == quota
