"""Who is fastest at each size and core count, and from which size each engine beats the baseline."""

import statistics
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from montbench.analysis.results import Result, Results, Row
from montbench.analysis.stats import Estimate, ratio
from montbench.plan.point import Settings, settings_of
from montbench.spec.engines import in_world_of, is_parallel, is_simulated
from montbench.spec.model import Experiment


@dataclass(frozen=True)
class Contest:
    bits: int
    cores: int
    engines: tuple[str, ...]
    """Those that have a good time here."""
    leader: Result
    runner_up: Result
    margin: Estimate
    decided: bool
    """Whether the leader is ahead of every other by more than the noise."""


def contenders(experiment: Experiment) -> list[str]:
    """Parallel engines race each other. With fewer than two, all engines and the baseline do. Simulated ones race
    only where none is real."""
    engines = [engine for engine in experiment.engines if not is_simulated(engine)] or list(experiment.engines)
    parallel = [engine for engine in engines if is_parallel(engine)]
    baseline = in_world_of(experiment.baseline, engines[0])
    return parallel if len(parallel) > 1 else list(dict.fromkeys([*engines, baseline]))


def contest(
    results: Results, experiment: Experiment, engines: Sequence[str], settings: Settings, bits: int, cores: int
) -> Contest | None:
    field = [result for engine in engines if (result := results.at(experiment, engine, settings, bits, cores))]
    if len(field) < 2:
        return None
    leader, *others = sorted(field, key=lambda result: statistics.median(result.times))
    margins = [ratio(other.times, leader.times) for other in others]
    raced = tuple(result.point.engine for result in field)
    return Contest(bits, cores, raced, leader, others[0], margins[0], all(m.side_of() == "above" for m in margins))


def contest_rows(results: Results, experiment: Experiment) -> Iterator[Row]:
    counts = results.core_counts(experiment)
    for settings in settings_of(experiment):
        for bits in sorted(experiment.bits):
            for cores in counts:
                if found := contest(results, experiment, contenders(experiment), settings, bits, cores):
                    yield results.identity(found.leader) | {
                        "variant": settings.describe(experiment.swept_keys),
                        "cores": cores,
                        "runner_up": found.runner_up.point.engine,
                        **found.margin.columns("margin"),
                        "verdict": "wins" if found.decided else "inconclusive",
                    }


def series_by_size(
    results: Results, experiment: Experiment, engine: str, settings: Settings, cores: int
) -> list[Result]:
    found = (results.at(experiment, engine, settings, bits, cores) for bits in sorted(experiment.bits))
    return [result for result in found if result and results.speedup(result)]


def crossover(results: Results, series: Sequence[Result]) -> tuple[int | None, int | None]:
    """The largest size that is surely slower than the baseline, and the smallest from which all are surely faster."""
    slower = faster = None
    for result in series:
        speedup = results.speedup(result)
        side = speedup.side_of() if speedup else "inconclusive"
        faster = (faster or result.point.bits) if side == "above" else None
        slower = result.point.bits if side == "below" else slower
    return slower, faster


def crossover_rows(results: Results, experiment: Experiment) -> Iterator[Row]:
    seen = set()
    counts = results.core_counts(experiment)
    for settings in settings_of(experiment):
        for engine in experiment.engines:
            for cores in counts:
                series = series_by_size(results, experiment, engine, settings, cores)
                if (
                    len(series) < 2
                    or series[-1].point in seen
                    or results.beside(series[-1], experiment.baseline) is series[-1]
                ):
                    continue
                seen.add(series[-1].point)
                slower, faster = crossover(results, series)
                row = results.identity(series[-1]) | {"slower_up_to_bits": slower, "faster_from_bits": faster}
                row["source"] = " and ".join(dict.fromkeys(result.entry.source for result in series))
                del row["bits"]
                yield row
