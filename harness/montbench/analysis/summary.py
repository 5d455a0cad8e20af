"""The rows of summary.csv."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Literal

from montbench.analysis.comparison import distance_columns
from montbench.analysis.provenance import GmpCode, gmp_code
from montbench.analysis.result import Result
from montbench.analysis.results import Results
from montbench.analysis.rows import PointRow
from montbench.analysis.stats import Estimate, median, product_of_medians
from montbench.store.calm import Conditions
from montbench.vocabulary.records import Status
from montbench.vocabulary.settings import Settings
from montbench.vocabulary.values import RSA_OPS


class SummaryRow(PointRow):
    """docs/formats.md describes the columns."""

    ranged = ("seconds", "speedup")
    left_out = ("env", "parameters")

    status: Status
    launches: int
    seconds: Estimate | None = None
    speedup: Estimate | None = None
    efficiency: Estimate | None = None
    verdict: str = ""
    baseline: str
    baseline_variant: str = ""
    role: Literal["result", "fit"] = "result"
    settings: Settings
    parallel: bool
    lacks_cores: bool = False
    cut_down: bool = False
    reason: str = ""
    method: str = ""
    workers_used: int | None = None
    nodes: int | None = None
    peak_memory_kb: int | None = None
    instructions: int | None = None
    conditions: Conditions | None = None
    calm_launches: int | None = None
    set_aside: float | None = None
    latency: Estimate | None = None
    throughput: Estimate | None = None
    tie: bool | None = None
    ordinary_speedup: Estimate | None = None
    self_speedup: Estimate | None = None
    karp_flatt: Estimate | None = None
    model_error: float | None = None
    one_core_bits: int | None = None
    weak_efficiency: Estimate | None = None
    gmp_code: GmpCode = ""
    blinded: bool | None = None
    distance: str = ""
    distance_ns: float | None = None
    distance_share: float | None = None


def karp_flatt(speedup: Estimate, cores: int) -> Estimate:
    """The serial fraction that would give this speedup under Amdahl's law."""

    def fraction(gain: float) -> float:
        return (1 / gain - 1 / cores) / (1 - 1 / cores)

    lo, hi = (fraction(end) if end else None for end in (speedup.hi, speedup.lo))
    return Estimate(fraction(speedup.value), lo, hi)


def _with_times(row: SummaryRow, results: Results, result: Result) -> SummaryRow:
    point, speedup = result.point, results.speedup(result)
    own = results.speedup(result, point.engine) if row.parallel else None
    is_rsa = point.op in RSA_OPS
    return replace(
        row,
        seconds=median(result.times),
        latency=median(result.times).times(point.blocks_at_once) if is_rsa else None,
        throughput=product_of_medians([(result.times, -1)]) if is_rsa else None,
        speedup=speedup,
        efficiency=speedup.times(1 / point.cores) if speedup else None,
        verdict="" if not speedup else "baseline" if speedup.terms[0][0].key == result.key else speedup.verdict,
        tie=speedup.verdict == "tie" if speedup else None,
        ordinary_speedup=results.ordinary_speedup(result),
        weak_efficiency=results.weak_efficiency(result),
        self_speedup=own,
        karp_flatt=karp_flatt(own, point.cores) if own and point.cores > 1 else None,
        conditions=results.conditions(result),
        calm_launches=result.timings.calm_launches,
        **distance_columns(result.timings.distance),
        distance_share=result.timings.distance.share if result.timings.distance else None,
        set_aside=result.samples_set_aside / result.samples_taken if result.samples_taken else None,
        nodes=results.binder.binding_of(point).nodes,
        peak_memory_kb=max(x.record.peak_memory_kb or 0 for x in result.launches if x.record) or None,
    )


def summary_row(results: Results, result: Result) -> SummaryRow:
    point, cut_down = result.point, result.cut_down
    cuts = [f"{key} {getattr(point.settings, key)} ran as {used}, the most that fits" for key, used in cut_down.items()]
    experiment = results.run.spec.by_name[point.experiment]
    origin = experiment.origin_of(point)
    row = SummaryRow(
        **results.identity(result),
        status=result.status,
        launches=len(result.launches),
        baseline=experiment.baseline,
        one_core_bits=origin.bits if origin else None,
        baseline_variant=results.baseline_variant(result),
        role="fit" if result.entry.only_feeds_fit else "result",
        settings=point.full_settings.but(**cut_down),
        parallel=point.engine.is_parallel,
        lacks_cores=point.cores > results.binder.most_workers(point.settings.placement)
        and not point.engine.is_simulated,
        cut_down=bool(cut_down),
        gmp_code=gmp_code(results, (point.engine, experiment.baseline)),
        blinded=result.is_blinded,
        reason="; ".join(filter(None, [result.reason, *cuts])),
        instructions=result.launches[0].instructions if result.status == "ok" and result.launches else None,
    )
    if result.status in ("ok", "oversubscribed") and (ran := result.record):
        settings = row.settings.but(kernel=ran.kernel, exp=point.settings.exp and (ran.exp or point.settings.exp))
        settings = settings.but(transport=settings.transport or "messages") if point.engine.on_ranks else settings
        settings = settings.but(parameters=tuple(ran.parameters.items()) or None)
        row = replace(row, settings=settings, method=ran.method, workers_used=ran.workers_used)
    return _with_times(row, results, result) if result.times else row


def distance_rows(results: Results) -> Iterator[SummaryRow]:
    """A row for each distance of the points that have several."""
    for place, view in enumerate(results.views):
        split = (result for result in view if len(result.by_distance) > max(1, place))
        yield from (summary_row(view, result) for result in split if result.times)
