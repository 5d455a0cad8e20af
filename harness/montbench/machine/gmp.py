"""GMP at its best: built for this CPU, once, into the cache. setup/gmp.sh fetches and builds it."""

import math
import os
import re
import tarfile
from dataclasses import dataclass
from pathlib import Path

from montbench.base.console import err, warn
from montbench.base.errors import UsageError
from montbench.base.files import sha256_of
from montbench.base.output import cause_in
from montbench.base.process import Runner
from montbench.base.resources import ROOT
from montbench.machine.cache import cache_folder
from montbench.machine.description import Host

_LIBRARY = "libgmp-tuned.so"
FETCH_SECONDS = 300


@dataclass(frozen=True)
class TunedGmp:
    folder: Path

    @property
    def cpu(self) -> str:
        """This is GMP's name for it."""
        return (self.folder / "cpu").read_text().strip()

    @property
    def file(self) -> Path:
        return (self.folder / _LIBRARY).resolve()

    @property
    def variables(self) -> tuple[tuple[str, str], ...]:
        """Preloading wins over a binary's own search path. Only the other variable can hold a path with spaces."""
        ours = {"LD_LIBRARY_PATH": str(self.folder), "LD_PRELOAD": _LIBRARY}
        return tuple((name, ":".join(filter(None, [value, os.environ.get(name)]))) for name, value in ours.items())


def check_source(source: Path) -> None:
    try:
        with tarfile.open(source) as archive:
            is_gmp = any(Path(member.name).name == "gmp-h.in" for member in archive)
    except (OSError, EOFError, tarfile.TarError) as error:
        cause = getattr(error, "strerror", None) or "it is not a whole .tar, .tar.gz, .tar.bz2 or .tar.xz"
        raise UsageError(f"--gmp-source: cannot read {source}: {cause}") from None
    if not is_gmp:
        raise UsageError(f"--gmp-source: {source} does not hold GMP's sources")


def _cpu_for(host: Host) -> str:
    """GMP's configure takes a CPU that is newer than itself for an old one. Its Skylake code suits all that have ADX
    and AVX2, except the first two Zens, which it knows. Empty leaves the choice to it."""
    return "skylake" if {"adx", "avx2"} <= set(host.kernels) and not host.cpu_id.startswith("family 23 ") else ""


def _script(runner: Runner, *arguments: object, limit: float = math.inf) -> str:
    """Runs setup/gmp.sh. Returns why that failed, or nothing."""
    done = runner.run(["sh", str(ROOT / "setup/gmp.sh"), *map(str, arguments)], os.environ, limit)
    if done.code is None:
        return f"the {arguments[0]} {done.problem}"
    return done.problem and (cause_in(done.errors) or done.problem)


def tuned_gmp(runner: Runner, host: Host, source: Path | None, may_build: bool = True) -> TunedGmp | None:
    """Builds GMP from `source`, or else takes the last that was built. Warns and returns None if there is none, and
    none can be built."""
    top = cache_folder() / "gmp"
    builds = top / (_cpu_for(host) or re.sub(r"\W+", "-", f"{host.cpu_name} {host.cpu_id}"))
    built = list(builds.glob(f"[!.]*/{_LIBRARY}"))
    if built and not source:
        return TunedGmp(max(built, key=lambda path: path.stat().st_mtime).parent)
    tarball, problem = source or top / "gmp.tar.xz", ""
    if re.search("[:;$]", str(top)):
        problem = f"no library can be loaded from {top}, whose name has one of : ; $. Set XDG_CACHE_HOME"
    elif may_build and not tarball.exists():
        err.print("Fetching GMP's sources")
        problem = _script(runner, "fetch", tarball, limit=FETCH_SECONDS)
    if not problem and tarball.exists():
        folder = builds / sha256_of(tarball)[:12]
        if may_build and not folder.exists():
            err.print("Building GMP for this CPU. That takes a few minutes, and is done once")
            problem = _script(runner, "build", tarball, folder, _cpu_for(host))
        if folder.exists():
            return TunedGmp(folder)
    if problem and source:
        raise UsageError(f"--gmp-source: GMP did not build: {problem}")
    if problem:
        warn(f"racing the system's GMP, against which no target is met, since none could be built: {problem}")
    return None
