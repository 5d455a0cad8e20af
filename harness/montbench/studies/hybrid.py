"""Every split of the cores into ranks of threads, and the best one for each size."""

from collections.abc import Iterator

import pandas as pd

from montbench.analysis.frames import Cells, Row
from montbench.analysis.prose.answer import Tables
from montbench.analysis.prose.phrases import who_wins, within_a_sentence
from montbench.analysis.results import Results
from montbench.analysis.statistics.rank import Ranking
from montbench.analysis.tables.cells import at_each_distance, identity, variant_of, with_interval
from montbench.analysis.tables.contests import contest_cells
from montbench.analysis.tables.settings import setting_contests
from montbench.base.lists import grouped
from montbench.base.quoting import file_name
from montbench.base.wording import counted, evenly, verdict_in_words, with_settings
from montbench.spec.schema import Experiment
from montbench.studies import Study
from montbench.vocabulary.conclusions import Answer
from montbench.vocabulary.values import WORK
from montbench_plots.figures.captions import footnote
from montbench_plots.figures.lines import SPEEDUP, draw_lines, drawable
from montbench_plots.figures.scaling import relabelled
from montbench_plots.figures.sheet import Drawing, Sheet, by_size
from montbench_plots.run import Run

_SETTING = "threads_per_rank"
_MOST_SIZES = 6


def _split(row: Row) -> str:
    threads = row.point.threads_per_rank
    return f"{counted(row.cores // threads, 'rank')} of {counted(threads, 'thread')}"


def _split_in_a_sentence(row: Row) -> str:
    return f"the split into {_split(row)}"


def _contests(results: Results, experiment: Experiment, place: int | None = None) -> list[Ranking]:
    return setting_contests(results, experiment, _SETTING, place) if experiment.sweeps_splits else []


def _split_records(results: Results, experiment: Experiment, place: int) -> Iterator[Cells]:
    """The variant names only the other swept settings."""
    for contest in _contests(results, experiment, place):
        leader, threads = contest.leader, contest.leader.point.threads_per_rank
        yield (
            identity(leader)
            | {"variant": variant_of(contest.group, experiment), "ranks": leader.cores // threads, _SETTING: threads}
            | with_interval("speedup", results.speedup(leader, place))
            | {"runner_up": _split(contest.margin.over), **contest_cells(contest)}
        )


def _answer(results: Results, _: Tables) -> Answer | None:
    """It is for the first experiment, on the core count that has the most splits."""
    experiment = results.run.spec.experiment[0]
    contests = _contests(results, experiment)
    if not contests:
        return None
    splits, cores = max((len(contest.rows), contest.leader.cores) for contest in contests)
    sentences, table = [], []
    on_those_cores = (contest for contest in contests if contest.leader.cores == cores)
    by_engine = grouped(on_those_cores, lambda contest: (contest.leader.engine, variant_of(contest.group, experiment)))
    for (engine, variant), by_bits in by_engine.items():
        who = with_settings(results.titles().of(engine), variant)
        outcomes = " ".join(who_wins(by_bits, _split_in_a_sentence, experiment.sizes_on(cores), in_full=False))
        sentences.append(f"For {who} on {counted(cores, 'core')}, {within_a_sentence(outcomes)}")
        for contest in evenly(by_bits, _MOST_SIZES):
            leader, margin = contest.leader, contest.margin.ratio
            table.append(
                {"engine": engine, "variant": variant, "bits": f"{leader.bits:,}", "source": leader.source}
                | {"fastest split": _split(leader), "its speedup": str(results.speedup(leader) or "")}
                | {"lead over the next": str(margin), "verdict": verdict_in_words(contest.verdict, margin.conditions)}
            )
    if not any(1 < row.point.threads_per_rank < row.cores for row in results.rows_in(results.of(experiment))):
        sentences.append("No mixed split was timed. Two ranks of two threads need four cores.")
    return Answer(
        sentences=sentences,
        table_title=f"The fastest of {splits} splits of {counted(cores, 'core')} for {WORK[experiment.op]}. Speedup is "
        f"over {results.titles(experiment.baseline).in_words(experiment.baseline)}",
        table=table,
        experiment=experiment.name,
        figure=f"{file_name(experiment.name)}-splits",
    )


def _draw(run: Run, planned: pd.DataFrame, rows: pd.DataFrame, cores: int, title: str) -> Sheet:
    rows = relabelled(run, rows, without=_SETTING, with_baselines=True)
    sheet = Sheet(run, by_size(rows))
    for axes, panel in sheet.panels:
        draw_lines(sheet, axes, panel.rows, _SETTING, SPEEDUP, sheet.shown_rows, x_label="ranks × threads")
        threads = [round(tick) for tick in axes.get_xticks()]
        axes.set_xticks(threads, [f"{cores // count}×{count}" for count in threads])
    reading = f"All ranks are on the left, and all threads on the right. {SPEEDUP.reading}"
    return sheet.finish(title, reading, footnote(run, sheet.shown_rows, planned[planned.cores == cores]))


def _drawings(run: Run) -> Iterator[Drawing]:
    for experiment in run.experiments:
        planned = run.rows(experiment)
        rows = drawable(planned, _SETTING, SPEEDUP)
        splits, cores = max(
            ((part[_SETTING].nunique(), part.cores.max()) for _, part in rows.groupby("cores")), default=(0, 0)
        )
        if splits > 1:
            rows = rows[rows.cores == cores]
            heading = f"Speedup of {{}} for each split of {cores} cores"
            yield Drawing.of(run, planned, "splits", heading, rows, _draw, planned, rows, int(cores))


STUDY = Study(
    answer=_answer, tables=lambda results: {"splits": at_each_distance(results, _split_records)}, figures=_drawings
)
