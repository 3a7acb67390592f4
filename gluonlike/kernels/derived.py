"""Arrays that are computed from a tensor, such as packed weights, and kept until it is written to."""

from collections.abc import Callable

from gluonlike.core.tensor import Tensor
from gluonlike.core.types import Array, ArrayType
from gluonlike.kernels.program import BYTE, Derived


def derived_array(derived: Derived, source: Tensor, allocate: Callable[[ArrayType], Array]) -> Array:
    cache = source._storage.cache()
    # Views share their storage, so the key also says where this one starts.
    key = source._offset, derived.key
    if (result := cache.get(key)) is None:
        result = allocate(ArrayType((derived.buffer.size,), BYTE))
        derived.program.run([source._array, result])
        cache[key] = result
    return result
