"""The montbench command as a user calls it, and ways to make its binaries misbehave."""

import csv
import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path
from xml.etree import ElementTree

from support.builds import build
from support.forked import run_forked

MONTBENCH = [sys.executable, "-m", "montbench"]
READ_AT_THE_START = ("PYTHON", "LD_", "LC_", "LANG", "HOME", "XDG_", "TMPDIR", "MPL", "MATPLOTLIB")


def montbench(*arguments, cwd, env=None, prefix=(), timeout=240, builds=False, draws=False, brief=False):
    """Checking the build and drawing take seconds, so a run does them only if asked.

    With a `prefix`, or a variable that is read as Python starts, the command starts from nothing, as a user's does.
    """
    arguments = list(map(str, arguments))
    if arguments[0] in ("run", "report") and not brief:
        arguments.append("--full")
    if arguments[0] == "run" and not draws:
        arguments.append("--no-report")
    if arguments[0] == "run" and not builds and "--prebuilt" not in arguments:
        arguments += ["--prebuilt", str(build("64").folder)]
    environment = {**os.environ, **(env or {})}
    if not prefix and not any(name.startswith(READ_AT_THE_START) for name in env or ()):
        return run_forked(arguments, cwd, environment, timeout)
    command = [*prefix, *MONTBENCH, *arguments]
    return subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True, timeout=timeout)


def write_spec(folder, launches=1, top="", calm=False, **experiment):
    """Tests run side by side and disturb each other, so by default they do not wait for calm."""
    keys = {"name": "x", "bits": [256], "cores": [2], "engines": ["omp:pfios"], **experiment}
    lines = [f"{key} = {json.dumps(value, ensure_ascii=False)}" for key, value in keys.items() if value is not None]
    path = folder / "spec.toml"
    text = "\n".join(
        [
            f"launches = {launches}",
            "samples = 1",
            "min_time = 0.001",
            f"calm = {json.dumps(calm)}",
            top,
            "[[experiment]]",
            *lines,
            "",
        ]
    )
    path.write_text(text, encoding="utf-8")
    return path


def read_csv(path):
    with path.open(newline="", encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def words_in(svg):
    """A figure's text, wherever its lines happen to wrap: that depends on the length of the CPU's name."""
    texts = ElementTree.parse(svg).iter("{http://www.w3.org/2000/svg}text")
    return " ".join(word for text in texts for word in "".join(text.itertext()).split())


def summary_of(run):
    return {(row["engine"], int(row["cores"])): row for row in read_csv(run / "summary.csv")}


def launches_of(run):
    path = run / "launches.jsonl"
    return [json.loads(line) for line in path.read_text().split("\n")[:-1]] if path.exists() else []


def turns_of(run):
    return sorted((json.dumps(launch["point"]), launch["round"]) for launch in launches_of(run))


def stand_in(path, script):
    """A shell script in the place of a program."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)
    return path


# For a script: the harness names the file of records last.
RECORDS = "for records; do :; done"


def editing_records(script):
    """Runs the true binary, and then passes its records through sed."""
    return f"""$real "$@"; sed -i '{script}' "$records\""""


def tampered(folder, script, name="omp_pfios", alg="pfios"):
    """A copy of the build in which one binary runs a shell script for one engine. "$real" is the true binary, and
    "$records" is the file for its records."""
    copy = folder / "tampered"
    source = build("64").folder
    shutil.copytree(source / "bin", copy / "bin")
    shutil.copy(source / "mpicc.path", copy)
    binary = copy / "bin" / name
    binary.rename(copy / "real")
    stand_in(
        binary,
        f'real="{copy}/real"\ncase "$*" in *"--alg {alg}"*) ;; *) exec "$real" "$@" ;; esac\n{RECORDS}\n{script}',
    )
    return copy


def wait_until(condition, seconds=60):
    """The longer it has waited, the less often it asks, since asking may start a program."""
    began = time.monotonic()
    while not condition():
        waited = time.monotonic() - began
        assert waited < seconds, "gave up waiting"
        time.sleep(min(0.02 + waited / 20, 0.3))


def processes_with(text):
    """The ids of live processes that have this text in their environment."""
    found = []
    for path in Path("/proc").glob("[0-9]*/environ"):
        try:
            if text.encode() in path.read_bytes():
                found.append(int(path.parent.name))
        except OSError:
            continue
    return found
