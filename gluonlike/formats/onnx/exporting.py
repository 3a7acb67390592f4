"""The steps of an export, and the checks of its options."""

import json
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

from gluonlike.core.sizes import is_symbolic
from gluonlike.core.types import Shape
from gluonlike.errors import ArgumentError, ExportError
from gluonlike.formats.onnx.dynamic_sizes import Axis, Tracer, convert_with_dynamic_sizes
from gluonlike.support.checks import as_strings, import_optional
from gluonlike.support.files import StrPath

Dynamic: TypeAlias = bool | Sequence[Sequence[int | None]]
"""Whether sizes stay dynamic where they can, or a shape for each input with None for those that must."""


def export(
    path: StrPath,
    trace: Tracer,
    shapes: Sequence[Shape],
    *,
    dynamic: Dynamic = True,
    input_names: str | Sequence[str] | None = None,
    output_names: str | Sequence[str] | None = None,
    metadata: Mapping[str, Any] = {},
    infers_shapes: bool = False,
) -> None:
    """Write the model that `trace` gives for inputs of `shapes`. Metadata other than text becomes JSON."""
    import_optional("onnx", "Export to ONNX")
    from gluonlike.formats.onnx.writing import write

    traced = trace(shapes)
    if not (count := len(traced.outputs)):
        raise ArgumentError("The model returns no arrays, so there is no graph to export.")
    inputs = _names("input_names", input_names, [node.name for node in traced.inputs])
    outputs = _names("output_names", output_names, [f"output{n if count > 1 else ''}" for n in range(count)])
    if len(set(names := [*inputs, *outputs])) < len(names):
        raise ArgumentError(f"Each input and output needs a name of its own, but they are {names}.")
    texts = {key: _as_text(key, value) for key, value in metadata.items()}

    wanted = _wanted_axes(dynamic, shapes)
    graph, scope = convert_with_dynamic_sizes(trace, shapes, inputs, wanted)
    fixed = [(number, axis) for number, axis in wanted if not is_symbolic(graph.inputs[number].shape[axis])]
    if fixed and dynamic is not True:
        listed = ", ".join(f"axis {axis} of {inputs[number]!r}" for number, axis in fixed)
        raise ExportError(
            f"The model cannot be exported for other sizes of {listed}. Give the size in place of None, or "
            "None for every axis that has to change with it."
        )
    write(path, graph, scope.names, inputs, outputs, texts, infers_shapes)


def _names(option: str, given: str | Sequence[str] | None, defaults: list[str]) -> list[str]:
    names = defaults if given is None else as_strings(given)
    if len(names) != len(defaults) or not all(isinstance(name, str) and name for name in names):
        raise ArgumentError(f"{option} must have one name for each of {defaults}, but got {given!r}.")
    return names


def _as_text(key: str, value: Any) -> str:
    try:
        text = value if isinstance(value, str) else json.dumps(value)
        str.encode(key), text.encode()
    except (TypeError, ValueError) as error:
        raise ArgumentError(f"The metadata {key!r} cannot be written as text or JSON: {error}.") from None
    return text


def _wanted_axes(dynamic: Dynamic, shapes: Sequence[Shape]) -> list[Axis]:
    axes = [(number, axis) for number, shape in enumerate(shapes) for axis in range(len(shape))]
    if isinstance(dynamic, bool):
        return axes if dynamic else []
    given = dynamic if isinstance(dynamic, Sequence) else []
    ranks = [len(each) if isinstance(each, Sequence) else None for each in given]
    if ranks != list(map(len, shapes)) or any(dynamic[n][a] not in (None, shapes[n][a]) for n, a in axes):
        raise ArgumentError(
            f"The dynamic shapes must be {list(shapes)}, with None for each size that may change, but got "
            f"{dynamic!r}."
        )
    return [(number, axis) for number, axis in axes if dynamic[number][axis] is None]
