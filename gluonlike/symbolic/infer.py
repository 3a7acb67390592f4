"""Shape and type inference in a graph of free symbols. A size of 0 is unknown."""

import itertools
import warnings
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

from gluonlike.core.attributes import coerce
from gluonlike.core.context import current_context
from gluonlike.core.graph import Node, Value, ancestors
from gluonlike.core.trace import Trace
from gluonlike.core.types import (
    FLOAT32,
    INT32,
    INT64,
    TYPE_CODES,
    ArrayType,
    DType,
    Shape,
    as_dtype,
    kind_of,
)
from gluonlike.errors import ArgumentError, DTypeError, MXNetError, ShapeError
from gluonlike.symbolic.open_sizes import size_sources, with_open_sizes_tied
from gluonlike.symbolic.partial_shapes import TRIALS, UNKNOWN, alike_inputs, keeps_shape, merged_shapes

Report: TypeAlias = tuple[Any, Any, Any]
"""One list each for the arguments, the outputs and the auxiliary states."""

_TYPE_NAMES = {str(code): name for name, code in TYPE_CODES.items()}
_OF_ONE_TYPE = ("FullyConnected", "Convolution", "Deconvolution", "Concat", "stack", "dot", "batch_dot")


def declared_dtype(variable: Node) -> DType | None:
    """The element type that a variable was given."""
    name = _TYPE_NAMES.get(variable.annotations.get("__dtype__", ""))
    return as_dtype(name) if name else None


def infer_dtypes(
    outputs: Sequence[Value],
    given: Mapping[str, Any],
    arguments: Mapping[Value, DType] = {},
    default: DType | None = None,
) -> dict[Value, DType]:
    """The element type of every value that follows from the variables' given and declared ones.

    Variables that nothing decides get `default`, if there is one.
    """
    known, nodes = dict(arguments), in_program_order(outputs)
    for node in nodes:
        if node.op is None:
            dtype = as_dtype(given[node.name]) if node.name in given else declared_dtype(node)
            known |= {} if dtype is None else {Value(node): dtype}
    for node in nodes:
        if node.op is None:
            continue
        open_variables = [value for value in node.inputs if value.node.op is None and value not in known]
        alike = node.inputs if node.op.name in _OF_ONE_TYPE else alike_inputs(node)
        if (decided := next((value for value in alike if value in known), None)) is not None:
            known |= {value: known[decided] for value in open_variables if value in alike}
        if default is not None and node.inputs:
            known.setdefault(node.inputs[0], default)
        if node.inputs and node.inputs[0] in known:
            dtype = node.op.parameter_dtype(ArrayType((), known[node.inputs[0]]))
            known |= {value: dtype for value in open_variables if value not in known}
        if all(value in known for value in node.inputs):
            dtypes = _result_dtypes(node.op, [known[value] for value in node.inputs])
            known.update(
                zip(node.outputs, itertools.chain(dtypes, itertools.repeat(dtypes[0])), strict=False)
            )
    return known if default is None else dict.fromkeys(outputs, default) | known


def complete(report: Report, names: Sequence[str], what: str) -> Report:
    """`report` if nothing in it is unknown. Otherwise this warns, and gives three Nones."""
    found = itertools.chain(*report)
    if unknown := [name for name, value in zip(names, found, strict=True) if _is_unknown(value)]:
        listed = ", ".join(unknown[:10]) + (", ..." if len(unknown) > 10 else "")
        warnings.warn(f"Cannot infer the {what} of {listed}. Give more of the inputs' {what}s.", stacklevel=3)
        return None, None, None
    return report


def by_name(names: Sequence[str], positional: Sequence[Any], named: Mapping[str, Any]) -> dict[str, Any]:
    """Arguments for the variables called `names`, given in that order or by name. None is left out."""
    if len(positional) > len(names):
        raise ArgumentError(f"The symbol has {len(names)} inputs, but got {len(positional)}.")
    if unknown := [name for name in named if name not in names]:
        raise ArgumentError(f"The symbol has no input {unknown[0]!r}. It has {', '.join(names)}.")
    given = dict(zip(names, positional, strict=False)) | dict(named)
    return {name: value for name, value in given.items() if value is not None}


def in_program_order(outputs: Sequence[Value]) -> list[Node]:
    return sorted(ancestors(value.node for value in outputs), key=lambda node: node.serial)


def _is_unknown(shape_or_dtype: Any) -> bool:
    return not shape_or_dtype or (isinstance(shape_or_dtype, tuple) and 0 in shape_or_dtype)


