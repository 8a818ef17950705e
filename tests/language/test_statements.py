"""Statements, tuples, helpers and captured values."""

import math
from collections import namedtuple

import numpy as np
from checks import Checks, of

from clary import Array1D, float32, int32, private_array

check = Checks()
N = of(int32, -3, 0, 1, 2, 5, 12)
X = of(float32, -1.5, 0, 2.25)
DEBUG, MODE, NOTHING = False, "fast", None
PRIMES = (2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31, 37)
STEPS = ((0, 1), (1, 0), (-1, 0.5))
TABLE = np.arange(12, dtype=np.int32).reshape(3, 4) ** 2
HALF = np.float32(0.5)
POINT = namedtuple("Point", "x y")(3, 4.5)


class Settings:
    rate = 0.25

    @staticmethod
    def twice(x):
        return 2 * x


@check(N)
def augmented_assignments(n):
    """A docstring."""
    x = n
    x += 7
    x *= 3
    x -= 1
    x //= 2
    x **= 2
    x %= 97
    x <<= 3
    x >>= 1
    x |= 5
    x &= ~2
    x ^= n
    y = x
    y /= 4
    return x, y


@check(N)
def annotated_assignments(n):
    count: int = n
    scale: float32 = 2
    later: float
    later = n / 2
    pair: tuple[int, int] = (n, 1)
    other: tuple = pair
    return count, scale, later, other[0]


@check(N)
def chained_assignment(n):
    a = b = n + 1
    a += 1
    n = c = n * 2
    return a, b, c, n


@check(N, X)
def unpacking(n, x):
    pair = n, x
    (a, b), c = pair, 3
    first, *middle, last = 1, n, x, 4
    a, b, c = b, c, a
    d, e = pair
    return a, b, c, first, middle[1], len(middle), last, d, e, (*pair, 0)[1]


@check(N)
def tuples_are_values(n):
    t = (n, n + 1)
    u = t
    for _ in range(3):
        t = (t[1], t[0] + t[1])
    n = 0
    return t, u, t + u, (t * 2)[1:], t[::-1], t == u, t < u, (1, 2) != (1, 2, 3), max(t), min(t, u), t[-1]


@check(N, N)
def chained_comparisons(a, b):
    return 0 <= a < b, a < b < 5 != a, a == b == 2, -1 < a <= 2 < b


@check(N)
def membership(n):
    return n in (1, 5), n not in PRIMES, n in range(0, 9, 2), n in range(12, 0, -7), (n, 0) in STEPS, n in ()


@check(N)
def walrus(n):
    total = (m := n + 1) * m + (m := 2) + m
    if (k := n * n) > 3 and (m := k - 1):
        total += m
    while (n := n - 1) > 0:
        total += n
    return total, m, k, n


@check(N, X)
def logic_gives_operands(n, x):
    return n or 7, n and x, x or n or 9, n and x and 3, not n, (n or x) and 2, NOTHING or n


@check(N)
def branches(n):
    if n < 0:
        kind = -1
    elif n == 0:
        pass
        kind = 0
    elif n % 2:
        if n > 2:
            return 50
        kind = 1
    else:
        kind = 2
    return kind


@check(N)
def constant_branches_are_not_typed(n):
    if DEBUG:
        n = [undefined, {}]
    if MODE == "fast" and NOTHING is None:
        n += 1
    elif len(PRIMES) > 3:
        n = "text"
    while DEBUG:
        n = {}
    return n if not DEBUG else missing


@check(N, N, of(int32, -4, -1, 1, 3))
def ranges(start, stop, step):
    total = count = 0
    last = 99
    for last in range(start, stop, step):
        total = total * 3 % 1000 + last
        count += 1
    for k in reversed(range(start, stop, step)):
        total = total * 3 % 1000 + k
    return total, count, last, len(range(start, stop, step))


@check(N)
def a_range_is_fixed_on_entry(n):
    total, step = 0, 2
    for i in range(0, n, step):
        n, step = n + 1, 1
        i *= 10
        total += i
    for n in range(n):  # noqa: B020
        total += n
    return total, n


@check(of(np.int64, 2**63 - 10))
def a_range_may_end_at_the_limit(start):
    count = 0
    for _ in range(start, start + 2, 3):
        count += 1
    return count


@check(N)
def break_continue_and_else(n):
    found = 0
    for i in range(2, n):
        if i == 2:
            continue
        if n % i == 0:
            found = i
            break
    else:
        found = -1
    k = 0
    while k < n:
        k += 1
        if k == 4:
            break
    else:
        k = 100
    return found, k


@check(N)
def else_belongs_to_the_outer_loop(n):
    total = 0
    for i in range(5):
        for j in range(i):
            if i * j > n:
                break
        else:
            total += 10
            continue
        total += j
        if total > 21:
            break
    return total, i


@check(N)
def return_from_loops(n):
    while True:
        for i in range(4):
            for j in (1, 2):
                if i * j == n:
                    return i, j
        n = (n + 7) % 5


@check(N)
def loops_over_tuples(n):
    total = 0
    for dx, dy in STEPS:
        if dx == n:
            continue
        total += dx * n + dy
    for index, prime in enumerate(PRIMES, 1):
        if prime > n:
            break
    else:
        index = -1
    for a, b in zip(reversed(PRIMES), (n, 0.5, True), strict=False):
        total += a * b
    for f in (abs, math.floor, lambda v: v * v):
        total += f(n)
    return total, index


