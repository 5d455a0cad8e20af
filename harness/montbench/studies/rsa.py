"""What to do with p cores for RSA: the best use for latency and for throughput at each key size, and what CRT saves."""

from collections.abc import Iterator

import pandas as pd

from montbench.analysis.frames import Row
from montbench.analysis.prose.answer import Tables
from montbench.analysis.prose.phrases import flagged, for_a_reader, other_settings, remarks, who_wins, within_a_sentence
from montbench.analysis.prose.questions import race
from montbench.analysis.results import Results
from montbench.analysis.statistics.rank import peaks
from montbench.analysis.tables.summary import is_blinded
from montbench.base.wording import counted, evenly, listed, with_settings
from montbench.spec.schema import Experiment
from montbench.studies import Study
from montbench.vocabulary.conclusions import Answer
from montbench.vocabulary.values import RSA_OPS, WORK
from montbench_plots.figures.captions import footnote
from montbench_plots.figures.lines import LATENCY, THROUGHPUT, Metric, draw_lines, drawable
from montbench_plots.figures.sheet import Drawing, Panel, Sheet
from montbench_plots.run import Run, good

_USES = {
    "product": "a share of each product",
    "halves": "one CRT half for each core",
    "blocks": "a block for each core",
}
_MOST_SIZES = 6


def _use(row: Row) -> str:
    return _USES[row.point.settings.split]


def _entrants_by_goal(results: Results, experiment: Experiment) -> dict[str, pd.DataFrame]:
    """Returns the teams on the most cores. A worker with blocks of its own finishes none of them sooner than one core
    would. So only the other splits race for latency, and all race for throughput."""
    rows = [row for row in results.rows_in(results.of(experiment)) if row.source == "measured"]
    cores = max((row.cores for row in rows), default=1)
    if "split" not in experiment.swept_keys or cores == 1:
        return {}
    teams = [row for row in rows if row.team == cores]
    teams = [row for row in teams if row.point.settings.crt is not False] or teams
    sharing = [row for row in teams if row.point.blocks_at_once == 1]
    return {"latency": results.table_with(sharing), "throughput": results.table_with(teams)}


def _advice(results: Results, experiment: Experiment, in_full: bool) -> Iterator[str]:
    for goal, points in _entrants_by_goal(results, experiment).items():
        outcomes = who_wins(race(results, points, "split"), _use, set(points.bits), in_full)
        if outcomes:
            yield f"For {goal} on {counted(points.cores.max(), 'core')}, {within_a_sentence(' '.join(outcomes))}"


def _best_uses(results: Results, goal: str, points: pd.DataFrame) -> Iterator[dict[str, str]]:
    for row, speedup, _, _ in evenly(peaks(results, points, ["bits"]), _MOST_SIZES):
        yield {
            "goal": goal,
            "bits": f"{row.bits:,}",
            "best use": "one core alone" if speedup.verdict == "slower" else _use(row),
            "fastest team": with_settings(results.titles().of(row.engine), other_settings(row, "split")),
            "its speedup": ", ".join([str(speedup), *remarks(speedup)]),
        }


def _crt_gains(results: Results, experiment: Experiment) -> Iterator[str]:
    gains: dict[str, list[str]] = {}
    for row in results.rows_in(results.of(experiment)):
        if row.point.settings.crt and row.cores == 1 and "crt" in row.labels and row.source == "measured":
            saving = results.speed(row, over=results.counterpart(row, crt="crt=false"))
            if saving:
                who = with_settings(row.engine, other_settings(row, "crt"))
                gain = flagged(f"{saving} at {row.bits:,} bits", is_disturbed=saving.is_disturbed)
                gains.setdefault(who, []).append(gain.removesuffix("."))
    for who, by_size in gains.items():
        yield f"CRT speeds {who} up by {listed(by_size)}."


def _findings(results: Results, experiment: Experiment) -> list[str] | None:
    """Returns None unless the experiment sweeps the split or CRT."""
    return [*_advice(results, experiment, in_full=True), *_crt_gains(results, experiment)] or None


def _answer(results: Results, _: Tables) -> Answer | None:
    """It is for the first experiment, if that sweeps the split."""
    experiments = results.run.spec.experiment
    first, titles = experiments[0], results.titles(experiments[0].baseline)
    by_goal = _entrants_by_goal(results, first)
    table = [cells for goal, points in by_goal.items() for cells in _best_uses(results, goal, points)]
    if not table:
        return None
    on_crt = [sentence for experiment in experiments for sentence in _crt_gains(results, experiment)]
    sentences = [*_advice(results, first, in_full=False), *on_crt[:1]]
    cores = counted(by_goal["throughput"].cores.max(), "core")
    return Answer(
        sentences=[for_a_reader(sentence, titles) for sentence in sentences],
        table_title=f"The best use of {cores} for {WORK[first.op]}. Speedup is over {titles.in_words(first.baseline)}",
        table=table,
        experiment=first.name,
    )


def _hardening(all_are_blinded: bool) -> str:
    if all_are_blinded:
        return "Every private operation is blinded. OpenSSL's also pays for constant time, and the others do not."
    return "OpenSSL's private operation pays for blinding and constant time, and the others in this run do not."


def _caveats(results: Results) -> Iterator[str]:
    private = [row for row in results.rows if is_blinded(row) is not None and row.is_good]
    if any(row.engine == "peer:openssl" for row in private):
        yield _hardening(all(map(is_blinded, private)))


def _draw(run: Run, planned: pd.DataFrame, rows: pd.DataFrame, metric: Metric, title: str) -> Sheet:
    sheet = Sheet(run, [Panel("", set(), rows)])
    draw_lines(sheet, sheet.panels[0][0], rows, "bits", metric, rows, x_label="key size (bits)")
    note = footnote(run, rows, planned)
    if ((rows.engine == "peer:openssl") & (rows.op == "rsa-private")).any():
        note += " " + _hardening(bool(rows.blinded.all()))
    return sheet.finish(title, metric.reading, note)


def _drawings_of(run: Run, experiment: str) -> Iterator[Drawing]:
    planned = run.rows(experiment)
    if planned.op.iloc[0] not in RSA_OPS or planned.instructions.notna().any():
        return
    cores = max(good(planned).cores, default=1)
    shown = planned[~planned.parallel | (planned.cores == cores)]
    for metric in (LATENCY, THROUGHPUT):
        rows = drawable(shown, "bits", metric)
        heading = f"{metric.column.title()} of {{}} on {counted(cores, 'core')}"
        yield Drawing.of(run, planned, metric.column, heading, rows, _draw, planned, rows, metric)


STUDY = Study(
    answer=_answer,
    findings=_findings,
    caveats=_caveats,
    figures=lambda run: (drawing for experiment in run.experiments for drawing in _drawings_of(run, experiment)),
)
