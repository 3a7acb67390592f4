"""Signatures as plain data, read in one way from MXNet and from gluonlike.

A parameter is `[name]` or `[name, default]`. `*args`, `**kwargs` and a bare `*` stand as in Python.
"""

import functools
import inspect
import os
from pathlib import Path

import numpy as np

RECORDING = Path(__file__).with_name("mxnet.json")


def resolve(mx, path):
    return functools.reduce(getattr, path.split("."), mx)


def parameters_of(function):
    listed, is_keyword_only = [], False
    for each in inspect.signature(function).parameters.values():
        if each.kind == each.KEYWORD_ONLY and not is_keyword_only:
            listed.append(["*"])
        is_keyword_only |= each.kind in (each.VAR_POSITIONAL, each.KEYWORD_ONLY)
        name = {each.VAR_POSITIONAL: "*", each.VAR_KEYWORD: "**"}.get(each.kind, "") + each.name
        listed.append([name] if each.default is each.empty else [name, plain(each.default)])
    return listed


def constructor_parameters(owner, bases):
    """Those of `owner`, and the options of `bases` that its `**kwargs` reach, such as a block's `prefix`."""
    written = next(filter(inspect.isfunction, (owner.__init__, owner.__new__)), None)
    listed = parameters_of(written)[1:] if written else []
    if not bases or not listed or not listed[-1][0].startswith("**"):
        return listed
    known = {name for name, *_ in listed}
    inherited = constructor_parameters(bases[0], bases[1:])
    return listed + [each for each in inherited if len(each) == 2 and each[0] not in known]


def member_parameters(owner, name):
    """What a call on an instance takes, or None for an attribute that is not a method."""
    member = getattr(owner, name)
    if not inspect.isroutine(member):
        return None
    takes_self = not inspect.ismethod(member) and not isinstance(
        inspect.getattr_static(owner, name), staticmethod
    )
    listed = parameters_of(member)
    return listed[1:] if takes_self and not listed[0][0].startswith("*") else listed


def plain(value):
    """A default in a form that JSON holds, and that is equal for values that mean the same."""
    if value is None or repr(value) == "_Null":  # MXNet's "not given".
        return None
    if isinstance(value, np.dtype) or (isinstance(value, type) and issubclass(value, np.generic)):
        return np.dtype(value).name
    if isinstance(value, str | os.PathLike):
        home = os.environ.get("MXNET_HOME") or Path.home() / ".mxnet"
        return os.fspath(value).replace(str(home), "~/.mxnet")
    if isinstance(value, bool | int | float):
        return value
    if isinstance(value, tuple | list):
        return [plain(item) for item in value]
    if hasattr(value, "__name__"):
        is_symbolic = ".sym" in getattr(value, "__module__", "")
        return f"<{'sym.' * is_symbolic}{value.__name__}>"
    if hasattr(value, "dumps"):  # An initializer.
        return f"<{value.dumps()}>"
    shows_address = type(value).__repr__ is object.__repr__
    return f"<{type(value).__name__ if shows_address else value}>"
