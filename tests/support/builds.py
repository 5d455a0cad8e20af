"""The builds under test, and how to call their binaries."""

import functools
import json
import os
import subprocess
from collections import namedtuple
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from montbench.machine.launcher import launchers_beside, mpi_environment
from support.needs import need, need_program

ROOT = Path(__file__).parents[2]
SANITIZE = "-fsanitize=address,undefined -fno-sanitize-recover=all"
AVX512_TWIN = "-DPORTABLE_LANES=8"
RECIPES = {
    "64": [],
    "32": ["WORD=32"],
    "sanitized-64": ["CHECKED=1", "OPT=-O1", f"CFLAGS={SANITIZE}"],
    "sanitized-32": ["CHECKED=1", "OPT=-O1", f"CFLAGS={SANITIZE} {AVX512_TWIN}", "WORD=32", "HWLOC=no"],
    "race": ["CHECKED=1", "OPT=-O1", "CC=clang", "CFLAGS=-fsanitize=thread"],
    "checked": ["CHECKED=1", "HWLOC=no", "OPT=-O1"],
}
ENVIRONMENT = {
    "TSAN_OPTIONS": "ignore_noninstrumented_modules=1 halt_on_error=1",
    "MONTBENCH_JITTER": "1",  # only checked builds read it
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
}


@dataclass(frozen=True)
class Build:
    name: str
    folder: Path
    emulator: str = ""

    @property
    def word_bits(self):
        return 32 if self.name.endswith("32") else 64

    def binary(self, name):
        path = self.folder / "bin" / name
        need(path.exists(), f"{name} could not be built")
        return str(path)

    def command(self, runtime, workers, *arguments):
        arguments = [str(argument) for argument in arguments]
        if runtime == "mpi":
            binary = self.binary("mpi_pshs")
            return [launchers_beside(self.folder)[0], "-n", str(workers), binary, *arguments]
        if runtime == "peer":
            return [self.binary("peers"), *arguments]
        return [
            *self.emulator.split(),
            self.binary("omp_pfios"),
            *arguments,
            *(["--threads", str(workers)] if workers else []),
        ]

    def run(self, runtime, workers, *arguments, stdin=b"", env=None, prefix=(), timeout=600):
        # MPI libraries keep memory until exit.
        leaks = {"ASAN_OPTIONS": f"detect_leaks={int(runtime != 'mpi')}"}
        done = subprocess.run(
            [*prefix, *self.command(runtime, workers, *arguments)],
            input=stdin,
            capture_output=True,
            timeout=timeout,
            env={**os.environ, **mpi_environment(), **ENVIRONMENT, **leaks, **(env or {})},
        )
        done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode(errors="replace")
        return done

    def record(self, runtime, workers, *arguments, **options):
        done = self.run(runtime, workers, "bench", "--samples", 2, "--min-time", 0.001, *arguments, **options)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    @functools.cached_property
    def kernels(self):
        return json.loads(self.run("omp", 0, "machine").stdout)["hosts"][0]["kernels"]


def make(name, *arguments):
    folder = {"64": "build", "32": "build/variants/w32-O3"}.get(name, f"build/tests/{name}")  # as the harness has them
    settings = [f"BUILD={folder}", "TOOLCHAIN=build/toolchain.mk", *RECIPES[name]]
    command = ["make", f"-j{os.cpu_count()}", *settings, *arguments]
    (ROOT / folder).mkdir(parents=True, exist_ok=True)
    # Tests run side by side, and so does the harness's own make.
    with FileLock(ROOT / ("build" if name == "32" else folder) / ".lock"):
        done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return ROOT / folder


def shared_object(path, source, *flags):
    command = ["cc", "-D_GNU_SOURCE", "-shared", "-fPIC", "-xc", "-", "-o", path, *flags]
    subprocess.run(command, input=source.encode(), check=True)
    return str(path)


def can_link(compiler, flags):
    command = f"echo 'int main(void) {{ return 0; }}' | {compiler} -x c - {flags} -o /dev/null"
    return subprocess.run(command, shell=True, capture_output=True).returncode == 0


@functools.cache
def build(name):
    if name == "race":
        need_program("clang")
        need(can_link("clang", "-fsanitize=thread -fopenmp"), "clang lacks ThreadSanitizer or libomp")
    if name.startswith("sanitized"):
        need(can_link("cc", SANITIZE), "cc lacks the sanitizer libraries")
    return Build(name, make(name, "-f", "setup/binaries.mk"))


@functools.cache
def core_test(name):
    binaries = build(name)
    binaries.binary("peers")  # the C tests need GMP too
    return make(name, "-f", "tests/core/core.mk", f"{binaries.folder.relative_to(ROOT)}/core_test") / "core_test"


Format = namedtuple("Format", "n digit_bits carry_rounds most_bits")


@functools.cache
def transform_formats(name, kernel, reduction="barrett"):
    lines = subprocess.check_output([core_test(name), "formats", kernel, reduction], text=True).splitlines()
    return [Format(*map(int, line.split())) for line in lines]
