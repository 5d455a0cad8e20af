"""Builds the binaries that a spec needs: in the checkout, or in a cache when montbench is installed."""

import contextlib
import hashlib
import os
import shutil
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from filelock import FileLock

from montbench import __version__
from montbench.base.console import err
from montbench.base.errors import MontbenchError, UsageError
from montbench.base.files import sha256_of, write_whole
from montbench.base.process import Runner
from montbench.base.resources import INSTALLED, ROOT
from montbench.base.revision import Revision
from montbench.machine import cache
from montbench.machine.toolchain import make_variables
from montbench.spec.tables import Toolchain
from montbench.vocabulary.settings import BuildVariant

BINARY_NAMES = ("omp_pfios", "mpi_pshs", "peers")
_NOTES = ("mpicc.path", "revision")  # which the build leaves beside bin/
_STEER_MAKE = ("MAKEFLAGS", "MFLAGS", "GNUMAKEFLAGS", "MAKEFILES", "CHECKED", "ONLY")


@dataclass(frozen=True)
class Binaries:
    """A build folder has the usual variant in bin/, and the others under variants/."""

    folder: Path
    toolchains: Mapping[str, Toolchain] = field(default_factory=dict)

    def folder_of(self, variant: BuildVariant) -> Path:
        if not variant.toolchain:
            return self.folder if variant == BuildVariant() else self.folder / "variants" / variant.name
        # Two specs may mean different things by one name.
        meaning = self.toolchains[variant.toolchain].model_dump_json(exclude={"launcher"})
        return self.folder / "variants" / f"{variant.name}-{hashlib.sha256(meaning.encode()).hexdigest()[:8]}"

    def path(self, name: str, variant: BuildVariant) -> Path:
        return self.folder_of(variant) / "bin" / name

    def has(self, name: str, variant: BuildVariant) -> bool:
        return self.path(name, variant).exists()

    def revision(self, variant: BuildVariant) -> Revision:
        note = self.folder_of(variant) / "revision"
        return Revision.parse(note.read_text()) if note.exists() else Revision()

    def hashes(self, variant: BuildVariant) -> dict[str, str]:
        paths = [self.path(name, variant) for name in BINARY_NAMES]
        return {path.name: sha256_of(path) for path in paths if path.exists()}

    def copy_to(self, folder: Path, variants: Iterable[BuildVariant]) -> None:
        names = [*(f"bin/{name}" for name in BINARY_NAMES), *_NOTES]
        for path in (self.folder_of(variant) / name for variant in variants for name in names):
            if path.exists():
                write_whole(folder / path.relative_to(self.folder), path.read_bytes(), path.stat().st_mode & 0o777)


def has_simgrid() -> bool:
    return bool(shutil.which("smpicc") and shutil.which("smpirun"))


def prebuilt(folder: Path, variants: Iterable[BuildVariant], toolchains: Mapping[str, Toolchain]) -> Binaries:
    binaries = Binaries(folder.absolute(), toolchains)
    for variant in variants:
        if not binaries.path(variant.main_binary, variant).exists():
            raise MontbenchError(
                f"{binaries.path(variant.main_binary, variant)} is missing. Run 'montbench build SPEC' first"
            )
    return binaries


def build(variants: Iterable[BuildVariant], toolchains: Mapping[str, Toolchain]) -> Binaries:
    variants = list(variants)
    # Compute nodes often lack the compiler or MPI's headers, and building there would lose binaries.
    if "SLURM_JOB_ID" in os.environ or not shutil.which("make"):
        with contextlib.suppress(MontbenchError):
            return _last_build(variants, toolchains)
    # A mistake in any toolchain shows before the first build starts.
    variables = {v: make_variables(v.toolchain, toolchains[v.toolchain]) if v.toolchain else {} for v in variants}
    top = cache.cached_sources() if INSTALLED else ROOT
    if not os.access(top, os.W_OK):
        return _last_build(variants, toolchains)
    binaries = Binaries(top / "build", toolchains)
    binaries.folder.mkdir(exist_ok=True)
    with FileLock(binaries.folder / ".lock"):
        for variant in variants:
            _make(binaries, variant, variables[variant])
    if INSTALLED:
        cache.remember(top)
    return binaries


def _make(binaries: Binaries, variant: BuildVariant, variables: Mapping[str, str]) -> None:
    top = binaries.folder.parent
    whose = f" for toolchain {variant.toolchain}" if variant.toolchain else ""
    if variant.simulated:
        whose = " for SimGrid"
    if not binaries.has(variant.main_binary, variant):
        err.print(f"Building the binaries with {variant.word}-bit words and {variant.opt}{whose}")
    settings = {
        "BUILD": binaries.folder_of(variant).relative_to(top),
        "TOOLCHAIN": "build/toolchain.mk",
        "WORD": variant.word,
        "OPT": variant.opt,
        "version": __version__,
        **variables,
    }
    if variant.simulated:
        settings |= {"CC": "smpicc", "MPICC": "smpicc", "ASSEMBLER": "cc", "HWLOC": "no", "ONLY": "mpi_pshs"}
    jobs = min(len(os.sched_getaffinity(0)), 8)
    command = ["make", f"-j{jobs}", "-f", "setup/binaries.mk", *(f"{key}={value}" for key, value in settings.items())]
    if not shutil.which("make"):
        raise MontbenchError("make is not installed, and the binaries are not built yet")
    environment = {name: value for name, value in os.environ.items() if name not in _STEER_MAKE}
    with Runner() as runner:
        done = runner.run(command, environment, folder=top)
    if done.problem and variant.toolchain:
        raise UsageError(f"the binaries did not build{whose}:\n{done.errors[-2000:]}")
    if done.problem:
        raise MontbenchError(f"the binaries did not build. 'montbench doctor' may say why:\n{done.errors[-2000:]}")


def _last_build(variants: list[BuildVariant], toolchains: Mapping[str, Toolchain]) -> Binaries:
    return prebuilt((cache.remembered() if INSTALLED else ROOT) / "build", variants, toolchains)
