"""Arrays that are computed from a tensor, such as packed weights, and kept until it is written to."""

from collections.abc import Callable, Sequence
from typing import Any

from gluonlike.core.tensor import Tensor
from gluonlike.core.types import Array, ArrayType
from gluonlike.kernels.program import BYTE, Derived


def derived_arrays(
    wanted: Sequence[Derived],
    tensors: Sequence[Tensor],
    allocate: Callable[[ArrayType], Array],
    version: object = None,
) -> list[Array]:
    """A `version` that stands for the contents of all the sources saves visiting each of them.

    The list may be shared, and must not be changed.
    """
    # The list would keep outdated arrays alive, so it goes when the last layer is next trained.
    memory = {} if version is None else tensors[wanted[-1].source]._storage.cache()
    known: Any = memory.get(derived_arrays)
    if known is None or known[0] is not version or known[1] is not wanted:
        arrays = [_derived_array(each, tensors[each.source], allocate) for each in wanted]
        known = memory[derived_arrays] = version, wanted, arrays
    result: list[Array] = known[2]
    return result


def _derived_array(derived: Derived, source: Tensor, allocate: Callable[[ArrayType], Array]) -> Array:
    cache = source._storage.cache()
    # Views share their storage, so the key also says where this one starts.
    key = source._offset, derived.key
    if (result := cache.get(key)) is None:
        result = allocate(ArrayType((derived.buffer.size,), BYTE))
        derived.program.run([source._array, result])
        cache[key] = result
    return result
