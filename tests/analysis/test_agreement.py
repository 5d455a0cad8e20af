"""No two sentences, tables or figures of a report disagree about one pair."""

import itertools
import random
import re

import pytest
from montbench.analysis.factors import SQUARE

from montbench.commands.outputs import analyse
from support.synthetic import machine, results_of, slowed

SIZES = (1024, 2048, 4096, 8192)
BASELINE = "seq:fios-mod"
SPEC = f'[[experiment]]\nname = "x"\nbits = {list(SIZES)}\ncores = 2\nengines = {list(SQUARE)}\nlaunches = '
NAMES = {
    "pFIOS on OpenMP": "omp:pfios",
    "pSHS on OpenMP": "omp:pshs",
    "pFIOS on MPI": "mpi:pfios",
    "pSHS on MPI": "mpi:pshs",
}
OPENINGS = {
    "Runtime: with pFIOS, ": {"OpenMP": "omp:pfios", "MPI": "mpi:pfios"},
    "Runtime: with pSHS, ": {"OpenMP": "omp:pshs", "MPI": "mpi:pshs"},
    "Algorithm: on OpenMP, ": {"pFIOS": "omp:pfios", "pSHS": "omp:pshs"},
    "Algorithm: on MPI, ": {"pFIOS": "mpi:pfios", "pSHS": "mpi:pshs"},
    "In the 2011 pair, which changes both, ": {name: NAMES[name] for name in ("pFIOS on OpenMP", "pSHS on MPI")},
    "Of all 4, ": NAMES,
    "Among omp:pfios, omp:pshs, mpi:pfios and mpi:pshs on 2 cores, ": {engine: engine for engine in SQUARE},
}


def sizes_in(text):
    """Of "at 1,024 to 4,096 bits", and of "by ... at 1,024 bits and ... at 2,048 bits"."""
    for span in re.findall(r"at ([\d, andto]+) bits", text):
        ends = [int(number.replace(",", "")) for number in re.findall(r"\d,\d{3}", span)]
        yield from (bits for bits in SIZES if bits in ends or (" to " in span and ends[0] < bits < ends[1]))


def outcomes_in(sentences):
    """Each is the entrants, a size, and the winner, "tie" or "inconclusive"."""
    for sentence, (opening, names) in itertools.product(sentences, OPENINGS.items()):
        for clause in sentence.removeprefix(opening).split("; ") if sentence.startswith(opening) else ():
            winner = re.match(r"(.*?) wins", clause)
            outcome = names[winner[1]] if winner else "tie" if "tie, " in clause else "inconclusive"
            yield from ((frozenset(names.values()), bits, outcome) for bits in sizes_in(clause))


def outcome_of(verdict, first, second):
    return {"faster": first, "slower": second}.get(verdict, verdict)


@pytest.mark.broad(3)
@pytest.mark.parametrize("seed", range(25))
def test_a_report_never_contradicts_itself(tmp_path, seed):
    rng = random.Random(seed)
    paces = {key: rng.choice([1, 1, 1.03, 1.05, 1.08, 1.5]) for key in itertools.product([BASELINE, *SQUARE], SIZES)}
    disturbed = rng.choice([0, 0.3, 0.6])

    def witness(turn):
        return slowed([5000] * turn.point.cores, [1] * turn.point.cores, 0.2 * (rng.random() < disturbed))

    spec, noise = SPEC + str(rng.choice([5, 8, 14])), rng.choice([0.005, 0.02, 0.1])
    analysis = analyse(
        results_of(tmp_path, spec, machine(), lambda p: paces[p.engine, p.bits], noise, seed, witness=witness)
    )
    answer, everyone = analysis.conclusions.answer, frozenset(SQUARE)
    said = list(outcomes_in(answer.sentences))
    assert len(said) == 6 * len(SIZES)
    said += outcomes_in(analysis.conclusions.findings["x"])
    assert len(said) == 7 * len(SIZES)
    said += [(everyone, bits, outcome) for bits, outcome in answer.races[0].outcomes.items()]
    for row in analysis.tables["contests"]:
        outcome = row.engine if row.verdict == "wins" else row.verdict
        said += [(everyone, row.bits, outcome), (frozenset((row.engine, row.runner_up)), row.bits, outcome)]
        said += [(frozenset((row.engine, e)), row.bits, row.engine) for e in SQUARE if outcome == row.engine != e]
    for row in analysis.tables["factors"]:
        for ratio, other in ((row.gap, "mpi:pshs"), (row.algorithm, "omp:pshs"), (row.runtime, "mpi:pfios")):
            said.append((frozenset(("omp:pfios", other)), row.bits, outcome_of(ratio.verdict, "omp:pfios", other)))
    for row in (row for row in analysis.summary if row.cores == 2):
        said.append((frozenset((row.engine, BASELINE)), row.bits, outcome_of(row.verdict, row.engine, BASELINE)))
        (cells,) = (x for x in answer.table if x["bits"] == f"{row.bits:,}" and f"({row.engine})" in x["engine"])
        assert cells["speedup"].startswith(str(row.speedup))
    for row in analysis.tables["crossovers"]:
        assert answer.races[0].starts_to_pay.get(row.engine, (None, None))[1] in (row.faster_from_bits, None)
        said += [(frozenset((row.engine, BASELINE)), bits, row.engine) for bits in [row.faster_from_bits] if bits]
    assert len(set(said)) == len({(entrants, bits) for entrants, bits, _ in said})
