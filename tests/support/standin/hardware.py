"""The imaginary hardware: two GPUs, their memory, and counts of what would be slow on real ones."""

import threading

DEVICE_COUNT = 2


class CUDARuntimeError(RuntimeError):
    pass


class OutOfMemoryError(MemoryError):
    pass


class _Thread(threading.local):
    def __init__(self):
        self.device_id = 0
        self.previous = []


class Machine:
    def __init__(self):
        self.thread = _Thread()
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


machine = Machine()


class Allocation:
    """Memory on the current device, held for as long as an array refers to it."""

    size = 0

    def __init__(self, size):
        self.device_id, self.used = machine.thread.device_id, machine.used
        if self.used[self.device_id] + size > machine.memory_limit:
            raise OutOfMemoryError(
                f"Out of memory allocating {size:,} bytes (allocated so far: {self.used[self.device_id]:,})."
            )
        self.size = size
        self.used[self.device_id] += size

    def __del__(self):
        self.used[self.device_id] -= self.size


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
        machine.synchronisations += 1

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
