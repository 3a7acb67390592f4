"""Small arrays, symbols and blocks of every kind, for `write_fixtures` to pickle with what they compute."""

import operator
from collections.abc import Iterator
from typing import Any

import numpy as np

import gluonlike as mx
from gluonlike import init, nd, nn, rnn, sym
from gluonlike.contrib.quantization import quantize_net
from gluonlike.data.vision import transforms
from gluonlike.model_zoo import vision

loss = mx.gluon.loss
ROWS, IMAGES, PHOTO, SEQUENCES = (2, 4), (2, 4, 4, 4), (4, 4, 3), (3, 2, 4)


def arrays() -> dict[str, Any]:
    dense = nd.array([[0, 0], [0, 7], [0, 0]], dtype="float16")
    return {kind: dense.tostype(kind) for kind in ("default", "csr", "row_sparse")}


def symbols() -> Iterator[tuple[str, Any]]:
    """Each takes rows named `data`."""
    data, weight = sym.var("data"), sym.ones((3, 4))
    dense = sym.FullyConnected(data, weight, no_bias=True, num_hidden=3)
    yield "layers", sym.Group([dense.softmax(), (data.reshape((-1, 2)) * 2).astype("float16").sum(axis=0)])
    yield "lookups", sym.Group([sym.Embedding(data.sign().relu(), weight, input_dim=3, output_dim=4)])
    yield "picks", sym.Group([sym.take(data, data.sign().relu()), sym.pick(data, data.argmax(axis=1))])
    yield "norms", sym.Group([data.norm(axis=1), sym.L2Normalization(data), data.topk(k=2)])
    yield "foreach", sym.contrib.foreach(lambda x, total: (total + x, total + x), data, sym.zeros(4))[0]
    yield "cond", sym.contrib.cond(data.sum() > 0, lambda: data * 2, lambda: data - 1)
    yield "while", sym.contrib.while_loop(lambda y: y.sum() < 9, lambda y: (y, y + 1), data, 3)[1]


def stacked(*layers: Any, kind: Any = nn.HybridSequential) -> Any:
    net = kind()
    for layer in layers:
        net.add(layer)
    return net


def unprepared_blocks() -> Iterator[tuple[Any, ...]]:
    """Each with the shapes of its inputs."""
    first = nn.Dense(4, activation="tanh")
    yield stacked(first, nn.Dense(4, params=first.params), nn.Dropout(0.5), nn.Flatten()), ROWS
    yield stacked(nn.ELU(), nn.GELU(), nn.LeakyReLU(0.1), nn.PReLU(), nn.SELU(), nn.Swish()), ROWS
    yield stacked(nn.Lambda("tanh"), nn.HybridLambda("relu"), nn.Identity(), kind=nn.Sequential), ROWS
    yield stacked(nn.Dense(1), nn.Dense(2), kind=nn.HybridConcurrent), ROWS
    yield stacked(nn.HybridLambda("sigmoid"), nn.Embedding(2, 3)), ROWS
    yield (
        stacked(nn.HybridLambda("sigmoid"), mx.gluon.contrib.nn.SparseEmbedding(2, 3), kind=nn.Sequential),
        ROWS,
    )
    yield (
        stacked(nn.Conv2D(4, 3, padding=1), nn.Conv2DTranspose(4, 2), nn.MaxPool2D(), nn.AvgPool2D(1)),
        IMAGES,
    )
    yield stacked(nn.ReflectionPad2D(1), nn.PixelShuffle2D(2), nn.GlobalAvgPool2D()), IMAGES
    yield stacked(nn.BatchNorm(), nn.GroupNorm(2), nn.InstanceNorm(), nn.LayerNorm()), IMAGES
    yield nn.DeformableConvolution(2, 1), IMAGES
    yield vision.BottleneckV1(4, 1), IMAGES
    for layer in rnn.LSTM(2, bidirectional=True), rnn.GRU(2, num_layers=2), rnn.RNN(2):
        yield layer, SEQUENCES
    cells = (
        rnn.LSTMCell(4),
        rnn.ResidualCell(rnn.GRUCell(4)),
        rnn.ZoneoutCell(rnn.RNNCell(2)),
        rnn.DropoutCell(0.5),
    )
    yield stacked(*cells, kind=rnn.SequentialRNNCell), ROWS
    yield rnn.Conv2DLSTMCell(IMAGES[1:], 2, 1, 1), IMAGES
    yield transforms.Compose([transforms.Resize(2), transforms.ToTensor(), transforms.Normalize(1, 2)]), PHOTO
    for kind in loss.L2Loss, loss.HuberLoss, loss.SigmoidBCELoss, loss.HingeLoss, loss.KLDivLoss:
        yield kind(), ROWS, ROWS
    yield loss.SoftmaxCrossEntropyLoss(sparse_label=False), ROWS, ROWS
    yield loss.TripletLoss(), ROWS, ROWS, ROWS
    data = sym.var("data")
    yield nn.SymbolBlock(sym.FullyConnected(data, num_hidden=2), data), ROWS


def blocks() -> Iterator[tuple[Any, list[Any]]]:
    """Each with its arguments."""
    numbers = np.random.default_rng(0)
    for block, *shapes in unprepared_blocks():
        arguments = [nd.array(numbers.normal(size=shape)) for shape in shapes]
        if isinstance(block, rnn.RecurrentCell):
            arguments.append(block.begin_state(shapes[0][0]))
        block.initialize(init.Normal(0.5))
        block.hybridize()
        yield block, arguments
    net, images = (
        stacked(nn.Conv2D(4, 1, activation="relu"), nn.Dense(2)),
        nd.array(numbers.normal(size=IMAGES)),
    )
    net.initialize(init.Mixed([".*"], [init.Normal(1)]))
    net(images)
    net.register_op_hook(slice)  # Any function of three arguments.
    yield net, [images]
    yield quantize_net(net, calib_data=images, calib_mode="naive"), [images]


def held_by_blocks() -> dict[str, Any]:
    """Functions and classes by their paths below `gluonlike`. A `Lambda` or a user's block may hold any."""
    paths = """nd.add nd.zeros nd.load nd.from_numpy nd.histogram nd.waitall nd.CachedOp nd.to_dlpack_for_read
    nd.multi_all_finite nd.sparse.zeros nd.contrib.isnan nd.contrib.foreach nd.contrib.boolean_mask sym.var
    sym.maximum autograd.pause random.seed image.imresize image.CastAug image.color_normalize image.imread
    image.imrotate executor.Executor"""
    return {path: operator.attrgetter(path)(mx) for path in paths.split()}


def samples() -> dict[str, Any]:
    def values(result: Any) -> Any:
        return [values(each) for each in result] if isinstance(result, list | tuple) else result.asnumpy()

    data = nd.array([[1, -2, 3, 0.5], [0, 1, -1, 2]])
    return {
        "arrays": arrays(),
        "symbols": {name: (symbol, data, values(symbol.eval(data=data))) for name, symbol in symbols()},
        "blocks": [(block, arguments, values(block(*arguments))) for block, arguments in blocks()],
        "held by blocks": held_by_blocks(),
        "initializers": [
            init.Zero(),
            init.Constant(2),
            init.Xavier(),
            init.Load({}),
            init.FusedRNN(None, 1, 1, "gru"),
        ],
    }
