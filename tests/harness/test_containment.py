"""A user's engine cannot spoil a run, and links and waits as it would in a plain program."""

import subprocess

import pytest

from support.builds import shared_object
from support.harness import launches_of, montbench, processes_with, read_csv, write_spec
from support.needs import need, need_two_cores
from support.own import write_engine

HEADERS = "".join(f"#include <{name}.h>\n" for name in ("locale", "pthread", "sched", "stdlib", "time"))


def run_engine(folder, top="", first="", libs="", env=None, **keys):
    table = write_engine(folder, first=first, top=("#include <string.h>\n", f"#include <string.h>\n{HEADERS}{top}\n"))
    spec = write_spec(folder, top=f'{table}libs = "{libs}"', **({"engines": ["seq:mine"]} | keys))
    return montbench("run", spec, "--out", folder / "o", cwd=folder.parent, env=env)


@pytest.mark.slow
def test_one_wrong_answer_in_a_timed_launch_takes_all_its_times(tmp_path):
    """The trial's chains are too short to meet the fault."""
    fault = "static int calls; if (self->s * MB_WORD_BITS == 1024 && ++calls % 300 == 0) { r[0] ^= 1; return; }"
    done = run_engine(
        tmp_path, first=fault, bits=[256, 1024], engines=["seq:mine", "peer:mine"], launches=3, min_time=0.005
    )
    rows = [row for row in read_csv(tmp_path / "o/summary.csv") if "mine" in row["engine"]]
    assert (done.returncode, [(row["status"], row["seconds"]) for row in rows]) == (1, [("wrong", "")] * 4)
    assert not any("in_trial" in launch for launch in launches_of(tmp_path / "o"))
    assert "State: finished" in montbench("status", "o", cwd=tmp_path).stdout


POOL = """static pthread_t helper;
static void *idle(void *x) { for (;;) pause(); return x; }
__attribute__((constructor)) static void start(void) {
    pthread_create(&helper, 0, idle, 0);
    if (!fork()) { setsid(); close(1); close(2); sleep(60); _exit(0); }
}
"""


@pytest.mark.slow
def test_its_threads_and_children_stay_on_its_core_and_end_with_it(tmp_path):
    need_two_cores()
    done = run_engine(tmp_path, top=POOL, env={"MARK": str(tmp_path)})
    assert done.returncode == 0, done.stderr
    assert not processes_with(f"MARK={tmp_path}\0")

    widen = "cpu_set_t all; memset(&all, 255, sizeof all); pthread_setaffinity_np(helper, sizeof all, &all);"
    (other := tmp_path / "other").mkdir()
    done = run_engine(other, top=POOL, first=widen)
    assert done.returncode == 1 and "has left the CPUs" in done.stderr


@pytest.mark.slow
def test_what_it_prints_and_its_locale_spoil_no_record(tmp_path):
    made = subprocess.run(["localedef", "-i", "de_DE", "-f", "UTF-8", tmp_path / "de_DE.UTF-8"], capture_output=True)
    need(made.returncode == 0, "the sources of locales are not installed")
    top = """__attribute__((constructor)) static void start(void) {
        if (!setlocale(LC_ALL, "de_DE.UTF-8")) abort();
        printf("{\\"schema\\": 1}\\nunfinished");
        fclose(stdout);
    }"""
    done = run_engine(tmp_path, top=top, env={"LOCPATH": str(tmp_path)}, calm=True)
    assert done.returncode == 0, done.stderr


@pytest.mark.slow
def test_no_signal_cuts_its_waiting_short(tmp_path):
    wait = "if (self->s == 23 && nanosleep(&(struct timespec){0, 12000000}, NULL)) abort();"
    done = run_engine(tmp_path, first=wait, bits=[23 * 64], calm=True)
    assert done.returncode == 0, done.stderr


@pytest.mark.broad(1)
@pytest.mark.parametrize("linking", [[], ["-Wl,-soname,libhelp.so"]])
def test_a_library_that_is_named_by_its_file_keeps_its_own_functions(tmp_path, linking):
    """libcrypto, which the binaries load, has a BN_num_bits too."""
    source = "int BN_num_bits(void *x) { return 7; } int mine(void); int help(void) { return BN_num_bits(0) + mine(); }"
    shared_object(tmp_path / "libhelp.so", source, *linking)
    top = "int help(void); int mine(void) { return 1; }"
    done = run_engine(tmp_path, top=top, first="if (help() != 8) abort();", libs="libhelp.so")
    assert done.returncode == 0, done.stderr


@pytest.mark.slow
def test_a_sanitizers_finding_is_shown_or_its_flag_is_refused(tmp_path):
    overflow = "volatile int most = 2147483647; most += (int)self->s;"
    done = run_engine(tmp_path, first=overflow, libs="-fsanitize=address")
    assert done.returncode == 2 and "a toolchain's cflags" in done.stderr
    done = run_engine(tmp_path, first=overflow, libs="-fsanitize=undefined")
    assert done.returncode == 1 and "signed integer overflow" in done.stderr
