"""Where the montbench command starts."""

import _signal  # type: ignore[import-not-found]  # built in, so no file of the user's can stand in for it
import gc
import os
import sys


def main() -> int:
    _signal.signal(_signal.SIGINT, lambda *_: os._exit(130))  # until there is something to clean up
    gc.set_threshold(50_000)  # collecting as often as Python likes takes an eighth of a report's time
    # The current folder and PYTHONPATH may hold a random.py, or the numpy of another Python. So they come last.
    foreign = {sys.path[0], *map(os.path.abspath, os.environ.get("PYTHONPATH", "").split(os.pathsep))}
    sys.path.sort(key=lambda path: path in foreign and not os.path.exists(f"{path}/montbench_plots"))
    if not os.access(os.environ.get("TMPDIR", "") + "/.", os.W_OK):  # as when it is left from an ended job
        os.environ.pop("TMPDIR", None)

    from montbench import cli

    return cli.main()


if __name__ == "__main__":
    sys.exit(main())
