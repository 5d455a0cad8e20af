"""What to do with p cores for RSA: the best use for latency and for throughput at each key size, and what CRT saves."""

from collections.abc import Iterator, Sequence

import pandas as pd

from montbench.analysis.frames import Row
from montbench.analysis.prose.phrases import flagged, within_a_sentence
from montbench.analysis.results import Results
from montbench.analysis.statistics.rank import Ranking, rank
from montbench.analysis.tables.summary import baseline_labels, is_blinded
from montbench.base.lists import grouped
from montbench.base.wording import TIE_IN_WORDS, counted
from montbench.spec.schema import Experiment
from montbench.studies import Study
from montbench.vocabulary.values import RSA_OPS
from montbench_plots.figures.captions import footnote
from montbench_plots.figures.lines import LATENCY, THROUGHPUT, Metric, draw_lines, drawable
from montbench_plots.figures.sheet import Drawing, Panel, Sheet
from montbench_plots.run import Run, good

_USES = {
    "product": "splitting each product",
    "halves": "running the halves side by side",
    "blocks": "giving each worker its own blocks",
}


def _variant(row: Row, without: str) -> str:
    return " ".join(label for key, label in row.labels.items() if key != without)


def _use(row: Row) -> str:
    return f"{_USES[row.point.settings.split]} ({', '.join(filter(None, [row.engine, _variant(row, 'split')]))})"


def _best_use(results: Results, contest: Ranking, goal: str) -> str:
    leader = contest.leader
    speedup = results.speedup(leader)
    if speedup and speedup.verdict == "slower":
        return f"The {goal} comes from one core alone."
    text = f"The {goal} comes from {_use(leader)}"
    if speedup:
        labels = " ".join(baseline_labels(results, leader).values())
        baseline = " with ".join(filter(None, [results.experiment_of(leader).baseline, labels]))
        text += f", at {speedup} the speed of {baseline}"
    is_disturbed = bool(speedup and speedup.is_disturbed)
    if contest.leads and contest.verdict == "tie":
        text += f", in a {TIE_IN_WORDS}, with {_use(contest.margin.over)}"
    elif contest.leads and contest.verdict == "inconclusive":
        text += f", though its lead over {_use(contest.margin.over)} is inconclusive"
    return flagged(text, is_disturbed=is_disturbed)


def _advice(results: Results, rows: Sequence[Row]) -> Iterator[str]:
    """A worker with blocks of its own finishes none of them sooner than one core would. So only the other splits
    race for latency, and all race for throughput."""
    cores = max(row.cores for row in rows)
    teams = [row for row in rows if row.team == cores]
    teams = [row for row in teams if row.point.settings.crt is not False] or teams
    for bits, field in grouped(teams, lambda row: row.bits).items():
        sharing = [row for row in field if row.point.blocks_at_once == 1]
        where = f"At {bits:,} bits on {counted(cores, 'core')}"
        sentences = [
            _best_use(results, contest, goal)
            for goal, entrants in (("least latency", sharing), ("most throughput", field))
            for contest in rank(results, results.table_with(entrants), "id", [])
        ]
        if len(field) > 1:
            yield f"{where}, {within_a_sentence(' '.join(sentences))}"


def _crt_gains(results: Results, rows: Sequence[Row]) -> Iterator[str]:
    gains: dict[str, list[str]] = {}
    for row in rows:
        if row.point.settings.crt and row.cores == 1 and "crt" in row.labels:
            saving = results.speed(row, over=results.counterpart(row, crt="crt=false"))
            if saving:
                who = " with ".join(filter(None, [row.engine, _variant(row, "crt")]))
                gain = flagged(f"{saving} at {row.bits:,} bits", is_disturbed=saving.is_disturbed)
                gains.setdefault(who, []).append(gain.removesuffix("."))
    for who, by_size in gains.items():
        yield f"CRT speeds {who} up by {', '.join(by_size)}."


def _findings(results: Results, experiment: Experiment) -> list[str] | None:
    """Returns None unless the experiment sweeps the split or CRT."""
    rows = [row for row in results.rows_in(results.of(experiment)) if row.source == "measured"]
    advice = list(_advice(results, rows)) if rows and "split" in experiment.swept_keys else []
    return [*advice, *_crt_gains(results, rows)] or None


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
    findings=_findings,
    caveats=_caveats,
    figures=lambda run: (drawing for experiment in run.experiments for drawing in _drawings_of(run, experiment)),
)
