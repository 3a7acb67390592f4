"""A graph as a Graphviz drawing or as a table. Also known as `gluonlike.viz`."""

import itertools
import math
from collections.abc import Mapping, Sequence
from typing import Any

from gluonlike.compiler.control_flow.operators import uses
from gluonlike.core.graph import Graph, Node, Value
from gluonlike.core.op import Op
from gluonlike.core.types import Shape
from gluonlike.errors import ArgumentError, ShapeError
from gluonlike.support.checks import import_optional
from gluonlike.support.messages import printable
from gluonlike.symbolic.infer import infer_dtypes, infer_shapes
from gluonlike.symbolic.symbol import Symbol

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


def _require_symbol(function: str, symbol: object) -> None:
    if not isinstance(symbol, Symbol):
        raise ArgumentError(
            f"{function} expects a symbol, but got {type(symbol).__name__}. "
            "For a HybridBlock, pass net(sym.var('data'))."
        )


def _known_shapes(symbol: Symbol, given: Mapping[str, Any] | None) -> dict[Value, Shape]:
    """The shapes that follow from those `given` and declared. If any are given, some output's must."""
    found = infer_shapes(symbol.get_internals()._outputs, symbol._by_name((), dict(given or {})))
    if given and not any(value in found for value in symbol._outputs):
        raise ShapeError(f"The shapes of {', '.join(given)} do not decide the outputs'. Give every input's.")
    return found


def _sample_shape(shape: Shape) -> str:
    """The sizes after the batch axis, such as `3x32x32`."""
    return "x".join(str(size or "?") for size in shape[1:])


_COLORS = {
    ("Convolution", "Deconvolution", "FullyConnected", "Embedding", "RNN"): "#f6b8a8",
    ("BatchNorm", "LayerNorm", "InstanceNorm", "GroupNorm"): "#d3c8ec",
    ("Activation", "LeakyReLU", "relu", "sigmoid", "tanh"): "#fbeaa5",
    ("Pooling",): "#abd0ee",
}
_INPUT_COLOR, _WEIGHT_COLOR, _OTHER_COLOR = "#b5e3c4", "#ffffff", "#e4e4e4"
_SHOWN_OPTIONS = (
    "num_filter",
    "num_hidden",
    "state_size",
    "output_dim",
    "kernel",
    "stride",
    "num_group",
    "global_pool",
)
_SHOWN_KINDS = "act_type", "pool_type", "mode"


def plot_network(
    symbol: Symbol,
    title: str = "plot",
    save_format: str = "pdf",
    shape: Mapping[str, Any] | None = None,
    dtype: Mapping[str, Any] | None = None,
    node_attrs: Mapping[str, str] | None = None,
    hide_weights: bool = True,
) -> Any:
    """A `graphviz.Digraph` of the symbol. Notebooks show it, and its `render()` writes a `save_format` file.

    With the inputs' `shape` or `dtype` by name, edges show the shape per sample or the element type.
    `node_attrs` are Graphviz attributes for every node. Rendering needs Graphviz's program `dot`.
    """
    _require_symbol("plot_network", symbol)
    graphviz = import_optional("graphviz", "plot_network")

    def label(*lines: str) -> Any:
        # Graphviz would read backslashes, entities and angle brackets as markup.
        texts = (graphviz.escape(printable(line).replace("&", "&amp;")) for line in lines if line)
        return graphviz.nohtml(r"\n".join(texts))

    shapes = _known_shapes(symbol, shape) if shape else {}
    dtypes = infer_dtypes(symbol._outputs, symbol._by_name((), dict(dtype))) if dtype else {}
    weights = weights_of(symbol)
    shown = [node for node in symbol._nodes() if not (hide_weights and node in weights)]
    ids = {node: f"n{index}" for index, node in enumerate(shown)}  # Names may repeat, or hold a colon.
    font = {"fontname": "Helvetica", "fontsize": "11"}
    drawing = graphviz.Digraph(graphviz.escape(title), format=save_format, node_attr=font, edge_attr=font)
    for node in shown:
        look = {
            "shape": "box" if node.op else "oval",
            "style": "filled,rounded",
            "fillcolor": _color(node, weights),
        }
        lines = _description(node.op) if node.op else ()
        drawing.node(ids[node], **{"label": label(node.name, *lines), **look, **(node_attrs or {})})
        for value in node.inputs:
            if value.node in ids:
                sizes = shapes.get(value, ())
                size = "x".join(map(str, sizes)) if value.node in weights else _sample_shape(sizes)
                drawing.edge(ids[value.node], ids[node], label(size, str(dtypes.get(value, ""))))
    return drawing


def _color(node: Node, weights: set[Node]) -> str:
    if node.op is None:
        return _WEIGHT_COLOR if node in weights else _INPUT_COLOR
    return next((color for names, color in _COLORS.items() if node.op.name in names), _OTHER_COLOR)


def _description(op: Op) -> tuple[str, str]:
    kinds = [str(getattr(op, field)) for field in _SHOWN_KINDS if field in op.fields]
    options = [
        f"{field} {'x'.join(map(str, value)) if isinstance(value, tuple) else value}"
        for field in _SHOWN_OPTIONS
        if (value := op.attributes.get(field))
    ]
    return " ".join([op.name, *kinds]), ", ".join(options)


_HEADINGS = "Layer (type)", "Output Shape", "Param #", "Previous Layer"


def print_summary(
    symbol: Symbol,
    shape: Mapping[str, Any] | None = None,
    line_length: int = 120,
    positions: Sequence[float] = (0.44, 0.64, 0.74, 1.0),
) -> None:
    """Print each operator with its output's shape per sample, its count of parameters and its inputs.

    `shape` gives the inputs' shapes by name; a count that needs them shows as `?` without. Running statistics
    do not count, and the total has shared weights once. The four columns end at `positions`, which are
    fractions of `line_length`, or else numbers of characters.
    """
    _require_symbol("print_summary", symbol)
    if len(positions) != len(_HEADINGS):
        raise ArgumentError(f"print_summary expects {len(_HEADINGS)} positions, but got {positions!r}.")
    ends = [int(end * line_length if positions[-1] <= 1 else end) for end in positions]
    shapes, weights = _known_shapes(symbol, shape), weights_of(symbol)
    learned = weights.intersection(symbol._arguments_and_states()[0])

    def count(variables: set[Node]) -> str:
        sizes = [math.prod(shapes.get(Value(node), (0,))) for node in variables]
        return str(sum(sizes)) if all(sizes) else "?"

    def line(*cells: str) -> str:
        text = ""
        for cell, end in zip(cells, ends, strict=True):
            text = f"{text}{printable(cell)} ".ljust(end)
        return text.rstrip()

    lines = ["_" * line_length, line(*_HEADINGS), "=" * line_length]
    for node in itertools.filterfalse(weights.__contains__, symbol._nodes()):
        sources = [value.node for value in node.inputs]
        first, *others = [source.name for source in sources if source not in weights] or [""]
        title = f"{node.name}({node.op.name if node.op else 'null'})"
        own = count(learned.intersection(sources))
        lines.append(line(title, _sample_shape(shapes.get(Value(node), ())), own, first))
        lines += [line("", "", "", name) for name in others]
    print(*lines, "=" * line_length, f"Total params: {count(learned)}", "_" * line_length, sep="\n")


__all__ = ["plot_network", "print_summary"]
