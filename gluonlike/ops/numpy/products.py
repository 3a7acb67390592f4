"""NumPy's products. Each labels the axes of its operands, and `contract` turns a pair into one GEMM."""

import math
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np

from gluonlike.core.op import Op
from gluonlike.core.operand import Operand
from gluonlike.core.sizes import example_of
from gluonlike.core.types import Shape
from gluonlike.errors import ArgumentError, ShapeError
from gluonlike.ops.checks import broadcast_shapes, normalize_axes
from gluonlike.ops.math.matrix import MatMul
from gluonlike.ops.primitives import Permute, SumOver, view
from gluonlike.ops.tensor.subscript import Stride

Labels = Sequence[Hashable]


class Labelled(NamedTuple):
    """An array, and a label for each of its axes."""

    array: Any
    labels: Labels

    def sizes(self, labels: Labels) -> Shape:
        return tuple([self.array.shape[self.labels.index(label)] for label in labels])

    def arranged(self, labels: Labels) -> Any:
        """The array with its axes in this order."""
        axes = tuple(map(self.labels.index, labels))
        return self.array if list(labels) == list(self.labels) else Permute(axes)(self.array)

    def summed_to(self, needed: Labels) -> "Labelled":
        """Summed over the axes whose labels are not needed."""
        kept = [label for label in self.labels if label in needed]
        if len(kept) == len(self.labels):
            return self
        axes = tuple(axis for axis, label in enumerate(self.labels) if label not in needed)
        return Labelled(view(SumOver(axes)(self.array), self.sizes(kept)), kept)

    def as_matrices(self, batch: Labels, rows: Labels, columns: Labels) -> tuple[Any, bool]:
        """A batch of matrices, and whether they are transposed, which may save a copy."""
        is_transposed = list(self.labels) == [*batch, *columns, *rows] != [*batch, *rows, *columns]
        groups = (columns, rows) if is_transposed else (rows, columns)
        shape = *self.sizes(batch), *(math.prod(self.sizes(group)) for group in groups)
        return view(self.arranged([*batch, *groups[0], *groups[1]]), shape), is_transposed


def contract(a: Labelled, b: Labelled, needed: Labels) -> Labelled:
    """The product, summed over the labels that are not needed. Axes with one label have one size."""
    a, b = a.summed_to([*needed, *b.labels]), b.summed_to([*needed, *a.labels])
    shared = [label for label in a.labels if label in b.labels]
    if a.sizes(shared) != b.sizes(shared):
        raise ShapeError(f"cannot multiply shapes {a.array.shape} and {b.array.shape}.")
    batch, depth = [x for x in shared if x in needed], [x for x in shared if x not in needed]
    rows, columns = ([label for label in each.labels if label not in shared] for each in (a, b))
    (left, flip_a), (right, flip_b) = a.as_matrices(batch, rows, depth), b.as_matrices(batch, depth, columns)
    if depth:
        product = MatMul(flip_a, flip_b)(left, right)
    else:
        product = view(left, (*a.sizes(batch), math.prod(a.sizes(rows)), 1)) * right
    return Labelled(view(product, a.sizes(batch + rows) + b.sizes(columns)), batch + rows + columns)


def _without_broadcast_axes(terms: Sequence[Labelled], among: Labels) -> list[Labelled]:
    """The terms without the axes of size 1 whose label another term gives another size."""
    wide = {
        label for array, labels in terms for label, size in zip(labels, array.shape, strict=True) if size != 1
    }.intersection(among)
    results = []
    for array, labels in terms:
        kept = [axis for axis, label in enumerate(labels) if label not in wide or array.shape[axis] != 1]
        results.append(Labelled(view(array, [array.shape[i] for i in kept]), [labels[i] for i in kept]))
    return results


class Matmul(Op, name="_npi_matmul"):
    """The matrix product over the last two axes. The others broadcast, and a vector is a row or a column."""

    inputs = ("a", "b")

    def expand(self, a: Operand, b: Operand) -> Any:
        if not a.ndim or not b.ndim:
            raise ShapeError(f"expects at least one axis, but got shapes {a.shape} and {b.shape}. Use *.")
        if a.ndim == b.ndim > 1 and a.shape[:-2] == b.shape[:-2]:
            return MatMul()(a, b)
        batch = range(-len(broadcast_shapes(a.shape[:-2], b.shape[:-2])), 0)
        rows, columns = ["rows"][: a.ndim - 1], ["columns"][: b.ndim - 1]
        terms = (
            Labelled(a, [*range(2 - a.ndim, 0), *rows, "depth"]),
            Labelled(b, [*range(2 - b.ndim, 0), "depth", *columns]),
        )
        left, right = _without_broadcast_axes(terms, batch)
        return contract(left, right, result := [*batch, *rows, *columns]).arranged(result)


