"""Guards on the Python state that a traced block may have read, and that its graph therefore holds.

A walk starts at the block and the call's other arguments. It follows what their code mentions: attributes,
closure variables, globals, and the items of containers. Each call then compares a few flat lists.
"""

import functools
import itertools
import operator
import random
import sys
import sysconfig
from collections import deque
from collections.abc import Callable, Collection, Iterable, Mapping
from types import BuiltinMethodType, CellType, FunctionType, MemberDescriptorType, MethodType, ModuleType
from typing import Any

import numpy as np

from gluonlike.core.operand import Operand
from gluonlike.core.tensor import Storage, Tensor
from gluonlike.nn import changes
from gluonlike.nn.block import Block
from gluonlike.nn.hybrid.bytecode import reads_of
from gluonlike.nn.hybrid.cache_key import Identity

_ABSENT, _SYMBOL = object(), object()
_NUMBERS = (bool, int, float, complex, np.generic)
_SEQUENCES = (list, set, deque, bytearray)
_ENTRY_POINTS = ("forward", "hybrid_forward", "_children", "_reg_params")
_NAMING_COUNTERS = frozenset(["_counter", "_init_counter"])
"""Cells count their steps to name their nodes, which changes no result."""
_OPERATORS = (
    "call getattr getattribute getitem iter len contains bool int float index array neg eq lt le gt ge "
    "add radd sub rsub mul rmul truediv rtruediv pow rpow"
)
_FEW_ITEMS = 100
"""More numbers or words than this, as in a vocabulary, share one token."""
_INSTALLED = sysconfig.get_path("purelib"), sysconfig.get_path("platlib")


class Places:
    """Places that each hold one object, and containers, which are all compared with the past in one pass."""

    def __init__(self) -> None:
        self._getters: list[Callable[[], object]] = []
        self._values: list[object] = []
        self._containers: list[Collection[object]] = []
        self._lengths: list[int] = []
        self._items: list[object] = []

    def add(self, get: Callable[..., object], *arguments: object) -> Any:
        self._getters.append(functools.partial(get, *arguments))
        self._values.append(value := get(*arguments))
        return value

    def add_containers(self, *containers: Collection[object]) -> None:
        self._containers += containers
        self._lengths += map(len, containers)
        self._items += itertools.chain(*containers)

    def are_unchanged(self) -> bool:
        if self._getters and not all(map(operator.is_, map(operator.call, self._getters), self._values)):
            return False
        return not self._containers or (
            list(map(len, self._containers)) == self._lengths
            and all(map(operator.is_, itertools.chain.from_iterable(self._containers), self._items))
        )


class Guard:
    """A snapshot of the state that the code of `roots`, by their labels, can reach."""

    def __init__(self, roots: Mapping[str, object], storages: Iterable[Storage] = ()) -> None:
        self.state: dict[str, object] = {}
        """By the expression that leads to it, a token for each value. Equal tokens give equal traces."""
        self.objects: dict[object, object] = {}
        """All that the walk reached."""
        self.asks_for_types = False
        """Whether the code calls `type`, which alone tells a symbolic size from an int."""
        self._roots = roots
        self._assignments = changes.assignments
        self._in_blocks, self._elsewhere = Places(), Places()
        self._probes: list[Callable[[], bool]] = []
        _Walk(self).run(roots)
        self.watch({storage: storage.version for storage in storages})

    def watch(self, versions: Mapping[Storage, int]) -> None:
        """Depend on these arrays too, whose values the code read with `asnumpy` or its like."""
        self.storages, self._versions = list(versions), versions
        is_shared = any(storage.escaped for storage in versions)
        self.state["an array that the code reads"] = object() if is_shared else versions

    def holds(self) -> bool:
        """Whether all is as it was. If not, the new values may still equal the old: see `renewed`."""
        if self._assignments != (assignments := changes.assignments):
            if not self._in_blocks.are_unchanged():
                return False
            self._assignments = assignments
        for storage, version in self._versions.items():
            if storage.version != version or storage.escaped:
                return False
        return self._elsewhere.are_unchanged() and (not self._probes or all(map(operator.call, self._probes)))

    def renewed(self) -> "Guard":
        """A guard on the state as it is now."""
        return self if self.holds() else Guard(self._roots, self.storages)

    def difference(self, other: "Guard") -> str | None:
        """The expression for a value in which the two snapshots differ."""
        if other is self:
            return None
        labels = self.state | other.state
        return next((k for k in labels if self.state.get(k, _ABSENT) != other.state.get(k, _ABSENT)), None)

    def gained_symbols(self, earlier: "Guard") -> bool:
        return any(token is _SYMBOL and earlier.state.get(k) is not token for k, token in self.state.items())


