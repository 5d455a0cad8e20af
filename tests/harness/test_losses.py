"""The three factors of efficiency, and timelines, on real workers whose losses are planted."""

import json
import math
from collections import Counter

import pytest

from support.browser import ask_perfetto
from support.builds import ROOT
from support.harness import montbench, read_csv, words_in
from support.needs import need_program, need_two_cores

ENGINE = f'[engine.planted]\nsource = "{ROOT}/tests/support/planted.c"\n'
FACTORS = ("computation_scaling", "load_balance", "communication_efficiency")
PLANTED = {
    "parameters = { extra = 0 }": (1, 1, 1),
    "parameters = { extra = 25 }": (0.8, 1, 1),
    "parameters = { skew = 50 }": (1, 1 / 1.5, 1),
    "delay_ns = 1_000_000": (1, 1, 0.5),
}


@pytest.fixture(autouse=True)
def two_cores():
    need_two_cores()


@pytest.mark.slow
@pytest.mark.crowded
@pytest.mark.parametrize("runtime", ["omp", pytest.param("mpi", marks=pytest.mark.slow)])
def test_each_planted_loss_moves_its_own_factor(tmp_path, runtime):
    keys = f'bits = {37 * 64}\ncores = 2\nengines = "{runtime}:planted"\nbaseline = "seq:planted"\nprofile = true'
    experiments = "".join(f'[[experiment]]\nname = "{i}"\n{keys}\n{loss}\n' for i, loss in enumerate(PLANTED))
    top = "launches = 3\nsamples = 7\nmin_time = 0.002\ncalm = false\n"
    (tmp_path / "spec.toml").write_text(top + ENGINE + experiments)
    done = montbench("run", "spec.toml", "--out", "o", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    rows = read_csv(tmp_path / "o/tables/efficiency.csv")
    for row, truth in zip(rows, PLANTED.values(), strict=True):
        found = [float(row[factor]) for factor in FACTORS]
        assert found == pytest.approx(truth, abs=0.05)
        assert float(row["efficiency"]) == pytest.approx(math.prod(found))
        assert (float(row["messages"]), float(row["bytes"])) == (2, 16)
    findings = json.loads((tmp_path / "o/findings.json").read_text())["findings"]
    for experiment, cause in (("1", "extra computing"), ("2", "uneven work"), ("3", "communication")):
        assert f"The main loss is {cause}" in " ".join(findings[experiment])


@pytest.mark.broad(1)
@pytest.mark.parametrize("engine", ["omp:pshs", "mpi:pfios", pytest.param("smpi:pshs", marks=pytest.mark.slow)])
def test_a_trace_has_every_worker_and_no_message_arrives_before_it_left(tmp_path, engine):
    cores = 5 if engine == "smpi:pshs" and need_program("smpirun") else 2
    done = montbench("trace", engine, "--bits", 8192, "--cores", cores, "--out", "t.json", cwd=tmp_path)
    assert (done.returncode, "Tracing changed the time by" in done.stdout) == (0, True), done.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["t.json"]
    events = json.loads((tmp_path / "t.json").read_text())["traceEvents"]
    threads = {event["args"]["name"]: event["tid"] for event in events if event["name"] == "thread_name"}
    for worker in range(cores):
        own = [event for event in events if event.get("tid") == threads[f"worker {worker}"]]
        spans = [event for event in own if event["ph"] == "X"]
        assert sum(event["ph"] == "i" for event in own) == 2 and {"computing", "communicating"} <= {
            x["cat"] for x in spans
        }
        assert [x["ts"] + x["dur"] for x in spans[:-1]] == pytest.approx([x["ts"] for x in spans[1:]])
    starts, ends = ({event["id"]: event for event in events if event["ph"] == kind} for kind in "sf")
    assert starts.keys() == ends.keys() and len(starts) >= 8
    assert all(starts[i]["tid"] != ends[i]["tid"] for i in starts)
    assert sum(starts[i]["ts"] < ends[i]["ts"] for i in starts) > 0.9 * len(starts)


@pytest.mark.slow
def test_perfetto_gives_each_worker_a_row_and_keeps_every_span_and_message(tmp_path):
    flags = ["--bits", 8192, "--cores", 2, "--products", 10, "--out", "t.json"]
    assert montbench("trace", "omp:pshs", *flags, cwd=tmp_path).returncode == 0
    events = json.loads((tmp_path / "t.json").read_text())["traceEvents"]
    names = {event["tid"]: event["args"]["name"] for event in events if event["name"] == "thread_name"}
    spans = Counter(names[event["tid"]] for event in events if event["ph"] == "X")
    rows, flows, errors = ask_perfetto(
        tmp_path / "t.json",
        "select thread.name || ': ' || count(*) from slice join thread_track on track_id = thread_track.id "
        "join thread using (utid) where dur > 0 group by utid order by 1",
        "select count(*) from flow",
        "select name from stats where severity in ('error', 'data_loss') and value > 0",
    )
    assert rows == [f"worker {worker}: {spans[f'worker {worker}']}" for worker in range(2)]
    assert (flows, errors) == ([str(sum(event["ph"] == "s" for event in events))], [])


@pytest.mark.slow
def test_an_own_engine_names_its_phases(tmp_path):
    (tmp_path / "planted.toml").write_text(ENGINE + '[[experiment]]\nname = "x"\nbits = 64\nengines = "omp:planted"')
    done = montbench("trace", "omp:planted", "--bits", 512, "--cores", 2, "--out", "t.svg", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert all(words in words_in(tmp_path / "t.svg") for words in ("computing: spinning", "in 2 Montgomery"))


@pytest.mark.broad(2)
@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("seq:sos --cores 1 --out t.svg", "nothing to trace"),
        ("omp:pshs --cores 1000 --out t.svg", "An smpi: engine simulates more"),
        ("omp:pshs --cores 2 --out t.txt", "must end in"),
        ("omp:pshs --cores 2 --out t.svg --set bach=1", "Did you mean 'batch'"),
    ],
)
def test_a_trace_that_cannot_be_taken_says_why(tmp_path, words, cause):
    done = montbench("trace", *words.split(), "--bits", 512, cwd=tmp_path)
    assert (done.returncode, cause in done.stderr, list(tmp_path.iterdir())) == (2, True, [])
