"""Normalization layers: `gamma * (x - mean) / sqrt(variance + epsilon) + beta`."""

from typing import Any

from gluonlike import distributed
from gluonlike.core.context import num_gpus
from gluonlike.core.types import FLOAT32, DType, as_dtype, is_half
from gluonlike.errors import ArgumentError
from gluonlike.nn.changes import Options
from gluonlike.nn.hybrid_block import HybridBlock
from gluonlike.nn.initializer import InitializerLike
from gluonlike.nn.layers.base import positive
from gluonlike.nn.parameter import Parameter
from gluonlike.ops.nn import rms_norm


class _Normalization(HybridBlock):
    """Has the vectors `gamma` and `beta`, learned if `scale` and `center` are set."""

    gamma: Parameter
    _kwargs: dict[str, Any]

    def _vector(
        self, name: str, size: int, init: InitializerLike, learned: bool, **options: Any
    ) -> Parameter:
        grad_req = "write" if learned else "null"
        return self.params.get(
            name, grad_req=grad_req, shape=size, init=init, allow_deferred_init=True, **options
        )

    def _shown(self) -> dict[str, Any]:
        return self._kwargs | {"in_channels": self.gamma.shape[0] or None}

    def __repr__(self) -> str:
        options = ", ".join(f"{name}={value!r}" for name, value in self._shown().items())
        return f"{type(self).__name__}({options})"


class BatchNorm(_Normalization):
    """`gamma * (x - mean) / sqrt(variance + epsilon) + beta`, for each channel along `axis`.

    The statistics are taken over all other axes. The shape stays the same, and parameters are (in_channels,).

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
        self._kwargs = Options(
            axis=axis,
            eps=epsilon,
            momentum=momentum,
            fix_gamma=not scale,
            use_global_stats=use_global_stats,
        )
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


class BatchNormReLU(BatchNorm):
    """`relu(BatchNorm(x))`, with the options and parameters of `BatchNorm`. The shape stays the same."""

    def hybrid_forward(
        self, F: Any, x: Any, gamma: Any, beta: Any, running_mean: Any, running_var: Any
    ) -> Any:
        return F.contrib.BatchNormWithReLU(
            x, gamma, beta, running_mean, running_var, name="fwd", **self._kwargs
        )


class SyncBatchNorm(BatchNorm):
    """`BatchNorm` along axis 1, with the statistics of the batches of all ranks of a job together.

    `num_devices` is by default the number of ranks, or without a job that of the GPUs. It predicts with any
    number. Statistics are not pooled within a process, so training takes a rank for each device.
    """

    def __init__(
        self,
        in_channels: int = 0,
        num_devices: int | None = None,
        momentum: float = 0.9,
        epsilon: float = 1e-5,
        center: bool = True,
        scale: bool = True,
        use_global_stats: bool = False,
        beta_initializer: InitializerLike = "zeros",
        gamma_initializer: InitializerLike = "ones",
        running_mean_initializer: InitializerLike = "zeros",
        running_variance_initializer: InitializerLike = "ones",
        **kwargs: Any,
    ) -> None:
        super().__init__(
            1,
            momentum,
            epsilon,
            center,
            scale,
            use_global_stats,
            beta_initializer,
            gamma_initializer,
            running_mean_initializer,
            running_variance_initializer,
            in_channels,
            **kwargs,
        )
        del self._kwargs["axis"]
        present = ranks if (ranks := distributed.size()) > 1 else max(num_gpus(), 1)
        devices = present if num_devices is None else positive(self, "num_devices", num_devices)
        self._kwargs |= {"ndev": devices, "key": self.prefix}

    def hybrid_forward(
        self, F: Any, x: Any, gamma: Any, beta: Any, running_mean: Any, running_var: Any
    ) -> Any:
        return F.contrib.SyncBatchNorm(x, gamma, beta, running_mean, running_var, name="fwd", **self._kwargs)


class LayerNorm(_Normalization):
    """`gamma * (x - mean) / sqrt(variance + epsilon) + beta`, with the statistics taken along `axis` alone.

    The shape stays the same, and the parameters are (in_channels,). An `in_channels` of 0 is inferred.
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
        prefix: str | None = None,
        params: Any = None,
    ) -> None:
        super().__init__(prefix, params)
        self._kwargs = Options(eps=epsilon, axis=axis, center=center, scale=scale)
        self._axis, self._epsilon = axis, epsilon
        self.gamma = self._vector("gamma", in_channels, gamma_initializer, scale)
        self.beta = self._vector("beta", in_channels, beta_initializer, center)

    def hybrid_forward(self, F: Any, x: Any, gamma: Any, beta: Any) -> Any:
        return F.LayerNorm(x, gamma, beta, axis=self._axis, eps=self._epsilon)


