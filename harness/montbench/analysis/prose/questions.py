"""The five questions that an experiment answers. Each answer leads with its conclusion.

1. Does sharing pay, from which size, and on how many cores?
2. OpenMP or MPI, and is it the messages or the processes?
3. Which scheme?
4. What limits it? That one is in limits.py.
5. What would a better algorithm do?

The brief form is for the terminal. The full one, for the report, has the intervals and more detail.
"""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

import pandas as pd

from montbench.analysis.prose.phrases import at_sizes, factor, sure_lead, who_wins, within_a_sentence
from montbench.analysis.results import Results
from montbench.analysis.statistics.rank import Peak, Ranking, contests, peaks, rank
from montbench.analysis.statistics.ratio import TIE
from montbench.analysis.tables.contests import SQUARE, crossover
from montbench.base.wording import counted
from montbench.spec.schema import Experiment

RUNTIME_NAMES = {"omp": "OpenMP", "mpi": "MPI", "smpi": "simulated MPI", "hybrid": "MPI with threads"}


class Entrants(NamedTuple):
    """An experiment's points that have a speedup, by their part in its answer."""

    experiment: Experiment
    teams: pd.DataFrame
    """These are the schemes that share the baseline's arithmetic, on several cores."""
    others: pd.DataFrame
    """These are all other engines, such as GMP or a fast transform."""

    @property
    def sizes(self) -> list[int]:
        return sorted({*self.teams.bits, *self.others.bits})


def entrants_of(results: Results, experiment: Experiment) -> Entrants:
    rows = [row for row in results.rows_in(results.of(experiment)) if row.baseline != row.id and results.speedup(row)]
    rows = [row for row in rows if row.source != "simulated"] or rows
    shared = [row for row in rows if row.cores > 1]
    teams = [row for row in shared if row.engine.alg.growth] or shared
    engines = {row.engine for row in teams}
    others = [row for row in rows if row.engine not in engines]
    return Entrants(experiment, results.table_with(teams), results.table_with(others))


def best_by(results: Results, points: pd.DataFrame, column: str) -> pd.DataFrame:
    """Keeps the fastest point at each size for each value of the column, whatever its cores and settings."""
    return results.table_with(ranking.leader for ranking in rank(results, points, "id", ["bits", column]))


def most_often_best(results: Results, points: pd.DataFrame, column: str) -> pd.DataFrame:
    """Keeps the points whose value in the column leads at the most sizes."""
    leaders = Counter(getattr(ranking.leader, column) for ranking in rank(results, points, "id", ["bits"]))
    return points.loc[points[column].isin([leaders.most_common(1)[0][0]])]


def race(results: Results, points: pd.DataFrame, column: str) -> list[Ranking]:
    """Holds a contest at each size. One in which every team loses to one core is of no use, and is dropped."""
    by_size = contests(results, best_by(results, points, column), column, ["bits"])
    speedups = [results.speedup(contest.leader) for contest in by_size]
    return [
        contest
        for contest, speedup in zip(by_size, speedups, strict=True)
        if contest.leader.cores == 1 or (speedup and speedup.verdict != "slower")
    ]


# 1. Does it pay?


def _verdicts(results: Results, points: pd.DataFrame, best: dict[int, Peak]) -> dict[int, str]:
    """A size pays if it does on any number of cores. A disturbed one that shows nothing is passed over."""
    verdicts = {}
    for bits, peak in best.items():
        speedups = [results.speedup(row) for row in results.rows_in(points[points.bits == bits])]
        on_any_cores = {speedup.verdict for speedup in speedups if speedup}
        if "faster" in on_any_cores:
            verdicts[bits] = "faster"
        elif "inconclusive" not in on_any_cores:
            verdicts[bits] = "slower"
        elif not peak.speedup.is_disturbed:
            verdicts[bits] = "inconclusive"
    return verdicts


def _gain(peak: Peak, names_cores: bool, in_full: bool) -> str:
    cores = f" on {peak.row.point.cores_in_words}" if names_cores else ""
    return f"{factor(peak.speedup, in_full)}{cores} at {peak.row.bits:,} bits"


def _doubt(peak: Peak) -> str:
    if peak.speedup.is_disturbed:
        return "the cores were disturbed"
    return "its interval is too wide" if peak.speedup.lo else "it has too few launches"


def _start_of_gain(sizes: Collection[int], wins: list[int], crossing: int | None) -> tuple[int, str]:
    """Returns the size from which the points win, and the words for where they do."""
    if crossing and crossing < max(sizes) and len(wins) < len(sizes):
        return crossing, f"from {crossing:,} bits"
    return min(wins), at_sizes(wins, sizes)


def _further_detail(top: Peak, no_gain: int | None, start: int) -> Iterator[str]:
    if no_gain and no_gain < start:
        yield f"At {no_gain:,} bits it surely gains nothing."
    if top.is_rising:
        yield "More cores might gain more."
    elif top.enough.cores < top.row.cores:
        yield f"There, {top.enough.point.cores_in_words} come within 5% of that."


