"""A profile as text."""

import textwrap
from collections.abc import Iterator, Sequence

from clary import _core
from clary._profile.rows import LABELS, Findings, label

Row = _core.ProfileRow

MOST_LINES = 30
WIDTH = 100
# A reason why launches ran singly is told if it holds for this many, and for this share of the line's. Every
# loop starts with a few, and a line that seldom repeats has nothing to gain.
FEWEST_UNFUSED = 16
LEAST_UNFUSED_SHARE = 0.1
MOST_REASONS = 3

HOST_TOTALS = {
    "builds": ["build"],
    "transfers": ["upload", "download", "map"],
    "waits": ["wait"],
    "array operations": ["host"],
    "the simulator": ["simulation"],
}
HEADINGS = ["", "count", "fused", "device", "host", "bytes"]


def table(findings: Findings) -> str:
    title = f"Profile of {duration(findings.seconds * 1e9)}"
    if not findings.rows:
        return f"{title}: nothing was asked of a device."
    by_line: dict[int, list[Row]] = {}
    for row in sorted(findings.rows, key=lambda row: list(LABELS).index(row.kind)):
        by_line.setdefault(row.caller, []).append(row)
    callers = sorted(by_line, key=lambda caller: -cost(by_line[caller]))
    # Cells are put in columns, and strings stand alone.
    body: list[list[str] | str] = [HEADINGS]
    for caller in callers[:MOST_LINES]:
        body.append(textwrap.shorten(findings.line(caller), WIDTH, placeholder=" ..."))
        for row in by_line[caller]:
            body += [cells(row, findings), *notes(row)]
    if rest := callers[MOST_LINES:]:
        spent = sum(cost(by_line[caller]) for caller in rest)
        body.append(f"And {len(rest):,} more of the program's lines, with {duration(spent)} in all.")
    return "\n".join([title, *summary(findings), "", *in_columns(body)])


def cost(rows: Sequence[Row]) -> float:
    return sum(row.device_time + row.host_time for row in rows if row.kind != "background")


def summary(findings: Findings) -> Iterator[str]:
    for number, name in findings.devices.items():
        busy = sum(row.device_time for row in findings.rows if row.device == number)
        yield f"{name} was busy for {duration(busy)} ({busy / 1e9 / findings.seconds:.0%})."
    parts = [
        f"{duration(spent)} in {name}"
        for name, kinds in HOST_TOTALS.items()
        if (spent := sum(row.host_time for row in findings.rows if row.kind in kinds))
    ]
    if parts:
        yield f"The host spent {', '.join(parts)}."
    if any(row.kind == "simulation" for row in findings.rows):
        yield "The simulator runs kernels in Python and fuses nothing, so its times say nothing of a device."


def cells(row: Row, findings: Findings) -> list[str]:
    devices = list(findings.devices)
    is_one_of_several = len(devices) > 1 and row.device in devices
    return [
        f"  {label(row)}" + (f", on device {devices.index(row.device) + 1}" if is_one_of_several else ""),
        f"{row.count:,}",
        f"{row.fused:,}" if row.fused else "",
        duration(row.device_time) if row.device_time else "",
        duration(row.host_time) if row.host_time else "",
        size(row.bytes) if row.bytes else "",
    ]


def notes(row: Row) -> Iterator[str]:
    texts = []
    if row.fused:
        texts.append(f"{row.fused:,} fused into {row.passes:,} pass{'es' * (row.passes > 1)} over memory")
    commonest = sorted(row.reasons.items(), key=lambda pair: -pair[1])[:MOST_REASONS]
    least = max(FEWEST_UNFUSED, LEAST_UNFUSED_SHARE * row.count)
    texts += [f"{count:,} not fused: {reason}" for reason, count in commonest if count >= least]
    if row.untimed:
        texts.append(f"{row.untimed:,} had not finished, or failed, and the device gave no time for them")
    for text in texts:
        yield from textwrap.wrap(text, WIDTH, initial_indent=" " * 6, subsequent_indent=" " * 8)


def in_columns(body: Sequence[list[str] | str]) -> Iterator[str]:
    grid = [line for line in body if isinstance(line, list)]
    first, *others = (max(map(len, column)) for column in zip(*grid, strict=True))
    for line in body:
        if isinstance(line, str):
            yield line
        else:
            yield "   ".join([line[0].ljust(first), *map(str.rjust, line[1:], others)]).rstrip()


def duration(nanoseconds: float) -> str:
    return scaled(nanoseconds / 1e3, ["µs", "ms", "s"])


def size(count: float) -> str:
    return scaled(count, ["B", "kB", "MB", "GB", "TB"])


def scaled(value: float, units: Sequence[str]) -> str:
    """With three digits. Each unit is a thousand of the one before."""
    if value >= 999.5:
        return scaled(value / 1000, units[1:]) if len(units) > 1 else f"{value:,.0f} {units[0]}"
    return f"{value:.3g} {units[0]}"
