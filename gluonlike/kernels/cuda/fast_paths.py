"""Fast paths, each of which must agree with the plain path on a GPU before it is used there.

    @fast_path("name")
    def FAST(case: Case, fast: bool) -> None:
        (launch_fast if fast else launch_plain)(case.program, case.random(3, 40), case.result(3, 40))

A binding then asks `FAST.is_on()`, which is about the current GPU.
"""

import contextlib
import functools
import hashlib
import json
import os
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from gluonlike.core.types import FLOAT16, FLOAT32, Array, DType
from gluonlike.errors import ArgumentError, DeviceError
from gluonlike.kernels.backend import BACKENDS, Runnable
from gluonlike.kernels.buffers import Address, Buffer
from gluonlike.kernels.cuda.device import cupy, current_gpu, describe_gpu, without_tf32
from gluonlike.kernels.program import ProgramBuilder
from gluonlike.kernels.view import View
from gluonlike.support.atomic_commit import locked
from gluonlike.support.files import atomic_write, cache_folder
from gluonlike.support.locks import ForkSafeLock

FAST_PATHS: dict[str, "FastPath"] = {}

_AMPLE_BYTES = 1 << 30

_lock = ForkSafeLock()


class Unavailable(DeviceError):
    """A library is not installed, or the GPU lacks a feature. Unlike a failure, this is no cause to warn."""


class Verdict(NamedTuple):
    state: Literal["on", "off", "unavailable", "disabled", "untried"]
    reason: str = ""

    def __str__(self) -> str:
        return f"{self.state}: {self.reason}" if self.reason else self.state


_UNFINISHED = Verdict("off", "its last trial did not finish")
"""Stored during a trial, for the next process to find if this one crashes, or hangs and is killed."""


class Case:
    """A small program in the making. Its inputs are the same every time."""

    def __init__(self) -> None:
        self.program = BACKENDS["gpu"].builder(0)
        self.link: Callable[[ProgramBuilder], Runnable] = self.program.backend.link
        self._generator = np.random.default_rng(0)
        self._results: list[View] = []

    def given(self, values: Array) -> View:
        return View.contiguous(self.program.constant(np.ascontiguousarray(values)), *values.shape)

    def random(self, *shape: int, dtype: DType = FLOAT32, scale: float = 1) -> View:
        """Floats from `-scale` to `scale`, or integers over their whole range."""
        if dtype.kind in "iu":
            limits = np.iinfo(dtype)
            return self.given(self._generator.integers(limits.min, limits.max, shape, dtype, endpoint=True))
        return self.given(self._generator.uniform(-scale, scale, shape).astype(dtype))

    def result(self, *shape: int, dtype: DType = FLOAT32) -> View:
        """An array that is compared. The program must write all of it."""
        buffer = Buffer(int(np.prod(shape)) * dtype.itemsize, self.program.slots)
        self.program.slots += 1
        self._results.append(View.contiguous(Address(buffer, 0, dtype), *shape))
        return self._results[-1]

    def compute(self) -> list[Array]:
        program = self.link(self.program)
        arrays = [cupy().empty(*view.type) for view in self._results]
        for _ in range(2):  # The second run is a CUDA graph, where those are on.
            for array in arrays:  # Or a path that writes nothing could pass with what the other left there.
                array.fill(np.nan if array.dtype.kind == "f" else 99)
            program.run(arrays.copy())
        return [array.get() for array in arrays]


