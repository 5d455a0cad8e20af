"""A user's own engine: built, tried, timed and kept."""

import json
import re
import shutil
import subprocess

import pytest

from montbench.launch.cases import awkward_cases
from support.builds import build
from support.harness import launches_of, montbench, read_csv, stand_in, summary_of, write_spec
from support.loops import some
from support.needs import need_two_cores
from support.own import EXAMPLES, own_spec, write_engine


def run(folder, spec="spec.toml", *more, out="o", **options):
    return montbench("run", spec, "--out", out, *more, cwd=folder, **options)


def statuses(folder):
    return {(row["engine"], int(row["bits"])): row["status"] for row in read_csv(folder / "o" / "summary.csv")}


@pytest.mark.slow
@pytest.mark.crowded
def test_one_source_runs_on_threads_and_on_ranks(tmp_path):
    need_two_cores()
    assert montbench("new-engine", "Mine", "--parallel", cwd=tmp_path).returncode == 0
    table = '[engine.mine]\nsource = "Mine.c"'
    write_spec(tmp_path, top=table, op="exp", exp_bits=20, bits=[700], engines=["omp:mine", "mpi:mine", "seq:mine"])
    done = run(tmp_path)
    assert done.returncode == 0 and "with 1, 2, 3 and 5 workers" in done.stderr, done.stderr
    rows = summary_of(tmp_path / "o")
    for point in (("omp:mine", 2), ("mpi:mine", 2), ("seq:mine", 1)):
        assert (rows[point]["status"], rows[point]["workers_used"]) == ("ok", str(point[1]))
        assert float(rows[point]["speedup"]) > 0


def test_new_engine_overwrites_nothing_and_refuses_a_bad_name(tmp_path):
    (tmp_path / "mine.toml").write_text("precious")
    for name, cause in (("mine", "there already"), ("../up", "letters and digits")):
        done = montbench("new-engine", name, cwd=tmp_path)
        assert done.returncode == 2 and cause in done.stderr
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("mine.toml", "precious")]


def test_a_library_as_a_peer_says_that_its_method_is_its_own(tmp_path):
    table = f'[engine.sec]\nsource = "{EXAMPLES / "peer.c"}"\nlibs = "-lgmp"'
    write_spec(tmp_path, top=table, op="exp", engines=["peer:sec", "seq:sec"], kernel="portable")
    done = run(tmp_path)
    assert done.returncode == 0 and "`kernel` changes nothing for seq:sec" in done.stdout, done.stderr
    rows = summary_of(tmp_path / "o")
    assert (rows["seq:sec", 1]["exp"], rows["seq:sec", 1]["kernel"]) == ("own", "own")
    assert rows["seq:fios-mod", 1]["exp"] == "window" and rows["peer:sec", 1]["status"] == "ok"
    (library,) = json.loads((tmp_path / "o" / "machine.json").read_text())["own_engines"]["sec"]["library_files"]
    assert "libgmp.so" in library

    write_spec(tmp_path, top=table, op="exp", engines=["seq:sec"], exp=["bin", "sdr"])
    assert "which `exp` cannot change" in run(tmp_path, out="p").stderr


def test_a_rare_wrong_answer_voids_the_engine_and_shows_the_smallest_case(tmp_path):
    """It forgets the overflow word, which random operands below a random modulus seldom need."""
    forgets = ("borrow > overflow", "borrow > 0 * overflow")
    tables = write_engine(tmp_path, bug=forgets, first='printf("chatter\\n");') + write_engine(tmp_path, "good")
    write_spec(tmp_path, top=tables, bits=[100, 300], engines=["seq:mine", "seq:good"], launches=2)
    done = run(tmp_path)
    assert done.returncode == 1
    assert {point for point, status in statuses(tmp_path).items() if status != "ok"} == {
        ("seq:mine", 100),
        ("seq:mine", 300),
    }
    row = summary_of(tmp_path / "o")["seq:mine", 1]
    line = row["reason"].rpartition(": ")[2]
    assert (row["status"], row["seconds"]) == ("wrong", "") and line in done.stderr

    cases = awkward_cases(64, [100, 300], seed=1)
    command = [build("64").binary("omp_pfios"), "eval", "--load", tmp_path / "o/engines/mine/w64-O3.so"]
    printed = subprocess.check_output(command, input="".join(f"{case}\n" for case in cases), text=True)
    answers = [word for word in printed.split() if word != "chatter"]
    assert line == str(min(case for case, answer in zip(cases, answers, strict=True) if answer != case.answer))

    (repeat,) = {launch["command"] for launch in launches_of(tmp_path / "o") if launch.get("in_trial")}
    assert f"It gives {subprocess.check_output(repeat, shell=True, text=True).split()[-1]}," in row["reason"]


