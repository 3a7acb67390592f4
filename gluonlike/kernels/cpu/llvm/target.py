"""The instruction sets that kernels are generated for."""

import contextlib
import importlib
import os
import platform
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import llvmlite.binding as llvm

from gluonlike.core import dispatch
from gluonlike.errors import ArgumentError

LLVM_LOCK = threading.RLock()
"""Held around every use of LLVM, and over a fork. A child would wait for ever for llvmlite's own lock."""
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=LLVM_LOCK.acquire, after_in_parent=LLVM_LOCK.release, after_in_child=LLVM_LOCK.release
    )


class Target(NamedTuple):
    name: str
    lanes: int
    """How many float32 values a vector register holds."""
    registers: int
    triple: str
    features: str

    @property
    def is_x86(self) -> bool:
        return self.triple.startswith("x86_64")

    @property
    def has_masks(self) -> bool:
        """Whether a masked load or store is as cheap as a whole one."""
        return self.name == "avx512"

    @property
    def converts_float16(self) -> bool:
        return self.has("f16c") or self.has("avx512f") or self.has("neon")

    @property
    def has_bfloat16_dot(self) -> bool:
        return any(map(self.has, _BFLOAT16_DOT_FEATURES.values()))

    def has(self, feature: str) -> bool:
        return f"+{feature}" in self.features.split(",")

    def with_feature(self, feature: str) -> "Target":
        return self._replace(features=f"{self.features},+{feature}")


_X86_LEVELS = {
    "avx512": (16, 32, ("avx512f", "avx512vl", "avx512dq", "avx512bw", "avx2", "fma")),
    "avx2": (8, 16, ("avx2", "fma")),
    "sse2": (4, 16, ("sse2",)),
}

INT8_DOT_FEATURES = {"avx512": "avx512vnni", "avx2": "avxvnni", "neon": "dotprod"}
"""The optional feature with which each level multiplies bytes, four to a lane."""
_BFLOAT16_DOT_FEATURES = {"avx512": "avx512bf16", "neon": "bf16"}

NEON = Target("neon", 4, 32, "aarch64-unknown-linux-gnu", "+neon")

_current: Target | None = None


def host_targets() -> list[Target]:
    """What this machine can run, best first."""
    with LLVM_LOCK:
        triple = llvm.get_process_triple()
        try:
            present = llvm.get_host_cpu_features()
        except RuntimeError:  # LLVM cannot ask every system.
            present = {"sse2": True}
    if platform.machine().lower() in ("aarch64", "arm64"):
        best, lesser = NEON._replace(triple=triple), []
        # LLVM does not report this one, and `np.show_config` lists only what NumPy has code for.
        detected = importlib.import_module("numpy._core._multiarray_umath").__cpu_features__
        present = {"dotprod": detected["ASIMDDP"], "bf16": "bf16" in _linux_cpu_features()}
    elif triple.startswith("x86_64"):
        best, *lesser = (
            Target(name, lanes, registers, triple, ",".join(f"+{feature}" for feature in features))
            for name, (lanes, registers, features) in _X86_LEVELS.items()
            if all(present.get(feature) for feature in features)
        )
    else:
        return [Target("generic", 4, 16, triple, "")]
    for extra in "f16c", _BFLOAT16_DOT_FEATURES.get(best.name, ""), INT8_DOT_FEATURES.get(best.name, ""):
        best = best.with_feature(extra) if present.get(extra) else best
    return [best, *lesser]


def _linux_cpu_features() -> list[str]:
    try:
        return Path("/proc/cpuinfo").read_text().split()
    except OSError:
        return []


def current_target() -> Target:
    """The best that the machine has, or the one that `GLUONLIKE_ISA` names."""
    global _current
    if _current is None:
        targets = {target.name: target for target in host_targets()}
        name = os.environ.get("GLUONLIKE_ISA") or next(iter(targets))
        if name not in targets:
            raise ArgumentError(
                f"GLUONLIKE_ISA is {name!r}, but this machine runs only {', '.join(targets)}."
            )
        _current = targets[name]
    return _current


@contextlib.contextmanager
def using_target(target: Target) -> Iterator[None]:
    """Generate for `target` within the block. Plans made earlier keep their code."""
    global _current
    previous, _current = _current, target
    dispatch.forget_prepared_calls()
    try:
        yield
    finally:
        _current = previous
        dispatch.forget_prepared_calls()
