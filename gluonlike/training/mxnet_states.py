"""Reading the optimizer states that MXNet pickled, without running anything that the pickle names.

Each name on an allow-list gets an inert stand-in, and any other is refused. The result is plain data.
"""

import io
import pickle
import pickletools
import struct
from collections.abc import Callable, Collection, Mapping
from typing import Any

import numpy as np

from gluonlike import nd
from gluonlike.core.types import TYPE_CODES
from gluonlike.errors import FormatError
from gluonlike.formats.params import parse_params
from gluonlike.training import lr_scheduler
from gluonlike.training.archive import is_plain

_CLASS_MODULES = (
    "mxnet.optimizer",
    "mxnet.optimizer.optimizer",
    "mxnet.optimizer.contrib",
    "mxnet.lr_scheduler",
)
_PARAMETER_MODULES = ("mxnet.gluon.parameter", "mxnet.context", "mxnet.initializer", "mxnet.symbol.symbol")
"""Up to MXNet 1.2, an optimizer was pickled with its parameters and all that they hold."""
_NUMPY_NAMES = ("dtype", *(name for name in TYPE_CODES if name != "bfloat16"))
_ARRAY_CLASSES = ("NDArray", "RowSparseNDArray")
_MXNET_ONLY = {"_all_index_update_counts", "aggregate_num", "allow_np_array", "param_dict", "sym", "sym_info"}
_WIDE_COPY_LAST = {"SGD", "ccSGD", "NAG", "LARS"}
"""Optimizers that put the float32 copy of a weight after their state."""


def is_pickle(content: bytes) -> bool:
    return content.startswith((b"\x80", b"(dp", b"((dp"))  # Python 2 wrote the text protocol.


def loads(content: bytes, source: str, optimizer: Any) -> dict[str, Any]:
    """`states` by index. If the optimizer was pickled too, also `updates`, `optimizer`, `scheduler`
    and `is_old`: whether it is from MXNet 1.5 or earlier.

    The classes of `optimizer` and its scheduler may come from outside MXNet. Only their names are used.
    """
    own_classes = {
        kind.__name__ for owner in (optimizer, optimizer.lr_scheduler) for kind in type(owner).__mro__
    }
    try:
        _check_sizes(content)
        loaded = _Unpickler(content, own_classes).load()
        _check_expansion(loaded, len(content))
        return _as_plain_data(loaded, optimizer)
    except _Refused as error:
        problem = str(error)
    except Exception as error:  # A damaged pickle can raise almost anything.
        problem = f"it is a damaged pickle ({type(error).__name__}: {error})"
    raise FormatError(f"Cannot read {source} as MXNet's optimizer states: {problem}.")


def rescale_old_velocities(optimizer: Any, states: Mapping[Any, Any]) -> None:
    """Up to MXNet 1.5, NAG's state was a sum of gradients. Since then it is one of steps."""
    if type(optimizer).__name__ == "NAG":
        for index, state in states.items():
            if (velocity := state[-1] if isinstance(state, tuple) else state) is not None:
                velocity *= -optimizer._get_lr(index)


def _check_sizes(content: bytes) -> None:
    """The unpickler allocates whatever a length or an index asks for. `genops` checks lengths by reading."""
    for opcode, argument, _ in pickletools.genops(content):
        if opcode.name in ("FRAME", "LONG_BINPUT", "PUT") and (argument or 0) > len(content):
            raise ValueError(f"{opcode.name} {argument} lies beyond the end")


def _check_expansion(loaded: Any, size: int) -> None:
    """Containers that hold one another many times could stand for more items than memory holds."""
    pending, count = [loaded], 0
    while pending:
        value = pending.pop()
        if isinstance(value, _Record):
            value = [value.state]
        items = [*value, *value.values()] if type(value) is dict else value
        if type(items) in (tuple, list):
            if (count := count + len(items)) > size:
                raise ValueError("it stands for more items than it has bytes")
            pending += items


class _Refused(Exception):
    pass


class _Record:
    """Stands in for an object. It keeps what the pickle says of it, and does nothing with that."""

    state: Any = None

    def __init__(self, *arguments: Any) -> None:
        self.arguments = arguments

    def __setstate__(self, state: Any) -> None:
        self.state = state


class _Unpickler(pickle.Unpickler):
    def __init__(self, content: bytes, own_classes: Collection[str]) -> None:
        super().__init__(io.BytesIO(content), encoding="latin1")
        self._own_classes = own_classes

    def find_class(self, module: str, name: str) -> Any:
        # Each is made afresh, because a pickle can set attributes on whatever it is handed.
        if function := _FUNCTIONS.get((module.replace("__builtin__", "builtins"), name)):
            return lambda *arguments: function(*arguments)
        is_array = module.startswith("mxnet.ndarray") and name in _ARRAY_CLASSES
        if (
            is_array
            or (module == "numpy" and name in _NUMPY_NAMES)
            or (module, name) == ("__builtin__", "object")
            or module in (*_CLASS_MODULES, *_PARAMETER_MODULES)
            or name in self._own_classes
        ):
            return type(name, (_Record,), {})
        raise _Refused(
            f"the pickle names {module}.{name}, which could run code. If that is the class of your "
            "optimizer or scheduler, give the trainer one before loading"
        )


