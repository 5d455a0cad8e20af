"""A world in which every time is the one that the dissertation printed."""

import functools

from montbench.base.resources import PUBLISHED
from support.harness import read_csv

_TABLES = {
    "sequential-O3": "1",
    "sequential-O0": "2",
    "product-cores": "36",
    "product-sizes": "47",
    "power-cores": "58",
    "power-sizes": "9",
}


@functools.cache
def _printed():
    return read_csv(PUBLISHED / "khalifa-2011.csv")


def seconds_in_2011(point):
    alg = point.engine.partition(":")[2].removesuffix("-2011")
    whole = 3e-12 * point.bits**3
    if point.cores == 2 and point.experiment == "power-sizes":
        whole = 5.2e-12 * point.bits**3 * (0.55 + 0.45 * (3500 / point.bits) ** 2)
    for row in _printed():
        same = (row["alg"], int(row["bits"]), int(row["cores"])) == (alg, point.bits, point.cores)
        if same and row["table"] in _TABLES.get(point.experiment, "") and row["exp"] in ("", point.settings.exp):
            whole = float(row["seconds"]) or 0.005
    return whole * point.exponent_length / point.bits


def lost_in_2011(point):
    return 0.46 if point.engine == "omp:pfios-naive" else 0.03
