import contextlib
import json
import random
import subprocess

import pytest

from montbench.base.errors import MontbenchError
from montbench.machine.build import Binaries
from montbench.plan.expand import make_plan
from montbench.prediction.parameters import Measured
from montbench.prediction.platforms import network_probes, smpirun_command, write_platform
from montbench.spec.load import find_spec, parse_spec
from montbench.store.calm import CalmJudge
from montbench.vocabulary.point import Point
from montbench.vocabulary.records import Launch
from support.builds import build
from support.cases import cases_of_size, check
from support.harness import launches_of, montbench, read_csv, write_spec
from support.loops import some
from support.needs import need_program, need_two_cores
from support.synthetic import LIMITS, PARAMETERS, machine

SCHEMES = [(runtime, alg) for runtime in ("omp", "mpi") for alg in ("pfios", "pshs")]


@pytest.mark.parametrize("name", ["sanitized-64", "sanitized-32"])
@pytest.mark.parametrize(("runtime", "alg"), SCHEMES)
def test_a_delay_changes_no_answer(name, runtime, alg, tmp_path):
    cases = [case for bits in (64, 700, 3000) for case in cases_of_size(random.Random(bits), bits, exp_bits=4)]
    check(build(name), runtime, 3, cases, tmp_path, "--alg", alg, "--delay-ns", 3000, "--batch", 1)


@pytest.mark.parametrize(("runtime", "alg"), SCHEMES)
def test_a_delay_holds_the_receiver_and_not_the_sender(runtime, alg):
    """A product needs four transfers in a row at least. A sender held for each of its 128 messages would need 128."""
    delay = 10_000_000
    record = build("64").record(runtime, 2, "--alg", alg, "--bits", 16384, "--batch", 1, "--delay-ns", delay)
    assert 3.9 * delay < min(record["samples_ns"]) / record["iterations"] < 100 * delay


def test_engines_without_a_link_refuse_a_delay():
    done = build("64").run("omp", 2, "bench", "--alg", "pfios-2011", "--delay-ns", 5)
    assert (done.returncode, "cannot slow this engine" in done.stderr) == (2, True)


@pytest.mark.crowded
@pytest.mark.parametrize("runtime", ["omp", "mpi"])
def test_parameters(runtime):
    done = build("sanitized-64").run(runtime, 3, "parameters")
    assert done.returncode == 0, done.stderr
    found = json.loads(done.stdout)
    assert len(found["workers"]) == 3
    assert all(found[name] > 0 for name in ("ctu_ns", "ttu_ns", "barrier_ns", "l_ns"))
    assert (found["region_ns"] > 0) == (runtime == "omp")


@pytest.mark.slow
def test_the_real_code_runs_under_simgrid(tmp_path):
    need_program("smpirun")
    need_two_cores()
    engines = ["smpi:pshs", "smpi:pfios", "smpi:ntt", "mpi:pshs"]
    # Beside other tests no probe is calm, so they are not watched.
    spec = write_spec(tmp_path, calm=False, bits=[8192], cores=[2, 17], engines=engines, platform=["local", "ethernet"])
    run = tmp_path / "my run"
    done = montbench("run", spec, "--out", run, cwd=tmp_path, builds=True)
    assert done.returncode == 0, done.stdout + done.stderr
    rows = {(row["engine"], row["cores"], row["platform"]): row for row in read_csv(run / "summary.csv")}
    assert all((row["source"] == "simulated") == key[0].startswith("smpi") for key, row in rows.items())

    wide = rows["smpi:pshs", "17", "ethernet"]
    assert float(wide["seconds"]) > 17 * 48e-6  # a carry passes every rank
    baseline = float(rows["smpi:fios-mod", "1", "ethernet"]["seconds"])
    assert float(wide["speedup"]) == pytest.approx(baseline / float(wide["seconds"]))
    assert {len(launch["record"]["workers"]) for launch in launches_of(run)} >= {1, 2, 17}
    checked = {(row["engine"], row["cores"]) for row in read_csv(run / "tables/simulation.csv") if row["over_measured"]}
    assert checked >= {("smpi:pshs", "2"), ("smpi:fios-mod", "1")}
    assert "nothing measured confirms" in done.stdout
    assert "At 2 points, the transform was too short to give every worker a part" in done.stdout

    point = Point(**next(x["point"] for x in launches_of(run) if x["point"]["settings"].get("platform") == "ethernet"))
    probe = [*smpirun_command(point.model_copy(update={"cores": 2})), "parameters", "--blocking", "--cpus", "any"]
    link = json.loads(subprocess.check_output(probe, cwd=run / "platforms"))
    assert (link["ttu_ns"], link["g_ns"]) == pytest.approx((48_000, 8 / 0.125), rel=0.25)  # as the docs state it
    assert montbench("predict", run, "--bits", 8192, "--cores", 64, cwd=tmp_path).returncode == 0


def test_without_simgrid_its_points_are_skipped():
    plan = make_plan(find_spec("scale-out").spec, machine())
    assert all("libsimgrid-dev" in entry.skip for entry in some(e for e in plan.entries if e.source == "simulated"))
    assert any(entry.launches for entry in plan.entries)


@pytest.mark.slow
def test_the_simulation_and_the_model_agree_on_256_ranks(tmp_path):
    """The network takes most of this time, so the machine's noise has little say."""
    need_program("smpirun")
    engines = ["smpi:pshs", "smpi:fold"]
    spec = write_spec(tmp_path, bits=65536, cores=256, engines=engines, platform="ethernet", min_time=0)
    done = montbench("run", spec, "--out", "o", cwd=tmp_path, builds=True)
    assert done.returncode == 0, done.stdout + done.stderr
    rows = [row for row in read_csv(tmp_path / "o/tables/simulation.csv") if row["cores"] == "256"]
    assert [1 / 1.5 < float(row["over_modelled"]) < 1.5 for row in rows] == [True, True], rows


@pytest.mark.parametrize("lost", [0, 0.5])
def test_a_simulation_takes_no_network_from_disturbed_probes(tmp_path, lost):
    spec = parse_spec('[[experiment]]\nname = "x"\nbits = 512\ncores = 4\nengines = "smpi:fold"')
    where = machine().model_copy(update={"libraries": {"simgrid": "3"}})
    point = make_plan(spec, where).entries[-1].point
    calm = {"attempts": 1, "samples": [{"readings_ns": [5000, 5000], "lost": lost}], **LIMITS}
    line = {"schema": 1, "point": network_probes([point])[0], "round": 0, "status": "ok"}
    probes = [Launch.model_validate(line | {"parameters": PARAMETERS | {"calm": calm}})]
    with pytest.raises(MontbenchError, match="was disturbed") if lost else contextlib.nullcontext():
        write_platform(tmp_path, point, Binaries(tmp_path), Measured(probes, CalmJudge(where, probes)))
    assert len(list(tmp_path.glob("*.xml"))) == (0 if lost else 1)
