"""The reference run stands for what users have stored: every later version must read it to the same result."""

import shutil

import pytest

from montbench.analysis.outputs import write_analysis
from montbench.store.folder import RunFolder
from support.builds import ROOT
from support.harness import read_csv

REFERENCE = ROOT / "results" / "reference"


def test_the_reference_run_gives_its_summary_again(tmp_path):
    copy = shutil.copytree(REFERENCE, tmp_path / "run")
    (copy / "summary.csv").unlink()
    write_analysis(RunFolder(copy))
    stored, again = read_csv(REFERENCE / "summary.csv"), read_csv(copy / "summary.csv")
    assert len(stored) == len(again) == 60
    for old, new in zip(stored, again, strict=True):
        assert [old[key] for key in ("engine", "bits", "status")] == [new[key] for key in ("engine", "bits", "status")]
        for key in ("seconds", "speedup", "speedup_lo", "speedup_hi"):
            assert float(new[key]) == pytest.approx(float(old[key]))
