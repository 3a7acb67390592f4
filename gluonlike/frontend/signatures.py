"""What `help` and `inspect` show of an operator's function."""

import inspect
from collections.abc import Callable
from inspect import Parameter
from typing import Any, Self

from gluonlike.core.op import Op
from gluonlike.frontend.arguments import common_options, is_variadic


class LazySignature(inspect.Signature):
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
    kind = Parameter.KEYWORD_ONLY if is_variadic(op_class) else Parameter.POSITIONAL_OR_KEYWORD
    for field, annotation in op_class.annotations().items():
        parameters.append(Parameter(field, kind, default=op_class.defaults.get(field), annotation=annotation))
    common = [name for name in common_options(for_symbols) if name not in op_class.fields]
    parameters += [Parameter(name, kind, default=None) for name in common]
    if not op_class.inputs and "ctx" not in op_class.fields:
        parameters.append(Parameter("ctx", Parameter.KEYWORD_ONLY, default=None))
    return [*parameters, Parameter("kwargs", Parameter.VAR_KEYWORD)] if for_symbols else parameters
