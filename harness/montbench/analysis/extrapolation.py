"""The time of a long exponent, from those of two short ones. A pair gives a fixed cost and a cost per bit."""

from collections.abc import Iterable

from montbench.analysis.samples import Observation, Timings, timings_of
from montbench.plan.entries import Entry
from montbench.store.calm import worst_of


def _extended(entry: Entry, shorter: float, longer: float) -> float:
    """Noise can make the longer exponent seem the quicker. That gives a low time, which keeps the median fair."""
    first, second = entry.fitted_from
    return longer + max(0, longer - shorter) * (entry.point.exponent_length - second) / (second - first)


def _observed(entry: Entry, short: Observation, long: Observation) -> Observation:
    return Observation(
        long.point.with_settings(exp_bits=entry.point.settings.exp_bits),
        long.launch,
        long.round,
        None,
        {0: _extended(entry, short.median, long.median)},
        None if long.disturbance is None else max(short.disturbance or 0, long.disturbance),
        _observed(entry, short.baseline, long.baseline) if short.baseline and long.baseline else None,
    )


def extrapolated(entry: Entry, short: Timings, long: Timings, share_launches: bool) -> tuple[Timings, int]:
    """With the number of pairs that were dropped. Launches that are not shared are paired in order, and a pair whose
    longer exponent took no longer is then taken to come from two different states of the machine."""

    def extended(pairs: Iterable[tuple[float, float]]) -> list[float]:
        return [_extended(entry, shorter, longer) for shorter, longer in pairs if share_launches or longer > shorter]

    ordinary = extended(zip(short.ordinary, long.ordinary, strict=False))
    if share_launches:
        shorts = {each.launch: each for each in short.observations}
        both = [_observed(entry, shorts[each.launch], each) for each in long.observations if each.launch in shorts]
        return timings_of(both, long.distance, ordinary), 0
    conditions = worst_of((short.conditions, long.conditions))
    if conditions == "unwatched":
        pairs = [(short.by_round[i], long.by_round[i]) for i in sorted(short.by_round.keys() & long.by_round.keys())]
    else:  # their calm launches come from different rounds
        pairs = list(zip(short.by_round.values(), long.by_round.values(), strict=False))
    times = extended(pairs)
    calm = None if conditions == "unwatched" else min(short.calm_launches or 0, long.calm_launches or 0)
    return Timings((), long.distance, dict(enumerate(times)), conditions, calm, ordinary), len(pairs) - len(times)
