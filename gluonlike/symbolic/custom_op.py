"""Operators that users write in Python, and the `Custom` operator that calls them."""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Self, TypeVar

from gluonlike.array.compose import take_annotations
from gluonlike.array.functions import Function, apply_bound
from gluonlike.compiler.control_flow.overriding import require_first_order
from gluonlike.compiler.executable import Opaque
from gluonlike.core import dispatch
from gluonlike.core.context import Context, current_context
from gluonlike.core.naming import Hint
from gluonlike.core.numpy_mode import users_code
from gluonlike.core.operand import Operand
from gluonlike.core.state import override, state
from gluonlike.core.tape import Entry, Saved, any_tracked
from gluonlike.core.tensor import Tensor
from gluonlike.core.types import DTYPE_CODES, ArrayType, Shape, as_dtype
from gluonlike.errors import ArgumentError, DTypeError, ShapeError, TraceError
from gluonlike.ops.primitives import Fill, filled
from gluonlike.ops.tensor.assignment import Duplicate
from gluonlike.support.messages import in_python


class CustomOp:
    """The computation. Each call gets an instance of its own, so `forward` may leave values on `self`.

    Both methods get lists of arrays, and write their results with `assign`. Results start as zeros.
    """

    def forward(self, is_train: bool, req: Any, in_data: Any, out_data: Any, aux: Any) -> None:
        """Fill `out_data` from `in_data`. The auxiliary states `aux` may be changed in place."""

    def backward(self, req: Any, out_grad: Any, in_data: Any, out_data: Any, in_grad: Any, aux: Any) -> None:
        """Fill `in_grad` from `out_grad`. `req` is "null" for an input that needs no gradient."""

    def assign(self, dst: Any, req: str, src: Any) -> None:
        """Write `src` to `dst` ("write" or "inplace"), add it ("add") or do nothing ("null")."""
        if req in ("write", "inplace"):
            dst[:] = src
        elif req == "add":
            dst[:] += src
        elif req != "null":
            raise ArgumentError(f"assign expects req to be 'write', 'inplace', 'add' or 'null', not {req!r}.")


class CustomOpProp:
    """The description of an operator. The options of a call reach the constructor as strings."""

    def __init__(self, need_top_grad: bool = True) -> None:
        self.need_top_grad_ = need_top_grad

    def list_arguments(self) -> list[str]:
        return ["data"]

    def list_outputs(self) -> list[str]:
        return ["output"]

    def list_auxiliary_states(self) -> list[str]:
        return []

    def infer_shape(self, in_shape: Sequence[Any]) -> Any:
        """The shapes of the arguments, the outputs and the auxiliary states. An unknown one comes as `[]`."""
        return in_shape, (in_shape[0],) * len(self.list_outputs()), ()

    def infer_type(self, in_type: Sequence[Any]) -> Any:
        """The element types of the arguments, the outputs and the auxiliary states."""
        return (
            in_type,
            [in_type[0]] * len(self.list_outputs()),
            [in_type[0]] * len(self.list_auxiliary_states()),
        )

    def declare_backward_dependency(self, out_grad: Any, in_data: Any, out_data: Any) -> list[Any]:
        """What `backward` reads. This is only a hint: it is given everything."""
        return [*(out_grad if self.need_top_grad_ else ()), *in_data, *out_data]

    def create_operator(self, ctx: Context, in_shapes: Any, in_dtypes: Any) -> CustomOp:
        """The object that computes one call. `in_dtypes` holds MXNet's codes, such as 0 for float32."""
        return CustomOp()


Description = TypeVar("Description", bound=type[CustomOpProp])

_descriptions: dict[str, type[CustomOpProp]] = {}


def register(reg_name: str) -> Callable[[Description], Description]:
    """A class decorator that makes a `CustomOpProp` available as `op_type=reg_name`. The latest one wins."""
    if not isinstance(reg_name, str):
        raise ArgumentError(f"register expects a name, as in @register('name'), but got {reg_name!r}.")

    def decorate(description: Description) -> Description:
        if not (isinstance(description, type) and issubclass(description, CustomOpProp)):
            raise ArgumentError(f"register expects a subclass of CustomOpProp, but got {description!r}.")
        _descriptions[reg_name] = description
        return description

    return decorate


