"""A label says what ran, or the run is refused, or the report warns of it."""

import json
import shlex
import subprocess

import pytest

from montbench.commands.outputs import write_analysis
from montbench.machine.launcher import launchers_beside
from montbench.store.folder import RunFolder
from support.builds import build
from support.harness import launches_of, montbench, read_csv, summary_of, tampered, write_spec
from support.needs import need_program, need_two_cores
from support.synthetic import analysis_of, machine, make_run


@pytest.fixture(autouse=True)
def two_cores():
    need_two_cores()


def run(spec, *flags):
    return montbench("run", spec, "--out", "o", *flags, cwd=spec.parent)


def words_of(folder, key):
    write_analysis(RunFolder(folder))
    return json.dumps(json.loads((folder / "findings.json").read_text())[key], ensure_ascii=False)


@pytest.mark.broad(1)
@pytest.mark.parametrize("name", ["CC", "CFLAGS", "MPICC", "OMPI_CC", "OPT"])
def test_a_variable_that_only_a_build_reads(tmp_path, name):
    spec = write_spec(tmp_path)
    spec.write_text(spec.read_text() + f'env = [{{ {name} = "a" }}, {{ {name} = "b" }}]\n')
    for command in (["run", spec, "--out", "o"], ["submit", spec, "--out", "o", "--dry-run"]):
        done = montbench(*command, cwd=tmp_path)
        assert (done.returncode, f"env sets {name}" in done.stderr) == (2, True)
    assert not (tmp_path / "o").exists()

    stored = make_run(tmp_path / "stored", spec.read_text(), machine(), lambda point: 1e-6)
    assert "timed the same binaries" in words_of(stored.path, "caveats")


@pytest.mark.broad(2)
@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("samples = 1", "samples = 50"),
        ("launches = 2", "seed = 9\nlaunches = 2"),
        ('"x"', '"y"'),
        ("256", "512"),
        ("]]", ""),
    ],
)
def test_an_edited_spec_blends_nothing(tmp_path, old, new):
    folder = make_run(tmp_path / "o", write_spec(tmp_path, launches=2).read_text(), machine(), lambda point: 1e-6).path
    methods, summary = words_of(folder, "methods"), (folder / "summary.csv").read_text()
    (folder / "spec.toml").write_text((folder / "spec.toml").read_text().replace(old, new))
    assert (words_of(folder, "methods"), (folder / "summary.csv").read_text()) == (methods, summary)
    done = run(folder / "spec.toml", "--out", folder)
    assert (done.returncode, "spec" in done.stderr) == (2, True)


@pytest.mark.broad(1)
@pytest.mark.parametrize(
    ("keys", "flags", "reason"),
    [
        ({"op": "exp", "exp": "sdr"}, "--exp bin", "ran exp bin, not sdr"),
        ({"op": "exp", "exp_bits": 40}, "--exp-bits 41", "ran exp_bits 41, not 40"),
        ({"op": "rsa-private", "bits": [512]}, "--no-crt", "ran crt False, not True"),
        ({"op": "rsa-private", "bits": [512]}, "--split halves", "ran split halves, not product"),
        ({"op": "prime", "bits": [64]}, "--no-table", "ran table False, not True"),
        ({"delay_ns": 500}, "--delay-ns 0", "ran delay_ns 0, not 500"),
        ({}, "--delay-ns 9", "ran delay_ns 9, not 0"),
        ({"bits": [4096], "batch": 1}, "--batch 2", "ran batch 2, not 1"),
        ({}, "--samples 2", "took 2 samples, not 1"),
    ],
)
def test_every_setting_is_checked_against_the_record(tmp_path, keys, flags, reason):
    done = run(write_spec(tmp_path, **keys), "--prebuilt", tampered(tmp_path, f'$real "$@" {flags}'))
    row = summary_of(tmp_path / "o")["omp:pfios", 2]
    assert (done.returncode, row["status"], row["seconds"]) == (1, "failed", "")
    assert reason in row["reason"]


@pytest.mark.slow
def test_a_block_too_long_for_its_operand_is_drawn_where_it_ran(tmp_path):
    spec = write_spec(tmp_path, bits=[1024], engines=["omp:pshs"], block=[2, 1000])
    assert montbench("run", spec, "--out", "o", cwd=tmp_path, draws=True).returncode == 0
    ran = {launch["record"]["block"] for launch in launches_of(tmp_path / "o") if launch["point"]["cores"] == 2}
    drawn = read_csv(tmp_path / "o/figures/x-time-by-block.csv")
    assert {int(float(row["block"])) for row in drawn if row["block"]} == ran and max(ran) <= 32
    assert "too short for the block" in (tmp_path / "o/report.html").read_text()


