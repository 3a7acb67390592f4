"""The functions of `nd` and `sym`, made from the operators' definitions."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import gluonlike.ops  # noqa: F401  (fills the registry)
from gluonlike.core import dispatch
from gluonlike.core.context import Context, array_namespace
from gluonlike.core.naming import Hint
from gluonlike.core.op import Op
from gluonlike.core.operand import REGISTRY, Operand
from gluonlike.core.state import state
from gluonlike.core.tensor import Tensor
from gluonlike.core.trace import Symbolic
from gluonlike.errors import ArgumentError
from gluonlike.frontend.arguments import bind, common_options, is_variadic, name_arguments
from gluonlike.frontend.composition import compose, take_annotations
from gluonlike.frontend.signatures import LazySignature
from gluonlike.frontend.writes import deliver, protect
from gluonlike.ops.assignment import Duplicate

Function: TypeAlias = Callable[..., Any]

_duplicate = Duplicate()


def public_functions(kind: type) -> dict[str, Function]:
    """A function for each of MXNet's operators whose name has no leading underscore."""
    return {name: operator_function(name, kind) for name in _spellings() if name[0] != "_"}


def internal_functions(kind: type) -> dict[str, Function]:
    """A function for each of MXNet's operators whose name has a leading underscore."""
    return {name: operator_function(name, kind) for name in _spellings() if name[0] == "_"}


def prefixed_functions(kind: type, prefix: str) -> dict[str, Function]:
    """A function for each of MXNet's operators whose name has `prefix`, called by the rest of the name."""
    return {
        name.removeprefix(prefix): operator_function(name, kind, name.removeprefix(prefix))
        for name in _spellings()
        if name.startswith(prefix)
    }


@functools.cache
def operator_function(spelling: str, kind: type = Operand, title: str = "") -> Function:
    """The function that applies an operator. `kind` is the class of its result if it gets no input."""
    op_class, hint = REGISTRY[spelling], Hint((title or spelling).lower())
    plain = _without_options(op_class)
    plain_count = len(plain.input_names()) if plain else -1

    def function(*positional: Any, **named: Any) -> Any:
        if plain and not named and len(positional) == plain_count and isinstance(positional[0], Tensor):
            return _unshared(dispatch.apply(plain, positional, hint), positional)
        return _call(op_class, kind, hint, positional, named)

    function.__name__ = function.__qualname__ = title or spelling
    function.__doc__ = op_class.__doc__
    function.__signature__ = LazySignature.of(op_class, issubclass(kind, Symbolic))  # type: ignore[attr-defined]
    return function


def _spellings() -> list[str]:
    return [spelling for spelling, op_class in REGISTRY.items() if op_class.in_mxnet]


def _without_options(op_class: type[Op]) -> Op | None:
    """The operator of a call that passes only inputs, if such a call is complete."""
    if op_class.inputs and not is_variadic(op_class) and len(op_class.defaults) == len(op_class.fields):
        return op_class()
    return None


def _call(
    op_class: type[Op], kind: type, hint: Hint, positional: Sequence[Any], named: dict[str, Any]
) -> Any:
    is_long = len(positional) > len(op_class.inputs) + len(op_class.fields)
    if not op_class.inputs or (is_long and not is_variadic(op_class)):  # `ctx` or `out` may be among them.
        name_arguments(op_class, positional, named, common_options(issubclass(kind, Symbolic)))
        positional = ()
    out, name, ctx = named.pop("out", None), named.pop("name", None) or hint, named.pop("ctx", None)
    if not isinstance(name, str):
        raise ArgumentError(f"{op_class.name} expects name to be a string, but got {name!r}.")
    if not op_class.inputs and isinstance(out, Operand):
        for field in "shape", "dtype":  # A sampler takes what it is not told from `out`.
            if named.get(field, op_class.defaults.get(field, ())) is None:
                named[field] = getattr(out, field)
    annotations = take_annotations(op_class, named)
    op, inputs = bind(op_class, positional, named)
    return apply_bound(op, inputs, kind, out, name, ctx, annotations)


def apply_bound(
    op: Op,
    inputs: Sequence[Any],
    kind: type,
    out: Any,
    name: str,
    ctx: Context | None,
    annotations: dict[str, str],
) -> Any:
    """The rest of a function's work, once its arguments are sorted. An input that was not given is None."""
    for operand in inputs:
        if operand is not None:
            kind = type(operand)
            break
    if state.trace is None and issubclass(kind, Symbolic):
        results = compose(op, inputs, kind, name, annotations)
    else:
        results = _run(op, inputs if out is None else protect(inputs, out), kind, ctx, name)
        if annotations and state.trace is not None:
            dispatch.as_list(results)[0]._value.node.annotations.update(annotations)
    return results if out is None else deliver(results, out)


def _run(op: Op, inputs: Sequence[Any], kind: type, ctx: Context | None, name: str) -> Any:
    if ctx is not None:
        array_namespace(ctx)
    if not inputs:
        op.check_input_count(0)
        return dispatch.create(op, kind, ctx, name)
    for index, operand in enumerate(inputs):
        if operand is None:
            raise ArgumentError(f"{op!r} needs the input {op.input_names()[index]}.")
    results = _unshared(dispatch.apply(op, inputs, name), inputs)
    if ctx is None:
        return results
    if isinstance(results, list):
        return [result.as_in_context(ctx) for result in results]
    return results.as_in_context(ctx)


def _unshared(result: Any, inputs: Sequence[Any]) -> Any:
    """Operators give views where they can, but MXNet's functions give new arrays."""
    if isinstance(result, Tensor):
        for tensor in inputs:
            if tensor._storage is result._storage:
                return _duplicate(result)
    elif isinstance(result, list | tuple):
        return [_unshared(item, inputs) for item in result]
    return result
