"""Saying why a block was traced again."""

import reprlib
from collections.abc import Hashable, Iterable
from typing import Any, NamedTuple, TypeAlias

from gluonlike.core.context import Context
from gluonlike.core.state import state
from gluonlike.core.tensor import Tensor
from gluonlike.core.tree import leaves
from gluonlike.nn.call_key import key_of
from gluonlike.nn.tracing import Call


class Fact(NamedTuple):
    text: str
    key: Hashable = None
    """Tells apart values that print alike."""


Facts: TypeAlias = dict[str, Fact]
"""What a capture depends on, by the words that name it."""


def facts_of(call: Call, ctx: Context, with_shapes: bool) -> Facts:
    facts = {
        "the mode": Fact("training" if state.training else "prediction"),
        "recording": Fact("on" if state.recording else "off"),
    }
    first_names: dict[int, str] = {}
    for label, argument in [*enumerate(call.args), *call.kwargs.items()]:
        for name, value in leaves(argument, f"argument {label!r}"):
            if not isinstance(value, Tensor):
                facts[name] = Fact(reprlib.repr(value), key_of(value, {}))
            elif (first := first_names.setdefault(id(value), name)) != name:
                facts[name] = Fact(f"the same array as {first}")
            else:
                facts |= _array_facts(name, value, with_shapes)
    if not first_names:
        facts["the device"] = Fact(str(ctx))
    return facts


def reason(new: Facts, earlier: Iterable[Facts]) -> str:
    """One sentence on how `new` differs from the nearest of `earlier`."""
    nearest = min((_differences(old, new) for old in reversed(list(earlier))), key=len)
    sentence = "; ".join(nearest) or "the arguments came in other containers or in another order"
    return f"{sentence[0].upper()}{sentence[1:]}."


def _array_facts(name: str, array: Any, with_shapes: bool) -> Facts:
    facts = {
        name: Fact("an array"),
        f"the dtype of {name}": Fact(str(array.type.dtype)),
        f"the number of axes of {name}": Fact(str(array.ndim)),
        f"the storage type of {name}": Fact(array.stype),
        f"the device of {name}": Fact(str(array._ctx)),
    }
    if with_shapes:
        facts[f"the shape of {name}, which the code reads,"] = Fact(str(array.shape))
    return facts


def _differences(old: Facts, new: Facts) -> list[str]:
    differences = []
    for subject in new | old:
        before, now = old.get(subject), new.get(subject)
        # An array that comes or goes is one difference, not one per property.
        if before != now and (subject.startswith("argument") or (before and now)):
            was, became = (fact.text if fact else "absent" for fact in (before, now))
            change = "has other contents" if was == became else f"is {became} instead of {was}"
            differences.append(f"{subject} {change}")
    return differences
