"""Runs one command at a time, within a time limit, and leaves no process behind."""

import contextlib
import errno
import math
import os
import selectors
import signal
import subprocess
import sys
import time
import uuid
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from montbench.base import reaper
from montbench.base.files import naming, scratch_folder
from montbench.base.output import cause_in

LINGER_SECONDS = 3.0  # how long a launch may live on after it has written all its records
_MAX_OUTPUT_BYTES = 64 << 20
_LONGEST_WAIT_SECONDS = 1.0
_PAUSE_SECONDS = 2.0


@dataclass
class Outcome:
    output: str = ""
    errors: str = ""
    code: int | None = None
    """It is None if the command did not start, or was ended."""
    problem: str = ""
    """It says how the command failed, and can follow the command's name in a sentence."""
    lingered: bool = False
    seconds: float = 0
    was_paused: bool = False
    """It is true if this process stood still meanwhile. That time is not among the seconds."""
    records: list[str] = field(default_factory=list)
    """These are the lines of JSON that a binary wrote to its RecordFile."""


@dataclass(frozen=True)
class RecordFile:
    """A binary is told to add its records to this file, so that no launcher can label or split them."""

    path: Path
    """Rank 0 must be able to reach it, from whichever host it runs on."""
    expected: int = 1
    """A whole launch writes this many records."""

    def flags(self, folder: Path | None) -> list[str]:
        """Returns the flags that name the file, for a command that runs in that folder."""
        return ["--records", os.path.relpath(self.path, folder) if folder else str(self.path)]

    def read(self) -> list[str]:
        """Returns the lines that are whole so far."""
        return os.fsdecode(self.path.read_bytes()).split("\n")[:-1]

    def is_complete(self) -> bool:
        return len(self.read()) >= self.expected


@contextlib.contextmanager
def scratch_record_file(near: Path | None = None) -> Iterator[RecordFile]:
    with scratch_folder(near) as folder:
        yield RecordFile(folder / "records")


class _Stopwatch:
    """Leaves out the time for which this process stood still, as after Ctrl-Z or in a suspended job."""

    def __init__(self) -> None:
        self._last, self._seconds = time.monotonic(), 0.0
        self.was_paused = False

    def read(self) -> float:
        """Returns the seconds so far. It must be called at least every second."""
        step, self._last = time.monotonic() - self._last, time.monotonic()
        if step > _PAUSE_SECONDS:
            self.was_paused = True
        else:
            self._seconds += step
        return self._seconds


def _problem_of(outcome: Outcome) -> str:
    code = outcome.code
    if code == 0 or outcome.lingered:
        return ""
    if code is None:
        return f"timed out after {outcome.seconds:.0f} s, and was ended"
    problem = f"exited with status {code}" if code > 0 else f"was killed by signal {-code} ({signal.strsignal(-code)})"
    cause = cause_in(outcome.errors + outcome.output)
    if cause:
        problem += f": {cause}"
    if code == 128 + signal.SIGILL or "Illegal instruction" in problem:
        problem += ". It was probably built for another CPU, as by -march=native. Rebuild it without that flag"
    return problem


def _watch(process: "subprocess.Popen[bytes]", limit: float, records: RecordFile | None) -> Outcome:
    """Sleeps between pieces of output, so that it takes no core from the launch."""
    output, errors, clock = bytearray(), bytearray(), _Stopwatch()

    def seconds_left() -> float:
        nonlocal limit
        if records and records.is_complete():
            limit = min(limit, clock.read() + LINGER_SECONDS)
        return limit - clock.read()

    assert process.stdout and process.stderr
    with selectors.DefaultSelector() as pipes:
        pipes.register(process.stdout, selectors.EVENT_READ, output)
        pipes.register(process.stderr, selectors.EVENT_READ, errors)
        while pipes.get_map() and seconds_left() > 0:
            has_ended = process.poll() is not None
            ready = pipes.select(min(_LONGEST_WAIT_SECONDS, limit - clock.read()))
            if not ready and has_ended and not pipes.select(0):  # something else holds the pipes open
                break
            for key, _ in ready:
                piece = os.read(key.fd, 1 << 16)
                if not piece:
                    pipes.unregister(key.fileobj)
                key.data.extend(piece)
                if len(key.data) > _MAX_OUTPUT_BYTES:  # what matters is at the start or the end
                    del key.data[_MAX_OUTPUT_BYTES // 4 : -_MAX_OUTPUT_BYTES // 4]
    while process.poll() is None and seconds_left() > 0:
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(min(_LONGEST_WAIT_SECONDS, limit - clock.read()))
    texts = output.decode(errors="replace"), errors.decode(errors="replace")
    return Outcome(*texts, process.returncode, seconds=clock.read(), was_paused=clock.was_paused)


class Runner:
    def __enter__(self) -> "Runner":
        self._token = uuid.uuid4().hex
        self._guardian = subprocess.Popen(
            [sys.executable, "-I", "-S", reaper.__file__, self._token],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        return self

    def __exit__(self, *_: object) -> None:
        self._guardian.communicate()

    def _announce_child(self) -> None:
        """Runs in the child before its program starts, so the guardian knows of it however soon the harness dies."""
        signal.signal(signal.SIGPIPE, signal.SIG_IGN)  # in case the guardian has gone
        self._tell_guardian(os.getpid())
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)

    def _tell_guardian(self, group: int) -> None:
        assert self._guardian.stdin
        with contextlib.suppress(OSError):
            os.write(self._guardian.stdin.fileno(), b"%d\n" % group)

    def run(
        self,
        command: Sequence[str],
        environment: Mapping[str, str],
        limit: float = math.inf,
        folder: Path | None = None,
        records: RecordFile | None = None,
        starts_a_job: bool = False,
    ) -> Outcome:
        """A job inherits the environment, and must not be marked as a process to end."""
        if records:
            with naming(records.path):
                records.path.write_bytes(b"")
            command = [*command, *records.flags(folder)]
        try:
            process = subprocess.Popen(
                command,
                env={**environment, reaper.MARKER: "" if starts_a_job else self._token},
                cwd=folder,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                start_new_session=True,
                preexec_fn=self._announce_child,
            )
        except OSError as error:
            problem = f"could not start: {error.strerror}"
            if error.errno == errno.EACCES:
                problem += ". Its file system may forbid running programs (noexec)"
            return Outcome(problem=problem)
        with process:
            outcome = Outcome()
            try:
                outcome = _watch(process, limit, records)
            finally:
                if outcome.code != 0 or not starts_a_job:  # even a launch that succeeds may leave children
                    reaper.reap(self._token, process.pid)
                self._tell_guardian(0)
        if records:
            outcome.records = records.read()
            outcome.lingered = outcome.code is None and len(outcome.records) >= records.expected
            records.path.unlink()
        outcome.problem = _problem_of(outcome)
        return outcome


def ask(command: Sequence[str], limit: float, environment: Mapping[str, str] | None = None) -> str:
    """Returns what a short command prints, or nothing if the command is missing."""
    with Runner() as runner:
        return runner.run(command, os.environ if environment is None else environment, limit).output
