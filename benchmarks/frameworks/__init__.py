"""A module for each framework, imported only inside that framework's own process.

Each has a function `build(model)` that returns the model's `Step`.
"""

from collections.abc import Callable

import numpy as np

# Does the work once, waits for all of it, and returns the loss or, in inference, the output.
Step = Callable[[], np.ndarray]
