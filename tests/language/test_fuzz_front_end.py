"""Any type string and any Python function give a result or a clear error.

`pytest --hypothesis-profile long` searches for longer.
"""

import ast
import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

import clary
from clary import _core

SCALARS = ["char", "uchar", "short", "ushort", "int", "uint", "long", "ulong", "float", "double"]
PIECES = ["global:", "local:", "constant:", "const:", "ptr_", ":", " ", "void", "4", "3", "\0", "é", *SCALARS]


def declare(type_string):
    compiler = clary.Compiler()

    @compiler.define("kernel", a=type_string)
    def k(a):
        pass

    return compiler.code


@given(
    st.sampled_from(["global:", "constant:", "local:"]),
    st.booleans(),
    st.sampled_from(SCALARS),
    st.sampled_from(["", "2", "3", "4", "8", "16"]),
)
def test_well_formed_type_strings_reach_the_signature(space, const, scalar, lanes):
    signature = declare(f"{space}{'const:' * const}ptr_{scalar}{lanes}")
    assert space[:-1] in signature and scalar + lanes in signature


@given(st.text() | st.lists(st.sampled_from(PIECES)).map("".join))
def test_any_type_string(text):
    try:
        assert "void k(" in declare(text)
    except clary.CompileError as error:
        assert error.filename == __file__


def test_an_endless_type_string_is_refused():
    with pytest.raises(clary.CompileError):
        declare("global:" + "ptr_" * 1_000_000 + "float")


def forms(templates, **parts):
    return st.builds(
        lambda template, **values: template.format(**values), st.sampled_from(templates), **parts
    )


ATOMS = "a b n x y math.pi 0 1 -1 2.5 1j 2**64 True None 's' b's' ... () a.shape len min float4".split()
OPERATORS = [*"+ - * / // % ** << >> & | ^ @ < == != and or is in".split(), "not in"]
EXPRESSIONS = """({p} {op} {q}); (-{p}); (not {p}); ({p})[{q}]; b[{p}, {q}]; a[{p}:{q}]; ({p}, {q})
(*{p}, {q}); [{p}]; ({p} if {q} else n); ({p} < {q} <= n); (x := {p}); ({p})({q}); max({p}, {q})
round({p}, ndigits={q}); min(**{p}); ({p}).x; (lambda y, /, z={q}, *c, w=1, **d: {p})(1); get_global_id({p})
(lambda y: {p})({q}); f"{{n!r:>{{x}}}}"; math.sqrt({p}); int({p}); (yield); {{{p}}}"""
expressions = st.recursive(
    st.sampled_from(ATOMS),
    lambda inner: forms(
        EXPRESSIONS.replace("\n", "; ").split("; "), p=inner, q=inner, op=st.sampled_from(OPERATORS)
    ),
    max_leaves=6,
)
SIMPLE = """x = {p}; x = y = {p}; x, y = {p}; x, *y = {p}; a[{p}] = {q}; a[{p}] += {q}; x //= {p}
y: float = {p}; y: {p}; {p}; return; return {p}; assert {p}, {q}; print({p}); pass; barrier()
atomic_add(a, {p}, {q}); del x; import os; raise"""
COMPOUND = [
    "if {p}:\n{s}\nelse:\n{t}",
    "while {p}:\n{s}\n    break\nelse:\n{t}",
    "for x in range({p}):\n{s}\n    continue",
    "for x, y in {p}:\n{s}",
    "def y(x, z={p}):\n{s}\nx = y(1)",
    "try:\n{s}\nfinally:\n{t}",
]


def block(statements):
    return st.lists(statements, min_size=1, max_size=3).map(
        lambda lines: "    " + "\n".join(lines).replace("\n", "\n    ")
    )


statements = st.recursive(
    forms(SIMPLE.replace("\n", "; ").split("; "), p=expressions, q=expressions),
    lambda inner: forms(COMPOUND, p=expressions, s=block(inner), t=block(inner)),
    max_leaves=5,
)


@given(block(statements))
def test_any_function(body):
    types = clary.Array1D[clary.int32], clary.Array2D[clary.float32], int
    try:
        kernel = clary.kernel_from_source(f"import math\ndef k(a, b, n):\n    x = y = n\n{body}", "k")
        transpiler = clary._kernel.transpile_together([(kernel, types)])
        assert "void k(" in transpiler.plain_form().source
        assert transpiler.tuned_form(_core.Target("gpu")).kernels[0].variants
    except clary.CompileError as error:
        assert 2 <= error.lineno <= body.count("\n") + 4


@given(block(statements), st.data())
def test_a_damaged_tree_is_exported_or_refused(body, data):
    function = ast.parse(f"def k(a, b, n):\n{body}").body[0]
    nodes = [node for node in ast.walk(function) if node._fields]
    node = data.draw(st.sampled_from(nodes))
    replacement = data.draw(
        st.sampled_from([None, [], [None], 7, "text", ast.Pass(), function.args, *nodes[1:4]])
    )
    if replacement not in ast.walk(function) or node not in ast.walk(replacement):
        setattr(node, data.draw(st.sampled_from(node._fields)), replacement)
    with contextlib.suppress(TypeError, ValueError, AttributeError, IndexError):
        assert all(isinstance(name, str) for name in _core.Tree(function).free_names())
