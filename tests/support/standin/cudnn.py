"""cuDNN's graph API for one convolution.

The real library gets, and so validates, the descriptors that need no driver: tensors, the convolution, the
operation and the variant pack. The rest is emulated, with engines that spoil the result as their notes warn.
"""

import ctypes
import itertools
import sys
from types import SimpleNamespace
from typing import NamedTuple

import numpy as np

from tests.support.standin import headers
from tests.support.standin.cublas import as_tf32, strided_at
from tests.support.standin.hardware import Misuse, getDevice, machine, memory_at, refuse_in_capture
from tests.support.standin.headers import EmulatedLibrary, Refusal
from tests.support.standin.streams import enqueue


class Engine(NamedTuple):
    name: str
    notes: tuple[str, ...] = ()
    workspace: int = 96
    is_supported: bool = True


ENGINES = {
    "CUDNN_HEUR_MODE_A": [
        Engine("atomic", ("NONDETERMINISTIC",)),
        Engine("rounding", ("TENSOR_CORE", "DOWN_CONVERT_INPUTS")),
        Engine("unsupported", is_supported=False),
        Engine("greedy", workspace=1 << 34),
        Engine("tensor cores", ("TENSOR_CORE",)),
    ],
    "CUDNN_HEUR_MODE_FALLBACK": [Engine("exact")],
}

_EMULATED = {
    "OPERATIONGRAPH": {"HANDLE", "OPS"},
    "ENGINEHEUR": {"OPERATION_GRAPH", "MODE"},
    "ENGINECFG": {"ENGINE"},
    "ENGINE": {"OPERATION_GRAPH", "GLOBAL_INDEX"},
    "EXECUTION_PLAN": {"HANDLE", "ENGINE_CONFIG"},
}
"""With the attributes that each must be given."""
_TYPES = {
    "HANDLE": "HANDLE",
    "MODE": "HEUR_MODE",
    "WORKSPACE_SIZE": "INT64",
    "NUMERICAL_NOTE": "NUMERICAL_NOTE",
    **dict.fromkeys(("OPS", "OPERATION_GRAPH", "ENGINE", "ENGINE_CONFIG", "RESULTS"), "BACKEND_DESCRIPTOR"),
}
_DTYPES = {"CUDNN_DATA_FLOAT": np.dtype("float32"), "CUDNN_DATA_HALF": np.dtype("float16")}

descriptors, _handles = {}, {}


def _real(function, *arguments):
    if status := getattr(headers.real_library("cudnn"), function)(*arguments):
        raise Misuse(
            f"The real cuDNN rejects {function}: {headers.name_of('cudnn', 'cudnnStatus_t', status)}"
        )


def _number(name):
    return headers.constants("cudnn")[name]


def cudnnCreate(pointer):
    refuse_in_capture("the creation of a handle")
    handle = SimpleNamespace(device_id=getDevice(), stream=0)
    _handles[id(handle)], pointer.value = handle, id(handle)


def cudnnSetStream(handle, stream):
    _handles[handle].stream = stream


def cudnnBackendCreateDescriptor(type, pointer):
    kind = type.removeprefix("CUDNN_BACKEND_").removesuffix("_DESCRIPTOR")
    descriptor = SimpleNamespace(kind=kind, given={}, is_final=False)
    if kind in _EMULATED:
        pointer.value = id(descriptor)
    else:
        _real("cudnnBackendCreateDescriptor", _number(type), ctypes.byref(pointer))
    descriptors[pointer.value] = descriptor


def cudnnBackendDestroyDescriptor(pointer):
    descriptor = descriptors.pop(pointer)
    descriptor.is_final = False
    if descriptor.kind not in _EMULATED:
        _real("cudnnBackendDestroyDescriptor", ctypes.c_void_p(pointer))


def _short_name(descriptor, attribute, type):
    prefix = f"CUDNN_ATTR_{descriptor.kind.replace('BACKWARD', 'BWD')}_"
    name = attribute.removeprefix(prefix)
    if name == attribute or (descriptor.kind in _EMULATED and type != f"CUDNN_TYPE_{_TYPES[name]}"):
        raise Misuse(f"A {descriptor.kind} has no {attribute} of {type}.")
    return name


def cudnnBackendSetAttribute(pointer, attribute, type, count, array):
    descriptor, values = descriptors[pointer], list(array[:count])
    if type == "CUDNN_TYPE_BACKEND_DESCRIPTOR":
        values = [_finalized(descriptors[value]) for value in values]
    descriptor.given[_short_name(descriptor, attribute, type)] = values
    if descriptor.kind not in _EMULATED:
        arguments = _number(attribute), _number(type), ctypes.c_int64(count), array
        _real("cudnnBackendSetAttribute", ctypes.c_void_p(pointer), *arguments)


def _finalized(descriptor):
    if not descriptor.is_final:
        raise Misuse(f"The {descriptor.kind} has not been finalized, or has been destroyed.")
    return descriptor


