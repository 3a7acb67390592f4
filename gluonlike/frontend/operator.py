"""Operators that users write in Python. `nd.Custom` and `sym.Custom` call them by their registered names."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from gluonlike.core.context import Context
from gluonlike.core.messages import in_python
from gluonlike.errors import ArgumentError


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
