"""From the workers' events to the spans and messages of a timeline, and to the Trace Event format."""

import enum
import itertools
import math
from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

import pandas as pd

from montbench.analysis.frames import Cells, Row, rows_of, table_of
from montbench.analysis.results import Results
from montbench.analysis.tables.cells import IDENTITY, identity
from montbench.vocabulary.records import ACTIVITIES, Trace, TracedWorker

# As in common/team/trace.h and team.c.
_Kind = enum.IntEnum("_Kind", "ACTIVITY SEND RECEIVE PRODUCT PHASE END", start=0)
_EVERY_WORKER = 1 << 16
_PROCESS_ID = 1
_COLUMNS = [*IDENTITY, "kind", "worker", "start_ns", "end_ns", "activity", "phase", "receiver", "bytes"]
_COLUMNS += ["tracing_slowdown", "is_cut"]


class _Event(NamedTuple):
    ns: int
    kind: int
    detail: int
    peer: int
    bytes: int


def _events(worker: TracedWorker, *kinds: int) -> list[_Event]:
    return [event for event in map(_Event._make, worker.events) if event.kind in kinds]


def _spans(number: int, worker: TracedWorker) -> Iterator[Cells]:
    activities, phases = dict(enumerate(ACTIVITIES)), dict(enumerate(worker.phases, start=1))
    activity = phase = ""
    for event, following in itertools.pairwise(_events(worker, _Kind.ACTIVITY, _Kind.PRODUCT, _Kind.PHASE, _Kind.END)):
        start = {"worker": number, "start_ns": event.ns}
        if event.kind == _Kind.ACTIVITY:
            activity = activities.get(event.detail, "")
        elif event.kind == _Kind.PHASE:
            phase = phases.get(event.detail, "")
        elif event.kind == _Kind.PRODUCT:
            yield start | {"kind": "product", "end_ns": event.ns}
        if following.ns > event.ns:
            names = {"activity": activity, "phase": phase if activity == "computing" else ""}
            yield start | {"kind": "span", "end_ns": following.ns} | names


def _messages(trace: Trace) -> Iterator[Cells]:
    """Messages on one channel keep their order. A collective call gets one, from the last other worker to join it."""
    sent: dict[tuple[int, int, int], list[int]] = {}
    for sender, worker in enumerate(trace.workers):
        for event in _events(worker, _Kind.SEND):
            sent.setdefault((sender, event.detail, event.peer), []).append(event.ns)
    for receiver, worker in enumerate(trace.workers):
        received: Counter[tuple[int, int]] = Counter()
        for event in _events(worker, _Kind.RECEIVE):
            senders = set(range(len(trace.workers))) - {receiver} if event.peer == _EVERY_WORKER else {event.peer}
            number = received[event.detail, event.peer]
            received[event.detail, event.peer] += 1
            sends = []
            for sender, addressee in itertools.product(senders, (receiver, _EVERY_WORKER)):
                times = sent.get((sender, event.detail, addressee), [])
                if number < len(times):
                    sends.append((times[number], sender))
            if sends:
                start, sender = max(sends)
                ends = {"worker": sender, "receiver": receiver, "start_ns": min(start, event.ns), "end_ns": event.ns}
                yield {"kind": "message", "bytes": event.bytes, **ends}


def _records(row: Row, trace: Trace) -> Iterator[Cells]:
    """The timeline is cut where a worker's buffer was full."""
    last_events = [_Event._make(worker.events[-1]) for worker in trace.workers]
    cut_at = min((event.ns for event in last_events if event.kind != _Kind.END), default=math.inf)
    common = identity(row) | {"tracing_slowdown": trace.traced_ns / trace.plain_ns, "is_cut": cut_at < math.inf}
    for part in itertools.chain(*itertools.starmap(_spans, enumerate(trace.workers)), _messages(trace)):
        if part["end_ns"] <= cut_at:
            yield common | {"activity": "", "phase": ""} | part


def timeline_table(results: Results) -> pd.DataFrame:
    records: list[Cells] = []
    for row in results.rows:
        traces = [line.record.profile.trace for line in row.profiles if line.record.profile]
        trace = next(filter(None, traces), None)
        if trace and row.status == "ok":
            records += _records(row, trace)
    return table_of(records, _COLUMNS)


def _thread_id(worker: int) -> int:
    """Perfetto takes both 0 and the process's own id for its main thread, so the workers' ids come after those."""
    return _PROCESS_ID + 1 + worker


def as_trace_events(timeline: pd.DataFrame) -> dict[str, Any]:
    """Gives one point's timeline as Perfetto and Chrome open it. Times are in microseconds, and a message is a flow."""
    rows = rows_of(timeline)
    first = rows[0]
    title = f"{first.engine}, {first.bits:,} bits"
    if first.source != "measured":
        title += f" ({first.source})"
    events: list[dict[str, Any]] = [{"ph": "M", "name": "process_name", "args": {"name": title}}]
    for worker in sorted({row.worker for row in rows}):
        events.append(
            {"ph": "M", "name": "thread_name", "tid": _thread_id(worker), "args": {"name": f"worker {worker}"}}
        )
    for number, row in enumerate(rows):
        start = {"tid": _thread_id(row.worker), "ts": row.start_ns / 1000}
        if row.kind == "span":
            length = (row.end_ns - row.start_ns) / 1000
            events.append({"ph": "X", "name": row.phase or row.activity, "cat": row.activity, "dur": length, **start})
        elif row.kind == "product":
            events.append({"ph": "i", "name": "product starts", "s": "t", **start})
        else:  # a flow's ends belong to the spans that they lie in
            flow = {"name": "message", "cat": "message", "id": number, "args": {"bytes": row.bytes}}
            end = {"tid": _thread_id(row.receiver), "ts": max(row.start_ns, row.end_ns - 1) / 1000, "bp": "e"}
            events += [{"ph": "s", **flow, **start}, {"ph": "f", **flow, **end}]
    return {
        "traceEvents": [{"pid": _PROCESS_ID, **event} for event in events],
        "displayTimeUnit": "ns",
        "otherData": {"source": first.source, "tracing_slowdown": first.tracing_slowdown, "is_cut": first.is_cut},
    }
