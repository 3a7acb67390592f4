"""Every exception that gluonlike defines. All derive from `MXNetError`."""

from gluonlike.core.errors import (
    AnomalyError,
    ArgumentError,
    AutogradError,
    DeviceError,
    DownloadError,
    DTypeError,
    FormatError,
    MXNetError,
    ShapeError,
    TraceError,
)
from gluonlike.data.workers import WorkerError, WorkerTimeout
from gluonlike.distributed.errors import DistributedError
from gluonlike.model_zoo.language_model import DivergenceError
from gluonlike.nn.errors import CheckpointError, DeferredInitializationError, UninitializedError

__all__ = [
    "AnomalyError",
    "ArgumentError",
    "AutogradError",
    "CheckpointError",
    "DTypeError",
    "DeferredInitializationError",
    "DeviceError",
    "DistributedError",
    "DivergenceError",
    "DownloadError",
    "FormatError",
    "MXNetError",
    "ShapeError",
    "TraceError",
    "UninitializedError",
    "WorkerError",
    "WorkerTimeout",
]
