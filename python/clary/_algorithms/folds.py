"""Kernel code for reductions and scans.

Everything combines neighbours in order, so a function need only be associative and needs no identity. The
order depends on the sizes alone, which makes results repeatable.

A state is a value, or with `places` a value and its position. An operation is `(load, combine)`, where
`load(kind, x, y, i)` makes the state of element i from the one or two inputs.
"""

from typing import Any

from clary.cl import barrier, get_global_id, get_group_id, get_local_id, local_array, private_array

BLOCK = 16  # A work-item folds this many elements as a tree.
RADIX = 8  # Each round in local memory leaves one cell of this many.


def fold_tree(combine: Any, item: Any, first: Any, count: Any) -> Any:
    """`count` is a constant."""
    if count == 1:
        return item(first)
    half = count // 2
    return combine(
        fold_tree(combine, item, first, half), fold_tree(combine, item, first + half, count - half)
    )


def fold_span(combine: Any, item: Any, start: Any, stop: Any) -> Any:
    total = item(start)
    for i in range(start + 1, stop):
        total = combine(total, item(i))
    return total


def keeping(kind: Any, combine: Any) -> Any:
    return lambda first, second: kind(combine(first, second))


def put(values: Any, places: Any, at: Any, state: Any) -> None:
    if places is None:
        values[at] = state
    else:
        values[at], places[at] = state


def slot(cell: Any) -> Any:
    """Gaps in local memory keep strided accesses off each other's banks."""
    return cell + (cell >> 5)


def read_quad(lines: Any, quads: Any, row: Any, quad: Any) -> Any:
    if lines is None:
        return 0, 0, 0, 0
    if quads is not None:
        return tuple(quads[row, quad])
    i = 4 * quad
    return lines[row, 0, i], lines[row, 0, i + 1], lines[row, 0, i + 2], lines[row, 0, i + 3]


def own_run(inner: Any, parts: Any) -> Any:
    """The work-item's line, as two indices, and which run of it."""
    rest, column = divmod(get_global_id(0), inner)
    row, part = divmod(rest, parts)
    return row, column, part


