"""Splits the gap between OpenMP pFIOS and MPI pSHS into the algorithm's part, the runtime's and their interaction.

Starting from omp:pfios, the algorithm's part is the cost of changing to pSHS on the same threads, and the
runtime's that of changing to MPI with the same pFIOS. The interaction is what changing both costs beyond
those two. The three multiply to the gap, to within the noise.
"""

import itertools
from collections.abc import Iterator

from montbench.analysis.comparison import Comparison
from montbench.analysis.results import Results
from montbench.analysis.rows import RatioRow
from montbench.spec.schema import Experiment
from montbench.store.calm import worst_of
from montbench.vocabulary.engines import Engine
from montbench.vocabulary.settings import Settings

SQUARE = tuple(map(Engine, ("omp:pfios", "omp:pshs", "mpi:pfios", "mpi:pshs")))
_POWERS = {"gap": (-1, 0, 0, 1), "algorithm": (-1, 1, 0, 0), "runtime": (-1, 0, 1, 0), "interaction": (1, -1, -1, 1)}


class FactorRow(RatioRow):
    left_out = ("engine",)

    gap: Comparison
    algorithm: Comparison
    runtime: Comparison
    interaction: Comparison


def factors(results: Results, experiment: Experiment, settings: Settings, bits: int, cores: int) -> FactorRow | None:
    """None unless all four engines have a good result."""
    found = [result for engine in SQUARE if (result := results.at(experiment, engine, settings, bits, cores))]
    if len(found) < len(SQUARE):
        return None
    terms = {part: [term for term in zip(found, powers, strict=True) if term[1]] for part, powers in _POWERS.items()}
    parts = {part: ratio for part in terms if (ratio := results.compare(terms[part]))}
    setting = parts["gap"].setting | {"conditions": worst_of(each.conditions for each in parts.values())}
    return FactorRow(**results.identity(found[0], variant=settings.describe(experiment.swept_keys), **parts, **setting))


def factor_rows(results: Results, experiment: Experiment) -> Iterator[FactorRow]:
    for settings, cores in itertools.product(experiment.variants(), results.core_counts(experiment)):
        found = (factors(results, experiment, settings, bits, cores) for bits in experiment.sizes_on(cores))
        yield from filter(None, found)