def gains(results: Results, points: pd.DataFrame, subject: str, rival: str, in_full: bool) -> list[str]:
    """Says from which size these points beat their baseline, and by how much. Without a rival, the subject "pays"."""
    by_value = sorted(peaks(results, points, ["bits", "engine"]), key=lambda peak: peak.speedup.value)
    best = {peak.row.bits: peak for peak in by_value}  # the highest at each size, as the answer's table has them
    verdicts = _verdicts(results, points, best)
    wins = [best[bits] for bits in sorted(verdicts) if verdicts[bits] == "faster"]
    beats, beat = (f"beats {rival}", f"beat {rival}") if rival else ("pays", "pay")

    def gain(peak: Peak) -> str:
        return _gain(peak, points.cores.nunique() > 1, in_full)

    if not wins:
        top = max(best.values(), key=lambda peak: (peak.speedup.value, peak.row.bits))
        if all(verdicts.get(bits) == "slower" for bits in best):
            where = at_sizes(best, best).replace("every", "any")
            return [f"{subject} does not {beat} {where}.", f"The best is {gain(top)}."]
        doubt = f"The best is {gain(top)}, but {_doubt(top)}."
        return [f"This run cannot tell whether {within_a_sentence(subject)} {beats}.", doubt]

    highest = max(peak.speedup.value for peak in wins)
    top = [peak for peak in wins if peak.speedup.value * TIE >= highest][-1]  # the largest size that ties with it
    no_gain, crossing = crossover(verdicts)
    start, where = _start_of_gain(best, [peak.row.bits for peak in wins], crossing)
    span = gain(best[start])
    size_before = max((bits for bits in best if bits < start), default=None)
    if size_before and size_before not in verdicts:
        where += f", and perhaps at {size_before:,}, where the cores were disturbed"
    elif f"{start:,} bits" in where:
        span = span.replace(f"at {start:,} bits", "there")
    if best[start] is not top:
        span += f", and {gain(top)}"
    elif len(wins) > 1:  # the highest alone would flatter
        span += f", and {gain(wins[-1])}"
    sentences = [f"{subject} {beats} {where}.", f"The speedup is {span}."]
    if in_full:
        sentences += _further_detail(top, no_gain, start)
    return sentences


def does_it_pay(results: Results, entrants: Entrants, in_full: bool) -> list[str]:
    """A user's own engine is the subject, if there is one."""
    everyone = pd.concat([entrants.teams, entrants.others])
    users = results.table_with(row for row in results.rows_in(everyone) if row.engine.is_own)
    if users.empty and not entrants.teams.empty:
        counts = set(entrants.teams.cores)
        subject = "Sharing"
        if len(counts) == 1:
            subject = "A second core" if counts == {2} else f"Sharing among {counted(counts.pop(), 'core')}"
        return gains(results, entrants.teams, subject, "", in_full)
    points = most_often_best(results, entrants.others if users.empty else users, "engine")
    return gains(results, points, points.engine.iloc[0], entrants.experiment.baseline, in_full)


# 2. OpenMP or MPI?


def _runtime_race(results: Results, points: pd.DataFrame, through_window: bool) -> list[Ranking]:
    """Threads cannot leave their node, so the ranks that race them do not either."""
    rows = [
        row
        for row in results.rows_in(points)
        if row.runtime == "omp" or (row.runtime == "mpi" and row.point.has_window == through_window)
        if row.cores <= results.binder.per_node
    ]
    return race(results, results.table_with(rows), "runtime")


def _cause(by_messages: Ranking, by_window: Ranking, in_full: bool) -> str:
    """Messages are the main cause if shared memory takes away over half of OpenMP's lead. Returns nothing if the
    interval leaves that open."""
    lead, left = by_messages.margin.ratio, by_window.margin.ratio
    half_of_lead, there = 1 + (lead.value - 1) / 2, f"at {by_window.leader.bits:,} bits"
    if by_window.outcome == "tie":
        return f"Messages are the cause: through shared memory, MPI ties {there}."
    if by_window.outcome == "mpi":
        return f"Messages are the cause: through shared memory, MPI wins {there}."
    if by_window.outcome == "omp":
        verb = "are" if left.value < half_of_lead else "are not"
        return f"Messages {verb} the main cause: through shared memory, the lead {there} is {factor(left, in_full)}."
    if left.hi and left.hi < half_of_lead:
        return f"Messages are the main cause: through shared memory, the gap {there} is under {left.hi + 0.005:.2f}×."
    return ""