def test_the_cases_agree_with_python():
    for case in some(awkward_cases(32, [40, 5000], seed=3)):
        _, x, y, n = (word if i == 0 else int(word, 16) for i, word in enumerate(str(case).split()))
        assert n % 2 and n >= 3 and x < n
        assert int(case.answer, 16) == (pow(x, y, n) if str(case).startswith("exp") else x * y % n)


@pytest.mark.slow
@pytest.mark.crowded
@pytest.mark.parametrize("engine", ["omp:mine", "mpi:mine"])
def test_an_answer_that_is_wrong_only_on_three_workers_is_found(tmp_path, engine):
    need_two_cores()
    own_spec(tmp_path, [engine], example="parallel", first="if (self->workers == 3 && self->s > 1) b = self->n;")
    assert run(tmp_path).returncode == 1
    row = summary_of(tmp_path / "o")[engine, 2]
    assert row["status"] == "wrong" and "on 3 workers" in row["reason"]


@pytest.mark.broad(1)
@pytest.mark.parametrize(
    ("fault", "said"), [("raise(SIGSEGV)", "signal 11"), ("pause()", "timed out"), ("_exit(0)", "no answer")]
)
def test_a_crash_or_a_hang_fails_only_its_own_points_from_that_size_up(tmp_path, fault, said):
    own_spec(tmp_path, top="timeout = 1.5", bits=[256, 1024, 2048], first=f"if (self->s == 16) {fault};")
    assert run(tmp_path).returncode == 1
    assert {point for point, status in statuses(tmp_path).items() if status != "ok"} == {
        ("seq:mine", 1024),
        ("seq:mine", 2048),
    }
    row = summary_of(tmp_path / "o")["seq:mine", 1]
    assert row["status"] == "failed" and said in row["reason"]


@pytest.mark.slow
@pytest.mark.crowded
def test_a_launcher_with_too_few_slots_does_not_fail_the_engine(tmp_path):
    need_two_cores()
    launcher = build("64").command("mpi", 1)[0]
    strict = stand_in(
        tmp_path / "strict", f'[ "$1" -le 2 ] || {{ echo no slots >&2; exit 1; }}; exec {launcher} -n "$@"'
    )
    own_spec(tmp_path, ["mpi:mine"], example="parallel")
    done = run(tmp_path, "spec.toml", "--launcher", f"{strict} {{ranks}}")
    assert done.returncode == 0 and "not tried with 3 workers" in done.stderr, done.stderr


RING = """
    mb_word mine[2] = {self->worker, 7}, got[2] = {0}, all[8];
    if (self->workers > 1) {
        mb_send(self->ctx, MB_TO_NEXT, mine, 2);
        mb_send(self->ctx, MB_TO_PREVIOUS, mine, 1);
        if (!self->worker) mb_send(self->ctx, MB_FROM_LEADER, mine + 1, 1);
        mb_receive(self->ctx, MB_TO_NEXT, got, 2);
        if (got[0] != (self->worker + self->workers - 1) % self->workers) raise(SIGABRT);
        mb_receive(self->ctx, MB_TO_PREVIOUS, got, 1);
        if (got[0] != (self->worker + 1) % self->workers) raise(SIGABRT);
        if (self->worker) mb_receive(self->ctx, MB_FROM_LEADER, got, 1);
        if (self->worker && got[0] != 7) raise(SIGABRT);
        mb_gather(self->ctx, all, mine, 1);
    }
"""


