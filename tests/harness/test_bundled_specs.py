"""Every bundled spec runs, briefly. A launch that fails is run again point by point, which must not hide a fault."""

import re

import pytest

from montbench.base.resources import bundled_names
from montbench.launch.sweep import RAN_AGAIN_ALONE
from montbench.spec.load import find_spec
from support.harness import launches_of, montbench
from support.needs import need_two_cores


@pytest.mark.slow
@pytest.mark.parametrize("name", bundled_names())
def test_no_launch_has_to_run_again(tmp_path, name):
    need_two_cores()
    text = re.sub(r"^(strict_budget|tuned_gmp|model) = .*", "", find_spec(name).text, flags=re.MULTILINE)
    if "smpi:" in text:  # beside other tests, no probe is calm enough to calibrate the local platform
        text = re.sub(r"^platform = .*", "", text, flags=re.MULTILINE)
        text = text.replace("\nengines = ", '\nplatform = "infiniband"\nengines = ')
    text = re.sub(r"^( *\{ .*\bbits = .*\},|target = .*\bbits = .*)$", "", text, flags=re.MULTILINE)
    (tmp_path / "brief.toml").write_text(re.sub(r"^target = \[\s*\]", "", text, flags=re.MULTILINE))
    brief = ["--launches", 1, "--precision", 0.5, "--budget", 0.001, "--cores", "1,2", "--bits", 1024]
    flags = ["--bits", 512] if name == "instructions" else brief
    done = montbench("run", "brief.toml", "--out", "o", *flags, cwd=tmp_path, builds=True)
    assert done.returncode == 0, done.stderr
    lines = launches_of(tmp_path / "o")
    assert lines and [line["warning"] for line in lines if RAN_AGAIN_ALONE in line["warning"]] == []
