"""Judges a launch by what its workers report, not by what it was asked to do."""

import itertools
import json
import re
import socket
from collections import Counter
from typing import Any, NamedTuple

from pydantic import ValidationError

from montbench.base.lists import grouped
from montbench.base.process import Outcome
from montbench.base.wording import counted
from montbench.launch.oracle import expected_result
from montbench.launch.requests import Request
from montbench.machine.binding import Binder, CpuBinding
from montbench.machine.description import Machine
from montbench.plan.sharing import Member
from montbench.vocabulary.point import Point
from montbench.vocabulary.records import BAD, BenchRecord, ProbeRecord, Status, Worker
from montbench.vocabulary.settings import SETTINGS

Record = dict[str, Any]
_EXIT_AFTER_BAD_POINT = 1


class Verdict(NamedTuple):
    status: Status
    reason: str = ""
    warning: str = ""


def instructions_in(outcome: Outcome) -> int | None:
    match = re.search(r"Collected : (\d+)", outcome.errors)
    return int(match[1]) if match else None


def _parsed(line: str) -> Record:
    """A line that is not a JSON object becomes an empty record, which is then judged malformed."""
    try:
        record = json.loads(line)
    except ValueError:
        return {}
    return record if isinstance(record, dict) else {}


def records_by_place(outcome: Outcome) -> dict[int, list[Record]]:
    return grouped(map(_parsed, outcome.records), lambda record: record.get("point", 0))


def launch_problem(outcome: Outcome) -> str:
    """Returns how the launch as a whole failed, or nothing. A binary that has given one point a bad status exits with
    1, which says nothing of its other points."""
    has_bad_point = any(_parsed(line).get("status") in BAD for line in outcome.records)
    return "" if has_bad_point and outcome.code == _EXIT_AFTER_BAD_POINT else outcome.problem


def judge(request: Request, outcome: Outcome, machine: Machine, binder: Binder) -> list[Verdict]:
    """Returns a verdict for each member. A wrong answer is one whatever else went wrong, since a failure may be retried
    until it passes."""
    records, problem = records_by_place(outcome), launch_problem(outcome)
    verdicts = []
    for place, member in enumerate(request.members):
        of_member = records.get(place, [])
        if of_member and of_member[0].get("status") == "wrong":
            verdict = Verdict("wrong", f"the launch gave a wrong answer: {of_member[0].get('reason')}")
        elif of_member and of_member[0].get("status") == "failed":
            verdict = Verdict("failed", str(of_member[0].get("reason")))
        else:
            verdict = _judge_record(request, member, binder.binding_of(member.turn.point), of_member, machine)
            if verdict.status == "ok" and request.counts_instructions and not instructions_in(outcome):
                verdict = Verdict("failed", "callgrind counted no instructions")
            if problem and verdict.status != "wrong":
                verdict = Verdict("failed", f"the launch {problem}")
        verdicts.append(verdict)
    return verdicts


def _judge_record(
    request: Request, member: Member, binding: CpuBinding, records: list[Record], machine: Machine
) -> Verdict:
    point = member.turn.point
    cores = point.cores
    if len(records) > 1:
        return Verdict(
            "failed",
            f"wrong worker count: the launcher started {len(records)} separate jobs, not one of "
            f"{counted(cores // point.threads_per_rank, 'rank')}. It may belong to another MPI, or srun may need "
            "--mpi=pmi2",
        )
    if not records:
        return Verdict("failed", "the launch wrote no record")
    try:
        record = (ProbeRecord if point.is_probe else BenchRecord).model_validate(records[0])
    except ValidationError as error:
        problem = error.errors()[0]
        return Verdict("failed", f"the record is malformed: {'.'.join(map(str, problem['loc']))}: {problem['msg']}")

    if len(record.workers) != cores:
        return Verdict("failed", f"wrong worker count: {counted(len(record.workers), 'worker')} started, not {cores}")
    if record.calm and record.calm.workers > cores:
        return Verdict("failed", "the record is malformed: it has readings from more cores than it has workers")
    if isinstance(record, BenchRecord):
        verdict = _judge_answer(member, request.seed, record)
        if verdict:
            return verdict
    return _judge_places(binding, record.workers, machine, point.shares_cores) if binding.cpus else Verdict("ok")


def _judge_answer(member: Member, seed: int, record: BenchRecord) -> Verdict | None:
    mismatch = _other_work(member.turn.point, record) or _other_sampling(member, record)
    if mismatch:
        return Verdict("failed", mismatch)
    expected = expected_result(member.turn.point, seed, record.iterations)
    if int(record.result, 16) != expected:
        return Verdict("wrong", f"wrong answer: the result is {record.result}, and gmpy2 gives {expected:x}")
    return None


def _other_work(point: Point, record: BenchRecord) -> str:
    for key, asked in {"alg": point.engine.alg.name, "op": point.op, "bits": point.bits}.items():
        if getattr(record, key) != asked:
            return f"the launch ran {key} {getattr(record, key)}, not {asked}"
    for name, value in point.settings.parameters or ():
        if record.parameters.get(name) != value:
            return f"the launch ran {name} {record.parameters.get(name)}, not {value}"
    for key, setting in SETTINGS.items():
        value = point.full_settings.get(key)
        asked, ran = setting.unset if value is None else value, getattr(record, setting.recorded_as, setting.unset)
        if setting.recorded_as and asked is not None and not setting.agrees(asked, ran):
            return f"the launch ran {setting.recorded_as} {ran}, not {asked}"
    hosts = [worker.host for worker in record.workers]
    for host, means in zip(hosts, record.talks_through, strict=False):
        if point.has_window and hosts.count(host) > 1 and "window" not in means:
            return f"MPI gave no shared window to the ranks on {host}"
    return ""


def _other_sampling(member: Member, record: BenchRecord) -> str:
    if len(record.samples_ns) != member.samples:
        return f"the launch took {counted(len(record.samples_ns), 'sample')}, not {member.samples}"
    if member.turn.profiled and not record.profile:
        return "the launch gave no profile"
    return ""


def _judge_places(binding: CpuBinding, workers: list[Worker], machine: Machine, may_share: bool) -> Verdict:
    core_of = {cpu.number: cpu.number if may_share else cpu.core for cpu in machine.hosts[0].cpus}
    claims = Counter(
        (worker.host, core) for worker in workers for core in {core_of.get(cpu, -1 - cpu) for cpu in worker.cpus}
    )
    shared = [host for (host, _), count in claims.items() if count > 1]
    if shared:
        return Verdict("oversubscribed", f"workers shared a core on {shared[0]}")

    on_host: dict[str, list[int]] = {}
    for worker in workers:
        on_host.setdefault(worker.host, []).extend(worker.cpus)
    if len(on_host) != binding.nodes:
        return Verdict("failed", f"the workers ran on {counted(len(on_host), 'node')}, not on {binding.nodes}")
    for host, cpus in on_host.items():
        if tuple(cpus) != binding.cpus[: sum(worker.host == host for worker in workers)]:
            return Verdict("failed", f"the workers on {host} ran on CPUs {cpus}, not on {list(binding.cpus)}")
    if len(list(itertools.groupby(worker.host for worker in workers))) > binding.nodes:
        return Verdict("failed", "the launcher dealt the ranks round the nodes, and neighbours must share a node")
    if socket.gethostname() not in on_host:
        return Verdict("ok", warning="the ranks ran on another host than the baseline, so a ratio compares two hosts")
    return Verdict("ok")
