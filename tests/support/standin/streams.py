"""Streams and CUDA graphs. Work on the default stream runs at once, and work on another is only recorded."""

import itertools
from types import SimpleNamespace

from tests.support.standin.hardware import Misuse, getDevice, machine, refuse_in_capture

_DEFAULT = SimpleNamespace(ptr=0)
_pointers = itertools.count(0x7F00_0000_0000, 64)


def get_current_stream():
    return machine.thread.streams[-1] if machine.thread.streams else _DEFAULT


def enqueue(stream_pointer, work):
    """`work` must hold no array, so that a graph does not keep memory alive."""
    if (capture := machine.thread.capture) is not None and stream_pointer == capture.ptr:
        capture._recorded.append(work)
        return
    refuse_in_capture("work that is queued on another stream, and so runs at once")
    if stream_pointer:
        raise Misuse("Work on a stream of its own is not ordered with that on the default stream.")
    machine.launches += 1
    work()


class Stream:
    def __init__(self, null=False, non_blocking=False):
        self.ptr, self._device_id, self._is_independent = next(_pointers), getDevice(), non_blocking
        self._recorded = None

    def __enter__(self):
        machine.thread.streams.append(self)
        return self

    def __exit__(self, *exception):
        machine.thread.streams.pop()

    def begin_capture(self):
        if self._recorded is not None or self._device_id != getDevice():
            raise Misuse("The stream is recording already, or belongs to another device.")
        if not self._is_independent:
            raise Misuse("While a blocking stream records, no thread may use the default stream.")
        self._recorded, machine.thread.capture = [], self
        machine.captures[self._device_id] += 1

    def end_capture(self):
        graph = Graph(self._recorded)
        self._recorded = machine.thread.capture = None
        machine.captures[self._device_id] -= 1
        return graph


class Graph:
    """It keeps the arguments that were recorded, and fails if their memory has been freed since."""

    def __init__(self, recorded):
        self._recorded, self._device_id = recorded, getDevice()

    def launch(self, stream=None):
        if self._device_id != getDevice():
            raise Misuse("The graph was recorded on another device.")
        enqueue((stream or get_current_stream()).ptr, self._run)

    def _run(self):
        for work in self._recorded:
            work()