def _result_dtypes(op: Any, inputs: Sequence[DType]) -> list[DType]:
    """`Op.infer` needs shapes. Without them, results are as the options ask, or else like the first input."""
    like_input = inputs[0] if inputs else INT32 if op.name == "_random_randint" else FLOAT32
    asked: Any = getattr(op, "dtype", getattr(op, "out_dtype", None))
    match op.name:
        case "_foreach" | "_while_loop" | "_cond":
            body = op.bodies[-1]
            arguments = dict(zip(map(Value, body.inputs), inputs[op.skipped :], strict=True))
            known = infer_dtypes(body.outputs, {}, arguments)
            return [known[value] for value in body.outputs]
        case "shape_array" | "size_array":
            return [INT64]
        case "where" | "Embedding":
            return [inputs[1]]
        case "topk" if op.ret_typ != "indices":
            return [like_input, asked]
        case "_sample_multinomial":
            return [asked, like_input]
        case "BatchNorm" | "_contrib_SyncBatchNorm" | "_contrib_BatchNormWithReLU":
            return [like_input, inputs[1], inputs[1]]
        case "amp_cast" | "amp_multicast":  # Elementwise, so any shape will do.
            return [result.dtype for result in op.result_types([ArrayType((1,), dtype) for dtype in inputs])]
    return [like_input if asked is None else asked] * len(op.output_names())


def declared_shape(variable: Node) -> Shape | None:
    """The shape that a variable was given."""
    text = variable.annotations.get("__shape__", "None")
    return None if text == "None" else _as_shape(variable.name, text)


def infer_types(
    outputs: Sequence[Value], shapes: Mapping[str, Any], dtypes: Mapping[str, Any]
) -> dict[Value, ArrayType]:
    """The type of each variable and output whose whole shape follows from those given and declared."""
    problem = _Inference(outputs, shapes, dtypes, FLOAT32)
    return problem.solve(problem.shapes)


def infer_shapes(outputs: Sequence[Value], given: Mapping[str, Any]) -> dict[Value, Shape]:
    """As much as is known of the shapes of the variables and outputs."""
    # Data seldom declares its element type, and must match that of the weights.
    declared = (declared_dtype(node) for node in in_program_order(outputs) if node.op is None)
    usual = next((dtype for dtype in declared if dtype is not None and kind_of(dtype) == "f"), FLOAT32)
    problem = _Inference(outputs, given, {}, usual)
    whole = {value: type.shape for value, type in problem.solve(problem.shapes).items()}
    if all(Value(node) in whole for node in problem.shapes):
        return whole
    return problem.merged(whole) | problem.partial_shapes(whole) | whole


def propagate(
    nodes: Sequence[Node], types: Mapping[Node, ArrayType], dtypes: Mapping[Node, DType]
) -> dict[Value, ArrayType]:
    """One pass forwards from the variables that have `types`, in which operators shape their weights."""
    twins: dict[Value, Value] = {}
    with Trace(current_context()) as trace:
        for node in nodes:
            if node.op is None:
                twins[Value(node)] = trace.external(
                    node.name, node.name, types.get(node), dtypes.get(node)
                )._value
                continue
            try:
                twin = trace.add(node.op, [twins[value] for value in node.inputs], node.name)
            except (ShapeError, DTypeError, ArgumentError) as error:
                raise type(error)(f"At node {node.name!r}: {error}") from None
            twins.update(zip(node.outputs, twin.outputs, strict=False))
    return {value: twin.type for value, twin in twins.items() if twin.node.types is not None}


