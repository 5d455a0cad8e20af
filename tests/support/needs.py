"""A test whose tool is missing skips with the reason on a user's machine, and fails in CI."""

import os
import shutil

import pytest


def need(available, reason):
    if available:
        return
    if os.environ.get("MONTBENCH_CI"):
        pytest.fail(f"CI must run this test, but {reason}")
    pytest.skip(reason)


def need_program(*names):
    found = next(filter(None, map(shutil.which, names)), None)
    need(found, f"{names[0]} is not installed")
    return found


def need_two_cores():
    if len(os.sched_getaffinity(0)) < 2:
        pytest.skip("this machine has one core")
