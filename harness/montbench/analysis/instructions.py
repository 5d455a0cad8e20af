"""Counts of instructions, and those that Chuthamsatid and Patel published."""

import csv
from collections.abc import Iterator

from montbench.analysis.results import Result, Results, Row
from montbench.resources import PUBLISHED
from montbench.spec.model import Experiment
from montbench_plots.text import three_digits


def published_stages() -> Iterator[Row]:
    with (PUBLISHED / "chuthamsatid-patel-2024.csv").open(encoding="utf-8") as file:
        yield from map(dict, csv.DictReader(file))


def _name(results: Results, result: Result) -> str:
    name = " with ".join(filter(None, [result.point.engine, str(results.identity(result)["variant"])]))
    return f"{name} (kernel {result.record.kernel})" if result.record else name


def instruction_findings(results: Results, experiment: Experiment) -> list[str]:
    sentences = []
    for bits in sorted(experiment.bits):
        counts = {
            _name(results, result): count
            for result in results.of(experiment)
            if (result.point.bits, result.status) == (bits, "ok")
            if (count := result.launches[0].instructions)
        }
        if len(counts) > 1:
            fewest, most = min(counts, key=counts.__getitem__), max(counts, key=counts.__getitem__)
            sentences.append(
                f"At {bits:,} bits, {fewest} runs the fewest instructions, {counts[fewest]:,}, and {most} runs "
                f"{three_digits(counts[most] / counts[fewest])}× as many."
            )
    return sentences or ["There are no two counts to compare."]
