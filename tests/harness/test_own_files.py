"""montbench replaces or deletes only what it wrote, and all that it keeps is current."""

import errno
import fcntl
import shutil
import subprocess

import pytest

from montbench.base.errors import UsageError
from montbench.commands.report import publish
from montbench.store.folder import RunFolder
from montbench.store.named_output import check_output
from montbench.store.outputs import DATA, Outputs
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


@pytest.mark.parametrize("name", sorted({*DATA} - {"spec.toml", "outputs.json"}))
def test_a_project_folder_is_not_taken_over(tmp_path, name):
    write(tmp_path, {"spec.toml": SPEC, name: "mine"})
    with pytest.raises(UsageError, match=r"would be overwritten|has lost its plan"):
        RunFolder(tmp_path).check_usable()


def test_only_what_was_written_is_replaced_or_deleted(tmp_path, capsys):
    outputs = Outputs(folder := write(tmp_path / "run", {"tables/mine.tex": "mine"}))
    outputs.replace_by(write(tmp_path / "1", {"tables/a": "1", "tables/b": "1", "c.txt": "1", "d.txt": "1"}))
    write(folder, {"c.txt": "edited", "d.txt": "edited too"})
    outputs.replace_by(write(tmp_path / "2", {"tables/a": "2", "c.txt": "2"}))
    expected = {"tables/mine.tex": "mine", "tables/a": "2", "c.txt": "2"}
    expected |= {"c.edited.txt": "edited", "d.edited.txt": "edited too"}
    assert files_in(folder) == expected
    outputs.replace_by(write(tmp_path / "3", {"tables/mine.tex": "3"}))
    assert files_in(folder / "tables") == {"mine.tex": "3", "mine.edited.tex": "mine"}
    said = capsys.readouterr().err
    assert all(f"is now {name}" in said for name in ("c.edited.txt", "d.edited.txt", "mine.edited.tex"))


def test_whatever_is_in_the_way_is_moved_aside(tmp_path):
    mine = {"outputs.json": "mine", "tables": "a file", "a.csv/inside": "a folder", "b.csv": "1", "b.edited.csv": "2"}
    folder = write(tmp_path / "paper", mine | {"elsewhere": "linked to"})
    (folder / "c.csv").symlink_to("elsewhere")
    (folder / "d.csv").symlink_to("nowhere")
    new = dict.fromkeys(["tables/t.tex", "a.csv", "b.csv", "c.csv", "d.csv"], "new")
    Outputs(folder).replace_by(write(tmp_path / "draft", new))
    assert files_in(folder) == new | {
        "outputs.edited.json": "mine",
        "tables.edited": "a file",
        "a.edited.csv/inside": "a folder",
        "b.edited-2.csv": "1",
        "b.edited.csv": "2",
        "c.edited.csv": "linked to",
        "elsewhere": "linked to",
    }
    assert (folder / "d.edited.csv").is_symlink()


def test_the_job_script_follows_the_same_rule_and_outlasts_reports(tmp_path):
    outputs = Outputs(write(tmp_path, {"job.sbatch": "mine"}))
    outputs.put("job.sbatch", b"first")
    outputs.put("job.sbatch", b"second")
    outputs.remove()
    assert files_in(tmp_path) == {"job.sbatch": "second", "job.edited.sbatch": "mine"}


def test_a_lost_list_blocks_nothing(tmp_path):
    command = ["run", write_spec(tmp_path, engines=["seq:cios"]), "--out", "o"]
    assert montbench(*command, cwd=tmp_path).returncode == 0
    before = (tmp_path / "o/summary.csv").read_text()
    (tmp_path / "o/outputs.json").unlink()
    assert montbench(*command, "--launches", 2, cwd=tmp_path).returncode == 0
    assert (tmp_path / "o/summary.edited.csv").read_text() == before != (tmp_path / "o/summary.csv").read_text()


@pytest.mark.slow
def test_no_figure_outlives_its_data(tmp_path):
    command = ["run", write_spec(tmp_path, engines=["seq:cios"]), "--out", "o"]
    assert montbench(*command, cwd=tmp_path, draws=True).returncode == 0
    write(tmp_path / "o", {"figures/mine.svg": "mine"})
    montbench(*command, cwd=tmp_path)
    assert (tmp_path / "o/report.html").exists()
    montbench(*command, "--launches", 2, cwd=tmp_path)
    assert files_in(tmp_path / "o/figures") == {"mine.svg": "mine"} and not (tmp_path / "o/report.html").exists()


def test_an_earlier_releases_run_loses_no_file(tmp_path):
    folder = shutil.copytree(ROOT / "tests/stored/release-30f2af8", tmp_path / "run")
    write(folder, {"report.html": "<title>montbench: edited</title>", "tables/mine.tex": r"% Needs \usepackage"})
    before = set(files_in(folder).values())
    publish(RunFolder(folder), draws=False, in_full=False)
    assert before < set(files_in(folder).values()) and not (folder / "report.html").exists()


def test_a_named_output_replaces_only_its_own_kind_of_file_and_no_part_of_a_run(tmp_path):
    run = make_run(tmp_path / "run", SPEC, machine(), lambda point: 1e-3).path
    Outputs(run).replace_by(write(tmp_path / "draft", {"summary.csv": ""}))
    write(tmp_path, {"key.der": "0", "notes": "", "table.CSV": "old"})
    (tmp_path / "data.csv").symlink_to(run / "launches.jsonl")
    (tmp_path / "key.csv").symlink_to("key.der")
    parts = ["run/launches.jsonl", "run/goal.json", "run/plan.json", "run/engines/a/a.csv", "run/summary.csv"]
    for name in (*parts, "data.csv", "key.csv", "key.der", "notes"):
        with pytest.raises(UsageError, match="would be lost"):
            check_output("--csv", tmp_path / name, [".csv", ".json"])
    for name in ("table.CSV", "new.txt", "run/mine.csv", "run/figures/mine.csv"):
        check_output("--csv", tmp_path / name, [".csv", ".json"])


@pytest.mark.slow
def test_compare_loses_nothing(tmp_path):
    for name in "ab":
        make_run(tmp_path / name, SPEC, machine(), lambda point: 1e-3)
    mine = {"report.html": "<title>montbench", "summary.csv": "experiment,engine,variant,"}
    write(tmp_path / "paper", mine | {"tables/table1.tex": r"% Needs \usepackage"})
    write(tmp_path, {"log": "earlier\n"})
    for name in ("b/plan.json", "log"):
        assert montbench("compare", "a", "b", "--csv", name, cwd=tmp_path).returncode == 2
    done = montbench("compare", "a", "b", "--out", "paper", cwd=tmp_path)
    assert (done.returncode, "report.html is now report.edited.html" in done.stderr) == (0, True)
    kept = [(tmp_path / "paper" / name).read_text() for name in ("report.edited.html", "summary.csv")]
    assert kept == list(mine.values()) and (tmp_path / "paper/tables/table1.tex").exists()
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
    with folder.locked():
        assert folder.is_being_written()
    assert not folder.is_being_written()
