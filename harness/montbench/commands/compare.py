"""montbench compare"""

import argparse
import contextlib
import functools
import statistics
import string
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from montbench.analysis.between_runs import DRIFT, Pair, comparable, distances_differ, pair_up, rises
from montbench.analysis.provenance import facts_to_compare
from montbench.analysis.results import Results
from montbench.analysis.rows import PointRow, Row, as_csv
from montbench.analysis.stats import Estimate
from montbench.base.console import out
from montbench.base.errors import UsageError
from montbench.base.files import write_whole
from montbench.base.wording import counted, readable_seconds, verdict_in_words
from montbench.commands.classroom import compare_class
from montbench.commands.outputs import analysed_aside
from montbench.commands.terminal import show_table
from montbench.store.folder import RunFolder
from montbench.store.named_output import check_output, write_output
from montbench.store.outputs import Outputs
from montbench.vocabulary.conclusions import ComparisonPage, Table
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
        **results.identity(pair.first),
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


def _cells(row: _PairRow, titles: Titles) -> dict[str, str]:
    return {
        "experiment": row.experiment,
        "bits": f"{row.bits:,}",
        "engine": titles.saying_which_gmp(row.engine),
        "variant": row.variant,
        "cores": str(row.cores),
        "source": "" if row.source == "measured" else row.source,
        "A": readable_seconds(row.seconds_a),
        row.run: readable_seconds(row.seconds_b),
        f"time {row.run}/A": str(row.time_ratio),
        f"speedup {row.run}/A": str(row.speedup_ratio or ""),
        "verdict": row.difference or verdict_in_words(row.verdict, None),
        "conditions": "disturbed" * row.disturbed,
        "distance": f"{row.distance_ns_a:,.0f} and {row.distance_ns_b:,.0f} ns" if row.distances_differ else "",
    }


def _differences(a: Results, b: Results, letter: str) -> Iterator[str]:
    first, later = facts_to_compare(a.run), facts_to_compare(b.run)
    for key in {**first, **later}:
        is_known = not key.startswith("SHA-256") or (key in first and key in later)
        if is_known and (first.get(key) or "") != (later.get(key) or ""):
            yield f"{key}: {first.get(key) or 'none'} in A, {later.get(key) or 'none'} in {letter}"


def _notes(a: Results, b: Results, pairs: list[Pair], rows: list[_PairRow], letter: str) -> Iterator[str]:
    marked, ties = sum(bool(row.difference) for row in rows), sum(x.verdict == "tie" and not x.difference for x in rows)
    yield f"{marked:,} of {counted(len(pairs), 'point')} differ by more than the noise, and {ties:,} tie."
    if moved := sum(row.distances_differ for row in rows):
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


def _draw_together(runs: dict[str, Results], pairs: dict[str, list[Pair]], page: ComparisonPage, draft: Path) -> None:
    from montbench_plots.comparison import draw_comparison

    names_in_a: dict[str, dict[str, str]] = {"A": {name: name for name in runs["A"].run.spec.by_name}}
    for letter, found in pairs.items():  # an experiment goes with the one of A that has most of its points
        counts = Counter((pair.second.point.experiment, pair.first.point.experiment) for pair in found)
        names_in_a[letter] = dict(names for names, _ in reversed(counts.most_common()))
    with contextlib.ExitStack() as stack:
        analysed = {letter: stack.enter_context(analysed_aside(results.run))[0] for letter, results in runs.items()}
        draw_comparison(draft, analysed, names_in_a, page)


def _compare_in_pairs(given: list[Path]) -> tuple[ComparisonPage, Sequence[Row], Callable[[Path], None]]:
    """Each later run against the first. It gives what compare_class does."""
    paths = dict(zip(string.ascii_uppercase, given, strict=False))
    runs = {letter: Results(RunFolder(path).read()) for letter, path in paths.items()}
    opening = [f"{letter}: {paths[letter]} ({results.run.machine.label})" for letter, results in runs.items()]
    page, pairs, every_row = ComparisonPage(opening=opening, sections=[], closing=_HOW_TO_READ), {}, []
    (_, a), *later = runs.items()
    for letter, b in later:
        pairs[letter] = pair_up(a, b, len(later))
        if not (rows := [_row(a, pair, letter, b.run.machine.label) for pair in pairs[letter]]):
            raise UsageError(
                f"{paths['A']} and {paths[letter]} have no good point in common: "
                "engine, op, size, cores and settings must match, and for any op but mul the seed and the blinding too"
            )
        first, second = a.titles().gmp, b.titles().gmp
        titles = Titles(gmp=first if first == second else f"{first} in A and {second} in {letter}")
        table = Table(caption=f"Points in both A and {letter}", rows=[_cells(row, titles) for row in rows])
        page.opening += _differences(a, b, letter)
        page.sections.append((table, list(_notes(a, b, pairs[letter], rows, letter))))
        every_row += rows
    return page, every_row, functools.partial(_draw_together, runs, pairs, page)


def main(arguments: argparse.Namespace) -> int:
    if arguments.out and RunFolder(arguments.out).spec_path.exists():
        raise UsageError(f"--out: {arguments.out} is a run folder, whose report would be overwritten")
    given = [arguments.first, *arguments.others]
    if arguments.csv:
        check_output("--csv", arguments.csv, [".csv"])
    page, rows, draw = (compare_class if len(given) > _MOST_IN_PAIRS else _compare_in_pairs)(given)
    out.print("\n".join(page.opening))
    for table, notes in page.sections:
        show_table(table)
        out.print("\n".join(["", *notes]))
    out.print(page.closing)
    csv = as_csv(rows).encode(errors="backslashreplace") if arguments.csv or arguments.out else b""
    if arguments.csv:
        write_output(arguments.csv, csv)
    if arguments.out:
        with tempfile.TemporaryDirectory() as draft:
            write_whole(Path(draft, "comparison.csv"), csv)
            draw(Path(draft))
            Outputs(arguments.out).replace_by(Path(draft))
        out.print(f"Report:  {arguments.out / 'report.html'}", style="bold")
    return 0
