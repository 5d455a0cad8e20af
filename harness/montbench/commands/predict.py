"""montbench predict"""

import argparse

from montbench.analysis.prose.details import on_model_accuracy
from montbench.analysis.results import Results
from montbench.analysis.statistics.estimate import Estimate
from montbench.analysis.tables.modelled import RANGE_A_DOUBLING, Predictor
from montbench.base.console import out
from montbench.base.errors import UsageError
from montbench.base.wording import counted, listed, readable_seconds, three_digits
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
    best = predictor.best_cores(point)
    if not best:
        return ""
    cores, seconds = best
    if cores == MAX_MODELLED_CORES:
        return "unknown: still gaining at the model's limit"
    return f"{cores} ({three_digits(baseline / seconds)}×)"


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


def _table(predictor: Predictor, base: Point, cores: int, baseline: float) -> Table:
    rows, notes, absent = [], [], set()
    for engine in _ENGINES:
        point = base.model_copy(update={"engine": engine, "cores": cores})
        if not point.has_workers_it_takes:  # it is shown on as many as it takes
            point = point.model_copy(update={"cores": max(engine.alg.workers or [1])})
            notes.append(f"{engine.alg.name} takes at most {counted(point.cores, 'core')}.")
        cells = _cells(predictor, point, baseline)
        if cells:
            rows.append(cells)
        else:
            absent.add(engine.runtime.name)
    if absent:
        notes.append(f"This run has no parameters for two or more workers on: {listed(sorted(absent))}.")
    work = WORK[base.op]
    if base.op == "exp":
        work += f" with a {base.exponent_length:,}-bit exponent"
    how = base.settings.describe(["toolchain", "word", "opt", "kernel", "placement"])
    caption = f"Modelled: {work} at {base.bits:,} bits ({how}). {_BASELINE}: {readable_seconds(baseline)}"
    return Table(caption=caption, rows=rows, notes=list(dict.fromkeys(notes)))


def _baseline_point(arguments: argparse.Namespace, build: Settings) -> Point:
    op = "exp" if arguments.exp_bits else arguments.op
    settings = build.but(exp_bits=arguments.exp_bits, delay_ns=arguments.delay_ns)
    return Point(experiment="", engine=_BASELINE, op=op, bits=arguments.bits, cores=1, settings=settings)


def main(arguments: argparse.Namespace) -> int:
    if arguments.cores > MAX_MODELLED_CORES:
        raise UsageError(f"--cores: the model goes up to {MAX_MODELLED_CORES:,}")
    run = RunFolder(arguments.folder).read()
    predictor = Predictor(Results(run))
    builds = dict.fromkeys(point.settings for point in predictor.measured.medians)
    if not builds:
        raise UsageError(f"{arguments.folder} holds no machine parameters: its probes have not run, or failed")
    for build in builds:
        base = _baseline_point(arguments, build)
        baseline = predictor.seconds(base)
        if baseline:
            show_table(_table(predictor, base, arguments.cores, baseline))
    out.print(f"\nMachine: {run.machine.label}.")
    for sentence in on_model_accuracy(predictor, predictor.results.rows):
        out.print(sentence)
    if "disturbed" in predictor.measured.conditions.values():
        out.print("Some of the machine's parameters come from disturbed cores, which makes teams seem slower.")
    out.print(
        "Nothing measured confirms a prediction past those workers. It assumes that transfers stay as fast, and its "
        f"range widens by {RANGE_A_DOUBLING - 1:.0%} for each doubling. That is a rule of thumb, and no interval."
    )
    return 0
