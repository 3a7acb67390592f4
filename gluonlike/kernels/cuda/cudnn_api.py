"""The descriptors of cuDNN's graph API. The constants are those of cudnn_graph.h."""

import weakref
from collections.abc import Sequence
from ctypes import byref, c_float, c_int, c_int64, c_void_p
from enum import IntEnum
from typing import Any

from gluonlike.kernels.cuda.libraries import Library

LIBRARY = Library("cudnn", "cudnnGetErrorString")


class Kind(IntEnum):
    CONVOLUTION = 1
    ENGINE = 2
    ENGINECFG = 3
    ENGINEHEUR = 4
    EXECUTION_PLAN = 5
    OPERATION_CONVOLUTION_FORWARD = 10
    OPERATION_CONVOLUTION_BACKWARD_FILTER = 11
    OPERATION_CONVOLUTION_BACKWARD_DATA = 12
    OPERATIONGRAPH = 15
    VARIANT_PACK = 16
    TENSOR = 17


class Type(IntEnum):
    HANDLE = 0
    DATA_TYPE = 1
    INT64 = 3
    FLOAT = 4
    VOID_PTR = 6
    CONVOLUTION_MODE = 7
    HEUR_MODE = 8
    NUMERICAL_NOTE = 11
    BACKEND_DESCRIPTOR = 15


class Note(IntEnum):
    TENSOR_CORE = 0
    DOWN_CONVERT_INPUTS = 1
    REDUCED_PRECISION_REDUCTION = 2
    FFT = 3
    NONDETERMINISTIC = 4
    WINOGRAD = 5


DATA_FLOAT, DATA_HALF = 0, 2
CROSS_CORRELATION = 1
HEUR_MODE_FALLBACK, HEUR_MODE_A = 2, 3

ATTRIBUTES = {
    "CONVOLUTION_COMP_TYPE": (100, Type.DATA_TYPE),
    "CONVOLUTION_CONV_MODE": (101, Type.CONVOLUTION_MODE),
    "CONVOLUTION_DILATIONS": (102, Type.INT64),
    "CONVOLUTION_FILTER_STRIDES": (103, Type.INT64),
    "CONVOLUTION_POST_PADDINGS": (104, Type.INT64),
    "CONVOLUTION_PRE_PADDINGS": (105, Type.INT64),
    "CONVOLUTION_SPATIAL_DIMS": (106, Type.INT64),
    "ENGINEHEUR_MODE": (200, Type.HEUR_MODE),
    "ENGINEHEUR_OPERATION_GRAPH": (201, Type.BACKEND_DESCRIPTOR),
    "ENGINEHEUR_RESULTS": (202, Type.BACKEND_DESCRIPTOR),
    "ENGINECFG_ENGINE": (300, Type.BACKEND_DESCRIPTOR),
    "EXECUTION_PLAN_HANDLE": (400, Type.HANDLE),
    "EXECUTION_PLAN_ENGINE_CONFIG": (401, Type.BACKEND_DESCRIPTOR),
    "EXECUTION_PLAN_WORKSPACE_SIZE": (402, Type.INT64),
    **{
        f"OPERATION_CONVOLUTION_{operation}_{name}": (first + index, type)
        for operation, first, tensors in [
            ("FORWARD", 700, ("W", "X", "Y")),
            ("BWD_DATA", 706, ("W", "DX", "DY")),
            ("BWD_FILTER", 712, ("DW", "X", "DY")),
        ]
        for index, name in enumerate(("ALPHA", "BETA", "CONV_DESC", *tensors))
        for type in [Type.FLOAT if index < 2 else Type.BACKEND_DESCRIPTOR]
    },
    "OPERATIONGRAPH_HANDLE": (800, Type.HANDLE),
    "OPERATIONGRAPH_OPS": (801, Type.BACKEND_DESCRIPTOR),
    "TENSOR_BYTE_ALIGNMENT": (900, Type.INT64),
    "TENSOR_DATA_TYPE": (901, Type.DATA_TYPE),
    "TENSOR_DIMENSIONS": (902, Type.INT64),
    "TENSOR_STRIDES": (903, Type.INT64),
    "TENSOR_UNIQUE_ID": (906, Type.INT64),
    "VARIANT_PACK_UNIQUE_IDS": (1000, Type.INT64),
    "VARIANT_PACK_DATA_POINTERS": (1001, Type.VOID_PTR),
    "VARIANT_PACK_WORKSPACE": (1003, Type.VOID_PTR),
    "ENGINE_NUMERICAL_NOTE": (1303, Type.NUMERICAL_NOTE),
}

_PREFIXES = {
    Kind.OPERATION_CONVOLUTION_BACKWARD_FILTER: "OPERATION_CONVOLUTION_BWD_FILTER",
    Kind.OPERATION_CONVOLUTION_BACKWARD_DATA: "OPERATION_CONVOLUTION_BWD_DATA",
}
_C_TYPES: dict[Type, Any] = {
    **dict.fromkeys(Type, c_int),
    **dict.fromkeys((Type.HANDLE, Type.VOID_PTR, Type.BACKEND_DESCRIPTOR), c_void_p),
    Type.INT64: c_int64,
    Type.FLOAT: c_float,
}


class Descriptor:
    """Attributes are named without their kind's prefix. One that is given none is for cuDNN to fill."""

    def __init__(self, kind: Kind, **attributes: Any) -> None:
        self.pointer, self._prefix = c_void_p(), _PREFIXES.get(kind, kind.name)
        self._needs: object = attributes
        """cuDNN may go on reading the descriptors that this one was made from."""
        LIBRARY.call("cudnnBackendCreateDescriptor", kind, byref(self.pointer))
        weakref.finalize(self, LIBRARY.functions().cudnnBackendDestroyDescriptor, self.pointer).atexit = False
        for name, given in attributes.items():
            number, type = self._attribute(name)
            values = _c_array(type, given if isinstance(given, list | tuple) else [given])
            LIBRARY.call("cudnnBackendSetAttribute", self.pointer, number, type, c_int64(len(values)), values)
        if attributes:
            LIBRARY.call("cudnnBackendFinalize", self.pointer)

    def count(self, name: str) -> int:
        return self._get(name, None)

    def numbers(self, name: str, most: int) -> list[int]:
        values = _c_array(self._attribute(name)[1], [0] * most)
        count = self._get(name, values)
        return list(values[:count])

    def descriptors(self, name: str, kind: Kind, most: int) -> list["Descriptor"]:
        found = [Descriptor(kind) for _ in range(most)]
        for descriptor in found:
            descriptor._needs = self
        return found[: self._get(name, _c_array(Type.BACKEND_DESCRIPTOR, found))] if found else []

    def _get(self, name: str, room: Any) -> int:
        count, most = c_int64(), c_int64(len(room) if room else 0)
        LIBRARY.call(
            "cudnnBackendGetAttribute", self.pointer, *self._attribute(name), most, byref(count), room
        )
        return count.value

    def _attribute(self, name: str) -> tuple[int, Type]:
        return ATTRIBUTES[f"{self._prefix}_{name.upper()}"]


def _c_array(type: Type, values: Sequence[Any]) -> Any:
    plain = [value.pointer if isinstance(value, Descriptor) else value for value in values]
    return (_C_TYPES[type] * len(plain))(*plain)
