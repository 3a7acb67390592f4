"""A module for each framework, imported only inside that framework's own process.

Each has a function `build(model)` that returns the model's `Step`.
"""

import os
from collections.abc import Callable

import numpy as np

PRECISION = os.environ.get("BENCHMARK_PRECISION", "float32")

# Does the work once, waits for all of it, and returns the loss or, in inference, the output.
Step = Callable[[], np.ndarray]
