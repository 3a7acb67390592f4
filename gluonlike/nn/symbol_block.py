"""Blocks made from graphs."""

import contextlib
import itertools
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from gluonlike import nd, sym
from gluonlike.compiler.control_flow.operators import uses
from gluonlike.core.graph import Graph, Node, Value, ancestors
from gluonlike.core.naming import NameManager
from gluonlike.core.replay import replay
from gluonlike.core.tree import _flatten, _regroup, arrays_in, flatten, map_arrays
from gluonlike.errors import ArgumentError
from gluonlike.nn import initializer
from gluonlike.nn.hybrid.export import Recording, record
from gluonlike.nn.hybrid.tracing import Call
from gluonlike.nn.hybrid_block import HybridBlock
from gluonlike.nn.layers.normalization import statistics_dtype
from gluonlike.nn.parameter import Contexts, Parameter
from gluonlike.nn.parameter_dict import ParameterDict
from gluonlike.support.files import StrPath
from gluonlike.sym import Symbol
from gluonlike.symbolic.infer import declared_dtype, declared_shape, infer_types
from gluonlike.symbolic.open_sizes import with_open_sizes_tied

_NORMALIZATION_INITIALIZERS = {"gamma": "ones", "beta": "zeros", "moving_mean": "zeros", "moving_var": "ones"}
_SETTINGS: dict[str, Callable[[str], Any]] = {"init": initializer.create, "lr_mult": float, "wd_mult": float}


class SymbolBlock(HybridBlock):
    """A block that computes the symbols `outputs` from the variables `inputs`.

    Every other variable becomes a parameter with the settings that it declares, or is taken by its name
    from `params`.
    """

    _in_format: Any = None
    """Any nesting of the inputs is accepted, whatever this says."""

    def __init__(self, outputs: Any, inputs: Any, params: ParameterDict | None = None) -> None:
        super().__init__()
        self._prefix, self._params = "", ParameterDict("", params)
        self._active = True
        self._outputs = outputs[0] if isinstance(outputs, list | tuple) and len(outputs) == 1 else outputs
        self._input_names = [_input_name(value) for value in _values_in(inputs)]

        values = _values_in(outputs)
        nodes = ancestors(value.node for value in values)
        self._graph = Graph([node for node in nodes if node.op is None], with_open_sizes_tied(values))
        parameters = self._make_parameters()
        common = _common_length(parameters)
        self._reg_params = {name[common:]: parameter for name, parameter in parameters.items()}
        self._keywords = {name: name[common:] for name in parameters}

    @staticmethod
    def imports(
        symbol_file: StrPath,
        input_names: str | Sequence[str],
        param_file: StrPath | None = None,
        ctx: Contexts = None,
        allow_missing: bool = False,
        ignore_extra: bool = False,
    ) -> "SymbolBlock":
        """Load the files that `export` wrote, here or in MXNet."""
        outputs = sym.load(symbol_file)
        names = [input_names] if isinstance(input_names, str) else list(input_names)
        variables = outputs.list_inputs()
        if names and not set(names) & set(variables):
            raise ArgumentError(
                f"'{os.fspath(symbol_file)}' has no input called {', '.join(map(repr, names))}. "
                f"Its first variables are {', '.join(map(repr, variables[:4]))}."
            )
        block = SymbolBlock(outputs, [sym.var(name) for name in names])
        if param_file is not None:
            block.params.load(
                param_file, ctx, allow_missing, ignore_extra, cast_dtype=True, dtype_source="saved"
            )
        return block

    def hybrid_forward(self, F: Any, /, *args: Any, **parameters: Any) -> Any:
        inputs = self._inputs_in(args)
        if unknown := parameters.keys() - self._reg_params.keys():
            raise ArgumentError(f"expects its inputs by position, but got the keywords {sorted(unknown)}.")
        operands = {name: parameters[keyword] for name, keyword in self._keywords.items()}
        operands.update(zip(self._input_names, inputs, strict=True))
        with NameManager():  # The nodes keep their names, whatever block this one is in.
            kind = nd.NDArray if F is nd else Symbol
            results = iter(replay(self._graph, [operands[node.name] for node in self._graph.inputs], kind))

        def results_of(symbol: Symbol) -> Any:
            taken = [next(results) for _ in symbol._outputs]
            return taken[0] if len(taken) == 1 else taken

        return map_arrays(results_of, self._outputs)

    def infer_shape(self, *args: Any, **kwargs: Any) -> None:
        """Complete the shapes of the parameters from those of the inputs."""
        parameters = {name: self._params[name] for name in self._keywords}
        inputs = {
            name: array.type for name, array in zip(self._input_names, self._inputs_in(args), strict=True)
        }
        shapes = {name: each._shape for name, each in parameters.items() if each._shape}
        shapes |= {name: tuple(size or 1 for size in type.shape) for name, type in inputs.items()}
        dtypes = {name: each.dtype for name, each in [*parameters.items(), *inputs.items()]}
        for value, type in infer_types(self._graph.outputs, shapes, dtypes).items():
            if value.node.op is None and value.node.name in parameters:
                parameters[value.node.name].shape = type.shape

    def cast(self, dtype: Any) -> None:
        """Convert the parameters to `dtype`. Those of batch normalization do not go below float32."""
        kept = {
            node.name
            for node, op, role in uses(self._graph)
            if "moving_mean" in op.auxiliary and role != "data"
        }
        for name, parameter in self._params.items():
            parameter.cast(statistics_dtype(dtype) if name in kept else dtype)

    def reset_ctx(self, ctx: Contexts) -> None:
        """Move all parameters to other devices."""
        self.collect_params().reset_ctx(ctx)

    @property
    def _out_format(self) -> Any:
        return _flatten(map_arrays(_taken_apart, self._outputs), "output")[1]

    @_out_format.setter
    def _out_format(self, nesting: Any) -> None:
        symbols = (Symbol.from_values([value]) for value in _values_in(self._outputs))
        marks, _ = flatten(nesting, int)
        # The graph has no output where the block returned None, which is marked -1.
        flat = [None if mark < 0 else next(symbols) for mark in marks for _ in range(max(mark, 1))]
        self._outputs = _regroup(flat, nesting)
        self._clear_cached_op()

    def _record(self, example: Call) -> Recording:
        return record(self._as_last_called, example, self._input_names)

    def _inputs_in(self, args: tuple[Any, ...]) -> list[Any]:
        inputs = list(arrays_in(args))
        if len(inputs) != len(self._input_names):
            raise ArgumentError(
                f"expects the inputs ({', '.join(self._input_names)}), but got {len(inputs)}."
            )
        return inputs

    def _make_parameters(self) -> dict[str, Parameter]:
        options = {node.name: _declared(node) for node in self._graph.inputs}
        auxiliary = set()
        for node, op, role in uses(self._graph):
            if role != "weight" or not getattr(op, "sparse_grad", False):
                options[node.name]["grad_stype"] = "default"
            options[node.name].setdefault("grad_stype", "row_sparse")
            if role in _NORMALIZATION_INITIALIZERS:
                options[node.name].setdefault("init", _NORMALIZATION_INITIALIZERS[role])
            if role in op.auxiliary:
                options[node.name]["grad_req"] = "null"
                auxiliary.add(node.name)
        names = sorted(options, key=auxiliary.__contains__)  # MXNet lists auxiliary states last.
        return {
            name: self._params._get_impl(name) or self._params.get(name, **options[name])
            for name in names
            if name not in self._input_names
        }

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(self._input_names)} -> {len(self._graph.outputs)} outputs)"


