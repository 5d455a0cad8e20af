"""summary.csv, and its rows at each distance. docs/formats.md describes the columns."""

from pathlib import Path

import pandas as pd

from montbench.analysis.frames import Cells, Row, table_of
from montbench.analysis.results import Results
from montbench.analysis.statistics.estimate import Estimate, Series, product_of_medians
from montbench.analysis.statistics.ratio import Ratio
from montbench.analysis.tables.cells import circumstances, identity, with_interval, with_range
from montbench.machine.description import Machine
from montbench.vocabulary.engines import GMP, Engine
from montbench.vocabulary.records import worst_of
from montbench.vocabulary.settings import MAY_BE_CUT_DOWN, SETTINGS, Settings
from montbench.vocabulary.values import RSA_OPS


def gmp_code(machine: Machine, engines: list[Engine]) -> str:
    """Returns "tuned" or "system" if any of these engines runs on GMP. An own engine is never given the tuned one."""
    for engine in engines:
        record = machine.own_engines.get(engine.alg.name)
        if record and any(Path(file).name.startswith("libgmp.") for file in record.library_files):
            return "system"
    if GMP not in engines:
        return ""
    return "tuned" if machine.has_tuned_gmp else "system"


def is_blinded(row: Row) -> bool | None:
    """Returns None unless the point is a private RSA operation."""
    return row.record.blinded if row.op == "rsa-private" and row.record else None


def cut_down(row: Row) -> dict[str, int]:
    """Returns what really ran, where the operand was too short for the block or the batch that was asked for."""
    ran = {key: getattr(row.record, SETTINGS[key].recorded_as, None) for key in MAY_BE_CUT_DOWN}
    return {key: used for key, used in ran.items() if used and row.point.settings.get(key) not in (None, used)}


def baseline_labels(results: Results, row: Row) -> dict[str, str]:
    """Says which of several baselines the point is compared with, where its own variant does not."""
    if row.baseline is None:
        return {}
    return {key: label for key, label in results.rows[row.baseline].labels.items() if key not in row.labels}


def karp_flatt(speedup: Estimate, cores: int) -> Estimate:
    """Returns the serial fraction that would give this speedup under Amdahl's law."""

    def fraction(gain: float) -> float:
        return (1 / gain - 1 / cores) / (1 - 1 / cores)

    lo, hi = (fraction(end) if end else None for end in (speedup.hi, speedup.lo))
    return Estimate(fraction(speedup.value), lo, hi)


def setting_cells(settings: Settings) -> Cells:
    return {key: settings.get(key) for key in settings.all_keys if key != "env"}


def _what_ran(row: Row) -> Cells:
    settings, record = row.point.full_settings.but(**cut_down(row)), row.record
    if not record or row.status not in ("ok", "oversubscribed"):
        return setting_cells(settings) | {"method": "", "workers_used": None}
    settings = settings.but(kernel=record.kernel, parameters=tuple(record.parameters.items()) or None)
    if settings.exp and record.exp:
        settings = settings.but(exp=record.exp)
    if row.engine.on_ranks and not settings.transport:
        settings = settings.but(transport="messages")
    return setting_cells(settings) | {"method": record.method, "workers_used": record.workers_used}


def planned_cells(results: Results, row: Row) -> Cells:
    """Gives the columns that need no time."""
    point, experiment, cuts = row.point, results.experiment_of(row), cut_down(row)
    notes = [f"{key} {point.settings.get(key)} ran as {used}, the most that fits" for key, used in cuts.items()]
    origin = experiment.origin_of(point)
    lacks_cores = point.cores > results.binder.most_workers(point.settings.placement) and not row.engine.is_simulated
    return {
        "baseline": experiment.baseline,
        "baseline_variant": " ".join(baseline_labels(results, row).values()),
        "role": row.role,
        **_what_ran(row),
        "parallel": row.engine.is_parallel,
        "lacks_cores": lacks_cores,
        "cut_down": bool(cuts),
        "reason": "; ".join(filter(None, [row.reason, *notes])),
        "instructions": row.lines[0].instructions if row.status == "ok" else None,
        "one_core_bits": origin.bits if origin else None,
        "gmp_code": gmp_code(results.run.machine, [row.engine, experiment.baseline]),
        "blinded": is_blinded(row),
        "model_error": None,
    }


