"""The operators that real models use, each as gluonlike and as PyTorch spell it, at a usual size."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from benchmarks.models import Model

Shape = tuple[int, ...]


class Indices(NamedTuple):
    """An input of whole numbers from 1 to `limit - 1`. gluonlike gets them in float32, PyTorch in int64."""

    shape: Shape
    limit: int


class Operator(NamedTuple):
    inputs: list[Shape | Indices]
    """A shape stands for floats between -1 and 1, which get a gradient."""
    gluon: Callable[..., Any]
    """Of `nd` and the inputs."""
    pytorch: Callable[..., Any]
    """Of `torch` and the inputs."""
    has_gradient: bool = True
    is_random: bool = False


@dataclass(frozen=True, kw_only=True)
class OperatorCall(Model):
    """One eager call, and with `backward` also the gradients of its inputs."""

    name: str
    batch: int
    backward: bool

    @property
    def operator(self) -> Operator:
        return operators(self.batch)[self.name]

    @property
    def trains(self) -> bool:
        return False

    def flops(self) -> int:
        return 0


def operators(batch: int) -> dict[str, Operator]:
    tokens, image = (batch, 128, 512), (batch, 64, 56, 56)
    return (
        _elementwise(tokens) | _moving(tokens) | _reducing(tokens) | _on_sequences(tokens) | _on_images(image)
    )


def _alike(shape: Shape, formula: Callable[..., Any], count: int = 1) -> Operator:
    return Operator([shape] * count, formula, formula)


def _elementwise(shape: Shape) -> dict[str, Operator]:
    def activation(kind: str, name: str, *options: float) -> Operator:
        return Operator(
            [shape],
            lambda nd, x: nd.LeakyReLU(x, act_type=kind, slope=0.2),
            lambda t, x: getattr(t.nn.functional, name)(x, *options),
        )

    def named(name: str) -> Operator:
        return _alike(shape, lambda F, x: getattr(F, name)(x))

    return {
        **{
            name: named(name)
            for name in ("relu", "sigmoid", "tanh", "exp", "log1p", "abs", "erf", "sin", "cos")
        },
        "add": _alike(shape, lambda F, x, y: x + y, 2),
        "multiply": _alike(shape, lambda F, x, y: x * y, 2),
        "divide": _alike(shape, lambda F, x, y: x / y, 2),
        "maximum": _alike(shape, lambda F, x, y: F.maximum(x, y), 2),
        "add a vector": _alike(shape, lambda F, x, y: x + y)._replace(inputs=[shape, shape[-1:]]),
        "sqrt(abs)": _alike(shape, lambda F, x: F.sqrt(abs(x))),
        "abs ** 1.5": _alike(shape, lambda F, x: abs(x) ** 1.5),
        "clip": _alike(shape, lambda F, x: F.clip(x, -0.5, 0.5)),
        "where": _alike(shape, lambda F, x, y: F.where(x > 0, x, y), 2),
        "floor": named("floor")._replace(has_gradient=False),
        "leaky ReLU": activation("leaky", "leaky_relu", 0.2),
        "ELU": activation("elu", "elu", 0.2),
        "GELU": activation("gelu", "gelu"),
        "softrelu": Operator(
            [shape], lambda nd, x: nd.Activation(x, "softrelu"), lambda t, x: t.nn.functional.softplus(x)
        ),
        "Dropout": Operator(
            [shape],
            lambda nd, x: nd.Dropout(x, 0.1, "always"),
            lambda t, x: t.dropout(x, 0.1, True),
            is_random=True,
        ),
        "random.normal": Operator(
            [], lambda nd: nd.random.normal(shape=shape), lambda t: t.randn(shape), False, True
        ),
        "random.uniform": Operator(
            [], lambda nd: nd.random.uniform(shape=shape), lambda t: t.rand(shape), False, True
        ),
    }


def _moving(shape: Shape) -> dict[str, Operator]:
    """PyTorch would give a view of some, which its next operator pays for, so it makes a copy too."""
    return {
        "transpose": Operator(
            [shape], lambda nd, x: x.swapaxes(1, 2), lambda t, x: x.swapaxes(1, 2).contiguous()
        ),
        "slice": Operator(
            [shape], lambda nd, x: x[:, :, 100:400], lambda t, x: x[:, :, 100:400].contiguous()
        ),
        "concat": Operator([shape] * 2, lambda nd, *xs: nd.concat(*xs, dim=2), lambda t, *xs: t.cat(xs, 2)),
        "stack": Operator([shape] * 2, lambda nd, *xs: nd.stack(*xs, axis=1), lambda t, *xs: t.stack(xs, 1)),
        "flip": _alike(shape, lambda F, x: F.flip(x, (1,))),
        "tile": _alike(shape, lambda F, x: F.tile(x, (1, 2, 1))),
        "repeat": Operator([shape], lambda nd, x: x.repeat(2, 0), lambda t, x: x.repeat_interleave(2, 0)),
        "take": Operator(
            [shape, Indices((64,), shape[1])],
            lambda nd, x, at: x.take(at, 1),
            lambda t, x, at: x.index_select(1, at),
        ),
        "pick": Operator(
            [shape, Indices((*shape[:2], 1), shape[2])],
            lambda nd, x, at: x.pick(at, keepdims=True),
            lambda t, x, at: x.gather(2, at),
        ),
        "one_hot": Operator(
            [Indices(shape[:2], shape[2])],
            lambda nd, at: at.one_hot(shape[2]),
            lambda t, at: t.zeros(shape).scatter_(2, at[..., None], 1),
            has_gradient=False,
        ),
    }


def _reducing(shape: Shape) -> dict[str, Operator]:
    scores = shape[0] * 4, 10_000
    return {
        "sum of rows": _alike(shape, lambda F, x: x.sum(2)),
        "mean over time": _alike(shape, lambda F, x: x.mean(1)),
        "max of rows": Operator([shape], lambda nd, x: x.max(2), lambda t, x: x.amax(2)),
        "max over time": Operator([shape], lambda nd, x: x.max(1), lambda t, x: x.amax(1)),
        "norm": Operator([shape], lambda nd, x: x.norm(axis=2), lambda t, x: x.norm(dim=2)),
        "cumsum": _alike(shape, lambda F, x: F.cumsum(x, 1)),
        "argmax": _alike(scores, lambda F, x: x.argmax(1))._replace(has_gradient=False),
        "topk": Operator([scores], lambda nd, x: x.topk(k=5, ret_typ="value"), lambda t, x: x.topk(5).values),
        "sort": Operator([scores], lambda nd, x: x.sort(), lambda t, x: x.sort(stable=True).values),
        "softmax": Operator([shape], lambda nd, x: x.softmax(), lambda t, x: x.softmax(-1)),
        "log_softmax": Operator([scores], lambda nd, x: x.log_softmax(), lambda t, x: x.log_softmax(-1)),
    }


def _on_sequences(shape: Shape) -> dict[str, Operator]:
    batch, steps, width = shape
    return {
        "FullyConnected": Operator(
            [shape, (width, width), (width,)],
            lambda nd, *xs: nd.FullyConnected(*xs, num_hidden=width, flatten=False),
            lambda t, *xs: t.nn.functional.linear(*xs),
        ),
        "batch_dot": Operator(
            [(8 * batch, steps, 64)] * 2,
            lambda nd, x, y: nd.batch_dot(x, y, transpose_b=True),
            lambda t, x, y: x @ y.mT,
        ),
        "Embedding": Operator(
            [(10_000, width), Indices((batch, steps), 10_000)],
            lambda nd, table, ids: nd.Embedding(ids, table, 10_000, width),
            lambda t, table, ids: t.embedding(table, ids),
        ),
        "LayerNorm": Operator(
            [shape, (width,), (width,)],
            lambda nd, *xs: nd.LayerNorm(*xs),
            lambda t, x, *affine: t.layer_norm(x, (width,), *affine),
        ),
        "L2Normalization": Operator(
            [(batch * steps, width)],
            lambda nd, x: nd.L2Normalization(x),
            lambda t, x: t.nn.functional.normalize(x),
        ),
        "SequenceMask": Operator(
            [shape, Indices((batch,), steps)],
            lambda nd, x, lengths: nd.SequenceMask(x, lengths, use_sequence_length=True, axis=1),
            lambda t, x, lengths: x.masked_fill((t.arange(steps) >= lengths[:, None])[..., None], 0),
        ),
        "CTCLoss": Operator(
            [(200, batch, 64), Indices((batch, 30), 64)],
            lambda nd, x, labels: nd.CTCLoss(x, labels),
            lambda t, x, labels: t.nn.functional.ctc_loss(
                x.log_softmax(2), labels, [200] * batch, [30] * batch, reduction="none"
            ),
        ),
    }


def _on_images(shape: Shape) -> dict[str, Operator]:
    batch, channels, height, width = shape
    small, window = (batch, channels, height // 2, width // 2), {"kernel": (3, 3), "pad": (1, 1)}

    def functional(name: str, *options: Any, **named: Any) -> Callable[..., Any]:
        return lambda t, *xs: getattr(t.nn.functional, name)(*xs, *options, **named)

    def convolution(groups: int) -> Operator:
        return Operator(
            [shape, (channels, channels // groups, 3, 3), (channels,)],
            lambda nd, *xs: nd.Convolution(*xs, **window, num_filter=channels, num_group=groups),
            functional("conv2d", padding=1, groups=groups),
        )

    def pooling(kind: str) -> Operator:
        return Operator(
            [shape],
            lambda nd, x: nd.Pooling(x, **window, stride=(2, 2), pool_type=kind),
            functional(f"{kind}_pool2d", 3, 2, 1),
        )

    return {
        "Convolution": convolution(1),
        "depthwise Convolution": convolution(channels),
        "Deconvolution": Operator(
            [small, (channels, channels, 4, 4)],
            lambda nd, *xs: nd.Deconvolution(
                *xs, kernel=(4, 4), stride=(2, 2), pad=(1, 1), num_filter=channels
            ),
            functional("conv_transpose2d", stride=2, padding=1),
        ),
        "max Pooling": pooling("max"),
        "average Pooling": pooling("avg"),
        "global Pooling": Operator(
            [shape],
            lambda nd, x: nd.Pooling(x, pool_type="avg", global_pool=True),
            functional("adaptive_avg_pool2d", 1),
        ),
        "AdaptiveAvgPooling2D": Operator(
            [shape], lambda nd, x: nd.contrib.AdaptiveAvgPooling2D(x, 6), functional("adaptive_avg_pool2d", 6)
        ),
        "BatchNorm": Operator(
            [shape, (channels,), (channels,)],
            lambda nd, *xs: nd.BatchNorm(*xs, nd.zeros(channels), nd.ones(channels), 1e-5, fix_gamma=False),
            lambda t, x, *affine: t.nn.functional.batch_norm(
                x, t.zeros(channels), t.ones(channels), *affine, True
            ),
        ),
        "GroupNorm": Operator(
            [shape, (8,), (8,)],
            lambda nd, *xs: nd.GroupNorm(*xs, num_groups=8),
            lambda t, x, *affine: t.group_norm(
                x, 8, *(each.repeat_interleave(channels // 8) for each in affine)
            ),
        ),
        "InstanceNorm": Operator(
            [shape, (channels,), (channels,)],
            lambda nd, *xs: nd.InstanceNorm(*xs, eps=1e-5),
            lambda t, x, *affine: t.nn.functional.instance_norm(x, None, None, *affine),
        ),
        "LRN": Operator([small], lambda nd, x: nd.LRN(x, nsize=5), functional("local_response_norm", 5, k=2)),
        "UpSampling": Operator(
            [small],
            lambda nd, x: nd.UpSampling(x, scale=2, sample_type="nearest"),
            functional("interpolate", shape[2:]),
        ),
        "BilinearResize2D": Operator(
            [small],
            lambda nd, x: nd.contrib.BilinearResize2D(x, height=height, width=width),
            functional("interpolate", shape[2:], mode="bilinear", align_corners=True),
        ),
        "depth_to_space": Operator(
            [shape],
            lambda nd, x: nd.depth_to_space(x, 2),
            lambda t, x: (
                x.view(batch, 2, 2, -1, height, width).permute(0, 3, 4, 1, 5, 2).flatten(4).flatten(2, 3)
            ),
        ),
        "constant pad": Operator(
            [shape], lambda nd, x: nd.pad(x, "constant", (0,) * 4 + (1,) * 4), functional("pad", (1,) * 4)
        ),
        "reflecting pad": Operator(
            [shape],
            lambda nd, x: nd.pad(x, "reflect", (0,) * 4 + (1,) * 4),
            functional("pad", (1,) * 4, "reflect"),
        ),
    }
