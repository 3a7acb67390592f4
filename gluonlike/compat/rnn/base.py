"""What all symbolic cells share: their variables, first states, unrolling, and weights by gate."""

from collections.abc import Callable, Mapping
from typing import Any

from gluonlike import nd, sym
from gluonlike.compat.model import Arrays
from gluonlike.errors import ArgumentError, CheckpointError


class RNNParams:
    """Variables by name. Cells that are given the same `RNNParams` share their weights."""

    def __init__(self, prefix: str = "") -> None:
        self._prefix = prefix
        self._params: dict[str, sym.Symbol] = {}

    def get(self, name: str, **kwargs: Any) -> sym.Symbol:
        """The variable `prefix + name`. The keywords go to `sym.var` if it is new."""
        name = self._prefix + name
        if name not in self._params:
            self._params[name] = sym.var(name, **kwargs)
        return self._params[name]


class BaseRNNCell:
    """Adds the steps of a recurrence to a graph. A subclass defines `__call__` and `state_info`."""

    def __init__(self, prefix: str = "", params: RNNParams | None = None) -> None:
        self._prefix, self._params = prefix, params or RNNParams(prefix)
        self._modified = False
        self.reset()

    def __call__(self, inputs: Any, states: Any) -> tuple[Any, list[Any]]:
        """One step: its output and the next states."""
        raise NotImplementedError(f"{type(self).__name__} must define __call__(self, inputs, states).")

    @property
    def params(self) -> RNNParams:
        return self._params

    @property
    def state_info(self) -> list[Any]:
        """For each state, a dict with its `shape`, in which the batch size is 0, and its `__layout__`."""
        raise NotImplementedError(f"{type(self).__name__} must define the property state_info.")

    @property
    def state_shape(self) -> list[Any]:
        return [info["shape"] for info in self.state_info]

    @property
    def _gate_names(self) -> tuple[str, ...]:
        return ()

    def reset(self) -> None:
        """Count steps and states from 0 again, for another graph."""
        self._counter = self._init_counter = -1

    def begin_state(self, func: Callable[..., Any] = sym.zeros, **kwargs: Any) -> list[Any]:
        """The first states, each from `func(name=..., shape=...)`. With `sym.var` they are inputs."""
        if self._modified:
            raise ArgumentError("This cell is inside a modifier, such as ZoneoutCell. Use the modifier.")
        states = []
        for info in self.state_info:
            self._init_counter += 1
            name = f"{self._prefix}begin_state_{self._init_counter}"
            states.append(func(name=name, **kwargs | (info or {})))
        return states

    def unpack_weights(self, args: Mapping[str, nd.NDArray]) -> Arrays:
        """A copy of `args` with an array for each gate, the form that fused and plain cells both read."""
        unpacked = dict(args)
        for whole, names in self._names_by_gate().items():
            array = take(unpacked, whole)
            rows = array.shape[0] // len(names)
            unpacked |= {name: array[at * rows : (at + 1) * rows].copy() for at, name in enumerate(names)}
        return unpacked

    def pack_weights(self, args: Mapping[str, nd.NDArray]) -> Arrays:
        """The opposite of `unpack_weights`."""
        packed = dict(args)
        for whole, names in self._names_by_gate().items():
            packed[whole] = nd.concat(*(take(packed, name) for name in names), dim=0)
        return packed

    def unroll(
        self,
        length: int,
        inputs: Any,
        begin_state: Any = None,
        layout: str = "NTC",
        merge_outputs: bool | None = None,
    ) -> tuple[Any, list[Any]]:
        """The outputs of `length` steps, and the last states.

        A sequence is one symbol in `layout`, or a list with a symbol for each step. `merge_outputs` asks
        for the first form or the second, and None for whichever takes no further operator.
        """
        self.reset()
        steps, _ = _normalize_sequence(length, inputs, layout, False)
        states = self.begin_state() if begin_state is None else begin_state
        outputs = []
        for step in steps:
            output, states = self(step, states)
            outputs.append(output)
        return _normalize_sequence(length, outputs, layout, merge_outputs)[0], states

    def _get_activation(self, inputs: Any, activation: Any, **kwargs: Any) -> Any:
        if callable(activation):
            return activation(inputs, **kwargs)
        return sym.Activation(inputs, act_type=activation, **kwargs)

    def _names_by_gate(self) -> dict[str, list[str]]:
        prefix, gates = self._prefix, self._gate_names
        return {
            f"{prefix}{source}_{kind}": [f"{prefix}{source}{gate}_{kind}" for gate in gates]
            for source in ("i2h", "h2h")
            for kind in ("weight", "bias")
            if gates
        }


def take(arrays: Arrays, name: str) -> nd.NDArray:
    """Remove an array that a cell needs, and return it."""
    if name not in arrays:
        raise CheckpointError(
            f"The cell needs {name!r}, but the arrays are {', '.join(sorted(arrays)[:12])}."
        )
    return arrays.pop(name)


def _normalize_sequence(
    length: Any, inputs: Any, layout: str, merge: bool | None, in_layout: str | None = None
) -> tuple[Any, int]:
    """A sequence as one symbol, as a list of steps, or for `merge=None` as it is, and its axis of time."""
    if "T" not in layout:
        raise ArgumentError(f"A layout needs an axis of time, as in 'NTC' or 'TNC', but got {layout!r}.")
    axis, given_axis = layout.index("T"), (in_layout or layout).index("T")
    if isinstance(inputs, sym.Symbol):
        if len(inputs) != 1:
            raise ArgumentError(f"{inputs!r} has {len(inputs)} outputs. For a step each, pass list(inputs).")
        if merge is False:
            return list(sym.split(inputs, axis=given_axis, num_outputs=length, squeeze_axis=True)), axis
    elif not isinstance(inputs, list | tuple) or not all(isinstance(step, sym.Symbol) for step in inputs):
        raise ArgumentError(
            f"A sequence is a symbol or a list of symbols, but got {type(inputs).__name__}. "
            "For arrays, use the cells of gluon.rnn."
        )
    elif length is not None and len(inputs) != length:
        raise ArgumentError(f"Cannot unroll {length} steps over a list of {len(inputs)}.")
    elif merge:
        return sym.concat(*(sym.expand_dims(step, axis=axis) for step in inputs), dim=axis), axis
    else:
        return list(inputs), axis
    return inputs if axis == given_axis else sym.swapaxes(inputs, dim1=axis, dim2=given_axis), axis
