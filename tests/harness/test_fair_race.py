"""Whether the GMP that ran was built for the CPU, and who is told."""

import json
import subprocess

import pytest

from montbench.base.errors import MontbenchError
from montbench.commands.outputs import analyse
from montbench.machine.description import OwnEngineRecord
from montbench.store.resume import check_machine
from montbench.vocabulary.peers import GMP_CAVEATS
from support.builds import build
from support.synthetic import drawings_in, machine, make_run, results_of

FAT_GMP = """#include <stdlib.h>
void __gmpn_mul_n(void) { if (getenv("KNOWS_THIS_CPU")) __asm__("mulx %%rcx, %%rax, %%rcx" : : : "rax", "rcx"); }
void __gmpn_sqr(void) { __asm__("mul %%rcx" : : : "rax", "rdx"); }
"""
SPEC = """launches = 5
[[experiment]]
name = "rival"
bits = [2048, 4096]
engines = ["omp:auto", "peer:gmp"]
[[experiment]]
name = "baseline"
bits = [2048, 4096]
engines = "omp:auto"
baseline = "peer:gmp"
[[experiment]]
name = "absent"
bits = [2048, 4096]
engines = "omp:auto"
"""


def with_gmp(code, kernels=("portable", "adx")):
    where = machine(kernels=list(kernels))
    where.libraries = {"gmp": "6.2.1"} | ({"gmp_code": code} if code else {})
    where.library_files = {"gmp": "/lib/libgmp.so.10"}
    return where


def test_the_code_that_runs_counts_and_not_what_the_file_holds(tmp_path):
    binaries = build("64")
    if "adx" not in binaries.kernels:
        pytest.skip("this CPU lacks adx")
    subprocess.run(
        ["cc", "-shared", "-fPIC", "-xc", "-", "-o", tmp_path / "gmp.so"], input=FAT_GMP.encode(), check=True
    )
    for variables, code in (({}, "generic"), ({"KNOWS_THIS_CPU": "1"}, "tuned")):
        done = binaries.run("peer", 1, "machine", env={"LD_PRELOAD": str(tmp_path / "gmp.so"), **variables})
        assert json.loads(done.stdout)["libraries"]["gmp_code"] == code


def test_a_generic_gmp_is_named_beside_each_figure_that_it_enters(tmp_path):
    drawings = drawings_in(make_run(tmp_path, SPEC, with_gmp("generic"), lambda point: 1e-3))
    names = [name for name in drawings if name.endswith(("-time", "-speedup", "-spread"))]
    assert {name.partition("-")[0] for name in names} == {"rival", "baseline", "absent"}
    for name in names:
        sheet = drawings[name].draw()
        enters = name.startswith("baseline") or "peer:gmp" in set(sheet.shown_rows.engine)
        assert (GMP_CAVEATS["generic"] in sheet.caption) == enters, name


@pytest.mark.parametrize(
    ("where", "more", "expected", "named"),
    [
        (with_gmp("tuned"), "", [], "GMP 6.2.1 (built for the CPU)"),
        (with_gmp("generic"), "", ["generic"], "GMP 6.2.1 (generic code)"),
        (with_gmp(""), "", ["unknown"], "GMP 6.2.1."),
        (with_gmp("", ["portable"]), "", [], "GMP 6.2.1."),
        (with_gmp("tuned"), 'engines = "peer:gmp"\nenv = { LD_LIBRARY_PATH = "/other" }', ["unknown"], "GMP 6.2.1"),
    ],
)
def test_the_caveat_and_the_methods(tmp_path, where, more, expected, named):
    text = SPEC + f'[[experiment]]\nname = "more"\nbits = 512\n{more}' * bool(more)
    conclusions = analyse(results_of(tmp_path, text, where, lambda point: 1e-3)).conclusions
    assert [code for code, said in GMP_CAVEATS.items() if said in conclusions.caveats] == expected
    assert named in conclusions.methods


def test_an_own_engine_that_wraps_that_gmp_gets_the_caveat_too(tmp_path):
    where = with_gmp("generic")
    where.own_engines["sec"] = OwnEngineRecord(library_files={"/lib/libgmp.so.10": "0"})
    text = '[engine.sec]\nsource = "sec.c"\n[[experiment]]\nname = "x"\nbits = 512\nengines = "peer:sec"'
    summary = analyse(results_of(tmp_path, text, where, lambda point: 1e-3)).summary
    assert {row.engine: row.gmp_code for row in summary} == {"peer:sec": "generic", "seq:fios-mod": ""}


def test_a_run_does_not_go_on_with_another_build_of_the_same_version(tmp_path):
    folder, now = make_run(tmp_path, SPEC, with_gmp("tuned"), lambda point: 1e-3), with_gmp("tuned")
    check_machine(folder, now)
    now.library_files["gmp"] = "/site/libgmp.so.10"
    with pytest.raises(MontbenchError, match="file of gmp"):
        check_machine(folder, now)
