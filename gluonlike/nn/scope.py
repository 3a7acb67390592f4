"""Name scopes. The automatic names are exactly MXNet's, because checkpoints and graphs hold them."""

import threading
from collections import Counter

from gluonlike.core.naming import Prefix, current_names
from gluonlike.nn.parameter_dict import ParameterDict


class NameScope:
    """While entered, new blocks, parameters and graph nodes are named after one block."""

    def __init__(self, prefix: str, params: ParameterDict, transparent: bool) -> None:
        self.prefix = prefix
        self.params = params
        self.transparent = transparent
        """A block made with `prefix=""` leaves the scope around it in force."""
        self.counts: Counter[str] = Counter()

    def __enter__(self) -> "NameScope":
        if not self.transparent:
            _entered.stack.append((self, Prefix(self.prefix).__enter__()))
        return self

    def __exit__(self, *exception: object) -> None:
        if not self.transparent:
            _, node_names = _entered.stack.pop()
            node_names.__exit__()


class _Entered(threading.local):
    def __init__(self) -> None:
        self.stack: list[tuple[NameScope, Prefix]] = []


_entered = _Entered()


def new_scope(prefix: str | None, shared: ParameterDict | None, alias: str) -> NameScope:
    """The scope of a block that is being made, with its full prefix and its empty parameter dict."""
    if _entered.stack:
        outer, _ = _entered.stack[-1]
        if prefix is None:
            prefix = f"{alias}{outer.counts[alias]}_"
            outer.counts[alias] += 1
        full_prefix = outer.prefix + prefix
        params = ParameterDict(outer.params.prefix + prefix, outer.params._shared)
    else:
        full_prefix = prefix = current_names().get(None, alias) + "_" if prefix is None else prefix
        params = ParameterDict(prefix)
    if shared is not None:
        params = ParameterDict(shared.prefix, shared)
    return NameScope(full_prefix, params, transparent=prefix == "")
