"""montbench replaces or deletes only what it wrote, and all that it keeps is current."""

import errno
import fcntl
import os
import shutil
import socket
import subprocess

import pytest

from montbench.base.errors import UsageError
from montbench.store.folder import RunFolder
from montbench.store.outputs import DATA, DERIVED, Outputs, check_output
from support.builds import ROOT
from support.harness import MONTBENCH, montbench, write_spec
from support.synthetic import drawings_in, machine, make_run

SPEC = '[[experiment]]\nname = "x"\nbits = 512\ncores = 2\nengines = "omp:pfios"\n'


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def files_in(folder):
    found = (path for path in folder.rglob("*") if path.is_file() and path.name != "outputs.json")
    return {str(path.relative_to(folder)): path.read_text() for path in found}


@pytest.mark.parametrize("name", sorted({*DATA, *DERIVED} - {"spec.toml", ".lock"}))
def test_a_project_folder_is_not_taken_over(tmp_path, name):
    write(tmp_path, {"spec.toml": SPEC, name: "mine"})
    with pytest.raises(UsageError, match=r"would be overwritten|has lost its plan"):
        RunFolder(tmp_path).check_usable()


def test_only_what_was_written_is_replaced_or_deleted(tmp_path):
    outputs = Outputs(folder := write(tmp_path / "run", {"tables/mine.tex": "mine"}))
    outputs.replace_by(write(tmp_path / "1", {"tables/a": "1", "tables/b": "1", "c.txt": "1", "d.txt": "1"}))
    write(folder, {"c.txt": "edited", "d.txt": "edited too"})
    outputs.replace_by(write(tmp_path / "2", {"tables/a": "2", "c.txt": "2"}))
    expected = {"tables/mine.tex": "mine", "tables/a": "2", "c.txt": "2"}
    expected |= {"c.edited.txt": "edited", "d.edited.txt": "edited too"}
    assert files_in(folder) == expected
    with pytest.raises(UsageError, match=r"did not write .*mine\.tex"):
        outputs.replace_by(write(tmp_path / "3", {"tables/a": "3", "tables/mine.tex": "3"}))
    assert files_in(folder) == expected


@pytest.mark.slow
def test_no_figure_outlives_its_data(tmp_path):
    command = ["run", write_spec(tmp_path, engines=["seq:cios"]), "--out", "o"]
    assert montbench(*command, cwd=tmp_path, draws=True).returncode == 0
    write(tmp_path / "o", {"figures/mine.svg": "mine"})
    montbench(*command, cwd=tmp_path)
    assert (tmp_path / "o/report.html").exists()
    montbench(*command, "--launches", 2, cwd=tmp_path)
    assert files_in(tmp_path / "o/figures") == {"mine.svg": "mine"} and not (tmp_path / "o/report.html").exists()


def test_an_earlier_releases_outputs_are_told_from_the_users(tmp_path):
    folder = shutil.copytree(ROOT / "tests/stored/release-30f2af8", tmp_path / "run")
    stale = {f"figures/gone.{kind}": "Matplotlib" for kind in ("svg", "pdf", "png", "csv")}
    stale |= {"report.html": "<title>montbench: old</title>", "tables/gone.tex": r"% Needs \usepackage"}
    mine = {"figures/mine.svg": "Matplotlib", "tables/targets.tex": "mine", "tables/mine.csv": "a,b"}
    write(folder, stale | mine)
    assert set(Outputs(folder).written()) == {*stale, "summary.csv"}


def test_a_named_output_is_never_an_input_a_key_or_part_of_a_run(tmp_path):
    run = make_run(tmp_path / "run", SPEC, machine(), lambda point: 1e-3).path
    Outputs(run).replace_by(write(tmp_path / "draft", {"figures/x.pdf": ""}))
    write(tmp_path, {"key": "-----BEGIN OPENSSH PRIVATE KEY-----", "style": "", "table.csv": "old"})
    (tmp_path / "link.csv").symlink_to(run / "launches.jsonl")
    for name in (
        "run/launches.jsonl",
        "run/goal.json",
        "run/engines/a/a.c",
        "run/figures/x.pdf",
        "link.csv",
        "key",
        "style",
    ):
        with pytest.raises(UsageError, match="would be lost"):
            check_output("--csv", tmp_path / name, [tmp_path / "style"])
    for name in ("table.csv", "run/mine.csv", "run/figures/mine.pdf"):
        check_output("--csv", tmp_path / name, [tmp_path / "style"])


@pytest.mark.slow
def test_compare_loses_nothing(tmp_path):
    for name in "ab":
        make_run(tmp_path / name, SPEC, machine(), lambda point: 1e-3)
    write(tmp_path, {"paper/report.html": "mine", "log": "earlier\n"})
    for flags in (["--out", "paper"], ["--csv", "b/plan.json"]):
        assert montbench("compare", "a", "b", *flags, cwd=tmp_path).returncode == 2
    assert files_in(tmp_path / "paper") == {"report.html": "mine"}
    with (tmp_path / "log").open("a") as log:
        subprocess.run([*MONTBENCH, "compare", "a", "b", "--csv", "/dev/stdout"], cwd=tmp_path, stdout=log, check=True)
    assert (tmp_path / "log").read_text().startswith("earlier\n") and "time_ratio" in (tmp_path / "log").read_text()


def test_two_figures_never_share_a_name(tmp_path):
    spec = SPEC + 'scaling = "weak"\n' + SPEC.replace('"x"', '"x-weak"')
    drawings = drawings_in(make_run(tmp_path, spec, machine(), lambda point: 1e-3))
    assert [drawings[name].experiment for name in ("x-weak-efficiency", "x-weak-efficiency-2")] == ["x", "x-weak"]


def test_without_locks_a_second_run_is_still_kept_out(tmp_path, monkeypatch):
    def unsupported(*_):
        raise OSError(errno.ENOSYS, "as on some Lustre mounts")

    monkeypatch.setattr(fcntl, "flock", unsupported)
    folder = RunFolder(tmp_path)
    with folder.locked(), pytest.raises(UsageError, match="another run is writing"), folder.locked():
        pass
    monkeypatch.setenv("SLURM_JOB_ID", "7")
    for left in ("", f"process 99999999 on {socket.gethostname()}", "process 1 on elsewhere, job 7"):
        (tmp_path / ".lock").write_text(left)
        with folder.locked():
            assert (tmp_path / ".lock").read_text().startswith(f"process {os.getpid()} ")
