"""What the test cluster cannot show: accounting, and Slurm's many ways to write a time."""

import pytest

from montbench.slurm.query import job_state, minutes_of


@pytest.mark.parametrize(
    ("text", "minutes"),
    [
        ("30", 30),
        ("5:01", 6),
        ("1:30:00", 90),
        ("2-1", 2940),
        ("1-0:05", 1445),
        ("1-00:00:00", 1440),
        ("infinite", None),
    ],
)
def test_time_limits(text, minutes):
    assert minutes_of(text) == minutes


def test_a_job_that_has_left_the_queue(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert not job_state("7").name
    (tmp_path / "sacct").write_text("#!/bin/sh\necho Welcome\necho 'CANCELLED by 1000|00:01:02|00:30:00'\n")
    (tmp_path / "sacct").chmod(0o755)
    assert (job_state("7").name, job_state("7").is_active) == ("CANCELLED", False)