class _Inference:
    """The state of shape inference: a graph, and what is known about its variables."""

    def __init__(
        self, outputs: Sequence[Value], shapes: Mapping[str, Any], dtypes: Mapping[str, Any], usual: DType
    ) -> None:
        tied = with_open_sizes_tied(outputs)
        self._nodes, self._untied = in_program_order(tied), in_program_order(outputs)
        variables = [node for node in self._nodes if node.op is None]
        self._reported = dict(zip(outputs, tied, strict=True)) | {
            Value(node): Value(node) for node in variables
        }
        known = infer_dtypes(tied, dtypes, default=usual)
        self._dtypes = {node: known[Value(node)] for node in variables}
        self.shapes = {
            node: shape
            for node in variables
            if (
                shape := _as_shape(node.name, shapes[node.name])
                if node.name in shapes
                else declared_shape(node)
            )
        }

    def solve(self, stated: Mapping[Node, Shape]) -> dict[Value, ArrayType]:
        whole = {node: shape for node, shape in stated.items() if all(shape)}
        while True:
            types = {node: ArrayType(shape, self._dtypes[node]) for node, shape in whole.items()}
            known = propagate(self._nodes, types, self._dtypes)
            if all(Value(node) in known for node in self._nodes):
                break
            # A weight may get its shape only after an earlier node has used it.
            found = {node: known[Value(node)].shape for node in self._dtypes if Value(node) in known}
            if found.keys() <= whole.keys() and not (found := self._from_users(known, stated)):
                break
            whole |= found
        for node, shape in stated.items():
            if Value(node) in known and not _fits(shape, needed := known[Value(node)].shape):
                raise ShapeError(f"Variable {node.name!r} has shape {shape}, but the graph needs {needed}.")
        return {value: known[tied] for value, tied in self._reported.items() if tied in known}

    def merged(self, whole: Mapping[Value, Shape]) -> dict[Value, Shape]:
        """What follows for each value from the variables' whole and partial shapes."""
        variables = {node: whole[Value(node)] for node in self._dtypes if Value(node) in whole}
        return merged_shapes(self._untied, self.shapes | variables)

    def partial_shapes(self, whole: Mapping[Value, Shape]) -> dict[Value, Shape]:
        """The sizes that stay the same whatever the unknown sizes of the data are."""
        data = {node.inputs[0].node for node in self._nodes if node.inputs}
        unknown = {
            node: shape for node, shape in self.shapes.items() if node in data and Value(node) not in whole
        }
        if not unknown:
            return {}
        try:
            first, second = (
                self.solve(
                    self.shapes | {node: tuple(n or trial for n in shape) for node, shape in unknown.items()}
                )
                for trial in (each[UNKNOWN] for each in TRIALS)
            )
        except MXNetError:  # The graph needs other sizes there.
            return {}
        return {
            value: tuple(a if a == b else 0 for a, b in zip(type.shape, second[value].shape, strict=True))
            for value, type in first.items()
            if value in second and type.ndim == second[value].ndim
        }

    def _from_users(
        self, known: Mapping[Value, ArrayType], stated: Mapping[Node, Shape]
    ) -> dict[Node, Shape]:
        """Shapes for further variables, from the values that they are combined with."""
        wanted: dict[Value, Shape] = {}
        for node in reversed(self._nodes):
            if node.op is not None and Value(node) not in known:
                alike = node.inputs[:1] if keeps_shape(node.op) else alike_inputs(node)
                shape = next(
                    (known[value].shape for value in alike if value in known), wanted.get(Value(node))
                )
                wanted |= dict.fromkeys(alike, shape) if shape else {}
                if node.inputs and node.inputs[0] in known:  # Its weights may lie behind casts.
                    needed = node.op.parameter_shapes(*map(known.get, node.inputs))
                    roles = zip(node.op.input_names(), node.inputs, strict=False)
                    wanted |= {value: needed[role] for role, value in roles if role in needed}
        found: dict[Node, Shape] = {}
        lacking = [node for node in self._dtypes if Value(node) not in known]
        shapes = {value: type.shape for value, type in known.items()}
        if any(node in stated for node in lacking):
            shapes = self.merged(shapes)
        for node in lacking:
            shape = self._completed(node, stated[node], shapes) if node in stated else wanted.get(Value(node))
            found |= {node: shape} if shape and all(shape) else {}
        return found

    def _completed(self, variable: Node, shape: Shape, shapes: Mapping[Value, Shape]) -> Shape:
        sizes = list(shape)
        for position in (position for position, size in enumerate(shape) if size == UNKNOWN):
            told = [
                shapes[value][axis]
                for value, axis, _ in size_sources(self._untied, variable, shape, position)
                if value in shapes and -len(shapes[value]) <= axis < len(shapes[value])
            ]
            sizes[position] = max(told, default=UNKNOWN)  # A smaller one broadcasts, or is unknown.
        return tuple(sizes)


def _fits(partial: Shape, whole: Shape) -> bool:
    return len(partial) == len(whole) and all(a in (0, b) for a, b in zip(partial, whole, strict=True))


def _as_shape(name: str, value: Any) -> Shape:
    try:
        return tuple(max(size, 0) for size in coerce(value, Shape))
    except ValueError:
        raise ArgumentError(f"The shape of {name!r} must hold integers, but is {value!r}.") from None
