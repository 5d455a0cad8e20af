"""Numbers, lists and suggestions as sentences need them."""

import difflib
from collections.abc import Iterable, Sequence


def listed(items: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def duration(seconds: float) -> str:
    """Roughly, for estimates."""
    if seconds < 90:
        return f"{max(seconds, 1):.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:,.1f} h"


def nearest(typed: str, names: Iterable[str]) -> str:
    """The closest name. The first wins a tie."""
    return max(names, key=lambda name: difflib.SequenceMatcher(None, typed.lower()[:200], name.lower()).ratio())


def unknown(what: str, typed: str, names: Iterable[str]) -> str:
    return f"unknown {what} {typed[:80]!r}. Did you mean {nearest(typed, names)!r}?"
