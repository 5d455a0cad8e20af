"""The time of a long exponent, from those of two short ones. A pair gives a fixed cost and a cost per bit."""

from montbench.analysis.samples import Observation, Timings, timings_of
from montbench.plan.entries import Entry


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


def extrapolated(entry: Entry, short: Timings, long: Timings) -> Timings:
    """With no times if the longer exponent typically took no longer, since then the machine's pace has changed."""
    shorts = {each.launch: each for each in short.observations}
    pairs = [(shorts[each.launch], each) for each in long.observations if each.launch in shorts]
    if 2 * len(pairs) <= len(long.observations):  # they have their own launches, of which the calm ones go together
        calm_first = (sorted(each.observations, key=lambda x: max(1, x.disturbance or 0)) for each in (short, long))
        pairs = list(zip(*calm_first, strict=False))
    ordinary = [_extended(entry, *pair) for pair in zip(short.ordinary, long.ordinary, strict=False)]
    timings = timings_of([_observed(entry, *pair) for pair in pairs], long.distance, ordinary)
    grew = [longer.median > shorter.median for shorter, longer in pairs if longer.round in timings.by_round]
    return timings if 2 * sum(grew) > len(grew) else Timings((), long.distance)
