"""Deformable convolution layers, which learn an offset for each sampling position."""

import math
from typing import Any

from gluonlike.errors import ArgumentError
from gluonlike.nn.initializer import InitializerLike
from gluonlike.nn.layers.activations import optional_activation
from gluonlike.nn.layers.base import Sizes, SpatialLayer, positive, with_defaults
from gluonlike.nn.parameter import Parameter
from gluonlike.nn.parameter_dict import ParameterDict


class _Deformable(SpatialLayer):
    """Two convolutions with the same windows. The first predicts the second's sampling offsets."""

    _layouts = ("NCHW",)
    _values_per_tap: int
    _parameter_order: tuple[str, str]
    """MXNet's differs between the two layers."""
    deformable_conv_weight: Parameter
    deformable_conv_bias: Parameter | None

    def __init__(
        self,
        channels: int,
        kernel_size: Sizes = (1, 1),
        strides: Sizes = (1, 1),
        padding: Sizes = (0, 0),
        dilation: Sizes = (1, 1),
        groups: int = 1,
        num_deformable_group: int = 1,
        layout: str = "NCHW",
        use_bias: bool = True,
        in_channels: int = 0,
        activation: str | None = None,
        weight_initializer: "InitializerLike | None" = None,
        bias_initializer: "InitializerLike | None" = "zeros",
        offset_weight_initializer: "InitializerLike | None" = "zeros",
        offset_bias_initializer: "InitializerLike | None" = "zeros",
        offset_use_bias: bool = True,
        op_name: str = "DeformableConvolution",
        adj: None = None,
        prefix: str | None = None,
        params: ParameterDict | None = None,
    ) -> None:
        super().__init__(prefix, params)
        if adj is not None:
            raise ArgumentError(f"{self._title()} is not transposed, and has no use for adj={adj!r}.")
        self._channels, self._in_channels = positive(self, "channels", channels), in_channels
        self._op_name = op_name
        self._groups = positive(self, "num_deformable_group", num_deformable_group)
        kernel = self._per_axis("kernel_size", kernel_size)
        self._taps = math.prod(kernel) * self._groups
        self._windows: dict[str, Any] = {
            "kernel": kernel,
            "stride": self._per_axis("strides", strides),
            "dilate": self._per_axis("dilation", dilation),
            "pad": self._per_axis("padding", padding),
            "num_group": positive(self, "groups", groups),
            "layout": self._checked_layout(layout),
        }
        offsets = self._taps * self._values_per_tap
        convolutions = {
            "offset": (offsets, offset_weight_initializer, offset_use_bias, offset_bias_initializer),
            "deformable_conv": (channels, weight_initializer, use_bias, bias_initializer),
        }
        for part in self._parameter_order:
            filters, weight_init, has_bias, bias_init = convolutions[part]
            shape = (filters, in_channels // groups, *kernel)
            weight = self.params.get(
                f"{part}_weight", shape=shape, init=weight_init, allow_deferred_init=True
            )
            bias = self.params.get(f"{part}_bias", shape=filters, init=bias_init) if has_bias else None
            setattr(self, f"{part}_weight", weight)
            setattr(self, f"{part}_bias", bias)
        with self.name_scope():
            self.act = optional_activation(activation)

    def hybrid_forward(
        self,
        F: Any,
        x: Any,
        offset_weight: Any,
        deformable_conv_weight: Any,
        offset_bias: Any = None,
        deformable_conv_bias: Any = None,
    ) -> Any:
        filters = self._taps * self._values_per_tap
        guide = F.Convolution(
            x, offset_weight, offset_bias, num_filter=filters, no_bias=offset_bias is None, **self._windows
        )
        y = getattr(F.contrib, self._op_name)(
            x,
            *self._readings(F, guide),
            deformable_conv_weight,
            deformable_conv_bias,
            num_filter=self._channels,
            num_deformable_group=self._groups,
            no_bias=deformable_conv_bias is None,
            name="fwd",
            **self._windows,
        )
        return y if self.act is None else self.act(y)

    def _readings(self, F: Any, guide: Any) -> list[Any]:
        """The operator's inputs between the data and the weight."""
        return [guide]


class DeformableConvolution(_Deformable):
    """`activation(sum(weight[k] * x(p + k + offset[p, k]) for each tap k) + bias)` at each position `p`.

    `x` is read bilinearly, and `offset` is a convolution of `x` that starts at zero. Shapes are `Conv2D`'s.
    """

    _values_per_tap, _parameter_order = 2, ("offset", "deformable_conv")

    def _alias(self) -> str:
        return "deformable_conv"

    def __repr__(self) -> str:
        in_channels = self.deformable_conv_weight.shape[1] * self._windows["num_group"]
        window = f"kernel_size={self._windows['kernel']}, stride={self._windows['stride']}"
        bias = ", bias=False" if self.deformable_conv_bias is None else ""
        return f"{type(self).__name__}({in_channels or None} -> {self._channels}, {window}{bias})"


@with_defaults(op_name="ModulatedDeformableConvolution")
class ModulatedDeformableConvolution(_Deformable):
    """`DeformableConvolution`, with each reading times `2 * sigmoid(mask[p, k])`. Shapes are `Conv2D`'s.

    `mask` comes from the same convolution as the offsets.
    """

    _values_per_tap, _parameter_order = 3, ("deformable_conv", "offset")

    def _alias(self) -> str:
        return "modulated_deformable_conv"

    def _readings(self, F: Any, guide: Any) -> list[Any]:
        offset = F.slice_axis(guide, axis=1, begin=0, end=2 * self._taps)
        return [offset, F.sigmoid(F.slice_axis(guide, axis=1, begin=2 * self._taps, end=None)) * 2]
