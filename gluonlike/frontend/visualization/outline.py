"""What the views of a graph need to know: its weights and its shapes."""

from collections.abc import Mapping
from typing import Any

from gluonlike.core.graph import Graph, Node, Value
from gluonlike.core.types import Shape
from gluonlike.errors import ArgumentError, ShapeError
from gluonlike.frontend.control_flow.operators import uses
from gluonlike.frontend.shape_inference import infer_shapes
from gluonlike.frontend.symbol import Symbol

_WEIGHT_WORDS = (
    "weight",
    "bias",
    "gamma",
    "beta",
    "parameters",
    "moving_mean",
    "moving_var",
    "running_mean",
    "running_var",
)


def weights_of(symbol: Symbol) -> set[Node]:
    """The variables that are a model's own, to judge by their names and by how operators use them."""
    variables = symbol._variables()
    by_use = {node for node, _, role in uses(Graph(variables, symbol._outputs)) if role in _WEIGHT_WORDS}
    return by_use | {node for node in variables if node.name.endswith(_WEIGHT_WORDS)}


def require_symbol(function: str, symbol: object) -> None:
    if not isinstance(symbol, Symbol):
        raise ArgumentError(
            f"{function} expects a symbol, but got {type(symbol).__name__}. "
            "For a HybridBlock, pass net(sym.var('data'))."
        )


def known_shapes(symbol: Symbol, given: Mapping[str, Any] | None) -> dict[Value, Shape]:
    """The shapes that follow from those `given` and declared. If any are given, some output's must."""
    found = infer_shapes(symbol.get_internals()._outputs, symbol._by_name((), dict(given or {})))
    if given and not any(value in found for value in symbol._outputs):
        raise ShapeError(f"The shapes of {', '.join(given)} do not decide the outputs'. Give every input's.")
    return found


def sample_shape(shape: Shape) -> str:
    """The sizes after the batch axis, such as `3x32x32`."""
    return "x".join(str(size or "?") for size in shape[1:])
