"""One module for each kind of figure, and what they share."""

import importlib
import os
from pathlib import Path


def _import_matplotlib_as_shipped() -> None:
    """On import it reads a notebook's MPLBACKEND, and a matplotlibrc in the current folder or the user's own."""
    folder, variables = os.open(".", os.O_PATH), dict(os.environ)
    os.chdir(Path(__file__).parent)
    os.environ.update(MPLBACKEND="agg", MATPLOTLIBRC=os.devnull)
    try:
        importlib.import_module("matplotlib")
    finally:
        os.fchdir(folder)
        os.close(folder)
        os.environ.clear()
        os.environ.update(variables)


_import_matplotlib_as_shipped()
