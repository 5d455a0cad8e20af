"""Tables and figures that fit a paper, and a whole class's runs together."""

import re
import shutil
import subprocess

import matplotlib
import pytest

from montbench.base.errors import UsageError
from montbench.commands.outputs import write_analysis
from montbench_plots.figures.paper import paper_style
from montbench_plots.publish import drawings_of
from montbench_plots.report.paper import as_latex, caption_of
from montbench_plots.run import Paper, Run
from support.harness import montbench, read_csv, words_in
from support.needs import need, need_program
from support.synthetic import machine, make_run

SPEC = """[[experiment]]
name = "race"
bits = [2048, 4096, 8192, 26880, 131072, 645120]
engines = ["omp:pfios", "omp:pshs", "mpi:pfios", "mpi:pshs"]
profile = true
"""
SMALL = '[[experiment]]\nname = "race"\nbits = [2048, 26880]\nengines = "omp:pshs"'


def seconds(point):
    return 3e-13 * point.bits**2 / point.cores + (1e-6 if "mpi" in point.engine else 3e-7) * (point.cores - 1)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    write_analysis(folder := make_run(tmp_path_factory.mktemp("paper"), SPEC, machine(), seconds))
    return folder.path


@pytest.mark.parametrize("start", ["[twocolumn]{article}", "{IEEEtran}"])
def test_every_table_fits_one_column_of_two(run, tmp_path, start):
    need(subprocess.run([need_program("kpsewhich"), "IEEEtran.cls"]).returncode == 0, "IEEEtran is not installed")
    found = Run.read(run)
    tables = [as_latex(table, caption_of(found, table), 3.15) for table in found.tables.values()]
    assert len(tables) >= 8 and "table*" not in "".join(tables)
    preamble = rf"\documentclass{start}\usepackage[T1]{{fontenc}}\usepackage{{booktabs}}\begin{{document}}Text."
    (tmp_path / "paper.tex").write_text("\n".join([preamble, *tables, r"\end{document}"]), encoding="utf-8")
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "-draftmode", "paper.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert (done.returncode, re.findall(r"Overfull.*|Float too large.*", done.stdout)) == (0, []), done.stdout[-2000:]


@pytest.mark.slow
def test_the_table_command(run, tmp_path):
    done = montbench("table", run, "race-results", "--out", "t.tex", "--engines", "mpi:pshs,omp:pshs", cwd=tmp_path)
    text = (tmp_path / "t.tex").read_text()
    assert done.stdout.startswith("Time of one Montgomery multiplication") and "Synthetic 1" in done.stdout
    assert rf"\caption{{{done.stdout[:30]}" in text and "pSHS on MPI" in text and "pFIOS" not in text
    assert text.count("645,120") == 4
    assert montbench("table", run, "answer", "--out", "t.csv", "--engines", "mpi:pshs", cwd=tmp_path).returncode == 0
    assert {row["engine"] for row in read_csv(tmp_path / "t.csv")} == {"pSHS on MPI (mpi:pshs)"}
    assert montbench("table", run, "answer", "--out", "t.md", "--engines", "mpi:pshs", cwd=tmp_path).returncode == 0
    caption, _, header, _, *lines = (tmp_path / "t.md").read_text().splitlines()
    cells = [[cell.strip() for cell in line.strip("|").split("|")] for line in [header, *lines]]
    assert caption.startswith("Speedup of one Montgomery multiplication")
    assert [dict(zip(cells[0], row, strict=True)) for row in cells[1:]] == read_csv(tmp_path / "t.csv")
    done = montbench("table", run, "anser", "--out", "u.tex", cwd=tmp_path)
    assert (done.returncode, "Did you mean 'answer'" in done.stderr) == (2, True)


def drawn(run, name, panels=(), engines=()):
    figures = {each.name: each for each in drawings_of(Run.read(run, Paper(3.3, frozenset(panels), {}, engines)))}
    with matplotlib.rc_context(paper_style([])):
        return figures[name].draw()


def test_a_figure_fits_a_page_or_names_the_panels_to_choose(run):
    with pytest.raises(UsageError, match=r"does not fit on a page.*--panel among bits=2048"):
        drawn(run, "race-profile")
    assert drawn(run, "race-profile", ["bits=2048", "engine=omp:pshs"]).figure.get_figheight() < 3


def test_a_figure_shows_only_the_engines_named(run):
    sheet = drawn(run, "headline", engines=["omp:pshs"])
    assert [label for label in sheet.legend if " on " in label and "pay" not in label] == ["pSHS on OpenMP"]
    assert "MPI" not in sheet.caption


def test_a_run_ties_with_its_copy_at_every_point(tmp_path):
    make_run(tmp_path / "a", SPEC, machine(), seconds, noise=0.2)
    shutil.copytree(tmp_path / "a", tmp_path / "b")
    assert "0 of 54 points differ by more than the noise, and 54 tie" in (
        montbench("compare", "a", "b", "--csv", "c.csv", cwd=tmp_path).stdout
    )
    assert {row["verdict"] for row in read_csv(tmp_path / "c.csv")} == {"tie"}


@pytest.mark.slow
def test_a_class_is_grouped_by_cpu_and_one_bad_folder_stops_nothing(tmp_path):
    for i in range(30):
        where, gain = machine(2 + 2 * (i % 2), cpu_model=f"Kind {i % 3}"), 1.2 + 0.3 * (i % 3)
        make_run(tmp_path / f"s{i}", SMALL, where, lambda p, gain=gain: 1 / min(p.cores, gain), noise=0.001, seed=i)
    (tmp_path / "s0/plan.json").write_text("{")
    done = montbench("compare", *(f"s{i}" for i in range(30)), "--out", "o", cwd=tmp_path)
    assert (done.returncode, "s0/plan.json is damaged" in done.stdout) == (0, True), done.stderr
    assert "29 runs on 3 kinds of CPU" in done.stdout and re.search(r"Kind 1 +10 +omp:pshs +1\.50×", done.stdout)
    rows = read_csv(tmp_path / "o/comparison.csv")
    assert len({row["run"] for row in rows}) == 29 and {row["machine"] for row in rows if row["run"] == "s1"} == {
        "Kind 1, 4 cores"
    }
    assert "Kind 0: 9 runs" in words_in(tmp_path / "o/figures/race-speedup-by-size.svg")
