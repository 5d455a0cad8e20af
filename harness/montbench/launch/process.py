"""Runs one command at a time, within a time limit, and leaves no process behind."""

import contextlib
import os
import selectors
import signal
import subprocess
import sys
import time
import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from montbench.launch import reaper

LINGER_SECONDS = 3.0  # how long a launch may live on after it has printed its record
_MAX_OUTPUT_BYTES = 64 << 20
_KEPT_ERROR_BYTES = 1 << 16


@dataclass
class Outcome:
    records: list[str] = field(default_factory=list)
    """The lines of standard output that hold a JSON object. Launchers and sites add others."""
    problem: str = ""
    """How the command failed, to follow its name in a sentence."""
    errors: str = ""
    lingered: bool = False
    seconds: float = 0


def _records_in(output: bytes) -> list[str]:
    lines = output.decode(errors="replace").split("\n")[:-1]
    return [line[line.index("{") :].strip() for line in lines if '"schema"' in line and "{" in line]


def _exit_problem(code: int, errors: bytes) -> str:
    ending = f"exited with status {code}" if code > 0 else f"was killed by signal {-code} ({signal.strsignal(-code)})"
    lines = [line.strip("= \t") for line in errors.decode(errors="replace").splitlines() if line.strip("=- \t")]
    said = "".join(c if c.isprintable() else " " for c in "; ".join(lines))[:400]
    return f"{ending}: {said}" if said else ending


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

    def run(
        self, command: Sequence[str], environment: Mapping[str, str], limit: float, folder: Path | None = None
    ) -> Outcome:
        began = time.monotonic()
        try:
            process = subprocess.Popen(
                command,
                env={**environment, reaper.MARKER: self._token},
                cwd=folder,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                start_new_session=True,
            )
        except OSError as error:
            return Outcome(problem=f"could not start: {error.strerror}")
        with process:
            code = None
            try:
                output, errors, code = self._watch(process, began + limit)
            finally:
                if code != 0:
                    reaper.reap(self._token)
                    with contextlib.suppress(OSError):  # whatever cleared its environment
                        os.killpg(process.pid, signal.SIGKILL)
        outcome = Outcome(_records_in(output), errors=errors.decode(errors="replace"), seconds=time.monotonic() - began)
        if code is None and outcome.records:
            outcome.lingered = True
        elif code is None:
            outcome.problem = f"timed out after {outcome.seconds:.0f} s, and was ended"
        elif code:
            outcome.problem = _exit_problem(code, errors or (b"" if outcome.records else output[:_KEPT_ERROR_BYTES]))
        return outcome

    @staticmethod
    def _watch(process: "subprocess.Popen[bytes]", deadline: float) -> tuple[bytes, bytes, int | None]:
        """Sleeps between pieces of output, so that it takes no core from the launch. No code if time ran out."""
        output, errors = bytearray(), bytearray()
        assert process.stdout and process.stderr
        with selectors.DefaultSelector() as pipes:
            pipes.register(process.stdout, selectors.EVENT_READ, (output, _MAX_OUTPUT_BYTES))
            pipes.register(process.stderr, selectors.EVENT_READ, (errors, _KEPT_ERROR_BYTES))
            while pipes.get_map() and time.monotonic() < deadline:
                ready = pipes.select(min(1.0, deadline - time.monotonic()))
                if not ready and process.poll() is not None:  # something else holds the pipes open
                    break
                for key, _ in ready:
                    kept, most = key.data
                    piece = os.read(key.fd, 1 << 16)
                    if not piece:
                        pipes.unregister(key.fileobj)
                    elif len(kept) < most:
                        kept += piece
                    if kept is output and b"}\n" in output[-len(piece) - 1 :] and b'"schema"' in output:
                        deadline = min(deadline, time.monotonic() + LINGER_SECONDS)
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(max(0, deadline - time.monotonic()))
        return bytes(output), bytes(errors), process.returncode
