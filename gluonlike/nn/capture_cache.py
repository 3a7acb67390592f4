"""The captures of one hybridized block, and when they hold."""

import itertools
import threading
from collections import deque
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

from gluonlike.core.context import current_context
from gluonlike.core.errors import DTypeError, MXNetError, ShapeError
from gluonlike.core.graph import Node, Value
from gluonlike.core.state import state
from gluonlike.core.trace import Symbolic
from gluonlike.nn import changes
from gluonlike.nn.block import Block
from gluonlike.nn.call_key import key_of
from gluonlike.nn.capture import Capture
from gluonlike.nn.carried_state import require_no_carried_state
from gluonlike.nn.monitoring import OpHook
from gluonlike.nn.reasons import Facts, facts_of, reason
from gluonlike.nn.structure import arrays_in, map_arrays
from gluonlike.nn.tracing import Call, Forward, Rehearsal, device_of

CAPTURE_LIMIT = 64
REASON_LIMIT = 1000

_clock = itertools.count()


@dataclass
class Entry:
    capture: Capture
    facts: Facts
    example: Call
    """The call that was traced, without the values of its arrays."""
    last_used: int


class CaptureCache:
    """Traces a block once for each kind of call, and keeps the most recently used captures."""

    def __init__(self) -> None:
        self.entries: dict[Hashable, Entry] = {}
        self.reasons: deque[str] = deque(maxlen=REASON_LIMIT)
        self._lock = threading.RLock()
        self._checked_at = -1
        self._contents: dict[Block, Any] = {}
        self._has_inner_hooks = False
        self._why_emptied = ""
        self._dropped: deque[Facts] = deque(maxlen=CAPTURE_LIMIT)
        self.example: Call | None = None
        """A call like the latest, with symbols for its arrays."""

    def call(
        self,
        block: Block,
        forward: Forward,
        args: tuple[Any, ...],
        kwargs: dict[str, Any],
        op_hook: OpHook | None = None,
    ) -> Any:
        """What `forward(args, kwargs)` returns, from a compiled graph."""
        if self._checked_at != changes.latest:
            self._check(block)
        by_id: dict[int, Any] = {}
        key = (
            state.training,
            state.recording,
            *[key_of(argument, by_id) for argument in args],
            key_of(kwargs, by_id) if kwargs else None,
            None if by_id else current_context(),
        )
        arrays = list(by_id.values())
        entry = self.entries.get(key)
        is_watched = self._has_inner_hooks or state.detects_anomalies
        if entry is None or is_watched:
            if any(isinstance(array, Symbolic) for array in arrays):
                return forward(args, kwargs)
            if is_watched:
                self.example = _without_values(Call(args, kwargs))
                return forward(args, kwargs)
            shaped_key = key, tuple([array.type.shape for array in arrays])
            entry = self.entries.get(shaped_key) or self._add(
                block, forward, Call(args, kwargs), key, shaped_key
            )
        entry.last_used = next(_clock)
        self.example = entry.example
        try:
            return entry.capture.run(arrays, op_hook)
        except (ShapeError, DTypeError) as error:
            raise _as_traced(forward, Call(args, kwargs)) or error from None

    def _add(self, block: Block, forward: Forward, call: Call, key: Hashable, shaped_key: Hashable) -> Entry:
        with self._lock:
            if entry := self.entries.get(key) or self.entries.get(shaped_key):
                return entry
            capture = Capture(forward, call, block.name)
            require_no_carried_state(block, forward, call)
            # Whatever the traced code did to its own blocks is part of this capture.
            self._contents = _contents_of(block)
            facts = facts_of(call, capture.ctx, capture.read_shapes)
            self._record_reason(facts)
            if len(self.entries) >= CAPTURE_LIMIT:
                oldest = min(self.entries, key=lambda key: self.entries[key].last_used)
                self._dropped.append(self.entries.pop(oldest).facts)
            entry = Entry(capture, facts, _without_values(call), next(_clock))
            self.entries[shaped_key if capture.read_shapes else key] = entry
            return entry

    def _record_reason(self, facts: Facts) -> None:
        if facts in self._dropped:
            self.reasons.append(f"Its earlier capture was dropped, as only {CAPTURE_LIMIT} are kept.")
        elif self.entries:
            self.reasons.append(reason(facts, (entry.facts for entry in self.entries.values())))
        elif self._why_emptied:
            self.reasons.append(self._why_emptied)

    def _check(self, block: Block) -> None:
        """Drop the captures if `block` or anything below it has changed."""
        with self._lock:
            checked_at, contents = changes.latest, _contents_of(block)
            changed = [each for each in contents if contents[each] != self._contents.get(each)]
            if changed and self.entries:
                self._why_emptied = f"{changed[0]._title()} was changed or hybridized again."
                self.entries = {}
                self._dropped.clear()
            self._has_inner_hooks = any(
                each._forward_hooks or each._forward_pre_hooks for each in contents if each is not block
            )
            self._contents, self._checked_at = contents, checked_at


def _contents_of(root: Block) -> dict[Block, Any]:
    return {
        block: (
            block._revision,
            list(block._children.values()),
            [(each, each._dtype) for each in (*block._reg_params.values(), *block._params.values())],
        )
        for block in root._walk()
    }


def _without_values(call: Call) -> Call:
    symbols = {id(array): Symbolic(Value(Node(None, types=(array.type,)))) for array in arrays_in(call)}
    example: Call = map_arrays(lambda array: symbols[id(array)], call)
    return example


def _as_traced(forward: Forward, call: Call) -> MXNetError | None:
    """The error that tracing `call` gives. Unlike a compiled graph's, it names the innermost block."""
    try:
        Rehearsal(device_of(call)).run(forward, call)
    except MXNetError as error:
        return error
    return None
