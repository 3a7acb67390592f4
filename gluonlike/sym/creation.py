"""Making symbols: variables, groups, constants and saved graphs."""

from collections.abc import Iterable, Mapping
from typing import Any

from gluonlike.array.compose import as_annotations
from gluonlike.array.functions import operator_function
from gluonlike.array.methods import require_dense
from gluonlike.core.attributes import coerce, to_text
from gluonlike.core.graph import Node, Value
from gluonlike.core.naming import scoped
from gluonlike.core.types import DTYPE_CODES, Shape, as_dtype
from gluonlike.errors import ArgumentError
from gluonlike.formats import symbol_json
from gluonlike.formats.sparse import STORAGE_CODES, check_stype
from gluonlike.support.files import StrPath
from gluonlike.symbolic.symbol import Symbol


def var(
    name: str,
    attr: Mapping[str, str] | None = None,
    shape: Any = None,
    lr_mult: float | None = None,
    wd_mult: float | None = None,
    dtype: Any = None,
    init: Any = None,
    stype: str | None = None,
    **annotations: Any,
) -> Symbol:
    """An input of a graph. In `shape`, 0 is an unknown size. Further keywords are spelled `__key__`."""
    if not isinstance(name, str):
        raise TypeError(f"A variable's name is a string, but got {name!r}.")
    if stype is not None:
        check_stype(stype)
    for key in annotations:
        if not (key.startswith("__") and key.endswith("__")):
            raise ArgumentError(f"var has no option {key!r}. To attach it as text, spell it __{key}__.")
    try:
        sizes = None if shape is None else to_text(coerce(shape, Shape))
    except ValueError:
        raise ArgumentError(f"var expects shape to hold integers, but got {shape!r}.") from None
    annotations |= {
        "__shape__": sizes,
        "__lr_mult__": lr_mult,
        "__wd_mult__": wd_mult,
        "__dtype__": None if dtype is None else DTYPE_CODES[as_dtype(dtype)],
        "__init__": init if init is None or isinstance(init, str) else init.dumps(),
        "__storage_type__": None if stype is None else STORAGE_CODES[stype],
    }
    texts = {key: str(value) for key, value in annotations.items() if value is not None}
    return Symbol(
        Value(Node(None, name=name, annotations=scoped.annotations[-1] | as_annotations(attr) | texts))
    )


def Group(symbols: Iterable[Symbol]) -> Symbol:
    """One symbol with the outputs of them all."""
    values = []
    for symbol in symbols:
        if not isinstance(symbol, Symbol):
            raise TypeError(f"Group expects symbols, but got {type(symbol).__name__}.")
        values += symbol._outputs
    return Symbol.from_values(values)


def load(fname: StrPath) -> Symbol:
    """The graph in a `-symbol.json` file."""
    return Symbol.from_values(symbol_json.load(fname).outputs)


def load_json(json_str: str) -> Symbol:
    """The graph that `Symbol.tojson` describes."""
    return Symbol.from_values(symbol_json.loads(json_str).outputs)


def zeros(shape: Any, dtype: Any = None, stype: str | None = None, **options: Any) -> Any:
    """An array of zeros."""
    require_dense(stype)
    return operator_function("_zeros", Symbol)(shape=shape, dtype=dtype, **options)


def ones(shape: Any, dtype: Any = None, **options: Any) -> Any:
    """An array of ones."""
    return operator_function("_ones", Symbol)(shape=shape, dtype=dtype, **options)


def full(shape: Any, val: float, dtype: Any = None, **options: Any) -> Any:
    """An array in which every element is `val`."""
    return operator_function("_full", Symbol)(shape=shape, value=val, dtype=dtype, **options)


def arange(
    start: float,
    stop: float | None = None,
    step: float = 1.0,
    repeat: int = 1,
    infer_range: bool = False,
    name: str | None = None,
    dtype: Any = None,
    **options: Any,
) -> Any:
    """Numbers `step` apart in `[start, stop)`, or in `[0, start)` without `stop`, each `repeat` times."""
    function = operator_function("_arange", Symbol)
    return function(
        start=start,
        stop=stop,
        step=step,
        repeat=repeat,
        infer_range=infer_range,
        name=name,
        dtype=dtype,
        **options,
    )


def linspace(
    start: float,
    stop: float,
    num: int,
    endpoint: bool = True,
    name: str | None = None,
    dtype: Any = None,
    **options: Any,
) -> Any:
    """`num` evenly spaced numbers from `start` to `stop`, which is left out without `endpoint`."""
    function = operator_function("_linspace", Symbol)
    return function(start=start, stop=stop, num=num, endpoint=endpoint, name=name, dtype=dtype, **options)


def eye(N: int, M: int = 0, k: int = 0, dtype: Any = None, **options: Any) -> Any:
    """A matrix of `N` rows and `M` (by default `N`) columns, with ones on the `k`-th diagonal."""
    return operator_function("_eye", Symbol)(N=N, M=M, k=k, dtype=dtype, **options)
