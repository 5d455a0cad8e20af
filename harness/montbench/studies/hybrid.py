"""Every split of the cores into ranks of threads, and the best one for each size."""

from collections.abc import Iterator

import pandas as pd

from montbench.analysis.contests import Contest, ranked
from montbench.analysis.results import Results, rows_at_each_distance
from montbench.analysis.rows import RatioRow
from montbench.analysis.sentences import who_wins
from montbench.analysis.stats import Estimate
from montbench.analysis.swept import Lineup, lineups
from montbench.base.lists import first_of_each, grouped
from montbench.base.quoting import file_name
from montbench.base.wording import counted, evenly, verdict_in_words
from montbench.spec.schema import Experiment
from montbench.studies import Study
from montbench.vocabulary.conclusions import Answer
from montbench.vocabulary.engines import Titles
from montbench.vocabulary.values import WORK
from montbench_plots.figures.captions import explanation, footnote
from montbench_plots.figures.lines import SPEEDUP, draw_lines, drawable
from montbench_plots.figures.scaling import relabelled
from montbench_plots.figures.sheet import Drawing, Sheet, by_size
from montbench_plots.run import Run

_SETTING = "threads_per_rank"
_MOST_SIZES = 6


def _name(cores: int, threads: int) -> str:
    return f"{counted(cores // threads, 'rank')} of {counted(threads, 'thread')}"


def _contests(results: Results, experiment: Experiment) -> Iterator[tuple[Lineup, list[Contest]]]:
    """By size, for each engine and core count that has two splits or more."""
    for lineup in (lineup for lineup in lineups(experiment) if lineup.setting == _SETTING):
        held = (
            ranked(results, {_name(cores, r.point.threads_per_rank): r for r in field.values()}, bits, cores)
            for field, bits, cores in lineup.fields(results, experiment)
        )
        yield from ((lineup, own) for own in grouped(filter(None, held), lambda each: each.cores).values())


class SplitRow(RatioRow):
    """The split with the shortest median time. Its `variant` has only the other swept settings."""

    ranks: int
    threads_per_rank: int
    speedup: Estimate | None
    runner_up: str
    margin: Estimate
    verdict: str
    tie: bool


def _rows(results: Results, lineup: Lineup, held: list[Contest]) -> Iterator[SplitRow]:
    for found in held:
        threads = found.leader.point.threads_per_rank
        yield SplitRow(
            **results.identity(found.leader, variant=lineup.variant),
            ranks=found.cores // threads,
            threads_per_rank=threads,
            speedup=results.speedup(found.leader),
            runner_up=_name(found.cores, found.runner_up.point.threads_per_rank),
            margin=found.margin,
            verdict=found.verdict,
            tie=found.verdict == "tie",
            **found.setting,
        )


def split_rows(results: Results) -> list[SplitRow]:
    experiments = results.run.spec.experiment
    return rows_at_each_distance(
        results, lambda view: (row for e in experiments for each in _contests(view, e) for row in _rows(view, *each))
    )


def _best_in_words(experiment: Experiment, lineup: Lineup, held: list[Contest]) -> Iterator[str]:
    who, cores = " with ".join(filter(None, [Titles().of(lineup.engine), lineup.variant])), held[0].cores
    grid = experiment.sizes_and_cores([cores])
    return who_wins(f"For {who} on {counted(cores, 'core')}", {"": held}, grid, "the split into {}".format)


def _answer(results: Results) -> Answer | None:
    """For the first experiment, on the core count that has the most splits."""
    experiment, results = results.run.spec.experiment[0], results.commonest_view
    if not (found := list(_contests(results, experiment))):
        return None
    splits, cores = max((len(each.entrants), each.cores) for _, held in found for each in held)
    first = first_of_each((each for each in found if each[1][0].cores == cores), lambda each: each[0].engine)
    sentences = [said for each in first for said in _best_in_words(experiment, *each)] + results.other_distances
    if not any(1 < r.point.threads_per_rank < r.point.cores and r.times for r in results.of(experiment)):
        sentences.append("No mixed split was timed. Two ranks of two threads need four cores.")
    table = [
        {
            "engine": row.engine,
            "bits": f"{row.bits:,}",
            "fastest split": _name(cores, row.threads_per_rank),
            "its speedup": str(row.speedup or ""),
            "lead over the next": str(row.margin),
            "verdict": verdict_in_words(row.verdict, row.conditions),
        }
        for each in first
        for row in evenly(list(_rows(results, *each)), _MOST_SIZES)
    ]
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
        axes.set_xticks(threads, [f"{cores // each}×{each}" for each in threads])
    said = f"All ranks are on the left, and all threads on the right. {explanation(sheet, _SETTING, SPEEDUP)}"
    return sheet.finish(title, said, footnote(run, sheet.shown_rows, planned[planned.cores == cores]))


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


STUDY = Study(answer=_answer, tables=lambda results: {"splits": split_rows(results)}, figures=_drawings)
