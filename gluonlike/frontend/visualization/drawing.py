"""A graph as a Graphviz drawing."""

from collections.abc import Mapping
from typing import Any

from gluonlike.core.graph import Node
from gluonlike.core.op import Op
from gluonlike.core.optional import import_optional
from gluonlike.frontend.columns import printable
from gluonlike.frontend.inference import infer_dtypes
from gluonlike.frontend.symbol import Symbol
from gluonlike.frontend.visualization.outline import known_shapes, require_symbol, sample_shape, weights_of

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
    require_symbol("plot_network", symbol)
    graphviz = import_optional("graphviz", "plot_network")

    def label(*lines: str) -> Any:
        # Graphviz would read backslashes, entities and angle brackets as markup.
        texts = (graphviz.escape(printable(line).replace("&", "&amp;")) for line in lines if line)
        return graphviz.nohtml(r"\n".join(texts))

    shapes = known_shapes(symbol, shape) if shape else {}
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
                size = "x".join(map(str, sizes)) if value.node in weights else sample_shape(sizes)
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