class _Walk:
    def __init__(self, guard: Guard) -> None:
        self._guard = guard
        self._seen = guard.objects
        self._pending: deque[tuple[str, object]] = deque()
        self._objects: list[tuple[str, object, set[str]]] = []
        """Each object that has attributes, and the names that were tried on it."""
        self._names = {*_ENTRY_POINTS, *(f"__{name}__" for name in _OPERATORS.split())}
        self._named_by_strings: set[str] = set()
        self._computes_names = False

    def run(self, roots: Mapping[str, object]) -> None:
        self._pending.extend(roots.items())
        # Code that is found later can read objects that were found earlier, so go round until nothing is new.
        while self._pending:
            while self._pending:
                self._visit(*self._pending.popleft())
            for label, target, tried in self._objects:
                self._visit_attributes(label, target, tried)

    def _visit(self, label: str, value: Any) -> None:
        state = self._guard.state
        if label in state:
            label += f"#{len(state)}"
        if value is None or isinstance(value, (str, bytes, *_NUMBERS)):
            state[label] = type(value), repr(value)  # The text tells -0.0 from 0.0, and NaN equals itself.
        elif isinstance(value, Operand):
            state[label] = Identity(value) if isinstance(value, Tensor) else _SYMBOL
        elif value is not _ABSENT and value is not sys.modules:  # That would lead to the whole program.
            is_new = id(value) not in self._seen
            self._seen[id(value)] = value
            is_container = isinstance(value, (tuple, frozenset, dict, np.ndarray, MethodType, *_SEQUENCES))
            state[label] = type(value) if is_container and is_new else Identity(value)
            if is_new:
                self._enter(label, value)

    def _enter(self, label: str, value: Any) -> None:
        if isinstance(value, dict):
            places = self._guard._in_blocks if type(value) is changes.Options else self._guard._elsewhere
            places.add_containers(dict.keys(value), dict.values(value))
            self._pending.append((f"list({label})", tuple(dict.keys(value))))
            self._enter_items(label, dict.keys(value), dict.values(value))
        elif isinstance(value, (tuple, frozenset, *_SEQUENCES)):
            if isinstance(value, _SEQUENCES):
                self._guard._elsewhere.add_containers(value)
            self._enter_items(label, itertools.count(), value)
        elif isinstance(value, np.ndarray):
            self._enter_array(label, value)
        elif isinstance(value, random.Random | np.random.RandomState | np.random.Generator):
            self._enter_generator(label, value)
        elif isinstance(value, FunctionType):
            self._enter_function(value)
        elif isinstance(value, MethodType):
            self._pending += (f"{label}.__self__", value.__self__), (f"{label}.__func__", value.__func__)
        elif isinstance(value, functools.partial):
            self._pending.append((label, (value.func, value.args, value.keywords)))
        elif isinstance(value, staticmethod | classmethod):
            self._pending.append((label, value.__func__))
        elif isinstance(value, property):
            self._pending.append((label, value.fget))
        elif isinstance(value, BuiltinMethodType) or type(value).__name__ == "cython_function_or_method":
            self._pending.append((f"{label}.__self__", getattr(value, "__self__", None)))
        if _has_own_state(value):
            self._objects.append((label, value, set()))

    def _enter_items(self, label: str, keys: Iterable[object], items: Collection[object]) -> None:
        if len(items) > _FEW_ITEMS and set(map(type, items)) <= {str, int, float}:
            self._guard.state[f"{label}[:]"] = repr(list(items))
        else:
            self._pending.extend((f"{label}[{key!r}]", item) for key, item in zip(keys, items, strict=False))

    def _enter_array(self, label: str, array: np.ndarray[Any, Any]) -> None:
        if not array.flags.writeable and not getattr(getattr(array.base, "flags", None), "writeable", False):
            self._guard.state[f"{label}.data"] = Identity(array)
            return
        shape, contents = array.shape, array.tobytes()
        self._guard.state[f"{label}.data"] = shape, array.dtype, contents
        is_dense = array.flags.c_contiguous and array.dtype.kind in "biuf"
        # `startswith` compares with a buffer without copying it.
        self._guard._probes.append(
            lambda: array.shape == shape and contents.startswith(array.data if is_dense else array.tobytes())
        )

    def _enter_generator(self, label: str, generator: Any) -> None:
        def position() -> object:
            if isinstance(generator, random.Random):
                return object() if isinstance(generator, random.SystemRandom) else generator.getstate()
            if isinstance(generator, np.random.Generator):
                return str(generator.bit_generator.state)
            _, keys, *rest = generator.get_state()
            return keys.tobytes(), rest

        self._guard.state[f"{label}.state"] = known = position()
        self._guard._probes.append(lambda: position() == known)

    def _enter_function(self, function: FunctionType) -> None:
        package = package_of(function)
        if package in _OPAQUE:
            return
        reads = reads_of(function.__code__)
        self._names |= reads.attributes
        if package == "gluonlike":
            if isinstance(wrapped := getattr(function, "__wrapped__", None), FunctionType):
                self._enter_function(wrapped)
            return
        self._computes_names |= reads.computes_names
        self._guard.asks_for_types |= ("type",) in reads.paths
        if reads.computes_names:
            self._named_by_strings |= reads.attributes
        self._pending.append((f"the defaults of {function.__name__}", function.__defaults__))
        self._pending.append((f"the keyword defaults of {function.__name__}", function.__kwdefaults__))
        cells = dict(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True))
        for variable, *attributes in sorted(reads.paths):
            if variable in cells:
                value = self._guard._elsewhere.add(_contents, cells[variable])
            elif variable in function.__globals__:
                value = self._guard._elsewhere.add(function.__globals__.get, variable, _ABSENT)
            else:
                continue
            # A library has too many names to try them all, so only the very path counts.
            while isinstance(value, ModuleType) and attributes and _is_library(value):
                variable += f".{attributes[0]}"
                value = vars(value).get(attributes.pop(0), _ABSENT)
            is_code = isinstance(value, FunctionType | type)
            if not is_code or not _is_library(value) or package_of(value) == package:
                self._pending.append((variable, value))

    def _visit_attributes(self, label: str, target: Any, tried: set[str]) -> None:
        own = {} if isinstance(target, type) else getattr(target, "__dict__", {})
        classes = _classes_with_code(target if isinstance(target, type) else type(target))
        is_ours = package_of(type(target)) == "gluonlike"
        names = self._names | own.keys() if self._computes_names and not is_ours else self._names
        is_block = isinstance(target, Block)
        places = self._guard._in_blocks if is_block else self._guard._elsewhere
        untried = names - tried
        tried |= untried
        present = {*own, *self._named_by_strings, *itertools.chain.from_iterable(map(vars, classes))}
        for name in sorted(untried & present):
            if (is_block and name in _NAMING_COUNTERS) or name in ("__dict__", "__builtins__"):
                continue
            if name in ("_children", "_reg_params") and is_block:  # Blocks report changes of these.
                self._pending.extend((f"{label}.{key}", item) for key, item in own[name].items())
                continue
            self._pending.append((f"{label}.{name}", places.add(own.get, name, _ABSENT)))
            for owner in classes:
                if isinstance(member := vars(owner).get(name, _ABSENT), MemberDescriptorType):
                    slot = self._guard._elsewhere.add(getattr, target, name, _ABSENT)
                    self._pending.append((f"{label}.{name}", slot))
                elif member is not _ABSENT and (owner, name) not in self._seen:
                    self._visit_member(owner, name)

    def _visit_member(self, owner: type, name: str) -> None:
        self._seen[owner, name] = None
        member = vars(owner)[name]
        if package_of(owner) != "gluonlike":
            self._guard._elsewhere.add(vars(owner).get, name)
        self._pending.append((f"{owner.__name__}.{name}", member))