def cudnnBackendFinalize(pointer):
    descriptor = descriptors[pointer]
    if descriptor.kind not in _EMULATED:
        _real("cudnnBackendFinalize", ctypes.c_void_p(pointer))
    elif descriptor.given.keys() != _EMULATED[descriptor.kind]:
        raise Misuse(f"A {descriptor.kind} needs {_EMULATED[descriptor.kind]}.")
    elif descriptor.kind == "EXECUTION_PLAN":
        refuse_in_capture("the making of a plan")
        if not descriptor.given["ENGINE_CONFIG"][0].engine.is_supported:
            raise Refusal("NOT_SUPPORTED")
    descriptor.is_final = True


def cudnnBackendGetAttribute(pointer, attribute, type, most, count, array):
    descriptor = _finalized(descriptors[pointer])
    name = _short_name(descriptor, attribute, type)
    if name == "RESULTS":
        mode = headers.name_of("cudnn", "cudnnBackendHeurMode_t", *descriptor.given["MODE"])
        graph, values = descriptor.given["OPERATION_GRAPH"][0], ENGINES[mode]
    elif name == "ENGINE":
        graph, values = descriptor.graph, [descriptor.engine]
    elif name == "NUMERICAL_NOTE":
        values = [_number(f"CUDNN_NUMERICAL_NOTE_{note}") for note in descriptor.engine.notes]
    else:
        values = [descriptor.given["ENGINE_CONFIG"][0].engine.workspace]
    count.value = min(most or len(values), len(values))
    for index, value in enumerate(values[:most]):
        if isinstance(value, Engine):
            vars(descriptors[array[index]]).update(engine=value, graph=graph, is_final=True)
        else:
            array[index] = value


def cudnnBackendExecute(handle, plan, pack):
    plan, pack = _finalized(descriptors[plan]), _finalized(descriptors[pack]).given
    if plan.given["HANDLE"] != [handle] or _handles[handle].device_id != getDevice():
        raise Misuse("The plan belongs to another handle or device.")
    config = _finalized(plan.given["ENGINE_CONFIG"][0])
    (operation,), engine = _finalized(config.graph).given["OPS"], config.engine
    if pack["WORKSPACE"][0] % 256:
        raise Misuse("The workspace is less aligned than memory from cudaMalloc.")
    pointers = dict(zip(pack["UNIQUE_IDS"], pack["DATA_POINTERS"], strict=True))
    machine.library_calls.append(f"cuDNN {engine.name}")

    def run():
        _finalized(plan)
        memory_at(*pack["WORKSPACE"], engine.workspace).fill(255)
        _convolve(operation, pointers, engine)

    enqueue(_handles[handle].stream, run)


def _tensor(descriptor, pointers):
    given = descriptor.given
    pointer = pointers[given["UNIQUE_ID"][0]]
    if pointer % given["BYTE_ALIGNMENT"][0]:
        raise Misuse("A tensor is less aligned than its descriptor promises.")
    dtype = _DTYPES[headers.name_of("cudnn", "cudnnDataType_t", *given["DATA_TYPE"])]
    return strided_at(pointer, dtype, given["DIMENSIONS"], given["STRIDES"])


def _convolve(operation, pointers, engine):
    """By the definition, with axes (batch, channels, *space) and (filters, channels of a group, *kernel)."""
    given, settings = operation.given, operation.given["CONV_DESC"][0].given
    if (settings["CONV_MODE"], given["ALPHA"], given["BETA"]) != (
        [_number("CUDNN_CROSS_CORRELATION")],
        [1],
        [0],
    ):
        raise Misuse("Only a plain cross-correlation is emulated.")
    arrays = {
        name[-1]: _tensor(given[name][0], pointers)
        for name in given.keys() & {"X", "DX", "W", "DW", "Y", "DY"}
    }
    written = "X" if "DX" in given else "W" if "DW" in given else "Y"
    widen = as_tf32 if "TENSOR_CORE" in engine.notes else np.asarray
    x, w, y = (
        np.zeros(arrays[name].shape) if name == written else widen(arrays[name]).astype(float)
        for name in "XWY"
    )
    before, space, groups = settings["PRE_PADDINGS"], x.shape[2:], x.shape[1] // w.shape[1]
    x = np.pad(x, [(0, 0), (0, 0), *zip(before, settings["POST_PADDINGS"], strict=True)])
    images, results = (each.reshape(len(each), groups, -1, *each.shape[2:]) for each in (x, y))
    filters, axes = w.reshape(groups, -1, *w.shape[1:]), "xyz"[: len(space)]
    with np.errstate(all="ignore"):
        for tap in itertools.product(*map(range, w.shape[2:])):
            steps = zip(tap, settings["DILATIONS"], settings["FILTER_STRIDES"], y.shape[2:], strict=True)
            met = images[
                ..., *(slice(t * gap, t * gap + count * step, step) for t, gap, step, count in steps)
            ]
            if written == "Y":
                results += np.einsum(f"ngc{axes},gfc->ngf{axes}", met, filters[..., *tap])
            elif written == "X":
                met += np.einsum(f"ngf{axes},gfc->ngc{axes}", results, filters[..., *tap])
            else:
                filters[..., *tap] = np.einsum(f"ngf{axes},ngc{axes}->gfc", results, met)
        inside = x[..., *(slice(pad, pad + size) for pad, size in zip(before, space, strict=True))]
        arrays[written][...] = {"X": inside, "W": w, "Y": y}[written]


LIBRARY = EmulatedLibrary("cudnn", sys.modules[__name__])
