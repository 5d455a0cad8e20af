"""An experiment's findings, and the run's answer, which is the brief form of its first experiment's."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import pandas as pd

from montbench.analysis.prose import answer_table, details, questions
from montbench.analysis.prose.limits import what_limits_it
from montbench.analysis.prose.phrases import for_a_reader
from montbench.analysis.prose.questions import Entrants, entrants_of
from montbench.analysis.results import Results
from montbench.base.lists import grouped
from montbench.base.quoting import file_name
from montbench.base.wording import evenly
from montbench.spec.schema import Experiment
from montbench.vocabulary.conclusions import Answer, Section
from montbench.vocabulary.settings import name_of
from montbench.vocabulary.values import WORK

Tables = Mapping[str, pd.DataFrame]
MOST_FINDINGS, _MOST_WORDS = 5, 120
_MOST_WEAK_ROWS, _MOST_ON_SETTINGS = 8, 3


class _Finding(NamedTuple):
    question: str
    sentences: list[str]
    figure: str


def _five_questions(results: Results, entrants: Entrants, tables: Tables, in_full: bool) -> list[_Finding]:
    """Leaves out those that the experiment cannot answer."""
    if not entrants.sizes:
        return []
    name, has_teams = file_name(entrants.experiment.name), not entrants.teams.empty
    findings = [
        _Finding(
            "Does sharing pay?" if has_teams else "Does it beat the baseline?",
            questions.does_it_pay(results, entrants, in_full),
            "headline",
        ),
        _Finding("OpenMP or MPI?", questions.which_runtime(results, entrants, in_full), f"{name}-factors"),
        _Finding(
            "Which scheme?" if has_teams else "Which engine?",
            questions.which_scheme(results, entrants, in_full),
            f"{name}-speedup",
        ),
        _Finding(
            "What limits it?",
            what_limits_it(results, entrants, tables["efficiency"], in_full),
            f"{name}-losses" if entrants.experiment.profile else f"{name}-efficiency",
        ),
        _Finding(
            "What would a better algorithm do?", questions.better_algorithm(results, entrants, in_full), f"{name}-time"
        ),
    ]
    return [finding for finding in findings if finding.sentences]


def _without_repeats(results: Results, entrants: Entrants) -> Entrants:
    """Leaves out the engines whose work an earlier experiment has, and so has spoken of."""
    first_id = min(results.points.index[results.points.experiment == entrants.experiment.name])
    earlier = {row.point.work for row in results.rows[:first_id] if row.is_good}
    everyone = results.rows_in(pd.concat([entrants.teams, entrants.others]))
    new = {row.engine for row in everyone if row.point.work not in earlier}
    teams, others = (points[points.engine.isin(new)] for points in (entrants.teams, entrants.others))
    return Entrants(entrants.experiment, teams, others)


def _on_each_engine(results: Results, entrants: Entrants) -> Iterator[str]:
    everyone = results.rows_in(pd.concat([entrants.teams, entrants.others]))
    for engine, rows in grouped(everyone, lambda row: row.engine).items():
        points = results.table_with(rows)
        yield " ".join(questions.gains(results, points, engine, entrants.experiment.baseline, in_full=True))


def findings_of(results: Results, experiment: Experiment, tables: Tables) -> list[str]:
    if experiment.is_weak:
        return list(details.on_weak_scaling(results, experiment))
    if experiment.check_extrapolation:
        return list(details.on_extrapolation(results, experiment))
    entrants = entrants_of(results, experiment)
    new = _without_repeats(results, entrants)
    paragraphs = [
        questions.which_runtime(results, entrants, in_full=True),
        questions.pair_of_2011(results, new),
        questions.which_scheme(results, new, in_full=True),
        what_limits_it(results, new, tables["efficiency"], in_full=True),
    ]
    findings = [*_on_each_engine(results, new), *(" ".join(sentences) for sentences in paragraphs if sentences)]
    sources = sorted({*entrants.teams.source, *entrants.others.source} - {"measured"})
    if findings and sources:
        findings.append(f"All this rests on {' and '.join(sources)} times.")
    return findings


def _weak_answer(results: Results, experiment: Experiment) -> Answer | None:
    """Its table is for the largest first size."""
    grown = details.grown_points(results, experiment)
    if not grown:
        return None
    bits, titles = max(origin.bits for _, origin, _ in grown), results.titles(experiment.baseline)
    rows: dict[int, dict[str, str]] = {}
    for row, origin, efficiency in grown:
        if origin.bits == bits:
            heading = ", ".join(filter(None, [results.titles().with_names(row.engine), row.variant]))
            cell = details.as_share(efficiency) + (", disturbed" if efficiency.is_disturbed else "")
            rows.setdefault(row.cores, {"cores": f"{row.cores:,}", "bits": f"{row.bits:,}"})[heading] = cell
    empty = {heading: "" for cells in rows.values() for heading in cells}
    sentences = list(details.on_weak_scaling(results, experiment))[: MOST_FINDINGS - 1]
    sentences.append("The work per core stays the same, so a weak efficiency of 1 is perfect: it takes no longer.")
    sources = " and ".join(sorted({row.source for row, _, _ in grown}))
    return Answer(
        sentences=[for_a_reader(sentence, titles) for sentence in sentences],
        table_title=f"Weak efficiency of {WORK['mul']}, from {bits:,} bits on 1 core ({sources}), with 95% intervals",
        table=[empty | rows[cores] for cores in evenly(sorted(rows), _MOST_WEAK_ROWS)],
        experiment=experiment.name,
    )


def _words(sentences: list[str]) -> int:
    return len(" ".join(sentences).split())


def answer_from_findings(by_experiment: list[list[str]]) -> list[str]:
    """Each experiment gives its first finding. Others join them while there is room."""
    chosen = [findings[0] for findings in by_experiment if findings]
    every = [finding for findings in by_experiment for finding in findings]
    for finding in every:
        if finding not in chosen and len(chosen) < MOST_FINDINGS and _words([*chosen, finding]) <= _MOST_WORDS:
            chosen.append(finding)
    return [finding for finding in every if finding in chosen]


def _within_limits(findings: list[list[str]]) -> list[str]:
    """While there are too many words, the longest finding loses its last sentence. Its first is its conclusion."""
    findings = findings[:MOST_FINDINGS]
    while sum(map(_words, findings)) > _MOST_WORDS:
        reducible = [sentences for sentences in findings if len(sentences) > 1]
        if reducible:
            max(reducible, key=_words).pop()
        else:
            findings.pop()
    return [" ".join(sentences) for sentences in findings]


def usual_answer(results: Results, experiment: Experiment, tables: Tables) -> Answer | None:
    """Returns None if the experiment compares nothing."""
    if experiment.is_weak:
        return _weak_answer(results, experiment)
    entrants, titles = entrants_of(results, experiment), results.titles(experiment.baseline)

    def paragraph(sentences: list[str]) -> str:
        return " ".join(for_a_reader(sentence, titles) for sentence in sentences)

    brief, full = (_five_questions(results, entrants, tables, in_full) for in_full in (False, True))
    findings = [finding.sentences for finding in brief]
    on_settings = details.on_settings(results, experiment, in_full=False)
    if on_settings:
        findings.append(on_settings[:1])
    if not findings:
        return None
    readable = [[for_a_reader(sentence, titles) for sentence in sentences] for sentences in findings]
    answer = Answer(sentences=_within_limits(readable), experiment=experiment.name)
    if brief:
        best = answer_table.best_points(results, entrants)
        answer.brief_table = answer_table.brief_table(results, entrants, best)
        answer.table_title = f"{answer.brief_table.caption}, with 95% intervals"
        answer.table = list(answer_table.full_rows(results, best))
        answer.headline = paragraph(brief[0].sentences[:1]).removesuffix(".")
        answer.sections = [Section(question=q, paragraph=paragraph(text), figure=figure) for q, text, figure in full]
        on_settings = details.on_settings(results, experiment, in_full=True)[:_MOST_ON_SETTINGS]
        if on_settings:
            figure = f"{file_name(experiment.name)}-ratio-{name_of(experiment.swept_keys[0]).removesuffix('_ns')}"
            answer.sections.append(Section(question="Which setting?", paragraph=paragraph(on_settings), figure=figure))
        drawn = entrants.others if entrants.teams.empty else entrants.teams
        variants = {(peak.row.engine, peak.row.bits, peak.row.variant) for peak in best}
        points = results.of(experiment)
        points = points[points.engine.isin(set(drawn.engine))] if drawn.cores.nunique() > 1 else drawn
        answer.points = [row.id for row in results.rows_in(points) if (row.engine, row.bits, row.variant) in variants]
    return answer
