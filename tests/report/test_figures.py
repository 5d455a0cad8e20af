import itertools
import re

import matplotlib
import pytest

from montbench.spec.load import find_spec
from montbench_plots.figures.style import RC
from support.pictures import assert_inside, drawn_texts
from support.synthetic import drawings_in, machine, make_run
from support.year_2011 import seconds_in_2011


def amdahl(point):
    hop = 1e-6 if point.engine.startswith("mpi") else 3e-7
    return 3e-13 * point.bits**2 / point.cores + hop * (point.cores - 1) * (2 if "pfios" in point.engine else 1)


def drawings(path, spec, where, seconds):
    return drawings_in(make_run(path, spec, where, seconds, noise=0.04))


def readable_texts(drawing):
    """The figure's words, after checking that none overlap or leave the page."""
    with matplotlib.rc_context(RC):
        figure = drawing.draw().figure
        boxes = drawn_texts(figure)
    assert_inside(figure, boxes, drawing.name)
    for (first, a), (second, b) in itertools.combinations(boxes, 2):
        assert not a.padded(-1).overlaps(b.padded(-1)), f"{drawing.name}: {first!r} overlaps {second!r}"
    return " ".join(" ".join(words.split()) for words, _ in boxes)


@pytest.mark.slow
def test_64_cores_stay_readable(tmp_path):
    figures = drawings(
        tmp_path, find_spec("omp-vs-mpi").text.rpartition("[[experiment]]")[0], machine(32, sockets=2, nodes=2), amdahl
    )
    texts = {name: readable_texts(drawing) for name, drawing in figures.items()}
    assert len(texts) == 13
    assert all("Synthetic 1, 2 nodes of 32 cores" in text for text in texts.values())
    assert all(words in texts["omp-vs-mpi-speedup"] for words in ("ideal", "socket ends", "node ends"))
    assert "12 skipped" in texts["omp-vs-mpi-speedup"]


@pytest.mark.slow
@pytest.mark.parametrize("cores", [1, 2, 64])
def test_the_dissertations_figures(tmp_path, cores):
    figures = drawings(tmp_path, find_spec("dissertation").text, machine(cores), seconds_in_2011)
    numbers = [7, 8, *range(11, 16), *range(17, 24)]
    assert [name for name in figures if re.fullmatch(r"fig\d\d", name)] == [f"fig{n:02}" for n in numbers]
    texts = {name: readable_texts(drawing) for name, drawing in figures.items()}
    for name in (f"fig{n:02}" for n in numbers):
        assert "Xeon E5506" in texts[name] and "Synthetic 1" in texts[name] and "Khalifa" in texts[name]
        assert ("here instead of 8" in texts[name]) == (cores < 8 and name in ("fig13", "fig19", "fig23"))
    assert "extrapolated" in texts["fig20"] and "extrapolated" not in texts["fig17"]

    published = figures["fig21"].data.query("source == 'published' and cores == 8").set_index("engine").speedup
    assert published.to_dict() == pytest.approx({"omp:pfios-2011": 4.885, "mpi:pshs": 2.400}, abs=1e-3)
    assert (figures["fig07"].data.seconds > 0).all()


def test_a_swept_block_size_gets_an_axis(tmp_path):
    spec = '[[experiment]]\nname = "q"\nbits = 8192\ncores = 2\nengines = ["omp:pshs", "omp:pfios"]\n'
    spec += "block = [1, 4, 16, 64]"
    figures = drawings(tmp_path, spec, machine(), lambda point: amdahl(point) * (1 + 4 / (point.settings.block or 99)))
    assert "q (columns per block)" in readable_texts(figures["q-time-by-block"])
    assert "block=64" in readable_texts(figures["q-speedup"])


@pytest.mark.slow
def test_the_latency_study_sets_this_run_above_the_published_table(tmp_path):
    def seconds(point):
        return amdahl(point) + 4e-9 * (point.settings.delay_ns or 0)

    figure = drawings(tmp_path, find_spec("latency").text, machine(), seconds)["chen-schaumont"]
    text = readable_texts(figure)
    assert all(words in text for words in ("Measured: 26,880 bits, 2 cores", "Published: 2,048 bits", "Schaumont"))
    ours = figure.data.query("engine == 'mpi:pshs' and bits == 8192").set_index("delay_ns").seconds
    assert ours[200_000] - ours[0] == pytest.approx(800e-6, rel=0.1)
    assert list(figure.data.query("bits == 512 and cores == 2 and latency_cycles == 100").cycles) == [9144]
