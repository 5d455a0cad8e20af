"""What `montbench compare` says of its table."""

import math
import statistics
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

import pandas as pd

from montbench.analysis.frames import Row, rows_of
from montbench.analysis.tables.comparison import DRIFT, NO_LIKE_DISTANCE
from montbench.base.lists import grouped
from montbench.base.wording import counted, evenly, factor_with_interval, listed, readable_seconds, three_digits
from montbench.vocabulary.conclusions import ComparisonPage, Table
from montbench.vocabulary.engines import GMP, SYSTEM_GMP, TUNED_GMP
from montbench.vocabulary.values import WORK

_MOST_SIZES, _MOST_POINTS, _MOST_NAMES = 4, 48, 4
_CHANGES = ("slower", "faster", "tie", "inconclusive", NO_LIKE_DISTANCE)
_HOW_TO_READ = (
    f"All the intervals hold together with 95% confidence. A difference needs a change of over {DRIFT - 1:.0%}, that "
    "disturbed cores cannot explain. A larger drift between the runs would count as one too."
)


def _some(items: Sequence[str], noun: str) -> str:
    if len(items) <= _MOST_NAMES:
        return listed(items)
    return listed([*items[: _MOST_NAMES - 1], counted(len(items) - _MOST_NAMES + 1, f"other {noun}")])


def _differences(facts: Mapping[str, Mapping[str, str]]) -> Iterator[str]:
    """`facts` has each run's. A hash that only some runs recorded says nothing."""
    for key in dict.fromkeys(key for known in facts.values() for key in known):
        runs = [name for name in facts if key in facts[name] or not key.startswith("SHA-256")]
        by_value = grouped(runs, lambda name: facts[name].get(key) or "none")  # noqa: B023
        if len(by_value) > 1:
            values = [f"{value} in {_some(names, 'run')}" for value, names in by_value.items()]
            yield f"{key}: {'; '.join(values[:_MOST_NAMES])}" + ("; and others" if len(values) > _MOST_NAMES else "")


def _engine(row: Row) -> str:
    if row.engine == GMP and row.gmp_code:
        return f"{GMP} ({TUNED_GMP if row.gmp_code == 'tuned' else SYSTEM_GMP})"
    return str(row.engine)


def _spread(values: Sequence[float]) -> str:
    if not values:
        return ""
    ends = f" ({three_digits(min(values))} to {three_digits(max(values))})" if len(values) > 1 else ""
    return f"{three_digits(statistics.median(values))}×{ends}"


def _speedups(rows: Sequence[Row]) -> Table:
    """Pools the runs of one CPU and the same work. Of a run with several core counts, it takes the best."""
    sizes, cells = evenly(sorted({row.bits for row in rows}), _MOST_SIZES), []
    parts = [set(row.work.split()) for row in rows]
    common = set.intersection(*parts)
    by_work = grouped(rows, lambda row: (row.cpu, _engine(row), row.work))
    for (cpu, engine, work), alike in sorted(by_work.items()):
        best: dict[int, dict[str, float]] = {bits: {} for bits in sizes}
        for row in alike:
            if row.bits in best:
                best[row.bits][row.run] = max(row.speedup, best[row.bits].get(row.run, 0))
        is_ambiguous = sum(key[1] == engine for key in by_work if key[0] == cpu) > 1
        own_parts = [part for part in work.split() if part not in common or part in ("extrapolated", "simulated")]
        shown = own_parts if is_ambiguous or alike[0].source != "measured" else alike[0].variant.split()
        names = {"CPU": cpu, "runs": str(len({row.run for row in alike})), "engine": engine, "variant": " ".join(shown)}
        cells.append(names | {f"{bits:,} bits": _spread(list(best[bits].values())) for bits in sizes})
    caption = (
        f"Best speedup of {WORK[rows[0].op]} over {rows[0].baseline}: the median of each CPU's runs, and their range"
    )
    disturbed = sorted({row.run for row in rows if row.conditions == "disturbed"})
    notes = (
        [f"Disturbed points, whose speedups tend to be too low, are in {_some(disturbed, 'run')}."] if disturbed else []
    )
    return Table(caption=caption, rows=cells, notes=notes)


