"""Collectives on a GPU's memory, through CuPy's binding of NCCL. They are queued, and not waited for."""

import contextlib
import importlib
from collections.abc import Iterator, Sequence
from typing import Any

from gluonlike.core.context import array_namespace, gpu
from gluonlike.core.devices import activated
from gluonlike.core.types import Array
from gluonlike.distributed.mpi import MpiEngine
from gluonlike.errors import DistributedError, DTypeError


class NcclEngine:
    """Connects one GPU of each rank. MPI carries only the identifier by which they find each other."""

    def __init__(self, mpi: MpiEngine, device_id: int) -> None:
        self._ctx = gpu(device_id)
        self._nccl = nccl = _load_nccl()
        identifier = mpi.gather(nccl.get_unique_id() if mpi.rank == 0 else None)[0]
        try:
            with self.activated():
                self._communicator = nccl.NcclCommunicator(mpi.size, identifier, mpi.rank)
        except nccl.NcclError as error:
            raise DistributedError(
                f"NCCL cannot connect {self._ctx} of rank {mpi.rank} ({error}). Each rank needs a GPU of its "
                "own, such as gpu(distributed.local_rank()). NCCL_DEBUG=WARN shows more."
            ) from error

    @contextlib.contextmanager
    def activated(self) -> Iterator[Any]:
        with activated(self._ctx):
            yield array_namespace(self._ctx)

    def sum(self, arrays: Sequence[Array]) -> None:
        codes = [self._type_code(array) for array in arrays]
        with self._bucket() as stream:
            for array, code in zip(arrays, codes, strict=True):
                if array.size:
                    address = array.data.ptr
                    self._communicator.allReduce(
                        address, address, array.size, code, self._nccl.NCCL_SUM, stream
                    )

    def broadcast(self, arrays: Sequence[Array], root: int) -> None:
        with self._bucket() as stream:
            for array in arrays:
                if array.size:
                    address = array.data.ptr
                    self._communicator.broadcast(
                        address, address, array.nbytes, self._nccl.NCCL_UINT8, root, stream
                    )

    @contextlib.contextmanager
    def _bucket(self) -> Iterator[int]:
        """Gives the stream for calls that NCCL is to launch as one."""
        with self.activated() as cupy:
            self._nccl.groupStart()
            try:
                yield cupy.cuda.get_current_stream().ptr
            finally:
                self._nccl.groupEnd()

    def _type_code(self, array: Array) -> int:
        code: int | None = getattr(self._nccl, f"NCCL_{array.dtype.name.upper()}", None)
        if code is None:
            raise DTypeError(f"NCCL cannot sum {array.dtype} arrays. Convert them with astype().")
        return code


def _load_nccl() -> Any:
    nccl = importlib.import_module("cupy.cuda.nccl")
    if not nccl.available:
        raise DistributedError(
            "Arrays on GPUs travel between ranks through NCCL, which is not installed. Run `pip install "
            "nvidia-nccl-cu13`, or nvidia-nccl-cu12 for CUDA 12."
        )
    return nccl