def _as_bytes(content: bytes | str = b"", encoding: str = "latin1") -> bytes:
    return content.encode("latin1") if isinstance(content, str) else bytes(memoryview(content))


def _numpy_scalar(dtype: _Record, content: bytes | str) -> Any:
    return np.frombuffer(_as_bytes(content), np.dtype(str(dtype.arguments[0]))).item()


def _blank_record(kind: type, base: type, state: None) -> _Record:
    if not (isinstance(kind, type) and issubclass(kind, _Record)):
        raise _Refused("the pickle holds something else")
    return kind()


_FUNCTIONS: dict[tuple[str, str], Callable[..., Any]] = {
    ("builtins", "bytearray"): _as_bytes,
    ("copy_reg", "_reconstructor"): _blank_record,
    ("_codecs", "encode"): _as_bytes,
    ("numpy.core.multiarray", "scalar"): _numpy_scalar,
}


def _as_plain_data(loaded: Any, present: Any) -> dict[str, Any]:
    states, record = loaded if isinstance(loaded, tuple) and len(loaded) == 2 else (loaded, None)
    states = _with_arrays(states)
    if not (type(states) is dict and is_plain(states) and isinstance(record, _Record | None)):
        raise _Refused("the pickle holds something else")
    saved: dict[str, Any] = {}
    if record is None:
        kinds, multi_precision = {kind.__name__ for kind in type(present).__mro__}, present.multi_precision
    else:
        saved["optimizer"] = _describe(record)
        saved["is_old"] = "allow_np_array" not in record.state
        saved["updates"] = dict(saved["optimizer"]["attributes"].pop("_index_update_count"))
        saved["optimizer"]["attributes"].pop("lr_scheduler", None)
        scheduler = record.state["lr_scheduler"]
        saved["scheduler"] = None if scheduler is None else _describe_scheduler(scheduler)
        same = type(record).__name__ == type(present).__name__
        kinds = {kind.__name__ for kind in (type(present).__mro__ if same else [type(record)])}
        multi_precision = record.state.get("multi_precision")
        if "_all_index_update_counts" not in record.state and "NAG" in kinds:
            kinds = set()  # Before MXNet 1.5, NAG put the float32 copy first.
    if multi_precision and kinds & _WIDE_COPY_LAST and "LBSGD" not in kinds:
        states = {
            index: state[::-1] if isinstance(state, tuple) else state for index, state in states.items()
        }
    return saved | {"states": states}


def _with_arrays(value: Any) -> Any:
    if isinstance(value, _Record) and type(value).__name__ in _ARRAY_CLASSES:
        # An array pickles as one record of a `.params` file, which this wraps in a whole file.
        content = struct.pack("<QQQ", 0x112, 0, 1) + value.state["handle"] + struct.pack("<Q", 0)
        array: Any = next(iter(parse_params(content, "the pickle")))
        return nd.array(array, dtype=array.dtype)
    if type(value) in (tuple, list):
        return type(value)(map(_with_arrays, value))
    if type(value) is dict:
        return {key: _with_arrays(item) for key, item in value.items()}
    return value


def _describe(record: _Record) -> dict[str, Any]:
    attributes = _with_arrays(
        {name: value for name, value in record.state.items() if name not in _MXNET_ONLY}
    )
    plain = {name: value for name, value in attributes.items() if is_plain(value)}
    return {"class": type(record).__name__, "attributes": plain}


def _describe_scheduler(record: _Record) -> dict[str, Any]:
    """MXNet's schedules decay `base_lr` as they go. gluonlike's keep it, and compute from the count."""
    described = _describe(record)
    kind, attributes = described["class"], described["attributes"]
    if "base_lr" not in attributes:
        return described
    rate = attributes["base_lr"]
    if kind in lr_scheduler.__all__:
        del attributes["base_lr"]
        if "warmup_steps" not in attributes:  # These came with MXNet 1.4.
            attributes |= {"warmup_steps": 0, "warmup_begin_lr": 0, "warmup_mode": "linear"}
            if kind == "PolyScheduler":
                attributes["final_lr"] = 0
        rate = attributes.get("base_lr_orig", rate)
        if kind == "FactorScheduler":
            rate /= attributes["factor"] ** (attributes["count"] // attributes["step"]) or 1
        elif kind == "MultiFactorScheduler":
            rate /= attributes["factor"] ** attributes["cur_step_ind"] or 1
    attributes["_base_lr"] = rate
    return described
