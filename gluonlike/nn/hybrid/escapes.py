"""Escape analysis: whether traced code has left a symbolic size where other code could find it."""

import gc
from collections.abc import Iterable
from types import CodeType, FunctionType, ModuleType

from gluonlike.core.sizes import Quantity
from gluonlike.nn.block import Block
from gluonlike.nn.hybrid.guards import package_of


def holds_a_size(roots: Iterable[object]) -> bool:
    """Whether a symbolic size can be reached from `roots`, through any of the user's objects."""
    pending, seen = list(roots), dict[int, object]()
    while pending:
        if isinstance(value := pending.pop(), Quantity):
            return True
        if id(value) not in seen:
            seen[id(value)] = value
            pending += filter(gc.is_tracked, _parts_of(value))
    return False


def _parts_of(value: object) -> Iterable[object]:
    if isinstance(value, FunctionType):
        if package_of(value) == "gluonlike":
            return ()
        named = map(value.__globals__.get, _names_in(value.__code__))
        return [value.__closure__, value.__defaults__, value.__kwdefaults__, vars(value), *named]
    if isinstance(value, ModuleType | type):
        # Only their plain data, or the search would cover the whole program.
        return [each for each in vars(value).values() if isinstance(each, Quantity | tuple)]
    is_ours = package_of(type(value)) == "gluonlike" and not isinstance(value, Block | dict | tuple)
    return () if is_ours else gc.get_referents(value)


def _names_in(code: CodeType) -> list[str]:
    inner = (constant for constant in code.co_consts if isinstance(constant, CodeType))
    return [*code.co_names, *(name for each in inner for name in _names_in(each))]
