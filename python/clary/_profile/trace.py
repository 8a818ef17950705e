"""A profile in the Trace Event Format, with a track for each thread of the host and for each device."""

import json
from collections.abc import Iterator
from typing import Any

from clary._profile.rows import Findings, label

HOST, DEVICES = 1, 2  # The format's processes.
BACKGROUND = 1 << 30  # The tracks that are not a thread's have numbers that no thread has.


def trace(findings: Findings) -> str:
    left_out = findings.contents.events_left_out
    document = {
        "traceEvents": [*names(findings), *slices(findings)],
        "metadata": {"events left out": left_out},
    }
    return json.dumps(document, separators=(",", ":"))


def names(findings: Findings) -> Iterator[dict[str, Any]]:
    for process, name in (HOST, "Host"), (DEVICES, "Devices"):
        yield {"ph": "M", "name": "process_name", "pid": process, "args": {"name": name}}
    tracks = {(DEVICES, device_track(number)): name for number, name in findings.devices.items()}
    for (process, track), name in (tracks | {(HOST, BACKGROUND): "Background"}).items():
        yield {"ph": "M", "name": "thread_name", "pid": process, "tid": track, "args": {"name": name}}


def device_track(number: int) -> int:
    return BACKGROUND + 1 + number


def slices(findings: Findings) -> Iterator[dict[str, Any]]:
    events = findings.contents.events
    origin = min((event.start for event in events), default=0)
    # A command is queued only after the host has begun it, so the greatest difference is the nearest to the
    # true one between the clocks.
    offsets: dict[int, int] = {}
    for event in events:
        if event.interval is not None:
            device, offset = findings.rows[event.row].device, event.start - event.interval[0]
            offsets[device] = max(offsets.get(device, offset), offset)
    words = [(label(row), row.kind, findings.line(row.caller)) for row in findings.rows]
    for event in events:
        name, kind, line = words[event.row]
        details = {"line": line, "bytes": event.bytes, "launches": event.fused}
        common = {
            "ph": "X",
            "name": f"{name}, fused" if event.fused else name,
            "cat": kind,
            "args": {key: value for key, value in details.items() if value},
        }
        # A fused run may be sent by another thread than its launches came from, while that does other work.
        if not event.fused:
            track = event.thread or BACKGROUND
            yield common | {"pid": HOST, "tid": track} | span(event.start - origin, event.end - origin)
        if event.interval is not None:
            device = findings.rows[event.row].device
            start, end = (time + offsets[device] - origin for time in event.interval[1:])
            yield common | {"pid": DEVICES, "tid": device_track(device)} | span(start, end)


def span(start: int, end: int) -> dict[str, float]:
    """In microseconds."""
    return {"ts": start / 1000, "dur": max(end - start, 0) / 1000}
