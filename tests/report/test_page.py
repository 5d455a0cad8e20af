"""The report in a real browser and the tables in real LaTeX, with names that try to be more than text."""

import json
import shutil
import subprocess

import pytest

from montbench.spec.load import find_spec
from support.browser import chromium
from support.harness import montbench, read_csv
from support.loops import some
from support.needs import need_program
from support.synthetic import machine, make_run
from support.year_2011 import seconds_in_2011

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("page")]

NAME = "=../<script>x()</script> $a_b$ 5% & \\é漢[/b]"


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("page") / "run"
    head, *experiments = find_spec("dissertation").text.split("[[experiment]]")
    spec = "[[experiment]]".join([head, *(text for text in experiments if '"product-cores"' in text)])
    added = f'[[experiment]]\nname = {json.dumps(NAME)}\nbits = 512\nengines = "omp:pfios"\n'
    added += '[[experiment]]\nname = "NA"\nbits = 512\nengines = "omp:pfios"\nenv = [{A = "<i> \'"}, {}]\n'
    make_run(folder, spec + added, machine(), seconds_in_2011)
    done = montbench("report", folder, cwd=folder, env={"LC_ALL": "C"})
    assert done.returncode == 0, done.stderr
    assert f"Findings of {NAME}" in done.stdout
    return folder


def test_the_page_stands_alone(run, tmp_path):
    alone = shutil.copy(run / "report.html", tmp_path / "report.html")
    with chromium() as browser:
        page = browser.new_page(viewport={"width": 420, "height": 800})
        requests, errors = [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("pageerror", errors.append)
        page.goto(alone.as_uri())

        assert page.locator("h2").all_inner_texts() == ["The answer", "The details"]
        assert not page.locator("#methods p").first.is_visible()
        page.eval_on_selector_all("details", "folds => folds.forEach(fold => fold.open = true)")
        assert NAME in page.locator("#findings h3").all_inner_texts()
        assert page.locator("script, i").count() == 0
        widths = page.eval_on_selector_all("img", "images => images.map(image => image.naturalWidth)")
        assert len(widths) == len(list((run / "figures").glob("*.svg"))) and min(widths) > 400
        assert {"holds", "not testable here"} <= set(page.locator("#claims [data-verdict]").all_inner_texts())
        assert page.inner_text("#answer p").startswith("This run can test 4 of the dissertation's")
        links = page.eval_on_selector_all("a", "links => links.map(link => link.getAttribute('href'))")
        assert {"#fig17", "#term-speedup"} <= set(links) and all(page.locator(link).count() == 1 for link in set(links))
        assert all(len(caption) > 30 for caption in some(page.locator("figcaption").all_inner_texts()))
        assert "simulat" not in page.locator("body").text_content()
        assert "needs 8 cores" in page.inner_text("#left-out")
        assert "shuffled rounds" in page.inner_text("#methods")
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
        assert ([url for url in requests if not url.startswith("data:")], errors) == ([alone.as_uri()], [])


def test_the_headline_is_on_the_first_screen(tmp_path):
    spec = '[[experiment]]\nname = "x"\nbits = [512, 8192]\nengines = ["omp:pshs", "mpi:pshs"]'
    make_run(tmp_path, spec, machine(), lambda point: point.bits / point.cores)
    assert montbench("report", tmp_path, cwd=tmp_path).returncode == 0
    with chromium() as browser:
        page = browser.new_page(viewport={"width": 1366, "height": 768})
        page.goto((tmp_path / "report.html").as_uri())
        box = page.locator("#headline img").bounding_box()
        assert box["y"] + box["height"] <= 768


def test_a_name_stays_text_in_files(run):
    assert [path.name for path in run.parent.iterdir()] == ["run"]
    assert {f"'{NAME}", "NA"} < {row["experiment"] for row in read_csv(run / "summary.csv")}
    (figure,) = (run / "figures").glob("=..%2F*-time.svg")
    assert "$a_b$" in figure.read_text(encoding="utf-8")
    assert read_csv(figure.with_suffix(".csv"))[0]["experiment"] == f"'{NAME}"
    assert len(read_csv(run / "figures" / "NA-time.csv")) == 6


def test_the_tables_compile(run, tmp_path):
    tables = "".join(path.read_text(encoding="utf-8") for path in sorted((run / "tables").glob("*.tex")))
    assert r"\$a\_b\$ 5\% \& \textbackslash{}é(U+6F22)" in tables
    preamble = r"\documentclass{article}\usepackage[T1]{fontenc}\usepackage{booktabs}\begin{document}"
    (tmp_path / "paper.tex").write_text(f"{preamble}\n{tables}\\end{{document}}", encoding="utf-8")
    command = [need_program("pdflatex"), "-halt-on-error", "-interaction=nonstopmode", "-draftmode", "paper.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout[-2000:]
