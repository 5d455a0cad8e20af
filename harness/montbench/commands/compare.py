"""montbench compare"""

import argparse
import statistics

from montbench.analysis.comparison import DRIFT, Pair, comparable, pair_up, provenance
from montbench.analysis.outputs import as_csv
from montbench.analysis.results import Results, Row
from montbench.analysis.stats import Estimate
from montbench.commands.tables import name_cells, show_table
from montbench.console import out
from montbench.errors import UsageError
from montbench.store.folder import RunFolder
from montbench_plots.files import naming
from montbench_plots.text import counted, readable_seconds

_TIME_MARKS = {"above": "B slower", "below": "B faster", "inconclusive": ""}
_SPEEDUP_MARKS = {"above": "B gains more", "below": "B gains less", "inconclusive": ""}


def _marks(pair: Pair) -> list[str]:
    return list(filter(None, [_TIME_MARKS[pair.side_of(pair.time)], _SPEEDUP_MARKS[pair.side_of(pair.speedup)]]))


def _factor(estimate: Estimate | None) -> str:
    return str(estimate) if estimate else ""


def _cells(results: Results, pair: Pair) -> dict[str, str]:
    return {
        "experiment": pair.first.point.experiment,
        **name_cells(results.identity(pair.first)),
        "source": "" if pair.first.entry.source == "measured" else pair.first.entry.source,
        "A": readable_seconds(statistics.median(pair.first.times)),
        "B": readable_seconds(statistics.median(pair.second.times)),
        "time B/A": _factor(pair.time),
        "speedup B/A": _factor(pair.speedup),
        "difference": ", ".join(_marks(pair)),
        "conditions": "disturbed" * pair.disturbed,
    }


def _row(results: Results, pair: Pair) -> Row:
    speedup = (
        pair.speedup.columns("speedup_ratio") if pair.speedup else dict.fromkeys(Estimate(1).columns("speedup_ratio"))
    )
    seconds = {"seconds_a": statistics.median(pair.first.times), "seconds_b": statistics.median(pair.second.times)}
    return results.identity(pair.first) | {
        **seconds,
        **pair.time.columns("time_ratio"),
        **speedup,
        "difference": ", ".join(_marks(pair)),
        "disturbed": pair.disturbed,
        "time_ratio_min": pair.time.least,
        "time_ratio_max": pair.time.most,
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

    show_table("Points in both runs", (_cells(a, pair) for pair in pairs))
    marked = sum(bool(_marks(pair)) for pair in pairs)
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
            arguments.csv.write_text(as_csv([_row(a, pair) for pair in pairs]), encoding="utf-8")
    return 0
