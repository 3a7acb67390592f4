"""Sorting the arguments of an operator's function into inputs and attributes."""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from gluonlike.core.op import Op
from gluonlike.core.operand import REGISTRY, Operand
from gluonlike.errors import ArgumentError, DTypeError

_FLOATS = (float, np.floating)


def is_variadic(op_class: type[Op]) -> bool:
    return bool(op_class.inputs) and op_class.inputs[-1][0] == "*"


def bind(op_class: type[Op], positional: Sequence[Any], named: dict[str, Any]) -> tuple[Op, list[Any]]:
    """The operator and the inputs that it calls for, with None for those not given. Consumes `named`."""
    if is_variadic(op_class):
        return _bind_variadic(op_class, positional, named)
    name_arguments(op_class, positional, named)
    given = {name: value for name in op_class.inputs if (value := named.pop(name, None)) is not None}
    for name, value in given.items():
        if not isinstance(value, Operand):
            raise _not_an_array(op_class, name, value)
    op = operator_with(op_class, named)
    wanted = op.input_names()
    if len(given) == len(wanted) <= len(positional):
        # By position, inputs close up over those that the options leave out.
        return op, list(given.values())
    if unused := [name for name in given if name not in wanted]:
        raise ArgumentError(f"{op!r} takes the inputs ({', '.join(wanted)}), but also got {unused[0]}.")
    return op, [given.get(name) for name in wanted]


def name_arguments(
    op_class: type[Op], positional: Sequence[Any], named: dict[str, Any], common: tuple[str, ...] = ()
) -> None:
    """Add the positional arguments to `named`: first the inputs, then the attributes, then `common`."""
    names = op_class.inputs + op_class.fields + common
    if len(positional) > len(names):
        raise TypeError(
            f"{op_class.name} takes {len(names)} positional arguments, but got {len(positional)}."
        )
    for name, value in zip(names, positional, strict=False):
        if name in named:
            raise TypeError(f"{op_class.name} got {name} both by position and by name.")
        named[name] = value


def common_options(for_symbols: bool) -> tuple[str, ...]:
    """What every function takes after its operator's inputs and attributes, in MXNet's order."""
    return ("name", "attr", "out") if for_symbols else ("out", "name")


def also_named(**second_names: str) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Let a function take keywords under second names: `also_named(left="lhs")`."""

    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(function)
        def renaming(*positional: Any, **named: Any) -> Any:
            renamed = {name: named.pop(second) for name, second in second_names.items() if second in named}
            return function(*positional, **named, **renamed)

        return renaming

    return decorate


def operator_with(op_class: type[Op], attributes: Mapping[str, Any]) -> Op:
    """`op_class.from_attributes`, remembered where the values can be hashed."""
    # The text of a float tells -0.0 from 0.0.
    texts = tuple([repr(value) for value in attributes.values() if isinstance(value, _FLOATS)])
    try:
        hash(items := tuple(attributes.items()))
    except TypeError:
        return op_class.from_attributes(attributes)
    return _remembered(op_class.name, items, texts)


@functools.lru_cache(maxsize=4096)
def _remembered(name: str, items: tuple[tuple[str, Any], ...], texts: tuple[str, ...]) -> Op:
    return REGISTRY[name].from_attributes(dict(items))


def _bind_variadic(
    op_class: type[Op], positional: Sequence[Any], named: dict[str, Any]
) -> tuple[Op, list[Any]]:
    names = [name.lstrip("*") for name in op_class.inputs]
    inputs = [*positional, *(named.pop(name) for name in names if name in named)]
    inputs = [value for value in inputs if value is not None]
    for value in inputs:
        if not isinstance(value, Operand):
            raise _not_an_array(op_class, "each input", value, " Pass a list as *list, and options by name.")
    if "num_args" in op_class.fields:
        named.setdefault("num_args", len(inputs))
    elif (count := named.pop("num_args", None)) is not None and int(count) != len(inputs):
        raise ArgumentError(f"{op_class.name} got num_args={count} and {len(inputs)} inputs.")
    op = operator_with(op_class, named)
    required = sum(name[0] != "*" for name in op.input_names())
    return op, inputs + [None] * (required - len(inputs))


def _not_an_array(op_class: type[Op], name: str, value: Any, remedy: str = "") -> TypeError:
    remedy = remedy or " Convert it with nd.array(), or pass options by name."
    return DTypeError(
        f"{op_class.name} expects {name} to be an array, but got {type(value).__name__}.{remedy}"
    )
