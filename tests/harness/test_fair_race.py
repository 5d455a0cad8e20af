"""GMP is raced at its best, or is called the system's GMP."""

import io
import json
import os
import subprocess
import tarfile

import pytest

from montbench.base.errors import MontbenchError
from montbench.base.process import Runner
from montbench.commands.outputs import analyse
from montbench.commands.terminal import show_analysis
from montbench.machine import gmp
from montbench.machine.description import OwnEngineRecord
from montbench.store.resume import check_machine
from montbench.vocabulary.engines import SYSTEM_GMP, TUNED_GMP
from support.builds import ROOT, build
from support.harness import montbench, read_csv, stand_in, summary_of, write_spec
from support.needs import need, need_program
from support.synthetic import drawings_in, machine, make_run, results_of

SPEC = """launches = 5
[[experiment]]
name = "rival"
bits = [2048, 4096]
engines = ["omp:auto", "peer:gmp"]
target = { engines = "omp:auto", against = "peer:gmp", bits = 2048, cores = 1, at_least = 0.5 }
[[experiment]]
name = "baseline"
bits = [2048, 4096]
engines = "omp:auto"
baseline = "peer:gmp"
"""


def with_gmp(**facts):
    where = machine()
    where.libraries = {"gmp": "6.2.1", **facts}
    where.library_files = {"gmp": "/lib/libgmp.so.10"}
    return where


@pytest.mark.broad(1)
@pytest.mark.parametrize(
    ("facts", "title", "verdict"),
    [
        ({"gmp_built_for": "skylake"}, TUNED_GMP, "met"),
        ({}, SYSTEM_GMP, "not judged against the system's GMP"),
        ({"gmp_code": "tuned"}, SYSTEM_GMP, "not judged against the system's GMP"),  # as the last release stored it
    ],
)
def test_it_is_named_wherever_it_appears(tmp_path, capsys, facts, title, verdict):
    drawings = drawings_in(make_run(tmp_path, SPEC, with_gmp(**facts), lambda point: 1e-3))
    for name in ("rival-time", "rival-spread", "baseline-speedup"):
        sheet = drawings[name].draw()
        assert title in " ".join([sheet.caption, *sheet.legend])
    analysis = analyse(results_of(tmp_path, SPEC, with_gmp(**facts), lambda point: 1e-3))
    cells = [cell for table in analysis.conclusions.tables.values() for row in table.rows for cell in row.values()]
    show_analysis(analysis.summary, analysis.conclusions, in_full=True)
    naming = [text for text in (*cells, *capsys.readouterr().out.splitlines()) if "peer:gmp" in text]
    assert len(naming) > 10 and all(title in text for text in naming)
    assert [row["verdict"] for row in read_csv(tmp_path / "tables/targets.csv")] == [verdict]


def test_an_own_engine_wraps_the_systems(tmp_path):
    where = with_gmp(gmp_built_for="skylake")
    where.own_engines["sec"] = OwnEngineRecord(library_files={"/lib/libgmp.so.10": "0"})
    text = '[engine.sec]\nsource = "sec.c"\n[[experiment]]\nname = "x"\nbits = 512\nengines = "peer:sec"'
    summary = analyse(results_of(tmp_path, text, where, lambda point: 1e-3)).summary
    assert dict(zip(summary.engine, summary.gmp_code, strict=True)) == {"peer:sec": "system", "seq:fios-mod": ""}


def test_a_run_does_not_go_on_with_another_build_of_the_same_version(tmp_path):
    where = with_gmp()
    where.library_hashes = {"libgmp": "1"}
    folder = make_run(tmp_path, SPEC, where, lambda point: 1e-3)
    check_machine(folder, where)
    for change in ({"library_files": {"gmp": "/site/libgmp.so.10"}}, {"library_hashes": {"libgmp": "2"}}):
        with pytest.raises(MontbenchError, match="gmp was"):
            check_machine(folder, where.model_copy(update=change))


