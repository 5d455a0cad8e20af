"""The time of a long exponent, from those of two short ones. A pair of launches gives a fixed cost and a cost per bit,
and so one sample of the long exponent."""

import pandas as pd

from montbench.analysis.frames import rows_of
from montbench.analysis.statistics.samples import by_launch


def _fits(points: pd.DataFrame) -> pd.DataFrame:
    """`reach` is how far the line goes on beyond the longer exponent, in steps of the gap between the two."""
    fits = []
    for row in rows_of(points[(points.source == "extrapolated") & (points.status == "ok")]):
        shorter, longer = row.entry.fitted_from
        fits.append((row.id, *row.fitted_from, (row.point.exponent_length - longer) / (longer - shorter)))
    return pd.DataFrame(fits, columns=["extrapolated", "shorter", "point", "reach"])


def with_extrapolated(samples: pd.DataFrame, points: pd.DataFrame) -> pd.DataFrame:
    """A point gets no samples if the longer exponent typically took no longer, since the machine's pace has then
    changed."""
    fits = _fits(points)
    if fits.empty:
        return samples
    launches = by_launch(samples[samples.role != "profile"])
    # A point's two exponents go together by round, even if they had separate launches. A companion has no rounds.
    launches["pair"] = launches["round"].where(launches.role != "companion", launches.launch)
    keys = ["role", "place", "pair"]
    shorter = launches[["point", *keys, "seconds", "calm"]].rename(columns={"point": "shorter"})
    pairs = fits.merge(launches, on="point").merge(shorter, on=["shorter", *keys], suffixes=("", "_shorter"))

    growth = pairs.seconds - pairs.seconds_shorter
    is_own = pairs.role == "point"
    share_that_grew = (growth[is_own] > 0).groupby(pairs.extrapolated[is_own]).mean()
    # Noise can make the longer exponent seem the quicker. That gives a low time, which keeps the median fair.
    pairs = pairs.assign(
        point=pairs.extrapolated,
        seconds=pairs.seconds + growth.clip(lower=0) * pairs.reach,
        calm=pairs.calm & pairs.calm_shorter,
        group=-1,
        turn=0,
    )
    kept = pairs[pairs.point.map(share_that_grew) > 0.5]
    return pd.concat([samples, kept[samples.columns]], ignore_index=True)
