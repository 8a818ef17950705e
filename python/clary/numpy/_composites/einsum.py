"""Einstein's summation, as products of two operands at a time."""

import itertools
import math
import re
import string
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from clary._algorithms.operands import into_out
from clary._algorithms.products import product
from clary.numpy._composites.common import grouped
from clary.numpy._conversion import as_arrays, asarray
from clary.numpy._ndarray import ndarray, scalar_if_no_axes

__all__ = ["einsum"]

_LETTERS = string.ascii_uppercase + string.ascii_lowercase
_FIRST_HIDDEN = 0x100  # The axes that an ellipsis stands for are labelled from this character on.
_TERM = re.compile(r"[a-zA-Z]*(\.\.\.)?[a-zA-Z]*")


class _Term(NamedTuple):
    array: ndarray
    labels: str  # One for each axis.


def einsum(*operands: Any, out: Any = None, dtype: Any = None, optimize: Any = False) -> Any:
    """It always picks the order of the products itself, whatever `optimize` says."""
    text, values = (operands[0], operands[1:]) if isinstance(operands[0], str) else _from_lists(operands)
    arrays = as_arrays(*values)
    dtype = np.result_type(*(array.dtype for array in arrays)) if dtype is None else dtype
    inputs, wanted = _parse(text, [array.ndim for array in arrays])
    terms = [_diagonals(asarray(array, dtype), labels) for array, labels in zip(arrays, inputs, strict=True)]
    extents = _extents(terms)
    terms = [_without_broadcasts(term, extents) for term in terms]
    while len(terms) > 1:
        first, second = min(
            itertools.combinations(range(len(terms)), 2), key=lambda pair: _cost(terms, pair, extents)
        )
        right, left = terms.pop(second), terms.pop(first)
        terms.append(_contract(left, right, wanted + "".join(term.labels for term in terms)))
    result = _arranged(_summed(terms[0], wanted), wanted)
    return into_out(scalar_if_no_axes(result), out)


def _from_lists(operands: Sequence[Any]) -> tuple[str, Sequence[Any]]:
    """For the form `einsum(a, [0, 1], b, [1, 2], [0, 2])`."""

    def spelt(labels: Sequence[Any]) -> str:
        if not all(label is ... or 0 <= label < len(_LETTERS) for label in labels):
            raise ValueError(f"a subscript is ... or lies from 0 to {len(_LETTERS) - 1}, unlike {labels}")
        return "".join("..." if label is ... else _LETTERS[label] for label in labels)

    text = ",".join(map(spelt, operands[1::2]))
    return (f"{text}->{spelt(operands[-1])}", operands[:-1:2]) if len(operands) % 2 else (text, operands[::2])


def _parse(text: str, ranks: Sequence[int]) -> tuple[list[str], str]:
    """The labels of each operand and of the result, with no ellipsis left."""
    given, arrow, wanted = text.replace(" ", "").partition("->")
    inputs = given.split(",")
    if not all(map(_TERM.fullmatch, [*inputs, wanted])):
        raise ValueError(f"each term of {text!r} must be letters, with at most one '...'")
    if len(inputs) != len(ranks):
        raise ValueError(f"{text!r} names {len(inputs)} operands, but there are {len(ranks)}")
    spare = [rank - len(term.replace(".", "")) for term, rank in zip(inputs, ranks, strict=True)]
    for term, rank, count in zip(inputs, ranks, spare, strict=True):
        if count < 0 or (count and "." not in term):
            raise ValueError(f"the subscripts {term!r} do not suit an operand with {rank} axes")
    hidden = "".join(chr(_FIRST_HIDDEN + axis) for axis in range(max(spare)))
    if not arrow:
        wanted = "..." + "".join(letter for letter in _LETTERS if given.count(letter) == 1)
    if hidden and "." not in wanted:
        raise ValueError(f"the result of {text!r} needs a '...' for the axes that have no letter")
    if any(wanted.count(letter) > 1 or letter not in given for letter in wanted.replace(".", "")):
        raise ValueError(f"each subscript of the result of {text!r} must appear once, and in an operand")
    inputs = [term.replace("...", hidden[len(hidden) - n :]) for term, n in zip(inputs, spare, strict=True)]
    return inputs, wanted.replace("...", hidden)


def _diagonals(array: ndarray, labels: str) -> _Term:
    """A view in which no label is repeated."""
    extents: dict[str, int] = {}
    strides: dict[str, int] = {}
    for label, extent, stride in zip(labels, array.shape, array._strides, strict=True):
        if extents.setdefault(label, extent) != extent:
            raise ValueError(f"the subscript {label!r} names axes of different extents in {array.shape}")
        strides[label] = strides.get(label, 0) + stride
    return _Term(array._view(tuple(extents.values()), tuple(strides.values())), "".join(extents))


def _extents(terms: Sequence[_Term]) -> dict[str, int]:
    extents: dict[str, int] = {}
    for array, labels in terms:
        for label, extent in zip(labels, array.shape, strict=True):
            if extents.get(label, 1) == 1:
                extents[label] = extent
            elif extent not in (1, extents[label]):
                shapes = " ".join(str(term.array.shape) for term in terms)
                raise ValueError(f"einsum's operands could not be broadcast together with shapes {shapes}")
    return extents


def _without_broadcasts(term: _Term, extents: dict[str, int]) -> _Term:
    """Drops each axis of one element that meets a longer one."""
    kept = [label for label, n in zip(term.labels, term.array.shape, strict=True) if n == extents[label]]
    return _Term(asarray(term.array.reshape([extents[label] for label in kept])), "".join(kept))


def _cost(terms: Sequence[_Term], pair: tuple[int, int], extents: dict[str, int]) -> tuple[bool, int]:
    """The multiplications of one product. An outer product comes last, since it enlarges the rest."""
    left, right = (set(terms[position].labels) for position in pair)
    return left.isdisjoint(right), math.prod(extents[label] for label in left | right)


def _summed(term: _Term, needed: str) -> _Term:
    axes = tuple(axis for axis, label in enumerate(term.labels) if label not in needed)
    if not axes:
        return term
    labels = "".join(label for label in term.labels if label in needed)
    return _Term(term.array.sum(axes, dtype=term.array.dtype), labels)


def _arranged(term: _Term, labels: str) -> Any:
    """With an axis for each label, which has one element if the term lacks it."""
    order = [term.labels.index(label) for label in labels if label in term.labels]
    index = (slice(None) if label in term.labels else None for label in labels)
    return term.array.transpose(order)[(*index, ...)]


def _contract(left: _Term, right: _Term, needed: str) -> _Term:
    left, right = _summed(left, needed + right.labels), _summed(right, needed + left.labels)
    if len(right.labels) > len(left.labels):  # Its order of axes is the likelier to run along memory.
        left, right = right, left
    rows = "".join(label for label in left.labels if label not in right.labels)
    columns = "".join(label for label in right.labels if label not in left.labels)
    batch = "".join(label for label in left.labels if label in right.labels and label in needed)
    inner = "".join(label for label in left.labels if label in right.labels and label not in needed)
    if not (inner and (columns or (rows and not batch))):  # No matrix takes part, so this is one expression.
        labels = left.labels + columns
        return _summed(_Term(_arranged(left, labels) * _arranged(right, labels), labels), needed)
    a = grouped(left.array, *([left.labels.index(x) for x in group] for group in (batch, rows, inner)))
    b = grouped(right.array, *([right.labels.index(x) for x in group] for group in (batch, inner, columns)))
    extents, labels = _extents([left, right]), batch + rows + columns
    return _Term(asarray(product(a, b).reshape([extents[label] for label in labels])), labels)