def copying_tarball(path):
    """Laid out like GMP's sources. Its build only copies the system's library."""
    files = json.loads(build("64").run("peer", 1, "machine").stdout)["library_files"]
    library = next(file for file in files if "libgmp" in file)
    members = {"gmp-h.in": "", "config.guess": "echo some-pc-linux-gnu", "configure": ""}
    members["Makefile"] = f"all:\n\tmkdir .libs && cp '{library}' .libs/libgmp.so\n"
    with tarfile.open(path, "w:gz") as archive:
        for name, text in members.items():
            (member := tarfile.TarInfo(f"gmp-9/{name}")).size = len(text)
            archive.addfile(member, io.BytesIO(text.encode()))
    return path


@pytest.mark.slow
def test_it_is_built_once_and_then_raced(tmp_path):
    need_program("m4")
    spec = write_spec(tmp_path, top="tuned_gmp = true", engines=["peer:gmp"])
    for name in ("apt-get", "curl", "wget"):
        stand_in(tmp_path / "offline" / name, "exit 1")
    offline = ["sh", "-c", f'PATH={tmp_path}/offline:$PATH exec "$@"', "sh"]

    def race(out, *flags):
        cache = {"XDG_CACHE_HOME": str(tmp_path / "my cache")}
        done = montbench("run", spec, "--out", out, *flags, cwd=tmp_path, env=cache, prefix=offline)
        assert done.returncode == 0, done.stderr
        return summary_of(tmp_path / out)["peer:gmp", 1]["gmp_code"], done.stderr

    code, said = race("a")
    assert code == "system" and "--gmp-source" in said
    code, said = race("b", "--gmp-source", copying_tarball(tmp_path / "gmp.tar.gz"))
    assert code == "tuned" and "Building GMP" in said
    code, said = race("c")
    assert code == "tuned" and "Building GMP" not in said
    assert "my cache" in json.loads((tmp_path / "c/machine.json").read_text())["library_files"]["gmp"]
    assert race("a", "--launches", 2)[0] == "system"
    done = montbench("run", spec, "--gmp-source", spec, cwd=tmp_path)
    assert (done.returncode, "--gmp-source: cannot read" in done.stderr) == (2, True)


def test_a_download_that_is_not_gnus_release_is_refused(tmp_path):
    stand_in(tmp_path / "tools/apt-get", "exit 1")
    stand_in(tmp_path / "tools/curl", "echo tampered >found")
    command = f"PATH={tmp_path}/tools:$PATH sh '{ROOT}/setup/gmp.sh' fetch {tmp_path}/cache/gmp.tar.xz"
    done = subprocess.run(command, shell=True, capture_output=True, text=True)
    assert (done.returncode, "no intact" in done.stderr, list((tmp_path / "cache").iterdir())) == (1, True, [])


def test_a_stalled_download_ends(tmp_path, monkeypatch, capsys):
    stand_in(tmp_path / "tools/apt-get", "sleep 1000")
    monkeypatch.setenv("PATH", f"{tmp_path}/tools:{os.environ['PATH']}")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr(gmp, "FETCH_SECONDS", 0.5)
    with Runner() as runner:
        assert gmp.tuned_gmp(runner, machine().hosts[0], None) is None
    assert "the fetch timed out" in capsys.readouterr().err


@pytest.mark.slow
def test_the_real_sources_build(tmp_path):
    """Into the user's own cache, since it takes a minute or two."""
    need_program("m4")
    done = montbench(
        "run",
        write_spec(tmp_path, top="tuned_gmp = true", engines=["peer:gmp"]),
        "--out",
        "o",
        cwd=tmp_path,
        timeout=900,
    )
    need("found no source package" not in done.stderr, "GMP's sources cannot be fetched")
    assert [summary_of(tmp_path / "o")["peer:gmp", 1][key] for key in ("gmp_code", "status")] == ["tuned", "ok"]
