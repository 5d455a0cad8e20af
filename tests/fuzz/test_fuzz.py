"""A short seeded run of each fuzz target. `make fuzz` runs them for long."""

import subprocess

from support.builds import ROOT, build, can_link
from support.needs import need, need_program


def test_the_fuzz_targets():
    need_program("clang")
    need(can_link("clang", "-fsanitize=fuzzer-no-link,address -fopenmp"), "clang lacks its sanitizers or libomp")
    build("64").binary("peers")  # the targets need GMP and libcrypto too
    command = ["make", "-j2", "-f", "tests/fuzz/fuzz.mk", "fuzz", "LIMIT=-seed=1 -runs=3000"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stderr[-3000:]
    assert done.stderr.count("number_of_executed_units") == 3
