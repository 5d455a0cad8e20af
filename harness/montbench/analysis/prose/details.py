"""The findings that only some experiments have: on settings, weak scaling, extrapolation, the model and simulation."""

import statistics
from collections import Counter
from collections.abc import Iterator, Sequence

import pandas as pd

from montbench.analysis.frames import Row, rows_of
from montbench.analysis.prose.phrases import at_point, factor, flagged, other_settings
from montbench.analysis.results import Results
from montbench.analysis.statistics.rank import Ranking, groups
from montbench.analysis.statistics.ratio import Ratio
from montbench.analysis.tables.modelled import Predictor
from montbench.analysis.tables.settings import setting_contests
from montbench.analysis.tables.summary import cut_down
from montbench.base.lists import grouped
from montbench.base.wording import counted, listed, model_accuracy, with_settings
from montbench.spec.schema import Experiment
from montbench.vocabulary.settings import name_of

MODEL_JUDGED_FROM_BITS = 8192


def _stake(contest: Ranking) -> float:
    """Returns how much is surely lost by choosing the slowest value."""
    slowest = contest.leads[-1].ratio
    return (slowest.lo or 1) if slowest.verdict == "faster" else 1


def _on_setting(setting: str, contests: Sequence[Ranking], in_full: bool) -> str:
    starkest = max(contests, key=_stake)
    leader, (slowest, lead) = starkest.leader, starkest.leads[-1]
    if _stake(starkest) == 1:
        if all(lead.ratio.verdict == "tie" for contest in contests for lead in contest.leads):
            return f"For {leader.engine}, every value of {name_of(setting)} ties, within 5%."
        return f"For {leader.engine}, this run cannot tell whether {name_of(setting)} matters."
    where = with_settings(f"at {leader.bits:,} bits on {leader.point.cores_in_words}", other_settings(leader, setting))
    text = f"For {leader.engine}, {getattr(leader, setting)} is {factor(lead, in_full)} as fast as "
    sentences = [flagged(f"{text}{getattr(slowest, setting)} {where}", [leader.source], lead.is_disturbed)]
    if in_full and len(contests) > 1:
        outcomes = Counter(contest.outcome for contest in contests)
        verbs = {"tie": "the best two tie", "inconclusive": "this run cannot tell"}
        tally = [f"{verbs.get(outcome, f'{outcome} wins')} at {count:,}" for outcome, count in outcomes.most_common()]
        sentences.append(f"That is where it matters most. Of {counted(len(contests), 'point')}, {listed(tally)}.")
    if in_full and any(setting in cut_down(row) for contest in contests for row in contest.rows):
        sentences.append(f"Where the operand is too short for a {setting}, the largest that fits ran.")
    return " ".join(sentences)


def on_settings(results: Results, experiment: Experiment, in_full: bool) -> list[str]:
    """Gives a finding for each swept setting and engine. Those of teams come first, and then where most is at stake."""
    findings = []
    for setting in experiment.swept_keys:
        for contests in grouped(
            setting_contests(results, experiment, setting), lambda contest: contest.leader.engine
        ).values():
            weight = contests[0].leader.engine.is_parallel, max(map(_stake, contests))
            findings.append((weight, _on_setting(setting, contests, in_full)))
    return [text for _, text in sorted(findings, key=lambda finding: finding[0], reverse=True)]


def as_share(efficiency: Ratio) -> str:
    return str(efficiency).replace("×", "")


def grown_points(results: Results, experiment: Experiment) -> list[tuple[Row, Row, Ratio]]:
    """Gives each team's point under weak scaling, with its origin on one core and its weak efficiency."""
    grown = []
    for row in results.rows_in(results.of(experiment)):
        origin, efficiency = results.origin_of(row), results.weak_efficiency(row)
        if origin and efficiency and row.cores > 1:
            grown.append((row, origin, efficiency))
    return grown


def on_weak_scaling(results: Results, experiment: Experiment) -> Iterator[str]:
    """Gives a sentence for each engine and variant, on its most cores. The largest first size comes first."""
    by_origin = grouped(grown_points(results, experiment), lambda grown: grown[1].id)
    for series in sorted(by_origin.values(), key=lambda series: -series[0][1].bits):
        row, origin, efficiency = series[-1]
        text = f"{row.engine} has a weak efficiency of {as_share(efficiency)} {at_point(row)}"
        yield flagged(f"{text}, grown from {origin.bits:,} bits on one", [row.source], efficiency.is_disturbed)


def on_extrapolation(results: Results, experiment: Experiment) -> Iterator[str]:
    points = results.points
    good = results.rows_in(points[(points.experiment == experiment.name) & points.is_good])
    pairs = [rows for _, rows in groups(good, ["point"]) if len(rows) == 2]
    calm = list(filter(results.is_calm_pair, pairs))
    pairs = calm or pairs
    terms = [(row, (1 if row.source == "extrapolated" else -1) / len(pairs)) for pair in pairs for row in pair]
    ratio = results.ratio(terms) if terms else None
    if ratio:
        text = f"the time extrapolated from short exponents is {ratio} the time measured at full length"
        yield flagged(f"Over {counted(len(pairs), 'point')}, {text}", is_disturbed=ratio.is_disturbed)


def on_simulation(experiment: Experiment, simulation: pd.DataFrame) -> Iterator[str]:
    rows = [row for row in rows_of(simulation) if row.experiment == experiment.name]
    for column, other in (("over_measured", "measured times"), ("over_modelled", "model")):
        gaps = [abs(getattr(row, column) - 1) for row in rows if getattr(row, column)]
        if gaps:
            yield (
                f"Over {counted(len(gaps), 'point')}, the simulation differs from the {other} by a median of "
                f"{statistics.median(gaps):.0%}, and by at most {max(gaps):.0%}."
            )
    if rows and experiment.op != "mul":
        yield "Only a product is rehearsed on warm caches. So this simulation understates what wide teams gain."


def on_model_accuracy(predictor: Predictor, rows: Sequence[Row]) -> list[str]:
    """Judges it on several cores, at the sizes for which it is meant."""
    judged = [row for row in rows if row.bits >= MODEL_JUDGED_FROM_BITS and row.cores > 1 and row.source == "measured"]
    errors = [error for error in map(predictor.error, judged) if error is not None]
    return [model_accuracy(errors, f" from {MODEL_JUDGED_FROM_BITS:,} bits up")] if errors else []


def on_prediction(predictor: Predictor, experiment: Experiment) -> Iterator[str]:
    results = predictor.results
    points, unconfirmed = results.of(experiment), []
    if experiment.model:
        yield from on_model_accuracy(predictor, [row for row in results.rows if row.experiment == experiment.name])
        if max(experiment.cores, default=0) > results.binder.total:
            unconfirmed.append("the model")
    if (points.source == "simulated").any():
        unconfirmed.append("the simulation")
    if unconfirmed:
        cores = counted(results.binder.total, "core")
        yield f"Beyond this machine's {cores}, nothing measured confirms {' or '.join(unconfirmed)}."
