"""Where the C sources, the bundled specs, the studies and the published tables are."""

import csv
import pkgutil
from pathlib import Path

_PACKAGE = Path(__file__).resolve().parents[1]

ENTRY_POINT = _PACKAGE / "__main__.py"  # unlike `python -m`, running it takes no module from the current folder
INSTALLED = (_PACKAGE / "bundle" / "common").is_dir()
ROOT = _PACKAGE / "bundle" if INSTALLED else _PACKAGE.parents[1]
C_FOLDERS = ("common", "omp_pfios", "mpi_pshs", "peers", "own_engines", "setup")
OWN_ENGINES = ROOT / "own_engines"
SPECS = ROOT / "jobs"
GLOSSARY = ROOT / "docs" / "glossary.md"
PUBLISHED = ROOT / "results" / "published"


def bundled_names() -> list[str]:
    return sorted(path.stem for path in SPECS.glob("*.toml"))


def study_names() -> list[str]:
    """Every module in studies/ is one. None is imported for this."""
    return [module.name.replace("_", "-") for module in pkgutil.iter_modules([str(_PACKAGE / "studies")])]


def published_rows(name: str) -> list[dict[str, str]]:
    return list(csv.DictReader((PUBLISHED / f"{name}.csv").read_text(encoding="utf-8").splitlines()))
