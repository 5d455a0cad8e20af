"""Machines that do not exist, and runs on them whose truth is known."""

import json
import random

from montbench.analysis.frames import rows_of
from montbench.analysis.results import Results
from montbench.commands.outputs import analyse, write_analysis
from montbench.machine.description import BuildRecord, Cpu, Host, Machine
from montbench.plan.expand import make_plan
from montbench.plan.schedule import schedule
from montbench.plan.sharing import baseline_of, groups_of, plan_launches, timing_of
from montbench.spec.load import parse_spec
from montbench.store.folder import RunFolder
from montbench.studies import studies_of
from montbench_plots.publish import drawings_of
from montbench_plots.run import Run

PARAMETERS = {"kernel": "adx", "ctu_ns": 1, "single_ctu_ns": 1, "row_ns": 5, "add_ns": 0.3, "ttu_ns": 300, "g_ns": 1}
PARAMETERS |= dict.fromkeys(("message_ns", "barrier_ns", "gather_ns", "l_ns", "runtime_barrier_ns", "region_ns"), 400)
LIMITS = {"most_slowness": 0.07, "most_lost": 0.03}
NOISES = {
    "lognormal": lambda rng: rng.lognormvariate(0, 0.05),
    "skewed": lambda rng: 1 + 0.1 * rng.expovariate(1),
    "outliers": lambda rng: rng.lognormvariate(0, 0.02) * (3 if rng.random() < 0.1 else 1),
    "two speeds": lambda rng: rng.lognormvariate(0, 0.02) * (1.4 if rng.random() < 0.33 else 1),
    "two speeds, evenly": lambda rng: rng.lognormvariate(0, 0.02) * (1.4 if rng.random() < 0.45 else 1),
}


def machine(cores=2, sockets=1, nodes=1, binaries=("omp_pfios", "mpi_pshs", "peers"), threads=1, **host):
    cpus = [
        Cpu(number=i + thread * cores, core=i, cache=i // 8, socket=i * sockets // cores, numa=i * sockets // cores)
        for i in range(cores)
        for thread in range(threads)
    ]
    hosts = [Host(**{"name": f"n{i}", "cpu_model": "Synthetic 1", "cpus": cpus, **host}) for i in range(nodes)]
    return Machine(hosts=hosts, builds={"w64-O3": BuildRecord(compiler="cc", sha256=dict.fromkeys(binaries, "0"))})


def _watch(record, witness):
    """The slowest core sets the sample's pace."""
    best, readings, lost = witness
    record["samples_ns"] = [
        round(record["samples_ns"][0] * max(r / b for r, b in zip(readings, best, strict=True)) / (1 - lost))
    ]
    record["ordinary_ns"] = record["samples_ns"][0]
    sample = {"readings_ns": readings, "lost": lost}
    record["calm"] = {"attempts": 1, "best_ns": readings, "samples": [sample], **LIMITS}


def slowed(full_speed_ns, slowdowns, lost=0):
    """What a witness sees of cores that would read `full_speed_ns`, and that a neighbour slows by these factors."""
    return full_speed_ns, [round(ns * factor) for ns, factor in zip(full_speed_ns, slowdowns, strict=True)], lost


def line_of_turn(turn, seconds, lost=0.1, witness=None):
    record = {"kernel": "portable", "workers_used": turn.point.cores, "iterations": 1000}
    record["samples_ns"] = [max(1, round(seconds * 1e12))]
    if turn.profiled:
        account = {"computing": round(1e6 * (1 - lost)), "waiting": round(7e5 * lost), "imbalance": round(3e5 * lost)}
        record["profile"] = {"samples_ns": [round(1.05e12 * seconds)], "workers_ns": [account] * turn.point.cores}
        record["profile"]["useful_ns"] = [[round(1.05e12 * seconds * max(0, 1 - lost))] * turn.point.cores]
    record["workers"] = [{"host": "n0", "cpus": [i]} for i in range(turn.point.cores)]
    if witness:
        _watch(record, witness(turn))
    point = turn.point.model_dump(mode="json")
    return {
        "schema": 1,
        "point": point,
        "round": turn.round,
        "profiled": turn.profiled,
        "status": "ok",
        "record": record,
    }


def shared_launch(spec, planned, number, line_of):
    """The lines of one launch, as the harness stores them. `line_of` gives each member's."""
    parts = {}
    for place, group in enumerate(groups_of(spec, planned)):
        for member in group:
            parts[member.turn.point] = line = line_of(member.turn)
            line["record"]["group"] = place
    by_timing = {timing_of(spec, point): line for point, line in parts.items()}
    for turn in planned:
        line, baseline = parts[turn.point], by_timing.get(timing_of(spec, baseline_of(spec, turn.point)))
        yield line | {"launch": number} | ({"baseline": baseline} if baseline and baseline is not line else {})


def make_run(
    path, spec_text, where, true_seconds, noise=0.01, seed=0, lost=lambda point: 0.1, witness=None, latency=None
):
    """`true_seconds` gives a point's time, and `lost` the share of it that is not computing. `witness` gives
    `slowed(...)` for a turn. `latency` gives that of a turn in ns, which `true_seconds` is then told too."""
    rng = random.Random(seed)
    folder, spec = RunFolder(path), parse_spec(spec_text)
    plan = make_plan(spec, where)
    folder.write("spec.toml", spec_text)
    folder.start(where, plan)

    def line_of(turn):
        ns = [latency(turn)] if latency else []
        seconds = true_seconds(turn.point, *ns) * rng.lognormvariate(0, noise)
        line = line_of_turn(turn, seconds, lost(turn.point) * rng.uniform(0.98, 1.02), witness)
        if ns and turn.point.cores > 1:
            line["record"]["distances_ns"] = [[round(ns[0] * rng.uniform(0.96, 1.04)) for _ in range(2)]]
        return line

    queue = enumerate(plan_launches(spec, schedule(plan)), start=1)
    launches = [line for number, planned in queue for line in shared_launch(spec, planned, number, line_of)]
    folder.write("launches.jsonl", "".join(json.dumps(launch) + "\n" for launch in launches))
    probes = [{"schema": 1, "point": p.model_dump(mode="json"), "round": 0, "status": "ok"} for p in plan.probes]
    folder.write("parameters.jsonl", "".join(json.dumps(probe | {"parameters": PARAMETERS}) + "\n" for probe in probes))
    return folder


def drawings_in(folder, paper=None):
    """By name, with those of the spec's studies."""
    run = Run.of(*write_analysis(folder), paper)
    studies = [study.figures for study in studies_of(folder.read().spec)]
    return {drawing.name: drawing for drawing in drawings_of(run, studies)}


def results_of(*arguments, **options):
    return Results(make_run(*arguments, **options).read())


def analysis_of(*arguments, **options):
    return analyse(results_of(*arguments, **options))


def table_rows(analysis, name="summary"):
    return rows_of(analysis.summary if name == "summary" else analysis.tables[name])


def answer_of(analysis):
    return " ".join(analysis.conclusions.answer.sentences)
