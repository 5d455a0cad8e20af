"""From a spec's toolchain to the variables that make builds it with."""

import os
import re
import shlex
import shutil
import string
from collections.abc import Iterator
from pathlib import Path

from montbench.base.errors import UsageError
from montbench.spec.tables import Toolchain, level_in

_PATH_FLAGS = ("-I", "-isystem", "-L")


def expanded(text: str, where: str) -> list[str]:
    """Returns the words of a spec's text, with $VARIABLE and ~ filled in. No shell sees them."""
    words = []
    for word in shlex.split(text):
        template = string.Template(re.sub(r"^(-[IL])?~(?=/)", r"\1${HOME}", word))
        for name in re.findall(r"\$\{?([A-Za-z_]\w*)", template.template):
            if name not in os.environ and name != "ORIGIN":  # that one is the linker's
                raise UsageError(f"{where}: the variable {name} is not set. Load the module that sets it")
        filled = template.safe_substitute(os.environ)
        # A variable by itself may hold several flags.
        words += filled.split() if re.fullmatch(r"\$\{?\w+\}?", word) and filled.startswith("-") else [filled]
    return list(filter(None, words))


def paths_in(flags: list[str]) -> Iterator[tuple[str, str]]:
    """Yields each flag that names a folder, with that folder."""
    for flag, following in zip(flags, [*flags[1:], ""], strict=False):
        for kind in _PATH_FLAGS:
            if flag.startswith(kind):
                yield kind, flag.removeprefix(kind) or following


def run_paths(flags: list[str], folder: Path = Path()) -> list[str]:
    """Returns the flags that make a library load from where it was linked, whatever LD_LIBRARY_PATH says."""
    folders = [str((folder / path).absolute()) for kind, path in paths_in(flags) if kind == "-L"]
    options = [option for path in folders for option in ("-rpath", path, "--disable-new-dtags")]
    return [word for option in options for word in ("-Xlinker", option)]


def _refuse_relative(path: str, where: str) -> None:
    if not Path(path).is_absolute():
        raise UsageError(
            f"{where}: {path!r} must be a full path, since a run is resumed from elsewhere. Try $PWD/{path}"
        )


def _program(text: str, where: str) -> list[str]:
    words = expanded(text, where)
    if words and "/" in words[0]:
        _refuse_relative(words[0], where)
    if text and not (words and shutil.which(words[0])):
        raise UsageError(f"{where}: there is no program {''.join(words[:1])!r}. Install it, or load its module")
    if shlex.join(words) != " ".join(words):
        raise UsageError(f"{where}: MPI's wrappers cannot take spaces, quotes or the like within {shlex.join(words)}")
    return words


def _flags(text: str, where: str) -> list[str]:
    words = expanded(text, where)
    for _, path in paths_in(words):
        _refuse_relative(path, where)
        if not Path(path).is_dir():
            raise UsageError(f"{where}: there is no folder {path}")
    return words


def make_variables(name: str, toolchain: Toolchain) -> dict[str, str]:
    """The toolchain's flags come after any that the shell exports."""
    cc, mpicc = (_program(getattr(toolchain, key), f"toolchain {name}, {key}") for key in ("cc", "mpicc"))
    cflags, ldflags = (_flags(getattr(toolchain, key), f"toolchain {name}, {key}") for key in ("cflags", "ldflags"))
    try:
        level = level_in([*cc, *cflags])
        if level != toolchain.level:
            raise ValueError(f"a variable holds {level}. Write the level in the spec, so that the results can name it")
    except ValueError as error:
        raise UsageError(f"toolchain {name}: {error}") from None
    # The probes for GMP and the like read only CPPFLAGS and LDFLAGS.
    includes = [word for pair in paths_in(cflags) if pair[0] != "-L" for word in pair]
    flags = {"CPPFLAGS": includes, "CFLAGS": cflags, "LDFLAGS": [*ldflags, *run_paths(ldflags)]}
    variables = {"CC": " ".join(cc), "MPICC": " ".join(mpicc)}
    for key, words in flags.items():
        variables[key] = f"{os.environ.get(key, '')} {shlex.join(words).replace('$', '$$')}".strip()
    return {key: value for key, value in variables.items() if value}
