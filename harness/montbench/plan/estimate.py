"""Rough times for launches that have not run: for progress, time limits and job scripts. Never for results."""

import functools
import math

from montbench.machine.description import Machine
from montbench.plan.schedule import Turn
from montbench.spec.schema import Spec
from montbench.vocabulary.engines import Product
from montbench.vocabulary.point import Point

_PRODUCTS_PER_BIT = {"window": 1.2, "bin": 1.5, "sdr": 1.35}
_TUNED_KERNEL = 0.7  # of the portable kernel's time
_UNOPTIMISED = 5.0
_CALLGRIND_SLOWDOWN = 60
PROBE_WAIT_BUDGET = 0.5
_SIMULATED_MESSAGE_SECONDS = 50e-6
_HOP_SECONDS = {False: 0.5e-6, True: 15e-6}  # within a node, and between nodes


def _word_product_seconds(point: Point, portable_ns: float) -> float:
    if point.engine.is_peer or point.settings.kernel != "portable":
        return portable_ns * _TUNED_KERNEL * 1e-9
    return portable_ns * 1e-9 * (_UNOPTIMISED if point.settings.opt == "-O0" else 1)


def _product_seconds(point: Point, word_product: float, nodes: int) -> float:
    alg, p, settings = point.engine.alg, point.cores, point.settings
    s = math.ceil(point.bits / (64 if point.engine.is_peer else settings.word))
    product = Product(s, p, settings.kernel, settings.block, settings.batch)
    alone = alg.work(product) * word_product
    if not alg.messages:
        return alone
    if point.engine.is_simulated:  # one core does all the ranks' work, and simulates every message
        return alone + p * alg.messages(product) * _SIMULATED_MESSAGE_SECONDS
    return 3 * p * (settings.delay_ns or 0) * 1e-9 + alone / p + alg.messages(product) * _HOP_SECONDS[nodes > 1]


def start_seconds(point: Point, nodes: int) -> float:
    if not point.engine.on_ranks:
        return 0.01
    return (0.6 if nodes > 1 else 0.09) + 0.002 * point.cores


def probe_seconds(point: Point, nodes: int) -> float:
    return start_seconds(point, nodes) + 0.1


def launch_seconds(point: Point, nodes: int, samples: int, min_time: float, portable_ns: float) -> float:
    if point.op not in ("mul", "exp"):
        return _as_exponentiations(point, nodes, samples, min_time, portable_ns)
    word_product = _word_product_seconds(point, portable_ns)
    product = _product_seconds(point, word_product, nodes)
    conversion = min(product * point.cores / 2, (point.bits / point.settings.word) ** 2 * word_product)
    if point.op == "mul":
        operation, untimed = product, conversion
    else:
        products = point.exponent_length * _PRODUCTS_PER_BIT[point.settings.exp or "window"]
        operation = products * product + conversion * (20 if point.settings.exp == "sdr" else 2)
        untimed = conversion + 2 * product
    trials = 0 if not min_time or operation > max(0.1, 2 * min_time) else 1.2
    waits = 40 * (point.settings.delay_ns or 0) * 1e-9
    return start_seconds(point, nodes) + waits + untimed + (samples + trials) * max(operation, 1.15 * min_time)


def _as_exponentiations(point: Point, nodes: int, samples: int, min_time: float, portable_ns: float) -> float:
    """Estimates RSA or a search for a prime as one long exponentiation. The first sample's allowance covers a key's two
    primality tests."""
    settings, bits = point.settings, point.bits
    if point.op == "prime":  # tests until one passes, with room for bad luck
        size, exponent = bits, bits * bits // (8 if settings.table else 1)
    elif point.op == "rsa-public":
        size, exponent = bits, bits // 4
    else:
        size, exponent = (bits // 2, 2 * bits) if settings.crt else (bits, bits)
    cores = point.cores if settings.split == "product" else 1
    alike = point.model_copy(update={"op": "exp", "bits": size, "cores": cores}).with_exponent(max(1, exponent))
    return launch_seconds(alike, nodes, samples, min_time, portable_ns)


@functools.cache
def typical_seconds(point: Point) -> float:
    """Returns the time of one operation on a typical CPU, and not on this one, so that a point's command is the same in
    every run."""
    without, with_one = (launch_seconds(point, 1, samples, min_time=0, portable_ns=1) for samples in (0, 1))
    return with_one - without


def wait_budget_for(point: Point) -> float:
    """This is long enough for a spell of calm to come, and for a few tries at a long operation."""
    return round(min(1.5 + 8 * typical_seconds(point), 60), 1)


def waiting_allowance(work_seconds: float, budget_left: float | None) -> float:
    """The minimum launches may wait this long in all. Most of a budget is kept for the extra rounds."""
    return 20 + work_seconds if budget_left is None else budget_left / 8


def time_limit(point: Point, nodes: int, estimate: float) -> float:
    """This is far above any estimate's error, and still ends a hang."""
    return 20 * estimate + 20 + (60 if nodes > 1 else 0) + 0.1 * point.cores


def sampling(spec: Spec, point: Point) -> tuple[int, float]:
    """Returns a launch's number of samples, and the least seconds of each."""
    experiment = spec.by_name[point.experiment]
    if experiment.count_instructions:  # exactly one operation
        return 1, 0
    samples = experiment.samples or spec.samples
    min_time = spec.min_time if experiment.min_time is None else experiment.min_time
    most = experiment.sampling_time or spec.sampling_time
    if most:
        samples = max(1, min(samples, int(most / max(min_time, typical_seconds(point)))))
    return samples, min_time


def estimate(spec: Spec, machine: Machine, turn: Turn, nodes: int) -> float:
    if turn.point.is_probe:
        return probe_seconds(turn.point, nodes)
    samples, min_time = sampling(spec, turn.point)
    if turn.point.engine.is_simulated:
        samples += 1  # for its recording
    if turn.profiled:
        samples *= 2
    seconds = launch_seconds(turn.point, nodes, samples, min_time, machine.hosts[0].word_product_ns)
    return seconds * (_CALLGRIND_SLOWDOWN if spec.by_name[turn.point.experiment].count_instructions else 1)
