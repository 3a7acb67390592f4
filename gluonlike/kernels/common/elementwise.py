"""Elementwise kernels: single operators, fused loops, and epilogues of a GEMM or a convolution."""

from collections.abc import Callable, Sequence
from typing import Any

from gluonlike.core.dispatch import as_list
from gluonlike.core.graph import Node, Value
from gluonlike.core.op import Op
from gluonlike.core.types import ArrayType, is_half
from gluonlike.kernels.backend import Backend
from gluonlike.kernels.buffers import Address
from gluonlike.kernels.expression import Recorder, Term, formula_for, needs_whole_rows, record, sums_columns
from gluonlike.kernels.program import ProgramBuilder
from gluonlike.kernels.registry import PRODUCERS, Epilogue, implements
from gluonlike.kernels.view import View
from gluonlike.ops.elementwise import Elementwise, RowWise
from gluonlike.ops.math.casting import Cast
from gluonlike.ops.math.magnitudes import MeanOver
from gluonlike.ops.primitives import Broadcast, Fill, Join, Narrow, ViewAs
from gluonlike.ops.synthetic import Fused


def has_formula(op: Op, types: Sequence[ArrayType], backend: Backend) -> bool:
    return formula_for(op, types, backend.loop_dtypes) is not None


def has_loop_dtypes(op: Op, types: Sequence[ArrayType], backend: Backend) -> bool:
    return all(type.dtype in backend.loop_dtypes for type in types)


def _formula_of(op: Op, types: Sequence[ArrayType], backend: Backend) -> Callable[..., Any]:
    if backend.rounds_in_registers and types and is_half(types[0].dtype):
        op = op.widened(types[0].dtype) or op
    formula = formula_for(op, types)
    assert formula is not None
    return formula


@implements(Elementwise, Broadcast, Fill, on="all", when=has_formula)
def bind_elementwise(
    program: ProgramBuilder, op: Op, inputs: Sequence[View], outputs: Sequence[View]
) -> None:
    formula = _formula_of(op, [array.type for array in inputs], program.backend)
    domain = (inputs if needs_whole_rows(op) else outputs)[0].type.shape
    program.backend.loop(program, record(formula, len(inputs)), domain, inputs, outputs)


# These may be fused composites, whose gradient has no reference, so no size is too small.
implements(RowWise, on="all", when=has_formula, eager_from=0)(bind_elementwise)
implements(MeanOver, on="gpu", when=has_formula)(bind_elementwise)


@implements(Cast, on="cpu", when=has_formula)
def bind_cast(program: ProgramBuilder, op: Cast, inputs: Sequence[View], outputs: Sequence[View]) -> None:
    launch_cast(program, inputs[0], outputs[0])


def launch_cast(program: ProgramBuilder, array: View, copy: View) -> None:
    def fill(program: ProgramBuilder, source: Address, destination: Address) -> None:
        program.backend.copy(program, array._replace(address=source), copy._replace(address=destination))

    program.convert(
        array.address, copy.address, ("cast", array.type, array.strides, copy.address.dtype), fill
    )


class Loop:
    """Turns the graph of a `Fused` into one formula, and the arrays that it reads and writes."""

    def __init__(self, op: Fused, inputs: Sequence[View], outputs: Sequence[View], backend: Backend) -> None:
        self.m, self._backend = Recorder(), backend
        self.reads: list[View] = []
        self.writes: list[tuple[View, Any]] = []
        self.totals: list[tuple[Address, Any]] = []
        self.producer: Node | None = None
        self._domain = op.domain
        self._arrays = {Value(node): array for node, array in zip(op.graph.inputs, inputs, strict=True)}
        self._terms: dict[Value | View, Term] = {}
        self._gates: dict[Value, list[Term]] = {}
        for node in sorted(op.graph.nodes, key=lambda node: type(node.op) not in PRODUCERS):
            self._add(node)
        for value, array in zip(op.graph.outputs, outputs, strict=True):
            if isinstance(join := value.node.op, Join):
                length = value.node.inputs[0].type.shape[join.axis]
                for index, part in enumerate(value.node.inputs):
                    self.writes.append((array.narrow(join.axis, index * length, length), self._term(part)))
            elif _sums_columns(value.node):
                self.totals.append((array.address, self._as_stored(value.node.inputs[0])))
            else:
                self.writes.append((array, self._term(value)))

    def _add(self, node: Node) -> None:
        op, result = node.op, Value(node)
        if type(op) in PRODUCERS:
            self._add_producer(node)
        elif isinstance(op, ViewAs):
            self._gates[result] = self._gates[node.inputs[0]]
        elif isinstance(op, Narrow) and node.inputs[0] in self._gates:
            self._terms[result] = self._gates[node.inputs[0]][op.start // op.length]
        elif isinstance(op, Narrow) and node.inputs[0] in self._terms:
            self._terms[result] = self._terms[node.inputs[0]]  # Every slice of a `Fill` is the same.
        elif isinstance(op, Narrow):
            self._arrays[result] = self._arrays[node.inputs[0]].narrow(op.axis, op.start, op.length)
        elif op is not None and not isinstance(op, Join) and not _sums_columns(node):
            formula = _formula_of(op, [value.type for value in node.inputs], self._backend)
            results = as_list(formula(self.m, *map(self._as_stored, node.inputs)))
            self._terms.update(zip(node.outputs, results, strict=True))

    def _add_producer(self, node: Node) -> None:
        self.producer = node
        gates = [self.m.input() for _ in range(Value(node).type.shape[-1] // self._domain[-1])]
        for bias in node.inputs[2:]:
            pieces = self._arrays[bias].split(len(gates))
            gates = [gate + self._read(piece) for gate, piece in zip(gates, pieces, strict=True)]
        self._gates[Value(node)] = gates

    def _term(self, value: Value) -> Term:
        if value in self._gates:
            return self._gates[value][0]
        return self._terms[value] if value in self._terms else self._read(self._arrays[value])

    def _as_stored(self, value: Value) -> Term:
        """A computed value of a 16-bit type is rounded to it, so that fusing changes no result."""
        term, dtype = self._term(value), value.type.dtype
        if value in self._arrays or not (self._backend.rounds_in_registers and is_half(dtype)):
            return term
        return self.m.apply(f"as_{dtype.name}", term)

    def _read(self, array: View) -> Term:
        if array not in self._terms:
            self.reads.append(array)
            self._terms[array] = self.m.input()
        return self._terms[array]


@implements(Fused, on="all", when=lambda op, types, backend: True)
def bind_fused(program: ProgramBuilder, op: Fused, inputs: Sequence[View], outputs: Sequence[View]) -> None:
    loop = Loop(op, inputs, outputs, program.backend)
    formula = loop.m.finish([term for _, term in (*loop.writes, *loop.totals)])
    written, totals = [array for array, _ in loop.writes], [address for address, _ in loop.totals]
    if loop.producer is not None:
        assert loop.producer.op is not None
        factors = [inputs[op.graph.inputs.index(value.node)] for value in loop.producer.inputs]
        launch = PRODUCERS[type(loop.producer.op)]
        launch(program, loop.producer.op, factors, Epilogue(formula, loop.reads, written, op.domain))
    else:
        program.backend.loop(program, formula, op.domain, loop.reads, written, totals)


def _sums_columns(node: Node) -> bool:
    return sums_columns(node.op, [value.type for value in node.inputs])
