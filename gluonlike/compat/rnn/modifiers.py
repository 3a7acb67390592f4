"""Dropout between cells, and wrappers that change what a cell does."""

from collections.abc import Callable, Mapping
from typing import Any

from gluonlike import nd, sym
from gluonlike.compat.model import Arrays
from gluonlike.compat.rnn.base import BaseRNNCell, RNNParams, _normalize_sequence


class DropoutCell(BaseRNNCell):
    """Drops each input with probability `dropout`, in training. It has no states."""

    def __init__(self, dropout: float, prefix: str = "dropout_", params: RNNParams | None = None) -> None:
        super().__init__(prefix, params)
        self.dropout = dropout

    def __call__(self, inputs: Any, states: Any) -> tuple[Any, list[Any]]:
        return sym.Dropout(inputs, p=self.dropout) if self.dropout else inputs, states

    @property
    def state_info(self) -> list[Any]:
        return []

    def unroll(
        self,
        length: int,
        inputs: Any,
        begin_state: Any = None,
        layout: str = "NTC",
        merge_outputs: bool | None = None,
    ) -> tuple[Any, list[Any]]:
        inputs, _ = _normalize_sequence(length, inputs, layout, merge_outputs)
        if isinstance(inputs, sym.Symbol):
            return self(inputs, [])
        return super().unroll(length, inputs, begin_state, layout, merge_outputs)


class ModifierCell(BaseRNNCell):
    """Wraps `base_cell`, whose weights and states it has. From then on, use only the wrapper."""

    def __init__(self, base_cell: BaseRNNCell) -> None:
        self.base_cell = base_cell
        super().__init__(params=base_cell.params)
        base_cell._modified = True

    @property
    def state_info(self) -> list[Any]:
        return self.base_cell.state_info

    def reset(self) -> None:
        super().reset()
        self.base_cell.reset()

    def begin_state(self, func: Callable[..., Any] = sym.zeros, **kwargs: Any) -> list[Any]:
        """The first states of the wrapped cell. `func` may also be passed as `init_sym`, as in MXNet."""
        return self._through(self.base_cell.begin_state, kwargs.pop("init_sym", func), **kwargs)  # type: ignore[no-any-return]

    def unpack_weights(self, args: Mapping[str, nd.NDArray]) -> Arrays:
        return self.base_cell.unpack_weights(args)

    def pack_weights(self, args: Mapping[str, nd.NDArray]) -> Arrays:
        return self.base_cell.pack_weights(args)

    def _through(self, method: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        """Call a method of the wrapped cell that it refuses to others."""
        self.base_cell._modified = False
        try:
            return method(*args, **kwargs)
        finally:
            self.base_cell._modified = True


class ZoneoutCell(ModifierCell):
    """In training, each element of the output and of the states keeps its last value with a probability."""

    def __init__(
        self, base_cell: BaseRNNCell, zoneout_outputs: float = 0.0, zoneout_states: float = 0.0
    ) -> None:
        super().__init__(base_cell)
        self.zoneout_outputs, self.zoneout_states = zoneout_outputs, zoneout_states

    def __call__(self, inputs: Any, states: Any) -> tuple[Any, list[Any]]:
        output, next_states = self.base_cell(inputs, states)
        if self.zoneout_outputs:
            previous = sym.zeros_like(output) if self.prev_output is None else self.prev_output
            output = _zoned_out(output, previous, self.zoneout_outputs)
        if self.zoneout_states:
            pairs = zip(next_states, states, strict=True)
            next_states = [_zoned_out(new, old, self.zoneout_states) for new, old in pairs]
        self.prev_output: Any = output
        return output, next_states

    def reset(self) -> None:
        super().reset()
        self.prev_output = None


class ResidualCell(ModifierCell):
    """Adds the input to the output of `base_cell`."""

    def __call__(self, inputs: Any, states: Any) -> tuple[Any, list[Any]]:
        output, states = self.base_cell(inputs, states)
        return _with_residual(output, inputs), states

    def unroll(
        self,
        length: int,
        inputs: Any,
        begin_state: Any = None,
        layout: str = "NTC",
        merge_outputs: bool | None = None,
    ) -> tuple[Any, list[Any]]:
        self.reset()
        outputs, states = self._through(
            self.base_cell.unroll, length, inputs, begin_state, layout, merge_outputs
        )
        is_merged = isinstance(outputs, sym.Symbol)
        inputs, _ = _normalize_sequence(length, inputs, layout, is_merged)
        return _with_residual(outputs, inputs) if is_merged else list(
            map(_with_residual, outputs, inputs)
        ), states


def _zoned_out(new: Any, old: Any, probability: float) -> Any:
    return sym.where(sym.Dropout(sym.ones_like(new), p=probability), new, old)


def _with_residual(output: Any, inputs: Any) -> Any:
    return sym.elemwise_add(output, inputs, name=f"{output.name}_plus_residual")
