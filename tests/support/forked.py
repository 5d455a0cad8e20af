"""Runs the montbench command in a process that has already imported it, which saves a second of each test."""

import atexit
import multiprocessing
import os
import subprocess
import sys
import tempfile
from pathlib import Path

CONTEXT = multiprocessing.get_context("forkserver")
CONTEXT.set_forkserver_preload(
    [
        *(f"montbench.commands.{name}" for name in ("run", "report", "compare", "outputs", "paper", "terminal")),
        "montbench_plots.publish",
        *(f"matplotlib.backends.backend_{name}" for name in ("agg", "pdf", "svg")),
    ]
)


def _command(arguments, cwd, environment, outputs):
    from montbench.__main__ import main

    for descriptor, path in enumerate(outputs, start=1):
        os.dup2(os.open(path, os.O_WRONLY | os.O_APPEND), descriptor)
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(environment)
    sys.argv = ["montbench", *arguments]
    try:
        sys.exit(main())
    finally:
        atexit._run_exitfuncs()


def run_forked(arguments, cwd, environment, timeout):
    """Returns what subprocess.run would."""
    with tempfile.NamedTemporaryFile() as stdout, tempfile.NamedTemporaryFile() as stderr:
        outputs = [stdout.name, stderr.name]
        process = CONTEXT.Process(target=_command, args=(arguments, str(cwd), environment, outputs))
        process.start()
        process.join(timeout)
        if process.is_alive():
            process.kill()
            raise subprocess.TimeoutExpired(arguments, timeout)
        return subprocess.CompletedProcess(arguments, process.exitcode, *(Path(name).read_text() for name in outputs))
