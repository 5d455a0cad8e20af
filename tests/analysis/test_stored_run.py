"""Stored runs stand for what users have: every later version must read them to the same times."""

import shutil

import pytest

from montbench.commands.outputs import write_analysis
from montbench.store.folder import RunFolder
from support.builds import ROOT
from support.harness import read_csv


def stored_and_redone(folder, tmp_path):
    copy = shutil.copytree(folder, tmp_path / "run")
    (copy / "summary.csv").unlink()
    write_analysis(RunFolder(copy))
    pairs = list(zip(read_csv(folder / "summary.csv"), read_csv(copy / "summary.csv"), strict=True))
    assert len(pairs) > 10
    for old, new in pairs:
        assert old.keys() <= new.keys()
        for key in ("experiment", "engine", "variant", "bits", "cores", "source", "status", "launches"):
            assert old[key] == new[key]
        for key in ("seconds", "speedup"):
            assert float(new[key] or 0) == pytest.approx(float(old[key] or 0))
    return pairs


@pytest.mark.parametrize("folder", ["results/reference", "tests/stored/release-8f1bf54"])
def test_a_run_gives_its_intervals_again(tmp_path, folder):
    for old, new in stored_and_redone(ROOT / folder, tmp_path):
        assert [old[key] for key in ("speedup_lo", "speedup_hi", "conditions")] == [
            new[key] for key in ("speedup_lo", "speedup_hi", "conditions")
        ]


def test_a_run_of_the_first_release_keeps_its_times(tmp_path):
    rows = [
        new
        for _, new in stored_and_redone(ROOT / "tests" / "stored" / "release-30f2af8", tmp_path)
        if new["launches"] != "0"
    ]
    assert {row["conditions"] for row in rows} == {"unwatched"}
    assert {(int(row["launches"]) >= 5, bool(row["seconds_lo"])) for row in rows} == {(True, True), (False, False)}
