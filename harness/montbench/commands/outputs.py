"""Writes all that is derived from the launches: summary.csv, launches.csv, tables/*.csv and findings.json."""

import contextlib
import itertools
import json
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from montbench.analysis.answer import usual_answer
from montbench.analysis.contests import contest_rows, crossover_rows
from montbench.analysis.efficiency import efficiency_findings, efficiency_rows
from montbench.analysis.factors import factor_rows
from montbench.analysis.launches import LaunchRow, launch_rows
from montbench.analysis.methods import calm_in_words, caveats, methods
from montbench.analysis.modelled import Predictor, model_findings, modelled_rows, parameter_rows
from montbench.analysis.peaks import peak_rows
from montbench.analysis.precision import ending
from montbench.analysis.profiles import profile_rows
from montbench.analysis.provenance import facts_to_show
from montbench.analysis.results import Results, rows_at_each_distance
from montbench.analysis.rows import RatioRow, Row, as_csv
from montbench.analysis.sentences import at_each_distance, findings
from montbench.analysis.simulated import simulation_findings, simulation_rows
from montbench.analysis.summary import SummaryRow, distance_rows, summary_row
from montbench.analysis.swept import lineups, setting_findings, setting_rows
from montbench.analysis.tables import LAYOUTS, summary_tables, table_of
from montbench.analysis.targets import target_rows
from montbench.analysis.timeline import timeline_rows
from montbench.analysis.weak import weak_answer, weak_findings
from montbench.base.resources import PUBLISHED
from montbench.spec.schema import Experiment
from montbench.store.folder import RunFolder, StoredRun
from montbench.studies import Study, studies_of
from montbench.vocabulary.conclusions import Answer, Conclusions, Table

_MOST_SENTENCES = 6
_MOST_ON_SETTINGS = 2


@dataclass(frozen=True)
class Analysis:
    summary: list[SummaryRow]
    tables: dict[str, Sequence[Row]]
    conclusions: Conclusions


def _tables(predictor: Predictor, studies: Sequence[Study]) -> dict[str, Sequence[Row]]:
    results, experiments = predictor.results, predictor.results.run.spec.experiment

    def by_distance(rows_of: Callable[[Results, Experiment], Iterable[RatioRow]]) -> list[RatioRow]:
        return rows_at_each_distance(results, lambda view: (row for e in experiments for row in rows_of(view, e)))

    return {
        "best-cores": [row for e in experiments for row in peak_rows(results, e)],
        "efficiency": [row for e in experiments for row in efficiency_rows(results, e)],
        "timeline": list(timeline_rows(results)),
        "contests": by_distance(contest_rows),
        "crossovers": by_distance(crossover_rows),
        "factors": by_distance(factor_rows),
        "settings": by_distance(setting_rows),
        "distances": list(distance_rows(results)),
        "targets": [row for e in experiments for row in target_rows(results, e)],
        "profiles": list(profile_rows(results)),
        "parameters": list(parameter_rows(predictor.measured)),
        "simulation": [row for e in experiments for row in simulation_rows(predictor, e)],
        **{name: rows for study in studies for name, rows in study.tables(results).items()},
    }


def _findings(predictor: Predictor, experiment: Experiment, studies: Sequence[Study]) -> list[str]:
    results = predictor.results
    own = [study for study in studies if any(study.findings(view, experiment) is not None for view in results.views)]

    def say(view: Results) -> list[str]:
        if own:
            return own[0].findings(view, experiment) or []
        return [*weak_findings(view, experiment), *findings(view, experiment)]

    said = [*at_each_distance(results, say), *itertools.chain(*setting_findings(results, experiment))]
    if not said and not own:
        said = ["No two engines have good times to compare."]
    said += efficiency_findings(list(efficiency_rows(results, experiment)))
    return [*said, *simulation_findings(predictor, experiment), *model_findings(predictor, experiment)]


def _usual_answer(results: Results, experiment: Experiment) -> Answer | None:
    answer = (weak_answer if experiment.is_weak else usual_answer)(results, experiment)
    on_settings = [
        results.titles(experiment.baseline).in_words(said[0]) for said in setting_findings(results, experiment)
    ]
    if answer or on_settings:
        answer = answer or Answer(sentences=[], experiment=experiment.name)
        answer.sentences += on_settings[:_MOST_ON_SETTINGS]
    return answer


