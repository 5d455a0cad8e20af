"""From a spec and a machine to a plan."""

import itertools
import math
from collections.abc import Iterable, Iterator

from montbench.base.errors import UsageError
from montbench.base.wording import counted
from montbench.machine.binding import Binder
from montbench.machine.description import Machine
from montbench.plan.entries import Entry, Plan
from montbench.plan.needs import uses_runtime
from montbench.plan.sharing import timing_of
from montbench.spec.schema import Experiment, Spec
from montbench.vocabulary.engines import HYBRID, MPI, OMP, PEER, SMPI
from montbench.vocabulary.point import Point, probe_point
from montbench.vocabulary.settings import SMT
from montbench.vocabulary.values import MAX_BITS, MAX_THREADS, RSA_OPS

MAX_POINTS = 20_000
MAX_LAUNCHES = 1_000_000
MAX_SIMULATED_RANKS = 1024
PROFILE_LAUNCHES = 7
PROBE_LAUNCHES = 3
MODEL_PROBE_LAUNCHES = 15  # where the figures rest on them

_NO_MPI = "mpi_pshs was not built, since there is no working mpicc. Load or install an MPI"
_REMEDY = {
    MPI: _NO_MPI,
    HYBRID: _NO_MPI,
    PEER: "GMP and OpenSSL are not both installed with their headers",
}


def default_cores(available: int) -> list[int]:
    return [cores for cores in (*range(1, 8), *(8 << k for k in range(14))) if cores < available] + [available]


def check_size(spec: Spec, available_cores: int = 1, launches_each: int | None = None) -> None:
    """Counts without expanding, so that a huge sweep is refused at once."""
    points = launches = 0
    for e in spec.experiment:
        cells = len(e.bits) * math.prod(len(e.values_of(key)) or 1 for key in e.setting_keys)
        counts = len(e.cores or default_cores(available_cores))
        count = cells * (len(e.engines) * counts + (counts if e.is_weak else 1))
        points += count
        launches += count * (launches_each or e.launches or spec.launches)
    for what, count, limit in (("points", points, MAX_POINTS), ("launches", launches, MAX_LAUNCHES)):
        if count > limit:
            raise UsageError(f"this spec asks for about {count:,} {what}, and the limit is {limit:,}. Split it")


def _profile_launches(experiment: Experiment, point: Point) -> int:
    """One is enough for a timeline, and for a lone worker, which waits for nobody."""
    if experiment.profile and point.engine.is_parallel and point.bits <= experiment.profile_up_to:
        return PROFILE_LAUNCHES if point.cores > 1 else 1
    return 1 if experiment.traced_products(point) else 0


