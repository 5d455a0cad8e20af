"""A signal stops any command as Ctrl-C does: with its clean-up done, and with no traceback."""

import contextlib
import os
import signal
import sys
from collections.abc import Iterator
from types import FrameType

STOP_SIGNALS = (
    *(signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT),
    *(signal.SIGUSR1, signal.SIGUSR2, signal.SIGALRM, signal.SIGXCPU),
)
INTERRUPTED = 130


@contextlib.contextmanager
def signals_interrupt() -> Iterator[None]:
    """The first signal raises KeyboardInterrupt. Later ones must not cut the clean-up short."""
    owner, has_raised, usual_hook = os.getpid(), False, sys.unraisablehook

    def stop(number: int, frame: FrameType | None) -> None:
        nonlocal has_raised
        if os.getpid() != owner:  # a process that has just been forked
            os._exit(INTERRUPTED)
        if not has_raised:
            has_raised = True
            raise KeyboardInterrupt

    def stop_again(lost: "sys.UnraisableHookArgs") -> None:
        """Python drops an exception that lands in a destructor."""
        nonlocal has_raised
        if isinstance(lost.exc_value, KeyboardInterrupt):
            has_raised = False
            signal.setitimer(signal.ITIMER_REAL, 0.01)
        else:
            usual_hook(lost)

    under_nohup = signal.getsignal(signal.SIGHUP) == signal.SIG_IGN
    previous = {code: signal.signal(code, stop) for code in STOP_SIGNALS if code != signal.SIGHUP or not under_nohup}
    sys.unraisablehook = stop_again
    try:
        yield
    except Exception:
        if has_raised:  # a library that was being imported has turned the interrupt into an error of its own
            raise KeyboardInterrupt from None
        raise
    finally:
        has_raised = True
        sys.unraisablehook = usual_hook
        for code, handler in previous.items():
            signal.signal(code, handler)
