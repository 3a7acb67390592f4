"""A symbol as a function of arrays."""

from collections.abc import Iterable
from typing import Any

from gluonlike.array.mutation import deliver, protect
from gluonlike.array.ndarray import NDArray
from gluonlike.compiler.executable import callable_graph
from gluonlike.core.context import current_context
from gluonlike.core.graph import Graph, ancestors
from gluonlike.errors import ArgumentError
from gluonlike.symbolic.symbol import Symbol


class CachedOp:
    """Runs the compiled graph of `sym` on one array per variable, in the order of `sym.list_inputs()`.

    `flags` tuned MXNet's use of memory, and change no result.
    """

    def __init__(self, sym: Symbol, flags: Iterable[tuple[str, Any]] = ()) -> None:
        if not isinstance(sym, Symbol):
            raise TypeError(f"CachedOp expects a symbol, but got {type(sym).__name__}.")
        variables = [node for node in ancestors(value.node for value in sym._outputs) if node.op is None]
        self._compiled = callable_graph(Graph(variables, sym._outputs), "CachedOp")

    def __call__(self, *arrays: NDArray, out: Any = None) -> Any:
        """The only output, or a list of several."""
        names = [node.name for node in self._compiled.graph.inputs]
        if len(arrays) != len(names):
            raise ArgumentError(f"CachedOp expects the inputs ({', '.join(names)}), but got {len(arrays)}.")
        for name, array in zip(names, arrays, strict=True):
            if not isinstance(array, NDArray):
                raise TypeError(f"CachedOp expects {name} to be an NDArray, but got {type(array).__name__}.")
        ctx = arrays[0].context if arrays else current_context()
        results = self._compiled(protect(arrays, out), NDArray, ctx)
        if out is not None:
            return deliver(results, out)
        return results if len(results) > 1 else results[0]
