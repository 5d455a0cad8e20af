"""Where the C sources, the bundled specs and the published tables are."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent

ENTRY_POINT = _PACKAGE / "__main__.py"  # unlike `python -m`, running it takes no module from the current folder
INSTALLED = (_PACKAGE / "bundle" / "common").is_dir()
ROOT = _PACKAGE / "bundle" if INSTALLED else _PACKAGE.parents[1]
C_FOLDERS = ("common", "omp_pfios", "mpi_pshs", "peers", "setup")
SPECS = ROOT / "jobs"
PUBLISHED = ROOT / "results" / "published"


def bundled_names() -> list[str]:
    return sorted(path.stem for path in SPECS.glob("*.toml"))
