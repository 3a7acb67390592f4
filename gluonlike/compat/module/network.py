"""A symbol as a block with parameters, whose batches are divided among devices."""

import itertools
from collections.abc import Mapping, Sequence
from typing import Any

from gluonlike import nd, sym
from gluonlike.compat.io import DataDesc
from gluonlike.compat.model import Arrays
from gluonlike.compat.module.labels import without_computed_labels
from gluonlike.core import rng
from gluonlike.core.context import Context, cpu
from gluonlike.core.dispatch import as_list
from gluonlike.core.graph import Value
from gluonlike.core.types import ArrayType
from gluonlike.errors import ArgumentError, CheckpointError, ShapeError
from gluonlike.nn import Parameter, SymbolBlock, checkpoint
from gluonlike.nn.initializer import InitDesc, Zero, create
from gluonlike.support.locks import cached_property
from gluonlike.symbolic.infer import infer_types
from gluonlike.symbolic.monitoring import MonitorCallback


class Network:
    """The variables of `symbol` that are not `inputs` are parameters, from `shared` if it has them."""

    def __init__(
        self,
        symbol: sym.Symbol,
        inputs: Sequence[str],
        contexts: Sequence[Context],
        workloads: Sequence[float],
        shared: "Network | None" = None,
    ) -> None:
        self.symbol, self.inputs = symbol, list(inputs)
        self.contexts, self._workloads = list(contexts), list(workloads)
        lent = shared.block.params if shared else None
        self.block: SymbolBlock = SymbolBlock(symbol, [sym.var(name) for name in inputs], lent)
        self.parameters: dict[str, Parameter] = dict(self.block.params.items())
        self.auxiliary = set(symbol.list_auxiliary_states())
        self.arguments = [name for name in self.parameters if name not in self.auxiliary]
        self.output_axes = [DataDesc.get_batch_axis(output.attr("__layout__")) for output in symbol]

    @cached_property
    def predictor(self) -> "Network":
        """This network without what computes the labels of loss heads. It cannot train."""
        if (symbol := without_computed_labels(self.symbol)) is self.symbol:
            return self
        needed = symbol.list_inputs()
        return Network(
            symbol, [name for name in self.inputs if name in needed], self.contexts, self._workloads, self
        )

    def infer(self, inputs: Mapping[str, ArrayType]) -> tuple[dict[str, ArrayType], list[ArrayType | None]]:
        """The types of the variables, as far as they follow from those of some inputs, and of the outputs."""
        held = {name: each.shape for name, each in self.parameters.items() if each._data is not None}
        shapes = held | {name: each.shape for name, each in inputs.items()}
        known = infer_types(self.symbol._outputs, shapes, {name: each.dtype for name, each in inputs.items()})
        variables = (node for node in self.symbol._variables() if Value(node) in known)
        return {node.name: known[Value(node)] for node in variables}, list(
            map(known.get, self.symbol._outputs)
        )

    def settle(self, types: Mapping[str, ArrayType]) -> None:
        """Give the parameters their shapes and element types."""
        if unknown := [name for name in self.parameters if name not in types]:
            raise ShapeError(
                f"Cannot infer the shape of {', '.join(unknown[:10])}. List inputs in data_names or "
                "label_names and bind their shapes, and give a parameter's shape to its variable."
            )
        for name, parameter in self.parameters.items():
            parameter.shape = types[name].shape
            parameter.cast(types[name].dtype)

    def values(self) -> tuple[Arrays, Arrays]:
        """Copies of the arguments and of the auxiliary states, on the CPU."""
        values = {name: parameter._reduce() for name, parameter in self.parameters.items()}
        return {name: values.pop(name) for name in self.arguments}, values

    def assign(self, values: Mapping[str, Any], source: str, dtype_source: str = "current") -> None:
        """Set the parameters that `values` names, all of them or none."""
        checkpoint.load(self.parameters, values, source, self.contexts, True, True, True, dtype_source)

    def initial_values(
        self, initializer: Any, arg_params: Any, aux_params: Any, allow_missing: bool
    ) -> dict[str, Any]:
        """The given arrays, and new ones for the rest. With no initializer, parameters keep any values."""
        values, fresh, missing = {}, [], []
        for name in sorted(self.parameters, key=lambda name: (name in self.auxiliary, name)):
            given = aux_params if name in self.auxiliary else arg_params
            if given is not None and name in given:
                values[name] = given[name]
            elif not allow_missing and (given is not None or initializer is None):
                missing.append(name)
            elif initializer is not None or self.parameters[name]._data is None:
                fresh.append(name)
        if missing:
            raise CheckpointError(
                f"The given parameters lack {', '.join(missing[:10])}. Pass allow_missing=True, "
                "or if these are inputs, list them in data_names or label_names."
            )
        attributes = self.symbol.attr_dict() if fresh else {}
        return values | {name: self._initialized(name, initializer, attributes.get(name)) for name in fresh}

    def divide(self, array: nd.NDArray, axis: int) -> list[nd.NDArray]:
        """Each device's share of a batch. If the axis is negative, each gets all of it."""
        if len(self.contexts) == 1 or axis < 0:
            return [array.as_in_context(ctx).detach() for ctx in self.contexts]
        size, total = array.shape[axis], sum(self._workloads)
        shares = (round(size * workload / total) for workload in self._workloads[:-1])
        bounds = [*itertools.accumulate(shares, initial=0), size]
        if any(begin >= end for begin, end in itertools.pairwise(bounds)):
            raise ArgumentError(
                f"A batch of {size} leaves nothing for one of {self.contexts}. Use fewer devices."
            )
        return [
            array.slice_axis(axis=axis, begin=begin, end=end).as_in_context(ctx).detach()
            for ctx, (begin, end) in zip(self.contexts, itertools.pairwise(bounds), strict=True)
        ]

    def join(self, parts: Sequence[nd.NDArray], axis: int) -> Any:
        """The opposite of `divide`, on the first device."""
        if len(parts) == 1 or axis < 0:
            return parts[0]
        return nd.concat(*(part.as_in_context(self.contexts[0]) for part in parts), dim=axis)

    def __call__(
        self, inputs: Mapping[str, Sequence[nd.NDArray]], monitors: Sequence[MonitorCallback | None]
    ) -> list[list[nd.NDArray]]:
        """From each input's parts, one per device, each output's parts."""
        results = []
        for index, (ctx, monitor) in enumerate(zip(self.contexts, monitors, strict=True)):
            arrays = {name: inputs[name][index] for name in self.inputs}
            with ctx:
                if monitor is None:
                    results.append(as_list(self.block(*arrays.values())))
                else:
                    arrays |= {name: each.data(ctx) for name, each in self.parameters.items()}
                    graph = self.block._graph
                    results.append(monitor.run(graph, [arrays[node.name] for node in graph.inputs], ctx))
        return [list(parts) for parts in zip(*results, strict=True)]

    def _initialized(self, name: str, initializer: Any, attributes: dict[str, str] | None) -> Any:
        parameter = self.parameters[name]
        if not parameter._has_shape:
            raise ShapeError(f"The shape of parameter {name!r} is not known yet. Call bind() first.")
        with rng.initializing(), cpu():
            array = nd.zeros(parameter.shape, dtype=parameter.dtype)
            if initializer is not None:
                fill = create(initializer) if isinstance(initializer, str) else initializer
                fill(InitDesc(name, attributes, fill), array)
            elif attributes and "__init__" in attributes:
                Zero()(InitDesc(name, attributes), array)  # The variable's own initializer beats it.
        return array
