"""The exceptions gluonlike raises. All derive from `MXNetError`, which old scripts catch."""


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


class AutogradError(MXNetError):
    """A gradient was asked for that the recording cannot give."""


class AnomalyError(MXNetError, FloatingPointError):
    """An operator gave a NaN under `autograd.detect_anomaly`."""


class TraceError(MXNetError):
    """Code did something with a symbol that needs a real array."""


class FormatError(MXNetError, ValueError):
    """A file is not what it should be. The message names the file."""


class DownloadError(MXNetError, OSError):
    """A file could not be fetched, or did not arrive intact."""
