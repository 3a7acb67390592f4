"""Replaying a program's launches as CUDA graphs.

A graph is the same launches on the same addresses, so the addresses of a run's arrays are its key. A memory
pool gives a steady loop the same few again and again. Nothing is copied, a graph owns no memory, and calls
that overlap have other addresses, and so other graphs.
"""

import itertools
import warnings
from collections import Counter, OrderedDict
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from gluonlike.core.cupy_loader import capture_lock
from gluonlike.core.types import Array, DType
from gluonlike.kernels.cuda.device import cupy, per_gpu, queue_lock
from gluonlike.kernels.cuda.launches import CupyCall, Launcher, Record
from gluonlike.support.locks import ForkSafeLock

FEWEST_LAUNCHES = 3
"""Fewer are not worth a graph."""
_MOST_KEYS = 64
_REVIEW_PERIOD = 4 * _MOST_KEYS
"""A key misses twice before it hits, so any cycle that fits the cache hits in half of this many runs."""

runs = Counter[str]()
"""How many runs of programs were a "hit" on graphs that existed, and how many a "miss"."""

Key = tuple[int, ...]


class Place(NamedTuple):
    position: int
    """Among the launcher's arguments."""
    slot: int
    offset: int
    """In bytes."""
    dtype: DType


class Step(NamedTuple):
    record: Record
    launcher: Launcher
    arguments: list[Any]
    """With gaps for the arrays."""
    places: list[Place]


class Steps(NamedTuple):
    """Launches that Python makes one by one."""

    steps: Sequence[Step]

    def run(self, arrays: Sequence[Array]) -> None:
        flat: dict[tuple[int, DType], Array] = {}
        for _, launcher, arguments, places in self.steps:
            arguments = arguments.copy()
            for position, slot, _, dtype in places:
                if (slot, dtype) not in flat:
                    flat[slot, dtype] = arrays[slot].reshape(-1).view(dtype)
                arguments[position] = flat[slot, dtype]
            launcher(*arguments)


class Graph:
    """Launches that were recorded, and not yet run."""

    def __init__(self, steps: Steps, arrays: Sequence[Array]) -> None:
        self._lock = queue_lock()
        with capture_lock, _recording_stream() as stream:
            stream.begin_capture()
            try:
                steps.run(arrays)
            finally:
                self._graph = stream.end_capture()

    def run(self, arrays: Sequence[Array]) -> None:
        with self._lock:
            self._graph.launch()


@per_gpu
def _recording_stream() -> Any:
    """The default stream cannot record. Graphs are launched on it all the same, in order with other work."""
    return cupy().cuda.Stream(non_blocking=True)


def _warn(error: Exception) -> None:
    warnings.warn(f"A program runs without CUDA graphs, because recording one failed: {error}", stacklevel=2)


class Replayer:
    """Launches step by step on new addresses, and records when they come again."""

    def __init__(self, steps: Sequence[Step], on_failure: Callable[[Exception], None] = _warn) -> None:
        self._steps, self._on_failure, self._lock = steps, on_failure, ForkSafeLock()
        self._one_by_one: list[Steps | Graph] = [Steps(steps)]
        recordable = (step for step in steps if not isinstance(step.record, CupyCall))
        self._slots = sorted({place.slot for step in recordable for place in step.places})
        """Those in the key. A launch on any other stays between the graphs."""
        self._known: OrderedDict[Key, list[Steps | Graph] | None] = OrderedDict()
        self._runs = 0
        self._missed: list[Key] = []

    def run(self, arrays: Sequence[Array]) -> None:
        with self._lock:
            parts = self._parts_for(arrays)
        for part in parts:
            part.run(arrays)

    def _parts_for(self, arrays: Sequence[Array]) -> list[Steps | Graph]:
        if self._runs == _REVIEW_PERIOD:
            self._review()
        if not self._slots:
            runs["miss"] += 1
            return self._one_by_one
        self._runs += 1
        key = tuple([arrays[slot].data.ptr for slot in self._slots])
        is_new = key not in self._known
        parts = self._known.setdefault(key, None)
        self._known.move_to_end(key)
        runs["hit" if parts else "miss"] += 1
        if parts:
            return parts
        self._missed.append(key)
        if len(self._known) > _MOST_KEYS:
            self._known.popitem(last=False)
        if is_new:
            return self._one_by_one
        try:
            parts = self._known[key] = self._record(dict(zip(self._slots, key, strict=True)), arrays)
        except RuntimeError as error:  # Recording runs nothing, so no work is lost or done twice.
            self._slots, self._missed = [], []
            self._on_failure(error)
        return parts or self._one_by_one

    def _record(self, addresses: dict[int, int], arrays: Sequence[Array]) -> list[Steps | Graph]:
        def fits_graph(step: Step) -> bool:
            return all(place.slot in addresses for place in step.places) and step.record.fits_graph(
                [addresses[place.slot] + place.offset for place in step.places]
            )

        groups = ((fits, list(steps)) for fits, steps in itertools.groupby(self._steps, fits_graph))
        return [
            Graph(Steps(steps), arrays) if fits and len(steps) >= FEWEST_LAUNCHES else Steps(steps)
            for fits, steps in groups
        ]

    def _review(self) -> None:
        """If most runs missed, leave out of the key the arrays that keep moving, such as slices of data."""
        if 2 * len(self._missed) > self._runs:
            counts = [len(set(addresses)) for addresses in zip(*self._missed, strict=True)]
            most = max(counts)
            self._slots = [slot for slot, count in zip(self._slots, counts, strict=True) if 2 * count <= most]
            self._known.clear()
        self._runs, self._missed = 0, []
