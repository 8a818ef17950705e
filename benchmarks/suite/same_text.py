"""Compiles the text of a Clary kernel with Numba, for a CPU's threads or for CUDA."""

import ast
import functools
import inspect
import textwrap
from collections.abc import Callable, Sequence
from types import FunctionType
from typing import Any

import numpy as np

IDS = ["id0", "id1", "id2"]


class _ForNumba(ast.NodeTransformer):
    """Ids become parameters, and floats become float32, which Clary infers and Numba would not."""

    def visit_Call(self, node: ast.Call) -> ast.expr:
        self.generic_visit(node)
        name = ast.unparse(node.func)
        if name == "get_global_id":
            return ast.Name(IDS[ast.literal_eval(node.args[0])], ast.Load())
        return ast.Call(ast.Name("float32", ast.Load()), node.args, []) if name == "float" else node

    def visit_Constant(self, node: ast.Constant) -> ast.expr:
        if isinstance(node.value, float):
            return ast.Call(ast.Name("float32", ast.Load()), [node], [])
        return node


def _compiled(function: FunctionType, ids: Sequence[str], jit: Callable[[Any], Any]) -> Any:
    from numba import float32

    tree = _ForNumba().visit(ast.parse(textwrap.dedent(inspect.getsource(function))))
    definition = tree.body[0]
    definition.returns = None
    definition.args.args = [ast.arg(name) for name in (*ids, *inspect.signature(function).parameters)]
    names: dict[str, Any] = {"float32": float32}
    for name in set(function.__code__.co_names) & function.__globals__.keys() - {"get_global_id"}:
        value = function.__globals__[name]
        if isinstance(value, FunctionType):
            value = _compiled(value, [], jit)
        names[name] = np.float32(value) if isinstance(value, float) else value
    exec(ast.unparse(tree), names)
    return jit(names[function.__name__])


def _defined(lines: list[str], **names: object) -> Any:
    exec("\n".join(lines), names)
    return names["whole"]


def _arguments(values: Sequence[Any]) -> list[Any]:
    return [np.float32(value) if isinstance(value, float) else value for value in values]


def with_prange(function: FunctionType, grid: tuple[int, ...], values: Sequence[Any]) -> Callable[[], object]:
    """The first axis is shared among the threads, and the last is the innermost loop."""
    from numba import njit, prange

    ids, parameters = IDS[: len(grid)], ", ".join(inspect.signature(function).parameters)
    point = _compiled(function, ids, njit(inline="always", error_model="numpy"))
    lines = [f"def whole(grid, {parameters}):"]
    for axis, name in enumerate(ids):
        lines.append(f"{' ' * (axis + 1)}for {name} in {'range' if axis else 'prange'}(grid[{axis}]):")
    # prange counts in uint64, which would make a float of `i - 1`.
    lines.append(f"    point({', '.join(f'int64({name})' for name in ids)}, {parameters})")
    whole = _defined(lines, point=point, prange=prange, int64=np.int64)
    return functools.partial(njit(parallel=True, error_model="numpy")(whole), grid, *_arguments(values))


def with_cuda(
    function: FunctionType, grid: tuple[int, ...], values: Sequence[Any]
) -> list[Callable[[], object]]:
    """Launches with a few blocks. Neighbouring threads go along the last axis that is not short."""
    from numba import cuda

    ids, parameters = IDS[: len(grid)], ", ".join(inspect.signature(function).parameters)
    lines = [
        f"def whole({''.join(f'size{axis}, ' for axis in range(len(grid)))}{parameters}):",
        f" {', '.join(reversed(ids))} = cuda.grid({len(grid)})",
        f" if {' and '.join(f'{name} < size{axis}' for axis, name in enumerate(ids))}:",
        f"  point({', '.join(ids)}, {parameters})",
    ]
    whole = cuda.jit(_defined(lines, point=_compiled(function, ids, cuda.jit(device=True)), cuda=cuda))
    blocks = [(64,), (256,)] if len(grid) == 1 else [(32, 8, 1), (128, 2, 1)]
    if len(grid) > 1 and grid[-1] < 32:
        blocks = [(grid[-1], 32, 2), (grid[-1], 8, 1)]
    launches: list[Callable[[], object]] = []
    for block in blocks:
        counts = tuple(-(-size // side) for size, side in zip(reversed(grid), block, strict=False))
        launches.append(functools.partial(whole[counts, block[: len(grid)]], *grid, *_arguments(values)))
    return launches
