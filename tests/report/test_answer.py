"""What a newcomer meets: the answer, its figure, a figure for a paper, and the manual's examples."""

import itertools
import re
import subprocess
import sys

import matplotlib
import pytest
from matplotlib.text import Text

from montbench.base.wording import unknown
from montbench.commands.outputs import write_analysis
from montbench.spec.load import find_spec
from montbench.spec.schema import Experiment
from montbench_plots.figures.paper import paper_style
from montbench_plots.figures.style import RC
from montbench_plots.publish import main_drawings
from montbench_plots.run import Paper, Run
from support.builds import ROOT, build
from support.harness import montbench, words_in
from support.loops import some
from support.synthetic import drawings_in, machine, make_run
from support.year_2011 import seconds_in_2011

SIZES = (2048, 4096, 8192, 26880, 131072, 645120)
SPEEDUPS = {
    "omp:pfios": (0.5, 1.2, 1.6, 1.9, 1.9, 1.9),
    "omp:pshs": (0.7, 1.5, 1.8, 1.9, 1.9, 1.9),
    "mpi:pfios": (0.2, 0.4, 1.0, 1.6, 1.9, 1.9),
    "mpi:pshs": (0.3, 0.6, 1.3, 1.9, 1.9, 1.9),
    "peer:gmp": [11] * 6,
    "seq:auto": (1.2, 2, 4, 10, 30, 120),
}


def seconds(point):
    gain = SPEEDUPS[point.engine][SIZES.index(point.bits)] if point.cores > 1 or not point.engine.alg.growth else 1
    return 1e-13 * point.bits**2 / gain


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("answer") / "results" / "latest"
    return make_run(folder, find_spec("default").text, machine(), seconds, noise=0.005)


@pytest.fixture(scope="module")
def figures(run):
    return drawings_in(run)


