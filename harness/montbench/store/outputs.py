"""The files that montbench derives in a folder: tables, figures, the report and the job script.

outputs.json lists the hash of each. montbench deletes or replaces only a file whose hash it listed. Anything else in
its way is moved aside, and named."""

import contextlib
import hashlib
import itertools
import json
import os
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

from montbench.base.console import warn
from montbench.base.files import Stored, as_json, sha256_of, write_whole

LIST_NAME = "outputs.json"
DATA = (
    *("spec.toml", "machine.json", "plan.json", "goal.json", "launches.jsonl", "parameters.jsonl", "command.json"),
    *("jobs.json", "engines.json", "engines", "prebuilt", "platforms", LIST_NAME, ".lock", ".records"),
)
_JOB_SCRIPT = "job.sbatch"

Hashes = dict[str, list[str]]
"""Each file has its SHA-256, by its path within the folder. It has two while it is being replaced."""


class _List(Stored):
    files: Hashes


class Outputs:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._moved: list[str] = []

    def _read_list(self) -> Hashes | None:
        try:
            files = _List.model_validate(json.loads((self._folder / LIST_NAME).read_bytes())).files
        except (OSError, ValueError):
            return None
        return {name: hashes for name, hashes in files.items() if not {"..", "/"} & set(Path(name).parts)}

    def has_list(self) -> bool:
        return self._read_list() is not None

    def listed(self) -> Hashes:
        return self._read_list() or {}

    def _write_list(self, files: Hashes) -> None:
        stored = self._read_list()
        if stored is None and os.path.lexists(self._folder / LIST_NAME):
            self._move_aside(LIST_NAME)
        if files != stored:
            write_whole(self._folder / LIST_NAME, as_json(_List(files=files)))

    @contextlib.contextmanager
    def _changing(self) -> Iterator[None]:
        """Afterwards, this names all that was moved aside."""
        try:
            yield
        finally:
            if self._moved:
                lines = "".join(f"\n  {line}" for line in self._moved)
                warn(f"montbench has no record of writing these in {self._folder}, and has moved them aside:{lines}")
                self._moved.clear()

    def _move_aside(self, name: str) -> None:
        path = self._folder / name
        for number in itertools.count(1):
            mark = "edited" if number == 1 else f"edited-{number}"
            kept = path.with_name(f"{path.stem}.{mark}{path.suffix}")
            if not os.path.lexists(kept):
                break
        path.rename(kept)
        self._moved.append(f"{name} is now {kept.name}")

    def _hash_of(self, name: str) -> str:
        """Returns nothing unless a plain file that can be read is there."""
        path = self._folder / name
        return sha256_of(path) if not path.is_symlink() and os.access(path, os.R_OK) else ""

    def _make_way(self, name: str, listed: Hashes) -> None:
        for parent in reversed(Path(name).parents):
            if os.path.lexists(self._folder / parent) and not (self._folder / parent).is_dir():
                self._move_aside(str(parent))
        if os.path.lexists(self._folder / name) and self._hash_of(name) not in listed.get(name, []):
            self._move_aside(name)

    def _update(self, contents: Mapping[str, bytes], outdated: Collection[str] = ()) -> None:
        """Writes those contents, and removes the outdated files that they do not replace."""
        listed = self.listed()
        new = {name: hashlib.sha256(data).hexdigest() for name, data in contents.items()}
        changed = [name for name in new if self._hash_of(name) != new[name]]
        removed = [name for name in outdated if name not in new]
        # A kill may leave either version of a file, so both are listed until all are written.
        self._write_list(listed | {name: [*listed.get(name, []), new[name]] for name in changed})
        for name in removed:
            if os.path.lexists(self._folder / name):
                self._make_way(name, listed)
                (self._folder / name).unlink(missing_ok=True)
        for name in changed:
            self._make_way(name, listed)
            write_whole(self._folder / name, contents[name])
        kept = {name: hashes for name, hashes in listed.items() if name not in removed}
        self._write_list(kept | {name: [digest] for name, digest in new.items()})

    def _report_files(self) -> set[str]:
        """Returns the files that new results outdate. An old report must never stay beside a new summary."""
        return (self.listed().keys() - {_JOB_SCRIPT}) | {"report.html"}

    def claim(self) -> None:
        """Marks the folder as montbench's."""
        with self._changing():
            self._update({})

    def put(self, name: str, data: bytes) -> None:
        with self._changing():
            self._update({name: data})

    def replace_by(self, draft: Path, is_complete: bool = True) -> None:
        """A draft that is not complete lacks the figures. The old ones then stay only if nothing has changed."""
        files = {str(path.relative_to(draft)): path for path in sorted(draft.rglob("*")) if path.is_file()}
        with self._changing():
            if is_complete or any(self._hash_of(name) != sha256_of(path) for name, path in files.items()):
                self._update({name: path.read_bytes() for name, path in files.items()}, self._report_files())

    def remove(self) -> None:
        with self._changing():
            self._update({}, self._report_files())
