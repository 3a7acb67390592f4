"""Optimizing, compiling and linking LLVM IR into a callable address."""

import functools
import hashlib
from typing import Any

import llvmlite.binding as llvm

from gluonlike.kernels.cpu.llvm import cache
from gluonlike.kernels.cpu.llvm.target import Target

ENTRY = "gluonlike_entry"
"""What a module calls its function until the name is made unique."""

_PASSES = ("sroa", "instruction_combine", "simplify_cfg", "loop_rotate", "new_gvn", "instruction_combine")
"""Kernels arrive vectorized and unrolled, so the slow general pipelines have nothing to add."""

_ADDRESSES: dict[str, int] = {}


def symbol_for(name: str, source: str, target: Target) -> str:
    """The symbol name and cache key, which covers everything that the machine code depends on."""
    recipe = repr((source, target, llvm.llvm_version_info, _PASSES))
    return f"{name}_{hashlib.sha256(recipe.encode()).hexdigest()[:32]}"


def compile_object(source: str, target: Target) -> bytes:
    return bytes(_machine(target).emit_object(_optimized(source, target)))


def assembly(source: str, target: Target) -> str:
    """The machine code as text, for tuning."""
    return str(_machine(target).emit_assembly(_optimized(source, target)))


def _optimized(source: str, target: Target) -> Any:
    machine = _machine(target)
    module = llvm.parse_assembly(source)
    module.triple, module.data_layout = machine.triple, str(machine.target_data)
    module.verify()
    passes = llvm.create_new_module_pass_manager()
    for name in _PASSES:
        getattr(passes, f"add_{name}_pass")()
    passes.run(module, llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options()))
    return module


def link(symbol: str, source: str, target: Target) -> int:
    """Link the function into this process, for good, and return its address."""
    if address := link_cached(symbol):
        return address
    cache.store(symbol, code := compile_object(source.replace(ENTRY, symbol), target))
    return _add_object(symbol, code)


def link_cached(symbol: str) -> int:
    """Like `link`, for a function that was compiled before. Gives 0 for any other."""
    if symbol not in _ADDRESSES and (code := cache.load(symbol)):
        _add_object(symbol, code)
    return _ADDRESSES.get(symbol, 0)


def _add_object(symbol: str, code: bytes) -> int:
    engine = _engine()
    engine.add_object_file(llvm.ObjectFileRef.from_data(code))
    engine.finalize_object()
    _ADDRESSES[symbol] = int(engine.get_function_address(symbol))
    return _ADDRESSES[symbol]


@functools.cache
def _machine(target: Target) -> Any:
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    triple = target.triple + "-elf" * ("windows" in target.triple)  # The JIT linker reads no COFF.
    return llvm.Target.from_triple(triple).create_target_machine(features=target.features, opt=2, jit=True)


@functools.cache
def _engine() -> Any:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    machine = llvm.Target.from_default_triple().create_target_machine(jit=True)
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), machine)
    engine.detach = engine.close = lambda: None  # Threads may still be in its code when Python exits.
    return engine
