"""Partial evaluation: objects that hold symbolic sizes, compiled to Python functions of the variables."""

import functools
import math
from collections.abc import Callable, Sequence
from types import MethodType
from typing import Any, Generic, TypeVar

from gluonlike.core.sizes.quantities import NAMESPACE, Quantity, SizeScope

_Value = TypeVar("_Value")


class Template(Generic[_Value]):
    """`at(*variables)` gives `value` with numbers for its quantities, or with those of another scope.

    It looks into tuples, lists, dicts, partial functions, methods, and objects that have `deconstruct`.
    """

    at: Callable[..., _Value]

    def __init__(self, value: _Value) -> None:
        source = _Source()
        result = source.expression(value)
        self.at = source.function(result) if result else lambda *variables: value


def is_symbolic(value: Any) -> bool:
    """Whether a `Template` would find a quantity in `value`."""
    if isinstance(value, Quantity):
        return True
    parts = _deconstruct(value)
    return parts is not None and any(map(is_symbolic, parts[1]))


def pinned(value: _Value) -> _Value:
    """`value` with each of its quantities pinned, and replaced by its number."""
    if isinstance(value, Quantity):
        return value.pin()  # type: ignore[no-any-return]
    if not is_symbolic(value) or (parts := _deconstruct(value)) is None:
        return value
    make, items = parts[0], list(map(pinned, parts[1]))
    return make(items) if make in (tuple, list) else make(*items)  # type: ignore[return-value]


def guard_function(scope: SizeScope) -> Callable[..., bool]:
    """A function of the variables: whether all the scope's guards hold."""
    source = _Source()
    for size, allowed in sorted(scope.guards.items(), key=lambda item: item[0].number):
        name = source.expression(size)
        excluded = {value for value in allowed.excluded if allowed.low <= value <= allowed.high}
        faults = [f"{name} < {allowed.low}"] * math.isfinite(allowed.low)
        faults += [f"{name} > {allowed.high}"] * math.isfinite(allowed.high)
        faults += [f"{name} in {excluded}"] * bool(excluded)
        if faults:
            source.lines.append(f"if {' or '.join(faults)}: return False")
    return source.function("True")


def _deconstruct(value: Any) -> tuple[Callable[..., Any], Sequence[Any]] | None:
    """A function, and the arguments from which it makes `value` again."""
    kind = type(value)
    if isinstance(value, tuple | list):
        return kind, value
    if kind is dict:
        return lambda *items: dict(zip(value, items, strict=True)), list(value.values())
    if kind is functools.partial:
        return functools.partial(functools.partial, **value.keywords), (value.func, *value.args)
    if kind is MethodType:
        return kind, (value.__func__, value.__self__)
    return value.deconstruct() if hasattr(kind, "deconstruct") else None


class _Source:
    def __init__(self) -> None:
        self.lines: list[str] = []
        self._names = dict[str, Any](NAMESPACE)
        self._assigned: set[int] = set()
        self._variables = 0

    def expression(self, value: Any) -> str | None:
        """Python code for `value`, or None if it is the same for all sizes."""
        if type(value) is int:  # The commonest by far.
            return None
        if isinstance(value, Quantity):
            self._assign(value)
            return f"n{value.number}"
        if (parts := _deconstruct(value)) is None:
            return None
        make, items = parts
        texts = [self.expression(item) for item in items]
        if not any(texts):
            return None
        listed = "".join(f"{text or self._constant(item)}, " for text, item in zip(texts, items, strict=True))
        if make is tuple or make is list:
            return f"({listed})" if make is tuple else f"[{listed}]"
        if isinstance(value, tuple):  # A named tuple's own constructor is Python, and three times slower.
            return f"{self._constant(tuple.__new__)}({self._constant(make)}, ({listed}))"
        return f"{self._constant(make)}({listed})"

    def function(self, result: str) -> Callable[..., Any]:
        parameters = "".join(f"n{number}, " for number in range(self._variables))
        body = "".join(f"    {line}\n" for line in [*self.lines, f"return {result}"])
        exec(f"def evaluate({parameters}*_):\n{body}", self._names)
        return self._names.pop("evaluate")  # type: ignore[no-any-return]

    def _constant(self, value: Any) -> str:
        self._names[name := f"c{len(self._names)}"] = value
        return name

    def _assign(self, quantity: Quantity) -> None:
        self._variables = quantity.scope.variables
        stack, needed = [quantity], {}
        while stack:
            if (each := stack.pop()).number not in self._assigned and each.operands:
                self._assigned.add(each.number)
                needed[each.number] = each
                stack += (operand for operand in each.operands if isinstance(operand, Quantity))
        for number, each in sorted(needed.items()):
            names = (f"n{x.number}" if isinstance(x, Quantity) else f"({x!r})" for x in each.operands)
            self.lines.append(f"n{number} = {each.form.format(*names)}")
