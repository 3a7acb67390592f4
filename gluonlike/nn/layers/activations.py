"""Activation layers."""

from typing import Any

from gluonlike.errors import ArgumentError
from gluonlike.nn.hybrid_block import HybridBlock
from gluonlike.nn.initializer import Constant, InitializerLike

_INITIAL_SLOPE = Constant(0.25)


class Activation(HybridBlock):
    """A function of each element. The shape stays the same.

    "relu" is `max(x, 0)`, "sigmoid" `1 / (1 + exp(-x))`, "tanh" `tanh(x)`, "softrelu" `log(1 + exp(x))`, and
    "softsign" `x / (1 + |x|)`.
    """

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
    """`x` where it is positive, and `alpha * x` elsewhere. The shape stays the same."""

    def __init__(self, alpha: float, **kwargs: Any) -> None:
        if alpha < 0:
            raise ArgumentError(f"LeakyReLU expects a slope of at least 0, but got {alpha}.")
        super().__init__(**kwargs)
        self._alpha = alpha

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return F.LeakyReLU(x, act_type="leaky", slope=self._alpha, name="fwd")

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._alpha})"


class PReLU(HybridBlock):
    """`x` where it is positive, and `alpha * x` elsewhere, with a learned `alpha` of shape (in_channels,).

    That is one slope for all of `x`, or one per channel of an `x` of shape (batch, in_channels, ...).
    """

    def __init__(
        self, alpha_initializer: InitializerLike = _INITIAL_SLOPE, in_channels: int = 1, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.alpha = self.params.get("alpha", shape=in_channels, init=alpha_initializer)

    def hybrid_forward(self, F: Any, x: Any, alpha: Any) -> Any:
        return F.LeakyReLU(x, gamma=alpha, act_type="prelu", name="fwd")


class ELU(HybridBlock):
    """`x` where it is positive, and `alpha * (exp(x) - 1)` elsewhere. The shape stays the same."""

    def __init__(self, alpha: float = 1.0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._alpha = alpha

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return F.LeakyReLU(x, act_type="elu", slope=self._alpha)


class SELU(HybridBlock):
    """`1.0507 * x` where `x` is positive, and `1.7581 * (exp(x) - 1)` elsewhere. The shape stays the same."""

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return F.LeakyReLU(x, act_type="selu", name="fwd")


class GELU(HybridBlock):
    """`x * (1 + erf(x / sqrt(2))) / 2`. The shape stays the same."""

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return F.LeakyReLU(x, act_type="gelu", name="fwd")


class Swish(HybridBlock):
    """`x * sigmoid(beta * x)`. The shape stays the same."""

    def __init__(self, beta: float = 1.0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._beta = beta

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return x * F.sigmoid(self._beta * x, name="fwd")


def optional_activation(name: str | None) -> Activation | None:
    """The activation at the end of a layer. Call it inside that layer's name scope."""
    return None if name is None else Activation(name, prefix=f"{name}_")