@check(N)
def loops_over_arrays(n):
    total = 0
    for index, row in enumerate(TABLE):
        for a, b in zip(row, reversed(TABLE[0]), strict=True):
            total += (a + n) * b * index
    return total, sum(TABLE[1]), max(TABLE[n % 3]), any(TABLE[0]), all(TABLE[0])


@check(N)
def assigned_on_an_earlier_pass(n):
    total = 0
    for i in range(n):
        if i > 0:
            total += previous
        previous = i * 0.5
    return total


@check(N)
def types_widen_through_a_chain(n):
    a = b = c = 0
    for _ in range(n):
        a, b, c = b, c, c + 0.5
    return a, b, c


@check(N)
def captured_values(n):
    shape = TABLE.shape[1], len(TABLE), TABLE.size, TABLE.ndim
    picked = PRIMES[n % 12], PRIMES[-1], STEPS[n % 3][1], TABLE[n % 3, -1], TABLE[1][n % 4]
    return shape, picked, HALF * n, POINT.y * n, POINT[0], Settings.rate, Settings.twice(n), math.tau, np.e


def scaled(x, factor=2, *, offset=0.5):
    return x * factor + offset


def total_of(first, /, *others):
    for other in others:
        first += other
    return first


def apply_twice(f, x):
    return f(f(x))


def adder(amount):
    return lambda x: x + amount


def optional(x, limit=None):
    return x if limit is None else min(x, limit)


def sign_of(n):
    if n < 0:
        return -1
    if n >= 0:
        return 1
    assert False, "unreachable"  # noqa: B011


ADD_THREE = adder(3)


@check(N, X)
def helpers_are_generic(n, x):
    calls = scaled(n), scaled(x, n), scaled(offset=n, x=x), scaled(*(n, 3)), total_of(n), total_of(n, x, 1)
    return calls, optional(n), optional(n, 1), sign_of(n)


@check(N)
def functions_are_values(n):
    chosen = abs if DEBUG else scaled
    return (
        apply_twice(chosen, n),
        apply_twice(lambda v: v * n, 2),
        adder(n)(4),
        ADD_THREE(n),
        apply_twice(abs, n),
    )


@check(N)
def nested_functions_see_later_values(n):
    def outer(x, first=n):
        def inner():
            return x + n + later

        return inner() * first

    later = 1
    before = outer(2)
    n, later = n + 10, 2.5
    return before, outer(2)


def composed(f, g):
    return lambda x: f(g(x))


@check(N)
def returned_closures_see_later_values(n):
    both = composed(lambda v: v + n, abs)
    before = both(-1)
    n = n * 3
    return before, both(-1)


def wrapped(f, amount):
    def inner(x):
        return f(x) + amount

    return optional(f), inner


@check(N)
def a_closure_keeps_the_call_that_made_it(n):
    first, second = wrapped(wrapped(abs, n)[1], 100)
    return first(-1), second(-1)


@check(N)
def arguments_are_not_changed(n):
    def spoil(n):
        n += 1
        return n

    return spoil(n) + n + spoil(n)


def fill(array: Array1D[int32], start):
    for index in range(len(array)):
        array[index] = start + index


@check(N, expect=lambda n: (0, 3 * n + 3, n + 2, 2, 0))
def private_arrays(n):
    grid = private_array((2, 3), int32)
    row: Array1D[int32] = grid[1]
    fill(row, n)
    seen = 0
    for _ in range(2):
        fresh = private_array(2, dtype=float32)
        seen += fresh[n % 2]
        fresh[n % 2] = 5
    a, b, c = grid[-1]
    return grid[0, n % 3], sum(row), c, len(grid), seen


@check(N, expect=lambda n: 0 if n <= 0 else n)
def arrays_swap(n):
    old, new = private_array(2, int32), private_array(2, int32)
    for _ in range(n):
        new[0] = old[0] + 1
        old, new = new, old
    return old[0]


@check(N)
def any_name_works(n):
    int_, double, kernel, float4, NULL, M_PI, __global, _ = n, 1, 2, 3, 4, 5, 6, 7
    α, 変数, u03b1, get_global_id, clary_mod_int, min, ß = n + 1, n + 2, n + 3, n + 4, n + 5, n + 6, n + 7
    for unsigned in range(n):
        double, kernel, float4, NULL, M_PI, __global, _ = (
            kernel,
            float4,
            NULL,
            M_PI,
            __global,
            _,
            double + unsigned,
        )
    fabs, t, t_2, M_PI_H, select, a_b, a__b = n * 0.5, n * 2, n * 3, n * 4, n * 5, n * 6, n * 7
    first = int_, double, kernel, float4, NULL, M_PI, __global, _, α, 変数, u03b1, get_global_id, ß
    return first, clary_mod_int % (n | 1), min, abs(fabs), (t + 1) ** 2, t_2, M_PI_H, select, a_b, a__b


def dot(step, filter):
    return step * filter


def größe(main):
    return main + 1


check.add("any helper name works", lambda n: dot(größe(n), n), N)

test_as_python = check.as_test()
