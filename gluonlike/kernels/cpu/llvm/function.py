"""Declaring native functions.

A decorated Python function emits one. After the builder, its positional parameters are run-time
arguments, typed by their annotations. Its keyword-only parameters are fixed when it is generated:
each combination of them is a variant, compiled on first use.
"""

import inspect
from collections.abc import Callable, Hashable
from typing import Any

from llvmlite import ir

from gluonlike.kernels.cpu.llvm import cache, toolchain
from gluonlike.kernels.cpu.llvm.builder import Builder
from gluonlike.kernels.cpu.llvm.target import LLVM_LOCK, Target, current_target
from gluonlike.kernels.cpu.llvm.values import I64, POINTER, Int, Pointer, Value, Vector, intrinsic
from gluonlike.support.locks import cached_property

LOADED: list["Variant"] = []
"""Every variant whose address this process has asked for."""


class Arguments:
    """Reads a kernel's arguments in order. As a parameter, it stands for all the remaining ones."""

    def __init__(self, k: Builder, words: Pointer) -> None:
        self._k, self._words, self._position = k, words, 0

    def integer(self) -> Int:
        return self._next().load_int()

    def pointer(self) -> Pointer:
        return self.integer().to_pointer()

    def vector(self) -> Vector:
        """A Python float, in every lane."""
        return self._k.broadcast(self._next())

    def read(self, kind: Any) -> Any:
        return (
            self
            if kind is Arguments
            else {Int: self.integer, Pointer: self.pointer, Vector: self.vector}[kind]()
        )

    def _next(self) -> Pointer:
        self._position += 1
        return self._words.word(self._position - 1)


class Routine:
    """A function that other native code calls, with `Int` and `Pointer` arguments. It returns an `Int`."""

    def __init__(self, emit: Callable[..., None]) -> None:
        self.emit = emit
        self.name = emit.__name__.lstrip("_")
        parameters = list(inspect.signature(emit).parameters.values())[1:]
        self.kinds = [p.annotation for p in parameters if p.kind is p.POSITIONAL_OR_KEYWORD]
        self._variants: dict[Hashable, Variant] = {}

    def variant(self, target: Target | None = None, /, **options: Hashable) -> "Variant":
        key = (target or current_target(), *options.items())
        if key not in self._variants:
            with LLVM_LOCK:
                self._variants.setdefault(key, Variant(self, key[0], options))  # type: ignore[arg-type]
        return self._variants[key]

    def __call__(self, k: Builder, *arguments: Value | int, **options: Hashable) -> Int:
        """Emit a call."""
        callee = self.variant(k.target, **options)
        k.code.module.callees.append(callee)
        values = [k.integer(value).ir if isinstance(value, int) else value.ir for value in arguments]
        return Int(k.code, intrinsic(k.code, callee.symbol, I64, *values))

    def native_types(self) -> list[Any]:
        return [POINTER if kind is Pointer else I64 for kind in self.kinds]

    def bind(self, k: Builder, native: list[Any]) -> list[Any]:
        return [kind(k.code, value) for kind, value in zip(self.kinds, native, strict=True)]


class Kernel(Routine):
    """A function that a program launches: called once per task, on any thread, with `k.task` set."""

    def native_types(self) -> list[Any]:
        return [POINTER, I64, I64]

    def bind(self, k: Builder, native: list[Any]) -> list[Any]:
        k.task, k.thread = Int(k.code, native[1]), Int(k.code, native[2])
        arguments = Arguments(k, Pointer(k.code, native[0]))
        return [arguments.read(kind) for kind in self.kinds]


routine, kernel = Routine, Kernel


class Variant:
    def __init__(self, function: Routine, target: Target, options: dict[str, Hashable]) -> None:
        self.function, self.target, self.options = function, target, options
        self._address = 0

    @property
    def source(self) -> str:
        return self._generated[0]

    @cached_property
    def symbol(self) -> str:
        return toolchain.symbol_for(self.function.name, self.source, self.target)

    @property
    def address(self) -> int:
        if not self._address:
            with LLVM_LOCK:
                if not self._address:
                    self._address = self._link()
                    LOADED.append(self)
        return self._address

    @cached_property
    def _generated(self) -> tuple[str, list["Variant"]]:
        """The IR, and the variants that it calls."""
        function, module = self.function, ir.Module()
        module.callees = []
        native = ir.Function(module, ir.FunctionType(I64, function.native_types()), toolchain.ENTRY)
        native.attributes.add("nounwind")
        k = Builder(native, self.target)
        function.emit(k, *function.bind(k, list(native.args)), **self.options)
        k.finish()
        return str(module), module.callees

    def _with_callees(self) -> list["Variant"]:
        """Each after those that it calls."""
        return [
            *dict.fromkeys(each for callee in self._generated[1] for each in callee._with_callees()),
            self,
        ]

    def _link(self) -> int:
        # Generating IR only to learn its hash would be most of a warm start, so a manifest remembers it.
        manifest = cache.manifest_key(self.function.emit, self.target, self.options)
        symbols = ((manifest and cache.load(manifest)) or b"").decode().split()
        if symbols and all(map(toolchain.link_cached, symbols)):
            return toolchain.link_cached(symbols[-1])
        variants = self._with_callees()
        addresses = [toolchain.link(each.symbol, each.source, each.target) for each in variants]
        if manifest:
            cache.store(manifest, " ".join(each.symbol for each in variants).encode())
        return addresses[-1]