def registered(op_type: str) -> type[CustomOpProp]:
    """The class that was registered under a name."""
    if op_type not in _descriptions:
        raise ArgumentError(
            f"No custom operator is called {op_type!r}. "
            + in_python(
                "First import the module that registers it with operator.register.",
                "Only a program that defines it can run this graph.",
            )
        )
    return _descriptions[op_type]


class Custom(Opaque, name="Custom"):
    """Apply the operator that was registered as `op_type`.

    Arrays are its arguments and then its auxiliary states, by position or by name. Other keywords go to
    its `CustomOpProp`, as strings.
    """

    inputs = ("*data",)
    op_type: str
    options: tuple[tuple[str, str], ...] = ()

    def is_replayable(self) -> bool:
        return False

    def __init__(self, op_type: str, options: tuple[tuple[str, str], ...] = ()) -> None:
        super().__init__(op_type, options)
        keywords: dict[str, Any] = dict(options)
        description = registered(op_type)(**keywords)
        vars(self).update(
            identity=(*self.identity, type(description)),  # A name can be registered again.
            auxiliary=tuple(description.list_auxiliary_states()),
            _description=description,
        )

    @classmethod
    def from_attributes(cls, given: Mapping[str, Any]) -> Self:
        options = {key: str(value) for key, value in sorted(given.items())}
        if "op_type" not in options:
            raise ArgumentError("Custom needs op_type, the name that was given to operator.register.")
        return cls(options.pop("op_type"), tuple(options.items()))

    @property
    def attributes(self) -> dict[str, Any]:
        return {"op_type": self.op_type, **dict(self.options)}

    @property
    def description(self) -> CustomOpProp:
        description: CustomOpProp = vars(self)["_description"]
        return description

    def input_names(self) -> tuple[str, ...]:
        return (*self.description.list_arguments(), *self.auxiliary)

    def output_names(self) -> tuple[str, ...]:
        return tuple(self.description.list_outputs())

    def parameter_shapes(self, *inputs: ArrayType | None) -> Mapping[str, Shape]:
        known = [*inputs, *[None] * (len(self.input_names()) - len(inputs))]
        shapes, _ = self._ask("infer_shape", [list(type.shape) if type else [] for type in known])
        named = zip(self.input_names(), map(_as_shape, shapes), strict=True)
        return {name: shape for name, shape in named if shape}

    def infer(self, *inputs: ArrayType) -> list[ArrayType]:
        shapes, output_shapes = self._ask("infer_shape", [list(type.shape) for type in inputs])
        dtypes, output_dtypes = self._ask("infer_type", [type.dtype.type for type in inputs])
        for name, given, shape, dtype in zip(self.input_names(), inputs, shapes, dtypes, strict=True):
            if given.shape != _as_shape(shape):
                raise ShapeError(
                    f"{self.op_type!r} expects {name} of shape {_as_shape(shape)}, but got {given.shape}."
                )
            if given.dtype != as_dtype(dtype):
                raise DTypeError(
                    f"{self.op_type!r} expects {name} in {as_dtype(dtype)}, but got {given.dtype}."
                )
        outputs = zip(output_shapes, output_dtypes, strict=True)
        return [ArrayType(_as_shape(shape) or (1,), as_dtype(dtype)) for shape, dtype in outputs]

    def expand(self, *inputs: Tensor) -> Any:
        if state.trace is not None:
            raise TraceError(
                f"The custom operator {self.op_type!r} cannot run inside compiled control flow or a traced "
                "autograd.Function. Apply it outside, or do not hybridize this block."
            )
        kind, ctx = (
            (inputs[0]._plain_class, inputs[0]._ctx) if inputs else (state.array_class, current_context())
        )
        types, count = [tensor.type for tensor in inputs], len(inputs) - len(self.auxiliary)
        arrays = [tensor._alias() for tensor in inputs]
        with ctx, override(recording=False):
            results = [dispatch.create(Fill(shape, 0.0, dtype), kind) for shape, dtype in self.infer(*types)]
            shapes, codes = [list(type.shape) for type in types], [DTYPE_CODES[type.dtype] for type in types]
            operator = self.description.create_operator(ctx, shapes, codes)
            users_code(operator.forward)(
                is_train=state.training,
                req=["write"] * len(results),
                in_data=arrays[:count],
                out_data=list(results),
                aux=arrays[count:],
            )
        outputs = [result._alias() for result in results]
        if state.recording and any_tracked(inputs[:count]):
            _CustomEntry(repr(self), users_code(operator.backward), inputs[:count], outputs, arrays[count:])
        return outputs[0] if len(outputs) == 1 else outputs

    def _ask(self, method: str, inputs: list[Any]) -> tuple[list[Any], list[Any]]:
        """What `infer_shape` or `infer_type` says of all the inputs, and of the outputs."""
        count = len(inputs) - len(self.auxiliary)
        answer = [list(part) for part in getattr(self.description, method)(inputs[:count])]
        arguments, outputs, states = (*answer, [], [], [])[:3]
        expected = [count, len(self.output_names()), len(self.auxiliary)]
        if (found := [len(arguments), len(outputs), len(states)]) != expected:
            raise ArgumentError(
                f"{type(self.description).__name__}.{method} must describe {expected} arguments, outputs and "
                f"auxiliary states, but describes {found}."
            )
        return arguments + states, outputs