_OPAQUE = (sys.stdlib_module_names | {"numpy"}) - {"__main__"}
"""Packages whose code is not read."""


def package_of(thing: object) -> str:
    name = thing.__name__ if isinstance(thing, ModuleType) else getattr(thing, "__module__", None)
    package = name.partition(".")[0] if isinstance(name, str) else ""  # In Cython it can be a descriptor.
    return "gluonlike" if package == "mxnet" else package


def _is_library(thing: object) -> bool:
    package = package_of(thing)
    path = getattr(sys.modules.get(package), "__file__", None) or ""
    return package in _OPAQUE or package == "gluonlike" or path.startswith(_INSTALLED)


def _has_own_state(value: object) -> bool:
    """Whether its attributes may be settings. Those of gluonlike's own objects, blocks apart, are not."""
    if isinstance(value, ModuleType | type):
        return package_of(value) not in _OPAQUE and package_of(value) != "gluonlike"
    if package_of(type(value)) == "gluonlike":
        return isinstance(value, Block)
    return bool(hasattr(value, "__dict__") or hasattr(type(value), "__slots__"))


@functools.lru_cache(maxsize=1024)
def _classes_with_code(kind: type) -> Iterable[type]:
    """Its classes, less the standard library's and gluonlike's machinery."""

    def is_read(owner: type) -> bool:
        if package_of(owner) != "gluonlike":
            return package_of(owner) not in _OPAQUE
        return issubclass(owner, Block) and owner.__name__ not in ("Block", "HybridBlock")

    return tuple(filter(is_read, kind.__mro__))


def _contents(cell: CellType) -> object:
    try:
        return cell.cell_contents
    except ValueError:
        return _ABSENT
