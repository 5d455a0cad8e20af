"""montbench compare"""

import argparse
import contextlib
import statistics
import string
import tempfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from montbench.analysis.between_runs import DRIFT, Pair, comparable, distances_differ, pair_up, rises
from montbench.analysis.provenance import facts_to_compare
from montbench.analysis.results import Results
from montbench.analysis.rows import PointRow, as_csv
from montbench.analysis.stats import Estimate
from montbench.base.console import out
from montbench.base.errors import UsageError
from montbench.base.files import write_whole
from montbench.base.wording import counted, readable_seconds, verdict_in_words
from montbench.commands.classroom import compare_class
from montbench.commands.outputs import analysed_aside
from montbench.commands.terminal import name_cells, naming_gmp, show_table
from montbench.store.folder import RunFolder
from montbench.store.outputs import DATA, Outputs, check_output, write_output
from montbench.vocabulary.conclusions import ComparisonPage
from montbench.vocabulary.engines import Titles

_MOST_IN_PAIRS = 8  # more runs are taken as a class
_TIME_MARKS = {True: "slower", False: "faster", None: ""}
_SPEEDUP_MARKS = {True: "gains more", False: "gains less", None: ""}
_HOW_TO_READ = (
    f"All the intervals hold together with 95% confidence. A mark needs a change of over {DRIFT - 1:.0%}, on cores "
    "that were not disturbed. A larger drift between the runs would be marked too."
)


def _marks(pair: Pair, letter: str) -> str:
    marks = [_TIME_MARKS[rises(pair.time)], _SPEEDUP_MARKS[rises(pair.speedup)]]
    return ", ".join(f"{letter} {mark}" for mark in marks if mark)


@dataclass(frozen=True, kw_only=True)
class _PairRow(PointRow):
    ranged = ("time_ratio",)

    seconds_a: float
    seconds_b: float
    time_ratio: Estimate
    speedup_ratio: Estimate | None
    difference: str
    disturbed: bool
    verdict: str
    machine: str
    run: str
    """The letter of the later run, whose time is seconds_b."""
    distance_ns_a: float | None
    distance_ns_b: float | None
    distances_differ: bool


def _row(results: Results, pair: Pair, letter: str, machine: str) -> _PairRow:
    return _PairRow(
        **results.identity(pair.first).but(),
        seconds_a=statistics.median(pair.first.times),
        seconds_b=statistics.median(pair.second.times),
        time_ratio=pair.time,
        speedup_ratio=pair.speedup,
        difference=_marks(pair, letter),
        disturbed=pair.time.is_disturbed,
        verdict=_TIME_MARKS[rises(pair.time)] or ("tie" if pair.time.verdict == "tie" else "inconclusive"),
        machine=machine,
        run=letter,
        distance_ns_a=pair.first.timings.distance.ns if pair.first.timings.distance else None,
        distance_ns_b=pair.second.timings.distance.ns if pair.second.timings.distance else None,
        distances_differ=distances_differ(pair.first, pair.second),
    )


def _cells(row: _PairRow) -> dict[str, str]:
    return {
        "experiment": row.experiment,
        **name_cells(row),
        "source": "" if row.source == "measured" else row.source,
        "A": readable_seconds(row.seconds_a),
        row.run: readable_seconds(row.seconds_b),
        f"time {row.run}/A": str(row.time_ratio),
        f"speedup {row.run}/A": str(row.speedup_ratio or ""),
        "verdict": row.difference or verdict_in_words(row.verdict, None),
        "conditions": "disturbed" * row.disturbed,
        "distance": f"{row.distance_ns_a:,.0f} and {row.distance_ns_b:,.0f} ns" if row.distances_differ else "",
    }


def _titles(a: Results, b: Results, letter: str) -> Titles:
    first, later = a.titles().gmp, b.titles().gmp
    return Titles(gmp=first if first == later else f"{first} in A and {later} in {letter}")


def _differences(a: Results, b: Results, letter: str) -> Iterator[str]:
    first, later = facts_to_compare(a.run), facts_to_compare(b.run)
    for key in {**first, **later}:
        is_known = not key.startswith("SHA-256") or (key in first and key in later)
        if is_known and (first.get(key) or "") != (later.get(key) or ""):
            yield f"{key}: {first.get(key) or 'none'} in A, {later.get(key) or 'none'} in {letter}"


