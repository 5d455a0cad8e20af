"""Set-up without root, on a machine that has no MPI."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from montbench.machine.launcher import launchers_beside
from support.builds import ROOT, Build, build
from support.cases import check, edge_cases
from support.harness import stand_in
from support.needs import need_program


@pytest.fixture
def bare(clone, tmp_path):
    """A checkout, and a PATH with no MPI, conda or sudo, on which `id` names an ordinary user."""
    tools = tmp_path / "tools"
    tools.mkdir()
    for program in Path("/usr/bin").iterdir():
        if not re.match(r"mpi|hydra|sudo$|id$|.*mamba|conda", program.name):
            (tools / program.name).symlink_to(program)
    stand_in(tools / "id", "echo 1000")
    checkout = shutil.copytree(clone, tmp_path / "checkout")
    hidden = ("MAKEFLAGS", "MAMBA_EXE", "CONDA_EXE", "MPICC")
    environment = {name: value for name, value in os.environ.items() if name not in hidden} | {"PATH": str(tools)}

    def make(**variables):
        command = ["make", "binaries", "OPT=-O0"]
        return subprocess.run(command, cwd=checkout, env=environment | variables, capture_output=True, text=True)

    return checkout, tools, make


def test_with_no_way_to_install_it_prints_one_command(bare):
    done = bare[2]()
    assert done.returncode
    assert re.search(r"^    (sudo apt-get install|sudo dnf install|conda create).* mpich", done.stderr, re.MULTILINE)


def test_the_command_for_fedora_puts_mpicc_on_the_path(bare):
    _, tools, make = bare
    (tools / "apt-get").unlink(missing_ok=True)
    stand_in(tools / "dnf", "exit 1")
    assert re.search(r"sudo dnf install mpich-devel.* && module load mpi/mpich-", make().stderr)


def test_on_a_cray_cc_is_the_wrapper(bare):
    checkout, tools, _ = bare
    wrapper = (build("64").folder / "mpicc.path").read_text().strip()
    stand_in(tools / "cc", f'PATH="{os.environ["PATH"]}" exec "{wrapper}" "$@"')
    assert subprocess.check_output(["sh", "setup/probe.sh", "mpi"], cwd=checkout, env={"PATH": str(tools)}) == b"cc\n"


def test_conda_provides_an_mpi_where_the_systems_ranks_never_meet(bare, tmp_path):
    """As with Ubuntu 24.04's MPICH. The user's conda is set up for other work."""
    checkout, tools, make = bare
    conda = Path(need_program("micromamba", "mamba", "conda"))
    (tools / conda.name).symlink_to(conda)
    wrapper = (build("64").folder / "mpicc.path").read_text().strip()
    stand_in(tools / "mpicc", f'PATH="{os.environ["PATH"]}" exec "{wrapper}" "$@"')
    alone = f'PATH="{os.environ["PATH"]}" "{launchers_beside(build("64").folder)[0]}" -n 1 "$@"'
    stand_in(tools / "mpiexec", f'n=$2; shift 2; for i in $(seq "$n"); do {alone}; done')
    done = make(CONDA_SUBDIR="osx-arm64", CONDA_CHANNELS="nowhere", CONDA_PINNED_PACKAGES="mpich<1")
    assert done.returncode == 0, done.stderr
    assert "no launcher makes two of their ranks meet" in done.stderr
    binaries = Build("conda", checkout / "build")
    assert binaries.command("mpi", 3)[0].startswith(str(checkout / ".deps"))
    check(binaries, "mpi", 3, edge_cases(), tmp_path)


def test_pip_settings_for_other_work_are_ignored(tmp_path):
    subprocess.run([sys.executable, "-m", "venv", tmp_path / ".venv"], check=True)
    (tmp_path / "pip").mkdir()
    (tmp_path / "pip/pip.conf").write_text(f"[install]\ntarget = {tmp_path}/elsewhere\nrequire-hashes = true\n")
    (tmp_path / "pip.py").write_text("raise SystemExit(3)")
    variables = {"PIP_USER": "1", "PIP_CONSTRAINT": "gone.txt", "PIP_DRY_RUN": "1", "PYTHONPATH": str(tmp_path)}
    variables |= {"XDG_CONFIG_HOME": str(tmp_path)}
    rule = ["make", "-s", "--eval", "shown: ; @echo $(PIP_INSTALL)", "shown"]
    command = [*subprocess.check_output(rule, cwd=ROOT, text=True).split(), "--ignore-installed", "tomli"]
    done = subprocess.run(command, cwd=tmp_path, env=os.environ | variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    subprocess.run([tmp_path / ".venv/bin/python", "-I", "-c", "import tomli"], check=True)