def test_a_peer_is_measured_once_and_compared_with_a_parallel_baseline(tmp_path):
    keys = {"op": "exp", "exp": ["bin", "sdr"], "cores": [1], "baseline": "omp:pfios"}
    assert run(write_spec(tmp_path, engines=["peer:gmp", "seq:cios"], **keys)).returncode == 0
    rows = read_csv(tmp_path / "o/summary.csv")
    seconds = {(row["engine"], row["exp"]): float(row["seconds"]) for row in rows}
    assert len(rows) == 5
    for row in rows:
        baseline = seconds["omp:pfios", row["exp"] or "bin"]
        assert float(row["speedup"]) == pytest.approx(baseline / float(row["seconds"]))
        assert row["baseline_variant"] == ("exp=bin" if row["engine"] == "peer:gmp" else "")


def test_rsa_advice_compares_a_winner_with_its_own_baseline(tmp_path):
    keys = {"op": "rsa-private", "bits": [2048], "split": ["product", "halves"], "word": [32, 64]}
    text = write_spec(tmp_path, launches=5, **keys).read_text()
    where = machine()
    where.builds["w32-O3"] = where.builds["w64-O3"]

    def seconds(point):
        return 1e-3 * (4 if point.settings.word == 32 else 1) / (2 if point.settings.split == "halves" else 1)

    conclusions = analysis_of(tmp_path / "o", text, where, seconds, noise=0).conclusions
    said = " ".join(conclusions.findings["x"])
    assert "beats a share of each product at 2,048 bits, by 2.00×" in said and "8.00×" not in said
    best = conclusions.answer.table[0]
    assert "word=64" in best["fastest team"] and best["its speedup"].startswith("2.00×")


@pytest.mark.broad(1)
@pytest.mark.parametrize(
    ("script", "status"),
    [
        ("""echo '{"schema": 1, "status": "wrong", "reason": "x"}' >$records; kill -SEGV $$""", "wrong"),
        ("""echo 'omp_pfios: wrong answer {"schema": 1, "status": "wrong"}'; exit 1""", "failed"),
        ('$real "$@" --seed 9; exit 1', "wrong"),
        ('echo "launcher: wrong answer from the name server" >&2; exit 1', "failed"),
    ],
)
def test_a_wrong_answer_is_told_from_a_launchers_chatter(tmp_path, script, status):
    assert run(write_spec(tmp_path), "--prebuilt", tampered(tmp_path, script)).returncode == 1
    assert summary_of(tmp_path / "o")["omp:pfios", 2]["status"] == status


def test_the_binary_itself_notices_samples_that_disagree(tmp_path):
    faulty = "void __gmpz_set_ui(void *, long); void __gmpz_powm(void *r) { static long n; __gmpz_set_ui(r, ++n); }"
    subprocess.run(["cc", "-shared", "-fPIC", "-xc", "-", "-o", tmp_path / "gmp.so"], input=faulty.encode(), check=True)
    preloaded = f"LD_PRELOAD={tmp_path}/gmp.so"
    done = build("64").run(
        "peer", 1, "bench", "--alg", "gmp", "--op", "exp", "--min-time", 0, prefix=["env", preloaded]
    )
    assert (done.returncode, json.loads(done.stdout)["status"]) == (1, "wrong")

    prebuilt = tampered(tmp_path, f'{preloaded} $real "$@" --samples 2', "peers", "gmp")
    assert run(write_spec(tmp_path, op="exp", engines=["peer:gmp"]), "--prebuilt", prebuilt).returncode == 1
    row = summary_of(tmp_path / "o")["peer:gmp", 1]
    assert (row["status"], "samples or workers gave different results" in row["reason"]) == ("wrong", True)


def test_a_launcher_that_labels_every_piece_of_a_long_line(tmp_path):
    label = """\"$@\" | fold -w 200 | sed 's/^/0: /'"""
    launcher = shlex.join(["sh", "-c", label, "sh", launchers_beside(build("64").folder)[0], "-n", "{ranks}"])
    done = run(write_spec(tmp_path, engines=["mpi:pshs"]), "--launcher", launcher)
    assert (done.returncode, summary_of(tmp_path / "o")["mpi:pshs", 2]["status"]) == (0, "ok")


def test_a_count_names_its_kernel_and_a_kernel_that_valgrind_lacks_is_skipped(tmp_path):
    need_program("valgrind")
    spec = write_spec(tmp_path, engines=["seq:fios-mod"], kernel=["portable", "ifma"], count_instructions=True)
    assert run(spec).returncode == 0
    counted, skipped = read_csv(tmp_path / "o/summary.csv")
    assert (counted["kernel"], skipped["status"]) == ("portable", "skipped")
    assert "lacks the instructions for kernel ifma" in skipped["reason"]
    assert "Kernels in use: portable" in words_of(tmp_path / "o", "methods")
