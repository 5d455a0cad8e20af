"""A file that the user names, by --csv or --out. A command replaces only a file with one of its own suffixes, and never
a part of a run."""

from collections.abc import Sequence
from pathlib import Path

from montbench.base.errors import UsageError
from montbench.base.files import naming, write_whole
from montbench.store.outputs import DATA, LIST_NAME, Outputs


def _is_stream(path: Path) -> bool:
    """A stream is a pipe, a device, or a file that the shell has opened, such as /dev/stdout."""
    opened = (descriptor for descriptor in Path("/proc/self/fd").iterdir() if descriptor.exists())
    return path.exists() and (not path.is_file() or any(map(path.samefile, opened)))


def _is_part_of_a_run(path: Path) -> bool:
    for folder in path.parents:
        if (folder / "plan.json").exists() or (folder / LIST_NAME).exists():
            name = path.relative_to(folder)
            if name.parts[0] in DATA or str(name) in Outputs(folder).listed():
                return True
    return False


def check_output(flag: str, path: Path, suffixes: Sequence[str]) -> None:
    real = path.resolve()
    if _is_part_of_a_run(real):
        raise UsageError(f"{flag}: {path} is a part of a run or its report, and would be lost")
    if real.is_file() and not _is_stream(path) and real.suffix.lower() not in suffixes:
        raise UsageError(f"{flag}: {real} would be lost. Only a file ending in {' or '.join(suffixes)} is replaced")


def format_of(path: Path, formats: Sequence[str]) -> str:
    """Checks the file of an --out whose ending chooses its format, and returns that format."""
    chosen = path.suffix[1:].lower()
    if chosen not in formats:
        raise UsageError(f"--out: {path} must end in one of .{', .'.join(formats)}")
    check_output("--out", path, [f".{name}" for name in formats])
    return chosen


def write_output(path: Path, data: bytes) -> None:
    """A stream is written at its end."""
    if _is_stream(path):
        with naming(path), path.open("ab") as file:
            file.write(data)
    else:
        write_whole(path.resolve(), data)
