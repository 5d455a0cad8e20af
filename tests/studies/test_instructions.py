import pytest

from support.harness import montbench, read_csv, words_in, write_spec
from support.needs import need_program


@pytest.mark.slow
def test_counting_instructions(tmp_path):
    need_program("valgrind")
    spec = write_spec(
        tmp_path,
        bits=[1024],
        engines=["seq:radix2"],
        kernel="portable",
        count_instructions=True,
        top='study = "instructions"',
    )
    done = montbench("run", spec, "--out", "o", cwd=tmp_path, draws=True)
    assert done.returncode == 0, done.stdout + done.stderr
    rows = {row["engine"]: row for row in read_csv(tmp_path / "o" / "summary.csv")}
    assert {row["seconds"] for row in rows.values()} == {""}
    # One product of 16 words, and nothing else: 512 multiply-adds of a few instructions each.
    assert 3 * 512 < int(rows["seq:fios-mod"]["instructions"]) < 30 * 512 < int(rows["seq:radix2"]["instructions"])
    fewest = f"{int(rows['seq:fios-mod']['instructions']):,}"
    assert f"seq:fios-mod (kernel portable) runs the fewest instructions, {fewest}," in done.stdout
    (figure,) = (tmp_path / "o/figures").glob("*.svg")
    assert all(
        words in words_in(figure) for words in (f"sequential baseline: {fewest}", "branchless and unrolled: 36,093")
    )
