"""What users call: `nd`, `sym`, `autograd` and `random`."""

import gluonlike.kernels  # noqa: F401  Registers the kernels.
