"""Seeded eval lines, and their answers by Python's own integers, or by gmpy2 for long ones."""

import random

import gmpy2


def operand(rng, bits):
    """Uniform bits rarely carry far, so most draws are long runs of ones and zeros, or nearly empty."""
    kind = rng.randrange(5)
    if kind == 0:
        return (1 << bits) - 1
    if kind == 1:
        return 1 << bits - 1 | 1 << rng.randrange(bits)
    if kind == 2:
        return rng.getrandbits(bits) | 1 << bits - 1
    runs = ("1" * rng.randint(1, 150) + "0" * rng.randint(1, 150) for _ in range(bits // 100 + 1))
    return int("".join(runs).ljust(bits, "1")[:bits], 2)


def cases_of_size(rng, bits, exp_bits=20):
    n = operand(rng, bits) | 1
    ones = (1 << bits) - 1
    return [
        ("mul", n - 1, n - 1, n),
        ("mul", ones - 1, ones - 1, ones),
        ("mul", operand(rng, bits), operand(rng, bits), n),
        ("mul", rng.randrange(n), rng.randrange(n), n),
        ("exp", operand(rng, bits), operand(rng, exp_bits), n),
    ]


def edge_cases():
    cases = [("mul", a, b, n) for n in (1, 3) for a in range(4) for b in (0, 2, 1 << 200)]
    cases += [("exp", b, e, n) for n in (1, 3, 9, (1 << 130) + 1) for b in (0, 1, 2, 3, n) for e in (0, 1, 2, 3, 7)]
    shared = (1 << 127) - 1
    cases += [("exp", 5 * shared, (1 << 70) - 3, 7 * shared), ("mul", shared, 7, 7 * shared)]
    return [*cases, ("exp", (1 << 999) + 5, 3**400, (1 << 190) - 11)]


def boundary_cases(word_bits, workers, seed):
    """Sizes round each word, each chunk of a worker and each run of the unrolled kernels."""
    rng = random.Random(seed)
    chunked = {workers * chunk + off for chunk in (1, 2, 3, 8, 17) for off in (-1, 0, 1)}
    lengths = sorted({*range(1, 11), *chunked, 67} - {0})
    sizes = [word_bits * words + off for words in lengths for off in (-1, 0, 1)]
    return edge_cases() + [case for bits in sizes for case in cases_of_size(rng, bits, exp_bits=9)]


def extreme_doubles_cases():
    """The doubles method is nearest to its bound at the most digits of each size: see common/engine/doubles."""
    cases = []
    for digit_bits in (49, 48, 47, 46, 45):
        most_pairs = (2**55 // 2**digit_bits - 8) // 9
        most_digits = min(2 * most_pairs - 2, 5008 // digit_bits)
        for digits in range(most_digits - 4, most_digits + 1):
            cases += largest_digits(digit_bits, digits * digit_bits - 8)
    return cases


def extreme_cases(form):
    """The transform is nearest to its bound at the most bits that each of its lengths holds."""
    return largest_digits(form.digit_bits, form.most_bits)


def largest_digits(b, bits):
    """Operands whose every signed digit of b bits is as large as can be, with equal signs and with opposite ones."""

    def repeated(first, second):
        return (first + (second << b)) * ((1 << bits + 2 * b) // ((1 << 2 * b) - 1)) % (1 << bits)

    half = 1 << b - 1
    positive, negative, alternating = repeated(half - 1, half - 1), repeated(-half, -half), repeated(half - 1, -half)
    moduli = [(1 << bits) - 1, negative | 1 | 1 << bits - 1, (1 << bits - 1) + 1, (1 << bits - b) + 1, (1 << bits) + 1]
    pairs = [(positive, positive), (negative, negative), (positive, negative), (alternating, alternating)]
    return [("mul", x, y, m) for m in moduli for x, y in pairs] + [("exp", positive, 6, m) for m in moduli]


def answer(case):
    op, x, y, n = case
    if n.bit_length() > 5000:  # Python's own division is quadratic
        x = gmpy2.mpz(x)
    return x * y % n if op == "mul" else pow(x, y, n)


def as_text(cases):
    return "".join(" ".join([op, *(f"{x:x}" for x in numbers)]) + "\n" for op, *numbers in cases)


def check(build, runtime, workers, cases, folder, *flags):
    path = folder / "cases.txt"
    path.write_text(as_text(cases))
    done = build.run(runtime, workers, "eval", "--input", path, *flags)
    assert done.returncode == 0, done.stderr
    answers = done.stdout.splitlines()
    assert len(answers) == len(cases)
    for case, printed in zip(cases, answers, strict=True):
        right = printed == f"{answer(case):x}"
        assert right, f"{flags} on {workers} workers: {as_text([case])[:400]}"