def _notes(a: Results, b: Results, pairs: list[Pair], letter: str) -> Iterator[str]:
    ties = sum(pair.time.verdict == "tie" and not _marks(pair, letter) for pair in pairs)
    marked = sum(bool(_marks(pair, letter)) for pair in pairs)
    yield f"{marked:,} of {counted(len(pairs), 'point')} differ by more than the noise, and {ties:,} tie."
    if moved := sum(distances_differ(pair.first, pair.second) for pair in pairs):
        yield (
            f"At {counted(moved, 'point')}, the distance between the cores differs between the runs. That alone "
            "changes a team's time, most of all on short operands."
        )
    if few := sum(pair.time.lo is None for pair in pairs):
        yield (
            f"Points with too few launches for a verdict among so many comparisons: {few:,}. They show their range. "
            "Add to both runs with --launches."
        )
    alone = len(comparable(a)) - len(pairs), len(comparable(b)) - len({pair.second.key for pair in pairs})
    if any(alone):
        yield f"Points with a good time in one run only: {alone[0]:,} in A, {alone[1]:,} in {letter}."


def _draw_together(
    folder: Path, runs: dict[str, Results], pairs: dict[str, list[Pair]], page: ComparisonPage, table: str
) -> None:
    from montbench_plots.comparison import draw_comparison

    names_in_a: dict[str, dict[str, str]] = {"A": {name: name for name in runs["A"].run.spec.by_name}}
    for letter, found in pairs.items():  # an experiment goes with the one of A that has most of its points
        counts = Counter((pair.second.point.experiment, pair.first.point.experiment) for pair in found)
        names_in_a[letter] = dict(names for names, _ in reversed(counts.most_common()))
    with contextlib.ExitStack() as stack:
        analysed = {letter: stack.enter_context(analysed_aside(results.run))[0] for letter, results in runs.items()}
        draft = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        write_whole(draft / "comparison.csv", table.encode())
        draw_comparison(draft, analysed, names_in_a, page)
        Outputs(folder).replace_by(draft)
    out.print(f"Report:  {folder / 'report.html'}", style="bold")


def main(arguments: argparse.Namespace) -> int:
    if arguments.out and RunFolder(arguments.out).spec_path.exists():
        raise UsageError(f"--out: {arguments.out} is a run folder, whose report would be overwritten")
    given = [arguments.first, *arguments.others]
    if arguments.csv:
        check_output("--csv", arguments.csv, [path / name for path in given for name in DATA])
    if len(given) > _MOST_IN_PAIRS:
        return compare_class(given, arguments.out, arguments.csv)
    paths = dict(zip(string.ascii_uppercase, given, strict=False))
    runs = {letter: Results(RunFolder(path).read()) for letter, path in paths.items()}
    a, later = runs["A"], list(runs)[1:]
    pairs = {letter: pair_up(a, runs[letter], len(later)) for letter in later}
    for letter in (letter for letter in later if not pairs[letter]):
        raise UsageError(
            f"{paths['A']} and {paths[letter]} have no good point in common: "
            "engine, op, size, cores and settings must match, and for any op but mul the seed and the blinding too"
        )
    rows = {
        letter: [_row(a, pair, letter, runs[letter].run.machine.label) for pair in pairs[letter]] for letter in later
    }
    page = ComparisonPage(
        opening=[f"{letter}: {paths[letter]} ({results.run.machine.label})" for letter, results in runs.items()]
        + [difference for letter in later for difference in _differences(a, runs[letter], letter)],
        sections=[
            (
                f"Points in both A and {x}",
                naming_gmp(_titles(a, runs[x], x), map(_cells, rows[x])),
                list(_notes(a, runs[x], pairs[x], x)),
            )
            for x in later
        ],
        closing=_HOW_TO_READ,
    )
    out.print("\n".join(page.opening))
    for title, cells, notes in page.sections:
        show_table(title, cells)
        out.print("\n".join(["", *notes]))
    out.print(page.closing)
    table = as_csv([row for letter in later for row in rows[letter]])
    if arguments.csv:
        write_output(arguments.csv, table.encode())
    if arguments.out:
        _draw_together(arguments.out, runs, pairs, page, table)
    return 0
