"""The dissertation's claims, each judged from this run's intervals by a stated rule.

The experiments are those of jobs/dissertation.toml, found by name. A claim about 8 cores is not testable on
fewer, and is then also put at the most cores that were measured, against the 2011 figure for that count.
"""

from collections.abc import Iterator

from montbench.analysis.frames import Cells, Row, rows_of
from montbench.analysis.prose.answer import Tables
from montbench.analysis.prose.claims import tally
from montbench.analysis.results import Results
from montbench.analysis.statistics.estimate import median
from montbench.analysis.statistics.ratio import Ratio
from montbench.analysis.tables.claims import (
    LINEAR,
    UNTESTABLE,
    Evidence,
    Judgement,
    Terms,
    claim_cells,
    together,
    weigh,
)
from montbench.analysis.tables.profiles import profile_of, profiled_points, shares
from montbench.base.resources import published_rows
from montbench.base.wording import counted
from montbench.vocabulary.conclusions import Answer

PFIOS, NAIVE, PSHS, BASELINE = "omp:pfios-2011", "omp:pfios-naive", "mpi:pshs", "seq:fios-mod"
SEQUENTIAL = ("sos", "cios", "fios", "fios-mod")
PUBLISHED_CORES = 8
NO_GAIN = 1.1
SYNCHRONISATION_SHARE = 0.25
POOLED_FROM_BITS = 4096
WORD_BITS = 32


