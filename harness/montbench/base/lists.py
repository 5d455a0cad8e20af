"""Grouping items by a key."""

from collections.abc import Callable, Iterable
from typing import TypeVar

T = TypeVar("T")
Key = TypeVar("Key")


def grouped(items: Iterable[T], key: Callable[[T], Key]) -> dict[Key, list[T]]:
    """The groups, and the items in each, keep their order."""
    groups: dict[Key, list[T]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups


def first_of_each(items: Iterable[T], key: Callable[[T], object]) -> list[T]:
    return [group[0] for group in grouped(items, key).values()]
