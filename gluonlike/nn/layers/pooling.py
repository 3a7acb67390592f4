"""Pooling layers. MXNet orders `layout` and `ceil_mode` differently from one to the next."""

from typing import Any

from gluonlike.nn.changes import Options
from gluonlike.nn.layers.base import LAYOUTS_1D, LAYOUTS_2D, LAYOUTS_3D, Sizes, SpatialLayer, with_defaults


class _Pooling(SpatialLayer):
    """Reduces each window of each channel to one value. `strides` defaults to `pool_size`."""

    def __init__(
        self,
        pool_type: str,
        pool_size: Sizes,
        strides: Sizes | None,
        padding: Sizes,
        ceil_mode: bool,
        layout: str | None,
        count_include_pad: bool | None = None,
        global_pool: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self._kwargs = Options(
            kernel=self._per_axis("pool_size", pool_size),
            stride=self._per_axis("strides", pool_size if strides is None else strides),
            pad=self._per_axis("padding", padding),
            global_pool=global_pool,
            pool_type=pool_type,
            layout=self._checked_layout(layout),
            pooling_convention="full" if ceil_mode else "valid",
        )
        if count_include_pad is not None:
            self._kwargs["count_include_pad"] = count_include_pad

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return F.Pooling(x, name="fwd", **self._kwargs)

    def _alias(self) -> str:
        return "pool"

    def __repr__(self) -> str:
        options = self._kwargs
        return (
            f"{type(self).__name__}(size={options['kernel']}, stride={options['stride']}, "
            f"padding={options['pad']}, ceil_mode={options['pooling_convention'] == 'full'}, "
            f"global_pool={options['global_pool']}, pool_type={options['pool_type']}, "
            f"layout={options['layout']})"
        )


class MaxPool1D(_Pooling):
    """The maximum of each window, for `x` of shape (batch, channels, width).

    Each spatial size `n` becomes `(n + 2 * padding - pool_size) / strides + 1`, rounded up in `ceil_mode`
    and down otherwise. `strides` defaults to `pool_size`.
    """

    _layouts = LAYOUTS_1D

    def __init__(
        self,
        pool_size: Sizes = 2,
        strides: Sizes | None = None,
        padding: Sizes = 0,
        layout: str = "NCW",
        ceil_mode: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__("max", pool_size, strides, padding, ceil_mode, layout, **kwargs)


class MaxPool2D(_Pooling):
    """The maximum of each window, for `x` of shape (batch, channels, height, width).

    Each spatial size `n` becomes `(n + 2 * padding - pool_size) / strides + 1`, rounded up in `ceil_mode`
    and down otherwise. `strides` defaults to `pool_size`.
    """

    _layouts = LAYOUTS_2D

    def __init__(
        self,
        pool_size: Sizes = (2, 2),
        strides: Sizes | None = None,
        padding: Sizes = 0,
        layout: str = "NCHW",
        ceil_mode: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__("max", pool_size, strides, padding, ceil_mode, layout, **kwargs)


class MaxPool3D(_Pooling):
    """The maximum of each window, for `x` of shape (batch, channels, depth, height, width).

    Each spatial size `n` becomes `(n + 2 * padding - pool_size) / strides + 1`, rounded up in `ceil_mode`
    and down otherwise. `strides` defaults to `pool_size`.
    """

    _layouts = LAYOUTS_3D

    def __init__(
        self,
        pool_size: Sizes = (2, 2, 2),
        strides: Sizes | None = None,
        padding: Sizes = 0,
        ceil_mode: bool = False,
        layout: str = "NCDHW",
        **kwargs: Any,
    ) -> None:
        super().__init__("max", pool_size, strides, padding, ceil_mode, layout, **kwargs)


class AvgPool1D(_Pooling):
    """The mean of each window, for `x` of shape (batch, channels, width).

    Each spatial size `n` becomes `(n + 2 * padding - pool_size) / strides + 1`, rounded up in `ceil_mode`
    and down otherwise. `strides` defaults to `pool_size`.
    Padding counts as zeros, unless `count_include_pad` is off.
    """

    _layouts = LAYOUTS_1D

    def __init__(
        self,
        pool_size: Sizes = 2,
        strides: Sizes | None = None,
        padding: Sizes = 0,
        layout: str = "NCW",
        ceil_mode: bool = False,
        count_include_pad: bool = True,
        **kwargs: Any,
    ) -> None:
        super().__init__("avg", pool_size, strides, padding, ceil_mode, layout, count_include_pad, **kwargs)


class AvgPool2D(_Pooling):
    """The mean of each window, for `x` of shape (batch, channels, height, width).

    Each spatial size `n` becomes `(n + 2 * padding - pool_size) / strides + 1`, rounded up in `ceil_mode`
    and down otherwise. `strides` defaults to `pool_size`.
    Padding counts as zeros, unless `count_include_pad` is off.
    """

    _layouts = LAYOUTS_2D

    def __init__(
        self,
        pool_size: Sizes = (2, 2),
        strides: Sizes | None = None,
        padding: Sizes = 0,
        ceil_mode: bool = False,
        layout: str = "NCHW",
        count_include_pad: bool = True,
        **kwargs: Any,
    ) -> None:
        super().__init__("avg", pool_size, strides, padding, ceil_mode, layout, count_include_pad, **kwargs)


class AvgPool3D(_Pooling):
    """The mean of each window, for `x` of shape (batch, channels, depth, height, width).

    Each spatial size `n` becomes `(n + 2 * padding - pool_size) / strides + 1`, rounded up in `ceil_mode`
    and down otherwise. `strides` defaults to `pool_size`.
    Padding counts as zeros, unless `count_include_pad` is off.
    """

    _layouts = LAYOUTS_3D

    def __init__(
        self,
        pool_size: Sizes = (2, 2, 2),
        strides: Sizes | None = None,
        padding: Sizes = 0,
        ceil_mode: bool = False,
        layout: str = "NCDHW",
        count_include_pad: bool = True,
        **kwargs: Any,
    ) -> None:
        super().__init__("avg", pool_size, strides, padding, ceil_mode, layout, count_include_pad, **kwargs)


class _GlobalPooling(_Pooling):
    """Reduces each channel of an image to one value."""

    _pool_type: str

    def __init__(self, layout: str | None = None, **kwargs: Any) -> None:
        super().__init__(self._pool_type, 1, 1, 0, ceil_mode=True, layout=layout, global_pool=True, **kwargs)


@with_defaults(layout="NCW")
class GlobalMaxPool1D(_GlobalPooling):
    """Each channel's maximum: from (batch, channels, width) to (batch, channels, 1)."""

    _pool_type, _layouts = "max", LAYOUTS_1D


@with_defaults(layout="NCHW")
class GlobalMaxPool2D(_GlobalPooling):
    """Each channel's maximum: from (batch, channels, height, width) to (batch, channels, 1, 1)."""

    _pool_type, _layouts = "max", LAYOUTS_2D


@with_defaults(layout="NCDHW")
class GlobalMaxPool3D(_GlobalPooling):
    """Each channel's maximum: from (batch, channels, depth, height, width) to (batch, channels, 1, 1, 1)."""

    _pool_type, _layouts = "max", LAYOUTS_3D


@with_defaults(layout="NCW")
class GlobalAvgPool1D(_GlobalPooling):
    """Each channel's mean: from (batch, channels, width) to (batch, channels, 1)."""

    _pool_type, _layouts = "avg", LAYOUTS_1D


@with_defaults(layout="NCHW")
class GlobalAvgPool2D(_GlobalPooling):
    """Each channel's mean: from (batch, channels, height, width) to (batch, channels, 1, 1)."""

    _pool_type, _layouts = "avg", LAYOUTS_2D


@with_defaults(layout="NCDHW")
class GlobalAvgPool3D(_GlobalPooling):
    """Each channel's mean: from (batch, channels, depth, height, width) to (batch, channels, 1, 1, 1)."""

    _pool_type, _layouts = "avg", LAYOUTS_3D
