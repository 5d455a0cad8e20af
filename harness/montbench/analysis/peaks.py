"""How many cores to use: where an engine's speedup peaks, and the fewest cores that come close to that."""

import itertools
import statistics
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from montbench.analysis.comparison import TIE, Comparison
from montbench.analysis.result import Result
from montbench.analysis.results import Results
from montbench.analysis.rows import RatioRow
from montbench.analysis.stats import Estimate, median
from montbench.base.lists import first_of_each
from montbench.spec.schema import Experiment
from montbench.vocabulary.engines import Engine
from montbench.vocabulary.settings import Settings

Curve = list[tuple[Result, Comparison]]
"""One engine at one size, with its speedup on each core count. The fewest cores come first."""


@dataclass(frozen=True)
class Peak:
    best: Result
    speedup: Comparison
    enough: Result
    """On the fewest cores that come within a tie of that speedup."""
    is_rising: bool
    """Only the most cores that were measured do, so more might gain more."""

    @property
    def efficiency(self) -> Estimate:
        return self.speedup.times(1 / self.best.point.cores)


def team_sizes(results: Results, experiment: Experiment) -> list[int]:
    """The core counts on which sharing may pay. Under weak scaling each has sizes of its own, so only the last."""
    counts = [cores for cores in results.core_counts(experiment) if cores > 1] or [1]
    return counts[-1:] if experiment.is_weak else counts


def curves(
    results: Results, experiment: Experiment, engine: Engine, settings: Settings, counts: Sequence[int]
) -> Iterator[Curve]:
    """One for each size that has a speedup."""
    for bits in experiment.sizes_on(counts[-1]):
        found = (results.at(experiment, engine, settings, bits, p) for p in (counts if engine.is_parallel else [1]))
        if curve := [(result, speedup) for result in found if result and (speedup := results.speedup(result))]:
            yield curve


def _without_luck(results: Results, curve: Curve, highest: Comparison) -> Comparison:
    """The highest of many noisy values tends to be too high. So half of the launches choose a count, and only the other
    half measure it. Then the halves change places."""
    rivals = [each for result, _ in curve if len(each := results.speedups_by_launch(result)) > 1]
    if len(rivals) < 2:
        return highest
    held_out: list[float] = []
    for half in (0, 1):
        held_out += max((statistics.median(each[half::2]), each) for each in rivals)[1][1 - half :: 2]
    fair = median(held_out)
    return replace(highest, **vars(fair)) if fair.value < highest.value * (1 - 1e-9) else highest


def peak_of(results: Results, curve: Curve) -> Peak:
    best, highest = max(curve, key=lambda pair: pair[1].value)
    speedup = _without_luck(results, curve, highest)
    enough = next(result for result, own in curve if own.value * TIE >= speedup.value)
    return Peak(best, speedup, enough, len(curve) > 1 and enough is curve[-1][0])


def surest_gain(curve: Curve) -> Result:
    """The count that shows whether this size pays on any. A disturbed one cannot."""
    return max(curve, key=lambda pair: (not pair[1].is_disturbed, pair[1].verdict == "faster", pair[1].value))[0]


class PeakRow(RatioRow):
    speedup: Comparison
    efficiency: Estimate
    enough_cores: int
    enough_verdict: str
    """Of those cores against the peak's. Empty if they are the same."""
    still_gaining: bool


def peak_rows(results: Results, experiment: Experiment) -> Iterator[PeakRow]:
    engines = [] if experiment.is_weak else experiment.teams
    cells, counts = itertools.product(engines, experiment.variants()), results.core_counts(experiment)
    peaks = (peak_of(results, curve) for cell in cells for curve in curves(results, experiment, *cell, counts))
    for peak in first_of_each(peaks, lambda peak: peak.best.key):
        closeness = None if peak.enough is peak.best else results.speed(peak.enough, peak.best)
        yield PeakRow(
            **results.identity(peak.best, **peak.speedup.setting),
            speedup=peak.speedup,
            efficiency=peak.efficiency,
            enough_cores=peak.enough.point.cores,
            enough_verdict=closeness.verdict if closeness else "",
            still_gaining=peak.is_rising,
        )