class _CustomEntry(Entry):
    def __init__(
        self,
        title: str,
        backward: Callable[..., None],
        arguments: Sequence[Tensor],
        outputs: Sequence[Tensor],
        states: list[Tensor],
    ) -> None:
        super().__init__(arguments, outputs)
        self._title, self._backward, self._states = title, backward, states
        self._arguments, self._outputs = list(map(Saved, arguments)), list(map(Saved, outputs))

    def pullback(
        self, grads: Sequence[Any], wanted: Sequence[bool], destinations: Sequence[Tensor | None]
    ) -> list[Any]:
        require_first_order(self._title)
        like = self._outputs[0].tensor
        results = [filled(saved.tensor, 0) for saved in self._arguments]
        with like._ctx:
            self._backward(
                req=["write" if needed else "null" for needed in wanted],
                # Copies, because `backward` may work in place and a gradient can have other users.
                out_grad=[
                    filled(like, 0, type) if grad is None else Duplicate()(grad)
                    for grad, type in zip(grads, self.output_types, strict=True)
                ],
                in_data=[saved.restore(self._title) for saved in self._arguments],
                out_data=[saved.restore(self._title) for saved in self._outputs],
                in_grad=list(results),
                aux=self._states,
            )
        return [result if needed else None for result, needed in zip(results, wanted, strict=True)]

    def release(self) -> None:
        super().release()
        self._backward, self._states, self._arguments, self._outputs = CustomOp().backward, [], [], []


@functools.cache
def custom_function(kind: type) -> Function:
    """`Custom` as a function. Unlike another operator's, its inputs have the names that the user chose."""

    def function(*data: Any, **kwargs: Any) -> Any:
        out, name = kwargs.pop("out", None), kwargs.pop("name", None) or Hint("custom")
        annotations = take_annotations(Custom, kwargs)
        given = {key: kwargs.pop(key) for key in list(kwargs) if isinstance(kwargs[key], Operand)}
        op = Custom.from_attributes(kwargs)
        names = op.input_names()
        if len(data) > len(names) or not given.keys() <= set(names[len(data) :]):
            got = ", ".join([f"{len(data)} by position", *given])
            raise ArgumentError(f"{op!r} takes the inputs ({', '.join(names)}), but got {got}.")
        if not all(operand is None or isinstance(operand, Operand) for operand in data):
            raise TypeError(
                "Custom expects arrays by position. Convert with nd.array(), or pass options by name."
            )
        inputs = [*data, *map(given.get, names[len(data) :])]
        return apply_bound(op, inputs, kind, out=out, name=name, ctx=None, annotations=annotations)

    function.__name__ = function.__qualname__ = "Custom"
    function.__doc__ = Custom.__doc__
    return function


def _as_shape(sizes: Any) -> Shape:
    return tuple(int(size) for size in sizes)
