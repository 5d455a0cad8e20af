"""Tables and figures that fit a paper."""

import codecs
import re
import subprocess

import matplotlib
import pytest

from montbench.base.errors import UsageError
from montbench.commands.outputs import write_analysis
from montbench.store.folder import RunFolder
from montbench_plots.figures.paper import paper_style
from montbench_plots.report.latex_table import as_latex
from montbench_plots.report.paper import as_csv, caption_of, label_of
from montbench_plots.run import Paper, Run
from support.harness import montbench, read_csv
from support.needs import need, need_program
from support.synthetic import drawings_in, machine, make_run

SPEC = """[[experiment]]
name = "race"
bits = [2048, 4096, 8192, 26880, 131072, 645120]
engines = ["omp:pfios", "omp:pshs", "mpi:pfios", "mpi:pshs"]
profile = true
"""


def seconds(point):
    return 3e-13 * point.bits**2 / point.cores + (1e-6 if "mpi" in point.engine else 3e-7) * (point.cores - 1)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    write_analysis(folder := make_run(tmp_path_factory.mktemp("paper"), SPEC, machine(), seconds))
    return folder.path


def assert_compiles(folder, start, body):
    need(subprocess.run([need_program("kpsewhich"), "IEEEtran.cls", "pgf.sty"]).returncode == 0, "TeX lacks a package")
    preamble = rf"\documentclass{start}\usepackage[T1]{{fontenc}}\usepackage{{booktabs}}\begin{{document}}"
    (folder / "paper.tex").write_text("\n".join([preamble, *body, r"\end{document}"]), encoding="utf-8")
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "-draftmode", "paper.tex"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
    faults = re.findall(r"Overfull .hbox.*|Float too large.*", done.stdout)
    assert (done.returncode, faults) == (0, []), done.stdout[-2000:]


def latex_tables(run, width):
    found = Run.of(*write_analysis(RunFolder(run)))
    return [as_latex(x, caption_of(found, x), width, label_of(found, x)) for x in found.conclusions.tables.values()]


@pytest.mark.parametrize("start", ["[twocolumn]{article}", "{IEEEtran}"])
def test_every_table_fits_one_column_of_two(run, tmp_path, start):
    tables = latex_tables(run, 3.15)
    assert len(tables) >= 8 and "table*" not in "".join(tables)
    assert_compiles(tmp_path, start, ["Text.", *tables])


@pytest.mark.slow
def test_a_table_for_a_slide_compiles_in_beamer(run, tmp_path):
    (tmp_path / "table.tex").write_text(latex_tables(run, 4.2)[0], encoding="utf-8")
    assert_compiles(tmp_path, "{beamer}", [r"\begin{frame}\input{table}\end{frame}"] * 2)


def test_no_two_tables_share_a_label_and_a_csv_says_that_it_is_unicode(tmp_path):
    spec = "".join(
        f'[[experiment]]\nname = "{name}"\nbits = 512\nengines = "omp:pshs"\n' for name in ("a b", "a_b", "aé")
    )
    found = Run.of(*write_analysis(make_run(tmp_path, spec, machine(), seconds)))
    tables = found.conclusions.tables.values()
    assert len({label_of(found, table) for table in tables}) == len(tables) > 3
    assert as_csv(found.conclusions.tables["answer"]).encode().startswith(codecs.BOM_UTF8)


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
    figures = drawings_in(RunFolder(run), Paper(3.3, frozenset(panels), {}, engines))
    with matplotlib.rc_context(paper_style([])):
        return figures[name].draw()


def test_a_figure_fits_a_page_or_names_the_panels_to_choose(run):
    with pytest.raises(UsageError, match=r"does not fit on a page.*--panel among bits=2048"):
        drawn(run, "race-profile")
    assert drawn(run, "race-profile", ["bits=2048", "engine=omp:pshs"]).figure.get_figheight() < 3.5


def test_a_figure_shows_only_the_engines_named(run):
    sheet = drawn(run, "headline", engines=["omp:pshs"])
    assert [label for label in sheet.legend if " on " in label and "pay" not in label] == ["pSHS on OpenMP"]
    assert "MPI" not in sheet.caption
