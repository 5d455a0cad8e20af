"""A damaged stored file gets a message that names it, and so does a file that cannot be written."""

import json
import random
import shutil

import pytest

from montbench.base.errors import UsageError
from montbench.commands.outputs import write_analysis
from montbench.commands.status import show_status
from montbench.store.folder import RunFolder
from support.harness import montbench, write_spec
from support.needs import need_two_cores


@pytest.fixture(scope="module")
def finished_once(tmp_path_factory):
    need_two_cores()
    folder = tmp_path_factory.mktemp("finished")
    keys = {"op": "exp", "exp": "bin", "extrapolate_from": [8, 64], "profile": True, "model": True}
    spec = write_spec(folder, calm=True, top="precision = 0.5\nbudget = 0.1", **keys)
    assert montbench("run", spec, "--out", "o", "--launches", 1, "--no-report", cwd=folder).returncode == 0
    return folder / "o"


@pytest.fixture
def finished(finished_once, tmp_path):
    return shutil.copytree(finished_once, tmp_path / "o")


def places_in(value):
    """Every member of every object and list, as its holder and key."""
    for key in list(value) if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from places_in(value[key])


def edited(text, edit):
    lines = text.splitlines() if text.count('{"schema"') > 1 else [text]
    records = [json.loads(line) for line in lines]
    edit(records)
    return "".join(json.dumps(record) + "\n" for record in records)


def damage_anywhere(records, rng):
    holder, key = rng.choice(list(places_in(rng.choice(records))))
    holder[key] = rng.choice([None, 0, -1, 10**6, "", "x", [], {}])
    if rng.random() < 0.3:
        del holder[key]


def complaints_about(folder):
    try:
        show_status(RunFolder(folder))
        return " ".join(write_analysis(RunFolder(folder)).conclusions.caveats)
    except UsageError as error:
        assert str(folder) in str(error)
        return str(error)


FILES = ["machine.json", "plan.json", "goal.json", "command.json", "launches.jsonl", "parameters.jsonl"]


@pytest.mark.parametrize("name", FILES)
def test_damage_is_never_accepted_in_silence(finished, name):
    whole = (finished / name).read_text()
    assert name not in complaints_about(finished)
    wrong_schema = edited(whole, lambda records: records[0].update(schema="x"))
    for text in ["[]\n", whole[:40] + "\n", "\0" * 9 + whole[9:], wrong_schema]:
        (finished / name).write_text(text)
        assert name in complaints_about(finished), text[:80]


@pytest.mark.parametrize("value", [None, 0, -1, "x", []])
@pytest.mark.parametrize("key", ["samples_ns", "iterations"])
def test_a_time_that_cannot_be_one_is_left_out_and_reported(finished, key, value):
    path = finished / "launches.jsonl"
    path.write_text(edited(path.read_text(), lambda records: records[1]["record"].update({key: value})))
    assert "launches.jsonl has 1 damaged line, left out: 2." in complaints_about(finished)


@pytest.mark.parametrize("name", FILES)
@pytest.mark.slow
def test_no_change_of_one_value_ends_in_a_traceback(finished, name):
    """Many such changes leave a valid file, which nothing can tell from a true one."""
    rng, whole, noticed = random.Random(name), (finished / name).read_text(), 0
    for _ in range(40):
        (finished / name).write_text(edited(whole, lambda records: damage_anywhere(records, rng)))
        noticed += name in complaints_about(finished)
    assert noticed >= 5


@pytest.mark.slow
@pytest.mark.parametrize("name", ["summary.csv", "figures/x-time.pdf", "report.html"])
def test_a_folder_in_the_way_is_moved_aside(finished, name):
    (finished / name).unlink(missing_ok=True)
    (finished / name / "mine").mkdir(parents=True)
    done = montbench("report", finished, cwd=finished)
    (moved,) = finished.rglob("mine")
    assert done.returncode == 0 and (finished / name).is_file() and moved.parent.name in done.stderr
    assert not list(finished.rglob(".draft*"))
