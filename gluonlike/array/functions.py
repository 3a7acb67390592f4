"""The functions of `nd` and `sym`: generated from the operators, with argument binding and signatures."""

import functools
import inspect
from collections.abc import Callable, Mapping, Sequence
from inspect import Parameter
from typing import Any, Self, TypeAlias

import numpy as np

import gluonlike.ops  # noqa: F401  (fills the registry)
from gluonlike.array.compose import compose, take_annotations
from gluonlike.array.mutation import deliver, protect
from gluonlike.core import dispatch
from gluonlike.core.context import Context, array_namespace
from gluonlike.core.naming import Hint
from gluonlike.core.op import Op
from gluonlike.core.operand import REGISTRY, Operand
from gluonlike.core.state import state
from gluonlike.core.tensor import Tensor
from gluonlike.core.trace import Symbolic
from gluonlike.core.types import as_dtype
from gluonlike.errors import ArgumentError, DTypeError
from gluonlike.ops.tensor.assignment import Duplicate

_FLOATS = (float, np.floating)


def _is_variadic(op_class: type[Op]) -> bool:
    return bool(op_class.inputs) and op_class.inputs[-1][0] == "*"


def bind(op_class: type[Op], positional: Sequence[Any], named: dict[str, Any]) -> tuple[Op, list[Any]]:
    """The operator and the inputs that it calls for, with None for those not given. Consumes `named`."""
    if _is_variadic(op_class):
        return _bind_variadic(op_class, positional, named)
    _name_arguments(op_class, positional, named)
    given = {name: value for name in op_class.inputs if (value := named.pop(name, None)) is not None}
    for name, value in given.items():
        if not isinstance(value, Operand):
            raise _not_an_array(op_class, name, value)
    if named and not op_class.fields:
        _require_no_effect(op_class, given, named)
    op = operator_with(op_class, named)
    wanted = op.input_names()
    if len(given) == len(wanted) <= len(positional):
        # Positional arguments skip the inputs that the options leave out.
        return op, list(given.values())
    if unused := [name for name in given if name not in wanted]:
        raise ArgumentError(f"{op!r} takes the inputs ({', '.join(wanted)}), but also got {unused[0]}.")
    return op, [given.get(name) for name in wanted]


def _require_no_effect(op_class: type[Op], inputs: Mapping[str, Any], named: Mapping[str, Any]) -> None:
    """An operator without options ignores keywords, as in MXNet, unless they ask for another result."""
    for name, value in named.items():
        if isinstance(value, Operand):
            raise ArgumentError(
                f"{op_class.name} has no input {name!r}. It has {', '.join(op_class.inputs)}."
            )
    dtypes = [value.type.dtype for value in inputs.values() if value._is_typed]
    if named.get("dtype") is not None and dtypes and as_dtype(named["dtype"]) not in dtypes:
        raise ArgumentError(f"{op_class.name} has no option 'dtype'. Convert its result with astype().")


def _name_arguments(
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


def _common_options(for_symbols: bool) -> tuple[str, ...]:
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
    """`op_class.from_attributes`, cached where the values can be hashed."""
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


class _LazySignature(inspect.Signature):
    """A signature that is built when first read, which keeps hundreds of them out of the import."""

    op_class: type[Op]
    _build: Callable[[], list[Parameter]]

    @classmethod
    def of(cls, op_class: type[Op], for_symbols: bool) -> Self:
        signature = cls.__new__(cls)
        signature.op_class = op_class
        signature._build = lambda: _parameters(op_class, for_symbols)
        return signature

    def __getattr__(self, name: str) -> Any:
        if build := self.__dict__.pop("_build", None):
            super().__init__(build())
        return object.__getattribute__(self, name)


def _parameters(op_class: type[Op], for_symbols: bool) -> list[Parameter]:
    parameters = [
        Parameter(name[1:], Parameter.VAR_POSITIONAL)
        if name[0] == "*"
        else Parameter(name, Parameter.POSITIONAL_OR_KEYWORD, default=None)
        for name in op_class.inputs
    ]
    kind = Parameter.KEYWORD_ONLY if _is_variadic(op_class) else Parameter.POSITIONAL_OR_KEYWORD
    for field, annotation in op_class.annotations().items():
        parameters.append(Parameter(field, kind, default=op_class.defaults.get(field), annotation=annotation))
    common = [name for name in _common_options(for_symbols) if name not in op_class.fields]
    parameters += [Parameter(name, kind, default=None) for name in common]
    if not op_class.inputs and "ctx" not in op_class.fields:
        parameters.append(Parameter("ctx", Parameter.KEYWORD_ONLY, default=None))
    return [*parameters, Parameter("kwargs", Parameter.VAR_KEYWORD)] if for_symbols else parameters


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
    function.__signature__ = _LazySignature.of(op_class, issubclass(kind, Symbolic))  # type: ignore[attr-defined]
    return function


def _spellings() -> list[str]:
    return [spelling for spelling, op_class in REGISTRY.items() if op_class.in_nd]


def _without_options(op_class: type[Op]) -> Op | None:
    """The operator of a call that passes only inputs, if such a call is complete."""
    if op_class.inputs and not _is_variadic(op_class) and len(op_class.defaults) == len(op_class.fields):
        return op_class()
    return None


def _call(
    op_class: type[Op], kind: type, hint: Hint, positional: Sequence[Any], named: dict[str, Any]
) -> Any:
    is_long = len(positional) > len(op_class.inputs) + len(op_class.fields)
    if not op_class.inputs or (is_long and not _is_variadic(op_class)):  # `ctx` or `out` may be among them.
        _name_arguments(op_class, positional, named, _common_options(issubclass(kind, Symbolic)))
        positional = ()
    out, name, ctx = named.pop("out", None), named.pop("name", None) or hint, named.pop("ctx", None)
    if not isinstance(name, str):
        raise ArgumentError(f"{op_class.name} expects name to be a string, but got {name!r}.")
    if not op_class.inputs and isinstance(out, Operand):
        for field in "shape", "dtype":  # A sampler's options default to those of `out`.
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
    """Apply an operator whose arguments are bound. An input that was not given is None."""
    for operand in inputs:
        if operand is not None:
            kind = operand._plain_class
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
