"""Layers that apply one function to each element."""

from typing import Any

from gluonlike.core.errors import ArgumentError
from gluonlike.nn.hybrid_block import HybridBlock


class Activation(HybridBlock):
    """Applies "relu", "sigmoid", "tanh", "softrelu" (`log(1 + exp(x))`) or "softsign" (`x / (1 + |x|)`)."""

    def __init__(self, activation: str, **kwargs: Any) -> None:
        self._act_type = activation
        super().__init__(**kwargs)

    def _alias(self) -> str:
        return self._act_type

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return F.Activation(x, act_type=self._act_type, name="fwd")

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._act_type})"


class LeakyReLU(HybridBlock):
    """`x` where it is positive, and `alpha * x` elsewhere."""

    def __init__(self, alpha: float, **kwargs: Any) -> None:
        if alpha < 0:
            raise ArgumentError(f"LeakyReLU expects a slope of at least 0, but got {alpha}.")
        super().__init__(**kwargs)
        self._alpha = alpha

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return F.LeakyReLU(x, act_type="leaky", slope=self._alpha, name="fwd")

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._alpha})"


def optional_activation(name: str | None) -> Activation | None:
    """The activation at the end of a layer. Call it inside that layer's name scope."""
    return None if name is None else Activation(name, prefix=f"{name}_")
