"""Which value of a swept setting is fastest. Times are compared, never speedups: each variant has its own baseline."""

from collections.abc import Iterator, Sequence

import pandas as pd

from montbench.analysis.frames import Cells, Row
from montbench.analysis.results import Results
from montbench.analysis.statistics.rank import Ranking, contests, groups
from montbench.analysis.tables.cells import circumstances, identity, sources_of, variant_of, with_interval, with_range
from montbench.analysis.tables.summary import cut_down
from montbench.spec.schema import Experiment


def _all_else(experiment: Experiment, setting: str) -> list[str]:
    return ["engine", *(key for key in experiment.swept_keys if key != setting), "bits", "cores"]


def _having(results: Results, experiment: Experiment, setting: str) -> pd.DataFrame:
    points = results.of(experiment)
    return points[points[setting].notna()]


def setting_contests(results: Results, experiment: Experiment, setting: str, place: int | None = None) -> list[Ranking]:
    return contests(results, _having(results, experiment, setting), setting, _all_else(experiment, setting), place)


def lineups(results: Results, experiment: Experiment) -> Iterator[tuple[str, Cells, Sequence[Row]]]:
    """Gives each swept setting with every group of points that differ in that alone. Its first value comes first."""
    for setting in experiment.swept_keys:
        rows = results.rows_in(_having(results, experiment, setting))
        for group, members in groups(rows, _all_else(experiment, setting)):
            if len(members) > 1:
                yield setting, group, members


def setting_records(results: Results, experiment: Experiment, place: int) -> Iterator[Cells]:
    for setting, group, (first, *others) in lineups(results, experiment):
        for row in others:
            time_ratio, speed = results.speed(first, row, place), results.speed(row, first, place)
            if not time_ratio or not speed:
                continue
            yield {
                **identity(row),
                "variant": variant_of(group, experiment),
                "source": sources_of([row, first]),
                **circumstances(time_ratio),
                "setting": setting,
                "value": getattr(row, setting),
                "against": getattr(first, setting),
                **with_interval("time_ratio", time_ratio),
                **with_range("time_ratio", time_ratio),
                "verdict": speed.verdict,
                "tie": speed.verdict == "tie",
                "cut_down": setting in cut_down(row) | cut_down(first),
            }
