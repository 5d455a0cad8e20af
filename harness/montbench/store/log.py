"""launches.jsonl and parameters.jsonl: a line for each point of a launch, synced before the next starts."""

import contextlib
import json
import os
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from montbench.base.errors import MontbenchError, UsageError
from montbench.vocabulary.engines import OwnEngines
from montbench.vocabulary.point import Point
from montbench.vocabulary.records import Launch

MALFORMED = (ValueError, LookupError, TypeError, AttributeError, ArithmeticError)
"""Reading or migrating damaged JSON may raise these."""


def check_schema(text: bytes, path: Path) -> None:
    schema = re.search(rb'"schema":\s*(\d+)', text[:200])
    if schema and int(schema[1]) > 1:
        raise UsageError(f"{path} has schema {int(schema[1])}, from a later montbench. Upgrade to read it")


@dataclass(frozen=True)
class Logged:
    launches: list[Launch]
    """Each turn has one line here."""
    damaged_lines: list[int]
    """A torn last line is not among them."""
    retried: int


def read_log(path: Path, migrate: Callable[[Any, int], object], own_engines: OwnEngines | None = None) -> Logged:
    """A later line takes the place of one that failed. A wrong answer takes the place of any."""
    launches: dict[object, Launch] = {}
    points: dict[Point, Point] = {}
    damaged, retried = [], 0
    with contextlib.suppress(FileNotFoundError), path.open("rb") as lines:
        for number, line in enumerate(lines, start=1):
            try:
                stored = migrate(json.loads(line), number)
                if stored is None:
                    continue
                launch = Launch.model_validate(stored, context=own_engines)
            except MALFORMED:
                check_schema(line, path)
                if line.strip() and line.endswith(b"\n"):
                    damaged.append(number)
                continue
            launch.point = points.setdefault(launch.point, launch.point)  # one copy, for all its launches
            turn = launch.point, launch.round, launch.profiled
            earlier = launches.setdefault(turn, launch)
            if earlier is not launch and earlier.status == "failed":
                launches[turn] = launch
                retried += 1
            elif launch.status == "wrong":
                launches[turn] = launch
    return Logged(list(launches.values()), damaged, retried)


class LaunchLog:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._file = path.open("a+b", buffering=0)
        self._mend_last_line()

    def _mend_last_line(self) -> None:
        """A crash or a full disk may have cut the last line short."""
        data = self._path.read_bytes()
        end_of_whole_lines = data.rfind(b"\n") + 1
        if end_of_whole_lines == len(data):
            return
        try:
            json.loads(data[end_of_whole_lines:])
        except ValueError:
            self._file.truncate(end_of_whole_lines)
        else:
            self._file.write(b"\n")

    def append(self, lines: Iterable[Mapping[str, object]]) -> None:
        data = "".join(json.dumps(line) + "\n" for line in lines).encode()
        try:
            while data:
                data = data[self._file.write(data) :]
            os.fsync(self._file.fileno())
        except OSError as error:
            raise MontbenchError(
                f"cannot write {self._path}: {error.strerror}. Every earlier launch is kept. "
                "Make room, and run again with the same --out"
            ) from None

    def close(self) -> None:
        self._file.close()
