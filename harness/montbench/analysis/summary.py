"""The rows of summary.csv."""

from montbench.analysis.results import Result, Results, Row
from montbench.analysis.stats import Estimate, median, product_of_medians
from montbench.spec.engines import is_parallel

HEADER = (
    "experiment,engine,variant,op,bits,cores,source,status,launches,seconds,seconds_lo,seconds_hi,"
    "speedup,speedup_lo,speedup_hi,efficiency,efficiency_lo,efficiency_hi,verdict,baseline,"
    "self_speedup,self_speedup_lo,self_speedup_hi,karp_flatt,karp_flatt_lo,karp_flatt_hi,"
    "latency,latency_lo,latency_hi,throughput,throughput_lo,throughput_hi,instructions,"
    "role,exp,exp_bits,split,crt,table,kernel,method,block,batch,delay_ns,word,opt,placement,platform,"
    "nodes,workers_used,peak_memory_kb,model_error,reason,"
    "conditions,tie,calm_launches,set_aside,ordinary_speedup,ordinary_speedup_lo,ordinary_speedup_hi,"
    "seconds_min,seconds_max,speedup_min,speedup_max,neighbour,baseline_variant"
)
COLUMNS = HEADER.split(",")


def karp_flatt(speedup: Estimate, cores: int) -> Estimate:
    """The serial fraction that would give this speedup under Amdahl's law."""

    def fraction(gain: float) -> float:
        return (1 / gain - 1 / cores) / (1 - 1 / cores)

    lo, hi = (fraction(end) if end else None for end in (speedup.hi, speedup.lo))
    return Estimate(fraction(speedup.value), lo, hi)


def _ratios(results: Results, result: Result) -> Row:
    point = result.point
    row: Row = {}
    if speedup := results.speedup(result):
        row |= speedup.columns_with_range("speedup") | speedup.times(1 / point.cores).columns("efficiency")
        is_baseline = results.baseline_of(result) is result
        row |= {"verdict": "baseline" if is_baseline else speedup.verdict, "tie": speedup.is_tie}
    if ordinary := results.ordinary_speedup(result):
        row |= ordinary.columns("ordinary_speedup")
    if is_parallel(point.engine) and (own := results.speedup(result, point.engine)):
        row |= own.columns("self_speedup")
        if point.cores > 1:
            row |= karp_flatt(own, point.cores).columns("karp_flatt")
    return row


def _cuts(result: Result) -> list[str]:
    asked = result.point.settings
    return [f"{key} {getattr(asked, key)} ran as {used}, the most that fits" for key, used in result.cut_down.items()]


def summary_row(results: Results, result: Result) -> Row:
    point = result.point
    baseline = results.run.spec.by_name[point.experiment].baseline
    row = results.identity(result) | point.settings.model_dump(exclude={"env"})
    row |= {
        "status": result.status,
        "launches": len(result.launches) if result.ordinary else len(result.times or result.launches),
        "baseline": baseline,
        "role": "fit" if result.entry.only_feeds_fit else "result",
        "exp_bits": point.exponent_length if point.op == "exp" else None,
        "baseline_variant": results.baseline_variant(result),
        "reason": "; ".join(filter(None, [result.reason, *_cuts(result)])),
        **result.cut_down,
    }
    if result.status in ("ok", "oversubscribed") and (record := result.record):
        row |= {"kernel": record.kernel, "method": record.method, "workers_used": record.workers_used}
    if result.status == "ok" and result.launches and result.launches[0].instructions:
        row["instructions"] = result.launches[0].instructions
    if not result.times:
        return row
    if point.op.startswith("rsa"):
        row |= median(result.times).times(point.blocks_at_once).columns("latency")
        row |= product_of_medians([(result.times, -1)]).columns("throughput")
    records = [launch.record for launch in result.launches if launch.record]
    row |= {
        "conditions": results.conditions(result),
        "calm_launches": result.calm_launches,
        "set_aside": result.samples_set_aside / result.samples_taken if result.samples_taken else None,
        "nodes": results.seating.seats_of(point).nodes,
        "peak_memory_kb": max(record.peak_memory_kb or 0 for record in records) or None,
    }
    return row | median(result.times).columns_with_range("seconds") | _ratios(results, result)
