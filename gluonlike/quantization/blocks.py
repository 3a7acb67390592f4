"""Converting a block to a `Model`, a graph with its weights, and back."""

from typing import Any, NamedTuple

from gluonlike import nd
from gluonlike.core.context import Context
from gluonlike.core.graph import Node, Value
from gluonlike.core.tree import arrays_in, map_arrays
from gluonlike.errors import ArgumentError
from gluonlike.nn import HybridBlock, SymbolBlock
from gluonlike.nn.hybrid.tracing import Call
from gluonlike.quantization.model import Model, untyped
from gluonlike.sym import Symbol


class Interface(NamedTuple):
    """Symbols that have the types of a block's inputs, and symbols that nest as its results do."""

    inputs: list[Symbol]
    result: Any


def count_inputs(block: HybridBlock) -> int | None:
    """How many arrays the block takes, if it knows."""
    if not isinstance(block, HybridBlock):
        raise ArgumentError(f"Only a HybridBlock can be quantized, but got a {type(block).__name__}.")
    if isinstance(block, SymbolBlock):
        return len(block._input_names)
    example = block._captures.example
    return len(list(arrays_in(example))) if example else None


def model_of(block: HybridBlock, inputs: list[nd.NDArray] | None) -> tuple[Model, Interface]:
    """The block's graph for such `inputs` or those of its latest hybridized call."""
    example = block._captures.example
    if inputs is None and example is None:
        raise ArgumentError(
            "Quantizing needs the shapes of the inputs. Pass calib_data or data_shapes, or first call "
            "hybridize() and run the network on a batch."
        )
    if example is None or (inputs is not None and len(inputs) != len(list(arrays_in(example)))):
        example = Call(tuple(inputs or ()), {})
    types = (array.type for array in arrays_in(example if inputs is None else inputs))
    example = map_arrays(lambda _: Symbol(Value(Node(None, types=(next(types),)))), example)
    recording = block._record(example)
    stand_ins = [Symbol(Value(node)) for node in recording.inputs]
    model = untyped(recording.inputs, recording.outputs, recording.arrays)
    return model, Interface(stand_ins, recording.result)


def block_of(model: Model, interface: Interface, ctx: Context) -> SymbolBlock:
    """A hybridized block, which can be exported before it has been called."""
    outputs = iter(model.outputs)
    symbols = map_arrays(lambda _: Symbol.from_values([next(outputs)]), interface.result)
    block = SymbolBlock(symbols, [Symbol.from_values([Value(node)]) for node in model.inputs])
    arrays = {node.name: nd.array(values, ctx, values.dtype) for node, values in model.arrays.items()}
    block.params.setattr("grad_req", "null")
    block.params.load_dict(arrays, ctx, cast_dtype=True, dtype_source="saved")
    block._captures.latest = Call(tuple(interface.inputs), {}), None
    return block
