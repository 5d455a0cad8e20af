"""The studies that word their own answers keep them as brief as the default's."""

from montbench.spec.load import find_spec
from support.synthetic import analysis_of, answer_of, machine


def rsa_seconds(point):
    """For each block. Sharing a product costs a fixed time, halves gain 1.8, and blocks scale perfectly."""
    alone = 1e-13 * point.bits**3 * (4 if point.settings.crt is False else 1)
    if point.cores == 1:
        return alone
    return {"product": alone / 2 + 1e-3, "halves": alone / 1.8, "blocks": alone}[point.settings.split]


def test_the_best_use_of_the_cores_for_rsa(tmp_path):
    analysis = analysis_of(tmp_path, find_spec("rsa").text, machine(), rsa_seconds, noise=0.001)
    latency, throughput, crt = analysis.conclusions.answer.sentences
    assert latency.startswith(
        "For latency on 2 cores, one CRT half for each core beats a share of each product up to 4"
    )
    assert "A share of each product beats one CRT half for each core at 8,192 bits" in latency
    assert throughput.startswith("For throughput on 2 cores, a block for each core is the fastest")
    assert crt.startswith("CRT speeds the sequential baseline up by 4.00×")
    best = {(row["goal"], row["bits"]): row for row in analysis.conclusions.answer.table}
    assert best["latency", "2,048"]["its speedup"].startswith("1.80×")
    assert best["throughput", "2,048"]["best use"] == "a block for each core"
    assert len(answer_of(analysis).split()) <= 120


def test_each_experiment_of_the_self_check_gives_its_worst_finding(tmp_path):
    given = find_spec("self-check")
    last_size = given.spec.by_name["neighbour"].bits[-1]

    def seconds(point):
        is_slowed = point.settings.neighbour and point.cores > 1 and point.bits == last_size
        return (2e-3 if is_slowed else 1e-3) / point.cores

    answer = answer_of(analysis_of(tmp_path, given.text.replace("launches = 30", "launches = 5"), machine(), seconds))
    assert all(words in answer for words in ("against itself", "planted slowdown", "a shared launch", "it moved"))
    assert len(answer.split()) <= 120
