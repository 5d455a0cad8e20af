"""montbench compare"""

import argparse
import statistics
from dataclasses import dataclass

from montbench.analysis.comparison import DRIFT, Pair, comparable, pair_up, provenance
from montbench.analysis.results import Results
from montbench.analysis.rows import PointRow, as_csv
from montbench.analysis.stats import Estimate
from montbench.base.console import out
from montbench.base.errors import UsageError
from montbench.base.files import naming
from montbench.base.wording import counted, readable_seconds
from montbench.commands.terminal import name_cells, show_table
from montbench.store.folder import RunFolder

_TIME_MARKS = {"above": "B slower", "below": "B faster", "inconclusive": ""}
_SPEEDUP_MARKS = {"above": "B gains more", "below": "B gains less", "inconclusive": ""}


def _marks(pair: Pair) -> list[str]:
    return list(filter(None, [_TIME_MARKS[pair.side_of(pair.time)], _SPEEDUP_MARKS[pair.side_of(pair.speedup)]]))


@dataclass(frozen=True, kw_only=True)
class _PairRow(PointRow):
    seconds_a: float
    seconds_b: float
    time_ratio: Estimate
    speedup_ratio: Estimate | None
    difference: str
    disturbed: bool
    time_ratio_min: float | None
    time_ratio_max: float | None


def _row(results: Results, pair: Pair) -> _PairRow:
    return _PairRow(
        **results.identity(pair.first).but(),
        seconds_a=statistics.median(pair.first.times),
        seconds_b=statistics.median(pair.second.times),
        time_ratio=pair.time,
        speedup_ratio=pair.speedup,
        difference=", ".join(_marks(pair)),
        disturbed=pair.disturbed,
        time_ratio_min=pair.time.least,
        time_ratio_max=pair.time.most,
    )


def _cells(row: _PairRow) -> dict[str, str]:
    return {
        "experiment": row.experiment,
        **name_cells(row),
        "source": "" if row.source == "measured" else row.source,
        "A": readable_seconds(row.seconds_a),
        "B": readable_seconds(row.seconds_b),
        "time B/A": str(row.time_ratio),
        "speedup B/A": str(row.speedup_ratio or ""),
        "difference": row.difference,
        "conditions": "disturbed" * row.disturbed,
    }


def main(arguments: argparse.Namespace) -> int:
    a, b = (Results(RunFolder(path).read()) for path in (arguments.first, arguments.second))
    pairs = pair_up(a, b)
    if not pairs:
        raise UsageError("the two runs have no good point in common: engine, op, size, cores and settings must match")
    facts = [provenance(results.run.machine) for results in (a, b)]
    for label, path, fact in zip("AB", (arguments.first, arguments.second), facts, strict=True):
        out.print(f"{label}: {path} ({fact['machine']})")
    for key in {**facts[0], **facts[1]}:
        if facts[0].get(key) != facts[1].get(key):
            out.print(f"{key}: {facts[0].get(key) or 'none'} in A, {facts[1].get(key) or 'none'} in B")

    rows = [_row(a, pair) for pair in pairs]
    show_table("Points in both runs", map(_cells, rows))
    marked = sum(bool(row.difference) for row in rows)
    out.print(f"\n{marked:,} of {counted(len(pairs), 'point')} differ by more than the noise.")
    out.print(
        f"All the intervals hold together with 95% confidence. A mark needs a change of over {DRIFT - 1:.0%}, on cores "
        "that were not disturbed. A larger drift between the runs would be marked too."
    )
    if few := sum(pair.time.lo is None for pair in pairs):
        out.print(
            f"Points with too few launches for a verdict among so many comparisons: {few:,}. They show their range. "
            "Add to both runs with --launches."
        )
    alone = len(comparable(a)) - len(pairs), len(comparable(b)) - len({id(pair.second) for pair in pairs})
    if any(alone):
        out.print(f"Points with a good time in one run only: {alone[0]:,} in A, {alone[1]:,} in B.")
    if arguments.csv:
        with naming(arguments.csv):  # it may be a pipe, so it is not replaced whole
            arguments.csv.write_text(as_csv(rows), encoding="utf-8")
    return 0
