"""Who is fastest at each size and core count, and from which size each engine beats the baseline."""

import itertools
import statistics
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from montbench.analysis.results import Result, Results, worst_conditions
from montbench.analysis.rows import PointRow
from montbench.analysis.stats import Estimate, ratio, ratio_among
from montbench.spec.schema import Experiment
from montbench.store.calm import Conditions
from montbench.vocabulary.engines import in_world_of, is_parallel, is_simulated
from montbench.vocabulary.settings import Settings


@dataclass(frozen=True)
class Contest:
    bits: int
    cores: int
    entrants: tuple[str, ...]
    """The engines, or the values of a setting, that have a good time here."""
    leader_name: str
    leader: Result
    others: tuple[Result, ...]
    """The next fastest first."""
    margins: tuple[Estimate, ...]
    """The leader's lead over each of them."""

    @property
    def margin(self) -> Estimate:
        return self.margins[0]

    @property
    def decided(self) -> bool:
        """Whether the leader is ahead of every other by more than the noise."""
        return all(margin.side_of() == "above" for margin in self.margins)

    @property
    def conditions(self) -> Conditions:
        return worst_conditions((self.leader, *self.others))

    def is_decided_among(self, contests: int) -> bool:
        """Whether the win is too clear to be the one that chance brings in so many contests."""
        return all(ratio_among(contests, o.times, self.leader.times).side_of() == "above" for o in self.others)


def contenders(experiment: Experiment) -> list[str]:
    """Parallel engines race each other. With fewer than two, all engines and the baseline do. Simulated ones race
    only where none is real."""
    engines = [engine for engine in experiment.engines if not is_simulated(engine)] or list(experiment.engines)
    parallel = [engine for engine in engines if is_parallel(engine)]
    baseline = in_world_of(experiment.baseline, engines[0])
    return parallel if len(parallel) > 1 else list(dict.fromkeys([*engines, baseline]))


def ranked(field: Mapping[str, Result], bits: int, cores: int) -> Contest | None:
    if len(field) < 2:
        return None
    first, *rest = sorted(field, key=lambda name: statistics.median(field[name].times))
    others = tuple(field[name] for name in rest)
    margins = tuple(ratio(other.times, field[first].times) for other in others)
    return Contest(bits, cores, tuple(field), first, field[first], others, margins)


def contest(
    results: Results, experiment: Experiment, engines: Sequence[str], settings: Settings, bits: int, cores: int
) -> Contest | None:
    found = {engine: results.at(experiment, engine, settings, bits, cores) for engine in engines}
    return ranked({engine: result for engine, result in found.items() if result}, bits, cores)


@dataclass(frozen=True, kw_only=True)
class ContestRow(PointRow):
    runner_up: str
    margin: Estimate
    verdict: str
    tie: bool
    conditions: Conditions


def contest_rows(results: Results, experiment: Experiment) -> Iterator[ContestRow]:
    cells = itertools.product(experiment.variants(), experiment.sizes_and_cores(results.core_counts(experiment)))
    for settings, (bits, cores) in cells:
        if found := contest(results, experiment, contenders(experiment), settings, bits, cores):
            yield ContestRow(
                **results.identity(found.leader).but(variant=settings.describe(experiment.swept_keys), cores=cores),
                runner_up=found.others[0].point.engine,
                margin=found.margin,
                verdict="wins" if found.decided else "inconclusive",
                tie=found.margin.is_tie,
                conditions=found.conditions,
            )


def series_by_size(
    results: Results, experiment: Experiment, engine: str, settings: Settings, cores: int
) -> list[Result]:
    found = (results.at(experiment, engine, settings, bits, cores) for bits in experiment.sizes_on(cores))
    return [result for result in found if result and results.speedup(result)]


def crossover(results: Results, series: Sequence[Result]) -> tuple[int | None, int | None]:
    """The largest size that is surely no gain, and the size from which the engine is surely faster than the baseline.
    It starts to pay between the two.

    From the second on, no size may lose or tie, and most must win. It takes two wins in a row, or one at the largest
    size that is too clear to be chance.
    """
    speedups = [speedup for result in series if (speedup := results.speedup(result))]
    no_gain = max((i for i, each in enumerate(speedups) if each.is_tie or each.side_of() == "below"), default=-1)
    wins = [each.side_of() == "above" for each in speedups]

    def starts_winning(i: int) -> bool:
        if i + 1 < len(series):
            return wins[i] and wins[i + 1] and 2 * sum(wins[i:]) > len(wins[i:])
        baseline = results.baseline_of(series[i])
        assert baseline
        return wins[i] and ratio_among(len(series), baseline.times, series[i].times).side_of() == "above"

    faster = next((series[i].point.bits for i in range(no_gain + 1, len(series)) if starts_winning(i)), None)
    return series[no_gain].point.bits if no_gain >= 0 else None, faster


@dataclass(frozen=True, kw_only=True)
class CrossoverRow(PointRow):
    left_out = ("bits",)

    slower_up_to_bits: int | None
    no_gain_up_to_bits: int | None
    faster_from_bits: int | None
    disturbed_sizes: int
    baseline_variant: str


def crossover_rows(results: Results, experiment: Experiment) -> Iterator[CrossoverRow]:
    seen = set()
    cells = itertools.product(experiment.variants(), experiment.engines, results.core_counts(experiment))
    for settings, engine, cores in cells:
        series = series_by_size(results, experiment, engine, settings, cores)
        if len(series) < 2:
            continue
        terms = series[-1].point, results.point_beside(series[-1], experiment.baseline)
        if terms in seen or terms[0] == terms[1]:
            continue
        seen.add(terms)
        calm = [result for result in series if results.conditions(result) != "disturbed"]
        no_gain, faster = crossover(results, calm)
        losses = [r.point.bits for r in calm if (s := results.speedup(r)) and s.side_of() == "below"]
        yield CrossoverRow(
            **results.identity(series[-1]).but(source=" and ".join(dict.fromkeys(r.entry.source for r in series))),
            slower_up_to_bits=max(losses, default=None),
            no_gain_up_to_bits=no_gain,
            faster_from_bits=faster,
            disturbed_sizes=len(series) - len(calm),
            baseline_variant=results.baseline_variant(series[-1]),
        )
