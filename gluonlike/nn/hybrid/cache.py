"""The cache of a hybridized block's captures: when one holds, and why the block was traced again."""

import reprlib
from collections import deque
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

from gluonlike.compiler.plan_cache import CompileBudget
from gluonlike.core.context import Context, current_context
from gluonlike.core.numpy_mode import mode
from gluonlike.core.operand import Operand
from gluonlike.core.sizes.families import Families, Shapes
from gluonlike.core.state import state
from gluonlike.core.tensor import Tensor
from gluonlike.core.trace import Symbolic
from gluonlike.core.tree import leaves
from gluonlike.errors import DTypeError, MXNetError, ShapeError
from gluonlike.nn import changes
from gluonlike.nn.block import Block
from gluonlike.nn.hooks import OpHook
from gluonlike.nn.hybrid.cache_key import key_of
from gluonlike.nn.hybrid.capture import Capture, generalize, placeholders, require_no_carried_state
from gluonlike.nn.hybrid.guards import Guard
from gluonlike.nn.hybrid.tracing import Call, Forward, SilentTrace, device_of
from gluonlike.support.locks import ForkSafeLock
from gluonlike.support.lru import LRUCache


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
        "NumPy mode": Fact("on" if mode.is_suspended else "off"),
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


CAPTURE_LIMIT = 64
REASON_LIMIT = 1000
RETRACE_LIMIT = 3
"""After so many calls in a row that found the block's state changed, compiling is taken not to pay."""


@dataclass
class Entry:
    capture: Capture
    guard: Guard
    facts: Facts
    example: Call
    """The call that was traced, without the values of its arrays."""


