"""Numbers, lists and suggestions as sentences need them."""

import difflib
import math
import statistics
from collections.abc import Collection, Iterable, Sequence
from typing import TypeGuard, TypeVar

T = TypeVar("T")
TIE_IN_WORDS = "tie, within 5%"
_UNITS = ((1, "s"), (1e-3, "ms"), (1e-6, "µs"), (1e-9, "ns"))


def listed(items: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def with_settings(subject: str, variant: str) -> str:
    """Words what ran, as in "omp:pshs with block=8"."""
    return f"{subject} with {variant}" if variant else subject


def duration(seconds: float) -> str:
    """Words a time roughly, as an estimate needs."""
    if seconds < 90:
        return f"{max(seconds, 1):.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:,.1f} h"


def near_miss(typed: str, names: Iterable[str]) -> str:
    """Returns a question to follow a message, if `typed` is close to a name, or to the part of one after its colon."""

    def likeness(name: str) -> float:
        forms = (name.lstrip("-"), name.partition(":")[2])
        return max(
            difflib.SequenceMatcher(None, typed.lower().lstrip("-")[:200], x.lower()).ratio() for x in forms if x
        )

    best = max(names, key=likeness)
    return f" Did you mean {best!r}?" if likeness(best) >= 2 / 3 else ""


def unknown(what: str, typed: str, names: Collection[str]) -> str:
    return f"unknown {what} {typed[:80]!r}.{near_miss(typed, names) or ' The choices are ' + ', '.join(names) + '.'}"


def evenly(items: Sequence[T], most: int) -> list[T]:
    """Picks at most that many at even steps, with the first and the last among them."""
    if len(items) <= most:
        return list(items)
    return [items[round(i * (len(items) - 1) / (most - 1))] for i in range(most)]


def counted(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def three_digits(value: float) -> str:
    if value == 0 or not math.isfinite(value):
        return f"{value:g}"
    decimals = 2 - math.floor(math.log10(abs(float(f"{value:.3g}"))))
    return f"{value:,.{max(0, decimals)}f}"


def time_unit(seconds: float) -> tuple[float, str]:
    return next((unit for unit in _UNITS if seconds >= unit[0] * 0.9995), _UNITS[-1])


def readable_seconds(seconds: float | None) -> str:
    if seconds is None or math.isnan(seconds):
        return ""
    scale, unit = time_unit(seconds)
    return f"{three_digits(seconds / scale)} {unit}"


def _end(value: float) -> str:
    """An interval's end is never rounded onto 1, where it would seem to include it."""
    text = three_digits(value)
    if text != "1.00" or value == 1:
        return text
    return f"{value:.{-math.floor(math.log10(abs(value - 1)))}f}"


def is_known(value: float | None) -> TypeGuard[float]:
    return value is not None and not math.isnan(value)


def factor_with_interval(
    value: float | None, lo: float | None, hi: float | None, least: float | None = None, most: float | None = None
) -> str:
    """With no interval, the range from `least` to `most` stands in for it."""
    if not is_known(value):
        return ""
    if is_known(lo) and is_known(hi):
        return f"{three_digits(value)}× [{_end(lo)}, {_end(hi)}]"
    if is_known(least) and is_known(most):
        return f"{three_digits(value)}× (range {three_digits(least)} to {three_digits(most)})"
    return f"{three_digits(value)}× [no interval]"


def verdict_in_words(verdict: str, conditions: str | None) -> str:
    text = TIE_IN_WORDS if verdict == "tie" else verdict
    return f"{text} (disturbed)" if conditions == "disturbed" else text


def model_accuracy(errors: Sequence[float], which: str = "") -> str:
    """Each error is the model's time over that of a point on several cores, less 1."""
    worst = max((1 + error for error in errors), key=lambda factor: abs(math.log(factor)))
    return (
        f"Over {counted(len(errors), 'point')} on several cores{which}, the model's median error is "
        f"{statistics.median(map(abs, errors)):.0%}. At worst it is {three_digits(max(worst, 1 / worst))}× too "
        f"{'slow' if worst > 1 else 'fast'}."
    )


def tracing_cost(slowdowns: Iterable[float], is_cut: bool) -> str:
    changes = " to ".join(dict.fromkeys(f"{slowdown - 1:+.0%}" for slowdown in evenly(sorted(slowdowns), 2)))
    text = f"Tracing changed the time by {changes}."
    if is_cut:
        text += " The timeline ends where a worker's buffer was full."
    return text