class _Judge(Evidence):
    def __init__(self, results: Results) -> None:
        super().__init__(results, PUBLISHED_CORES)
        self.published = published_rows("khalifa-2011")

    def then(self, table: int, alg: str, cores: int) -> float:
        key = (str(table), alg, str(cores))
        return next(float(row["seconds"]) for row in self.published if (row["table"], row["alg"], row["cores"]) == key)

    def sequential(self) -> Iterator[Cells]:
        name = "sequential-O3"
        sizes = [bits for bits in self.sizes(name) if bits >= POOLED_FROM_BITS]

        def lead_over(alg: str, exp: str) -> Terms:
            """Takes the geometric mean over the sizes that were not disturbed, if they are at least half."""
            pairs = [
                (self.at(name, f"seq:{alg}", bits=bits, exp=exp), self.at(name, BASELINE, bits=bits, exp="sdr"))
                for bits in sizes
            ]
            calm = list(filter(self.results.is_calm_pair, pairs))
            pairs = calm if 2 * len(calm) >= len(pairs) else pairs
            return [term for rival, base in pairs for term in ((rival, 1 / len(pairs)), (base, -1 / len(pairs)))]

        rivals = [(alg, exp) for exp in ("sdr", "bin") for alg in SEQUENTIAL if (alg, exp) != ("fios-mod", "sdr")]
        yield claim_cells(
            "SDR with modified FIOS is the fastest sequential version",
            "fig07",
            "fastest of 8",
            f"it beats each of the other seven, in the geometric mean over sizes from {POOLED_FROM_BITS:,} bits",
            together({f"{exp} {alg}": self.judge(lead_over(alg, exp), least=1) for alg, exp in rivals}),
        )
        yield self.about("It is about 3.25× as fast as BIN with FIOS", "fig07", 3.25, lead_over("fios", "bin"))

    def products(self) -> Iterator[Cells]:
        name = "product-cores"
        then = self.then
        claim = "On one core, pFIOS is about 1.7× as fast as pSHS on a large product"
        yield self.about(claim, "fig17", then(6, "pshs", 1) / then(6, "pfios", 1), self.faster(name, PFIOS, 1, PSHS))
        for p in self.counts(name):
            scaling = self.faster(name, PFIOS, p, PFIOS)
            gain, rival_gain = (then(6, alg, 1) / then(6, alg, p) for alg in ("pfios", "pshs"))
            yield claim_cells(
                f"pFIOS scales linearly to {p} cores on a large product",
                "fig18",
                f"{gain:.2f}×",
                f"its speedup over its own one-core time is above {LINEAR * p:.2f}",
                self.judge(scaling, least=LINEAR * p),
            )
            gap = then(6, "pshs", p) / then(6, "pfios", p)
            yield self.about(
                f"On {p} cores, pFIOS beats pSHS by about {gap:.1f}×",
                "fig17",
                gap,
                self.faster(name, PFIOS, p, PSHS, p),
            )
            yield claim_cells(
                f"Apart from its one-core cost, pFIOS scales better than pSHS to {p} cores",
                "fig18",
                f"{gain / rival_gain:.2f}×",
                "the ratio of their speedups, each over its own one-core time, is above 1",
                self.judge(scaling + self.faster(name, PSHS, 1, PSHS, p), least=1),
            )

    def powers(self) -> Iterator[Cells]:
        name = "power-cores"
        sequential = self.then(8, "fios-mod", 1)
        for p in dict.fromkeys([*self.counts(name), 2]):
            for engine, alg, label in ((PFIOS, "pfios", "pFIOS"), (PSHS, "pshs", "pSHS")):
                gain = sequential / self.then(8, alg, p)
                claim = f"In exponentiation, {label} reaches about {gain:.2f}× on {p} cores"
                yield self.about(claim, "fig21", gain, self.faster(name, engine, p, BASELINE))
        for p in self.counts(name):
            yield claim_cells(
                f"Naive pFIOS gains nothing in exponentiation on {p} cores",
                "fig15",
                f"{sequential / self.then(5, 'pfios-naive', p):.2f}×",
                f"its speedup is below {NO_GAIN}",
                self.judge(self.faster(name, NAIVE, p, BASELINE), most=NO_GAIN),
            )
            yield claim_cells(
                f"Naive pFIOS loses its time to synchronisation on {p} cores",
                "power-cores-profile",
                "46% on 8 cores",
                f"over {SYNCHRONISATION_SHARE:.0%} of its workers' profiled time is not computing",
                self.synchronisation(self.at(name, NAIVE, p)),
            )

    def synchronisation(self, row: Row | None) -> Judgement:
        """An extrapolated point was profiled with its longer exponent."""
        wanted = row and (row.fitted_from[-1] if row.fitted_from else row.timed)
        for profiled in profiled_points(self.results):
            if profiled.row.timed == wanted:
                computing = [shares(profile_of(line).workers_ns)["computing"] for line, _ in profiled.launches]
                lost = median([max(1e-9, 1 - share) for share in computing])
                interval = f" [{lost.lo:.0%}, {min(lost.hi, 1):.0%}]" if lost.lo and lost.hi else ""
                # A disturbed core may add to the others' waiting, or to its own computing.
                is_disturbed = profiled.conditions == "disturbed"
                share = Ratio(*lost, conditions=profiled.conditions, may_be_low=is_disturbed, may_be_high=is_disturbed)
                return weigh(share, f"{lost.value:.0%}{interval}", frozenset(["measured"]), SYNCHRONISATION_SHARE, None)
        return Judgement(UNTESTABLE)

    def crossing(self, engine: str, cores: int, slower_to: int, faster_from: int | None) -> Judgement:
        """The bounds are in words."""
        parts = {}
        for bits in self.sizes("power-sizes"):
            terms, words = self.faster("power-sizes", engine, cores, BASELINE, bits=bits), bits // WORD_BITS
            if words <= slower_to:
                parts[counted(words, "word")] = self.judge(terms, most=1)
            elif faster_from and words >= faster_from:
                parts[counted(words, "word")] = self.judge(terms, least=1)
        return together(parts)

    def crossovers(self) -> Iterator[Cells]:
        for cores, claimed, slower_to, faster_from in ((8, "from about 192", 128, 224), (2, "above 96", 64, 160)):
            yield claim_cells(
                f"On {cores} cores, pFIOS beats the sequential version {claimed} words",
                "fig23" if cores == PUBLISHED_CORES else "fig23-2-cores",
                f"{claimed} words",
                f"its speedup is below 1 at every size to {slower_to} words, and above 1 from {faster_from}",
                self.crossing(PFIOS, cores, slower_to, faster_from),
            )
        yield claim_cells(
            "On 8 cores, pSHS never beats the sequential version, up to 256 words",
            "fig23",
            "at most 0.81×",
            "its speedup is below 1 at every size",
            self.crossing(PSHS, 8, 256, None),
        )


def claim_records(results: Results) -> list[Cells]:
    judge = _Judge(results)
    return [*judge.sequential(), *judge.products(), *judge.powers(), *judge.crossovers()]


def answer(_: Results, tables: Tables) -> Answer:
    claims = tables["claims"]
    sentences = [
        tally(claims, "the dissertation's"),
        "The dissertation changes the algorithm and the runtime together, so a gap need not be due to OpenMP or MPI. "
        "'montbench run default' tells the two causes apart.",
    ]
    tested = rows_of(claims[claims.verdict != UNTESTABLE])
    table = [{"claim": row.claim, "verdict": row.verdict, "source": row.source} for row in tested]
    return Answer(sentences=sentences, table_title="The claims that were tested", table=table, figure="fig21")
