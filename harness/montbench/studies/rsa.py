"""What to do with p cores for RSA: the best use for latency and for throughput at each key size, and what CRT saves."""

import statistics
from collections.abc import Iterator

import pandas as pd

from montbench.analysis.comparison import Comparison, as_comparison
from montbench.analysis.result import Result
from montbench.analysis.results import Results
from montbench.base.wording import TIE_IN_WORDS, counted
from montbench.spec.schema import Experiment
from montbench.studies import Study
from montbench.vocabulary.values import RSA_OPS
from montbench_plots.figures.captions import explanation, footnote
from montbench_plots.figures.lines import LATENCY, THROUGHPUT, Metric, draw_lines, drawable
from montbench_plots.figures.sheet import Drawing, Panel, Sheet
from montbench_plots.run import Run, good, parallel_rows

_DISTURBED = " (on disturbed cores)"
_USES = {
    "product": "splitting each product",
    "halves": "running the halves side by side",
    "blocks": "giving each worker its own blocks",
}


def _variant(results: Results, result: Result, *named_otherwise: str) -> str:
    keys = results.run.spec.by_name[result.point.experiment].swept_keys
    return result.point.settings.describe([key for key in keys if key not in named_otherwise])


def _best(results: Results, field: list[Result], for_latency: bool) -> str:
    def blocks(result: Result) -> int:
        return result.point.blocks_at_once if for_latency else 1

    def speed(result: Result, over: Result) -> Comparison:
        found = results.speed(result, over)
        assert found
        return as_comparison(found.times(blocks(over) / blocks(result)), found.terms, found.conditions)

    def name(result: Result) -> str:
        point = result.point
        variant = _variant(results, result, "split")
        return f"{_USES[str(point.settings.split)]} ({', '.join(filter(None, [point.engine, variant]))})"

    first, second, *_ = sorted(field, key=lambda result: statistics.median(result.times) * blocks(result))
    if speed(first, second).value < 1:
        first, second = second, first
    gain, lead = name(first), speed(first, second)
    is_disturbed = lead.is_disturbed
    if baseline := results.baseline_of(first):
        whose = " with ".join(filter(None, [baseline.point.engine, results.baseline_variant(first)]))
        gain += f", at {speed(first, baseline)} the speed of {whose}"
        is_disturbed |= speed(first, baseline).is_disturbed
    if lead.verdict == "tie":
        gain += f", in a {TIE_IN_WORDS}, with {name(second)}"
    elif lead.verdict != "faster":
        gain += f", though its lead over {name(second)} is inconclusive"
    return gain + _DISTURBED * is_disturbed


def _advice(results: Results, ok: list[Result], experiment: Experiment) -> Iterator[str]:
    cores = results.core_counts(experiment)[-1]
    for bits in sorted(experiment.bits):
        field = [r for r in ok if (r.point.bits, r.point.cores) == (bits, cores) and r.point.engine.is_parallel]
        field = [r for r in field if r.point.settings.crt is not False] or field
        if len(field) > 1:
            yield (
                f"At {bits:,} bits on {counted(cores, 'core')}, the least latency comes from "
                f"{_best(results, field, True)}. "
                f"The most throughput comes from {_best(results, field, False)}."
            )


def _crt_gains(results: Results, ok: list[Result]) -> Iterator[str]:
    gains: dict[str, list[str]] = {}
    for result in ok:
        point = result.point
        without = results.good(point.with_settings(crt=False))
        if point.settings.crt and point.cores == 1 and (saving := results.speed(result, without)):
            gain = f"{saving} at {point.bits:,} bits{_DISTURBED * saving.is_disturbed}"
            who = " with ".join(filter(None, [point.engine, _variant(results, result, "crt")]))
            gains.setdefault(who, []).append(gain)
    for engine, said in gains.items():
        yield f"CRT speeds {engine} up by {', '.join(said)}."


def _findings(results: Results, experiment: Experiment) -> list[str] | None:
    """None unless the experiment sweeps the split or CRT."""
    ok = [r for r in results.of(experiment) if r.status == "ok" and r.times and r.entry.source == "measured"]
    return [
        *(_advice(results, ok, experiment) if "split" in experiment.swept_keys else ()),
        *_crt_gains(results, ok),
    ] or None


def _hardening(all_are_blinded: bool) -> str:
    if all_are_blinded:
        return "Every private operation is blinded. OpenSSL's also pays for constant time, and the others do not."
    return "OpenSSL's private operation pays for blinding and constant time, and the others in this run do not."


def _caveats(results: Results) -> Iterator[str]:
    private = [r for r in results if r.is_blinded is not None and r.times]
    if any(r.point.engine == "peer:openssl" for r in private):
        yield _hardening(all(r.is_blinded for r in private))


def _draw(run: Run, planned: pd.DataFrame, rows: pd.DataFrame, metric: Metric, title: str) -> Sheet:
    sheet = Sheet(run, [Panel("", set(), rows)], least_width=8)
    draw_lines(sheet, sheet.panels[0][0], rows, "bits", metric, rows, x_label="key size (bits)")
    note = footnote(run, rows, planned)
    if ((rows.engine == "peer:openssl") & (rows.op == "rsa-private")).any():
        note += " " + _hardening(bool((rows.blinded == "True").all()))
    return sheet.finish(title, explanation(sheet, "bits", metric), note)


def _drawings_of(run: Run, experiment: str) -> Iterator[Drawing]:
    planned = run.rows(experiment)
    if planned.op.iloc[0] not in RSA_OPS or planned.instructions.notna().any():
        return
    cores = max(good(planned).cores, default=1)
    shown = planned[~parallel_rows(planned) | (planned.cores == cores)]
    for metric in (LATENCY, THROUGHPUT):
        rows = drawable(shown, "bits", metric)
        heading = f"{metric.column.title()} of {{}} on {counted(cores, 'core')}"
        yield Drawing.of(run, planned, metric.column, heading, rows, _draw, planned, rows, metric)


STUDY = Study(
    findings=_findings,
    caveats=_caveats,
    figures=lambda run: (drawing for experiment in run.experiments for drawing in _drawings_of(run, experiment)),
)
