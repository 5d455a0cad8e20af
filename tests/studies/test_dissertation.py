import pytest

from montbench.analysis.frames import rows_of, table_of
from montbench.spec.load import find_spec
from montbench.studies.dissertation.claims import claim_records
from support.synthetic import machine, results_of, slowed
from support.year_2011 import lost_in_2011, seconds_in_2011


def claims(path, cores, seconds, **options):
    results = results_of(path, find_spec("dissertation").text, machine(cores), seconds, **options)
    return {row.claim: row for row in rows_of(table_of(claim_records(results)))}


def verdicts(*arguments, **options):
    return {claim: row.verdict for claim, row in claims(*arguments, **options).items()}


def test_the_2011_times_uphold_the_2011_claims(tmp_path):
    judged = verdicts(tmp_path, 8, seconds_in_2011, lost=lost_in_2011)
    # Its own tables show that the gap is all one-core cost: pSHS scaled slightly better.
    assert judged.pop("Apart from its one-core cost, pFIOS scales better than pSHS to 8 cores") == "does not hold"
    assert len(judged) == 14
    assert set(judged.values()) == {"holds"}


def test_a_world_where_every_scheme_is_perfect_refutes_them(tmp_path):
    def perfect(point):
        faster = 0.8 if point.engine in ("seq:cios", "mpi:pshs") else 1
        return faster * 1e-12 * point.bits**2 * point.exponent_length / point.cores

    judged = verdicts(tmp_path, 8, perfect, lost=lambda point: 0.02)
    assert judged.pop("pFIOS scales linearly to 8 cores on a large product") == "holds"
    assert judged.pop("In exponentiation, pFIOS reaches about 1.77× on 2 cores") == "holds"
    assert set(judged.values()) == {"does not hold"}


@pytest.mark.slow
def test_two_cores_cannot_test_claims_about_eight(tmp_path):
    judged = verdicts(tmp_path, 2, seconds_in_2011, lost=lost_in_2011)
    assert all((verdict == "not testable here") == ("8 cores" in claim) for claim, verdict in judged.items())
    assert judged["On 2 cores, pFIOS beats pSHS by about 2.0×"] == "holds"


@pytest.mark.slow
def test_heavy_noise_settles_almost_nothing(tmp_path):
    judged = list(verdicts(tmp_path, 8, seconds_in_2011, lost=lost_in_2011, noise=0.6).values())
    assert judged.count("inconclusive") >= 11
    assert "does not hold" not in judged


def test_direction_is_judged_apart_from_size(tmp_path):
    def pshs_a_little_slower(point):
        return 1e-12 * point.bits**2 * point.exponent_length / point.cores * (1.15 if "pshs" in point.engine else 1)

    judged = claims(tmp_path, 2, pshs_a_little_slower)
    said = {claim: (row.verdict, row.direction) for claim, row in judged.items()}
    assert said["On 2 cores, pFIOS beats pSHS by about 2.0×"] == ("does not hold", "holds")
    assert said["In exponentiation, pSHS reaches about 0.86× on 2 cores"] == ("does not hold", "does not hold")


@pytest.mark.slow
def test_agreement_that_is_too_wide_is_told_from_no_information(tmp_path):
    claim = "On 2 cores, pFIOS beats pSHS by about 2.0×"
    leanings = [
        claims(tmp_path / str(noise), 2, seconds_in_2011, noise=noise)[claim].leaning for noise in (0.01, 0.13, 0.8)
    ]
    assert leanings == ["", "agrees, but too wide to confirm", "no information"]


@pytest.mark.slow
def test_a_disturbed_baseline_decides_no_claim_of_speedup(tmp_path):
    def never_calm(turn):
        return slowed([5000] * turn.point.cores, [1] * turn.point.cores, lost=0.1)

    judged = claims(tmp_path, 8, seconds_in_2011, lost=lost_in_2011, witness=never_calm)
    on_speedups = [row for claim, row in judged.items() if "reaches" in claim or "linearly" in claim]
    assert {(row.verdict, row.leaning) for row in on_speedups} == {("inconclusive", "no information")}