class _Planner:
    def __init__(self, spec: Spec, machine: Machine) -> None:
        self.spec = spec
        self.binder = Binder(machine)
        self.has_simgrid = "simgrid" in machine.libraries
        self.has_valgrind = "valgrind" in machine.libraries
        self.built = {name: set(machine.first_build(name).sha256) for name in ("", *spec.toolchain)}
        self.kernels = set.intersection(*(set(host.kernels) for host in machine.hosts))
        self.counted_kernels = machine.counted_kernels or self.kernels

    def core_counts(self, experiment: Experiment) -> list[int]:
        placements, threads = set(experiment.values_of("placement")), len(self.binder.hardware_threads)
        counts = set(experiment.cores)
        if not counts and (placements != {SMT} or not threads):
            counts = {*default_cores(self.binder.total), *self.binder.natural_counts}
        if not experiment.cores and SMT in placements and threads:
            counts |= {count for count in default_cores(threads) if not count % 2} | {threads}
        if experiment.or_most_cores and max(counts) > self.binder.per_node:
            counts.add(self.binder.per_node)
        return sorted(counts | {1} if experiment.is_weak else counts)

    def skip_reason(self, point: Point) -> str:
        runtime = point.engine.runtime
        toolchain = point.settings.build.toolchain
        if runtime in _REMEDY and point.engine.binary not in self.built[toolchain]:
            return f"in toolchain {toolchain}, " * bool(toolchain) + _REMEDY[runtime]
        if point.bits > MAX_BITS:
            return f"weak scaling passes the limit of {MAX_BITS:,} bits"
        if point.settings.kernel and point.settings.kernel not in self.kernels:
            return f"this CPU lacks the instructions for kernel {point.settings.kernel}"
        if point.op in RSA_OPS and point.bits > point.engine.alg.most_rsa_bits:
            return f"OpenSSL's own limit for an RSA key is {point.engine.alg.most_rsa_bits:,} bits"
        if not point.has_workers_it_takes:
            alg = point.engine.alg
            return (
                f"{alg.name} takes only these counts of workers: {', '.join(map(str, (alg.workers or ['none'])[:12]))}"
            )
        if point.has_window and runtime is SMPI:
            return "SimGrid cannot run a shared window"
        if point.has_window and point.threads_per_rank > 1:
            return "a shared window needs ranks of one thread"
        if runtime is SMPI:
            return self.simulation_skip_reason(point)
        if point.shares_cores:
            return self.smt_skip_reason(point)
        if point.cores > self.binder.total:
            return f"needs {point.cores} cores, and only {self.binder.total} may be used here"
        if reason := self.split_skip_reason(point):
            return reason
        nodes = self.binder.binding_of(point).nodes
        if nodes > 1 and not point.engine.needs_launcher:
            if point.cores > self.binder.per_node:
                return f"OpenMP cannot leave one node, where {counted(self.binder.per_node, 'core')} may be used"
            return f"OpenMP cannot leave one node, and spread placement uses {nodes}"
        if runtime is OMP and point.cores > MAX_THREADS:
            return f"the limit is {MAX_THREADS} threads"
        return ""

    def smt_skip_reason(self, point: Point) -> str:
        if not (threads := len(self.binder.hardware_threads)):
            return "no core here has a second hardware thread that may be used"
        if point.cores > min(threads, MAX_THREADS):
            return f"needs {point.cores} hardware threads, and only {min(threads, MAX_THREADS)} may be used on one node"
        return f"placement {SMT} needs ranks of one thread" * (point.threads_per_rank > 1)

    def split_skip_reason(self, point: Point) -> str:
        threads, per_node = point.threads_per_rank, self.binder.per_node
        if point.cores % threads:
            return f"{point.cores} cores do not divide into ranks of {threads} threads"
        if point.cores // threads > per_node // threads * self.binder.nodes:
            return (
                f"a node's {counted(per_node, 'core')} hold {counted(per_node // threads, 'rank')} of {threads} threads"
            )
        return ""

    def simulation_skip_reason(self, point: Point) -> str:
        if not self.has_simgrid:
            return "SimGrid is not installed. To install it: sudo apt-get install libsimgrid-dev"
        if point.cores > MAX_SIMULATED_RANKS:
            return f"the limit is {MAX_SIMULATED_RANKS} simulated ranks"
        if point.settings.platform == "local" and (self.binder.per_node < 2 or MPI.binary not in self.built[""]):
            return "the local platform is calibrated from two real MPI ranks, which cannot run here"
        return ""

    def counting_skip_reason(self, point: Point) -> str:
        if not self.has_valgrind:
            return "valgrind is not installed. To install it: sudo apt-get install valgrind"
        if point.settings.kernel and point.settings.kernel not in self.counted_kernels:
            return f"the CPU that valgrind simulates lacks the instructions for kernel {point.settings.kernel}"
        return ""

    def probes_for(self, point: Point) -> list[Point]:
        """Every run learns the pace of one core and of two threads, and of each team that it measures."""
        runtime = point.engine.runtime
        teams = [(OMP, 1), (OMP, min(2, self.binder.per_node))]
        if runtime is SMPI:
            teams += [(MPI, 2)] if point.settings.platform == "local" else []
        elif point.cores > 1:
            teams.append((runtime, min(point.cores, self.binder.per_node) if point.has_window else point.cores))
        probes = (probe_point(runtime, cores, point.settings) for runtime, cores in teams)
        return [probe for probe in probes if probe.engine.needs_launcher or self.binder.binding_of(probe).nodes == 1]

    def placement_skip_reason(self, experiment: Experiment, point: Point) -> str:
        if point.settings.placement != "spread" or "compact" not in experiment.values_of("placement"):
            return ""
        is_same = self.binder.binding_of(point) == self.binder.binding_of(point.with_settings(placement="compact"))
        return "spread placement gives the same cores as compact here" if is_same else ""

    def entries_for(self, experiment: Experiment, point: Point) -> Iterator[Entry]:
        skip = self.skip_reason(point) or self.placement_skip_reason(experiment, point)
        launches = experiment.launches or self.spec.launches
        if experiment.count_instructions:  # the count is the same every time
            launches = 1
            skip = skip or self.counting_skip_reason(point)
        launches = 0 if skip else launches
        profiles = min(launches, _profile_launches(experiment, point))
        lengths = tuple(sorted(experiment.extrapolate_from))
        fitted = bool(lengths) and point.exponent_length > lengths[1]
        if not fitted or experiment.check_extrapolation:
            yield Entry(
                point=point,
                source="simulated" if point.engine.is_simulated else "measured",
                launches=launches,
                profile_launches=profiles,
                skip=skip,
            )
        if not fitted:
            return
        yield Entry(point=point, source="extrapolated", fitted_from=lengths, skip=skip)
        for length in () if skip else lengths:
            yield Entry(
                point=point.with_exponent(length),
                launches=launches,
                profile_launches=profiles if length == lengths[1] else 0,
                only_feeds_fit=True,
            )

    def weak_points(self, experiment: Experiment) -> Iterator[Point]:
        """The one-core engines run only at the sizes at which some team does."""
        alone = [engine for engine in experiment.engines if not engine.is_parallel]
        for bits, cores in experiment.sizes_and_cores(self.core_counts(experiment)):
            for settings, engine in itertools.product(experiment.variants(), experiment.teams):
                point = experiment.point(engine, settings, bits, cores)
                for other in [] if self.skip_reason(point) else [experiment.baseline.in_world_of(engine), *alone]:
                    yield experiment.point(other, settings, bits, 1)
                yield point

    def entries(self, experiment: Experiment) -> Iterator[Entry]:
        counts = self.core_counts(experiment)
        teams = [(experiment.baseline.in_world_of(engine), 1) for engine in experiment.engines]
        teams += [(engine, cores) for engine in experiment.engines for cores in counts]
        points = (
            experiment.point(engine, settings, bits, cores)
            for bits in sorted(experiment.bits)
            for settings in experiment.variants()
            for engine, cores in teams
        )
        wanted = self.weak_points(experiment) if experiment.is_weak else points
        for point in dict.fromkeys(point.on_one_core if point.cores == 1 else point for point in wanted):
            if experiment.cores or not point.cores % point.threads_per_rank:  # nobody asked for the rest
                yield from self.entries_for(experiment, point)


