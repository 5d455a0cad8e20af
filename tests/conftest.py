import gc
import os
import random
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from montbench.machine.launcher import mpi_environment
from support.builds import ENVIRONMENT, ROOT, Build, build
from support.needs import need, need_program, need_two_cores

gc.set_threshold(50_000)  # as the command has it
# On a virtual machine, each MPI rank would spend half of its start in listing PCI devices.
os.environ["HWLOC_COMPONENTS"] = "-linux:pci"
os.putenv("OPENBLAS_NUM_THREADS", "1")  # as the command has it
pytest.register_assert_rewrite("support.cases")
SLOW_FOLDERS = {"cluster", "packaging", "fuzz", "stress"}
SLOW_BUILDS = {"sanitized-32", "race", "checked"}  # `make test` makes do with one checked build


def pytest_collection_modifyitems(items):
    cases = {}
    for item in items:
        build_name = item.callspec.params.get("name") if hasattr(item, "callspec") else None
        if item.path.parent.name in SLOW_FOLDERS or build_name in SLOW_BUILDS:
            item.add_marker(pytest.mark.slow)
        if (broad := item.get_closest_marker("broad")) and not item.get_closest_marker("slow"):
            cases.setdefault((item.path, item.originalname, *broad.args), []).append(item)
    for (_, name, kept), found in cases.items():
        for item in random.Random(name).sample(found, max(0, len(found) - kept)):
            item.add_marker(pytest.mark.slow)


@pytest.fixture(scope="session")
def open_folder():
    """Unlike pytest's own folders, an ordinary user can enter it."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        yield Path(folder)


@pytest.fixture(scope="session")
def clone(open_folder):
    """A repository of the working tree as it stands, with nothing built."""
    need((ROOT / ".git").exists(), "this is not a git checkout")
    listing = [need_program("git"), "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    copy = open_folder / "clone"
    for name in subprocess.check_output(listing, cwd=ROOT, text=True).split("\0"):
        if (ROOT / name).is_file():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, copy / name)
    commit = "git init -q && git add -A && git -c user.name=test -c user.email=test@example.com commit -qm copy"
    subprocess.run(commit, shell=True, cwd=copy, check=True)
    return copy


@pytest.fixture(scope="session")
def installed(open_folder, clone):
    """The montbench of a wheel, in an environment of its own. The system's Python is one that any user can run."""
    system = ["/usr/bin/python3", "-c", "import sys, ensurepip; sys.exit(sys.version_info < (3, 10))"]
    usable = Path(system[0]).exists() and not subprocess.run(system, capture_output=True).returncode
    venv, wheels = open_folder / "venv", open_folder / "wheels"
    subprocess.run([system[0] if usable else sys.executable, "-m", "venv", venv], check=True)
    subprocess.run([venv / "bin/pip", "wheel", "--quiet", "--no-deps", "--wheel-dir", wheels, clone], check=True)
    subprocess.run([venv / "bin/pip", "install", "--quiet", "--no-compile", *wheels.glob("*.whl")], check=True)
    return venv / "bin" / "montbench"


@pytest.fixture(scope="session")
def spied(tmp_path_factory):
    """Runs mpi_pshs with support/mpi_spy.c in its ranks, and adds each rank's report as `reports`."""
    binaries, spy = build("64"), tmp_path_factory.mktemp("spy") / "spy.so"
    binary, wrapper = binaries.binary("mpi_pshs"), (binaries.folder / "mpicc.path").read_text().strip()
    source = ROOT / "tests/support/mpi_spy.c"
    subprocess.run([wrapper, "-D_GNU_SOURCE", "-shared", "-fPIC", source, "-o", spy], check=True)

    def run(ranks, *arguments, **variables):
        command = binaries.command("mpi", ranks, *arguments)
        at = command.index(binary)
        command[at:at] = ["env", f"LD_PRELOAD={spy}", *(f"{name}={value}" for name, value in variables.items())]
        environment = mpi_environment() | ENVIRONMENT
        done = subprocess.run(command, capture_output=True, text=True, env=environment, timeout=120)
        done.reports = re.findall(r"spy (\w+) (\d+) (\d+)", done.stderr)
        return done

    return run


@pytest.fixture(scope="session")
def open_mpi():
    """A build against Open MPI, from OPEN_MPI_PREFIX or Debian's own name for it."""
    need_two_cores()
    prefix = os.environ.get("OPEN_MPI_PREFIX")
    wrapper = f"{prefix}/bin/mpicc" if prefix else shutil.which("mpicc.openmpi")
    need(wrapper, "Open MPI is not installed: set OPEN_MPI_PREFIX")
    command = ["make", "-j2", "-f", "setup/binaries.mk", "BUILD=build/tests/open-mpi", f"MPICC={wrapper}"]
    subprocess.run(command, cwd=ROOT, check=True, capture_output=True)
    return Build("open-mpi", ROOT / "build/tests/open-mpi")