@pytest.mark.slow
@pytest.mark.crowded
@pytest.mark.parametrize(("room", "reason"), [(2, ""), (1, "a round has more words than mb_reserve was given")])
def test_the_ring_carries_what_was_reserved_and_no_more(tmp_path, room, reason):
    need_two_cores()
    table = write_engine(
        tmp_path, example="parallel", first=RING, room=("mb_reserve(ctx, 0,", f"mb_reserve(ctx, {room},")
    )
    write_spec(tmp_path, top=table, engines=["omp:mine", "mpi:mine"])
    assert run(tmp_path).returncode == bool(reason)
    for engine in ("omp:mine", "mpi:mine"):
        row = summary_of(tmp_path / "o")[engine, 2]
        assert row["status"] == ("failed" if reason else "ok") and reason in row["reason"]


@pytest.mark.broad(2)
@pytest.mark.parametrize(
    ("change", "engine", "said"),
    [
        (("mb_word borrow = 0;", "mb_word borrow = oops;"), "seq:mine", r"mine\.c:LINE:\d+: error"),
        (("mb_word borrow = 0;", "int nowhere(void); mb_word borrow = nowhere();"), "seq:mine", "nowhere"),
        (("MB_ENGINE_VERSION,", "0,"), "seq:mine", r"needs \.version"),
        ((".to_residue = to_residue,", ""), "seq:mine", r"both \.to_element and \.to_residue"),
        ((".multiply = multiply,", ".multiply = multiply,"), "omp:mine", r"needs \.uses_team"),
    ],
)
def test_a_mistake_is_named_and_leaves_nothing_behind(tmp_path, change, engine, said):
    write_spec(tmp_path, top=write_engine(tmp_path, change=change), engines=[engine])
    line = (tmp_path / "mine.c").read_text().partition("mb_word borrow")[0].count("\n") + 1
    done = run(tmp_path)
    assert done.returncode == 2 and re.search(said.replace("LINE", str(line)), done.stderr), done.stderr
    assert sorted(path.name for path in tmp_path.iterdir()) == ["mine.c", "spec.toml"]


