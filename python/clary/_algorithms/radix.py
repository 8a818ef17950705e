"""Kernel code for sorting rows of numbers, which it sees as unsigned integers.

A pass of the radix sort counts the digits in each part of a row. Summed in the order (digit, part), they
give `ends`: where the keys of each part with each digit end in the sorted row.

`order` is `(kind, sign, infinity)`: NumPy's letter for the numbers, their sign bit, and the bits of infinity.
"""

from typing import Any

from numpy import int32, uint8, uint16

from clary._algorithms.folds import scan_cells, slot
from clary._algorithms.operations import add
from clary.cl import (
    atomic_add,
    barrier,
    get_global_id,
    get_group_id,
    get_local_id,
    local_array,
    private_array,
)

RUN_BITS = 8
TILE_BITS = 4
TILE_DIGITS = 1 << TILE_BITS
BANKS = 32


def key_of(order: Any, bits: Any) -> Any:
    """An unsigned integer that compares as the number does, with NaN last and the two zeros equal."""
    kind, sign, infinity = order
    if kind == "i":
        return bits ^ sign
    if kind != "f":
        return bits
    size = bits & (sign - 1)
    return (bits | sign | (sign - 1)) if size > infinity else (sign - size if bits >= sign else sign + size)


def digit_of(order: Any, bits: Any, shift: Any, width: Any) -> Any:
    return int32((key_of(order, bits) >> (shift & 63)) & ((1 << width) - 1))


def move(
    out: Any, out_places: Any, keys: Any, places: Any, row: Any, to: Any, source: Any, shift: Any
) -> None:
    """The first pass takes a key's position for its place."""
    out[row, to] = keys[row, source]
    if places is not None:
        out_places[row, to] = places[row, source] if shift > 0 else source


def sort_by_counting(order: Any, out: Any, out_places: Any, keys: Any) -> None:
    row, source = divmod(get_global_id(0), keys.shape[1])
    mine = key_of(order, keys[row, source])
    to = 0
    for i in range(keys.shape[1]):
        other = key_of(order, keys[row, i])
        to += (other < mine) | ((other == mine) & (i < source))
    move(out, out_places, keys, out_places, row, to, source, 0)


def count_runs(order: Any, run: Any, shift: Any, counts: Any, keys: Any) -> None:
    row, part = divmod(get_group_id(0), counts.shape[2])
    found = private_array(1 << RUN_BITS, int32)
    for digit in range(1 << RUN_BITS):
        found[digit] = 0
    for i in range(part * run, min(part * run + run, keys.shape[1])):
        found[digit_of(order, keys[row, i], shift, RUN_BITS)] += 1
    for digit in range(1 << RUN_BITS):
        counts[row, digit, part] = found[digit]


def move_runs(
    order: Any, run: Any, shift: Any, out: Any, out_places: Any, keys: Any, places: Any, ends: Any
) -> None:
    row, part = divmod(get_group_id(0), ends.shape[2])
    end = private_array(1 << RUN_BITS, ends.dtype)
    for digit in range(1 << RUN_BITS):
        end[digit] = ends[row, digit, part]
    for i in reversed(range(part * run, min(part * run + run, keys.shape[1]))):
        digit = digit_of(order, keys[row, i], shift, RUN_BITS)
        end[digit] -= 1
        move(out, out_places, keys, places, row, end[digit], i, shift)


def count_tiles(order: Any, tile: Any, shift: Any, counts: Any, keys: Any) -> None:
    group, depth = tile
    me = get_local_id(0)
    row, part = divmod(get_group_id(0), counts.shape[2])
    # A copy of the counters in each bank, so that neighbouring work-items never contend.
    found = local_array((TILE_DIGITS, BANKS), int32)
    for cell in range(me, TILE_DIGITS * BANKS, group):
        found[cell // BANKS, cell % BANKS] = 0
    start, last = part * group * depth + me, keys.shape[1] - 1
    held = private_array(depth, keys.dtype)
    for step in tuple(range(depth)):
        held[step] = keys[row, min(start + step * group, last)]
    barrier()
    for step in tuple(range(depth)):
        if start + step * group <= last:
            atomic_add(found, (digit_of(order, held[step], shift, TILE_BITS), me % BANKS), 1)
    barrier()
    if me < TILE_DIGITS:
        counts[row, me, part] = sum(found[me])


def move_tiles(
    order: Any, tile: Any, shift: Any, out: Any, out_places: Any, keys: Any, places: Any, ends: Any
) -> None:
    """Sorts the tile in local memory first, so that neighbouring work-items write neighbouring keys."""
    group, depth = tile
    me = get_local_id(0)
    row, part = divmod(get_group_id(0), ends.shape[2])
    start, last = part * group * depth, keys.shape[1] - 1
    size = min(group * depth, last + 1 - start)
    digits, sources = local_array(group * depth, uint8), local_array(group * depth, uint16)
    counters = local_array(slot(TILE_DIGITS * group), uint16)  # By digit, then by work-item.
    distances = local_array(TILE_DIGITS, ends.dtype)  # From a key's rank in the tile to its rank in the row.

    for step in tuple(range(depth)):
        i = step * group + me
        digits[i] = digit_of(order, keys[row, min(start + i, last)], shift, TILE_BITS)
    for digit in range(TILE_DIGITS):
        counters[slot(digit * group + me)] = 0
    barrier()
    mine = range(me * depth, min(me * depth + depth, size))
    for i in mine:
        counters[slot(digits[i] * group + me)] += 1
    scan_cells(add, counters, TILE_DIGITS * group, group)
    if me < TILE_DIGITS:
        distances[me] = ends[row, me, part] - counters[slot(me * group + group - 1)]
    barrier()
    for i in reversed(mine):
        counter = slot(digits[i] * group + me)
        counters[counter] -= 1
        sources[counters[counter]] = i
    barrier()
    for rank in range(me, size, group):
        i = sources[rank]
        move(out, out_places, keys, places, row, distances[digits[i]] + rank, start + i, shift)
