"""montbench compare"""

import argparse
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from montbench.analysis.frames import rows_of, table_of
from montbench.analysis.prose.comparison import comparison_page, point_cells
from montbench.analysis.prose.provenance import facts_to_compare
from montbench.analysis.tables.cells import as_csv
from montbench.analysis.tables.comparison import run_records
from montbench.base.console import out
from montbench.base.errors import UsageError
from montbench.base.files import write_whole
from montbench.base.wording import counted
from montbench.commands.terminal import show_table
from montbench.store.folder import RunFolder, StoredRun
from montbench.store.named_output import check_output, write_output
from montbench.store.outputs import Outputs
from montbench.vocabulary.conclusions import ComparisonPage, Table


class _Compared(NamedTuple):
    table: pd.DataFrame
    facts: dict[str, dict[str, str]]
    """Each run that is in the table has its own."""
    left_out: list[str]
    own_engines: list[str]


def _run_folders(given: Path) -> Iterator[Path]:
    """A student may hand in a run, or a folder that holds one."""
    inside = [] if RunFolder(given).has_started else sorted(given.glob("*/plan.json"))
    yield from [plan.parent for plan in inside] or [given]


def _read_all(paths: Sequence[Path]) -> _Compared:
    """Only the first run stays in memory. One folder that cannot be read must not hold up a class."""
    names: dict[Path, Path] = {}
    left_out = []
    for path in (path for given in paths for path in _run_folders(given)):
        if path.resolve() in names:
            left_out.append(f"{path} is the same folder as {names[path.resolve()]}")
        else:
            names[path.resolve()] = path
    first: StoredRun | None = None
    records, facts, own_engines = [], {}, []
    for path in names.values():
        try:
            run = RunFolder(path).read()
        except UsageError as error:
            left_out.append(str(error))
            continue
        first = first or run
        records += run_records(str(path), run, first, later_runs=len(names) - 1)
        facts[str(path)] = facts_to_compare(run)
        own_engines += run.spec.own_engines
    return _Compared(table_of(records), facts, left_out, own_engines)


def _check_comparable(compared: _Compared, arguments: argparse.Namespace) -> None:
    if len(compared.facts) < 2:
        raise UsageError(f"there are not two runs to compare: {'; '.join(compared.left_out[:3])}")
    if arguments.fail_if_slower is not None and not Path(next(iter(compared.facts))).is_relative_to(arguments.first):
        raise UsageError(f"the first run cannot be read: {'; '.join(compared.left_out[:3])}")
    timed = compared.table.dropna(subset="seconds")
    if not (timed.groupby(["engine", "bits", "cores", "work"]).run.nunique() > 1).any():
        raise UsageError(
            "these runs have no good point in common: engine, op, size, cores and settings must match, "
            "and for any op but mul the seed and the blinding too"
        )


def _guard(table: pd.DataFrame, allowed: float) -> int:
    """Returns the exit status for --fail-if-slower."""
    judged = [row for row in rows_of(table) if row.least_time_ratio]
    if not judged:
        raise UsageError(
            "no point could be compared. Each needs the same work as in the first run, five launches in both, "
            "cores at a like distance, and calm cores in the later run"
        )
    slower = [row for row in judged if row.least_time_ratio > 1 + allowed]
    limit = f"surely slower by over {100 * allowed:g}%"
    if slower:
        show_table(Table(caption=f"These points are {limit}", rows=list(map(point_cells, slower))))
    out.print(f"\n{len(slower):,} of {counted(len(judged), 'point')} that could be judged are {limit}.", style="bold")
    return 1 if slower else 0


def _draw(folder: Path, compared: _Compared, page: ComparisonPage, csv: bytes) -> None:
    from montbench_plots.comparison import draw_comparison

    with tempfile.TemporaryDirectory() as draft:
        write_whole(Path(draft, "comparison.csv"), csv)
        draw_comparison(Path(draft), compared.table, compared.own_engines, page)
        Outputs(folder).replace_by(Path(draft))
    out.print(f"Report:  {folder / 'report.html'}", style="bold")


def main(arguments: argparse.Namespace) -> int:
    if arguments.out and RunFolder(arguments.out).spec_path.exists():
        raise UsageError(f"--out: {arguments.out} is a run folder, whose report would be overwritten")
    if arguments.csv:
        check_output("--csv", arguments.csv, [".csv"])
    compared = _read_all([arguments.first, *arguments.others])
    _check_comparable(compared, arguments)
    page = comparison_page(compared.table, compared.facts, compared.left_out)
    out.print("\n".join(page.opening))
    for table in page.tables:
        show_table(table)
    out.print("\n".join(["", *page.closing]))
    csv = as_csv(compared.table).encode(errors="backslashreplace")
    if arguments.csv:
        write_output(arguments.csv, csv)
    if arguments.out:
        _draw(arguments.out, compared, page, csv)
    return 0 if arguments.fail_if_slower is None else _guard(compared.table, arguments.fail_if_slower)
