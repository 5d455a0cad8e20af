"""What a runtime's workers really talk through, and how much of MPI's loss is only the price of messages."""

from collections.abc import Iterator

from montbench.analysis.comparison import Comparison
from montbench.analysis.results import Results
from montbench.vocabulary.engines import HYBRID, MPI, OMP
from montbench.vocabulary.point import Point, without_ignored


def transport_in_words(point: Point) -> str:
    """For the methods. Empty for a point on one core."""
    runtime = point.engine.runtime
    if point.cores == 1 or runtime not in (OMP, MPI, HYBRID):
        return ""
    if runtime is OMP and point.engine in ("omp:pfios-2011", "omp:pfios-naive"):
        return "The 2011 engines open an OpenMP parallel region for each product, and wait at OpenMP's own barriers."
    if runtime is OMP:
        return "OpenMP only starts the threads, which then talk through C11 atomics in shared memory."
    if point.has_window:
        return "With a window, a node's MPI ranks talk through atomics in MPI-3 shared memory, and nodes send messages."
    threads = " The threads of one rank talk through atomics." * (runtime is HYBRID)
    return f"Without a window, MPI ranks talk by non-blocking two-sided messages.{threads}"


def _ranks_over_threads(results: Results, cores: int, has_window: bool) -> Iterator[tuple[Point, Comparison]]:
    """Each with its point on threads, shorn of its experiment."""
    for result in results:
        point = result.point
        if (point.engine.runtime, point.cores, point.has_window) != (MPI, cores, has_window) or not result.times:
            continue
        twin = without_ignored(point.model_copy(update={"engine": point.engine.on(OMP)}))
        if point.engine.uses_transport and (speed := results.speed(result, results.good(twin, result.entry.source))):
            yield twin.model_copy(update={"experiment": ""}), speed


def _share(window: float, messages: float) -> float:
    """From speeds over OpenMP's: the time that a window loses, over the time that messages lose."""
    return max(0, 1 / window - 1) / (1 / messages - 1)


def gap_with_a_window(results: Results, cores: int) -> Iterator[str]:
    """One sentence, on the smallest size, where messages cost most."""
    by_messages = dict(_ranks_over_threads(results, cores, has_window=False))
    both = {point: speed for point, speed in _ranks_over_threads(results, cores, True) if point in by_messages}
    if not both:
        return
    point = min(both, key=lambda point: (not (both[point].is_sound and by_messages[point].is_sound), point.bits))
    messages, window = by_messages[point], both[point]
    said = (
        f"At {point.bits:,} bits, mpi:{point.engine.alg.name} runs at {messages} OpenMP's speed by messages, "
        f"and at {window} through a shared window"
    )
    said += f", with the cores {results.distance_name}" * (results.place is not None)
    if messages.verdict != "slower" or not (messages.is_sound and window.is_sound):
        yield said + " (on disturbed cores)" * (messages.is_disturbed or window.is_disturbed) + "."
    elif window.verdict in ("tie", "faster"):
        yield f"{said}: no gap of over 5% remains."
    elif window.verdict == "inconclusive":
        yield f"{said}: at most {_share(window.lo or 1, messages.hi or 1):.0%} of the gap remains."
    else:
        yield f"{said}: about {_share(window.value, messages.value):.0%} of the gap remains."
