"""montbench predict"""

import argparse

from montbench.analysis.modelled import RANGE_A_DOUBLING, Predictor
from montbench.analysis.results import Results
from montbench.analysis.stats import Estimate
from montbench.base.console import out
from montbench.base.errors import UsageError
from montbench.base.wording import counted, readable_seconds, three_digits
from montbench.commands.terminal import show_table
from montbench.prediction.cost_model import MAX_MODELLED_CORES
from montbench.store.folder import RunFolder
from montbench.vocabulary.conclusions import Table
from montbench.vocabulary.engines import Engine
from montbench.vocabulary.point import Point
from montbench.vocabulary.settings import Settings
from montbench.vocabulary.values import WORK

_BASELINE = Engine("seq:fios-mod")
_ENGINES = [Engine(f"{runtime}:{alg}") for runtime in ("omp", "mpi") for alg in ("pfios", "pshs", "bipartite", "fold")]


def _best_cores(predictor: Predictor, point: Point, baseline: float) -> str:
    if not (best := predictor.best_cores(point)):
        return ""
    if best[0] == MAX_MODELLED_CORES:
        return "unknown: still gaining at the model's limit"
    return f"{best[0]} ({three_digits(baseline / best[1])}×)"


def _cells(predictor: Predictor, point: Point, baseline: float) -> dict[str, str] | None:
    time, nearest = predictor.estimate(point), predictor.measured.nearest(point)
    if not time or not time.least or not time.most or not nearest:
        return None
    return {
        "engine": point.engine,
        "cores": str(point.cores),
        "source": "modelled",
        "time": "{} (range {} to {})".format(*map(readable_seconds, (time.value, time.least, time.most))),
        "speedup": str(Estimate(baseline / time.value, least=baseline / time.most, most=baseline / time.least)),
        "best cores": _best_cores(predictor, point, baseline),
        "parameters from": counted(nearest[0], "worker"),
    }


def _show(predictor: Predictor, arguments: argparse.Namespace, build: Settings) -> None:
    op = "exp" if arguments.exp_bits else arguments.op
    settings = build.but(exp_bits=arguments.exp_bits, delay_ns=arguments.delay_ns)
    base = Point(experiment="", engine=_BASELINE, op=op, bits=arguments.bits, cores=1, settings=settings)
    baseline = predictor.seconds(base)
    if not baseline:
        return
    points = [base.model_copy(update={"engine": engine, "cores": arguments.cores}) for engine in _ENGINES]
    points = [point for point in points if point.has_workers_it_takes]
    rows = [_cells(predictor, point, baseline) for point in points]
    work = WORK[op] + f" with a {base.exponent_length:,}-bit exponent" * (op == "exp")
    how = build.describe(["toolchain", "word", "opt", "kernel", "placement"])
    caption = f"Modelled: {work} at {arguments.bits:,} bits ({how}). {_BASELINE}: {readable_seconds(baseline)}"
    show_table(Table(caption=caption, rows=list(filter(None, rows))))
    if absent := sorted({point.engine.runtime.name for point, row in zip(points, rows, strict=True) if not row}):
        out.print(f"This run has no parameters for two or more workers on: {', '.join(absent)}.")


def main(arguments: argparse.Namespace) -> int:
    if arguments.cores > MAX_MODELLED_CORES:
        raise UsageError(f"--cores: the model goes up to {MAX_MODELLED_CORES:,}")
    run = RunFolder(arguments.folder).read()
    predictor = Predictor(Results(run))
    builds = dict.fromkeys(point.settings for point in predictor.measured.medians)
    if not builds:
        raise UsageError(f"{arguments.folder} holds no machine parameters: its probes have not run, or failed")
    for build in builds:
        _show(predictor, arguments, build)
    out.print(f"\nMachine: {run.machine.label}.")
    if accuracy := predictor.accuracy(run.spec.experiment):
        out.print(accuracy)
    out.print(
        "Nothing measured confirms a prediction past those workers. It assumes that transfers stay as fast, and its "
        f"range widens by {RANGE_A_DOUBLING - 1:.0%} for each doubling. That is a rule of thumb, and no interval."
    )
    return 0
