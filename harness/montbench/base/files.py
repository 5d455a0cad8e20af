"""Writing a file so that it is whole or absent, and so that an error names it."""

import contextlib
import hashlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field


@contextlib.contextmanager
def naming(path: Path) -> Iterator[None]:
    """A full disk's error names no file, and a draft's name means nothing to the user."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise OSError(error.errno, f"cannot write {path}: {error.strerror}") from None


def write_whole(path: Path, data: bytes) -> None:
    draft = path.with_name(f".draft-{os.getpid()}")
    with naming(path):
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with draft.open("wb") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(path)
        finally:
            with contextlib.suppress(OSError):
                draft.unlink()


def sha256_of(path: Path) -> str:
    """Empty if there is no such file."""
    return hashlib.sha256(path.read_bytes()).hexdigest() if path.is_file() else ""


class Stored(BaseModel, populate_by_name=True):
    """A JSON file of a run folder."""

    schema_number: Literal[1] = Field(default=1, alias="schema")
