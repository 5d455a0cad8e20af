"""What to do with p cores for RSA: the best use for latency and for throughput at each key size, and what CRT saves."""

import statistics
from collections.abc import Iterator

from montbench.analysis.results import Result, Results, worst_conditions
from montbench.analysis.stats import ratio
from montbench.spec.engines import is_parallel
from montbench.spec.model import Experiment
from montbench_plots.text import TIE_IN_WORDS, counted

_DISTURBED = " (on disturbed cores)"
_USES = {"product": "splitting each product", "halves": "running the halves side by side", "blocks": "a block a worker"}


def _variant(results: Results, result: Result, *named_otherwise: str) -> str:
    keys = results.run.spec.by_name[result.point.experiment].swept_keys
    return result.point.settings.describe([key for key in keys if key not in named_otherwise])


def _best(results: Results, field: list[Result], for_latency: bool) -> str:
    def times(result: Result) -> list[float]:
        return [seconds * (result.point.blocks_at_once if for_latency else 1) for seconds in result.times]

    def name(result: Result) -> str:
        point = result.point
        variant = _variant(results, result, "split")
        return f"{_USES[str(point.settings.split)]} ({', '.join(filter(None, [point.engine, variant]))})"

    first, second, *_ = sorted(field, key=lambda result: statistics.median(times(result)))
    gain, baseline = name(first), results.baseline_of(first)
    if baseline:
        whose = " with ".join(filter(None, [baseline.point.engine, results.baseline_variant(first)]))
        gain += f", at {ratio(baseline.times, times(first))} the speed of {whose}"
    lead = ratio(times(second), times(first))
    if lead.is_tie:
        gain += f", in a {TIE_IN_WORDS}, with {name(second)}"
    elif lead.side_of() != "above":
        gain += f", though its lead over {name(second)} is inconclusive"
    return gain + _DISTURBED * (worst_conditions((first, second, baseline or first)) == "disturbed")


def _advice(results: Results, good: list[Result], experiment: Experiment) -> Iterator[str]:
    cores = results.core_counts(experiment)[-1]
    for bits in sorted(experiment.bits):
        field = [r for r in good if (r.point.bits, r.point.cores) == (bits, cores) and is_parallel(r.point.engine)]
        field = [r for r in field if r.point.settings.crt is not False] or field
        if len(field) > 1:
            yield (
                f"At {bits:,} bits on {counted(cores, 'core')}, the least latency comes from "
                f"{_best(results, field, True)}. "
                f"The most throughput comes from {_best(results, field, False)}."
            )


def _crt_gains(results: Results, good: list[Result]) -> Iterator[str]:
    gains: dict[str, list[str]] = {}
    for result in good:
        point = result.point
        without = results.good(point.model_copy(update={"settings": point.settings.model_copy(update={"crt": False})}))
        if point.settings.crt and point.cores == 1 and without:
            flag = _DISTURBED * (worst_conditions((result, without)) == "disturbed")
            gain = f"{ratio(without.times, result.times)} at {point.bits:,} bits{flag}"
            who = " with ".join(filter(None, [point.engine, _variant(results, result, "crt")]))
            gains.setdefault(who, []).append(gain)
    for engine, said in gains.items():
        yield f"CRT speeds {engine} up by {', '.join(said)}."


def rsa_findings(results: Results, experiment: Experiment) -> list[str]:
    """Empty unless the experiment sweeps the split or CRT."""
    good = [r for r in results.of(experiment) if r.status == "ok" and r.entry.source == "measured"]
    return [*(_advice(results, good, experiment) if len(experiment.split) > 1 else ()), *_crt_gains(results, good)]