def _common_length(names: Iterable[str]) -> int:
    """How many characters they all start with."""
    columns = zip(*names, strict=False)
    return sum(1 for _ in itertools.takewhile(lambda letters: len(set(letters)) == 1, columns))


def _values_in(symbols: Any) -> list[Value]:
    found = list(arrays_in(symbols))
    if not all(isinstance(symbol, Symbol) for symbol in found) or (not found and symbols not in ([], ())):
        raise ArgumentError(f"SymbolBlock expects symbols, such as sym.var('data'), but got {symbols!r}.")
    return [value for symbol in found for value in symbol._outputs]


def _taken_apart(symbol: Symbol) -> Any:
    return symbol if len(symbol._outputs) == 1 else [Symbol.from_values([each]) for each in symbol._outputs]


def _input_name(value: Value) -> str:
    if value.node.op is not None:
        raise ArgumentError(f"SymbolBlock expects variables as inputs, but {value.node.name!r} is computed.")
    return value.node.name


def _declared(variable: Node) -> dict[str, Any]:
    """The options of the parameter that a variable describes."""
    shape, dtype = declared_shape(variable), declared_dtype(variable)
    options: dict[str, Any] = {"shape": shape or None, "dtype": dtype, "allow_deferred_init": True}
    for name, parse in _SETTINGS.items():
        if (text := variable.annotations.get(f"__{name}__")) is not None:
            # A graph must load without the program that defined its initializers.
            with contextlib.suppress(ArgumentError, TypeError, ValueError):
                options[name] = parse(text)
    if is_frozen(variable.annotations):
        options["grad_req"] = "null"
    return options


def is_frozen(annotations: Mapping[str, str]) -> bool:
    """Whether a variable says that it is not trained."""
    return annotations.get("__grad_req__") == "null"
