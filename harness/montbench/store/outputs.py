"""The files that montbench derives: tables, figures and the report. outputs.json lists those that it has written, with
their hashes, and it replaces or deletes no others."""

import contextlib
import fcntl
import hashlib
import itertools
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from pydantic import ValidationError

from montbench.base.console import warn
from montbench.base.errors import UsageError
from montbench.base.files import Stored, naming, write_whole
from montbench.store.migrate import outputs_of_earlier_release

LIST_NAME = "outputs.json"
DERIVED = ("summary.csv", "launches.csv", "findings.json", "report.html", "figures", "tables")
DATA = (
    *("spec.toml", "machine.json", "plan.json", "goal.json", "launches.jsonl", "parameters.jsonl", "command.json"),
    *("jobs.json", "job.sbatch", "engines.json", "engines", "prebuilt", "platforms", LIST_NAME, ".lock"),
)
_KEY_HEADING = re.compile(rb"-----BEGIN [A-Z ]*KEY")


class _Written(Stored):
    files: dict[str, list[str]]
    """The SHA-256 of each, or both while it is being replaced."""


def _hash_of(path: Path) -> str:
    with naming(path):
        return hashlib.sha256(path.read_bytes()).hexdigest() if path.exists() else ""


class Outputs:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def listed(self) -> dict[str, list[str]] | None:
        try:
            files = _Written.model_validate_json((self._folder / LIST_NAME).read_bytes()).files
        except (OSError, ValidationError):
            return None
        return {name: hashes for name, hashes in files.items() if not {"..", "/"} & set(Path(name).parts)}

    def written(self) -> dict[str, list[str]]:
        if (files := self.listed()) is not None:
            return files
        return {str(x.relative_to(self._folder)): [_hash_of(x)] for x in outputs_of_earlier_release(self._folder)}

    def _write_list(self, files: dict[str, list[str]]) -> None:
        if files != self.listed():
            text = _Written(files=files).model_dump_json(indent=1, by_alias=True)
            write_whole(self._folder / LIST_NAME, f"{text}\n".encode())

    def claim(self) -> None:
        """Marks the folder as montbench's."""
        self._write_list(self.written())

    @contextlib.contextmanager
    def _alone(self) -> Iterator[None]:
        """`report` may be run beside a run."""
        with naming(self._folder):
            self._folder.mkdir(parents=True, exist_ok=True)
        descriptor = os.open(self._folder, os.O_RDONLY)
        try:
            with contextlib.suppress(OSError):  # some cluster file systems have no locks
                fcntl.flock(descriptor, fcntl.LOCK_EX)
            yield
        finally:
            os.close(descriptor)

    def _set_aside(self, path: Path) -> None:
        names = (path.with_name(f"{path.stem}.edited{f'-{i}' * (i > 1)}{path.suffix}") for i in itertools.count(1))
        path.rename(kept := next(name for name in names if not os.path.lexists(name)))
        warn(f"{path} was changed by hand, and is kept as {kept.name}")

    def _become(self, drafts: dict[str, Path], is_complete: bool) -> None:
        old, new = self.written(), {name: _hash_of(path) for name, path in drafts.items()}
        found = {name: _hash_of(self._folder / name) for name in old | new if os.path.lexists(self._folder / name)}
        theirs = [name for name in found if name not in old and found[name] != new[name]]
        theirs += [LIST_NAME] * (self.listed() is None and not old and (self._folder / LIST_NAME).exists())
        if theirs:
            raise UsageError(f"montbench did not write {self._folder / theirs[0]}, and will not replace it. Move it")
        changed = [name for name in new if found.get(name) != new[name]]
        if not changed and not is_complete:
            return
        self._write_list(old | {name: [*old.get(name, []), new[name]] for name in changed})
        for name in (name for name in old if name in found and found[name] != new.get(name)):
            if found[name] not in old[name]:
                self._set_aside(self._folder / name)
            elif name not in new:
                (self._folder / name).unlink()
        for name in changed:
            write_whole(self._folder / name, drafts[name].read_bytes())
        self._write_list({name: [digest] for name, digest in new.items()})

    def replace_by(self, draft: Path, is_complete: bool = True) -> None:
        """A draft that is not complete lacks the figures. The old ones then stay only if nothing has changed."""
        with self._alone():
            self._become({str(x.relative_to(draft)): x for x in sorted(draft.rglob("*")) if x.is_file()}, is_complete)

    def remove(self) -> None:
        with self._alone():
            self._become({}, is_complete=True)


def _why_it_must_stay(path: Path, inputs: Iterable[Path]) -> str:
    real = path.resolve()
    for folder in real.parents:
        name = real.relative_to(folder)
        if not any((folder / mark).exists() for mark in ("plan.json", LIST_NAME)):
            continue
        if name.parts[0] in DATA:
            return "a run's data"
        if str(name) in Outputs(folder).written():
            return "a part of a report"
    if not real.is_file():
        return ""
    if any(each.exists() and real.samefile(each) for each in inputs):
        return "an input"
    with real.open("rb") as file:
        return "a key" * bool(_KEY_HEADING.search(file.read(1 << 20)))


def check_output(flag: str, path: Path, inputs: Iterable[Path] = ()) -> None:
    """For a file that the user has named."""
    if reason := _why_it_must_stay(path, inputs):
        raise UsageError(f"{flag}: {path} is {reason}, and would be lost")


def write_output(path: Path, data: bytes) -> None:
    """A pipe, or a file that the shell has opened such as /dev/stdout, is written at its end."""
    opened = (each for each in Path("/proc/self/fd").iterdir() if each.exists())
    if path.exists() and (not path.is_file() or any(map(path.samefile, opened))):
        with naming(path), path.open("ab") as file:
            file.write(data)
    else:
        write_whole(path.resolve(), data)
