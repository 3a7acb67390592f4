"""The exceptions gluonlike raises. All derive from `MXNetError`, which old scripts catch."""

import multiprocessing


class MXNetError(RuntimeError):
    """Base of every error that gluonlike raises on purpose."""


class ShapeError(MXNetError, ValueError):
    """An array's shape does not fit the operation."""


class DTypeError(MXNetError, TypeError):
    """An array's element type does not fit the operation."""


class ArgumentError(MXNetError, ValueError):
    """An option is missing, unknown or out of range."""


class DeviceError(MXNetError):
    """A device is unavailable, or arrays that must meet are on different ones."""


class LibraryError(DeviceError):
    """cuBLAS or cuDNN refused a call."""


class AutogradError(MXNetError):
    """A gradient was asked for that the recording cannot give."""


class AnomalyError(MXNetError, FloatingPointError):
    """An operator gave a NaN under `autograd.detect_anomaly`."""


class TraceError(MXNetError):
    """Code did something with a symbol that needs a real array."""


class ExportError(MXNetError):
    """A model cannot be written in another format."""


class FormatError(MXNetError, ValueError):
    """A file is not what it should be. The message names the file."""


class DownloadError(MXNetError, OSError):
    """A file could not be fetched, or did not arrive intact."""


class UninitializedError(MXNetError, ValueError):
    """A parameter was used before it had values. Around `reset_ctx`, programs catch it as a ValueError."""


class DeferredInitializationError(UninitializedError):
    """A parameter has no values because its shape is still unknown."""


class CheckpointError(FormatError, AssertionError):
    """Saved parameters do not fit a model. Programs written for MXNet catch it as an AssertionError."""


class DistributedError(MXNetError):
    """The ranks cannot be joined, or do not do the same thing."""


class WorkerError(MXNetError):
    """A DataLoader's worker died, or could not hand over its result."""


class WorkerTimeout(WorkerError, TimeoutError, multiprocessing.TimeoutError):
    """A batch took too long. MXNet's programs catch this as `multiprocessing.TimeoutError`."""


class DivergenceError(MXNetError):
    """The perplexity, the gradients or the weights are no longer finite."""