def _timed_once(spec: Spec, entries: Iterable[Entry]) -> Iterator[Entry]:
    """Marks the entries whose work an earlier experiment times in the same way, and beside the same baseline."""
    first_experiments: dict[object, str] = {}
    for entry in entries:
        name = entry.point.experiment
        if entry.launches:
            first = first_experiments.setdefault((timing_of(spec, entry.point), spec.by_name[name].baseline), name)
            if first != name:
                entry = entry.model_copy(update={"timed_in": first})
        yield entry


def make_plan(spec: Spec, machine: Machine, launches_each: int | None = None) -> Plan:
    """`launches_each` is only checked against the limit: a goal applies it."""
    planner = _Planner(spec, machine)
    check_size(spec, planner.binder.total, launches_each)
    entries: dict[tuple[Point, str], Entry] = {}
    for experiment in spec.experiment:
        for entry in planner.entries(experiment):
            if not entry.only_feeds_fit or (entry.point, entry.source) not in entries:
                entries[entry.point, entry.source] = entry
    probes = dict.fromkeys(
        probe
        for e in entries.values()
        if e.launches and not spec.by_name[e.point.experiment].count_instructions
        for probe in planner.probes_for(e.point)
    )
    modelled = any(experiment.model for experiment in spec.experiment) or uses_runtime(spec, SMPI)
    probe_launches = MODEL_PROBE_LAUNCHES if modelled else min(PROBE_LAUNCHES, spec.launches)
    return Plan(entries=list(_timed_once(spec, entries.values())), probes=list(probes), probe_launches=probe_launches)