@pytest.mark.slow
def test_the_answer_fits_on_a_screen(tmp_path):
    make_run(tmp_path, find_spec("default").text, machine(), seconds, noise=0.0001)
    said = montbench("report", tmp_path, cwd=tmp_path, brief=True).stdout
    assert sum(len(line.rstrip()) // 100 + 1 for line in said.splitlines()) <= 32
    assert re.search(r"2,048 +419 ns +0.500 +0.700 +0.200 +0.300 +1.20 +11.0", said)
    findings = re.findall(r"(?m)^\d\. (.*)", said)
    beginnings = [
        "A second core pays from 4,096 bits. The speedup is 1.50× there, and 1.90× at 645,120 bits.",
        "OpenMP beats MPI from 4,096 to 8,192 bits, by up to 2.50× at 4,096. The two tie from 26,880 bits.",
        "On OpenMP, pSHS beats pFIOS from 4,096 to 8,192 bits, by up to 1.25× at 4,096. The two tie from 26,880 bits.",
    ]
    assert all(map(str.startswith, findings, beginnings)) and len(" ".join(findings).split()) <= 120
    assert findings[-1] == "A better algorithm beats them all: at 645,120 bits, auto on one core has a speedup of 120×."
    assert "A second core pays from 4,096 bits" in words_in(tmp_path / "figures/headline.svg")
    page = (tmp_path / "report.html").read_text()
    assert len(re.findall(r"<h2>[^<]*\?</h2>", page)) == 5 and page.count('href="#term-speedup"') == 1

    assert len(list((tmp_path / "figures").glob("*.svg"))) == 12


@pytest.mark.slow
def test_all_figures_are_drawn_on_request(tmp_path):
    spec = "".join(f'[[experiment]]\nname = "{bits}"\nbits = {bits}\nengines = "omp:pshs"\n' for bits in (64, 128, 256))
    drawings = drawings_in(make_run(tmp_path, spec, machine(), lambda point: 1))
    assert montbench("report", tmp_path, "--all-figures", cwd=tmp_path).returncode == 0
    assert {path.stem for path in (tmp_path / "figures").glob("*.svg")} == drawings.keys() and len(drawings) > 12


def test_every_experiment_keeps_its_three_figures(run, figures):
    names = {drawing.name for drawing in main_drawings(Run.of(*write_analysis(run)), list(figures.values()))}
    kinds = itertools.product(("product", "exponentiation", "window"), ("speedup", "efficiency", "time"))
    assert len(names) == 12 and {"headline", "product-losses", *map("-".join, kinds)} <= names


def test_the_headline_has_a_colour_for_each_scheme_and_dashes_for_each_runtime(figures):
    with matplotlib.rc_context(RC):
        sheet = figures["headline"].draw()
    (axes,) = sheet.figure.axes
    assert axes.get_ylim()[1] < 2.3 and not re.search(r"\d×", sheet.caption)
    lines = {re.search(r"\((.*)\)", label)[1]: line for label, line in sheet.legend.items() if "(" in label}
    looks = {engine: (line.get_color(), line.get_linestyle()) for engine, line in lines.items()}
    assert looks["omp:pshs"][0] == looks["mpi:pshs"][0] != looks["omp:pfios"][0]
    assert looks["omp:pshs"][1] == looks["omp:pfios"][1] != looks["mpi:pshs"][1]


@pytest.mark.slow
def test_panels_agree_on_their_scale_and_say_when_it_is_logarithmic(tmp_path):
    figures = drawings_in(make_run(tmp_path, find_spec("dissertation").text, machine(), seconds_in_2011))
    for name in ("fig07", "fig17", "fig23", "fig19-predicted"):
        ours, theirs = figures[name].draw().figure.axes
        assert len({(axes.get_ylabel(), axes.get_yscale(), axes.get_ylim()) for axes in (ours, theirs)}) == 1
        assert ("log scale" in ours.get_ylabel()) == (ours.get_yscale() == "log")
    assert re.search(
        r"on several cores, the model's median error is \d+%\. At worst", figures["fig19-predicted"].draw().caption
    )


def test_a_wide_interval_ends_in_an_arrow_and_containers_are_named(tmp_path):
    spec = '[[experiment]]\nname = "x"\nbits = 512\nengines = "mpi:pshs"'
    folder = make_run(tmp_path, spec, machine(nodes=2, boot_id="same"), lambda point: 1, noise=1.5)
    sheet = drawings_in(folder)["x-time"].draw()
    assert {"the interval goes on", "band: interval of a level line"} <= sheet.legend.keys()
    assert "containers on one machine" in sheet.caption


@pytest.mark.slow
@pytest.mark.parametrize("width", [2.5, 7])
def test_a_papers_figures_keep_their_words_on_the_page(run, width):
    drawings = drawings_in(run, Paper(width, frozenset(), {}))
    for drawing in (drawings["headline"], drawings["product-time-by-size"]):
        with matplotlib.rc_context(paper_style([])):
            figure = drawing.draw().figure
            assert sum(label.get_visible() for label in figure.axes[0].get_xticklabels()) >= 3
            box = figure.get_tightbbox()
            assert box.x0 >= 0 and box.x1 <= width and box.y0 >= 0 and box.y1 <= figure.get_figheight()
            assert not any("Synthetic" in text.get_text() for text in figure.findobj(Text))


@pytest.mark.slow
def test_the_figure_command(run, tmp_path):
    (tmp_path / "style").write_text(
        "font.size: 5\nfont.family: serif\nsavefig.bbox: tight\npdf.fonttype: 3\npdf.compression: 0"
    )
    flags = ["--width", "8.5cm", "--panel", "bits=26,880", "--label", "omp:pfios=$my_own$", "--style", "style"]
    done = montbench("figure", run.path, "product-speedup", "--out", "f.pdf", *flags, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert "26,880 bits" in done.stdout and "Synthetic 1" in done.stdout
    pdf = (tmp_path / "f.pdf").read_bytes()
    assert float(re.search(rb"/MediaBox \[ 0 0 (\S+)", pdf)[1]) == pytest.approx(8.5 / 2.54 * 72, abs=0.1)
    assert min(map(float, re.findall(rb"([\d.]+) Tf", pdf))) == 7
    assert b"/FontFile2" in pdf and b"DejaVuSerif" in pdf and b"/Type3" not in pdf

    done = montbench("figure", run.path, "product-speedup", "--out", "g.pdf", "--panel", "bits=5", cwd=tmp_path)
    assert (done.returncode, "The choices are bits=2048, bits=4096" in done.stderr) == (2, True)


@pytest.mark.usefixtures("figures")
def test_the_manuals_own_plot(run):
    example = re.search(r"```python\n(.*?)```", (ROOT / "docs/figures.md").read_text(), re.DOTALL)[1]
    assert len(example.splitlines()) <= 10
    command = [sys.executable, "-c", example + "print(times.loc[8192, 'mpi:pshs'])"]
    printed = subprocess.check_output(command, cwd=run.path.parents[1])
    assert float(printed) == pytest.approx(1e-13 * 8192**2 / 1.3, rel=0.01)
    assert (run.path.parents[1] / "mine.pdf").exists()


def test_the_primers_product_by_hand():
    primer = (ROOT / "docs/primer.md").read_text()
    for x, y, n, result in some(re.findall(r"(\d+) × (\d+)(?: mod (\d+))? = (\d+)", primer)):
        assert int(x) * int(y) % int(n or 10**9) == int(result)
    steps = [tuple(map(int, step)) for step in re.findall(r"\| (\d+) \| (\d) × 97 \| (\d+) \| (\d+) \|", primer)]
    assert all(number + m * 97 == total == 10 * shorter for number, m, total, shorter in steps)
    assert [step[0] for step in steps] == [32 * 71, *(step[3] for step in steps[:-1])]
    assert build("64").run("omp", 1, "eval", stdin=b"mul 2b 38 61").stdout == f"{steps[-1][3]:x}\n"


def test_only_a_near_miss_gets_a_suggestion():
    keys = list(Experiment.model_fields)
    assert ["Did you mean" in unknown("key", typed, keys) for typed in ("cc", "mpi", "bitz")] == [False, False, True]
