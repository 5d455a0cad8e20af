"""The answer's table: each engine at its best, at each size."""

import itertools
import string
from collections.abc import Iterator, Sequence

import pandas as pd

from montbench.analysis.prose.questions import Entrants
from montbench.analysis.results import Results
from montbench.analysis.statistics.rank import Peak, peaks
from montbench.base.lists import grouped
from montbench.base.wording import counted, evenly, listed, readable_seconds, three_digits
from montbench.vocabulary.conclusions import Table
from montbench.vocabulary.values import WORK

_MOST_SIZES, _MOST_ENGINES = 8, 6
_WIDTHS = (0.01, 0.02, 0.03, 0.05, 0.1)  # that a note may state for the intervals
_DISTURBED, _UNSURE = "*", "?"


def best_points(results: Results, entrants: Entrants) -> list[Peak]:
    """Where there is a choice of cores, one core is among them, as it is in best-cores.csv."""
    teams = entrants.teams
    if teams.cores.nunique() > 1:
        points = results.of(entrants.experiment)
        teams = points[points.engine.isin(set(teams.engine))]
    return peaks(results, pd.concat([teams, entrants.others]), ["engine", "bits"])


def title(results: Results, entrants: Entrants, best: Sequence[Peak]) -> str:
    counts = sorted(set(entrants.teams.cores)) or [max(peak.row.cores for peak in best)]
    cores = counted(counts[-1], "core")
    if len(counts) > 1:
        cores = f"the best number of cores, up to {counts[-1]:,}"
    baseline = results.titles(entrants.experiment.baseline).in_words(entrants.experiment.baseline)
    text = f"Speedup of {WORK[entrants.experiment.op]} on {cores}, over {baseline}"
    sources = {peak.row.source for peak in best}
    return f"{text} ({sources.pop()})" if len(sources) == 1 and sources != {"measured"} else text


def full_rows(results: Results, best: Sequence[Peak]) -> Iterator[dict[str, str]]:
    """Gives a row for each size and engine, with intervals."""
    for row, speedup, enough, _ in sorted(best, key=lambda peak: peak.row.bits):
        time = results.time(row)
        yield {
            "bits": f"{row.bits:,}",
            "engine": results.titles().with_names(row.engine),
            "variant": row.variant,
            "cores": f"{row.cores:,}",
            "source": row.source,
            "distance": str(speedup.distance) if speedup.distance and speedup.distance.name else "",
            "time": readable_seconds(time.value if time else None),
            "speedup": f"{speedup}, disturbed" if speedup.is_disturbed else str(speedup),
            "efficiency": f"{speedup.value / row.cores:.0%}" if row.cores > 1 else "",
            "enough cores": f"{enough.cores:,}" if enough.cores < row.cores else "",
        }


def _remark(peak: Peak, names_source: bool) -> str:
    """Returns what must be known of one cell."""
    parts = [peak.row.variant]
    if names_source and peak.row.source != "measured":
        parts.append(peak.row.source)
    if peak.speedup.distance and not peak.speedup.distance.is_usual:
        parts.append(f"cores {peak.speedup.distance}")
    return ", ".join(filter(None, parts))


def _letters() -> Iterator[str]:
    for length in itertools.count(1):
        yield from map("".join, itertools.product(string.ascii_lowercase, repeat=length))


def _width_of_most(shown: Sequence[Peak]) -> float:
    """Returns a half-width that holds for three cells in four, or failing that the widest worth stating."""
    for width in _WIDTHS:
        if 4 * sum(peak.speedup.half_width <= width for peak in shown) >= 3 * len(shown):
            return width
    return _WIDTHS[-1]


def _notes(shown: Sequence[Peak], width: float, letters: dict[str, str]) -> Iterator[str]:
    if all(peak.speedup.lo is None for peak in shown):
        yield f"{_UNSURE} There are too few launches for an interval."
    elif any(peak.speedup.half_width > width for peak in shown):
        yield f"Every 95% interval is within ±{width:.0%}, except where marked {_UNSURE}."
    else:
        yield f"Every 95% interval is within ±{width:.0%}."
    if any(peak.speedup.is_disturbed for peak in shown):
        yield f"{_DISTURBED} The cores were disturbed."
    if letters:
        yield "; ".join(f"{letter}: {remark}" for remark, letter in letters.items()) + "."
    split = [peak.speedup.distance for peak in shown if peak.speedup.distance and peak.speedup.distance.name]
    usual = {distance.name for distance in split if distance.is_usual}
    if usual:
        yield f"The distance between the cores varied, and this shows them {listed(sorted(usual))}."


def brief_table(results: Results, entrants: Entrants, best: Sequence[Peak]) -> Table:
    """Has a row for each size and a column for each engine. Marks stand in for the intervals."""
    engines = sorted(dict.fromkeys(peak.row.engine for peak in best), key=lambda engine: not engine.is_own)
    engines = engines[:_MOST_ENGINES]
    sizes = evenly(entrants.sizes, _MOST_SIZES)
    shown = [peak for peak in best if peak.row.engine in engines and peak.row.bits in sizes]
    names_source = len({peak.row.source for peak in best}) > 1
    remarks = dict.fromkeys(filter(None, (_remark(peak, names_source) for peak in shown)))
    letters, width = dict(zip(remarks, _letters(), strict=False)), _width_of_most(shown)
    has_choice = len({peak.row.cores for peak in shown if peak.row.team}) > 1 or entrants.teams.cores.nunique() > 1

    def heading(engine: str) -> str:
        is_alone = engine not in set(entrants.teams.engine) and not entrants.teams.empty
        name = results.titles().of(engine).removeprefix("sequential " if is_alone else "")
        return (
            f"{name}, 1 core" if is_alone and all(p.row.cores == 1 for p in shown if p.row.engine == engine) else name
        )

    def cell(peak: Peak) -> str:
        text = three_digits(peak.speedup.value)
        if peak.speedup.is_disturbed:
            text += _DISTURBED
        if peak.speedup.half_width > width:
            text += _UNSURE
        if has_choice and peak.row.team:
            text += f" on {peak.row.cores:,}"
        return " ".join(filter(None, [text, letters.get(_remark(peak, names_source))]))

    rows = []
    for bits, at_size in sorted(grouped(shown, lambda peak: peak.row.bits).items()):
        baselines = {results.rows[peak.row.baseline].timed for peak in at_size}
        time = results.time(results.rows[baselines.pop()]) if len(baselines) == 1 else None
        cells = {heading(peak.row.engine): cell(peak) for peak in at_size}
        rows.append(
            {"bits": f"{bits:,}", "baseline's time": readable_seconds(time.value if time else None)}
            | {heading(engine): cells.get(heading(engine), "") for engine in engines}
        )
    return Table(caption=title(results, entrants, best), rows=rows, notes=list(_notes(shown, width, letters)))
