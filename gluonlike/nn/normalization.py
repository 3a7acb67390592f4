"""Layers that compute `gamma * (x - mean) / sqrt(variance + epsilon) + beta`."""

from typing import Any

from gluonlike.core.types import FLOAT16, FLOAT32, DType, as_dtype
from gluonlike.nn.hybrid_block import HybridBlock
from gluonlike.nn.initializer import InitializerLike
from gluonlike.nn.parameter import Parameter


class _Normalization(HybridBlock):
    """Has one `gamma` and one `beta` per channel, learned if `scale` and `center` are set."""

    gamma: Parameter
    _kwargs: dict[str, Any]

    def _vector(
        self, name: str, size: int, init: InitializerLike, learned: bool, **options: Any
    ) -> Parameter:
        grad_req = "write" if learned else "null"
        return self.params.get(
            name, grad_req=grad_req, shape=size, init=init, allow_deferred_init=True, **options
        )

    def __repr__(self) -> str:
        options = ", ".join(f"{name}={value!r}" for name, value in self._kwargs.items())
        return f"{type(self).__name__}({options}, in_channels={self.gamma.shape[0] or None})"


class BatchNorm(_Normalization):
    """Normalizes each channel along `axis` over all other axes. The shape stays the same.

    Training uses the batch's statistics and, while recording, moves the running ones towards them:
    `running = momentum * running + (1 - momentum) * batch`. Prediction and `use_global_stats` use the
    running ones. An `in_channels` of 0 is inferred at the first call.
    """

    def __init__(
        self,
        axis: int = 1,
        momentum: float = 0.9,
        epsilon: float = 1e-5,
        center: bool = True,
        scale: bool = True,
        use_global_stats: bool = False,
        beta_initializer: InitializerLike = "zeros",
        gamma_initializer: InitializerLike = "ones",
        running_mean_initializer: InitializerLike = "zeros",
        running_variance_initializer: InitializerLike = "ones",
        in_channels: int = 0,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self._kwargs = {
            "axis": axis,
            "eps": epsilon,
            "momentum": momentum,
            "fix_gamma": not scale,
            "use_global_stats": use_global_stats,
        }
        self.in_channels = in_channels

        def vector(name: str, init: InitializerLike, learned: bool) -> Parameter:
            return self._vector(name, in_channels, init, learned, differentiable=learned)

        self.gamma = vector("gamma", gamma_initializer, scale)
        self.beta = vector("beta", beta_initializer, center)
        self.running_mean = vector("running_mean", running_mean_initializer, learned=False)
        self.running_var = vector("running_var", running_variance_initializer, learned=False)

    def cast(self, dtype: Any) -> None:
        super().cast(statistics_dtype(dtype))

    def hybrid_forward(
        self, F: Any, x: Any, gamma: Any, beta: Any, running_mean: Any, running_var: Any
    ) -> Any:
        return F.BatchNorm(x, gamma, beta, running_mean, running_var, name="fwd", **self._kwargs)


class LayerNorm(_Normalization):
    """Normalizes along `axis`, separately at each position of the other axes. The shape stays the same.

    An `in_channels` of 0 is inferred at the first call.
    """

    def __init__(
        self,
        axis: int = -1,
        epsilon: float = 1e-5,
        center: bool = True,
        scale: bool = True,
        beta_initializer: InitializerLike = "zeros",
        gamma_initializer: InitializerLike = "ones",
        in_channels: int = 0,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self._kwargs = {"eps": epsilon, "axis": axis, "center": center, "scale": scale}
        self._axis, self._epsilon = axis, epsilon
        self.gamma = self._vector("gamma", in_channels, gamma_initializer, scale)
        self.beta = self._vector("beta", in_channels, beta_initializer, center)

    def hybrid_forward(self, F: Any, x: Any, gamma: Any, beta: Any) -> Any:
        return F.LayerNorm(x, gamma, beta, axis=self._axis, eps=self._epsilon)


def statistics_dtype(dtype: Any) -> DType:
    """The element type of batch normalization's parameters. float16 is too coarse for running averages."""
    return FLOAT32 if as_dtype(dtype) == FLOAT16 else as_dtype(dtype)