class CaptureCache:
    """Traces a block once for each kind of call, and keeps the most recently used captures."""

    def __init__(self) -> None:
        self.entries: LRUCache[Entry] = LRUCache(CAPTURE_LIMIT)
        self.reasons: deque[str] = deque(maxlen=REASON_LIMIT)
        self._lock = ForkSafeLock()
        self._checked_at = -1
        self._contents: dict[Block, Any] = {}
        self._has_inner_hooks = False
        self._why_emptied = ""
        self._changed_calls = 0
        self._unsettled: Guard | None = None
        """While the block runs eagerly because its state keeps changing, the state at the last call."""
        self._dropped: deque[Facts] = deque(maxlen=CAPTURE_LIMIT)
        self._families: LRUCache[Families[None]] = LRUCache(CAPTURE_LIMIT)
        """For the kinds of call whose code reads shapes. A family's entry has the family in its key."""
        self._budget = CompileBudget(self.reasons.append)
        self.is_for_numpy = False
        """Whether the latest call came from code in NumPy mode."""
        self.latest: tuple[Call, Shapes | None] | None = None
        """A call like the latest, and its shapes if they are others."""

    @property
    def example(self) -> Call | None:
        """A call like the latest, with symbols for its arrays."""
        return self.latest and placeholders(*self.latest)

    def call(
        self,
        block: Block,
        forward: Forward,
        args: tuple[Any, ...],
        kwargs: dict[str, Any],
        op_hook: OpHook | None = None,
    ) -> Any:
        """What `forward(args, kwargs)` returns, from a compiled graph."""
        was_changed = self._checked_at != changes.latest and self._check(block)
        by_id: dict[int, Any] = {}
        key = (
            state.training,
            state.recording,
            mode.is_suspended,
            *[key_of(argument, by_id) for argument in args],
            key_of(kwargs, by_id) if kwargs else None,
            None if by_id else current_context(),
        )
        arrays = list(by_id.values())
        entry = self.entries.get(key) or self._shaped_entry(key, arrays)
        is_watched = self._has_inner_hooks or state.detects_anomalies
        if entry and not is_watched and entry.guard.holds():
            self._changed_calls = 0
        elif any(isinstance(array, Symbolic) for array in arrays):
            return forward(args, kwargs)
        else:
            call = Call(args, kwargs)
            entry = None if is_watched else self._entry_for(block, forward, call, key, arrays, was_changed)
            if entry is None:
                self.latest = placeholders(call), None
                return forward(args, kwargs)
        self.latest = entry.example, _shapes_of(arrays) if entry.capture.read_shapes else None
        if entry.capture.why_eager:
            return forward(args, kwargs)
        try:
            return entry.capture.run(arrays, op_hook)
        except (ShapeError, DTypeError) as error:
            raise _as_traced(forward, Call(args, kwargs)) or error from None

    def _shaped_entry(self, key: Hashable, arrays: list[Any]) -> Entry | None:
        if any(array._ctx is None for array in arrays):
            return None
        if entry := self.entries.get((key, shapes := _shapes_of(arrays))):
            return entry
        if not (found := (families := self._families.get(key)) and families.find(shapes)):
            return None
        if self.latest and self.latest[1] != shapes:
            self._budget.earn(*found)
        return self.entries.get((key, found[0]))

    def _entry_for(
        self, block: Block, forward: Forward, call: Call, key: Hashable, arrays: list[Any], was_changed: bool
    ) -> Entry | None:
        """An entry that holds for the present state, or None if the block should run eagerly."""
        with self._lock:
            entry = self.entries.get(key) or self._shaped_entry(key, arrays)
            before = entry.guard if entry else self._unsettled
            guard = Guard(_roots(block, call), before.storages if before else ())
            changed = before and before.difference(guard)
            if entry and not changed:
                entry.guard = guard
                return entry
            if entry:
                self._why_emptied = f"The value of {changed} was changed."
                self.entries.remove(entry)
            self._changed_calls = self._changed_calls + 1 if changed or was_changed else 0
            if self._changed_calls > RETRACE_LIMIT:
                if self._unsettled is None:
                    self.reasons.append(f"{self._why_emptied} It runs eagerly until that stops.")
                self._unsettled = guard
                return None
            self._unsettled = None
            if not entry and self._families.get(key) and not self._budget.allows((key, _shapes_of(arrays))):
                return None
            return self._add(block, forward, call, key, arrays, guard, is_replacement=entry is not None)

    def _add(
        self,
        block: Block,
        forward: Forward,
        call: Call,
        key: Hashable,
        arrays: list[Any],
        guard: Guard,
        is_replacement: bool,
    ) -> Entry | None:
        capture = Capture(forward, call, block.name, self.reasons.append)
        if capture.why_eager and not all(each._has_shape for each in block.collect_params().values()):
            return None  # The eager call gives them their shapes, after which a trace may succeed.
        if not capture.why_eager:
            require_no_carried_state(block, forward, call)
        self._contents = _contents_of(block)
        # Code that changes what it reads may do something else next time, so the state before it counts.
        # A symbol that it keeps for later calls is part of this graph, however.
        after = guard.renewed()
        is_pure = not guard.difference(after)
        if is_pure or after.gained_symbols(guard):
            guard = after
        guard.watch(capture.versions_read)
        facts = facts_of(call, capture.ctx, capture.read_shapes)
        if capture.why_eager:
            self.reasons.append(f"{capture.why_eager} It runs eagerly.")
        elif is_replacement:
            self.reasons.append(self._why_emptied)
        else:
            self._record_reason(facts)
        if capture.read_shapes and not capture.why_eager:
            key, capture = self._widest(forward, call, key, arrays, capture, guard if is_pure else None)
        entry = Entry(capture, guard, facts, placeholders(call))
        if evicted := self.entries.put(key, entry):
            self._dropped.append(evicted.facts)
        return entry

    def _widest(
        self,
        forward: Forward,
        call: Call,
        key: Hashable,
        arrays: list[Any],
        exact: Capture,
        guard: Guard | None,
    ) -> tuple[Hashable, Capture]:
        """The key and the capture of a family of shapes if that can be had, and else those of `exact`.

        There is no `guard` if the code changes what it reads.
        """
        shapes = _shapes_of(arrays)
        if (families := self._families.get(key)) is None:
            self._families.put(key, families := Families(shapes))
        if guard and (family := families.propose(shapes, is_shown_to_users=True)):
            general = generalize(forward, call, exact, guard, family, self.reasons.append)
            self._budget.note_pin(family)
            if general:
                families.add(family)
                return (key, family), general
        return (key, shapes), exact

    def _record_reason(self, facts: Facts) -> None:
        if facts in self._dropped:
            self.reasons.append(f"Its earlier capture was dropped, as only {CAPTURE_LIMIT} are kept.")
        elif self.entries:
            self.reasons.append(reason(facts, (entry.facts for entry in self.entries.values())))
        elif self._why_emptied:
            self.reasons.append(self._why_emptied)

    def _check(self, block: Block) -> bool:
        """Whether `block` or anything below it has changed. If so, the captures are dropped."""
        with self._lock:
            checked_at, contents = changes.latest, _contents_of(block)
            changed = [each for each in contents if contents[each] != self._contents.get(each)]
            if changed and self.entries:
                self._why_emptied = f"{changed[0]._title()} was changed or hybridized again."
                self.entries.clear()
                self._families.clear()
                self._dropped.clear()
            self._has_inner_hooks = any(
                each._forward_hooks or each._forward_pre_hooks for each in contents if each is not block
            )
            self._contents, self._checked_at = contents, checked_at
            return bool(changed)


def _shapes_of(arrays: list[Any]) -> Shapes:
    return tuple([array.type.shape for array in arrays])


def _roots(block: Block, call: Call) -> dict[str, object]:
    named = [*enumerate(call.args), *call.kwargs.items()]
    others = (leaf for label, argument in named for leaf in leaves(argument, f"argument {label!r}"))
    return {"self": block} | {label: value for label, value in others if not isinstance(value, Operand)}


def _contents_of(root: Block) -> dict[Block, Any]:
    return {
        block: (
            block._revision,
            list(block._children.values()),
            [(each, each._dtype) for each in (*block._reg_params.values(), *block._params.values())],
        )
        for block in root._walk()
    }


def _as_traced(forward: Forward, call: Call) -> MXNetError | None:
    """The error that tracing `call` gives. Unlike a compiled graph's, it names the innermost block."""
    try:
        SilentTrace(device_of(call)).run(forward, call)
    except MXNetError as error:
        return error
    return None
