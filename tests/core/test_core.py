import functools
import subprocess

import pytest

from support.builds import ROOT, build, make

pytestmark = pytest.mark.crowded


@functools.cache
def core_test(name):
    binaries = build(name)
    binaries.binary("peers")  # the C tests need GMP too
    return make(name, "-f", "tests/core/core.mk", f"{binaries.folder.relative_to(ROOT)}/core_test") / "core_test"


@pytest.mark.parametrize("name", ["64", "sanitized-64", "sanitized-32"])
@pytest.mark.parametrize("group", ["rows", "divide", "invert", "aliasing"])
def test_against_gmp(name, group):
    done = subprocess.run([core_test(name), group], capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize(
    ("membership", "files", "quota"),
    [
        ("0::/job/step", {"job/step/cpu.max": "max 100000", "job/cpu.max": "250000 100000"}, 2.5),
        ("0::/job", {"job/cpu.max": "400000 100000", "cpu.max": "100000 100000"}, 1),
        ("0::/", {"cpu.max": "max 100000"}, 0),
        (
            "5:cpuset:/x\n4:cpu,cpuacct:/docker/1",
            {"cpu/cpu.cfs_quota_us": "50000", "cpu/cpu.cfs_period_us": "100000"},
            0.5,
        ),
        ("4:cpu:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, 0),
    ],
)
def test_cpu_quota(membership, files, quota, tmp_path):
    tree = {"proc/self/cgroup": membership} | {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in tree.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    assert float(subprocess.check_output([core_test("64"), "quota", tmp_path])) == quota
