"""The own engines of a run folder: their sources and compiled files under engines/, and engines.json.

They are compiled once, before the first launch.
"""

import contextlib
import hashlib
import os
from collections.abc import Iterator
from pathlib import Path

from pydantic import BaseModel, Field

from montbench.base.console import warn
from montbench.base.errors import UsageError
from montbench.base.files import Stored, scratch_folder, sha256_of, write_whole
from montbench.base.process import Runner
from montbench.machine.build import Binaries
from montbench.machine.description import OwnEngineRecord
from montbench.machine.own_engine import Source, compile_engine, files_of, inspect_engine, refuse_shadowed_library
from montbench.machine.site import describe
from montbench.plan.needs import builds_of_engine, refuse_unfit_engine
from montbench.spec.load import SpecFile
from montbench.store.folder import RunFolder
from montbench.vocabulary.engines import SEQ, Declared
from montbench.vocabulary.settings import BuildVariant

_NAME = "engines.json"


class KeptEngine(BaseModel):
    home: str
    """Its sources were here."""
    sources: dict[str, str] = Field(min_length=1)
    """Each source has its SHA-256, by its path from there. The main one is first."""
    commands: dict[str, str]
    compiled: dict[str, str]
    """This and the commands have an entry for each build."""
    declared: Declared | None = None

    def home_in(self, folder: Path, name: str) -> Path:
        """Returns where the copies of its sources are. That is deep enough that a path with .. stays inside."""
        depth = max(Path(path).parts.count("..") for path in self.sources)
        return folder.joinpath("engines", name, "source", *["below"] * depth)


class KeptEngines(Stored):
    engines: dict[str, KeptEngine] = Field(default={})


def compiled_path(folder: Path, name: str, variant: BuildVariant) -> Path:
    return folder / "engines" / name / f"{variant.real.name}.so"


def _kept_in(folder: RunFolder) -> dict[str, KeptEngine]:
    return folder.read_model(_NAME, KeptEngines).engines if (folder.path / _NAME).exists() else {}


def as_declared(given: SpecFile, folder: RunFolder) -> SpecFile:
    """Returns the spec with what the engines in a run folder or a draft have declared."""
    return given.knowing({name: kept.declared for name, kept in _kept_in(folder).items()})


def sources_of(given: SpecFile) -> list[Source]:
    """A run folder's own spec means the copies in that folder."""
    kept = _kept_in(RunFolder(given.folder)) if given.name == "spec" else {}
    sources = []
    for name in given.spec.own_engines:
        table = given.spec.engine[name]
        home, main = given.folder, Path(os.path.expanduser(table.source))  # noqa: PTH111, which fails on an unknown user
        if name in kept and kept[name].home != str(given.folder):
            home, main = kept[name].home_in(given.folder, name), Path(next(iter(kept[name].sources)))
        elif main.is_absolute():
            home, main = main.parent, Path(main.name)
        sources.append(Source(name, home, str(main), table.libs))
    return sources


def _changed(kept: KeptEngine, home: Path) -> list[Path]:
    return [home / path for path, digest in kept.sources.items() if sha256_of(home / path) != digest]


def engine_changes(folder: RunFolder, given: SpecFile) -> Iterator[str]:
    """Yields whatever differs from what the folder's launches ran."""
    engines = _kept_in(folder)
    for source in sources_of(given):
        name, kept = source.name, engines.get(source.name)
        if not kept:
            raise UsageError(f"{folder.path / _NAME} is missing or damaged: it lacks the engine {name}")
        changed = _changed(kept, source.home) or _changed(kept, kept.home_in(folder.path, name))
        for variant in builds_of_engine(given.spec, name):
            path = compiled_path(folder.path, name, variant)
            if sha256_of(path) != kept.compiled.get(variant.name):
                changed.append(path)
        yield from (f"engine {name}: {path} {'has changed' if path.exists() else 'is gone'}" for path in changed)
        edited = [path for path in _changed(kept, Path(kept.home)) if path.exists()]
        if edited and not changed:
            warn(f"{edited[0]} has changed since. This run goes on with the copy in its folder")


def _compile_into(draft: Path, runner: Runner, given: SpecFile, binaries: Binaries, source: Source) -> KeptEngine:
    name, commands, compiled = source.name, {}, {}
    files: dict[str, bytes] = {}
    declared = None
    for variant in builds_of_engine(given.spec, name):
        compiler = describe(runner, binaries, SEQ.binary, variant).engine_compiler
        path = compiled_path(draft, name, variant)
        path.parent.mkdir(parents=True, exist_ok=True)
        commands[variant.name] = compile_engine(runner, source, compiler, path)
        compiled[variant.name] = sha256_of(path)
        for file in files_of(runner, source, compiler, path.parent):
            files.setdefault(file, (source.home / file).read_bytes())
        loaded = inspect_engine(runner, binaries.path(SEQ.binary, variant), name, path)
        if loaded and loaded.engine:
            declared = loaded.engine
            refuse_unfit_engine(given.spec, name, declared)
            refuse_shadowed_library(source, loaded.library_files)
    digests = {file: hashlib.sha256(data).hexdigest() for file, data in files.items()}
    kept = KeptEngine(home=str(source.home), sources=digests, commands=commands, compiled=compiled, declared=declared)
    for file, data in files.items():
        write_whole(kept.home_in(draft, name) / file, data)
    return kept


@contextlib.contextmanager
def drafted(runner: Runner, given: SpecFile, binaries: Binaries, near: Path) -> Iterator[RunFolder]:
    """Compiles the spec's own engines aside, so that a mistake leaves no run folder behind."""
    with scratch_folder(near) as draft:
        engines = {source.name: _compile_into(draft, runner, given, binaries, source) for source in sources_of(given)}
        if engines:
            RunFolder(draft).write_model(_NAME, KeptEngines(engines=engines))
        yield RunFolder(draft)


def keep(folder: RunFolder, draft: RunFolder) -> None:
    """Copies the drafted engines into the run folder, in the place of any that an earlier try left."""
    for path in [*(draft.path / "engines").rglob("*"), draft.path / _NAME]:
        if path.is_file():
            write_whole(folder.path / path.relative_to(draft.path), path.read_bytes())


def engine_records(
    runner: Runner, given: SpecFile, binaries: Binaries, folder: RunFolder
) -> dict[str, OwnEngineRecord]:
    """Describes the folder's engines, with the libraries that they load here and now."""
    records = {}
    for name, kept in _kept_in(folder).items():
        brought: set[str] = set()
        for variant in builds_of_engine(given.spec, name):
            path = compiled_path(folder.path, name, variant)
            loaded = inspect_engine(runner, binaries.path(SEQ.binary, variant), name, path)
            if loaded:
                usual = describe(runner, binaries, SEQ.binary, variant).library_files
                brought |= set(loaded.library_files) - {str(path.resolve()), *usual}
        libraries = {path: sha256_of(Path(path)) for path in sorted(brought)}
        records[name] = OwnEngineRecord(
            sources=kept.sources, commands=kept.commands, library_files=libraries, declared=kept.declared
        )
    return records