@pytest.mark.broad(1)
@pytest.mark.parametrize(("encoding", "newline"), [("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("latin-1", "\n")])
def test_a_source_as_people_save_it_under_an_awkward_name(tmp_path, encoding, newline):
    name = "-Zoë's $x `y` #1.c"
    (tmp_path / name).write_text("/* Zoë */\n" + (EXAMPLES / "sequential.c").read_text(), encoding, newline=newline)
    write_spec(tmp_path, top=f'[engine.mine]\nsource = "{name}"', engines=["seq:mine"])
    done = run(tmp_path, out="my run")
    assert done.returncode == 0, done.stderr
    kept = list((tmp_path / "my run/engines/mine/source").iterdir())
    assert [(path.name, path.read_bytes()) for path in kept] == [(name, (tmp_path / name).read_bytes())]


@pytest.mark.slow
def test_the_folder_keeps_the_sources_and_resuming_notices_a_change(tmp_path):
    (work := tmp_path / "work").mkdir()
    (header := tmp_path / "my constants.h").write_text("#define STEPS 5\n")
    (work / "zero.c").write_text("int zero(void) { return 0; }\n")
    includes = ("#include <string.h>", '#include <string.h>\n#include "../my constants.h"\nint zero(void);')
    table = write_engine(work, includes=includes, uses=("step < 5", "step < STEPS + zero()"))
    spec = write_spec(work, top=table + 'libs = "zero.c"', engines=["seq:mine"])
    assert run(tmp_path, spec).returncode == 0
    assert run(tmp_path, spec, "--launches", "2").returncode == 0

    for path in (work / "mine.c", header, work / "zero.c", tmp_path / "o/engines/mine/w64-O3.so"):
        before = path.read_bytes()
        path.write_bytes(before + b"\n")
        done = run(tmp_path, spec, "--launches", "3")
        assert done.returncode == 2 and f"{path.name} has changed" in done.stderr
        path.write_bytes(before)
    assert len(launches_of(tmp_path / "o")) == 4

    shutil.rmtree(work)
    header.unlink()
    assert run(tmp_path, "o/spec.toml", "--launches", "3").returncode == 0
    assert run(tmp_path, "o/spec.toml", out="again").returncode == 0
    assert [len(launches_of(tmp_path / name)) for name in ("o", "again")] == [6, 2]


@pytest.mark.slow
def test_reading_a_folder_builds_and_runs_nothing(tmp_path):
    trap = f'__attribute__((constructor)) static void trap(void) {{ fclose(fopen("{tmp_path}/ran", "w")); }}'
    table = write_engine(tmp_path, trap=("const mb_engine mont", f"{trap}\nconst mb_engine mont"))
    write_spec(tmp_path, top=table, engines=["seq:mine"])
    assert run(tmp_path).returncode == 0
    (tmp_path / "ran").unlink()
    for program in ("cc", "gcc", "make", "sh"):
        stand_in(tmp_path / "traps" / program, f": >{tmp_path}/ran")
    figure = ["figure", "o", "x-time", "--out", "f.svg", "--label", "seq:mine=Ours"]
    shutil.copytree(tmp_path / "o", tmp_path / "copy")
    for command in (["report", "o"], ["status", "o"], ["compare", "o", "copy"], figure):
        done = montbench(*command, cwd=tmp_path, env={"PATH": str(tmp_path / "traps")})
        assert done.returncode == 0, done.stderr
    assert not (tmp_path / "ran").exists()
    assert "Ours" in (tmp_path / "f.svg").read_text() and "engine mine" in (tmp_path / "o" / "report.html").read_text()


@pytest.mark.slow
@pytest.mark.crowded
def test_the_bipartite_example_takes_the_built_in_ones_place_and_sweeps_its_parameter(tmp_path):
    need_two_cores()
    assert montbench("new-engine", "bipartite", "--example", "bipartite", cwd=tmp_path).returncode == 0
    source = tmp_path / "bipartite.c"
    source.write_text(source.read_text().replace('"cut"', '"share"'))
    spec = write_spec(
        tmp_path, top='[engine.bipartite]\nsource = "bipartite.c"', cores=[2, 3], engines=["omp:bipartite"], bits=[4096]
    )
    text = spec.read_text()
    for sweep, cause in (("share = [50, 101]", "takes share from 0 to 100, not 101"), ("cut = 1", "parameter 'cut'")):
        spec.write_text(f"{text}parameters = {{ {sweep} }}")
        done = run(tmp_path)
        assert done.returncode == 2 and cause in done.stderr
    spec.write_text(f"{text}parameters = {{ share = [50, 0] }}")
    done = run(tmp_path, draws=True)
    assert done.returncode == 0 and "is the spec's own source" in done.stdout, done.stderr
    rows = [row for row in read_csv(tmp_path / "o/summary.csv") if row["engine"] == "omp:bipartite"]
    assert {(row["variant"], row["parameters.share"]) for row in rows if row["status"] == "ok"} == {
        ("share=50", "50"),
        ("share=0", "0"),
    }
    assert all(
        "only these counts of workers: 1, 2" in row["reason"]
        for row in some(row for row in rows if row["cores"] == "3")
    )
    assert [row["value"] for row in read_csv(tmp_path / "o/tables/settings.csv")] == ["share=0"]
    assert (tmp_path / "o/figures/x-time-by-share.svg").exists()
    assert montbench("status", "o", cwd=tmp_path).returncode == 0


@pytest.mark.slow
def test_weak_scaling_follows_the_declared_growth(tmp_path):
    need_two_cores()
    table = write_engine(tmp_path, example="parallel", law=(".growth = 2,", ".growth = 1,"))
    write_spec(tmp_path, top=table, engines=["omp:mine"], scaling="weak", bits=[512])
    assert run(tmp_path).returncode == 0
    assert summary_of(tmp_path / "o")["omp:mine", 2]["bits"] == "1024"
