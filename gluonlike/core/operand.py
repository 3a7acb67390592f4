"""What operators act on: the common base of tensors and symbols, with Python's arithmetic."""

import functools
import numbers
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from gluonlike.core.context import Context
from gluonlike.core.sizes import as_float
from gluonlike.core.types import ArrayType, Shape
from gluonlike.errors import DTypeError

if TYPE_CHECKING:
    from gluonlike.core.op import Op

REGISTRY: dict[str, type["Op"]] = {}
"""Every operator class by its names. Defining a subclass of `Op` adds it."""


@functools.lru_cache(maxsize=1024, typed=True)
def operator_named(name: str, *attributes: Any) -> "Op":
    """An operator from the registry. `ops` lies above this package, so it is reached by name."""
    return REGISTRY[name](*attributes)


def scalar_operator(name: str, number: Any) -> "Op":
    """The operator `name` with a Python, NumPy or symbolic number as its attribute."""
    if type(number) is not float and not (type(number) is int and abs(number) >= 2**53):
        number = as_float(number)
    # The cache would take -0.0 for 0.0.
    return (operator_named if number else operator_named.__wrapped__)(name, number)


def _arithmetic(with_array: str, with_scalar: str, reflected: bool = False) -> Callable[[Any, Any], Any]:
    def method(self: "Operand", other: Any) -> Any:
        if isinstance(other, Operand):
            return operator_named(with_array)(*((other, self) if reflected else (self, other)))
        if type(other) is not float and not isinstance(other, int | numbers.Real | np.bool_):
            return self._refuse(other)
        return scalar_operator(with_scalar, other)(self)

    return method


class Operand:
    __slots__ = ()
    __array_priority__ = 1000.0  # `np.float32(2) * x` comes here rather than to NumPy.

    type: ArrayType
    _ctx: Context | None
    _is_sparse = False
    _is_numpy: ClassVar[bool] = False
    _plain_class: ClassVar[Any]
    """The class of operators' results: this one, or for `np` arrays that of `nd`. See `numpy_mode`."""

    def __init_subclass__(cls) -> None:
        if not cls._is_numpy:
            cls._plain_class = cls

    @property
    def shape(self) -> Shape:
        return self.type.shape

    @property
    def ndim(self) -> int:
        return len(self.type.shape)

    @property
    def size(self) -> int:
        return self.type.size

    @property
    def dtype(self) -> Any:
        """The NumPy scalar class, such as `numpy.float32`."""
        return self.type.dtype.type

    def _stored_as(self, stype: str) -> Any:
        """The same values with this storage type. In a graph, all values are dense."""
        return self

    def _as_class(self, kind: Any) -> Any:
        """The very same values and history, as an instance of `kind`."""
        raise NotImplementedError

    def _refuse(self, other: object) -> Any:
        if isinstance(other, np.ndarray | list | tuple):
            kind = type(other).__name__
            raise DTypeError(f"Cannot combine {type(self).__name__} with {kind}. Convert it with nd.array().")
        return NotImplemented

    def __neg__(self) -> Any:
        return operator_named("negative")(self)

    def __pos__(self) -> Self:
        return self

    def __abs__(self) -> Any:
        return operator_named("abs")(self)

    def __hash__(self) -> int:
        return id(self) >> 4

    __add__ = _arithmetic("broadcast_add", "_plus_scalar")
    __radd__ = _arithmetic("broadcast_add", "_plus_scalar", reflected=True)
    __sub__ = _arithmetic("broadcast_sub", "_minus_scalar")
    __rsub__ = _arithmetic("broadcast_sub", "_rminus_scalar", reflected=True)
    __mul__ = _arithmetic("broadcast_mul", "_mul_scalar")
    __rmul__ = _arithmetic("broadcast_mul", "_mul_scalar", reflected=True)
    __truediv__ = _arithmetic("broadcast_div", "_div_scalar")
    __rtruediv__ = _arithmetic("broadcast_div", "_rdiv_scalar", reflected=True)
    __mod__ = _arithmetic("broadcast_mod", "_mod_scalar")
    __rmod__ = _arithmetic("broadcast_mod", "_rmod_scalar", reflected=True)
    __pow__ = _arithmetic("broadcast_power", "_power_scalar")
    __rpow__ = _arithmetic("broadcast_power", "_rpower_scalar", reflected=True)
    __eq__ = _arithmetic("broadcast_equal", "_equal_scalar")
    __ne__ = _arithmetic("broadcast_not_equal", "_not_equal_scalar")
    __gt__ = _arithmetic("broadcast_greater", "_greater_scalar")
    __ge__ = _arithmetic("broadcast_greater_equal", "_greater_equal_scalar")
    __lt__ = _arithmetic("broadcast_lesser", "_lesser_scalar")
    __le__ = _arithmetic("broadcast_lesser_equal", "_lesser_equal_scalar")
