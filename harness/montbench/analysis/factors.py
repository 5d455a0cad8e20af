"""Splits the gap between OpenMP pFIOS and MPI pSHS into the algorithm's part, the runtime's and their interaction.

Starting from omp:pfios, the algorithm's part is the cost of changing to pSHS on the same threads, and the
runtime's that of changing to MPI with the same pFIOS. The interaction is what changing both costs beyond
those two. The three multiply to the gap.
"""

from collections.abc import Iterator

from montbench.analysis.results import Results, Row, worst_conditions
from montbench.analysis.stats import Estimate, product_of_medians
from montbench.plan.point import Settings, settings_of
from montbench.spec.model import Experiment

SQUARE = ("omp:pfios", "omp:pshs", "mpi:pfios", "mpi:pshs")
_POWERS = {"gap": (-1, 0, 0, 1), "algorithm": (-1, 1, 0, 0), "runtime": (-1, 0, 1, 0), "interaction": (1, -1, -1, 1)}


def factors(results: Results, experiment: Experiment, settings: Settings, bits: int, cores: int) -> dict[str, Estimate]:
    """Empty unless all four engines have a good result."""
    found = [result for engine in SQUARE if (result := results.at(experiment, engine, settings, bits, cores))]
    if len(found) < len(SQUARE):
        return {}
    return {
        part: product_of_medians([(result.times, power) for result, power in zip(found, powers, strict=True) if power])
        for part, powers in _POWERS.items()
    }


def factor_rows(results: Results, experiment: Experiment) -> Iterator[Row]:
    counts = results.core_counts(experiment)
    for settings in settings_of(experiment):
        for cores in counts:
            for bits in sorted(experiment.bits):
                parts = factors(results, experiment, settings, bits, cores)
                if parts and (start := results.at(experiment, SQUARE[0], settings, bits, cores)):
                    row = results.identity(start) | {"variant": settings.describe(experiment.swept_keys)}
                    del row["engine"]
                    terms = (results.at(experiment, engine, settings, bits, cores) for engine in SQUARE)
                    row["conditions"] = worst_conditions(filter(None, terms))
                    yield row | {
                        key: value for name, part in parts.items() for key, value in part.columns(name).items()
                    }
