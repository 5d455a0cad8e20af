"""Chen and Schaumont's latency table, with the cost model beside it."""

import csv
from collections.abc import Iterator

from montbench.analysis.results import Row
from montbench.prediction import model
from montbench.resources import PUBLISHED


def chen_schaumont_cycles(bits: int, cores: int, latency: float, sequential_cycles: float) -> float:
    """The model on their machine: 32-bit words, and a multiply-add that takes what their sequential time implies."""
    s = bits // 32
    link = model.Link(latency, as_published=True)
    return model.pshs_time(s, cores, s // cores, 1, model.Rows(sequential_cycles / (2 * s * s)), link)


def chen_schaumont_rows() -> Iterator[Row]:
    """Their table, with the model beside its 2-core rows: the printed latency fits their own model only there."""
    with (PUBLISHED / "chen-schaumont.csv").open(encoding="utf-8") as file:
        table = list(csv.DictReader(file))
    sequential = {row["bits"]: int(row["cycles"]) for row in table if row["alg"] == "sos"}
    for row in (row for row in table if row["alg"] == "pshs"):
        bits, cores, latency = int(row["bits"]), int(row["cores"]), int(row["printed_ttu_cycles"])
        modelled = chen_schaumont_cycles(bits, cores, latency, sequential[row["bits"]]) if cores == 2 else None
        yield {
            "bits": bits,
            "cores": cores,
            "latency_cycles": latency,
            "cycles": int(row["cycles"]),
            "modelled_cycles": modelled,
        }
