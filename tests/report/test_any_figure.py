"""Every figure is whole and legible, for any run and in any style."""

import json
import math
import random
import re

import matplotlib
import pytest
from matplotlib.backends.backend_svg import RendererSVG
from matplotlib.texmanager import TexManager

from montbench.base.errors import UsageError
from montbench.store.folder import RunFolder
from montbench_plots.figures.paper import draw_for_paper
from montbench_plots.figures.style import RC
from montbench_plots.run import Paper
from support.harness import montbench
from support.pictures import assert_inside, drawn_texts
from support.synthetic import drawings_in, machine, make_run

ENGINES = ["omp:pfios", "mpi:pshs", "omp:pshs", "mpi:pfios", "omp:pfios-naive", "omp:auto", "seq:radix2-branchless"]
ENGINES += ["peer:gmp", "mpi:ntt", "hybrid:pshs", "omp:" + "w" * 40]
SWEEPS = ["", "", "block = [1, 64, 9999]", "delay_ns = [0, 1000000000]", f'env = [{{}}, {{ {"W" * 70} = "1" }}]']


def random_run(path, rng):
    cores = rng.choice([1, 2, 12, 96, 128])
    engines = rng.sample(ENGINES, rng.randint(1, 5))
    sweep = rng.choice(SWEEPS)
    engines = [e for e in engines if "delay" not in sweep or e[4:] not in ("auto", "pfios-naive")] or ["omp:pshs"]
    spec = f"""launches = {rng.choice([1, 3, 5, 5, 5])}
        [engine.{"w" * 40}]
        source = "w.c"
        [[experiment]]
        name = "{rng.choice(["x", "W" * 72, "50% of $5 & µ_1 " * 4])}"
        op = "{rng.choice(["mul", "exp"])}"
        bits = {[round(2 ** rng.uniform(1, 24)) for _ in range(rng.choice([1, 2, 2, 3, 7]))]}
        cores = {[cores, *rng.sample(range(1, 2 * cores + 1), rng.randint(0, 2))]}
        engines = {json.dumps(engines)}
        profile = {json.dumps(rng.random() < 0.4)}
        {sweep}"""
    power = {engine: rng.uniform(1, 2.2) for engine in [*engines, "seq:fios-mod"]}
    where = machine(cores, sockets=1 + (cores > 2), cpu_model=rng.choice(["Synthetic 1", "Wide MMMM 9999 " * 6]))
    folder = make_run(
        path,
        spec,
        where,
        lambda p: 1e-11 * p.bits ** power[p.engine] / p.cores + 1e-7 * math.log(2 * p.cores),
        noise=rng.choice([0.01, 0.5]),
    )
    lines = [json.loads(line) for line in folder.launches_path.read_text().splitlines()]
    share = rng.choice([0, 0, 0.05, 0.5])
    bad = [line | {"status": rng.choice(["failed", "wrong"])} if rng.random() < share else line for line in lines]
    folder.write("launches.jsonl", "".join(json.dumps(line) + "\n" for line in bad))
    return folder


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(10))
def test_all_text_lies_inside_the_canvas(tmp_path, seed):
    rng = random.Random(seed)
    for drawing in drawings_in(random_run(tmp_path, rng)).values():
        with matplotlib.rc_context(RC):
            figure = drawing.draw().figure
            assert_inside(figure, drawn_texts(figure), drawing.name)
    (tmp_path / "style").write_text(
        f"font.size: {rng.choice([7, 8, 10])}\nfont.family: {rng.choice(['serif', 'monospace'])}"
    )
    drawings = list(drawings_in(RunFolder(tmp_path), Paper(rng.uniform(2.5, 7), frozenset(), {})).values())
    try:  # it refuses what is cut off
        draw_for_paper(rng.choice(drawings), "svg", [str(tmp_path / "style")])
    except UsageError as error:
        assert "does not fit on a page" in str(error)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    spec = '[[experiment]]\nname = "x"\nbits = [1024, 26880]\ncores = 2\nengines = ["omp:pfios", "mpi:pshs"]'
    folder = make_run(
        tmp_path_factory.mktemp("run"),
        spec,
        machine(),
        lambda p: 1e-13 * p.bits**2 / p.cores + 1e-6 * p.cores,
        noise=0.002,
    )
    drawings_in(folder)
    return folder.path


def drawn(run, name, *styles, width=3.3, labels=None):
    paths = [run / f"{i}.mplstyle" for i in range(len(styles))]
    for path, style in zip(paths, styles, strict=True):
        path.write_bytes(style if isinstance(style, bytes) else style.encode())
    drawing = drawings_in(RunFolder(run), Paper(width, frozenset(), labels or {}))[name]
    return draw_for_paper(drawing, "svg", list(map(str, paths)))[0].decode()


def test_a_tight_figure_is_whole_or_refused(run):
    label = {"omp:pfios": "Finely integrated operand scanning on OpenMP threads"}
    assert "threads" in drawn(run, "headline", width=2, labels=label)
    assert "slower" in drawn(run, "headline", "font.size: 16")
    with pytest.raises(UsageError, match="does not fit"):
        drawn(run, "headline", "font.size: 50", width=2)
    with pytest.raises(UsageError, match="the font lacks 漢"):
        drawn(run, "headline", labels={"omp:pfios": "漢"})


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_styles_stack_and_give_the_colours(run, encoding):
    first = "axes.prop_cycle: cycler(color=['123456', '654321'])\r\ngrid.color: aaaaa1\r\n".encode(encoding)
    picture = drawn(run, "headline", first, "grid.color: aaaaa2\ntext.color: fedcba")
    assert [colour in picture for colour in ("#123456", "#654321", "#aaaaa2", "#aaaaa1", "#0072b2")] == [True] * 3 + [
        False
    ] * 2
    assert "#fedcba" in picture
    for line in ("font.sise: 9", "font.size = 9", "font.size: big"):
        with pytest.raises(UsageError, match=r"--style: .*0\.mplstyle"):
            drawn(run, "headline", line)


def test_a_font_never_draws_another_sign(run):
    texts = re.findall(r"(?s)<!-- ([^\n]*) -->(.*?)</g>", drawn(run, "x-time", "font.family: cmr10"))
    in_cmr10 = {words: "cmr10" in body.lower() for words, body in texts}
    assert [is_cmr10 for words, is_cmr10 in in_cmr10.items() if "µ" in words] == [False] and in_cmr10["1,024"]


def test_latex_gets_text_and_not_commands(run, monkeypatch):
    given = []
    monkeypatch.setattr(TexManager, "get_text_width_height_descent", lambda _, tex, *more, **options: (len(tex), 8, 0))
    monkeypatch.setattr(RendererSVG, "draw_tex", lambda _, gc, x, y, tex, *more, **options: given.append(tex))
    drawn(run, "headline", "text.usetex: True", labels={"omp:pfios": "a_b & 5%"})
    assert r"a\_b \& 5\%" in given and not any(re.search(r"(?<!\\)%|×", tex) for tex in given)


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["pdf", "svg", "eps", "png"])
def test_the_same_figure_has_the_same_bytes(run, tmp_path, kind):
    for i in "12":
        done = montbench("figure", run, "headline", "--out", f"{i}.{kind}", cwd=tmp_path, env={"PYTHONHASHSEED": i})
        assert done.returncode == 0, done.stderr
    assert (tmp_path / f"1.{kind}").read_bytes() == (tmp_path / f"2.{kind}").read_bytes()
