"""Builds the binaries that a spec needs: in the checkout, or in a cache when montbench is installed."""

import contextlib
import fcntl
import hashlib
import os
import shutil
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from montbench import __version__
from montbench.base.console import err
from montbench.base.errors import MontbenchError
from montbench.base.files import write_whole
from montbench.base.process import Runner
from montbench.base.resources import INSTALLED, ROOT
from montbench.machine import cache
from montbench.vocabulary.settings import BuildVariant

BINARY_NAMES = ("omp_pfios", "mpi_pshs", "peers")
_STEER_MAKE = ("MAKEFLAGS", "MFLAGS", "GNUMAKEFLAGS", "MAKEFILES", "CHECKED", "ONLY")


@dataclass(frozen=True)
class Binaries:
    """A build folder: the usual variant in bin/, and the others under variants/."""

    folder: Path

    def path(self, name: str, variant: BuildVariant) -> Path:
        return self.folder / variant.subfolder / "bin" / name

    def has(self, name: str) -> bool:
        return self.path(name, BuildVariant()).exists()

    def hashes(self, variant: BuildVariant) -> dict[str, str]:
        paths = [self.path(name, variant) for name in BINARY_NAMES]
        return {path.name: hashlib.sha256(path.read_bytes()).hexdigest() for path in paths if path.exists()}

    def copy_to(self, folder: Path, variants: Iterable[BuildVariant]) -> None:
        for path in (self.path(name, variant) for variant in variants for name in BINARY_NAMES):
            if path.exists():
                write_whole(copy := folder / path.relative_to(self.folder), path.read_bytes())
                shutil.copymode(path, copy)
        write_whole(folder / "mpicc.path", (self.folder / "mpicc.path").read_bytes())


def has_simgrid() -> bool:
    return bool(shutil.which("smpicc") and shutil.which("smpirun"))


def prebuilt(folder: Path, variants: Iterable[BuildVariant]) -> Binaries:
    binaries = Binaries(folder.absolute())
    for variant in variants:
        if not binaries.path(variant.main_binary, variant).exists():
            raise MontbenchError(
                f"{binaries.path(variant.main_binary, variant)} is missing. Run 'montbench build SPEC' first"
            )
    return binaries


def build(variants: Iterable[BuildVariant]) -> Binaries:
    variants = list(variants)
    # Compute nodes often lack the compiler or MPI's headers, and building there would lose binaries.
    if "SLURM_JOB_ID" in os.environ or not shutil.which("make"):
        with contextlib.suppress(MontbenchError):
            return _last_build(variants)
    top = cache.cached_sources() if INSTALLED else ROOT
    if not os.access(top, os.W_OK):
        return _last_build(variants)
    (top / "build").mkdir(exist_ok=True)
    with (top / "build" / ".lock").open("w") as lock:
        with contextlib.suppress(OSError):  # some cluster file systems have no locks
            fcntl.flock(lock, fcntl.LOCK_EX)
        for variant in variants:
            _make(top, variant)
    if INSTALLED:
        cache.remember(top)
    return Binaries(top / "build")


def _make(top: Path, variant: BuildVariant) -> None:
    if not Binaries(top / "build").path(variant.main_binary, variant).exists():
        err.print(
            f"Building the binaries with {variant.word}-bit words and {variant.opt}{' for SimGrid' * variant.simulated}"
        )
    settings = {
        "BUILD": Path("build") / variant.subfolder,
        "TOOLCHAIN": "build/toolchain.mk",
        "WORD": variant.word,
        "OPT": variant.opt,
        "version": __version__,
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
    if done.problem:
        raise MontbenchError(f"the binaries did not build. 'montbench doctor' may say why:\n{done.errors[-2000:]}")


def _last_build(variants: list[BuildVariant]) -> Binaries:
    return prebuilt((cache.remembered() if INSTALLED else ROOT) / "build", variants)
