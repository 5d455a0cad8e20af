"""Why a point cannot be measured on a machine. Each function returns the reason, or nothing."""

from montbench.base.wording import counted
from montbench.machine.binding import Binder
from montbench.machine.description import Machine
from montbench.spec.schema import Experiment
from montbench.vocabulary.engines import HYBRID, MPI, OMP, PEER
from montbench.vocabulary.point import Point
from montbench.vocabulary.settings import SMT
from montbench.vocabulary.values import MAX_BITS, MAX_THREADS, RSA_OPS

MAX_SIMULATED_RANKS = 1024
_NO_MPI = "mpi_pshs was not built, since there is no working mpicc. Load or install an MPI"
_NOT_BUILT = {MPI: _NO_MPI, HYBRID: _NO_MPI, PEER: "GMP and OpenSSL are not both installed with their headers"}


def _past_its_limits(point: Point) -> str:
    alg = point.engine.alg
    if point.bits > MAX_BITS:
        return f"weak scaling passes the limit of {MAX_BITS:,} bits"
    if point.op in RSA_OPS and point.bits > alg.most_rsa_bits:
        return f"OpenSSL's own limit for an RSA key is {alg.most_rsa_bits:,} bits"
    if not point.has_workers_it_takes:
        return f"{alg.name} takes only these counts of workers: {', '.join(map(str, (alg.workers or ['none'])[:12]))}"
    if point.has_window and point.engine.is_simulated:
        return "SimGrid cannot run a shared window"
    if point.has_window and point.threads_per_rank > 1:
        return "a shared window needs ranks of one thread"
    return ""


class Skipper:
    def __init__(self, machine: Machine, binder: Binder) -> None:
        self._machine, self._binder = machine, binder
        self._kernels = set.intersection(*(set(host.kernels) for host in machine.hosts))

    def reason(self, experiment: Experiment, point: Point) -> str:
        reason = self.cannot_run(point) or self._repeats_compact(experiment, point)
        if experiment.count_instructions and not reason:
            return self._cannot_count(point)
        return reason

    def cannot_run(self, point: Point) -> str:
        reason = self._lacks_code(point) or _past_its_limits(point)
        if reason:
            return reason
        if point.engine.is_simulated:
            return self._cannot_simulate(point)
        if point.shares_cores:
            return self._lacks_hardware_threads(point)
        return self._lacks_cores(point)

    def _lacks_code(self, point: Point) -> str:
        runtime, toolchain, kernel = point.engine.runtime, point.settings.build.toolchain, point.settings.kernel
        if runtime in _NOT_BUILT and point.engine.binary not in self._machine.first_build(toolchain).sha256:
            return f"in toolchain {toolchain}, {_NOT_BUILT[runtime]}" if toolchain else _NOT_BUILT[runtime]
        if kernel and kernel not in self._kernels:
            return f"this CPU lacks the instructions for kernel {kernel}"
        return ""

    def _lacks_cores(self, point: Point) -> str:
        binder, threads = self._binder, point.threads_per_rank
        cores_of_node, ranks_a_node = counted(binder.per_node, "core"), binder.per_node // threads
        if point.cores > binder.total:
            return f"needs {point.cores} cores, and only {binder.total} may be used here"
        if point.cores % threads:
            return f"{point.cores} cores do not divide into ranks of {threads} threads"
        if point.cores // threads > ranks_a_node * binder.nodes:
            return f"a node's {cores_of_node} hold {counted(ranks_a_node, 'rank')} of {threads} threads"
        nodes = binder.binding_of(point).nodes
        if nodes > 1 and not point.engine.needs_launcher:
            if point.cores > binder.per_node:
                return f"OpenMP cannot leave one node, where {cores_of_node} may be used"
            return f"OpenMP cannot leave one node, and spread placement uses {nodes}"
        if point.engine.runtime is OMP and point.cores > MAX_THREADS:
            return f"the limit is {MAX_THREADS} threads"
        return ""

    def _lacks_hardware_threads(self, point: Point) -> str:
        threads = min(len(self._binder.hardware_threads), MAX_THREADS)
        if not threads:
            return "no core here has a second hardware thread that may be used"
        if point.cores > threads:
            return f"needs {point.cores} hardware threads, and only {threads} may be used on one node"
        if point.threads_per_rank > 1:
            return f"placement {SMT} needs ranks of one thread"
        return ""

    def _cannot_simulate(self, point: Point) -> str:
        if "simgrid" not in self._machine.libraries:
            return "SimGrid is not installed. To install it: sudo apt-get install libsimgrid-dev"
        if point.cores > MAX_SIMULATED_RANKS:
            return f"the limit is {MAX_SIMULATED_RANKS} simulated ranks"
        has_two_ranks = self._binder.per_node >= 2 and MPI.binary in self._machine.first_build("").sha256
        if point.settings.platform == "local" and not has_two_ranks:
            return "the local platform is calibrated from two real MPI ranks, which cannot run here"
        return ""

    def _cannot_count(self, point: Point) -> str:
        if "valgrind" not in self._machine.libraries:
            return "valgrind is not installed. To install it: sudo apt-get install valgrind"
        kernel = point.settings.kernel
        if kernel and kernel not in (self._machine.counted_kernels or self._kernels):
            return f"the CPU that valgrind simulates lacks the instructions for kernel {kernel}"
        return ""

    def _repeats_compact(self, experiment: Experiment, point: Point) -> str:
        if point.settings.placement != "spread" or "compact" not in experiment.values_of("placement"):
            return ""
        is_same = self._binder.binding_of(point) == self._binder.binding_of(point.with_settings(placement="compact"))
        return "spread placement gives the same cores as compact here" if is_same else ""