def _speedup_tables(rows: Sequence[Row]) -> Iterator[Table]:
    """Each run gives its first experiment that has speedups, on several cores if it has any."""
    chosen = []
    with_speedups = [row for row in rows if row.speedup and row.role == "result" and row.verdict != "baseline"]
    for of_run in grouped(with_speedups, lambda row: row.run).values():
        first = [row for row in of_run if row.experiment == of_run[0].experiment]
        chosen += [row for row in first if row.cores > 1] or first
    for alike in sorted(grouped(chosen, lambda row: (row.op, row.baseline)).values(), key=len, reverse=True):
        yield _speedups(alike)


def point_cells(row: Row) -> dict[str, str]:
    def factor(column: str) -> str:
        return factor_with_interval(*(getattr(row, column + end, None) for end in ("", "_lo", "_hi", "_min", "_max")))

    return {
        "run": row.run,
        "experiment": row.experiment,
        "bits": f"{row.bits:,}",
        "engine": _engine(row),
        "variant": row.variant,
        "cores": str(row.cores),
        "source": "" if row.source == "measured" else row.source,
        "time": readable_seconds(row.seconds),
        "time ratio": factor("time_ratio"),
        "speedup ratio": factor("speedup_ratio"),
        "change": row.difference or row.change,
        "conditions": "disturbed" if row.conditions == "disturbed" else "",
    }


def _tally(first: str, later: Mapping[str, Sequence[Row]]) -> Table:
    rows = []
    for name, of_run in later.items():
        changes = Counter(row.change for row in of_run if row.seconds and row.role == "result")
        ratios = [row.time_ratio for row in of_run if row.time_ratio]
        cells = {"run": name, "typical time ratio": f"{three_digits(statistics.median(ratios))}×" if ratios else ""}
        cells |= {change: f"{changes[change] or ''}" for change in _CHANGES}
        rows.append(cells | {"in this run only": f"{changes[''] or ''}"})
    return Table(caption=f"How many points changed from {first}", rows=rows)


def _points(first: str, paired: Sequence[Row]) -> Table:
    """Of many points, it shows those that changed most."""
    caption = f"Each point as a multiple of the same in {first}"
    if len(paired) > _MOST_POINTS:
        differing = [row for row in paired if row.difference]
        paired = sorted(differing, key=lambda row: -abs(math.log(row.time_ratio or 1)))[:_MOST_POINTS]
        caption += f". These {len(paired):,} differ most, and the CSV has them all"
    return Table(caption=caption, rows=list(map(point_cells, paired)))


def comparison_page(
    table: pd.DataFrame, facts: Mapping[str, Mapping[str, str]], left_out: Sequence[str]
) -> ComparisonPage:
    rows = rows_of(table)
    by_run = grouped(rows, lambda row: row.run)
    first, paired = rows[0].run, [row for row in rows if row.change]
    opening = [f"{counted(len(by_run), 'run')} on {counted(table.cpu.nunique(), 'kind')} of CPU"]
    opening += [*(f"Left out: {reason}." for reason in left_out), *_differences(facts)]
    later = {name: of_run for name, of_run in by_run.items() if name != first}
    tables = [*_speedup_tables(rows), _points(first, paired), _tally(first, later)]

    differing, undecided = sum(bool(row.difference) for row in paired), [row for row in paired if not row.time_ratio_lo]
    closing = []
    if len(undecided) < len(paired):
        closing.append(
            f"{differing:,} of {counted(len(paired) - len(undecided), 'point')} differ by more than the noise."
        )
    if any(row.change != NO_LIKE_DISTANCE for row in undecided):
        closing.append("Points with under five launches have no interval. Add to both runs with --launches.")
    if any(row.change == NO_LIKE_DISTANCE for row in paired):
        closing.append("Where the cores were never equally far apart in both runs, a team's times are not compared.")
    if not paired:
        closing.append(f"No run has a point in common with {first}, so put another first to see what changed.")
    return ComparisonPage(
        opening=opening, tables=[shown for shown in tables if shown.rows], closing=[*closing, _HOW_TO_READ]
    )