def _is_it_messages(results: Results, by_messages: Sequence[Ranking], in_full: bool) -> list[str]:
    """Searches every experiment for the same work through a window, at the size where OpenMP's lead is largest."""
    won_by_threads = [contest for contest in by_messages if contest.outcome == "omp"]
    for contest in sorted(won_by_threads, key=sure_lead, reverse=True):
        leader = contest.leader
        for experiment in results.run.spec.experiment:
            teams = entrants_of(results, experiment).teams
            alike = teams[(teams.op == leader.op) & (teams.scheme == leader.scheme) & (teams.bits == leader.bits)]
            for by_window in _runtime_race(results, alike, through_window=True):
                cause = _cause(contest, by_window, in_full)
                if cause:
                    return [cause]
    return []


def pair_of_2011(results: Results, entrants: Entrants) -> list[str]:
    teams = entrants.teams
    if not set(SQUARE) <= set(teams.engine):
        return []
    by_size = race(results, teams[teams.engine.isin([SQUARE[0], SQUARE[-1]])], "engine")
    if not by_size:
        return []
    outcomes = who_wins(by_size, lambda row: row.engine, entrants.sizes, in_full=True)
    return ["The dissertation of 2011 changed the scheme and the runtime together.", *outcomes]


def which_runtime(results: Results, entrants: Entrants, in_full: bool) -> list[str]:
    """Compares the two with the best of the schemes that ran on both."""
    teams, sizes = entrants.teams, entrants.sizes
    on_threads, on_ranks = (set(teams.scheme[teams.runtime == runtime]) for runtime in ("omp", "mpi"))
    if not on_threads or not on_ranks:
        return []
    if not on_threads & on_ranks:
        sentences = who_wins(race(results, teams, "engine"), lambda row: row.engine, sizes, in_full)
        return sentences and [*sentences, "They differ in scheme as well as in runtime, so either may be the cause."]
    points = most_often_best(results, teams[teams.scheme.isin(on_threads & on_ranks)], "scheme")
    by_messages = _runtime_race(results, points, through_window=False)
    by_size = by_messages or _runtime_race(results, points, through_window=True)
    sentences = who_wins(by_size, lambda row: RUNTIME_NAMES[row.runtime], sizes, in_full)
    sentences += _is_it_messages(results, by_messages, in_full)
    if sentences and in_full:
        ranks = "pass messages" if by_messages else "share a window"
        sentences.append(f"Both run {points.scheme.iloc[0]} here, and MPI's ranks {ranks}.")
    return sentences


# 3. Which scheme?


def which_scheme(results: Results, entrants: Entrants, in_full: bool) -> list[str]:
    """Compares them on one runtime at a time, beginning with the one that has the most. Without teams, it compares the
    other engines."""
    teams, sizes = entrants.teams, entrants.sizes
    if teams.empty:
        return who_wins(race(results, entrants.others, "engine"), lambda row: row.engine, sizes, in_full)
    by_runtime = [points for _, points in teams.groupby("runtime", sort=False)]
    sentences: list[str] = []
    for points in sorted(by_runtime, key=lambda points: -points.scheme.nunique()):
        outcomes = who_wins(race(results, points, "scheme"), lambda row: row.scheme, sizes, in_full)
        if outcomes and len(by_runtime) > 1:
            outcomes[0] = f"On {RUNTIME_NAMES[points.runtime.iloc[0]]}, {within_a_sentence(outcomes[0])}"
        if in_full or not sentences:
            sentences += outcomes
    return sentences


# 5. What would a better algorithm do?


def better_algorithm(results: Results, entrants: Entrants, in_full: bool) -> list[str]:
    """Sets the fastest of the engines whose work does not grow with the square against the best team, at the largest
    size."""
    teams, others = entrants.teams, entrants.others
    if teams.empty:
        return []
    bits = max(teams.bits)
    rows = [row for row in results.rows_in(others[others.bits == bits]) if not row.engine.alg.growth]
    by_engine = sorted(peaks(results, results.table_with(rows), ["engine"]), key=lambda peak: -peak.speedup.value)
    by_engine.sort(key=lambda peak: peak.row.cores > 1)  # one core makes the plainest case
    if not by_engine or by_engine[0].speedup.verdict != "faster":
        return []
    better = by_engine[0]
    team = max(peaks(results, teams[teams.bits == bits], ["engine"]), key=lambda peak: peak.speedup.value)
    lead = results.speed(better.row, over=team.row)
    who = better.row.engine if better.row.engine.is_peer else better.row.scheme
    cores = "one core" if better.row.cores == 1 else better.row.point.cores_in_words
    gain = f"at {bits:,} bits, {who} on {cores} has a speedup of {factor(better.speedup, in_full)}"
    if lead and lead.verdict == "faster":
        sentences = [f"A better algorithm beats them all: {gain}."]
    else:
        best_team = f"{factor(team.speedup, in_full)} on {team.row.point.cores_in_words}"
        sentences = [f"A better algorithm is worth many cores: {gain}, against {best_team}."]
    if in_full:
        sentences += [f"{peak.row.engine} has {_gain(peak, True, in_full)}." for peak in by_engine[1:]]
        sentences.append("The schemes share work that grows with the square of the size. A transform does far less.")
    return sentences
