"""What limits the speedup: a border in the machine at which the curve bends, and the largest loss in the profiles."""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import pandas as pd

from montbench.analysis.frames import Row, rows_of
from montbench.analysis.prose.phrases import flagged
from montbench.analysis.prose.questions import Entrants, most_often_best
from montbench.analysis.results import Results
from montbench.analysis.statistics.distance import APART
from montbench.analysis.statistics.rank import groups
from montbench.analysis.statistics.ratio import TIE, Ratio
from montbench.base.wording import counted, with_settings

_CAUSES = {
    "computation_scaling": "extra computing or a lower clock",
    "load_balance": "uneven work",
    "communication_efficiency": "communication",
}
_WORTH_NAMING = 0.1  # a loss, on the log scale
_TELLING_EFFICIENCY = 0.6  # where sharing pays, and yet much is lost
_SHARPER = 0.15  # by which the efficiency must fall more steeply at a border than beside it, on log-log axes


class _Step(NamedTuple):
    cores: int
    speedup: Ratio


def _slope(first: _Step, second: _Step) -> float:
    """Returns how steeply the efficiency falls, on log-log axes. It is 0 for a perfect engine, and 1 where more cores
    gain nothing."""
    return 1 - math.log(second.speedup.value / first.speedup.value) / math.log(second.cores / first.cores)


def _sharpness(curve: Sequence[_Step], place: int) -> float:
    """Returns how much more steeply the efficiency falls after that step than in the doubling before it.

    Any curve bends more and more. So the fall counts only if it is sure, and if the measured latency between the cores
    jumps there or the curve recovers afterwards."""
    last, beyond = curve[place], curve[place + 1]
    earlier = [step for step in curve if 2 * step.cores <= last.cores]
    if not earlier or not last.speedup.lo or not beyond.speedup.hi or beyond.speedup.is_disturbed:
        return 0
    if last.speedup.verdict != "faster" or last.speedup.lo / last.cores < TIE**2 * beyond.speedup.hi / beyond.cores:
        return 0
    slope, near, far = _slope(last, beyond), last.speedup.distance, beyond.speedup.distance
    jumps = near and far and far.ns >= APART * near.ns
    recovers = place + 2 < len(curve) and slope - _slope(beyond, curve[place + 2]) > _SHARPER
    return slope - _slope(earlier[-1], last) if jumps or recovers else 0


def _bends(results: Results, teams: pd.DataFrame) -> Iterator[tuple[float, str]]:
    """Gives each border that the leading engine's curves cross, with how sharply they bend there."""
    borders = results.binder.boundaries()
    leading = results.rows_in(most_often_best(results, teams, "engine"))
    for _, rows in groups([row for row in leading if row.point.settings.placement == "compact"], ["variant", "bits"]):
        speedups = {row.cores: results.speedup(row) for row in rows}
        curve = [_Step(cores, speedup) for cores, speedup in speedups.items() if speedup]
        for place, (last, beyond) in enumerate(itertools.pairwise(curve)):
            crossed = [part for cores, part in sorted(borders.items()) if last.cores <= cores < beyond.cores]
            if crossed:
                where = f"at {rows[0].bits:,} bits, the curve bends after {counted(last.cores, 'core')}"
                yield _sharpness(curve, place), f"Outgrowing one {crossed[0]} limits it: {where}."


def _usual_efficiency(profile: Row) -> float:
    """Returns the efficiency without profiling. If the timed launches had their cores at another distance, it comes
    from the profiled launches, which also time ordinary samples."""
    return float(profile.unprofiled_efficiency or profile.efficiency * profile.profiling_slowdown)


def _main_cause(profile: Row) -> str | None:
    """Reading the clock costs time, which may count towards any factor. So a cause is named only if its loss would be
    the largest even with all that cost taken out of it."""
    losses = {factor: -math.log(getattr(profile, factor)) for factor in _CAUSES}
    slowdown = max(1, profile.profiling_slowdown, _usual_efficiency(profile) / profile.efficiency)
    largest = max(losses, key=losses.__getitem__)
    own_loss = losses.pop(largest) - math.log(slowdown)
    return largest if own_loss > max(_WORTH_NAMING, *losses.values()) else None


def _telling_profile(entrants: Entrants, efficiency: pd.DataFrame) -> Row | None:
    """Chooses among the points at which some engine keeps up with one core."""
    engines = set(entrants.teams.engine)
    profiles = [
        profile
        for profile in rows_of(efficiency)
        if profile.experiment == entrants.experiment.name and profile.engine in engines
        if profile.cores > 1
    ]
    paying = {
        (profile.bits, profile.cores) for profile in profiles if _usual_efficiency(profile) * profile.cores * TIE > 1
    }
    return min(
        (profile for profile in profiles if (profile.bits, profile.cores) in paying and _main_cause(profile)),
        key=lambda profile: (
            profile.conditions == "disturbed",
            abs(_usual_efficiency(profile) - _TELLING_EFFICIENCY),
        ),
        default=None,
    )


def what_limits_it(results: Results, entrants: Entrants, efficiency: pd.DataFrame, in_full: bool) -> list[str]:
    if entrants.teams.empty:
        return []
    sharpness, bend = max(_bends(results, entrants.teams), default=(0, ""))
    sentences = [bend] if sharpness > _SHARPER else []
    profile = _telling_profile(entrants, efficiency)
    if not profile:
        if in_full and entrants.experiment.profile:
            sentences.append("No one loss stands out from the cost of profiling itself.")
        return sentences
    factor = str(_main_cause(profile))
    cause = _CAUSES[factor]
    if sentences and not in_full:
        return [*sentences, f"The main loss is {cause}."]
    where = with_settings(f"at {profile.bits:,} bits on {counted(profile.cores, 'core')}", profile.variant)
    text = f"The main loss is {cause}: it costs {profile.engine} {1 - getattr(profile, factor):.0%} {where}"
    sentences.append(flagged(text, is_disturbed=profile.conditions == "disturbed"))
    if in_full:
        sentences.append(
            f"Its efficiency there is {_usual_efficiency(profile):.0%}, and {profile.efficiency:.0%} with profiling."
        )
    return sentences
