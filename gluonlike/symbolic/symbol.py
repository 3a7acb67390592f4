"""The symbol class."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np

from gluonlike.array.compose import as_annotations, require_hidden, substitute
from gluonlike.array.methods import require_dense
from gluonlike.array.ndarray import NDArray
from gluonlike.core.context import Context, current_context
from gluonlike.core.graph import Graph, Node, Value, ancestors
from gluonlike.core.replay import replay
from gluonlike.core.state import state
from gluonlike.errors import ArgumentError, TraceError
from gluonlike.formats import symbol_json
from gluonlike.formats.symbol_json.variables import annotation_key
from gluonlike.formats.symbol_json.writing import attribute_texts
from gluonlike.support.files import StrPath
from gluonlike.symbolic import infer
from gluonlike.symbolic.executor import Executor, allocate
from gluonlike.symbolic.infer import Report, infer_shapes
from gluonlike.symbolic.open_sizes import with_open_sizes_tied
from gluonlike.symbolic.tracer import TracedArray


class Symbol(TracedArray):
    """One or more outputs of a graph.

    While a block is traced, a symbol knows its shape and does what an array does. A free symbol, made
    from `sym.var`, has no shape: its length, iteration and `symbol[i]` refer to its outputs.
    """

    @property
    def name(self) -> str | None:
        """The name of the node, or None for a group of several nodes."""
        return self._node.name if self._node else None

    def attr(self, key: str) -> str | None:
        """The text of one of the node's attributes, or None."""
        return attribute_texts(self._node).get(annotation_key(key)) if self._node else None

    def list_attr(self, recursive: bool = False) -> dict[str, str]:
        """The node's attributes."""
        if recursive:
            raise ArgumentError("list_attr describes one node. For the whole graph, call attr_dict().")
        return attribute_texts(self._node) if self._node else {}

    def attr_dict(self) -> dict[str, dict[str, str]]:
        """The attributes of every node in the graph that has some, by its name."""
        return {node.name: texts for node in self._nodes() if (texts := attribute_texts(node))}

    def list_inputs(self) -> list[str]:
        """The names of all variables."""
        return [node.name for node in self._variables()]

    def list_arguments(self) -> list[str]:
        """The names of the variables that no operator updates."""
        return [node.name for node in self._arguments_and_states()[0]]

    def list_auxiliary_states(self) -> list[str]:
        """The names of the variables that operators update, such as running statistics."""
        return [node.name for node in self._arguments_and_states()[1]]

    def list_outputs(self) -> list[str]:
        """The names of the outputs, such as `fc_output`."""
        return [
            f"{node.name}_{node.op.output_names()[position]}" if node.op else node.name
            for node, position in self._outputs
        ]

    def get_internals(self) -> Self:
        """A group of every variable and every operator's outputs."""
        return self.from_values([value for node in self._nodes() for value in _visible_outputs(node)])

    def get_children(self) -> Self | None:
        """A group of the inputs of the nodes that give the outputs, or None for variables."""
        nodes = dict.fromkeys(value.node for value in self._outputs)
        children = [value for node in nodes for value in node.inputs]
        return self.from_values(children) if children else None

    def infer_shape(self, /, *shapes: Any, **named: Any) -> Report:
        """The shapes of the arguments, outputs and auxiliary states, from those of some variables.

        If any stays unknown, this warns and returns three Nones.
        """
        return infer.complete(self.infer_shape_partial(*shapes, **named), self._inferred_names(), "shape")

    def infer_shape_partial(self, /, *shapes: Any, **named: Any) -> Report:
        """`infer_shape`, with `()` for each shape and 0 for each size that stays unknown."""
        known = infer_shapes(self._outputs, self._by_name(shapes, named))
        return self._report(known, ())

    def infer_type(self, /, *dtypes: Any, **named: Any) -> Report:
        """The element types of the arguments, outputs and auxiliary states, from those of some variables.

        If any stays unknown, this warns and returns three Nones.
        """
        return infer.complete(self.infer_type_partial(*dtypes, **named), self._inferred_names(), "type")

    def infer_type_partial(self, /, *dtypes: Any, **named: Any) -> Report:
        """`infer_type`, with None for each type that stays unknown."""
        known = infer.infer_dtypes(self._outputs, self._by_name(dtypes, named))
        return self._report({value: dtype.type for value, dtype in known.items()}, None)

    def eval(self, /, ctx: Context | None = None, **arrays: NDArray) -> list[NDArray]:
        """Compute the outputs from an array for each variable."""
        variables = self._variables()
        if missing := [node.name for node in variables if node.name not in arrays]:
            raise ArgumentError(f"eval needs an array for {', '.join(missing)}.")
        for name, array in arrays.items():
            if not isinstance(array, NDArray):
                raise TypeError(f"eval expects {name} to be an NDArray, but got {type(array).__name__}.")
        inputs = [arrays[node.name] for node in variables]
        ctx = ctx or (inputs[0].context if inputs else current_context())
        graph = Graph(variables, with_open_sizes_tied(self._outputs))
        return [output.copyto(ctx) for output in replay(graph, inputs, NDArray, ctx)]

    def bind(
        self,
        ctx: Context,
        args: Any,
        args_grad: Any = None,
        grad_req: Any = "write",
        aux_states: Any = None,
        group2ctx: Mapping[str, Context] | None = None,
        shared_exec: Executor | None = None,
    ) -> Executor:
        """An executor on these arrays, each kind given as a list or as a dict by name.

        The whole graph runs on `ctx` and plans its own memory, so it needs no `group2ctx` or `shared_exec`.
        """
        return Executor(self, ctx, args, args_grad, grad_req, aux_states)

    def simple_bind(
        self,
        ctx: Context,
        grad_req: Any = "write",
        type_dict: Mapping[str, Any] | None = None,
        stype_dict: Mapping[str, str] | None = None,
        group2ctx: Mapping[str, Context] | None = None,
        shared_arg_names: Sequence[str] | None = None,
        shared_exec: Executor | None = None,
        shared_buffer: dict[str, NDArray] | None = None,
        **kwargs: Any,
    ) -> Executor:
        """An executor on new arrays of zeros, whose shapes follow from those in the keywords.

        It shares with `shared_exec` the auxiliary states, and the arguments in `shared_arg_names` with their
        gradients. It takes arguments of the right shape from `shared_buffer`, and adds its other ones there.
        """
        for stype in (stype_dict or {}).values():
            require_dense(stype)
        buffers = {} if shared_buffer is None else shared_buffer
        shared = {
            name: array for name, array in buffers.items() if kwargs.get(name, array.shape) == array.shape
        }
        names, shared_grads = set(shared_arg_names or ()), {}
        if shared_exec is not None:
            shared |= shared_exec.aux_dict | {n: a for n, a in shared_exec.arg_dict.items() if n in names}
            shared_grads = {name: grad for name, grad in shared_exec.grad_dict.items() if name in names}
        executor = allocate(self, ctx, kwargs, type_dict or {}, grad_req, shared, shared_grads)
        if shared_buffer is not None:
            shared_buffer |= {name: array for name, array in executor.arg_dict.items() if name not in names}
        return executor

    def debug_str(self) -> str:
        """The graph as text, with a line for each node."""
        lines = []
        for node in self._nodes():
            inputs = ", ".join(self.from_values(node.inputs).list_outputs()) if node.inputs else "nothing"
            lines.append(f"{node.name} = {node.op!r} of {inputs}" if node.op else f"{node.name}: variable")
        return "\n".join([*lines, f"outputs: {', '.join(self.list_outputs())}"])

    def tojson(self, remove_amp_cast: bool = True) -> str:
        """The graph in MXNet's JSON format, by default without the casts of mixed precision."""
        return symbol_json.dumps(with_open_sizes_tied(self._outputs), remove_amp_cast)

    def save(self, fname: StrPath, remove_amp_cast: bool = True) -> None:
        """Write the graph to a file that `sym.load` and MXNet read."""
        symbol_json.save(fname, with_open_sizes_tied(self._outputs), remove_amp_cast)

    def __call__(self, /, *symbols: "Symbol", name: str | None = None, **named: "Symbol") -> Self:
        """A copy of the graph with symbols in place of variables, given in their order or by name."""
        given = self._by_name(symbols, named)
        if state.trace is not None:
            raise TraceError("Graphs cannot be composed inside a block. Wrap this one in a SymbolBlock.")
        for variable, symbol in given.items():
            if not isinstance(symbol, Symbol):
                raise TypeError(f"Expected a symbol for {variable}, but got {type(symbol).__name__}.")
        outputs = substitute(self._outputs, {variable: symbol._value for variable, symbol in given.items()})
        if name and self._node and self._node.op:
            outputs[0].node.name = name
        return self.from_values(outputs)

    def __len__(self) -> int:
        return super().__len__() if self._acts_as_array else len(self._outputs)

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, str):
            return self.from_values([self._output_named(key)])
        if self._acts_as_array or not isinstance(key, int | np.integer | slice):
            return super().__getitem__(key)
        if isinstance(key, slice):
            return self.from_values(self._outputs[key])
        if not -len(self) <= key < len(self):
            raise IndexError(f"{self!r} has {len(self)} outputs, so it has no output {key}.")
        return self.from_values([self._outputs[key]])

    def __copy__(self) -> Self:
        return self.from_values(self._outputs)

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self.__copy__()  # Nodes do not change once they are made.

    def __reduce__(self) -> tuple[Any, ...]:
        # As a flat list, because pickle would recurse as deep as the graph is.
        nodes = sorted(self._nodes(), key=lambda node: node.serial)
        positions = {node: position for position, node in enumerate(nodes)}

        def refer(values: Sequence[Value]) -> list[tuple[int, int]]:
            return [(positions[value.node], value.position) for value in values]

        records = [(node.op, refer(node.inputs), node.name, node.types, node.annotations) for node in nodes]
        return self._from_records, (records, refer(self._outputs))

    def __repr__(self) -> str:
        names = [value.node.name for value in self._values]
        return f"<Symbol {names[0]}>" if self._node else f"<Symbol group [{', '.join(names)}]>"

    @classmethod
    def _from_records(cls, records: Sequence[Any], heads: Sequence[tuple[int, int]]) -> Self:
        nodes: list[Node] = []
        for op, inputs, *rest in records:
            nodes.append(Node(op, [Value(nodes[source], position) for source, position in inputs], *rest))
        return cls.from_values([Value(nodes[source], position) for source, position in heads])

    @property
    def _acts_as_array(self) -> bool:
        return state.trace is not None and len(self._values) == 1

    @property
    def _node(self) -> Node | None:
        """The node that gives all the outputs, if one does."""
        first = self._values[0].node
        return first if all(value.node is first for value in self._values) else None

    def _set_attr(self, **attributes: str) -> None:
        """Annotate the node, for every symbol that has it. MXNet's users set `lr_mult` this way."""
        if self._node is None:
            raise ArgumentError(f"{self!r} has several nodes. Set attributes on one of them.")
        given = as_annotations(attributes)
        self._node.annotations = self._node.annotations | (require_hidden(given) if self._node.op else given)

    def _nodes(self) -> list[Node]:
        return ancestors(value.node for value in self._outputs)

    def _variables(self) -> list[Node]:
        return [node for node in self._nodes() if node.op is None]

    def _arguments_and_states(self) -> tuple[list[Node], list[Node]]:
        states = {
            value.node
            for node in self._nodes()
            if node.op
            for name, value in zip(node.op.input_names(), node.inputs, strict=False)
            if name in node.op.auxiliary
        }
        variables = self._variables()
        return [node for node in variables if node not in states], [
            node for node in variables if node in states
        ]

    def _by_name(self, positional: Sequence[Any], named: dict[str, Any]) -> dict[str, Any]:
        return infer.by_name(self.list_arguments() + self.list_auxiliary_states(), positional, named)

    def _inferred_names(self) -> list[str]:
        return self.list_arguments() + self.list_outputs() + self.list_auxiliary_states()

    def _report(self, known: dict[Value, Any], unknown: Any) -> Report:
        arguments, states = self._arguments_and_states()
        return (
            [known.get(Value(node), unknown) for node in arguments],
            [known.get(value, unknown) for value in self._outputs],
            [known.get(Value(node), unknown) for node in states],
        )

    def _output_named(self, name: str) -> Value:
        names = self.list_outputs()
        if names.count(name) != 1:
            close = [other for other in names if other.startswith(name)][:5] or names[-5:]
            raise ArgumentError(
                f"Expected one output called {name!r}, but found {names.count(name)}. "
                f"The outputs include {', '.join(close)}."
            )
        return self._outputs[names.index(name)]


def _visible_outputs(node: Node) -> list[Value]:
    return node.outputs[: len(node.op.output_names()) if node.op else 1]
