"""From the workers' events to the spans and messages of a timeline, and to the Trace Event format."""

import enum
import itertools
import math
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, Literal, NamedTuple

from montbench.analysis.profiles import ACTIVITIES
from montbench.analysis.results import Results
from montbench.analysis.rows import PointRow
from montbench.vocabulary.records import Trace, TracedWorker

# As in common/team/trace.h and team.c.
_Kind = enum.IntEnum("_Kind", "ACTIVITY SEND RECEIVE PRODUCT PHASE END", start=0)
_EVERY_WORKER = 1 << 16
_PROCESS_ID = 1


class _Event(NamedTuple):
    ns: int
    kind: int
    detail: int
    peer: int
    bytes: int


class TimelineRow(PointRow):
    kind: Literal["span", "message", "product"]
    worker: int
    start_ns: int
    end_ns: int
    activity: str = ""
    phase: str = ""
    receiver: int | None = None
    bytes: int | None = None
    tracing_slowdown: float
    is_cut: bool
    """A worker's buffer was full before the last product had ended."""


def _spans(worker: TracedWorker) -> Iterator[dict[str, Any]]:
    activities, phases = dict(enumerate(ACTIVITIES)), dict(enumerate(worker.phases, start=1))
    activity = phase = ""
    changes = (event for event in map(_Event._make, worker.events) if event.kind not in (_Kind.SEND, _Kind.RECEIVE))
    for event, following in itertools.pairwise(changes):
        activity = activities.get(event.detail, "") if event.kind == _Kind.ACTIVITY else activity
        phase = phases.get(event.detail, "") if event.kind == _Kind.PHASE else phase
        if event.kind == _Kind.PRODUCT:
            yield {"kind": "product", "start_ns": event.ns, "end_ns": event.ns}
        if following.ns > event.ns:
            names = {"activity": activity, "phase": phase * (activity == "computing")}
            yield {"kind": "span", "start_ns": event.ns, "end_ns": following.ns, **names}


def _messages(trace: Trace) -> Iterator[dict[str, Any]]:
    """Messages on one channel keep their order. A collective call gets one, from the last other worker to join it."""
    events = [list(map(_Event._make, worker.events)) for worker in trace.workers]
    sent: dict[tuple[int, int, int], list[int]] = {}
    for sender, own in enumerate(events):
        for event in (event for event in own if event.kind == _Kind.SEND):
            sent.setdefault((sender, event.detail, event.peer), []).append(event.ns)
    for receiver, own in enumerate(events):
        had: Counter[tuple[int, int]] = Counter()
        for event in (event for event in own if event.kind == _Kind.RECEIVE):
            senders = set(range(len(events))) - {receiver} if event.peer == _EVERY_WORKER else {event.peer}
            number = had[event.detail, event.peer]
            had[event.detail, event.peer] += 1
            sends = [
                (times[number], sender)
                for sender, to in itertools.product(senders, (receiver, _EVERY_WORKER))
                if number < len(times := sent.get((sender, event.detail, to), []))
            ]
            if sends:
                start, sender = max(sends)
                ends = {"worker": sender, "receiver": receiver, "start_ns": min(start, event.ns), "end_ns": event.ns}
                yield {"kind": "message", "bytes": event.bytes, **ends}


def timeline_rows(results: Results) -> Iterator[TimelineRow]:
    for result in (result for result in results if result.status == "ok"):
        profiles = (x.record.profile for x in results.launches_of.get(result.point, []) if x.record)
        if not (trace := next((each.trace for each in profiles if each and each.trace), None)):
            continue
        lasts = (_Event._make(worker.events[-1]) for worker in trace.workers)
        cut_at = min((event.ns for event in lasts if event.kind != _Kind.END), default=math.inf)
        common = results.identity(result, tracing_slowdown=trace.traced_ns / trace.plain_ns, is_cut=cut_at < math.inf)
        spans = (span | {"worker": number} for number, worker in enumerate(trace.workers) for span in _spans(worker))
        for part in itertools.chain(spans, _messages(trace)):
            if part["end_ns"] <= cut_at:
                yield TimelineRow(**common, **part)


def _thread_id(worker: int) -> int:
    """Perfetto takes both 0 and the process's own id for its main thread, so the workers' ids come after those."""
    return _PROCESS_ID + 1 + worker


def as_trace_events(rows: Sequence[TimelineRow]) -> dict[str, Any]:
    """Of one point, as Perfetto and Chrome open it. Times are in microseconds, and a message is a flow."""
    first = rows[0]
    title = f"{first.engine}, {first.bits:,} bits" + f" ({first.source})" * (first.source != "measured")
    events: list[dict[str, Any]] = [{"ph": "M", "name": "process_name", "args": {"name": title}}]
    events += [
        {"ph": "M", "name": "thread_name", "tid": _thread_id(worker), "args": {"name": f"worker {worker}"}}
        for worker in sorted({row.worker for row in rows})
    ]
    for number, row in enumerate(rows):
        start = {"tid": _thread_id(row.worker), "ts": row.start_ns / 1000}
        if row.kind == "span":
            length = (row.end_ns - row.start_ns) / 1000
            events.append({"ph": "X", "name": row.phase or row.activity, "cat": row.activity, "dur": length, **start})
        elif row.kind == "product":
            events.append({"ph": "i", "name": "product starts", "s": "t", **start})
        else:  # a flow's ends belong to the spans that they lie in
            flow = {"name": "message", "cat": "message", "id": number, "args": {"bytes": row.bytes}}
            assert row.receiver is not None
            end = {"tid": _thread_id(row.receiver), "ts": max(row.start_ns, row.end_ns - 1) / 1000, "bp": "e"}
            events += [{"ph": "s", **flow, **start}, {"ph": "f", **flow, **end}]
    facts = {"source": first.source, "tracing_slowdown": first.tracing_slowdown, "is_cut": first.is_cut}
    return {
        "traceEvents": [{"pid": _PROCESS_ID, **event} for event in events],
        "displayTimeUnit": "ns",
        "otherData": facts,
    }