class FastPath:
    def __init__(
        self, name: str, build: Callable[[Case, bool], None], requires: Callable[[], object], tolerance: float
    ) -> None:
        self.name, self._build, self._requires, self._tolerance = name, build, requires, tolerance
        self._verdicts: dict[object, Verdict] = {}

    def is_on(self) -> bool:
        """Whether to use it on the current GPU. The first time ever, this tries it and waits for that."""
        if self.name in _disabled():
            return False
        if (verdict := self._verdicts.get(gpu := current_gpu())) is None:
            verdict = self._decide(again=False)
            if verdict.state == "off":
                warnings.warn(
                    f"The fast path '{self.name}' is switched off on gpu({gpu.index}), because "
                    f"{verdict.reason}. `gluonlike check --device gpu:{gpu.index}` tries it again.",
                    stacklevel=2,
                )
        return verdict.state == "on"

    def verdict(self) -> Verdict:
        """What is known of it on the current GPU, without trying it."""
        if self.name in _disabled():
            return Verdict("disabled", "GLUONLIKE_GPU_DISABLE names it")
        if verdict := self._verdicts.get(current_gpu()):
            return verdict
        try:
            stored = Verdict(*json.loads(self._file().read_bytes()))
        except Unavailable as error:
            return Verdict("unavailable", str(error))
        except (OSError, ValueError, TypeError):
            return Verdict("untried")
        return stored if stored.state in ("on", "off") else Verdict("untried")

    def retry(self) -> Verdict:
        """Try it on the current GPU whatever is known, and remember the verdict."""
        return self._decide(again=True)

    def _decide(self, again: bool) -> Verdict:
        with _lock:
            if (verdict := self.verdict()).state in ("untried", "on", "off"):
                folder = self._file().parent
                with contextlib.suppress(OSError):
                    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
                with locked([folder]):  # Or a trial in another process would look like one that crashed.
                    if again or (verdict := self.verdict()).state == "untried":
                        verdict = self._try()
            if verdict.state != "disabled":
                self._verdicts[current_gpu()] = verdict
            return verdict

    def _try(self) -> Verdict:
        expected = self._compute(fast=False)
        self._store(_UNFINISHED)
        lasting = None
        try:
            verdict = lasting = self._compare(self._compute(fast=True), expected)
        except MemoryError:  # That says nothing about the path.
            raise
        except Exception as error:
            first_line = str(error).strip().partition("\n")[0].rstrip(".")
            verdict = Verdict("off", f"it failed with {type(error).__name__}: {first_line}")
            lasting = None if _is_short_of_memory() else verdict
        finally:
            self._store(lasting or Verdict("untried"))
        return verdict

    def _store(self, verdict: Verdict) -> None:
        with contextlib.suppress(OSError), atomic_write(self._file(), alone=True) as file:
            file.write(json.dumps(verdict).encode())

    def _compare(self, actual: list[Array], expected: list[Array]) -> Verdict:
        for ours, plain in zip(actual, expected, strict=True):
            error_size = relative_error(ours, plain)
            if not error_size <= (5e-3 if plain.dtype == FLOAT16 else self._tolerance):
                reason = f"it differs from the plain path by {error_size:.2g} of the largest value"
                return Verdict("off", reason)
        return Verdict("on")

    def _compute(self, fast: bool) -> list[Array]:
        with without_tf32():
            self._build(case := Case(), fast)
        return case.compute()

    def _file(self) -> Path:
        """A new GPU, driver, library or gluonlike gets a new trial."""
        setting = repr((self.name, describe_gpu(), self._requires(), _source_digest()))
        return cache_folder() / "verdicts" / hashlib.sha256(setting.encode()).hexdigest()[:32] / "verdict"


def fast_path(
    name: str, requires: Callable[[], object] = tuple, tolerance: float = 2e-5
) -> Callable[[Callable[[Case, bool], None]], FastPath]:
    """Make a fast path of `build(case, fast)`, which adds a small case by one path or the other.

    `requires` raises `Unavailable`, or returns the versions that a verdict depends on. `tolerance` is a
    share of the largest value. Results in float16 get a wider one.
    """

    def register(build: Callable[[Case, bool], None]) -> FastPath:
        FAST_PATHS[name] = FastPath(name, build, requires, tolerance)
        return FAST_PATHS[name]

    return register


def relative_error(actual: Array, expected: Array) -> float:
    """The largest difference, as a share of the largest expected value."""
    actual, expected = actual.astype(np.float64), expected.astype(np.float64)
    return float(np.abs(actual - expected).max() / (np.abs(expected).max() or 1))


def _is_short_of_memory() -> bool:
    """Libraries and graphs allocate outside CuPy's pool, and report a full GPU as all sorts of errors."""
    try:
        return bool(cupy().cuda.Device().mem_info[0] < _AMPLE_BYTES)
    except RuntimeError:  # After a fault such as an illegal access, every call fails.
        return False


def _disabled() -> list[str]:
    names = os.environ.get("GLUONLIKE_GPU_DISABLE", "").replace(",", " ").split()
    if unknown := [name for name in names if name not in FAST_PATHS]:
        raise ArgumentError(
            f"GLUONLIKE_GPU_DISABLE names {unknown[0]!r}, but the fast paths are {', '.join(FAST_PATHS)}."
        )
    return names


@functools.cache
def _source_digest() -> str:
    files = sorted(Path(__file__).parent.rglob("*.py"))
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()
