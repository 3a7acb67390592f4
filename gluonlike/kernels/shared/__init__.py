"""Kernels that are written against `Backend`, and so serve every device. Importing this registers them."""

from gluonlike.kernels.shared import copies, elementwise, moments, pooling, sweep

__all__ = ["copies", "elementwise", "moments", "pooling", "sweep"]
