"""Convolutional layers."""

from typing import TYPE_CHECKING, Any

from gluonlike.errors import ArgumentError
from gluonlike.nn.changes import Options
from gluonlike.nn.initializer import InitializerLike
from gluonlike.nn.layers.activations import optional_activation
from gluonlike.nn.layers.base import (
    LAYOUTS_1D,
    LAYOUTS_2D,
    LAYOUTS_3D,
    Sizes,
    SpatialLayer,
    positive,
    with_defaults,
)
from gluonlike.support.aliases import lazy_attribute

_in_1d = with_defaults(layout="NCW")
_in_2d = with_defaults(strides=(1, 1), padding=(0, 0), output_padding=(0, 0), dilation=(1, 1), layout="NCHW")
_in_3d = with_defaults(
    strides=(1, 1, 1), padding=(0, 0, 0), output_padding=(0, 0, 0), dilation=(1, 1, 1), layout="NCDHW"
)


class _Conv(SpatialLayer):
    """`activation(correlate(x, weight) + bias)`, over as many axes as the subclass's `_layouts` have.

    `weight` has shape (channels, in_channels / groups, *kernel_size), in the order of the layout.
    An `in_channels` of 0 is inferred at the first call.
    """

    _op_name = "Convolution"

    def __init__(
        self,
        channels: int,
        kernel_size: Sizes,
        strides: Sizes = 1,
        padding: Sizes = 0,
        dilation: Sizes = 1,
        groups: int = 1,
        layout: str | None = None,
        activation: str | None = None,
        use_bias: bool = True,
        weight_initializer: "InitializerLike | None" = None,
        bias_initializer: "InitializerLike | None" = "zeros",
        in_channels: int = 0,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self._channels, self._in_channels = positive(self, "channels", channels), in_channels
        layout = self._checked_layout(layout)
        if channels % positive(self, "groups", groups) or in_channels % groups:
            raise ArgumentError(
                f"{self._title()} cannot divide {in_channels or 'its'} input channels and {channels} output "
                f"channels into {groups} groups."
            )
        self._kwargs = Options(
            kernel=self._per_axis("kernel_size", kernel_size),
            stride=self._per_axis("strides", strides),
            dilate=self._per_axis("dilation", dilation),
            pad=self._per_axis("padding", padding),
            num_filter=channels,
            num_group=groups,
            no_bias=not use_bias,
            layout=layout,
        )
        whole, divided = self._weight_sides(in_channels, channels)
        shape = [whole, *self._kwargs["kernel"]]
        shape.insert(layout.index("C"), divided // groups)
        with self.name_scope():
            self.weight = self.params.get(
                "weight", shape=shape, init=weight_initializer, allow_deferred_init=True
            )
            self.bias = self.params.get("bias", shape=channels, init=bias_initializer) if use_bias else None
            self.act = optional_activation(activation)

    def hybrid_forward(self, F: Any, x: Any, weight: Any, bias: Any = None) -> Any:
        y = getattr(F, self._op_name)(x, weight, bias, name="fwd", **self._kwargs)
        return y if self.act is None else self.act(y)

    def _alias(self) -> str:
        return "conv"

    def _weight_sides(self, in_channels: int, channels: int) -> tuple[int, int]:
        """The channels on the weight's first axis, and those that it holds one group of."""
        return channels, in_channels

    def _known_in_channels(self) -> int:
        return int(self.weight.shape[self._kwargs["layout"].index("C")] * self._kwargs["num_group"])

    def __repr__(self) -> str:
        options = self._kwargs
        shown = {
            f"{self._known_in_channels() or None} -> {self._channels}": True,
            f"kernel_size={options['kernel']}, stride={options['stride']}": True,
            f"padding={options['pad']}": any(options["pad"]),
            f"dilation={options['dilate']}": max(options["dilate"]) > 1,
            f"output_padding={options.get('adj')}": any(options.get("adj", ())),
            f"groups={options['num_group']}": options["num_group"] > 1,
            "bias=False": self.bias is None,
            repr(self.act): self.act is not None,
        }
        return f"{type(self).__name__}({', '.join(text for text, applies in shown.items() if applies)})"


@_in_1d
class Conv1D(_Conv):
    """`activation(correlate(x, weight) + bias)` for `x` of shape (batch, in_channels, width).

    `weight` is (channels, in_channels / groups, *kernel_size), and the result has `channels` channels.
    Each spatial size `n` becomes `(n + 2 * padding - dilation * (kernel_size - 1) - 1) // strides + 1`.
    """

    _layouts = LAYOUTS_1D


@_in_2d
class Conv2D(_Conv):
    """`activation(correlate(x, weight) + bias)` for `x` of shape (batch, in_channels, height, width).

    `weight` is (channels, in_channels / groups, *kernel_size), and the result has `channels` channels.
    Each spatial size `n` becomes `(n + 2 * padding - dilation * (kernel_size - 1) - 1) // strides + 1`.
    """

    _layouts = LAYOUTS_2D


@_in_3d
class Conv3D(_Conv):
    """`activation(correlate(x, weight) + bias)` for `x` of shape (batch, in_channels, depth, height, width).

    `weight` is (channels, in_channels / groups, *kernel_size), and the result has `channels` channels.
    Each spatial size `n` becomes `(n + 2 * padding - dilation * (kernel_size - 1) - 1) // strides + 1`.
    """

    _layouts = LAYOUTS_3D


class _ConvTranspose(_Conv):
    """The transpose of `_Conv`. `weight` has shape (in_channels, channels / groups, *kernel_size)."""

    _op_name = "Deconvolution"

    def __init__(
        self,
        channels: int,
        kernel_size: Sizes,
        strides: Sizes = 1,
        padding: Sizes = 0,
        output_padding: Sizes = 0,
        dilation: Sizes = 1,
        groups: int = 1,
        layout: str | None = None,
        activation: str | None = None,
        use_bias: bool = True,
        weight_initializer: "InitializerLike | None" = None,
        bias_initializer: "InitializerLike | None" = "zeros",
        in_channels: int = 0,
        **kwargs: Any,
    ) -> None:
        super().__init__(
            channels,
            kernel_size,
            strides,
            padding,
            dilation,
            groups,
            layout,
            activation,
            use_bias,
            weight_initializer,
            bias_initializer,
            in_channels,
            **kwargs,
        )
        self.outpad = self._kwargs["adj"] = self._per_axis("output_padding", output_padding)

    def _weight_sides(self, in_channels: int, channels: int) -> tuple[int, int]:
        return in_channels, channels

    def _known_in_channels(self) -> int:
        return int(self.weight.shape[0])


@_in_1d
class Conv1DTranspose(_ConvTranspose):
    """The transpose of `Conv1D`, for `x` of shape (batch, in_channels, width).

    Each pixel adds its multiple of `weight`, of shape (in_channels, channels / groups, *kernel_size), to the
    result; `bias` and `activation` follow. Each spatial size `n` becomes
    `(n - 1) * strides + dilation * (kernel_size - 1) + 1 - 2 * padding + output_padding`.
    """

    _layouts = LAYOUTS_1D


@_in_2d
class Conv2DTranspose(_ConvTranspose):
    """The transpose of `Conv2D`, for `x` of shape (batch, in_channels, height, width).

    Each pixel adds its multiple of `weight`, of shape (in_channels, channels / groups, *kernel_size), to the
    result; `bias` and `activation` follow. Each spatial size `n` becomes
    `(n - 1) * strides + dilation * (kernel_size - 1) + 1 - 2 * padding + output_padding`.
    """

    _layouts = LAYOUTS_2D


@_in_3d
class Conv3DTranspose(_ConvTranspose):
    """The transpose of `Conv3D`, for `x` of shape (batch, in_channels, depth, height, width).

    Each pixel adds its multiple of `weight`, of shape (in_channels, channels / groups, *kernel_size), to the
    result; `bias` and `activation` follow. Each spatial size `n` becomes
    `(n - 1) * strides + dilation * (kernel_size - 1) + 1 - 2 * padding + output_padding`.
    """

    _layouts = LAYOUTS_3D


_ELSEWHERE = {
    **{
        f"{kind}Pool{axes}D": "gluonlike.nn"
        for kind in ("Max", "Avg", "GlobalMax", "GlobalAvg")
        for axes in "123"
    },
    **dict.fromkeys(["Activation", "HybridBlock", "ReflectionPad2D"], "gluonlike.nn"),
    "_Pooling": "gluonlike.nn.layers.pooling",
}
"""What else MXNet has in its module of this name."""

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        return lazy_attribute(__name__, name, _ELSEWHERE)
