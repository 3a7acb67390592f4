"""The error of a job."""

from gluonlike.core.errors import MXNetError


class DistributedError(MXNetError):
    """The ranks cannot be joined, or do not do the same thing."""
