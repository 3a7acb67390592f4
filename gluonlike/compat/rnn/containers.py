"""Cells that are made of other cells."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from gluonlike import nd, sym
from gluonlike.compat.model import Arrays
from gluonlike.compat.rnn.base import BaseRNNCell, RNNParams, _normalize_sequence
from gluonlike.errors import ArgumentError


class _Container(BaseRNNCell):
    """Has the states and the weights of its cells, in their order."""

    def __init__(self, cells: Sequence[BaseRNNCell], params: RNNParams | None) -> None:
        self._cells: list[BaseRNNCell] = []
        super().__init__("", params)
        for cell in cells:
            self._adopt(cell)

    @property
    def state_info(self) -> list[Any]:
        return [info for cell in self._cells for info in cell.state_info]

    def reset(self) -> None:
        super().reset()
        for cell in self._cells:
            cell.reset()

    def begin_state(self, func: Callable[..., Any] = sym.zeros, **kwargs: Any) -> list[Any]:
        return [state for cell in self._cells for state in cell.begin_state(func=func, **kwargs)]

    def unpack_weights(self, args: Mapping[str, nd.NDArray]) -> Arrays:
        for cell in self._cells:
            args = cell.unpack_weights(args)
        return dict(args)

    def pack_weights(self, args: Mapping[str, nd.NDArray]) -> Arrays:
        for cell in self._cells:
            args = cell.pack_weights(args)
        return dict(args)

    def _adopt(self, cell: BaseRNNCell) -> None:
        if not isinstance(cell, BaseRNNCell):
            raise TypeError(f"{type(self).__name__} holds symbolic cells, but got {type(cell)}.")
        self._cells.append(cell)
        self.params._params |= cell.params._params

    def _by_cell(self, states: Any) -> list[list[Any]]:
        flat = _flattened(self.begin_state() if states is None else states)
        if len(flat) != len(self.state_info):
            raise ArgumentError(
                f"{type(self).__name__} has {len(self.state_info)} states, but got {len(flat)}."
            )
        remaining = iter(flat)
        return [[next(remaining) for _ in cell.state_info] for cell in self._cells]


class SequentialRNNCell(_Container):
    """A stack of cells, each of which reads the outputs of the one before."""

    def __init__(self, params: RNNParams | None = None) -> None:
        super().__init__((), params)

    def add(self, cell: BaseRNNCell) -> None:
        """Put a cell on top."""
        self._adopt(cell)

    def __call__(self, inputs: Any, states: Any) -> tuple[Any, list[Any]]:
        self._counter += 1
        next_states = []
        for cell, own in zip(self._cells, self._by_cell(states), strict=True):
            inputs, own = cell(inputs, own)
            next_states += own
        return inputs, next_states

    def unroll(
        self,
        length: int,
        inputs: Any,
        begin_state: Any = None,
        layout: str = "NTC",
        merge_outputs: bool | None = None,
    ) -> tuple[Any, list[Any]]:
        self.reset()
        last_states = []
        for count, (cell, own) in enumerate(zip(self._cells, self._by_cell(begin_state), strict=True), 1):
            merge = merge_outputs if count == len(self._cells) else None
            inputs, own = cell.unroll(length, inputs, own, layout, merge)
            last_states += own
        return inputs, last_states


class BidirectionalCell(_Container):
    """Runs `l_cell` forwards and `r_cell` backwards, and joins their features. It can only be unrolled.

    The last states come as a list for each of the two.
    """

    def __init__(
        self,
        l_cell: BaseRNNCell,
        r_cell: BaseRNNCell,
        params: RNNParams | None = None,
        output_prefix: str = "bi_",
    ) -> None:
        super().__init__((l_cell, r_cell), params)
        self._output_prefix = output_prefix

    def __call__(self, inputs: Any, states: Any) -> tuple[Any, list[Any]]:
        raise NotImplementedError("A BidirectionalCell needs the whole sequence. Call unroll().")

    def unroll(
        self,
        length: int,
        inputs: Any,
        begin_state: Any = None,
        layout: str = "NTC",
        merge_outputs: bool | None = None,
    ) -> tuple[Any, list[Any]]:
        self.reset()
        steps, axis = _normalize_sequence(length, inputs, layout, False)
        (left, left_states), (right, right_states) = (
            cell.unroll(length, ordered, own, layout, merge_outputs)
            for cell, ordered, own in zip(
                self._cells, (steps, steps[::-1]), self._by_cell(begin_state), strict=True
            )
        )
        merge = isinstance(left, sym.Symbol) and isinstance(right, sym.Symbol)
        left, right = (_normalize_sequence(length, side, layout, merge)[0] for side in (left, right))
        outputs: Any
        if merge:
            outputs = sym.concat(left, sym.reverse(right, axis=axis), dim=2, name=f"{self._output_prefix}out")
        else:
            outputs = [
                sym.concat(*pair, dim=1, name=f"{self._output_prefix}t{step}")
                for step, pair in enumerate(zip(left, right[::-1], strict=True))
            ]
        return outputs, [left_states, right_states]


def _flattened(states: Any) -> list[Any]:
    """So that the last states of a bidirectional cell can begin another sequence."""
    if not isinstance(states, list | tuple):
        return [states]
    return [state for each in states for state in _flattened(each)]
