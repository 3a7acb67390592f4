"""Writing a graph as an ONNX file."""

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from gluonlike.core.sizes import Quantity
from gluonlike.core.types import Array
from gluonlike.formats.onnx.graph import Graph, Node, Value
from gluonlike.support.files import StrPath, atomic_write, save_together

OPSET = 17

MOST_INLINE_BYTES = 2**31 - 2**24
"""A protocol buffer holds under 2 GiB, of which some is left for the nodes."""
_LEAST_EXTERNAL_BYTES = 1024
"""Shape inference reads small initializers, so those stay in the model's file."""
_PAGE = 4096


def write(
    path: StrPath,
    graph: Graph,
    dimensions: Mapping[int, str],
    input_names: Sequence[str],
    output_names: Sequence[str],
    metadata: Mapping[str, str],
    infers_shapes: bool = False,
) -> None:
    """Write `path`, and `path.data` if the weights need it. `dimensions` names the variables by number."""
    writer = _Writer(graph, dimensions, input_names, output_names)
    model = helper.make_model_gen_version(
        writer.graph(graph),
        opset_imports=[helper.make_opsetid("", OPSET)],
        producer_name="gluonlike",
    )
    helper.set_model_props(model, dict(metadata))
    with save_together():
        _add_initializers(model.graph, writer.initializers(), f"{os.fspath(path)}.data")
        if infers_shapes:
            model = onnx.shape_inference.infer_shapes(model)
        with atomic_write(path) as file:
            file.write(model.SerializeToString())


def _add_initializers(graph: onnx.GraphProto, arrays: Mapping[str, Array], data_path: str) -> None:
    is_large = sum(array.nbytes for array in arrays.values()) > MOST_INLINE_BYTES
    external = {
        name: each for name, each in arrays.items() if is_large and each.nbytes >= _LEAST_EXTERNAL_BYTES
    }
    graph.initializer.extend(
        numpy_helper.from_array(array, name) for name, array in arrays.items() if name not in external
    )
    if not external:
        return
    with atomic_write(data_path) as file:
        for name, array in external.items():
            file.write(bytes(-file.tell() % _PAGE))  # So that a runtime can map it into memory.
            tensor = graph.initializer.add(name=name, dims=array.shape, data_type=_code(array.dtype))
            tensor.data_location = onnx.TensorProto.EXTERNAL
            place = {"location": os.path.basename(data_path), "offset": file.tell(), "length": array.nbytes}
            for key, value in place.items():
                tensor.external_data.add(key=key, value=str(value))
            file.write(np.ascontiguousarray(array).reshape(-1).view(np.uint8).data)


class _Writer:
    """Gives each node and value a name of its own, and leaves out what no output needs."""

    def __init__(
        self, graph: Graph, dimensions: Mapping[int, str], inputs: Sequence[str], outputs: Sequence[str]
    ) -> None:
        self._dimensions = dimensions
        self._taken = dict.fromkeys([*inputs, *outputs], 0)
        self._names = {(value.node, 0): name for value, name in zip(graph.inputs, inputs, strict=True)}
        for index, (value, name) in enumerate(zip(graph.outputs, outputs, strict=True)):
            if not value.node.op_type or (value.node, value.position) in self._names:
                graph.nodes.append(Node(name, "Identity", [value]))
                graph.outputs[index] = value = Value(graph.nodes[-1], 0, value.type)
            self._names[value.node, value.position] = name
        self._needed = dict.fromkeys(graph.needed())
        for node in self._needed:  # Parameters come first, to keep their names.
            if node.array is not None:
                self._name(node)

    def initializers(self) -> dict[str, Array]:
        return {self._name(node): node.array for node in self._needed if node.array is not None}

    def graph(self, graph: Graph) -> onnx.GraphProto:
        nodes = [self._node(node) for node in graph.nodes if node in self._needed]
        name = self._distinct("graph")
        return helper.make_graph(nodes, name, self._declared(graph.inputs), self._declared(graph.outputs))

    def _node(self, node: Node) -> onnx.NodeProto:
        inputs = ["" if value is None else self._name(value.node, value.position) for value in node.inputs]
        outputs = [self._name(node, position) for position in range(node.output_count)]
        attributes = {key: self._attribute(value) for key, value in node.attributes.items()}
        return helper.make_node(node.op_type, inputs, outputs, outputs[0], **attributes)

    def _attribute(self, value: Any) -> Any:
        if isinstance(value, Graph):
            return self.graph(value)
        if isinstance(value, np.ndarray):
            return numpy_helper.from_array(value)
        return _code(value) if isinstance(value, np.dtype) else value

    def _declared(self, values: Iterable[Value]) -> list[onnx.ValueInfoProto]:
        return [
            helper.make_tensor_value_info(
                self._name(value.node, value.position),
                _code(value.type.dtype),
                [self._dimensions.get(n.number) if isinstance(n, Quantity) else int(n) for n in value.shape],
            )
            for value in values
        ]

    def _name(self, node: Node, position: int = 0) -> str:
        if (node, position) not in self._names:
            self._names[node, position] = self._distinct("/".join(filter(None, [node.name, node.op_type])))
        return self._names[node, position]

    def _distinct(self, wanted: str) -> str:
        name = wanted
        while name in self._taken:
            self._taken[wanted] += 1
            name = f"{wanted}_{self._taken[wanted]}"
        self._taken[name] = 0
        return name


def _code(dtype: np.dtype[Any]) -> int:
    return helper.np_dtype_to_tensor_dtype(dtype)
