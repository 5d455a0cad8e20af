"""A planted disturbance, for checking the instrument: a busy thread that comes and goes on one CPU."""

import contextlib
import hashlib
import os
import random
import threading
import time
from collections.abc import Iterator

_STAY_SECONDS = (0.03, 0.15)
_AWAY_SECONDS = (0.02, 0.06)


def _come_and_go(cpu: int, dismissed: threading.Event) -> None:
    os.sched_setaffinity(0, {cpu})  # of this thread alone
    work = bytes(1 << 18)  # hashing so much lets the harness's own thread run meanwhile
    while not dismissed.is_set():
        until = time.monotonic() + random.uniform(*_STAY_SECONDS)
        while time.monotonic() < until and not dismissed.is_set():
            hashlib.sha512(work)
        dismissed.wait(random.uniform(*_AWAY_SECONDS))


@contextlib.contextmanager
def neighbour_on(cpu: int) -> Iterator[None]:
    dismissed = threading.Event()
    thread = threading.Thread(target=_come_and_go, args=(cpu, dismissed), daemon=True)
    thread.start()
    try:
        yield
    finally:
        dismissed.set()
        thread.join()
