"""montbench compare, for a whole class's runs. They are read one at a time, and shown by their CPUs."""

import statistics
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from montbench.analysis.results import Results
from montbench.analysis.rows import Row
from montbench.analysis.summary import SummaryRow, summary_row
from montbench.base.errors import UsageError
from montbench.base.wording import counted, evenly, three_digits
from montbench.commands.outputs import analysed_aside
from montbench.store.folder import RunFolder
from montbench.vocabulary.conclusions import ComparisonPage, Table

_MOST_SIZES = 4
_HOW_TO_READ = "A run's value is its highest speedup on several cores, so noise tends to raise it a little."


class _ClassRow(SummaryRow):
    run: str
    machine: str
    cpu: str


def _rows(path: Path) -> list[_ClassRow]:
    results = Results(RunFolder(path).read())
    machine, cpu = results.run.machine.label, results.run.machine.hosts[0].cpu_name
    return [_ClassRow(**vars(summary_row(results, each)), run=str(path), machine=machine, cpu=cpu) for each in results]


def _by_cpu(rows: list[_ClassRow]) -> Iterator[dict[str, str]]:
    """For the first experiment that has a speedup."""
    rows = [row for row in rows if row.speedup and row.role == "result" and row.verdict != "baseline"]
    rows = [row for row in rows if (row.experiment, row.baseline) == (rows[0].experiment, rows[0].baseline)]
    best: dict[tuple[str, str], dict[int, dict[str, float]]] = {}
    for row in [row for row in rows if row.cores > 1] or rows:
        engine = " ".join(filter(None, [row.engine, row.variant, *{row.source} - {"measured"}]))
        runs = best.setdefault((row.cpu, engine), {}).setdefault(row.bits, {})
        runs[row.run] = max(runs.get(row.run, 0), row.speedup.value if row.speedup else 0)
    sizes = evenly(sorted({row.bits for row in rows}), _MOST_SIZES)
    for (cpu, engine), by_size in sorted(best.items()):
        cells = {"CPU": cpu, "runs": str(max(map(len, by_size.values()))), "engine": engine}
        yield cells | {f"{bits:,} bits": _spread(list(by_size.get(bits, {}).values())) for bits in sizes}


def _spread(values: list[float]) -> str:
    ends = f" ({three_digits(min(values))} to {three_digits(max(values))})" if len(values) > 1 else ""
    return f"{three_digits(statistics.median(values))}×{ends}" if values else ""


def compare_class(paths: list[Path]) -> tuple[ComparisonPage, Sequence[Row], Callable[[Path], None]]:
    """Its page, the rows of its CSV, and what draws into a folder that has that."""
    rows: list[_ClassRow] = []
    notes = []
    for path in dict.fromkeys(paths):
        try:
            rows += _rows(path)
        except UsageError as error:  # one student's damaged folder must not hold up the rest
            notes.append(f"Left out: {error}.")
    if not (cells := list(_by_cpu(rows))):
        raise UsageError(" ".join(["none of these runs has a speedup.", *notes[:3]]))
    runs, disturbed = {row.run for row in rows}, {row.run for row in rows if row.conditions == "disturbed"}
    notes.append(f"Runs with disturbed points, whose speedups tend to be too low: {len(disturbed):,}.")
    title = "Best speedup in the first experiment: the median over each CPU's runs, and their range"
    opening = f"{counted(len(runs), 'run')} on {counted(len({row.cpu for row in rows}), 'kind')} of CPU"
    page = ComparisonPage(opening=[opening], sections=[(Table(caption=title, rows=cells), notes)], closing=_HOW_TO_READ)

    def draw(draft: Path) -> None:
        from montbench_plots.comparison import draw_class

        with analysed_aside(RunFolder(Path(rows[0].run)).read()) as (first, _):
            draw_class(draft, first, page)

    return page, rows, draw
