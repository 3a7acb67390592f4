"""Size limits on a graph file, far above real models, so that a small file cannot claim much memory."""

from collections.abc import Iterable, Mapping

from gluonlike.core.attributes import coerce
from gluonlike.errors import FormatError

MAX_BYTES = 256 * 2**20
MAX_NODES = 1_000_000
MAX_NESTING = 32
MAX_COUNTED = 250_000
"""The sum over all nodes of the attributes that count inputs, outputs or layers."""

_COUNTS = ("num_args", "num_arrays", "num_layers", "num_outputs", "num_tensors", "num_weights", "sections")


def check_length(length: int) -> None:
    if length > MAX_BYTES:
        raise FormatError(f"it has {length:,} bytes, and the limit is {MAX_BYTES:,}")


def check_size(node_count: int, depth: int) -> None:
    if node_count > MAX_NODES:
        raise FormatError(f"it has {node_count:,} nodes, and the limit is {MAX_NODES:,}")
    if depth > MAX_NESTING:
        raise FormatError(f"its subgraphs are nested more than {MAX_NESTING} deep")


def check_counts(nodes: Iterable[tuple[str, Mapping[str, str]]]) -> None:
    """Check the attributes of each named node, before its operator lists so many things."""
    total = 0
    for name, attributes in nodes:
        for key in filter(attributes.__contains__, _COUNTS):
            fault = f"at node {name!r}, {key} is {attributes[key]!r}, which"
            try:
                total += max(coerce(attributes[key], int), 0)
            except (ValueError, OverflowError):
                raise FormatError(f"{fault} is no count") from None
            if total > MAX_COUNTED:
                raise FormatError(f"{fault} passes the limit of {MAX_COUNTED:,} inputs, outputs and layers")
