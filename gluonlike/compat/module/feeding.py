"""From a batch to the inputs of a network."""

from collections.abc import Sequence
from typing import Any

from gluonlike import nd
from gluonlike.compat.io import DataDesc
from gluonlike.compat.module.network import Network
from gluonlike.core.types import ArrayType, as_dtype
from gluonlike.errors import ArgumentError, ShapeError

Parts = list[nd.NDArray]
"""An array, as one part per device."""


class Feeder:
    """Knows the names, types and layouts of data and labels, and supplies what a batch lacks."""

    def __init__(
        self, network: Network, data_shapes: Any, label_shapes: Any, state_names: Sequence[str]
    ) -> None:
        self.data, self.labels = describe(data_shapes), describe(label_shapes or ())
        self._network, self._state_names = network, state_names
        self._zeros: dict[str, Parts] = {}
        self.states: dict[str, Parts] = {}
        """Inputs that keep their values from batch to batch. They start from zero for each new shape."""

    @property
    def batch_size(self) -> int:
        return int(self.data[0].shape[max(batch_axis(self.data[0]), 0)])

    def types(self) -> dict[str, ArrayType]:
        return {
            each.name: ArrayType(tuple(each.shape), as_dtype(each.dtype)) for each in self.data + self.labels
        }

    def feed(
        self, data: Sequence[Any], labels: Sequence[Any], label_names: Sequence[str]
    ) -> dict[str, Parts]:
        """The inputs that a batch gives, in the bound element types. Its shapes become the bound ones."""
        if not isinstance(data, list | tuple) or len(data) != len(self.data):
            raise ArgumentError(
                f"A batch's data must be a list of arrays for {[each.name for each in self.data]}."
            )
        if labels and not self.labels:
            self.labels = [
                DataDesc(name, label.shape) for name, label in zip(label_names, labels, strict=False)
            ]
        arrays = {
            each.name: _as_array(array, each)
            for each, array in [*zip(self.data, data, strict=True), *zip(self.labels, labels, strict=False)]
        }
        if any(
            arrays[each.name].shape != each.shape for each in self.data + self.labels if each.name in arrays
        ):
            self._follow(arrays)
        return {
            each.name: self._network.divide(arrays[each.name], batch_axis(each))
            for each in self.data + self.labels
            if each.name in arrays and each.name in self._network.inputs
        }

    def stand_ins(self, absent: Sequence[str]) -> dict[str, Parts]:
        """For inputs that a batch does not give: the states, and zeros for labels."""
        if new := [name for name in absent if name not in self._zeros and name not in self.states]:
            self._make_zeros(new)
        return {name: (self.states if name in self._state_names else self._zeros)[name] for name in absent}

    def _follow(self, arrays: dict[str, nd.NDArray]) -> None:
        before = self.batch_size
        self.data = [_reshaped(each, arrays[each.name].shape) for each in self.data]
        self.labels = [
            _reshaped(each, arrays[each.name].shape if each.name in arrays else self._for_batch(each, before))
            for each in self.labels
        ]
        self._zeros, self.states = {}, {}

    def _for_batch(self, label: DataDesc, before: int) -> tuple[int, ...]:
        axis = batch_axis(label)
        return tuple(
            size * self.batch_size // before if at == axis else size for at, size in enumerate(label.shape)
        )

    def _make_zeros(self, names: Sequence[str]) -> None:
        bound = self.types()
        types = bound | self._network.infer({each.name: bound[each.name] for each in self.data})[0]
        axes = {each.name: batch_axis(each) for each in self.labels}
        for name in names:
            if name not in types:
                raise ShapeError(f"Cannot infer the shape of the input {name!r}. Give it in the batch.")
            zeros = nd.zeros(types[name].shape, self._network.contexts[0], types[name].dtype)
            parts = self._network.divide(zeros, axes.get(name, 0))
            (self.states if name in self._state_names else self._zeros)[name] = parts


def describe(shapes: Any) -> list[DataDesc]:
    """Descriptions, from them or from pairs of a name and a shape."""
    try:
        described = [each if isinstance(each, DataDesc) else DataDesc(*each) for each in shapes]
        return [_reshaped(each, tuple(map(int, each.shape))) for each in described]
    except (TypeError, ValueError):
        raise ArgumentError(
            f"Shapes are a list such as [('data', (1, 3, 224, 224))], but got {shapes!r}."
        ) from None


def batch_axis(description: DataDesc) -> int:
    return int(DataDesc.get_batch_axis(description.layout))


def _reshaped(description: DataDesc, shape: tuple[int, ...]) -> DataDesc:
    return DataDesc(description.name, shape, description.dtype, description.layout)


def _as_array(array: Any, description: DataDesc) -> Any:
    if not isinstance(array, nd.NDArray):
        return nd.array(array, dtype=description.dtype)
    return array.astype(description.dtype, copy=False)
