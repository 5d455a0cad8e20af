"""Who is fastest at each size and core count, and from which size each engine beats the baseline."""

import itertools
import statistics
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from montbench.analysis.comparison import Comparison, distance_columns
from montbench.analysis.result import Result
from montbench.analysis.results import Results
from montbench.analysis.rows import RatioRow
from montbench.spec.schema import Experiment
from montbench.vocabulary.engines import Engine
from montbench.vocabulary.settings import Settings

_CANDIDATES = 4


@dataclass(frozen=True)
class Contest:
    bits: int
    cores: int
    entrants: tuple[str, ...]
    """The engines, or the values of a setting, that have a good time here."""
    leader_name: str
    leader: Result
    margins: tuple[Comparison, ...]
    """The leader's lead over each of the others, the smallest first."""

    @property
    def margin(self) -> Comparison:
        """The one that keeps the leader from a win, or else the smallest."""
        return next((margin for margin in self.margins if margin.verdict != "faster"), self.margins[0])

    @property
    def runner_up(self) -> Result:
        return self.margin.terms[0][0]

    @property
    def verdict(self) -> str:
        return {"faster": "wins", "tie": "tie"}.get(self.margin.verdict, "inconclusive")

    @property
    def outcome(self) -> str:
        """The winner, "tie" or "inconclusive"."""
        return self.leader_name if self.verdict == "wins" else self.verdict

    @property
    def setting(self) -> dict[str, Any]:
        return self.margin.setting | ({"conditions": "disturbed"} if self.is_disturbed else {})

    @property
    def is_disturbed(self) -> bool:
        return any(each.is_disturbed for each in (self.margins if self.verdict == "wins" else [self.margin]))


def contenders(experiment: Experiment) -> list[Engine]:
    """Parallel engines race each other. With fewer than two, all engines and the baseline do. Simulated ones race
    only where none is real."""
    engines = [engine for engine in experiment.engines if not engine.is_simulated] or list(experiment.engines)
    parallel = [engine for engine in engines if engine.is_parallel]
    baseline = experiment.baseline.in_world_of(engines[0])
    return parallel if len(parallel) > 1 else list(dict.fromkeys([*engines, baseline]))


def ranked(results: Results, field: Mapping[Any, Result], bits: int, cores: int) -> Contest | None:
    """The leader is the one whose smallest lead is greatest, among the few with the shortest times."""

    def led_by(name: str) -> Contest:
        leads = filter(None, (results.speed(field[name], field[other]) for other in field if other != name))
        return Contest(bits, cores, tuple(field), name, field[name], tuple(sorted(leads, key=lambda each: each.value)))

    quickest = sorted(field, key=lambda name: statistics.median(field[name].times))[:_CANDIDATES]
    held = (found for found in map(led_by, quickest) if found.margins)
    return max(held, key=lambda found: found.margins[0].value, default=None)


def contest(
    results: Results, experiment: Experiment, engines: Sequence[Engine], settings: Settings, bits: int, cores: int
) -> Contest | None:
    found = {engine: results.at(experiment, engine, settings, bits, cores) for engine in engines}
    return ranked(results, {engine: result for engine, result in found.items() if result}, bits, cores)


class ContestRow(RatioRow):
    runner_up: str
    margin: Comparison
    verdict: str
    tie: bool


def contest_rows(results: Results, experiment: Experiment) -> Iterator[ContestRow]:
    cells = itertools.product(experiment.variants(), experiment.sizes_and_cores(results.core_counts(experiment)))
    for settings, (bits, cores) in cells:
        if found := contest(results, experiment, contenders(experiment), settings, bits, cores):
            yield ContestRow(
                **results.identity(found.leader, variant=settings.describe(experiment.swept_keys), cores=cores),
                runner_up=found.runner_up.point.engine,
                margin=found.margin,
                verdict=found.verdict,
                tie=found.verdict == "tie",
                **found.setting,
            )


def series_by_size(
    results: Results, experiment: Experiment, engine: Engine, settings: Settings, cores: int
) -> list[Result]:
    found = (results.at(experiment, engine, settings, bits, cores) for bits in experiment.sizes_on(cores))
    return [result for result in found if result and results.speedup(result)]


def crossover(results: Results, series: Sequence[Result]) -> tuple[int | None, int | None]:
    """The largest size that is surely no gain, and the size from which the engine is surely faster than the baseline.
    It starts to pay between the two.

    From the second on, no size may lose or tie, and most must win. It takes two wins in a row, or one at the largest
    size.
    """
    verdicts = [speedup.verdict for result in series if (speedup := results.speedup(result))]
    no_gain = max((i for i, verdict in enumerate(verdicts) if verdict in ("tie", "slower")), default=-1)
    wins = [verdict == "faster" for verdict in verdicts]

    def starts_winning(i: int) -> bool:
        return all(wins[i : i + 2]) and 2 * sum(wins[i:]) > len(wins[i:])

    faster = next((series[i].point.bits for i in range(no_gain + 1, len(series)) if starts_winning(i)), None)
    return series[no_gain].point.bits if no_gain >= 0 else None, faster


class CrossoverRow(RatioRow):
    left_out = ("bits", "conditions")

    no_gain_up_to_bits: int | None
    faster_from_bits: int | None
    disturbed_sizes: int
    baseline_variant: str


def crossover_rows(results: Results, experiment: Experiment) -> Iterator[CrossoverRow]:
    cells = itertools.product(experiment.variants(), experiment.engines, results.core_counts(experiment))
    every = (series_by_size(results, experiment, engine, settings, cores) for settings, engine, cores in cells)
    by_terms = {(x[-1].point, results.point_beside(x[-1], experiment.baseline)): x for x in every if len(x) > 1}
    for series in (series for (own, baseline), series in by_terms.items() if own != baseline):
        calm = [result for result in series if results.conditions(result) != "disturbed"]
        no_gain, faster = crossover(results, calm)
        yield CrossoverRow(
            **results.identity(series[-1], source=" and ".join(dict.fromkeys(r.entry.source for r in series))),
            no_gain_up_to_bits=no_gain,
            faster_from_bits=faster,
            disturbed_sizes=len(series) - len(calm),
            baseline_variant=results.baseline_variant(series[-1]),
            **distance_columns(series[-1].timings.distance),
        )
