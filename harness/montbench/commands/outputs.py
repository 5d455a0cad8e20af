"""All that is derived from the launches: summary.csv, launches.csv, tables/*.csv and findings.json."""

import json
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import pandas as pd

from montbench.analysis.frames import table_of
from montbench.analysis.prose import details
from montbench.analysis.prose.answer import Tables, answer_from_findings, findings_of, usual_answer
from montbench.analysis.prose.caveats import caveats
from montbench.analysis.prose.layouts import LAYOUTS, shown, summary_tables
from montbench.analysis.prose.methods import methods
from montbench.analysis.prose.phrases import for_a_reader
from montbench.analysis.prose.provenance import facts_to_show
from montbench.analysis.results import Results
from montbench.analysis.tables.cells import as_csv, at_each_distance
from montbench.analysis.tables.contests import best_cores_table, contest_records, crossover_records, factor_records
from montbench.analysis.tables.launches import launches_table
from montbench.analysis.tables.modelled import Predictor, modelled_records, parameters_table, simulation_table
from montbench.analysis.tables.profiles import efficiency_table, profiles_table
from montbench.analysis.tables.settings import setting_records
from montbench.analysis.tables.summary import Summary, baseline_labels
from montbench.analysis.tables.targets import targets_table
from montbench.analysis.tables.timeline import timeline_table
from montbench.base.resources import PUBLISHED
from montbench.machine.caveats import scaling_caveats
from montbench.scheduling.rounds import ending
from montbench.spec.schema import Experiment
from montbench.store.folder import RunFolder, StoredRun
from montbench.studies import Study, studies_of
from montbench.vocabulary.conclusions import Answer, Conclusions, Table


class Analysis(NamedTuple):
    summary: pd.DataFrame
    launches: pd.DataFrame
    tables: dict[str, pd.DataFrame]
    conclusions: Conclusions


def _tables(results: Results, summary: Summary, predictor: Predictor) -> dict[str, pd.DataFrame]:
    return {
        "best-cores": best_cores_table(results),
        "efficiency": efficiency_table(results),
        "timeline": timeline_table(results),
        "contests": at_each_distance(results, contest_records),
        "crossovers": at_each_distance(results, crossover_records),
        "factors": at_each_distance(results, factor_records),
        "settings": at_each_distance(results, setting_records),
        "distances": summary.distances(),
        "targets": targets_table(results),
        "profiles": profiles_table(results),
        "parameters": parameters_table(predictor.measured),
        "simulation": simulation_table(predictor),
    }


def _findings(predictor: Predictor, experiment: Experiment, tables: Tables, of_study: list[str] | None) -> list[str]:
    results = predictor.results
    sentences = findings_of(results, experiment, tables) if of_study is None else list(of_study)
    sentences += details.on_settings(results, experiment, in_full=True)
    if not sentences and of_study is None:
        sentences.append("No two engines have good times to compare.")
    sentences += details.on_simulation(experiment, tables["simulation"])
    return [*sentences, *details.on_prediction(predictor, experiment)]


def _answer(
    results: Results, tables: Tables, studies: Sequence[Study], of_studies: Mapping[str, list[str] | None]
) -> Answer:
    """A study's own answer comes first, then its findings, and then the first usual answer."""
    experiments = results.run.spec.experiment
    for study in studies:
        answer = study.answer(results, tables)
        if answer:
            return answer
    if not of_studies[experiments[0].name]:
        for experiment in experiments:
            answer = usual_answer(results, experiment, tables)
            if answer:
                return answer
    by_experiment = [
        [for_a_reader(sentence, results.titles(experiment.baseline)) for sentence in of_studies[experiment.name] or []]
        for experiment in experiments
    ]
    sentences = answer_from_findings(by_experiment) or ["No two engines have good times to compare."]
    return Answer(sentences=sentences, experiment=experiments[0].name)


def _variants(results: Results) -> dict[str, dict[str, str]]:
    """Gives the parts of every name that a table may have for a variant."""
    labels: list[dict[str, str]] = [{}]
    for row in results.rows:
        labels += [row.labels, baseline_labels(results, row)]
        labels += [{key: label for key, label in row.labels.items() if key != setting} for setting in row.labels]
    return {" ".join(parts.values()): parts for parts in labels}


def analyse(results: Results) -> Analysis:
    spec, machine, titles = results.run.spec, results.run.machine, results.titles()
    studies, predictor, summarised = studies_of(spec), Predictor(results), Summary(results)
    summary = table_of([*summarised.records(), *modelled_records(predictor)])
    tables = _tables(results, summarised, predictor)
    for study in studies:
        tables |= study.tables(results)

    of_studies: dict[str, list[str] | None] = {}
    for experiment in spec.experiment:
        offers = (study.findings(results, experiment) for study in studies)
        of_studies[experiment.name] = next((sentences for sentences in offers if sentences is not None), None)
    answer = _answer(results, tables, studies, of_studies)
    study_layouts = {name: layout for study in studies for name, layout in study.shown.items()}
    texts = [Table(name="answer", caption=answer.table_title, rows=answer.table)]
    texts += [shown(name, layout, tables[name], titles) for name, layout in (study_layouts | LAYOUTS).items()]
    texts += summary_tables(summary, titles)
    baselines = {experiment.baseline for experiment in spec.experiment}
    ended_by, how_it_ended = ending(results)
    conclusions = Conclusions(
        study=spec.study,
        machine=machine.label,
        machine_caveats=scaling_caveats(machine),
        baseline=baselines.pop() if len(baselines) == 1 else "",
        gmp=titles.gmp,
        own_engines=spec.own_engines,
        answer=answer,
        boundaries=results.binder.boundaries(),
        findings={e.name: _findings(predictor, e, tables, of_studies[e.name]) for e in spec.experiment},
        caveats=[*caveats(results), *(caveat for study in studies for caveat in study.caveats(results))],
        ended_by=ended_by,
        ending=how_it_ended,
        methods=methods(results, summary),
        provenance=facts_to_show(results.run),
        variants=_variants(results),
        tables={table.name: table for table in texts if table.rows},
        study_tables=list(study_layouts),
    )
    return Analysis(summary, launches_table(results), tables, conclusions)


def write_analysis(folder: RunFolder, run: StoredRun | None = None) -> Analysis:
    run = run or folder.read()
    analysis = analyse(Results(run))
    folder.write("summary.csv", as_csv(analysis.summary))
    folder.write("launches.csv", as_csv(analysis.launches))
    for name, table in analysis.tables.items():
        if not table.empty:
            folder.write(f"tables/{name}.csv", as_csv(table))
    for study in studies_of(run.spec):
        for name in study.published:
            folder.write(f"tables/{name}", (PUBLISHED / name).read_text(encoding="utf-8"))
    folder.write("findings.json", json.dumps(analysis.conclusions.model_dump(by_alias=True), indent=1) + "\n")
    return analysis
