"""Which value of a swept setting is fastest. Times are compared, never speedups: each variant has its own baseline."""

import functools
import itertools
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from montbench.analysis.comparison import Comparison
from montbench.analysis.contests import Contest, ranked
from montbench.analysis.result import Result
from montbench.analysis.results import Results
from montbench.analysis.rows import RatioRow
from montbench.analysis.sentences import at_each_distance, flagged, races_in_words, sure_lead
from montbench.base.wording import counted, evenly
from montbench.spec.schema import Experiment
from montbench.vocabulary.engines import Engine
from montbench.vocabulary.settings import Settings, lacked_by

_MOST_RATIOS = 4
_MOST_SAID = 2  # combinations of the other settings, for each setting and engine


class Lineup(NamedTuple):
    """Variants of one engine that differ in one setting alone."""

    setting: str
    engine: Engine
    others: dict[str, str]
    """The labels of the other swept settings that the engine has."""
    variants: dict[str, Settings]
    """By the label of their value."""

    @property
    def variant(self) -> str:
        return " ".join(self.others.values())

    def fields(self, results: Results, experiment: Experiment) -> Iterator[tuple[dict[str, Result], int, int]]:
        """The values that have a good time, at each size and core count."""
        counts = results.core_counts(experiment)
        cells = experiment.sizes_and_cores(counts)
        for bits, cores in cells if self.engine.is_parallel else sorted({(bits, 1) for bits, _ in cells}):
            found = {k: results.at(experiment, self.engine, v, bits, cores) for k, v in self.variants.items()}
            yield {label: result for label, result in found.items() if result}, bits, cores


def lineups(experiment: Experiment) -> Iterator[Lineup]:
    variants = list(experiment.variants())
    for key, engine in itertools.product(experiment.swept_keys, dict.fromkeys(experiment.entrants)):
        its_keys = [each for each in experiment.swept_keys if not lacked_by(engine, [each])]
        found: dict[str, Lineup] = {}
        for settings in variants if key in its_keys else ():
            lineup = Lineup(key, engine, settings.labels(each for each in its_keys if each != key), {})
            found.setdefault(lineup.variant, lineup).variants.setdefault(settings.describe([key]), settings)
        yield from found.values()


class SettingRow(RatioRow):
    """Its `variant` has only the other swept settings."""

    ranged = ("time_ratio",)

    setting: str
    value: str
    against: str
    """The setting's first value that has a time."""
    time_ratio: Comparison
    verdict: str
    tie: bool
    cut_down: bool


def _rows(results: Results, lineup: Lineup, field: dict[str, Result]) -> Iterator[SettingRow]:
    (against, first), *later = field.items()
    for value, result in later:
        change, speed = results.speed(first, result), results.speed(result, first)
        if not change or not speed:
            continue
        sources = " and ".join(dict.fromkeys(each.entry.source for each in (result, first)))
        yield SettingRow(
            **results.identity(result, variant=lineup.variant, source=sources),
            setting=lineup.setting,
            value=value,
            against=against,
            time_ratio=change,
            verdict=speed.verdict,
            tie=speed.verdict == "tie",
            **change.setting,
            cut_down=lineup.setting in result.cut_down | first.cut_down,
        )


def setting_rows(results: Results, experiment: Experiment) -> Iterator[SettingRow]:
    for lineup in lineups(experiment):
        for field, _, _ in lineup.fields(results, experiment):
            yield from _rows(results, lineup, field) if field else ()


def _ratios_in_words(rows: list[SettingRow], cells: list[tuple[int, int]]) -> Iterator[str]:
    for bits, cores in cells:
        if not (shown := evenly([row for row in rows if (row.bits, row.cores) == (bits, cores)], _MOST_RATIOS)):
            continue
        first, *rest = shown
        parts = [f"{first.value} takes {first.time_ratio} the time of {first.against}"]
        parts += [f"{row.value} takes {row.time_ratio}" for row in rest]
        sources = (source for row in shown for source in row.source.split(" and "))
        yield flagged(
            f"At {bits:,} bits on {counted(cores, 'core')}, {'; '.join(parts)}",
            sources,
            any(row.conditions == "disturbed" for row in shown),
        )


def _contests(results: Results, experiment: Experiment, lineup: Lineup) -> list[Contest]:
    return list(filter(None, (ranked(results, *each) for each in lineup.fields(results, experiment))))


def _in_words(experiment: Experiment, lineup: Lineup, results: Results) -> list[str]:
    fields = lineup.fields(results, experiment)
    if not (rows := [row for field, _, _ in fields if field for row in _rows(results, lineup, field)]):
        return []
    who, held = " with ".join(filter(None, [lineup.engine, lineup.variant])), _contests(results, experiment, lineup)
    races = races_in_words(held, [(bits, cores) for _, bits, cores in lineup.fields(results, experiment)])
    is_grid = len({each.cores for each in held}) > 1 and len({each.bits for each in held}) > 1
    cells = [] if is_grid else evenly([(each.bits, each.cores) for each in held], 2)
    if (starkest := max(held, key=sure_lead)).verdict == "wins":
        cells = sorted({*cells, (starkest.bits, starkest.cores)})
    first, *rest = (f"For {who}, {race[0].lower()}{race[1:]}" for race in races)
    cut = [f"Where the operand is too short for a {lineup.setting}, the largest that fits ran."]
    return [" ".join([first, *_ratios_in_words(rows, cells), *cut * any(row.cut_down for row in rows)]), *rest]


def setting_findings(results: Results, experiment: Experiment) -> list[list[str]]:
    """For each lineup that has any. Each setting comes once before any comes twice, and first where it matters
    most to a parallel engine."""

    def starkness(lineup: Lineup) -> tuple[bool, float]:
        held = (each for view in results.views for each in _contests(view, experiment, lineup))
        return lineup.engine.is_parallel, max(map(sure_lead, held), default=0)

    found: list[tuple[int, list[str]]] = []
    seen: Counter[tuple[str, str]] = Counter()
    for lineup in sorted(lineups(experiment), key=starkness, reverse=True):
        whose = lineup.setting, lineup.engine
        if seen[whose] < _MOST_SAID and (
            said := at_each_distance(results, functools.partial(_in_words, experiment, lineup))
        ):
            found.append((sum(count for key, count in seen.items() if key[0] == lineup.setting), said))
            seen[whose] += 1
    return [said for _, said in sorted(found, key=lambda pair: pair[0])]
