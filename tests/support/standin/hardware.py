"""The imaginary hardware: two GPUs, their memory, and counts of what would be slow on real ones."""

import bisect
import heapq
import itertools
import operator
import threading
from collections import defaultdict

import numpy as np

DEVICE_COUNT = 2
_GRANULE = 512

_serials = itertools.count()
_start_of = operator.attrgetter("start")
_blocks, _blocks_lock = [], threading.RLock()


class Misuse(BaseException):
    """What would corrupt memory or results on a GPU. No fallback may swallow it, so it is no `Exception`."""


class CUDARuntimeError(RuntimeError):
    pass


class OutOfMemoryError(MemoryError):
    pass


class _Thread(threading.local):
    def __init__(self):
        self.device_id = 0
        self.previous = []
        self.streams = []
        self.capture = None


class Machine:
    def __init__(self):
        self.thread = _Thread()
        self.captures = [0] * DEVICE_COUNT
        self.reset()

    def reset(self):
        self.has_driver = True
        self.memory_limit = 1 << 32
        self.attributes = {
            "CooperativeLaunch": 1,
            "MaxRegistersPerBlock": 65536,
            "MaxSharedMemoryPerBlockOptin": 101376,
            "MultiProcessorCount": 8,
        }
        self.used = [0] * DEVICE_COUNT
        self.pinned, self.emptied_caches = [], []
        self.synchronisations = self.uploads = self.downloads = self.peer_copies = 0
        self.launches = 0
        """All that Python queues: kernels, library calls, graphs and uploads."""
        self.library_calls = []
        self.finds_races = True
        with _blocks_lock:
            self.free_blocks = defaultdict(list)
            _blocks[:] = [block for block in _blocks if block.in_use is not None]


machine = Machine()


class _Block:
    def __init__(self, size):
        storage = np.empty(size + _GRANULE, np.uint8)
        self.memory = memoryview(storage[-storage.ctypes.data % _GRANULE :][:size])
        self.start, self.device_id = storage.ctypes.data + -storage.ctypes.data % _GRANULE, getDevice()
        self.serial, self.in_use = next(_serials), None
        """How many bytes were asked for, unless it is free."""
        with _blocks_lock:
            bisect.insort(_blocks, self, key=_start_of)


class Allocation:
    """Memory on the current device, held for as long as an array refers to it.

    As in CuPy's pool, freed blocks serve later requests, in a fixed order. Here none is split or merged.
    """

    _block = None

    def __init__(self, size):
        refuse_in_capture("an allocation")
        self.device_id, self.used = machine.thread.device_id, machine.used
        if self.used[self.device_id] + size > machine.memory_limit:
            raise OutOfMemoryError(
                f"Out of memory allocating {size:,} bytes (allocated so far: {self.used[self.device_id]:,})."
            )
        rounded = -(-max(size, 1) // _GRANULE) * _GRANULE
        self._free = machine.free_blocks[self.device_id, rounded]
        try:
            _, self._block = heapq.heappop(self._free)
        except IndexError:
            self._block = _Block(rounded)
        self._block.in_use = size
        self.used[self.device_id] += size
        self.bytes = np.frombuffer(self._block.memory, np.uint8, size)

    def __del__(self, push=heapq.heappush):  # At exit, the module may be gone first.
        if self._block:
            self.used[self.device_id] -= self._block.in_use
            self._block.in_use = None
            push(self._free, (self._block.serial, self._block))


def memory_at(pointer, size):
    """The bytes behind a raw pointer, which must lie in one live allocation of the current device."""
    with _blocks_lock:
        block = _blocks[bisect.bisect_right(_blocks, pointer, key=_start_of) - 1]
    offset = pointer - block.start
    if block.in_use is None or not 0 <= offset <= block.in_use - size or block.device_id != getDevice():
        raise Misuse(f"No array of device {getDevice()} holds the {size} bytes at {pointer:#x}.")
    return np.frombuffer(block.memory, np.uint8, block.in_use)[offset : offset + size]


def refuse_in_capture(what):
    if machine.thread.capture is not None:
        raise Misuse(f"A CUDA graph cannot hold {what}.")


def wait():
    refuse_in_capture("a wait")
    machine.synchronisations += 1


def count_launch():
    """One of CuPy's own kernels, or a transfer to the device."""
    refuse_in_capture("an operation of CuPy's, which may allocate")
    machine.launches += 1


def getDeviceCount():
    if not machine.has_driver:
        raise CUDARuntimeError("cudaErrorInsufficientDriver")
    return DEVICE_COUNT


def getDeviceProperties(device):
    return {"name": b"Stand-in"}


def driverGetVersion():
    return 13000


def getDevice():
    return machine.thread.device_id


def setDevice(device):
    if not 0 <= device < getDeviceCount():
        raise CUDARuntimeError("cudaErrorInvalidDevice")
    machine.thread.device_id = device


class Device:
    def __init__(self, device=None):
        self.id = getDevice() if device is None else device

    def __enter__(self):
        previous = getDevice()
        setDevice(self.id)
        machine.thread.previous.append(previous)
        return self

    def __exit__(self, *exception):
        setDevice(machine.thread.previous.pop())

    def __eq__(self, other):
        return self.id == other.id

    def synchronize(self):
        if machine.captures[self.id]:
            raise Misuse("A whole device cannot be waited for while any thread records a graph on it.")
        wait()

    @property
    def attributes(self):
        return machine.attributes

    @property
    def compute_capability(self):
        return ("90", "120")[self.id]  # CuPy joins the major and the minor version in a string.

    @property
    def mem_info(self):
        return machine.memory_limit - machine.used[self.id], machine.memory_limit


class MemoryPool:
    def free_all_blocks(self, stream=None):
        machine.emptied_caches.append(getDevice())


def is_memory_pinned(data):
    return any(0 <= data - array.ctypes.data < array.nbytes for array in machine.pinned)
