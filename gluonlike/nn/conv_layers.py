"""Convolutional layers."""

from collections.abc import Sequence
from typing import Any, TypeAlias

from gluonlike.core.errors import ArgumentError
from gluonlike.nn.activations import optional_activation
from gluonlike.nn.basic_layers import positive
from gluonlike.nn.hybrid_block import HybridBlock
from gluonlike.nn.initializer import InitializerLike

Sizes: TypeAlias = int | Sequence[int]
"""One number per spatial axis, or one for all."""


class _Conv(HybridBlock):
    """`activation(correlate(x, weight) + bias)`, over as many axes as the subclass's `_layouts` have.

    `weight` has shape (channels, in_channels / groups, *kernel_size), in the order of the layout.
    An `in_channels` of 0 is inferred at the first call.
    """

    _layouts: tuple[str, ...]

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
        layout = layout or self._layouts[0]
        if layout not in self._layouts:
            raise ArgumentError(f"{self._title()} expects a layout in {self._layouts}, but got {layout!r}.")
        if channels % positive(self, "groups", groups) or in_channels % groups:
            raise ArgumentError(
                f"{self._title()} cannot divide {in_channels or 'its'} input channels and {channels} output "
                f"channels into {groups} groups."
            )
        self._kwargs: dict[str, Any] = {
            "kernel": self._per_axis("kernel_size", kernel_size),
            "stride": self._per_axis("strides", strides),
            "dilate": self._per_axis("dilation", dilation),
            "pad": self._per_axis("padding", padding),
            "num_filter": channels,
            "num_group": groups,
            "no_bias": not use_bias,
            "layout": layout,
        }
        shape = [channels, *self._kwargs["kernel"]]
        shape.insert(layout.index("C"), in_channels // groups)
        with self.name_scope():
            self.weight = self.params.get(
                "weight", shape=shape, init=weight_initializer, allow_deferred_init=True
            )
            self.bias = self.params.get("bias", shape=channels, init=bias_initializer) if use_bias else None
            self.act = optional_activation(activation)

    def hybrid_forward(self, F: Any, x: Any, weight: Any, bias: Any = None) -> Any:
        y = F.Convolution(x, weight, bias, name="fwd", **self._kwargs)
        return y if self.act is None else self.act(y)

    def _alias(self) -> str:
        return "conv"

    def _per_axis(self, option: str, sizes: Any) -> tuple[int, ...]:
        axes = len(self._layouts[0]) - 2
        expanded = tuple(sizes) if hasattr(sizes, "__len__") else (sizes,) * axes
        if len(expanded) != axes:
            raise ArgumentError(f"{self._title()} expects {option} for {axes} axes, but got {sizes!r}.")
        return expanded

    def __repr__(self) -> str:
        options = self._kwargs
        in_channels = self.weight.shape[options["layout"].index("C")] * options["num_group"]
        shown = {
            f"{in_channels or None} -> {self._channels}": True,
            f"kernel_size={options['kernel']}, stride={options['stride']}": True,
            f"padding={options['pad']}": any(options["pad"]),
            f"dilation={options['dilate']}": max(options["dilate"]) > 1,
            f"groups={options['num_group']}": options["num_group"] > 1,
            "bias=False": self.bias is None,
            repr(self.act): self.act is not None,
        }
        return f"{type(self).__name__}({', '.join(text for text, applies in shown.items() if applies)})"


class Conv1D(_Conv):
    """`activation(correlate(x, weight) + bias)` for `x` of shape (batch, in_channels, width).

    Each spatial size `n` becomes `(n + 2 * padding - dilation * (kernel_size - 1) - 1) // strides + 1`.
    """

    _layouts = ("NCW", "NWC")


class Conv2D(_Conv):
    """`activation(correlate(x, weight) + bias)` for `x` of shape (batch, in_channels, height, width).

    Each spatial size `n` becomes `(n + 2 * padding - dilation * (kernel_size - 1) - 1) // strides + 1`.
    """

    _layouts = ("NCHW", "NHWC")


class Conv3D(_Conv):
    """`activation(correlate(x, weight) + bias)` for `x` of shape (batch, in_channels, depth, height, width).

    Each spatial size `n` becomes `(n + 2 * padding - dilation * (kernel_size - 1) - 1) // strides + 1`.
    """

    _layouts = ("NCDHW", "NDHWC")
