"""Translating the operators of MXNet's quantizer, and its fusions for oneDNN, to gluonlike's own.

MXNet passes an activation as three arrays: the codes and the ends of their range. Here a calibrated range
becomes an attribute of the operators on either side, and an activation without one stays float until a layer
reads it. The variables stay as they are.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from gluonlike.core.graph import Graph, Node, Value
from gluonlike.core.op import Op
from gluonlike.core.operand import REGISTRY, operator_named
from gluonlike.core.types import DTYPE_CODES, FLOAT32, INT8
from gluonlike.errors import FormatError
from gluonlike.formats.symbol_json.fusions import Fusion, FusionOptions
from gluonlike.ops.math.casting import Cast
from gluonlike.ops.math.selection import Clip
from gluonlike.ops.nn.activation import Activation
from gluonlike.ops.nn.convolution import Convolution
from gluonlike.ops.nn.normalization import BatchNorm
from gluonlike.ops.nn.pooling import Pooling
from gluonlike.ops.quantized import imported
from gluonlike.ops.quantized.conversions import Dequantize, QuantizeV2, Requantize
from gluonlike.ops.quantized.layers import SIGNED, Int8Pooling
from gluonlike.ops.quantized.primitives import SMALLEST_SCALE, UINT8_MAX, Decode, Encode
from gluonlike.ops.tensor.lookup import Embedding

_FUSED = [
    f"_sg_{library}_{layer}" for library in ("mkldnn", "onednn") for layer in ("conv", "fully_connected")
]
_FLOAT_FORMS = {
    "_contrib_quantized_act": "Activation",
    "_contrib_quantized_batch_norm": "BatchNorm",
    "_contrib_quantized_concat": "Concat",
    "_contrib_quantized_conv": "Convolution",
    "_contrib_quantized_elemwise_add": "elemwise_add",
    "_contrib_quantized_elemwise_mul": "elemwise_mul",
    "_contrib_quantized_embedding": "Embedding",
    "_contrib_quantized_flatten": "Flatten",
    "_contrib_quantized_fully_connected": "FullyConnected",
    "_contrib_quantized_pooling": "Pooling",
}
OPERATORS = frozenset([*_FUSED, *_FLOAT_FORMS])
"""The operators that exist only in files."""
_NEVER_NEGATIVE = frozenset({"relu", "sigmoid", "softrelu", "square", "sqrt", "exp", "abs"})


class _Quantized(NamedTuple):
    """What stands for MXNet's three arrays. Of its two forms, the graph keeps those that something reads."""

    floats: Value
    is_unsigned: bool
    codes: Value | None = None
    peak: float | None = None
    """The largest magnitude of the calibrated range, if there are `codes`."""

    @property
    def coding(self) -> dict[str, Any]:
        """The scale and the zero point. MXNet puts the peak half a step beyond the highest code."""
        zero_point = 0 if self.is_unsigned else SIGNED
        scale = 1.0 if self.peak is None else self.peak / (UINT8_MAX - zero_point + 0.5)
        return {"scale": max(scale, SMALLEST_SCALE), "zero_point": zero_point}

    def with_codes(self, codes: Value) -> "_Quantized":
        return self._replace(
            codes=codes, floats=_call(Decode(**self.coding), [codes], f"{codes.node.name}_values")
        )


