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


def damaged(text, rng):
    lines = text.splitlines() if text.count('{"schema"') > 1 else [text]
    records = [json.loads(line) for line in lines]
    holder, key = rng.choice(list(places_in(rng.choice(records))))
    holder[key] = rng.choice([None, 0, -1, 10**6, "", "x", [], {}])
    if rng.random() < 0.3:
        del holder[key]
    return "".join(json.dumps(record) + "\n" for record in records)


@pytest.mark.parametrize(
    "name", ["machine.json", "plan.json", "goal.json", "command.json", "launches.jsonl", "parameters.jsonl"]
)
@pytest.mark.slow
def test_any_part_lost_or_changed(finished, name):
    rng, whole = random.Random(name), (finished / name).read_text()
    for text in ["", "[]", whole[: len(whole) // 2], *(damaged(whole, rng) for _ in range(40))]:
        (finished / name).write_text(text)
        try:
            write_analysis(RunFolder(finished))
            show_status(RunFolder(finished))
        except UsageError as error:
            assert str(finished) in str(error)


@pytest.mark.parametrize("name", ["summary.csv", "figures/x-time.pdf", "report.html"])
def test_a_write_error_names_the_users_path(finished, name):
    (finished / name).unlink(missing_ok=True)
    (finished / name).mkdir(parents=True)
    done = montbench("report", finished, cwd=finished)
    assert (done.returncode, done.stderr.splitlines()[-1]) == (
        1,
        f"montbench: cannot write {finished / name}: Is a directory",
    )
    assert not list(finished.rglob(".draft*"))
