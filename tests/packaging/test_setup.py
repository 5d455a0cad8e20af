"""Set-up without root, on a machine that has no MPI."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from support.builds import Build
from support.cases import check, edge_cases
from support.needs import need_program

pytestmark = pytest.mark.xdist_group("cluster and packages")  # they share slow fixtures


@pytest.fixture
def bare(clone, tmp_path):
    """A checkout, and a PATH with no MPI, conda or sudo, on which `id` names an ordinary user."""
    tools = tmp_path / "tools"
    tools.mkdir()
    for program in Path("/usr/bin").iterdir():
        if not re.match(r"mpi|hydra|sudo$|id$|.*mamba|conda", program.name):
            (tools / program.name).symlink_to(program)
    (tools / "id").write_text("#!/bin/sh\necho 1000\n")
    (tools / "id").chmod(0o755)
    checkout = shutil.copytree(clone, tmp_path / "checkout")
    hidden = ("MAKEFLAGS", "MAMBA_EXE", "CONDA_EXE", "MPICC")
    environment = {name: value for name, value in os.environ.items() if name not in hidden} | {"PATH": str(tools)}

    def make():
        return subprocess.run(
            ["make", "binaries", "OPT=-O0"], cwd=checkout, env=environment, capture_output=True, text=True
        )

    return checkout, tools, make


def test_with_no_way_to_install_it_prints_one_command(bare):
    done = bare[2]()
    assert done.returncode
    assert re.search(r"^    (sudo apt-get install|sudo dnf install|conda create).* mpich", done.stderr, re.MULTILINE)


def test_conda_provides_mpi_inside_the_checkout(bare, tmp_path):
    checkout, tools, make = bare
    conda = Path(need_program("micromamba", "mamba", "conda"))
    (tools / conda.name).symlink_to(conda)
    done = make()
    assert done.returncode == 0, done.stderr
    binaries = Build("conda", checkout / "build")
    assert binaries.command("mpi", 3)[0].startswith(str(checkout / ".deps"))
    check(binaries, "mpi", 3, edge_cases(), tmp_path)