class Translation:
    """Translates the nodes of one graph, inputs first. A graph with none of `OPERATORS` is left alone."""

    def __init__(self, operators: Iterable[str]) -> None:
        self._is_needed = not OPERATORS.isdisjoint(operators)
        self._known: dict[Value, _Quantized] = {}
        self._placeholders: set[Node] = set()

    def takes(self, operator: str, inputs: Sequence[Value]) -> bool:
        if operator in (Dequantize.name, Requantize.name):
            return bool(inputs) and inputs[0] in self._known
        return self._is_needed and (operator in OPERATORS or operator == QuantizeV2.name)

    def require_plain(self, values: Sequence[Value]) -> None:
        for node, _ in values:
            if node in self._placeholders:
                raise FormatError(
                    f"it uses the raw codes or the range of the quantized node {node.name!r}, which "
                    "gluonlike stores in another form. Put a dequantize after that node"
                )

    def add(
        self,
        operator: str,
        name: str,
        texts: Mapping[str, str],
        bodies: Sequence[Graph],
        inputs: Sequence[Value],
    ) -> list[Value]:
        """The values that later nodes get for the outputs of this one."""
        if operator == QuantizeV2.name:
            return self._quantize(QuantizeV2.from_attributes(texts), name, inputs)
        if operator == Dequantize.name:
            Dequantize.from_attributes(texts).check_input_count(len(inputs))
            return [_named(self._known[inputs[0]].floats, name)]
        if operator == Requantize.name:
            (requantize := Requantize.from_attributes(texts)).check_input_count(len(inputs))
            result = _converted(self._known[inputs[0]], requantize, name)
        else:
            is_fused = operator in _FUSED
            own = {key: text for key, text in texts.items() if is_fused or key in FusionOptions.fields}
            options = FusionOptions.from_attributes(own)
            if is_fused and not options.quantized:
                fusion = Fusion.of(bodies, inputs, options)
                self.require_plain(inputs)
                return [fusion.in_float(name)]
            if is_fused:
                result = self._fused(Fusion.of(bodies, inputs, options), name)
            else:
                rest = {key: text for key, text in texts.items() if key not in own}
                result = self._single(REGISTRY[_FLOAT_FORMS[operator]].from_attributes(rest), name, inputs)
            if options.gives_floats:
                return [_named(result.floats, name)]
            if (peak := _peak(options.min_calib_range, options.max_calib_range)) is not None:
                result = _encoded(result, peak, result.is_unsigned, name)
        self._placeholders.add(placeholder := Node(None, name=name))
        self._known[Value(placeholder)] = result
        return [Value(placeholder, position) for position in range(3)]

    def _quantize(self, op: QuantizeV2, name: str, inputs: Sequence[Value]) -> list[Value]:
        op.check_input_count(len(inputs))
        self.require_plain(inputs)
        source = _Quantized(inputs[0], _is_never_negative(inputs[0].node.op))
        if op.min_calib_range is None:  # A layer would take bytes for codes, and MXNet for their values.
            source = source._replace(floats=_call(Cast(FLOAT32), inputs, f"{name}_floats"))
        node = Node(op, inputs, name)  # It stays for any reader that is not translated.
        self._known[Value(node)] = _converted(source, op, f"{name}_codes")
        return node.outputs

    def _operand(self, codes: Value, ends: Sequence[Value]) -> _Quantized:
        if codes in self._known:
            return self._known[codes]
        if len(ends) != 2:
            raise FormatError(f"the range of its input {codes.node.name!r} is missing")
        self.require_plain([codes, *ends])
        return _Quantized(_call(Dequantize(), [codes, *ends], f"{codes.node.name}_values"), False)

    def _fused(self, fusion: Fusion, name: str) -> _Quantized:
        result = self._layer(
            fusion.layer, fusion.operands, fusion.ranges, name, fusion.norm, fusion.statistics
        )
        others = {value: self._addend(value, fusion) for value in fusion.addends}
        floats = fusion.after_layer(result, others, name)
        return _Quantized(floats, _is_never_negative(floats.node.op))

    def _addend(self, value: Value, fusion: Fusion) -> Value:
        if value not in self._known and fusion.options.gives_floats:
            self.require_plain([value])
            return value
        return self._operand(value, fusion.ranges[-2:]).floats

    def _layer(
        self,
        layer: Op,
        operands: Sequence[Value],
        ranges: Sequence[Value],
        name: str,
        norm: BatchNorm | None = None,
        statistics: Sequence[Value] = (),
    ) -> Value:
        """The float result of a convolution or a dense layer."""
        data, weights = self._operand(operands[0], ranges[:2]), list(operands[1:])
        ends = ranges[2 : 2 * len(operands)]
        are_parameters = all(node.op is None and node not in self._placeholders for node, _ in ends)
        is_stored = len(ends) == 2 * len(weights) and are_parameters
        if is_stored:
            weights = [*map(_in_int8, weights), *ends]
        else:
            weights = [self._known[value].floats if value in self._known else value for value in weights]
        self.require_plain([*weights, *statistics])
        kind: type[Op] = (
            imported.ImportedConvolution if isinstance(layer, Convolution) else imported.ImportedDense
        )
        kind = imported.ImportedConvolutionBatchNorm if norm else kind
        given = layer.attributes | (norm.attributes if norm else {})
        attributes = {key: value for key, value in given.items() if key in kind.fields}
        op = kind(**attributes, **data.coding, int8_weights=is_stored)
        return _call(op, [data.codes or data.floats, *weights, *statistics], f"{name}_layer")

    def _single(self, op: Op, name: str, inputs: Sequence[Value]) -> _Quantized:
        """The result of a `_contrib_quantized_*` operator, whose float form is `op`."""
        if isinstance(op, BatchNorm | Embedding):
            count, range_count = len(op.input_names()), 2
        else:
            count = max(len(inputs) // 3, 1) if op.name == "Concat" else len(op.input_names())
            range_count = 2 * count
        if len(inputs) != count + range_count:
            raise FormatError(f"it needs {count + range_count} inputs, but has {len(inputs)}")
        operands, ranges = inputs[:count], inputs[count:]
        if op.name in ("Convolution", "FullyConnected"):
            return _Quantized(self._layer(op, operands, ranges, name), False)
        if isinstance(op, Embedding):
            return _Quantized(self._looked_up(op, operands, ranges, name), False)
        parts = [self._operand(operands[at], ranges[2 * at : 2 * at + 2]) for at in range(range_count // 2)]
        if isinstance(op, BatchNorm):
            self.require_plain(operands[1:])
            op = BatchNorm(**op.attributes | {"use_global_stats": True})
            return _Quantized(_call(op, [parts[0].floats, *operands[1:]], f"{name}_float"), False)
        result = _Quantized(
            _call(op, [part.floats for part in parts], f"{name}_float"),
            all(part.is_unsigned for part in parts),
        )
        if op.name.startswith("elemwise"):
            return result
        return _within_ranges(op, parts, result, name)

    def _looked_up(self, op: Embedding, operands: Sequence[Value], ends: Sequence[Value], name: str) -> Value:
        ids, table = operands
        if table in self._known:
            self.require_plain([ids])
            return _call(op, [ids, self._known[table].floats], f"{name}_float")
        self.require_plain([*operands, *ends])

        def call(step: Op, *inputs: Value) -> Value:
            return _call(step, inputs, f"{name}_{step.name.strip('_').lower()}")

        rows = call(Cast(FLOAT32), call(Embedding(op.input_dim, op.output_dim, INT8), ids, _in_int8(table)))
        for end in ends:
            if end.node.op is None:
                end.node.annotations |= {"__shape__": "(1,)", "__dtype__": str(DTYPE_CODES[FLOAT32])}
        low, high = ends
        peak = call(operator_named("broadcast_maximum"), call(operator_named("negative"), low), high)
        step = call(operator_named("_div_scalar", float(imported.STORED_STEPS)), peak)
        return call(operator_named("broadcast_mul"), rows, step)


def _within_ranges(op: Op, parts: Sequence[_Quantized], result: _Quantized, name: str) -> _Quantized:
    """The result of an operator that keeps the range of its inputs: from their codes, if all have some."""
    if isinstance(op, Activation) and op.act_type != "relu":
        raise FormatError(f"a quantized activation must be 'relu', but this one is {op.act_type!r}")
    if isinstance(op, Pooling) and op.pool_type not in ("max", "avg"):
        raise FormatError(f"quantized pooling must be 'max' or 'avg', but this one is {op.pool_type!r}")
    peaks = [part.peak for part in parts if part.peak is not None]
    if len(peaks) < len(parts):
        return result._replace(is_unsigned=result.is_unsigned or isinstance(op, Activation))
    if isinstance(op, Activation):
        return parts[0] if result.is_unsigned else _encoded(result, peaks[0], False, name)
    result = result._replace(peak=max(peaks))
    codes = [
        part.codes
        if part.codes and part.coding == result.coding
        else _call(Encode(**result.coding), [part.floats], f"{name}_part{index}")
        for index, part in enumerate(parts)
    ]
    if isinstance(op, Pooling):
        op = Int8Pooling(**op.attributes, zero_point=result.coding["zero_point"])
    return result.with_codes(_call(op, codes, name))


def _converted(source: _Quantized, op: QuantizeV2 | Requantize, name: str) -> _Quantized:
    if (peak := _peak(op.min_calib_range, op.max_calib_range)) is not None:
        return _encoded(source, peak, op.is_unsigned, name)
    if op.is_unsigned and not source.is_unsigned:
        return _Quantized(_call(operator_named("relu"), [source.floats], name), True)
    return source


def _encoded(source: _Quantized, peak: float, is_unsigned: bool, name: str) -> _Quantized:
    result, floats = _Quantized(source.floats, is_unsigned, peak=peak), source.floats
    if is_unsigned and _function_of(floats.node.op) == "relu":
        floats = floats.node.inputs[0]  # Saturation does its work.
    return result.with_codes(_call(Encode(**result.coding), [floats], name))


def _peak(low: float | None, high: float | None) -> float | None:
    if low is None and high is None:
        return None
    if low is None or high is None or not math.isfinite(low) or not math.isfinite(high):
        raise FormatError(f"its calibrated range, from {low} to {high}, needs two finite ends")
    return max(abs(low), abs(high))


def _function_of(op: Op | None) -> str | None:
    return op.act_type if isinstance(op, Activation) else op.name if op else None


def _is_never_negative(op: Op | None) -> bool:
    return op.a_min >= 0 if isinstance(op, Clip) else _function_of(op) in _NEVER_NEGATIVE


def _in_int8(value: Value) -> Value:
    """MXNet's graphs do not declare the type of the parameters that it stored in int8."""
    if value.node.op is None:
        value.node.annotations["__dtype__"] = str(DTYPE_CODES[INT8])
    return value


def _named(value: Value, name: str) -> Value:
    """The same value from a node called `name`, which decides what an output of the graph is called."""
    op = value.node.op
    return (
        _call(op, value.node.inputs, name)
        if isinstance(op, Decode)
        else _call(operator_named("_copy"), [value], name)
    )


def _call(op: Op, inputs: Sequence[Value], name: str) -> Value:
    return Value(Node(op, inputs, name))
