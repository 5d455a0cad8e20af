"""Compiles a user's own engine into a file that the binaries can load, and asks them what it is."""

import json
import os
import re
import shlex
from pathlib import Path
from typing import NamedTuple

from montbench.base.console import err
from montbench.base.errors import UsageError
from montbench.base.process import Outcome, Runner, scratch_record_file
from montbench.base.resources import OWN_ENGINES, ROOT
from montbench.machine.description import Description, descriptions_in
from montbench.machine.launcher import PROBE_SECONDS
from montbench.machine.site import unbound_environment
from montbench.machine.toolchain import expanded, paths_in, run_paths

_COMPILE_SECONDS = 600
_MOST_MESSAGE_LINES = 30
_BAD_INPUT = 2
_DEPS = ROOT / ".deps"  # where `make` puts libraries without root
# Its own functions bind to each other, even one that shares its name with one of libc's.
_AS_PLUGIN = ("-fPIC", "-fno-semantic-interposition", "-D_GNU_SOURCE", "-Wall", "-Werror=implicit-function-declaration")
_SHARED_LIBRARY = re.compile(r"[^-].*\.so(\.\d+)*")
_WHOLE_PROGRAM_SANITIZER = re.compile(r"-fsanitize=\S*(address|thread|memory|leak)")
_LINKING = ("-shared", "-Wl,-Bsymbolic", "-lm")


class Source(NamedTuple):
    name: str
    home: Path
    """Its paths start from this folder."""
    main: str
    libs: str

    @property
    def flags(self) -> list[str]:
        """A shared library that is named by its file gets its full path, since the engine is loaded from elsewhere."""
        words = expanded(self.libs, f"engine {self.name}, libs")
        return [str(self.home / word) if _SHARED_LIBRARY.fullmatch(word) else word for word in words]

    @property
    def library_files(self) -> list[Path]:
        return [Path(word) for word in self.flags if _SHARED_LIBRARY.fullmatch(word)]

    def check(self) -> None:
        if not (self.home / self.main).is_file():
            raise UsageError(f"engine {self.name}: there is no file {self.home / self.main}")
        _ = self.flags


def _input_words(source: Source, scratch: Path) -> list[str]:
    """Compilers cannot read UTF-16. They get a copy, whose messages name the original."""
    data = (source.home / source.main).read_bytes()
    encoding = json.detect_encoding(data)
    if encoding.startswith("utf-8"):
        return ["-x", "c", re.sub(r"^(?=[-@])", "./", source.main), "-x", "none"]
    text = f"#line 1 {json.dumps(source.main, ensure_ascii=False)}\n{data.decode(encoding, errors='replace')}"
    copy = scratch / "utf-8.c"
    copy.write_text(text, encoding="utf-8")
    return ["-iquote", str(Path(source.main).parent), str(copy)]


def _compile(runner: Runner, source: Source, compiler: str, words: list[str]) -> Outcome:
    """`compiler` is a shell's text, as it is for make."""
    flags = [f"-I{OWN_ENGINES}", f'-DMB_ENGINE_NAME="{source.name}"', *_AS_PLUGIN]
    if _DEPS.is_dir():
        flags += ["-idirafter", str(_DEPS / "include")]
    done = runner.run(["sh", "-c", f'{compiler} "$@"', "sh", *flags, *words], os.environ, _COMPILE_SECONDS, source.home)
    if done.problem:
        message = "\n".join(done.errors.splitlines()[:_MOST_MESSAGE_LINES]) or f"the compiler {done.problem}"
        raise UsageError(f"engine {source.name} did not compile, in {source.home}:\n{message}")
    return done


def compile_engine(runner: Runner, source: Source, compiler: str, out: Path) -> str:
    """Returns the command, for the record."""
    flags = source.flags
    if flags and _DEPS.is_dir():
        flags.append(f"-L{_DEPS / 'lib'}")
    sanitizer = _WHOLE_PROGRAM_SANITIZER.search(" ".join(flags))
    if sanitizer and not _WHOLE_PROGRAM_SANITIZER.search(compiler):
        raise UsageError(
            f"engine {source.name}, libs: {sanitizer[0]} works only in a whole program. Put it in a toolchain's cflags"
        )
    beside = [f"-L{path.parent}" for path in source.library_files]
    linking = [*flags, *run_paths([*flags, *beside], source.home), *_LINKING]
    if "-fsanitize" in compiler + " ".join(flags):  # a sanitizer's finding must end the launch to be seen
        linking.append("-fno-sanitize-recover=all")
    inputs = [*_input_words(source, out.parent), str(OWN_ENGINES / "plugin.c")]
    warnings = _compile(runner, source, compiler, [*inputs, "-o", str(out), *linking]).errors
    if warnings:
        err.print("\n".join(warnings.splitlines()[:_MOST_MESSAGE_LINES]))
    (out.parent / "utf-8.c").unlink(missing_ok=True)
    return f"{compiler} {shlex.join([*_AS_PLUGIN, source.main, *linking])}"


def files_of(runner: Runner, source: Source, compiler: str, scratch: Path) -> list[str]:
    """Returns its source, and the user's own headers and further sources, from its home. Libraries' are left out."""
    rules = _compile(runner, source, compiler, ["-MM", "-w", *_input_words(source, scratch), *source.flags]).output
    (scratch / "utf-8.c").unlink(missing_ok=True)
    files = [os.path.normpath(source.main)]
    for word in re.findall(r"(?:\\[ #]|\S)+", rules.replace("\\\n", " ")):
        path = Path(re.sub(r"\\([ #])|\$(\$)", r"\1\2", word))  # without make's escapes
        if path.is_relative_to(source.home):
            path = path.relative_to(source.home)
        file = source.home / path
        if not path.is_absolute() and file.is_file() and file.resolve() != OWN_ENGINES / "montbench_engine.h":
            files.append(os.path.normpath(path))
    return list(dict.fromkeys(files))


def inspect_engine(runner: Runner, binary: Path, name: str, compiled: Path) -> Description | None:
    """Returns None if the engine crashes as it loads, which is for its trial to report."""
    command = [str(binary), "machine", "--load", str(compiled)]
    with scratch_record_file() as records:
        done = runner.run(command, unbound_environment(), PROBE_SECONDS, records=records)
    if done.code == _BAD_INPUT:
        raise UsageError(f"engine {name}: {done.errors.strip().partition(': ')[2]}")
    return next(iter(descriptions_in(done.records)), None)


def refuse_shadowed_library(source: Source, loaded: list[str]) -> None:
    """A process has one library of each name, and the binaries bring libcrypto and hwloc."""
    flags = source.flags
    folders = [source.home / path for kind, path in paths_in(flags) if kind == "-L"]
    names = [flag[3:] if flag.startswith("-l:") else f"lib{flag[2:]}.so" for flag in flags if flag.startswith("-l")]
    files = source.library_files
    for name in names:
        candidates = [folder / name for folder in folders if (folder / name).exists()]
        files += candidates[:1]  # the linker takes the first
    for file in files:
        linked, library = file.resolve(), file.name.partition(".so")[0] + ".so"
        others = [path for path in loaded if Path(path).name.startswith(library)]
        if others and str(linked) not in others and _SHARED_LIBRARY.fullmatch(str(file)):
            raise UsageError(
                f"engine {source.name} is linked with {linked}, but {others[0]} is loaded first, and would be timed in "
                "its place. Name that library's folder in a toolchain's ldflags instead"
            )
