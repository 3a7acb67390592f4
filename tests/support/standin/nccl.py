"""`cupy.cuda.nccl`, carried by MPI. It refuses what NCCL would, and puts off grouped calls as NCCL does."""

import ctypes
import os

import numpy as np

from tests.support.standin.hardware import getDevice

available = True
NCCL_SUM = 0
NCCL_INT8, NCCL_UINT8, NCCL_INT32, NCCL_UINT32, NCCL_INT64, NCCL_UINT64 = range(6)
NCCL_FLOAT16, NCCL_FLOAT32, NCCL_FLOAT64 = range(6, 9)
_DTYPES = ["int8", "uint8", "int32", "uint32", "int64", "uint64", "float16", "float32", "float64"]

launches = []
"""The number of calls in each group."""
_groups = []


class NcclError(RuntimeError):
    pass


def get_unique_id():
    return os.urandom(128)


def groupStart():
    _groups.append([])


def groupEnd():
    calls = _groups.pop()
    launches.append(len(calls))
    for call in calls:
        call()


def _from_all(value):
    from mpi4py import MPI

    return MPI.COMM_WORLD.allgather(value)


def _memory(address, count, datatype):
    dtype = np.dtype(_DTYPES[datatype])
    return np.frombuffer((ctypes.c_char * (count * dtype.itemsize)).from_address(address), dtype)


class NcclCommunicator:
    def __init__(self, ndev, commId, rank):
        self._device = getDevice()
        identifiers, ranks, devices = zip(*_from_all((commId, rank, self._device)), strict=True)
        if len(set(identifiers)) > 1 or ranks != tuple(range(ndev)) or len(set(devices)) < ndev:
            raise NcclError("NCCL_ERROR_INVALID_USAGE: invalid usage")

    def allReduce(self, sendbuf, recvbuf, count, datatype, op, stream):
        assert op == NCCL_SUM
        self._queue(sendbuf, recvbuf, count, datatype, sum)

    def broadcast(self, sendbuff, recvbuff, count, datatype, root, stream):
        self._queue(sendbuff, recvbuff, count, datatype, lambda parts: parts[root])

    def _queue(self, source, target, count, datatype, combine):
        if getDevice() != self._device:
            raise NcclError("The communicator's device is not the current one.")

        def call():
            _memory(target, count, datatype)[:] = combine(_from_all(_memory(source, count, datatype)))

        _groups[-1].append(call) if _groups else call()
