"""The table of rules."""

from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar

from gluonlike.core.op import Op

Rule: TypeAlias = Callable[..., Any]
"""`rule(builder, op, *inputs)` gives the operator's results, written with ONNX's nodes or with other
operators. It returns `NotImplemented` to leave a case to the expansion or the formula."""
_Rule = TypeVar("_Rule", bound=Rule)

RULES: dict[str, Rule] = {}
"""By operator name. A subclass with a name of its own inherits no rule."""


def rule(*operators: type[Op] | str) -> Callable[[_Rule], _Rule]:
    def register(function: _Rule) -> _Rule:
        RULES.update({op if isinstance(op, str) else op.name: function for op in operators})
        return function

    return register