class TensorDot(Op, name="_npi_tensordot"):
    """The sum of products over pairs of axes. The result has the other axes of `a`, then those of `b`."""

    inputs = ("a", "b")
    a_axes_summed: Shape
    b_axes_summed: Shape

    def expand(self, a: Operand, b: Operand) -> Any:
        of_a, of_b = normalize_axes(self.a_axes_summed, a.ndim), normalize_axes(self.b_axes_summed, b.ndim)
        if len(of_a) != len(of_b):
            raise ArgumentError(f"expects as many axes of a as of b, but got {of_a} and {of_b}.")
        labels = [of_a[of_b.index(axis)] if axis in of_b else a.ndim + axis for axis in range(b.ndim)]
        needed = [label for label in (*range(a.ndim), *labels) if label not in of_a]
        return contract(Labelled(a, range(a.ndim)), Labelled(b, labels), needed).array


class Dot(Op, name="_np_dot"):
    """The sum of products over the last axis of `a`, and the only or the second last axis of `b`."""

    inputs = ("a", "b")

    def expand(self, a: Operand, b: Operand) -> Any:
        if not a.ndim or not b.ndim:
            return a * b
        return MatMul()(a, b) if a.ndim == b.ndim == 2 else TensorDot((-1,), (-min(b.ndim, 2),)).expand(a, b)


class Einsum(Op, name="_npi_einsum"):
    """The sum of products that `subscripts` describes. Pairs are always taken in a cheap order."""

    inputs = ("*operands",)
    subscripts: str
    optimize: int = 0

    def expand(self, *operands: Operand) -> Any:
        labels, result = _parse(self.subscripts, [operand.ndim for operand in operands])
        terms = [_diagonals(Labelled(*pair)) for pair in zip(operands, labels, strict=True)]
        terms = _without_broadcast_axes(terms, [label for each in labels for label in each])
        for group in _order(terms, result):
            chosen = [terms.pop(position) for position in sorted(group, reverse=True)][::-1]
            while len(chosen) > 1:
                needed = [*result, *(label for term in (*terms, *chosen[2:]) for label in term.labels)]
                chosen[:2] = [contract(chosen[0], chosen[1], needed)]
            terms += chosen
        return terms[0].summed_to(result).arranged(result)


def _parse(subscripts: str, ndims: Sequence[int]) -> tuple[list[Labels], Labels]:
    """The labels of each operand and of the result. The axes under an ellipsis count back from -1."""
    given, arrow, wanted = subscripts.replace(" ", "").partition("->")
    if len(words := given.split(",")) != len(ndims):
        raise ArgumentError(f"got {len(ndims)} operands for the subscripts {subscripts!r}.")

    def spelled_out(word: str, hidden: int) -> list[Hashable]:
        head, dots, tail = word.partition("...")
        if not all(letter.isalpha() for letter in head + tail):
            raise ArgumentError(f"expects letters and at most one '...' for each operand, but got {word!r}.")
        return [*head, *range(-hidden if dots else 0, 0), *tail]

    counts = [ndim - len(word.replace("...", "")) for word, ndim in zip(words, ndims, strict=True)]
    labels: list[Labels] = list(map(spelled_out, words, counts))
    for word, each, ndim in zip(words, labels, ndims, strict=True):
        if len(each) != ndim:
            raise ShapeError(f"got the subscripts {word!r} for an array of {ndim} dimensions.")
    if not arrow:
        wanted = "..." + "".join(sorted(x for x in given if x.isalpha() and given.count(x) == 1))
    result = spelled_out(wanted, max(counts))
    if len(set(result)) < len(result) or not set(result) <= set().union(*labels):
        raise ArgumentError(f"expects distinct subscripts of the operands after '->', but got {wanted!r}.")
    if max(counts) and "..." not in wanted:
        raise ArgumentError(
            f"needs '...' after the '->' of {subscripts!r}, since the operands have such axes."
        )
    return labels, result


def _diagonals(term: Labelled) -> Labelled:
    """The entries at which the axes that share a label agree."""
    array, labels = term.array, list(term.labels)
    while repeated := [label for label in labels if labels.count(label) > 1]:
        first = labels.index(repeated[0])
        second = labels.index(repeated[0], first + 1)
        if (size := array.shape[first]) != array.shape[second]:
            raise ShapeError(f"got two sizes for {repeated[0]!r} in an array of shape {term.array.shape}.")
        others = [axis for axis in range(len(labels)) if axis not in (first, second)]
        lines = view(
            Permute((*others, first, second))(array), (*(array.shape[i] for i in others), size * size)
        )
        array, labels = Stride(len(others), 0, size, size + 1)(lines), [labels[i] for i in (*others, first)]
    return Labelled(array, labels)


def _order(terms: Sequence[Labelled], result: Labels) -> Sequence[Sequence[int]]:
    """Which terms to multiply at each step. It changes only the cost, so an example's sizes may choose it."""
    if len(terms) < 3:
        return [range(len(terms))]
    numbers = list(dict.fromkeys(label for term in terms for label in term.labels))
    operands: list[Any] = []
    for array, labels in terms:
        operands += (
            np.broadcast_to(0.0, tuple(map(example_of, array.shape))),
            list(map(numbers.index, labels)),
        )
    try:
        path: list[Any] = np.einsum_path(*operands, list(map(numbers.index, result)), optimize="greedy")[0]
    except ValueError:
        raise ShapeError(f"cannot multiply shapes {[term.array.shape for term in terms]}.") from None
    return path[1:]
