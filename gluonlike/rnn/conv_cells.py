"""Convolutional recurrent cells, over one, two or three spatial axes."""

from collections.abc import Sequence
from typing import Any, ClassVar

from gluonlike.core.types import Shape
from gluonlike.errors import ArgumentError
from gluonlike.nn import Parameter, ParameterDict
from gluonlike.nn.initializer import InitializerLike
from gluonlike.nn.layers.base import Sizes, positive, with_defaults
from gluonlike.rnn.gated import ElmanFormula, GatedCell, GRUFormula, LSTMFormula
from gluonlike.rnn.states import StateInfo

_in_1d = with_defaults(i2h_pad=(0,), i2h_dilate=(1,), h2h_dilate=(1,), conv_layout="NCW")
_in_2d = with_defaults(i2h_pad=(0, 0), i2h_dilate=(1, 1), h2h_dilate=(1, 1), conv_layout="NCHW")
_in_3d = with_defaults(i2h_pad=(0, 0, 0), i2h_dilate=(1, 1, 1), h2h_dilate=(1, 1, 1), conv_layout="NCDHW")


class _ConvCell(GatedCell):
    """`input_shape` is that of one sample at one step, in the order of `conv_layout`.

    The states have `hidden_channels`, and the spatial sizes that the input's convolution gives. The
    state's convolution is padded to keep them, so `h2h_kernel` must be odd.
    """

    _axes: ClassVar[int]
    _formula: ClassVar[str]
    i2h_weight: Parameter
    h2h_weight: Parameter
    i2h_bias: Parameter
    h2h_bias: Parameter

    def __init__(
        self,
        input_shape: Sequence[int],
        hidden_channels: int,
        i2h_kernel: Sizes,
        h2h_kernel: Sizes,
        i2h_pad: Sizes = 0,
        i2h_dilate: Sizes = 1,
        h2h_dilate: Sizes = 1,
        i2h_weight_initializer: "InitializerLike | None" = None,
        h2h_weight_initializer: "InitializerLike | None" = None,
        i2h_bias_initializer: "InitializerLike | None" = "zeros",
        h2h_bias_initializer: "InitializerLike | None" = "zeros",
        conv_layout: str | None = None,
        activation: Any = "tanh",
        prefix: str | None = None,
        params: ParameterDict | None = None,
    ) -> None:
        super().__init__(prefix, params)
        self._hidden_channels = positive(self, "hidden_channels", hidden_channels)
        self._conv_layout = self._checked_layout(conv_layout, input_shape)
        self._channel_axis = self._conv_layout.index("C")
        self._activation = activation
        i2h = self._per_axis("i2h", kernel=i2h_kernel, dilate=i2h_dilate, pad=i2h_pad)
        h2h = self._per_axis("h2h", kernel=h2h_kernel, dilate=h2h_dilate)
        if any(size % 2 == 0 for size in h2h["kernel"]):
            raise ArgumentError(f"{self._title()} expects an odd h2h_kernel, but got {h2h_kernel}.")
        h2h["pad"] = tuple(reach // 2 for reach in _reaches(h2h))
        self._windows = {"i2h": i2h, "h2h": h2h}

        sizes = list(input_shape)
        self._in_channels = sizes.pop(self._channel_axis - 1)
        self._state_sizes = [
            size + 2 * pad - reach for size, pad, reach in zip(sizes, i2h["pad"], _reaches(i2h), strict=True)
        ]
        if min(self._state_sizes) < 1:
            raise ArgumentError(f"{self._title()} got an i2h_kernel too large for input {input_shape}.")
        rows = self._gates * hidden_channels
        self._add_parameters(
            {
                "i2h_weight": (
                    self._arranged(rows, self._in_channels, i2h["kernel"]),
                    i2h_weight_initializer,
                ),
                "h2h_weight": (self._arranged(rows, hidden_channels, h2h["kernel"]), h2h_weight_initializer),
                "i2h_bias": ((rows,), i2h_bias_initializer),
                "h2h_bias": ((rows,), h2h_bias_initializer),
            }
        )

    def state_info(self, batch_size: int = 0) -> StateInfo:
        shape = self._arranged(batch_size, self._hidden_channels, self._state_sizes)
        return [{"shape": shape, "__layout__": self._conv_layout} for _ in range(self._state_count)]

    def _product(self, F: Any, kind: str, data: Any, weight: Any, bias: Any) -> Any:
        options = {"num_filter": self._gates * self._hidden_channels, "layout": self._conv_layout}
        return F.Convolution(data, weight, bias, name=self._node(kind), **options, **self._windows[kind])

    def _arranged(self, first: int, channels: int, sizes: Sequence[int]) -> Shape:
        shape = [first, *sizes]
        shape.insert(self._channel_axis, channels)
        return tuple(shape)

    def _checked_layout(self, layout: str | None, input_shape: Sequence[int]) -> str:
        spatial = "DHW"[-self._axes :]
        layouts = f"NC{spatial}", f"N{spatial}C"
        if layout not in (None, *layouts):
            raise ArgumentError(f"{self._title()} expects a conv_layout in {layouts}, but got {layout!r}.")
        layout = layout or layouts[0]
        if len(input_shape) != self._axes + 1:
            raise ArgumentError(
                f"{self._title()} expects an input_shape with the axes {layout[1:]}, but got {input_shape}."
            )
        return layout

    def _per_axis(self, kind: str, **options: Any) -> dict[str, Shape]:
        window = {}
        for option, sizes in options.items():
            window[option] = tuple(sizes) if hasattr(sizes, "__len__") else (sizes,) * self._axes
            if len(window[option]) != self._axes:
                raise ArgumentError(
                    f"{self._title()} expects {kind}_{option} for {self._axes} axes, but got {sizes!r}."
                )
        return window

    def _alias(self) -> str:
        return f"conv_{self._formula}"

    def __repr__(self) -> str:
        channels = f"{self._in_channels or None} -> {self._gates * self._hidden_channels}"
        return f"{type(self).__name__}({channels}, {self._activation}, {self._conv_layout})"


def _reaches(window: dict[str, Shape]) -> list[int]:
    """Per axis, the distance from the kernel's first tap to its last."""
    return [dilate * (size - 1) for size, dilate in zip(window["kernel"], window["dilate"], strict=True)]


@_in_1d
class Conv1DRNNCell(_ConvCell, ElmanFormula):
    """`h' = activation(conv(x, W) + b + conv(h, U) + d)`.

    `x` has shape (batch, *input_shape), and `h` (batch, hidden_channels, width).
    """

    _axes, _formula = 1, "rnn"


@_in_2d
class Conv2DRNNCell(_ConvCell, ElmanFormula):
    """`h' = activation(conv(x, W) + b + conv(h, U) + d)`.

    `x` has shape (batch, *input_shape), and `h` (batch, hidden_channels, height, width).
    """

    _axes, _formula = 2, "rnn"


@_in_3d
class Conv3DRNNCell(_ConvCell, ElmanFormula):
    """`h' = activation(conv(x, W) + b + conv(h, U) + d)`.

    `x` has shape (batch, *input_shape), and `h` (batch, hidden_channels, depth, height, width).
    """

    _axes, _formula = 3, "rnn"


@_in_1d
class Conv1DLSTMCell(_ConvCell, LSTMFormula):
    """The formula of `LSTMCell` with `i, f, g, o = split(conv(x, W) + b + conv(h, U) + d)`.

    `x` has shape (batch, *input_shape), and `h` and `c` (batch, hidden_channels, width).
    """

    _axes, _formula = 1, "lstm"


@_in_2d
class Conv2DLSTMCell(_ConvCell, LSTMFormula):
    """The formula of `LSTMCell` with `i, f, g, o = split(conv(x, W) + b + conv(h, U) + d)`.

    `x` has shape (batch, *input_shape), and `h` and `c` (batch, hidden_channels, height, width).
    """

    _axes, _formula = 2, "lstm"


@_in_3d
class Conv3DLSTMCell(_ConvCell, LSTMFormula):
    """The formula of `LSTMCell` with `i, f, g, o = split(conv(x, W) + b + conv(h, U) + d)`.

    `x` has shape (batch, *input_shape), and `h` and `c` (batch, hidden_channels, depth, height, width).
    """

    _axes, _formula = 3, "lstm"


@_in_1d
class Conv1DGRUCell(_ConvCell, GRUFormula):
    """The formula of `GRUCell` with `conv(x, W)` and `conv(h, U)` for its products.

    `x` has shape (batch, *input_shape), and `h` (batch, hidden_channels, width).
    """

    _axes, _formula = 1, "gru"


@_in_2d
class Conv2DGRUCell(_ConvCell, GRUFormula):
    """The formula of `GRUCell` with `conv(x, W)` and `conv(h, U)` for its products.

    `x` has shape (batch, *input_shape), and `h` (batch, hidden_channels, height, width).
    """

    _axes, _formula = 2, "gru"


@_in_3d
class Conv3DGRUCell(_ConvCell, GRUFormula):
    """The formula of `GRUCell` with `conv(x, W)` and `conv(h, U)` for its products.

    `x` has shape (batch, *input_shape), and `h` (batch, hidden_channels, depth, height, width).
    """

    _axes, _formula = 3, "gru"
