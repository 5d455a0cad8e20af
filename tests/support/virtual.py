"""The real planner, scheduler and log, on machines that do not exist. A stand-in takes the binaries' place. It samples
as they do, but only moves a virtual clock."""

import json
import math
import random
from dataclasses import dataclass
from pathlib import Path

from montbench.analysis.results import Results
from montbench.base.process import Outcome
from montbench.launch.requests import Requests
from montbench.launch.sweep import Sweep
from montbench.launch.verify import Verdict
from montbench.launch.wait_budget import HINT_VARIABLE
from montbench.machine.build import Binaries
from montbench.machine.description import Machine
from montbench.machine.launcher import Launcher, Search
from montbench.machine.site import Searches, Site
from montbench.plan.estimate import sampling
from montbench.plan.expand import make_plan
from montbench.plan.sharing import groups_of
from montbench.scheduling.measure import measure
from montbench.spec.load import parse_spec
from montbench.store.folder import RunFolder
from support.synthetic import LIMITS, PARAMETERS

READING_NS = 8000
WORD_PRODUCT = 0.5e-9
HOPS = {"pshs": 3, "pfios": 9}  # that a product waits for, for each worker beyond the first


@dataclass
class World:
    machine: Machine
    slowed_share: float = 0  # of the time, in which each core is 1.4 times slower
    boost: float = 1  # the clock, for the first 30 ms of each launch and the first 20 s of a run
    noise: float = 0.02  # between launches

    def latency_ns(self, point):
        """It grows where a team outgrows a chiplet, and again where it outgrows a socket."""
        cpus = self.machine.shared_cpus
        if cpus[point.cores - 1].socket:
            return 200
        return 110 if cpus[point.cores - 1].cache else 25

    def seconds(self, point):
        """The planted truth: pSHS beats pFIOS, and threads or a window beat messages."""
        words = point.bits / 64
        product = 2 * words**2 * WORD_PRODUCT
        if not point.engine.alg.growth:
            product = min(
                product / 1.2, (25 if point.engine.is_ours else 250) * words * math.log2(words) * WORD_PRODUCT
            )
        elif point.cores > 1:
            hop = self.latency_ns(point) + (150 if point.engine.on_ranks and not point.has_window else 0)
            product = product / point.cores + HOPS[point.engine.alg.name] * (point.cores - 1) * hop * 1e-9
        return product * (1.2 * point.exponent_length if point.op == "exp" else 1)


class VirtualSweep(Sweep):
    def __init__(self, world, seed, site, folder, run, requests):
        super().__init__(None, site, folder, run, requests)
        self._spec = run.spec
        self._attempts._run_undisturbed = self.run_virtually
        self.world, self.rng, self.seed = world, random.Random(seed), seed
        self.clock = self.launched_at = 0.0
        self.spells = {}

    def _own_seconds(self):
        return 0.03  # not this machine's, so that a seed gives one result

    def slowdowns(self, cores):
        """Neighbours come and go every 0.2 s."""
        spell = int(self.clock / 0.2)
        if spell not in self.spells:
            rng = random.Random(f"{self.seed} {spell}")
            share = self.world.slowed_share
            self.spells = {spell: [1.4 if rng.random() < share else 1 for _ in self.world.machine.shared_cpus]}
        is_boosted = self.clock < 20 or self.clock - self.launched_at < 0.03
        return [factor / (self.world.boost if is_boosted else 1) for factor in self.spells[spell][:cores]]

    def wait_for_calm(self, cores):
        while self.waited < self.may_wait and max(self.slowdowns(cores)) > 1:
            step = min(0.2001 - self.clock % 0.2, self.may_wait - self.waited + 1e-6)
            self.clock += step
            self.waited += step

    def sample(self, cores, seconds):
        """Returns its time, and what the calibration loop saw."""
        before = self.slowdowns(cores)
        self.clock += seconds * max(before) + 0.001
        factors = list(map(max, before, self.slowdowns(cores)))
        readings = [round(READING_NS * factor * self.rng.uniform(1, 1.02)) for factor in factors]
        return seconds * max(factors), {"readings_ns": readings, "lost": 0}

    def open_point(self, member, place, group):
        point = member.turn.point
        seconds = self.world.seconds(point)
        self.clock += (point.bits / 64) ** 2 * WORD_PRODUCT * 1.3 + 0.004  # converting operands, and trials
        record = {"point": place, "group": group, "kernel": "adx", "workers_used": point.cores, "samples_ns": []}
        record["iterations"] = math.ceil(sampling(self._spec, point)[1] / seconds) or 1
        record["calm"] = {"attempts": member.samples, "samples": [], **LIMITS}
        return record, record["iterations"] * seconds * self.rng.lognormvariate(0, self.world.noise)

    def finish_record(self, member, record):
        point, samples = member.turn.point, record["samples_ns"]
        record["ordinary_ns"] = samples[0]
        record["calm"]["waited_ns"] = round(self.waited * 1e9)
        if point.cores > 1:
            record["distances_ns"] = [[self.world.latency_ns(point)] * 2] * len(samples)
        if member.turn.profiled:
            useful = self.world.seconds(point.on_one_core) / point.cores / self.world.seconds(point)
            account = {"computing": round(1e6 * useful), "waiting": round(1e6 * (1 - useful))}
            record["profile"] = {"samples_ns": samples, "workers_ns": [account] * point.cores}
            record["profile"]["useful_ns"] = [[round(ns * useful)] * point.cores for ns in samples]
            self.clock += sum(samples) * 1e-9

    def bench(self, request):
        groups = groups_of(self._spec, request.turns)
        opened = {}
        for number, group in enumerate(groups):
            for member in group:
                opened[member] = self.open_point(member, len(opened), number)
        for turn in range(max(member.samples for member in opened)):
            for group in self.rng.sample(groups, len(groups)):
                for member in group if turn < group[0].samples else []:
                    record, seconds = opened[member]
                    if turn or member.samples == 1:
                        self.wait_for_calm(member.turn.point.cores)
                    took, seen = self.sample(member.turn.point.cores, seconds)
                    record["samples_ns"].append(round(took * 1e9))
                    record["calm"]["samples"].append(seen)
        records = [record for record, _ in opened.values()]
        for member, record in zip(request.members, records, strict=True):
            self.finish_record(member, record)
        return records

    def run_virtually(self, request):
        began, cores = self.clock, request.point.cores
        self.clock += 0.1 + 0.003 * cores if request.point.engine.on_ranks else 0.01
        self.launched_at, self.waited = self.clock, 0
        self.may_wait = int(self._wait_budget.hint_for(request)[HINT_VARIABLE].split()[0]) / 1000
        if request.point.is_probe:
            self.wait_for_calm(cores)
            records = [PARAMETERS | {"calm": {"attempts": 1, "samples": [self.sample(cores, 0.1)[1]], **LIMITS}}]
        else:
            records = self.bench(request)
        outcome = Outcome(records=list(map(json.dumps, records)), seconds=self.clock - began)
        return outcome, [Verdict("ok")] * len(records)


def measured_in(world, spec_text, path, seed=0):
    folder, spec = RunFolder(path), parse_spec(spec_text)
    folder.write("spec.toml", spec_text)
    folder.start(world.machine, make_plan(spec, world.machine))
    site = Site(world.machine, Binaries(Path("none")), {"": Searches(Search(Launcher(("mpiexec",))))})
    run, requests = folder.read(), Requests(spec, site, folder)
    with VirtualSweep(world, seed, site, folder, run, requests) as sweep:
        measure(sweep, folder, run, requests, retry=False)
    return Results(folder.read())
