"""Element types in a graph of free symbols, and the reports of inference. See also `shape_inference`."""

import itertools
import warnings
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

from gluonlike.core.graph import Node, Value, ancestors
from gluonlike.core.types import DTYPE_CODES, FLOAT32, INT32, INT64, ArrayType, DType, as_dtype
from gluonlike.errors import ArgumentError
from gluonlike.frontend.open_sizes import alike_inputs

Report: TypeAlias = tuple[Any, Any, Any]
"""One list each for the arguments, the outputs and the auxiliary states."""

_DTYPES = {str(code): dtype for dtype, code in DTYPE_CODES.items()}
_OF_ONE_TYPE = ("FullyConnected", "Convolution", "Deconvolution", "Concat", "stack", "dot", "batch_dot")


def declared_dtype(variable: Node) -> DType | None:
    """The element type that a variable was given."""
    return _DTYPES.get(variable.annotations.get("__dtype__", ""))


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
