"""Where an installed montbench builds: the package's own folder may be read-only, or shared by several MPIs."""

import hashlib
import os
import shutil
from pathlib import Path

from montbench import __version__
from montbench.base.process import ask
from montbench.base.resources import C_FOLDERS, ROOT


def _source_files() -> list[Path]:
    return sorted(
        path for folder in C_FOLDERS for path in (ROOT / folder).rglob("*") if path.is_file() and path.suffix != ".pyc"
    )


def _source_digest() -> str:
    digest = hashlib.sha256(__version__.encode())
    for path in _source_files():
        digest.update(bytes(path.relative_to(ROOT)) + path.read_bytes())
    return digest.hexdigest()[:12]


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").absolute() / "montbench"


def _last_pointer() -> Path:
    return cache_folder() / f"{_source_digest()}.last"


def cached_sources() -> Path:
    """Returns a copy of the sources, in a folder named after them, the compiler, the MPI and the flags."""
    questions = (
        "${CC:-cc} --version; ${CC:-cc} -dumpmachine; command -v ${MPICC:-mpicc}; ${MPICC:-mpicc} -show; "
        'echo "$CFLAGS|$CPPFLAGS|$LDFLAGS|$HWLOC"'
    )
    toolchain = ask(["sh", "-c", questions], 120).encode()
    top = cache_folder() / f"{_source_digest()}-{hashlib.sha256(toolchain).hexdigest()[:12]}"
    if not top.exists():
        draft = top.with_suffix(f".{os.getpid()}")
        for path in _source_files():
            copy = draft / path.relative_to(ROOT)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, copy)
        try:
            draft.rename(top)
        except OSError:  # another run got there first
            shutil.rmtree(draft)
    return top


def remember(top: Path) -> None:
    _last_pointer().write_text(top.name)


def remembered() -> Path:
    """Returns the folder of the last build. A compute node may lack the compiler that names it."""
    pointer = _last_pointer()
    return cache_folder() / (pointer.read_text() if pointer.exists() else "none")
