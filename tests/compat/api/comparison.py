"""How gluonlike's names compare with the recording of MXNet's."""

import dis
import inspect
import json
from collections.abc import Sequence
from typing import NamedTuple

from tests.compat.api.signatures import (
    RECORDING,
    constructor_parameters,
    member_parameters,
    parameters_of,
    resolve,
)


class Differences(NamedTuple):
    parameters: list[str]
    """Of the function, or of the class's constructor."""
    missing_members: Sequence[str] = ()
    differing_methods: Sequence[str] = ()


def compare(mx):
    """By namespace and name: the `Differences`, or None where `mx` lacks the name."""
    recording, namespaces = json.loads(RECORDING.read_text()), {}
    for path, entry in recording["names"].items():
        namespace, _, name = path.rpartition(".")
        try:
            value = resolve(mx, path)
        except AttributeError:
            found = None
        else:
            found = differences(value, entry, recording["classes"])
        namespaces.setdefault(namespace, {})[name] = found
    return namespaces


def differences(value, entry, classes):
    if "classes" not in entry:
        return Differences(mismatches(entry["parameters"], parameters_of(value)))
    if not inspect.isclass(value):
        return Differences(["is not a class"])
    members = {name: each for key in reversed(entry["classes"]) for name, each in classes[key].items()}
    if "mxnet.gluon.block.HybridBlock" not in entry["classes"]:
        members.pop("hybrid_forward", None)  # Nothing calls it.
    absent = [name for name in sorted(members) if not hasattr(value, name)]
    return Differences(
        mismatches(entry["parameters"], constructor_parameters(value, value.__mro__[1:])),
        [name for name in absent if members[name] is not None or not _is_assigned(value, name)],
        [name for name in sorted(members.keys() - absent) if _method_differs(value, name, members[name])],
    )


def _method_differs(owner, name, wanted):
    # Blocks are called as `block(x)`, so what these two call their inputs does not show.
    if wanted is None or name in ("forward", "hybrid_forward"):
        return False
    given = member_parameters(owner, name)
    return given is None or bool(mismatches(wanted, given))


def _is_assigned(owner, name):
    """Whether a method sets the attribute, where MXNet has a property."""
    members = (inspect.unwrap(each) for base in owner.__mro__ for each in vars(base).values())
    methods = filter(inspect.isfunction, members)
    steps = (step for method in methods for step in dis.get_instructions(method))
    return any(step.opname == "STORE_ATTR" and step.argval == name for step in steps)


def mismatches(wanted, given):
    """Why a call that fits the parameters `wanted` could fail with those `given`, or mean something else."""
    names, wanted_names = _names(given), _names(wanted)
    defaults = {name: default for name, *default in given if name[0] != "*"}
    order, wanted_order = _positional(names), _positional(wanted_names)
    takes_any_keyword = any(name.startswith("**") for name in names)
    passes_on = "**kwargs" in wanted_names and "*args" in wanted_names

    found, displaced = [], []
    if not passes_on and (inputs := _variadic(wanted_names)) and not _variadic(names):
        found.append(f"no `{inputs}`")
    for name, *default in wanted:
        if name[0] == "*":
            continue
        if name not in defaults:
            found.append("some parameters are only among `**kwargs`" if takes_any_keyword else f"no `{name}`")
        elif name in wanted_order and order[wanted_order.index(name) :][:1] != [name]:
            displaced.append(name)
        elif default and default != defaults[name]:
            ours = f"`{defaults[name][0]!r}`" if defaults[name] else "nothing"
            found.append(f"`{name}` defaults to {ours}, not `{default[0]!r}`")
    if displaced:
        found.append(f"the order differs from `{displaced[0]}` on")
    if not passes_on:
        found += [f"needs `{name}`" for name in defaults if not defaults[name] and name not in wanted_names]
    return list(dict.fromkeys(found))


def _names(parameters):
    return [name for name, *_ in parameters]


def _positional(names):
    return names[: next((index for index, name in enumerate(names) if name[0] == "*"), None)]


def _variadic(names):
    return next((name for name in names if name[0] == "*" and name[1:].isidentifier()), None)