def _answer(results: Results, studies: Sequence[Study], said: dict[str, list[str]]) -> Answer:
    if own := next(filter(None, (study.answer(results) for study in studies)), None):
        return own
    experiments = results.run.spec.experiment
    study_speaks = any(study.findings(view, experiments[0]) for study in studies for view in results.views)
    if not study_speaks and (usual := next(filter(None, (_usual_answer(results, e) for e in experiments)), None)):
        return usual
    view = results.commonest_view
    own_findings = {e.name: [x for study in studies for x in study.findings(view, e) or ()] for e in experiments}
    shown = own_findings if any(own_findings.values()) else said
    sentences = [results.titles(e.baseline).in_words(x) for e in experiments for x in shown.get(e.name, ())]
    sentences = list(dict.fromkeys(sentences))[:_MOST_SENTENCES] + view.other_distances * (shown is not said)
    return Answer(sentences=sentences, experiment=experiments[0].name)


def analyse(results: Results) -> Analysis:
    spec, machine = results.run.spec, results.run.machine
    studies, predictor = studies_of(spec), Predictor(results)
    summary = [summary_row(results, result) for result in results]
    summary += [row for e in spec.experiment if e.model for row in modelled_rows(predictor, e)]
    tables = _tables(predictor, studies)
    columns = [LaunchRow.columns(), *(rows[0].columns() for rows in (summary, *tables.values()) if rows)]
    labels = [each for result in results for each in (results.labels(result), results.baseline_labels(result))]
    labels += [lineup.others for e in spec.experiment for lineup in lineups(e)]
    ended_by, how_it_ended = ending(results)
    said = {e.name: _findings(predictor, e, studies) for e in spec.experiment}
    baselines, answer = {e.baseline for e in spec.experiment}, _answer(results, studies, said)
    of_studies = {name: layout for study in studies for name, layout in study.shown.items()}
    shown = [Table(name="answer", caption=answer.table_title, rows=answer.table)]
    shown += (table_of(name, x, tables[name], results.titles()) for name, x in (of_studies | LAYOUTS).items())
    shown += summary_tables(summary, results.titles())
    conclusions = Conclusions(
        study=spec.study,
        machine=machine.label,
        machine_caveats=machine.figure_caveats(),
        baseline=baselines.pop() if len(baselines) == 1 else "",
        gmp=results.titles().gmp,
        own_engines=spec.own_engines,
        answer=answer,
        boundaries=results.binder.boundaries(),
        findings=said,
        caveats=[*caveats(results), *(caveat for study in studies for caveat in study.caveats(results))],
        ended_by=ended_by,
        measuring=list(filter(None, [how_it_ended, calm_in_words(results)])),
        methods=methods(results),
        provenance=facts_to_show(results.run),
        variants={" ".join(parts.values()): parts for parts in ({}, *labels)},
        text_columns=sorted({name for table in columns for name, is_text in table.items() if is_text}),
        tables={table.name: table for table in shown if table.rows},
        study_tables=list(of_studies),
    )
    return Analysis(summary, tables, conclusions)


def write_analysis(folder: RunFolder, run: StoredRun | None = None) -> Analysis:
    results = Results(run or folder.read())
    analysis = analyse(results)
    folder.write("summary.csv", as_csv(analysis.summary))
    folder.write("launches.csv", as_csv(list(launch_rows(results)), LaunchRow))
    for name, rows in analysis.tables.items():
        if rows:
            folder.write(f"tables/{name}.csv", as_csv(rows))
    for name in (name for study in studies_of(results.run.spec) for name in study.published):
        folder.write(f"tables/{name}", (PUBLISHED / name).read_text(encoding="utf-8"))
    folder.write("findings.json", json.dumps(analysis.conclusions.model_dump(by_alias=True), indent=1) + "\n")
    return analysis


@contextlib.contextmanager
def analysed_aside(run: StoredRun) -> Iterator[tuple[Path, Analysis]]:
    """A temporary folder with a run's derived files. Its own may be read-only, stale or someone else's."""
    with tempfile.TemporaryDirectory() as folder:
        yield Path(folder), write_analysis(RunFolder(Path(folder)), run)
