"""Where the montbench command starts. It imports nothing of its own until the user's surroundings are harmless."""

import _signal  # type: ignore[import-not-found]  # built in, so no file of the user's can stand in for it
import os
import sys

_INTERRUPTED = 130


def _demote_foreign_paths() -> None:
    """The current folder and PYTHONPATH may hold a random.py, or the numpy of another Python. They come last."""
    given = [os.path.abspath(path) for path in os.environ.get("PYTHONPATH", "").split(os.pathsep) if path]
    foreign = [
        path
        for i, path in enumerate(sys.path)
        if path in given or (i == 0 and not path.endswith(".zip"))
        if not any(os.path.exists(f"{path}/{package}/__init__.py") for package in ("montbench", "montbench_plots"))
    ]
    sys.path[:] = [path for path in sys.path if path not in foreign] + [path for path in foreign if path in given]


def main() -> int:
    _signal.signal(_signal.SIGINT, lambda *_: os._exit(_INTERRUPTED))  # until there is something to clean up
    _demote_foreign_paths()
    if not os.access(os.environ.get("TMPDIR", "") + "/.", os.W_OK):  # as when it is left from an ended job
        os.environ.pop("TMPDIR", None)
    if sys.warnoptions:  # PYTHONWARNINGS=error would turn a library's notice into a crash
        import warnings

        warnings.simplefilter("ignore")

    from montbench import cli

    return cli.main()


if __name__ == "__main__":
    sys.exit(main())
