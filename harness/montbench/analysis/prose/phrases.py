"""The pieces that sentences are made of."""

from collections.abc import Callable, Collection, Iterable, Sequence

from montbench.analysis.frames import Row
from montbench.analysis.statistics.rank import Ranking
from montbench.analysis.statistics.ratio import Ratio
from montbench.base.lists import grouped
from montbench.base.wording import listed, three_digits, with_settings
from montbench.vocabulary.engines import Titles

_MOST_LISTED = 3


def factor(ratio: Ratio, in_full: bool) -> str:
    """Only the full form has the interval."""
    text = str(ratio) if in_full else f"{three_digits(ratio.value)}×"
    return f"at least {text}" if ratio.may_be_low and not ratio.may_be_high else text


def at_sizes(some: Collection[int], measured: Collection[int]) -> str:
    """Gives a range only if that passes over none of the measured sizes."""
    first, last = min(some), max(some)
    if first == last:
        return f"at {first:,} bits"
    if len(some) == len(measured):
        return "at every size"
    if any(first < bits < last and bits not in some for bits in measured):
        if len(some) > _MOST_LISTED:
            return f"at {len(some)} of the {len(measured)} sizes"
        return f"at {listed([f'{bits:,}' for bits in sorted(some)])} bits"
    if first == min(measured):
        return f"up to {last:,} bits"
    if last == max(measured):
        return f"from {first:,} bits"
    return f"from {first:,} to {last:,} bits"


def at_point(row: Row) -> str:
    return with_settings(f"at {row.bits:,} bits on {row.point.cores_in_words}", row.variant)


def other_settings(row: Row, setting: str) -> str:
    """Returns the point's variant without that setting."""
    return " ".join(label for key, label in row.labels.items() if key != setting)


def remarks(speedup: Ratio) -> list[str]:
    """Returns what a table's cell must say about how this was measured."""
    words = []
    if speedup.is_disturbed:
        words.append("disturbed")
    if speedup.distance and not speedup.distance.is_usual:
        words.append(speedup.distance.name)
    return words


def flagged(sentence: str, sources: Iterable[str] = (), is_disturbed: bool = False) -> str:
    """Ends the sentence, with a word on any times that were not measured, or not calm."""
    unmeasured = sorted(set(sources) - {"measured"})
    flags = []
    if unmeasured:
        flags.append(f"from {listed(unmeasured)} times")
    if is_disturbed:
        flags.append("on disturbed cores")
    return f"{sentence} ({', '.join(flags)})." if flags else f"{sentence}."


def within_a_sentence(text: str) -> str:
    """Lowers the first letter of an ordinary word, and leaves a name such as MPI or OpenMP as it is."""
    first_word = text.partition(" ")[0]
    return text[0].lower() + text[1:] if first_word.istitle() else text


def _as_sentence(text: str) -> str:
    """A scheme's name keeps its small letter at the start of a sentence."""
    return text[0].upper() + text[1:] if text.startswith(("the ", "a ", "one ", "sequential ")) else text


def for_a_reader(sentence: str, titles: Titles) -> str:
    """Puts titles in place of the engines' names."""
    return _as_sentence(titles.in_words(sentence))


def sure_lead(contest: Ranking) -> float:
    """Returns 1 unless somebody wins."""
    return (contest.margin.ratio.lo or 1) if contest.verdict == "wins" else 1


def _any_disturbed(contests: Sequence[Ranking]) -> bool:
    return any(contest.margin.ratio.is_disturbed for contest in contests)


def _win(won: Sequence[Ranking], name: Callable[[Row], str], sizes: Collection[int], in_full: bool) -> str:
    starkest = max(won, key=sure_lead)
    rivals = {name(lead.over) for contest in won for lead in contest.leads}
    verb = f"beats {rivals.pop()}" if len(rivals) == 1 else "is the fastest"
    text = f"{name(starkest.leader)} {verb} {at_sizes([contest.leader.bits for contest in won], sizes)}"
    size, lead = f"{starkest.leader.bits:,}", factor(starkest.margin.ratio, in_full)
    if len(won) == 1:
        text += f", by {lead}"
    elif text.endswith(f" {size} bits"):
        text += f", by {lead} at that size"
    else:
        text += f", by up to {lead} at {size}"
    return flagged(_as_sentence(text), is_disturbed=in_full and _any_disturbed(won))


def who_wins(
    contests: Sequence[Ranking], name: Callable[[Row], str], sizes: Collection[int], in_full: bool
) -> list[str]:
    """Tells the outcomes of one contest for each size. The brief form passes over those that are inconclusive, unless
    all are. It leaves disturbed cores to the table and the notes."""
    by_outcome = grouped(contests, lambda contest: contest.outcome)
    ties, undecided = by_outcome.pop("tie", []), by_outcome.pop("inconclusive", [])
    entrants = list(dict.fromkeys(name(row) for contest in contests for row in contest.rows))
    sentences = [_win(won, name, sizes, in_full) for won in sorted(by_outcome.values(), key=len, reverse=True)]
    if ties:
        who = "The fastest two"
        if len(entrants) == 2:
            who = "The two" if sentences else listed(entrants)
        text = f"{who} tie {at_sizes([contest.leader.bits for contest in ties], sizes)}"
        sentences.append(flagged(text, is_disturbed=in_full and _any_disturbed(ties)))
    if undecided and (in_full or not sentences):
        where = at_sizes([contest.leader.bits for contest in undecided], sizes)
        question = "" if sentences else f" which of {listed(entrants)} is faster"
        sentences.append(f"This run cannot tell{question} {where}.")
    return sentences
