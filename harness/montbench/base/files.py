"""Writing a file so that it is whole or absent, and so that an error names it."""

import contextlib
import hashlib
import json
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field


@contextlib.contextmanager
def naming(path: Path) -> Iterator[None]:
    """Makes an error name this path. A full disk's error names no file, and a draft's name means nothing to the
    user."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise OSError(error.errno, f"cannot write {path}: {error.strerror}") from None


def write_whole(path: Path, data: bytes, mode: int = 0o666) -> None:
    """The file is created with its mode, since some file systems refuse chmod."""
    draft = path.with_name(f".draft-{os.getpid()}")
    with naming(path):
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with open(draft, "wb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(path)
        finally:
            with contextlib.suppress(OSError):
                draft.unlink()


@contextlib.contextmanager
def scratch_folder(near: Path | None) -> Iterator[Path]:
    """Makes a hidden folder that does not last, in the nearest existing folder of `near`. Unlike /tmp, that can be
    reached from a cluster's other nodes, and programs can be loaded from it. If it is read-only, /tmp must do."""
    parent = None
    if near:
        parent = next(path for path in (near.absolute(), *near.absolute().parents) if path.is_dir())
    if parent and not os.access(parent, os.W_OK):
        parent = None
    with tempfile.TemporaryDirectory(prefix=".montbench-", dir=parent) as folder:
        yield Path(folder)


def as_json(model: BaseModel) -> bytes:
    """Unlike pydantic's own JSON, Python's keeps a path whose name is not valid UTF-8."""
    return json.dumps(model.model_dump(mode="json", by_alias=True, exclude_none=True), indent=1).encode() + b"\n"


def sha256_of(path: Path) -> str:
    """Returns nothing if there is no such file."""
    return hashlib.sha256(path.read_bytes()).hexdigest() if path.is_file() else ""


class Stored(BaseModel, populate_by_name=True):
    """This is the base of every JSON file in a run folder."""

    schema_number: Literal[1] = Field(default=1, alias="schema")
