"""Weak scaling: the operand grows with the cores, so that a perfect engine's time would stay the same."""

import itertools
import math
from collections.abc import Iterator

from montbench.analysis.comparison import TIE
from montbench.analysis.result import Result
from montbench.analysis.results import Results
from montbench.analysis.sentences import first_variant_only, flagged
from montbench.analysis.stats import Estimate
from montbench.base.wording import evenly
from montbench.spec.schema import Experiment
from montbench.vocabulary.conclusions import Answer
from montbench.vocabulary.engines import Engine
from montbench.vocabulary.settings import Settings
from montbench.vocabulary.values import WORK

_MOST_SIZES, _MOST_VARIANTS, _MOST_ROWS = 2, 4, 8


def _as_share(share: Estimate) -> str:
    return str(share).replace("×", "")


def _series(results: Results, experiment: Experiment, engine: Engine, settings: Settings, bits: int) -> list[Result]:
    counts = (cores for cores in results.core_counts(experiment) if cores > 1)
    found = (results.at(experiment, engine, settings, experiment.size_on(cores, bits), cores) for cores in counts)
    return [result for result in found if result and results.weak_efficiency(result)]


def _is_disturbed(results: Results, result: Result) -> bool:
    return results.conditions(result) == "disturbed"


def _sentence(results: Results, experiment: Experiment, series: list[Result], bits: int) -> str:
    last = ([result for result in series if not _is_disturbed(results, result)] or series)[-1]
    point, share, speedup = last.point, results.weak_efficiency(last), results.speedup(last)
    assert share
    said = (
        f"From {bits:,} bits on 1 core to {point.bits:,} on {point.cores:,}, {point.engine} has a weak efficiency of "
        f"{_as_share(share)}"
    )
    said += f", and ends at {speedup} the speed of {experiment.baseline}" if speedup else ""
    return flagged(said, [last.entry.source], _is_disturbed(results, last))


def _sentences(results: Results, experiment: Experiment, settings: Settings, sizes: list[int]) -> Iterator[str]:
    for engine, bits in itertools.product(experiment.teams, sizes):
        if series := _series(results, experiment, engine, settings, bits):
            yield _sentence(results, experiment, series, bits)


def weak_findings(results: Results, experiment: Experiment) -> Iterator[str]:
    for settings in itertools.islice(experiment.variants(), _MOST_VARIANTS * experiment.is_weak):
        variant = settings.describe(experiment.swept_keys)
        for sentence in _sentences(results, experiment, settings, evenly(sorted(experiment.bits), _MOST_SIZES)):
            yield f"With {variant}: {sentence}" if variant else sentence


def weak_caveats(results: Results) -> Iterator[str]:
    weak = (engine for e in results.run.spec.experiment if e.is_weak for engine in e.engines)
    for name in dict.fromkeys(engine.alg.name for engine in weak if engine.is_own):
        if not ((declared := results.run.machine.declarations.get(name)) and declared.growth):
            yield f"{name} does not set .growth, so weak scaling takes its work to grow with the square of the size."
    excess = [1.0]
    for result in (result for result in results if result.times):
        point = result.point
        if origin := (experiment := results.run.spec.by_name[point.experiment]).origin_of(point):
            words, first_words = (math.ceil(each.bits / point.settings.word) for each in (point, origin))
            excess.append((words / first_words) ** experiment.growth / point.cores)
    if not 1 / TIE <= (worst := max(excess, key=lambda each: abs(math.log(each)))) <= TIE:
        yield (
            f"Operands are whole words, so under weak scaling the work per core changes by up to {worst - 1:+.0%}, and "
            "weak efficiency with it. Start from a larger size."
        )


def weak_answer(results: Results, experiment: Experiment) -> Answer | None:
    """For its first variant and its largest size."""
    settings, bits, results = next(experiment.variants()), max(experiment.bits), results.commonest_view
    if not (sentences := list(_sentences(results, experiment, settings, [bits]))):
        return None
    sentences.append("The work per core stays the same, so a weak efficiency of 1 is perfect: it takes no longer.")
    sentences += results.other_distances + first_variant_only(experiment)

    def cell(engine: Engine, cores: int) -> str:
        result = results.at(experiment, engine, settings, experiment.size_on(cores, bits), cores)
        share = results.weak_efficiency(result) if result else None
        return _as_share(share) + ", disturbed" * _is_disturbed(results, result) if result and share else ""

    engines = experiment.teams
    return Answer(
        sentences=[results.titles(experiment.baseline).in_words(sentence) for sentence in sentences],
        table_title=f"Weak efficiency of {WORK['mul']}, from {bits:,} bits on 1 core, with 95% intervals",
        table=[
            {"cores": f"{cores:,}", "bits": f"{experiment.size_on(cores, bits):,}"}
            | {results.titles().with_names(engine): cell(engine, cores) for engine in engines}
            for cores in evenly([cores for cores in results.core_counts(experiment) if cores > 1], _MOST_ROWS)
        ],
        experiment=experiment.name,
    )
