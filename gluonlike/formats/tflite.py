"""TensorFlow Lite models: the operators of the first subgraph, and their constant tensors."""

import math
import os
import struct
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from gluonlike.core.types import Array
from gluonlike.errors import FormatError
from gluonlike.formats.lookalikes import HEAD_SIZE, lookalike_fault
from gluonlike.support.files import StrPath

_DTYPES = {0: "<f4", 1: "<f2", 2: "<i4", 3: "u1", 4: "<i8", 6: "?", 7: "<i2", 9: "i1", 10: "<f8"}
_MAX_RANK = 8
_MAX_ELEMENTS = 2**40
_ENTRY_BYTES = 4
"""The least room that an entry of a list takes in the file."""


@dataclass(frozen=True)
class Tensor:
    """A constant has `stored` values. If it is quantized, `scale` and `zero_point` broadcast against them."""

    shape: tuple[int, ...]
    stored: Array | None = None
    scale: Array | None = None
    zero_point: Array | None = None

    def values(self) -> Array | None:
        """The real numbers that a constant stands for, in float32."""
        if self.stored is None:
            return None
        with np.errstate(all="ignore"):  # As in a file of floats, values need not be finite.
            values = self.stored.astype(np.float32)
            if self.scale is None or self.zero_point is None:
                return values
            return (values - self.zero_point.astype(np.float32)) * self.scale


@dataclass(frozen=True)
class Operator:
    """`kind` is a name such as "CONV_2D". Tensors are given by number, and an omitted input as -1."""

    kind: str
    inputs: tuple[int, ...]
    outputs: tuple[int, ...]


@dataclass(frozen=True)
class Model:
    """The operators are in the order in which they run: none reads what it or a later one writes."""

    tensors: list[Tensor]
    operators: list[Operator]


class _Fault(Exception):
    """What is wrong with a file, before its name is added."""


def is_tflite(head: bytes) -> bool:
    return head[4:8] == b"TFL3"


def read_tflite(path: StrPath) -> Model:
    """The model in a `.tflite` file. It needs the `tflite` package."""
    with open(path, "rb") as file:
        head = file.read(HEAD_SIZE)
        try:
            if not is_tflite(head):
                raise _Fault(lookalike_fault(head) or "it lacks the mark TFL3 at byte 4")
            return _Reader(head + file.read()).model()
        except _Fault as error:
            fault = str(error)
        except (struct.error, TypeError, ValueError):  # How flatbuffers reports a bad position or length.
            fault = "it points to data outside itself, so it is cut short or damaged"
    raise FormatError(f"Cannot read '{os.fspath(path)}' as a TensorFlow Lite model: {fault}.")


class _Reader:
    def __init__(self, content: bytes) -> None:
        import tflite

        self._builtin_names = tflite.BUILTIN_OPCODE2NAME
        self._root = tflite.Model.GetRootAs(content, 0)
        self._room = len(content)

    def model(self) -> Model:
        root = self._root
        if not root.SubgraphsLength():
            raise _Fault("it holds no graph")
        graph = root.Subgraphs(0)
        kinds = [
            self._kind(code) for code in self._list(root.OperatorCodes, root.OperatorCodesLength(), "kinds")
        ]
        buffers = self._list(root.Buffers, root.BuffersLength(), "buffers")
        tensors = self._list(graph.Tensors, graph.TensorsLength(), "tensors")
        operators = self._list(graph.Operators, graph.OperatorsLength(), "operators")
        model = Model(
            [self._tensor(number, tensor, buffers) for number, tensor in enumerate(tensors)],
            [self._operator(number, each, kinds, len(tensors)) for number, each in enumerate(operators)],
        )
        _check_order(model.operators)
        return model

    def _claim(self, count: int, what: str, item_bytes: int = _ENTRY_BYTES) -> None:
        # One budget for all lists, because a small file can point to the same long one many times.
        self._room -= count * item_bytes
        if self._room < 0:
            raise _Fault(f"it claims {count:,} {what}, which is more than it can hold")

    def _list(self, entry: Callable[[int], Any], count: int, what: str) -> list[Any]:
        self._claim(count, what)
        return [entry(index) for index in range(count)]

    def _kind(self, code: Any) -> str:
        custom: bytes = code.CustomCode() or b""
        self._claim(len(custom), "letters in a name", 1)
        number = code.BuiltinCode()
        return custom.decode(errors="replace") or str(self._builtin_names.get(number, f"operator {number}"))

    def _tensor(self, number: int, tensor: Any, buffers: list[Any]) -> Tensor:
        if (rank := tensor.ShapeLength()) > _MAX_RANK:
            raise _Fault(f"tensor {number} claims {rank:,} dimensions, but {_MAX_RANK} are the most allowed")
        shape = tuple(tensor.Shape(axis) for axis in range(rank))
        if min(shape, default=0) < 0 or math.prod(filter(None, shape)) > _MAX_ELEMENTS:
            raise _Fault(f"tensor {number} has the impossible shape {shape}")
        if (index := tensor.Buffer()) >= len(buffers):
            raise _Fault(f"tensor {number} is in buffer {index}, but there are {len(buffers)}")
        if not (size := buffers[index].DataLength()):
            return Tensor(shape)
        if tensor.Type() not in _DTYPES:
            raise _Fault(f"tensor {number} has the unsupported element type {tensor.Type()}")
        dtype = np.dtype(_DTYPES[tensor.Type()])
        if size != (expected := math.prod(shape) * dtype.itemsize):
            raise _Fault(f"tensor {number} of shape {shape} takes {expected:,} bytes, but has {size:,}")
        stored = buffers[index].DataAsNumpy().view(dtype).reshape(shape)
        coding = tensor.Quantization()
        if dtype.kind == "f" or coding is None or not coding.ScaleLength():
            return Tensor(shape, stored)
        return Tensor(shape, stored, *_scale_and_zero_point(number, coding, shape))

    def _operator(self, number: int, operator: Any, kinds: list[str], tensors: int) -> Operator:
        if (index := operator.OpcodeIndex()) >= len(kinds):
            raise _Fault(f"operator {number} is of kind {index}, but there are {len(kinds)}")
        inputs = self._list(operator.Inputs, operator.InputsLength(), "inputs")
        outputs = self._list(operator.Outputs, operator.OutputsLength(), "outputs")
        for tensor in *(each for each in inputs if each != -1), *outputs:
            if not 0 <= tensor < tensors:
                raise _Fault(f"operator {number} uses tensor {tensor}, but there are {tensors}")
        return Operator(kinds[index], tuple(inputs), tuple(outputs))


def _scale_and_zero_point(number: int, coding: Any, shape: tuple[int, ...]) -> tuple[Array, Array]:
    count, axis = coding.ScaleLength(), coding.QuantizedDimension()
    is_per_channel = 0 <= axis < len(shape) and shape[axis] == count
    if coding.ZeroPointLength() != count or not (count == 1 or is_per_channel):
        raise _Fault(
            f"tensor {number} of shape {shape} has {count:,} scales and {coding.ZeroPointLength():,} "
            f"zero points for axis {axis}"
        )
    layout = [count if each == axis else 1 for each in range(len(shape))]
    return coding.ScaleAsNumpy().reshape(layout), coding.ZeroPointAsNumpy().reshape(layout)


def _check_order(operators: list[Operator]) -> None:
    used: set[int] = set()
    for number, operator in enumerate(operators):
        used.update(operator.inputs)
        if early := used.intersection(operator.outputs):
            raise _Fault(f"tensor {min(early)} is used before operator {number} writes it")
        used.update(operator.outputs)