class Summary:
    def __init__(self, results: Results) -> None:
        self._results = results
        samples = results.samples
        self._calm_samples = samples.point[(samples.role == "point") & samples.calm].value_counts()
        self._first_samples: dict[object, list[float]] = {}
        for point, distance, seconds in samples[samples.role == "first"][["point", "distance", "seconds"]].to_numpy():
            self._first_samples.setdefault((point, distance), []).append(seconds)

    def ordinary_speedup(self, row: Row, speedup: Ratio | None) -> Estimate | None:
        """Returns the speedup by the samples that did not wait for calm."""
        if not speedup:
            return None
        baseline = self._results.rows[row.baseline]
        theirs = self._first_samples.get((baseline.timed, None))
        of_team = self._first_samples.get((row.timed, speedup.distance))
        if not theirs or not of_team:
            return None
        return speedup if of_team is theirs else product_of_medians([Series(theirs, 1), Series(of_team, -1)])

    def _calm_cells(self, row: Row, time: Ratio | None) -> Cells:
        attempts = sum(line.calm.attempts for line in row.lines if line.calm)
        if not time or not attempts or not row.is_good:
            return {"calm_launches": None, "set_aside": None}
        set_aside = None if row.fitted_from else 1 - int(self._calm_samples.get(row.timed, 0)) / attempts
        return {"calm_launches": self._results.timings.calm_launches(row, time.distance), "set_aside": set_aside}

    def _ratio_cells(self, row: Row, time: Ratio | None, place: int | None) -> Cells:
        results = self._results
        speedup, weak_efficiency = results.speedup(row, place), results.weak_efficiency(row, place)
        own_speedup = results.speed(row, results.counterpart(row, cores=1), place) if row.team else None
        verdict = speedup.verdict if speedup else ""
        is_rsa = time and row.op in RSA_OPS
        ratios = [ratio for ratio in (time, speedup, weak_efficiency) if ratio]
        return {
            **with_interval("seconds", time),
            **with_interval("speedup", speedup),
            **with_interval("efficiency", speedup and speedup.times(1 / row.cores)),
            **with_range("seconds", time),
            **with_range("speedup", speedup),
            "verdict": "baseline" if speedup and row.baseline == row.id else verdict,
            "tie": verdict == "tie" if speedup else None,
            **circumstances(time),
            "conditions": worst_of(ratio.conditions for ratio in ratios) if ratios else None,
            "distance_share": time.distance.share if time and time.distance else None,
            **with_interval("latency", time.times(row.point.blocks_at_once) if time and is_rsa else None),
            **with_interval("throughput", results.timings.ratio([(row, -1)], place) if is_rsa else None),
            **with_interval("ordinary_speedup", self.ordinary_speedup(row, speedup)),
            **with_interval("self_speedup", own_speedup),
            **with_interval(
                "karp_flatt", karp_flatt(own_speedup, row.cores) if own_speedup and row.cores > 1 else None
            ),
            **with_interval("weak_efficiency", weak_efficiency),
        }

    def _record(self, row: Row, place: int | None = None) -> Cells:
        time = self._results.time(row, place)
        memory = [line.record.peak_memory_kb for line in row.lines if time and line.record]
        return {
            **identity(row),
            "status": row.status,
            "launches": len(row.lines),
            **self._ratio_cells(row, time, place),
            **self._calm_cells(row, time),
            **planned_cells(self._results, row),
            "nodes": self._results.binder.binding_of(row.point).nodes if time else None,
            "peak_memory_kb": max(filter(None, memory), default=None),
        }

    def records(self) -> list[Cells]:
        """Returns one for each row of the table of points, in the same order."""
        return list(map(self._record, self._results.rows))

    def distances(self) -> pd.DataFrame:
        """Has a row for each distance of the points whose cores had several."""
        results = self._results
        split = [
            (distance.place, row.id)
            for row in results.rows
            for distance in results.timings.distances(row)
            if distance.name
        ]
        return table_of(self._record(results.rows[number], place) for place, number in sorted(split))
