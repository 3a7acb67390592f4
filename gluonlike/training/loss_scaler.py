"""Dynamic loss scaling, which keeps small gradients from underflowing in float16."""

from collections.abc import Sequence
from dataclasses import dataclass

from gluonlike import nd
from gluonlike.nd import NDArray

_LARGEST_SCALE = 2.0**24
_STEPS_TO_DOUBLE = 2000


@dataclass
class LossScaler:
    """Halves `loss_scale` at each overflow, and doubles it after a long run without one."""

    loss_scale: float = 2.0**16
    in_gradients: float = 1.0
    """The factor that the present gradients carry."""
    finite_steps: int = 0

    def accept(self, gradients: Sequence[NDArray]) -> bool:
        """Whether a step may use these gradients. Either way, they count as used."""
        verdicts = [nd.multi_all_finite(gradient) for gradient in gradients]
        is_finite = all(verdict.asscalar() for verdict in verdicts)
        self.in_gradients, self.finite_steps = 1.0, self.finite_steps + 1 if is_finite else 0
        if not is_finite:
            self.loss_scale /= 2
        elif self.finite_steps == _STEPS_TO_DOUBLE:
            self.loss_scale, self.finite_steps = min(2 * self.loss_scale, _LARGEST_SCALE), 0
        return is_finite