class RMSNorm(_Normalization):
    """`gamma * x / sqrt(mean(x ** 2) + epsilon)`, along the last axis (Zhang and Sennrich, 2019).

    The shape stays the same. `gamma` is (in_channels,), and is learned if `scale` is set. An `in_channels` of
    0 is inferred.
    """

    def __init__(
        self,
        epsilon: float = 1e-6,
        scale: bool = True,
        gamma_initializer: InitializerLike = "ones",
        in_channels: int = 0,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if not epsilon >= 0:
            raise ArgumentError(f"{self._title()} expects an epsilon of zero or more, but got {epsilon}.")
        self._kwargs = Options(eps=epsilon, scale=scale)
        self.gamma = self._vector("gamma", in_channels, gamma_initializer, scale)

    def hybrid_forward(self, F: Any, x: Any, gamma: Any) -> Any:
        return rms_norm.RMSNorm(float(self._kwargs["eps"]))(x, gamma)


class InstanceNorm(_Normalization):
    """`gamma * (x - mean) / sqrt(variance + epsilon) + beta`, for each channel of each sample.

    `x` is (batch, channels, *space), or has its channels on another `axis`, and keeps its shape. `gamma` and
    `beta` are (in_channels,); `gamma` is learned only with `scale`. An `in_channels` of 0 is inferred.
    """

    def __init__(
        self,
        axis: int = 1,
        epsilon: float = 1e-5,
        center: bool = True,
        scale: bool = False,
        beta_initializer: InitializerLike = "zeros",
        gamma_initializer: InitializerLike = "ones",
        in_channels: int = 0,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self._kwargs = Options(eps=epsilon, axis=axis, center=center, scale=scale)
        self._axis, self._epsilon = axis, epsilon
        self.gamma = self._vector("gamma", in_channels, gamma_initializer, scale)
        self.beta = self._vector("beta", in_channels, beta_initializer, center)

    def hybrid_forward(self, F: Any, x: Any, gamma: Any, beta: Any) -> Any:
        if self._axis == 1:
            return F.InstanceNorm(x, gamma, beta, name="fwd", eps=self._epsilon)
        y = F.InstanceNorm(F.swapaxes(x, 1, self._axis), gamma, beta, name="fwd", eps=self._epsilon)
        return F.swapaxes(y, 1, self._axis)

    def _shown(self) -> dict[str, Any]:
        return self._kwargs | {"in_channels": self.gamma.shape[0]}


class GroupNorm(_Normalization):
    """`gamma * (x - mean) / sqrt(variance + epsilon) + beta`, for each group of channels of each sample.

    `x` is (batch, channels, *space) and keeps its shape. `gamma` and `beta` are (num_groups,): one number
    per group, not per channel.
    """

    def __init__(
        self,
        num_groups: int = 1,
        epsilon: float = 1e-5,
        center: bool = True,
        scale: bool = True,
        beta_initializer: InitializerLike = "zeros",
        gamma_initializer: InitializerLike = "ones",
        prefix: str | None = None,
        params: Any = None,
    ) -> None:
        super().__init__(prefix, params)
        self._num_groups, self._epsilon = positive(self, "num_groups", num_groups), epsilon
        self._kwargs = Options(eps=epsilon, num_groups=num_groups, center=center, scale=scale)
        self.gamma = self._vector("gamma", num_groups, gamma_initializer, scale)
        self.beta = self._vector("beta", num_groups, beta_initializer, center)

    def hybrid_forward(self, F: Any, x: Any, gamma: Any, beta: Any) -> Any:
        return F.GroupNorm(x, gamma, beta, num_groups=self._num_groups, eps=self._epsilon)

    def _shown(self) -> dict[str, Any]:
        return self._kwargs


def statistics_dtype(dtype: Any) -> DType:
    """The element type of batch normalization's parameters. 16 bits are too coarse for running averages."""
    return FLOAT32 if is_half(as_dtype(dtype)) else as_dtype(dtype)
