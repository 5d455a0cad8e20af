"""The tables that say who wins: among engines, among core counts, and against the baseline as the size grows."""

from collections.abc import Iterator, Sequence

import pandas as pd

from montbench.analysis.frames import Cells, Row, table_of
from montbench.analysis.results import Results
from montbench.analysis.statistics.rank import Ranking, contests, groups, peaks
from montbench.analysis.tables.cells import circumstances, identity, sources_of, variant_of, with_interval
from montbench.analysis.tables.summary import baseline_labels
from montbench.spec.schema import Experiment
from montbench.vocabulary.engines import Engine
from montbench.vocabulary.records import worst_of

SQUARE = tuple(map(Engine, ("omp:pfios", "omp:pshs", "mpi:pfios", "mpi:pshs")))
# From omp:pfios, the algorithm's part is the cost of changing to pSHS on the same threads, and the runtime's is that of
# changing to MPI with the same pFIOS. The interaction is what changing both costs beyond those two.
_FACTORS = {"gap": (-1, 0, 0, 1), "algorithm": (-1, 1, 0, 0), "runtime": (-1, 0, 1, 0), "interaction": (1, -1, -1, 1)}


def contenders(points: pd.DataFrame) -> pd.DataFrame:
    """Parallel engines race each other. With fewer than two, all engines and the baseline do. Simulated ones race only
    where none is real."""
    real = points[points.source != "simulated"]
    points = points if real.empty else real
    teams = points[points.team.notna()]
    return teams if teams.engine.nunique() > 1 else points


def contest_cells(contest: Ranking) -> Cells:
    margin = contest.margin.ratio
    return {
        **circumstances(margin),
        **with_interval("margin", margin),
        "verdict": contest.verdict,
        "tie": contest.verdict == "tie",
    }


def contest_records(results: Results, experiment: Experiment, place: int) -> Iterator[Cells]:
    within = [*experiment.swept_keys, "bits", "team"]
    for contest in contests(results, contenders(results.of(experiment)), "engine", within, place):
        names = {"variant": variant_of(contest.group, experiment), "cores": contest.group["team"] or 1}
        yield identity(contest.leader) | names | {"runner_up": contest.margin.over.engine} | contest_cells(contest)


def factor_records(results: Results, experiment: Experiment, place: int) -> Iterator[Cells]:
    """Splits the gap between pFIOS on OpenMP and pSHS on MPI into three factors, which multiply to it."""
    square = [row for row in results.rows_in(results.of(experiment)) if row.engine in SQUARE]
    for group, rows in groups(square, [*experiment.swept_keys, "cores", "bits"]):
        if len(rows) != len(SQUARE):
            continue
        rows = sorted(rows, key=lambda row: SQUARE.index(row.engine))
        ratios = {name: results.ratio(zip(rows, powers, strict=True), place) for name, powers in _FACTORS.items()}
        if all(ratios.values()):
            cells = identity(rows[0]) | {"variant": variant_of(group, experiment)} | circumstances(ratios["gap"])
            del cells["engine"]
            for name, ratio in ratios.items():
                cells |= with_interval(name, ratio)
            yield cells | {"conditions": worst_of(ratio.conditions for ratio in ratios.values() if ratio)}


def crossover(verdicts: dict[int, str]) -> tuple[int | None, int | None]:
    """From the verdicts against the baseline by size, returns the largest size that surely gains nothing, and the size
    from which the engine is surely faster. It starts to pay between the two.

    From the second on, no size may lose or tie, and most must win. It takes two wins in a row, or one at the largest
    size."""
    sizes = sorted(verdicts)
    no_gain = max((bits for bits in sizes if verdicts[bits] in ("tie", "slower")), default=None)
    for place, bits in enumerate(sizes):
        wins = [verdicts[larger] == "faster" for larger in sizes[place:]]
        if bits > (no_gain or 0) and all(wins[:2]) and 2 * sum(wins) > len(wins):
            return no_gain, bits
    return no_gain, None


def _crossover_cells(results: Results, rows: Sequence[Row], place: int) -> Cells | None:
    at_every_size = {row.bits: results.speedup(row, place) for row in rows}
    speedups = {bits: speedup for bits, speedup in at_every_size.items() if speedup}
    if len(speedups) < 2:
        return None
    unknown = [bits for bits, speedup in speedups.items() if speedup.is_disturbed and speedup.verdict == "inconclusive"]
    no_gain, faster = crossover({bits: speedup.verdict for bits, speedup in speedups.items() if bits not in unknown})
    cells = identity(rows[-1]) | {"source": sources_of(rows)} | circumstances(speedups[max(speedups)])
    del cells["bits"], cells["conditions"]
    return cells | {
        "no_gain_up_to_bits": no_gain,
        "faster_from_bits": faster,
        "disturbed_sizes": len(unknown),
        "baseline_variant": " ".join(baseline_labels(results, rows[-1]).values()),
    }


def crossover_records(results: Results, experiment: Experiment, place: int) -> Iterator[Cells]:
    rows = [row for row in results.rows_in(results.of(experiment)) if row.baseline != row.id]
    for _, series in groups(rows, ["variant", "engine", "cores"]):
        cells = _crossover_cells(results, series, place)
        if cells:
            yield cells


def best_cores_table(results: Results) -> pd.DataFrame:
    records = []
    for experiment in results.run.spec.experiment:
        if experiment.is_weak:  # each core count then has sizes of its own
            continue
        points = results.of(experiment)
        for peak in peaks(results, points[points.team.notna()], ["engine", "variant", "bits"]):
            closeness = None if peak.enough is peak.row else results.speed(peak.enough, over=peak.row)
            records.append(
                identity(peak.row)
                | circumstances(peak.speedup)
                | with_interval("speedup", peak.speedup)
                | with_interval("efficiency", peak.speedup.times(1 / peak.row.cores))
                | {"enough_cores": peak.enough.cores, "enough_verdict": closeness.verdict if closeness else ""}
                | {"still_gaining": peak.is_rising}
            )
    return table_of(records)
