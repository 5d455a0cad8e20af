"""Ends every process that a runner started, wherever its launcher put it.

Launchers move ranks into sessions of their own, so a process group does not hold them. Each inherits a
marker in its environment instead. Run as a script, this waits for its standard input to close, which
happens however the harness dies, and then does the same. The last line that it read is the process group
then running, or 0. It imports only the standard library.
"""

import contextlib
import os
import signal
import sys
import time
from pathlib import Path

MARKER = "MONTBENCH_RUNNER"


def _marked(token: str) -> list[int]:
    wanted = f"{MARKER}={token}".encode()
    pids = []
    for entry in Path("/proc").iterdir():
        with contextlib.suppress(OSError):
            if entry.name.isdigit() and wanted in (entry / "environ").read_bytes().split(b"\0"):
                pids.append(int(entry.name))
    return pids


def _end_marked(token: str) -> None:
    """Asks first, so that srun and mpiexec can end their ranks on other nodes."""
    for number in (signal.SIGTERM, signal.SIGKILL, signal.SIGKILL):
        for pid in _marked(token):
            with contextlib.suppress(OSError):
                os.kill(pid, number)
        deadline = time.monotonic() + 2
        while time.monotonic() < deadline:
            if not _marked(token):
                return
            time.sleep(0.02)


def reap(token: str, group: int) -> None:
    _end_marked(token)
    if group:  # whatever has no marker
        with contextlib.suppress(OSError):
            os.killpg(group, signal.SIGKILL)


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    reap(sys.argv[1], int(b"".join(sys.stdin.buffer.read().split()[-1:]) or 0))