def fold_run(
    operation: Any, run: Any, out: Any, places: Any, a: Any, b: Any, at: Any, in_blocks: Any
) -> None:
    load, combine = operation
    join = keeping(out.dtype, combine) if places is None else combine
    row, column, part = at
    start = part * run
    stop = min(start + run, a.shape[2])

    def item(i: Any) -> Any:
        return load(out.dtype, a[row, column, i], 0 if b is None else b[row, column, i], i)

    def block(number: Any) -> Any:
        first = start + number * BLOCK
        if first + BLOCK <= stop:
            return fold_tree(join, item, first, BLOCK)
        return fold_span(join, item, first, stop)

    if in_blocks:
        put(out, places, at, fold_span(join, block, 0, (stop - start + BLOCK - 1) // BLOCK))
    else:
        put(out, places, at, fold_span(join, item, start, stop))


def reduce_runs(operation: Any, run: Any, out: Any, places: Any, a: Any, b: Any) -> None:
    fold_run(operation, run, out, places, a, b, own_run(out.shape[1], out.shape[2]), True)


def reduce_columns(operation: Any, run: Any, out: Any, places: Any, a: Any, b: Any) -> None:
    """The same, on a grid whose neighbouring columns a schedule can give to the lanes of a vector."""
    fold_run(operation, run, out, places, a, b, (get_global_id(2), get_global_id(0), get_global_id(1)), True)


def reduce_in_any_order(operation: Any, run: Any, out: Any, places: Any, a: Any, b: Any) -> None:
    """Where no grouping changes the result, a plain loop will do, which a schedule shares among lanes."""
    fold_run(operation, run, out, places, a, b, (get_global_id(1), 0, get_global_id(0)), False)


def reduce_tiles(
    operation: Any, tile: Any, out: Any, places: Any, a: Any, a_quads: Any, b: Any, b_quads: Any
) -> None:
    load, combine = operation
    join = keeping(out.dtype, combine) if places is None else combine
    group, depth = tile
    cells = local_array(slot(group * depth), out.dtype)
    cell_places = None if places is None else local_array(slot(group * depth), places.dtype)
    me = get_local_id(0)
    row, part = divmod(get_group_id(0), out.shape[2])
    first_quad, length = part * group * depth, a.shape[2]

    def whole_quad(quad: Any) -> Any:
        x, y = read_quad(a, a_quads, row, quad), read_quad(b, b_quads, row, quad)
        return fold_tree(join, lambda lane: load(out.dtype, x[lane], y[lane], 4 * quad + lane), 0, 4)

    def item(i: Any) -> Any:
        return load(out.dtype, a[row, 0, i], 0 if b is None else b[row, 0, i], i)

    if 4 * (first_quad + group * depth) <= length:
        for step in tuple(range(depth)):  # Unrolled, to have all the loads in flight at once.
            put(cells, cell_places, slot(step * group + me), whole_quad(first_quad + step * group + me))
    count = min(group * depth, (length + 3 >> 2) - first_quad)
    if 4 * (first_quad + group * depth) > length:
        for cell in range(me, count, group):
            start = 4 * (first_quad + cell)
            put(cells, cell_places, slot(cell), fold_span(join, item, start, min(start + 4, length)))
    total = fold_cells(join, cells, cell_places, count, group, group * depth)
    if me == 0:
        put(out, places, (row, 0, part), total)


def fold_cells(
    combine: Any, cells: Any, places: Any, count: Any, group: Any, room: Any, stride: Any = 1
) -> Any:
    """The whole work-group folds `count` cells, of the `room` that there is."""

    def state(cell: Any) -> Any:
        return cells[slot(cell)] if places is None else (cells[slot(cell)], places[slot(cell)])

    barrier()
    if stride >= room:
        return state(0)
    for first in range(get_local_id(0) * RADIX * stride, count, group * RADIX * stride):
        total = state(first)
        for cell in range(first + stride, min(first + RADIX * stride, count), stride):
            total = combine(total, state(cell))
        put(cells, places, slot(first), total)
    return fold_cells(combine, cells, places, count, group, room, stride * RADIX)


def scan_cells(combine: Any, cells: Any, count: Any, group: Any, stride: Any = 1) -> None:
    """The whole work-group turns each cell into the fold up to it. `count` is a constant power of two."""
    width = min(RADIX, count // stride)
    blocks = count // (stride * width)
    barrier()
    for block in range(get_local_id(0), blocks, group):
        before = block * width * stride - 1
        total = cells[slot(before + stride)]
        for step in tuple(range(2, width + 1)):
            total = combine(total, cells[slot(before + step * stride)])
            cells[slot(before + step * stride)] = total
    if blocks > 1:
        scan_cells(combine, cells, count, group, stride * width)
        for block in range(get_local_id(0) + 1, blocks, group):
            before = block * width * stride - 1
            total = cells[slot(before)]
            for step in tuple(range(1, width)):
                cells[slot(before + step * stride)] = combine(total, cells[slot(before + step * stride)])
    barrier()


def scan_runs(operation: Any, run: Any, out: Any, a: Any, carries: Any) -> None:
    """`carries` holds the fold up to the end of each run."""
    kind = out.dtype
    join = keeping(kind, operation[1])
    row, column, part = own_run(out.shape[1], (out.shape[2] + run - 1) // run)
    start = part * run
    total = kind(a[row, column, start])
    carry = carries[row, column, part - 1] if part > 0 else total
    for i in range(start, min(start + run, out.shape[2])):
        if i > start:
            total = join(total, kind(a[row, column, i]))
        out[row, column, i] = join(carry, total) if part > 0 else total


def scan_tiles(
    operation: Any, tile: Any, out: Any, out_quads: Any, a: Any, a_quads: Any, carries: Any
) -> None:
    kind = out.dtype
    join = keeping(kind, operation[1])
    group, depth = tile
    cells, held = local_array(slot(group * depth), kind), private_array((depth, 4), kind)
    steps, lanes = tuple(range(depth)), (0, 1, 2, 3)
    me, length = get_local_id(0), a.shape[2]
    row, part = divmod(get_group_id(0), (length + 4 * group * depth - 1) // (4 * group * depth))
    first_quad = part * group * depth
    is_whole = 4 * (first_quad + group * depth) <= length

    if is_whole:
        for step in steps:
            for lane, value in enumerate(read_quad(a, a_quads, row, first_quad + step * group + me)):
                held[step, lane] = value
    else:  # Copies of the last element pad the tile. Their results are dropped.
        for step in steps:
            for lane in lanes:
                held[step, lane] = a[row, 0, min(4 * (first_quad + step * group + me) + lane, length - 1)]
    carry = carries[row, 0, part - 1] if part > 0 else held[0, 0]
    for step in steps:
        for lane in lanes[1:]:
            held[step, lane] = join(held[step, lane - 1], held[step, lane])
        cells[slot(step * group + me)] = held[step, 3]
    scan_cells(join, cells, group * depth, group)

    for step in steps:
        cell = step * group + me
        if cell > 0 or part > 0:
            before = cells[slot(cell - 1)] if cell > 0 else carry
            if cell > 0 and part > 0:
                before = join(carry, before)
            for lane in lanes:
                held[step, lane] = join(before, held[step, lane])
        quad = first_quad + cell
        if out_quads is not None and is_whole:
            out_quads[row, quad] = out_quads.dtype(held[step, 0], held[step, 1], held[step, 2], held[step, 3])
        else:
            for lane in lanes:
                if 4 * quad + lane < length:
                    out[row, 0, 4 * quad + lane] = held[step, lane]
