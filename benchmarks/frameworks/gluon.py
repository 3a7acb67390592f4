"""The one Gluon script, run by both gluonlike and MXNet."""

import os
from collections.abc import Callable, Iterable, Iterator
from functools import partial, singledispatch
from itertools import cycle, pairwise
from typing import Any

import numpy as np

from benchmarks import (
    changing_models,
    detection_models,
    image_models,
    models,
    quantized_models,
    transformer_models,
)
from benchmarks.architectures import CLASSES, COLORS
from benchmarks.frameworks import Step, arrays, gluon_augmentation
from benchmarks.frameworks.gluon_layers import (
    DecoderLayer,
    Gpt,
    MeanLoss,
    NextWord,
    PeepholeCell,
    Unrolled,
    generator_block,
)
from benchmarks.frameworks.gluon_package import gluon, mx, nn, rnn

CONTEXT = mx.Context(os.environ.get("BENCHMARK_DEVICE", "cpu"))
KVSTORE = os.environ.get("BENCHMARK_KVSTORE", "device")
STATIC = {"static_alloc": True, "static_shape": True}
# MXNet fuses a graph for inference only when it is asked to.
FUSING_BACKEND = os.environ.get("BENCHMARK_GLUON_BACKEND")


def prepare(block: Any, starting_values: Iterable[np.ndarray]) -> None:
    mx.random.seed(0)
    block.initialize(mx.init.Zero(), ctx=CONTEXT)
    for parameter, values in zip(block.collect_params().values(), starting_values, strict=True):
        parameter.set_data(mx.nd.array(values))
        mx.nd.waitall()  # Queued copies would pile up and raise the peak memory.
    block.hybridize(**STATIC)


def by_position(block: Any) -> Iterator[np.ndarray]:
    for position, parameter in enumerate(block.collect_params().values()):
        yield arrays.parameter(position, parameter.shape)


def training_step(
    network: Any,
    loss: Any,
    starting_values: Iterable[np.ndarray],
    optimizer: str,
    rate: float,
    hybridized: bool = True,
    static_shape: bool = True,
) -> Callable[[Any, Any], np.ndarray]:
    objective = MeanLoss(network, loss)
    prepare(objective, starting_values)
    objective.hybridize(hybridized, static_alloc=True, static_shape=static_shape)
    trainer = gluon.Trainer(objective.collect_params(), optimizer, {"learning_rate": rate}, KVSTORE)

    def step(inputs: Any, targets: Any) -> np.ndarray:
        with mx.autograd.record():
            mean_loss = objective(inputs, targets)
        mean_loss.backward()
        trainer.step(1)
        mx.nd.waitall()
        return mean_loss.asnumpy()

    return step


def training(network: Any, loss: Any, inputs: np.ndarray, targets: np.ndarray, optimizer: str) -> Step:
    rate = {"sgd": models.SGD_RATE, "adam": models.ADAM_RATE}[optimizer]
    step = training_step(network, loss, by_position(network), optimizer, rate)
    return partial(step, mx.nd.array(inputs, ctx=CONTEXT), mx.nd.array(targets, ctx=CONTEXT))


def inference(network: Any, inputs: np.ndarray) -> Step:
    prepare(network, by_position(network))
    batch = mx.nd.array(inputs, ctx=CONTEXT)
    return lambda: network(batch).asnumpy()


def zoo_network(model: image_models.Classifier) -> Any:
    """The network with its shapes known. Nothing has run, so the first step is the first call."""
    network = gluon.model_zoo.vision.get_model(model.name)
    network.infer_shape(mx.nd.zeros(model.input_shape))
    return network


def predicting_step(network: Any, example: np.ndarray, in_int8: bool) -> Callable[[np.ndarray], np.ndarray]:
    if in_int8:  # In MXNet this includes oneDNN's graph fusion.
        batches = gluon.data.DataLoader(
            gluon.data.ArrayDataset(example, np.zeros(len(example))), len(example)
        )
        network = mx.contrib.quantization.quantize_net(network, calib_data=batches, calib_mode="naive")
        network.hybridize(**STATIC)
    elif FUSING_BACKEND:
        network.optimize_for(mx.nd.array(example), backend=FUSING_BACKEND, **STATIC)
    return lambda images: network(mx.nd.array(images, ctx=CONTEXT)).asnumpy()


def classifying_step(
    model: image_models.Classifier, in_int8: bool = False
) -> Callable[[np.ndarray], np.ndarray]:
    network = zoo_network(model)
    prepare(network, arrays.layer_parameters(model.layers))
    return predicting_step(network, arrays.inputs(*model.input_shape), in_int8)


def squared_error() -> Any:
    return gluon.loss.L2Loss(weight=2)  # L2Loss halves the square.


@singledispatch
def build(model: models.Model, **options: Any) -> Step:
    raise NotImplementedError(f"The Gluon script has no function for {model}.")


@build.register
def language_model(model: models.LanguageModel) -> Step:
    network = nn.HybridSequential()
    network.add(
        nn.Embedding(model.vocabulary, model.width),
        nn.Dropout(model.dropout),
        rnn.LSTM(model.width, model.layers, input_size=model.width),
        nn.HybridLambda(lambda F, outputs: F.reshape(outputs, shape=(-1, model.width))),
        nn.Dense(model.vocabulary, in_units=model.width),
    )
    tokens = arrays.tokens(model.steps, model.batch, vocabulary=model.vocabulary)
    labels = arrays.labels(tokens.size, classes=model.vocabulary)
    return training(network, gluon.loss.SoftmaxCrossEntropyLoss(), tokens, labels, "sgd")


@build.register
def recurrent(model: models.Recurrent) -> Step:
    layer = {"lstm": rnn.LSTM, "gru": rnn.GRU, "elman": partial(rnn.RNN, activation="tanh")}[model.kind]
    network = nn.HybridSequential()  # Inside a block, the zero states belong to the hybridized graph.
    network.add(layer(model.width, model.layers, bidirectional=model.bidirectional, input_size=model.width))
    inputs = arrays.inputs(model.steps, model.batch, model.width)
    if model.inference:
        return inference(network, inputs)
    targets = arrays.targets(model.steps, model.batch, model.directions * model.width)
    return training(network, squared_error(), inputs, targets, "sgd")


@build.register
def unrolled_cell(model: models.UnrolledCell) -> Step:
    cell = PeepholeCell(model.width) if model.peepholes else rnn.LSTMCell(model.width, input_size=model.width)
    shape = model.steps, model.batch, model.width
    network = Unrolled(cell, model.steps)
    return training(network, squared_error(), arrays.inputs(*shape), arrays.targets(*shape), "sgd")


@build.register
def perceptron(model: models.Perceptron) -> Step:
    network = nn.HybridSequential()
    for in_units, units in pairwise(model.widths[:-1]):
        network.add(nn.Dense(units, activation="relu", in_units=in_units))
    network.add(nn.Dense(model.widths[-1], in_units=model.widths[-2]))
    inputs = arrays.inputs(model.batch, model.widths[0])
    labels = arrays.labels(model.batch, classes=model.widths[-1])
    return training(network, gluon.loss.SoftmaxCrossEntropyLoss(), inputs, labels, "adam")


@build.register
def decoding(model: changing_models.Decoding) -> Step:
    layers = nn.Sequential()
    layers.add(*(DecoderLayer(model.width, model.heads) for _ in range(model.layers)))
    prepare(layers, by_position(layers))
    layers.hybridize(static_alloc=True)
    first = mx.nd.array(arrays.targets(model.heads, 1, model.width // model.heads))
    tokens = [mx.nd.array(token) for token in arrays.inputs(model.tokens, 1, model.width)]
    stack = list(layers)

    def step() -> np.ndarray:
        caches = [[first, first.copy()] for _ in stack]
        for x in tokens:
            for layer, cache in zip(stack, caches, strict=True):
                x, *cache[:] = layer(x, *cache)
            output = x.asnumpy()
        return output

    return step


@build.register
def gpt(model: transformer_models.Gpt) -> Step:
    tokens = arrays.tokens(model.batch, model.steps, vocabulary=model.vocabulary)
    labels = arrays.labels(tokens.size, classes=model.vocabulary)
    return training(Gpt(model), gluon.loss.SoftmaxCrossEntropyLoss(), tokens, labels, "adam")


@build.register
def tagging(model: changing_models.Tagging) -> Step:
    network = nn.HybridSequential()
    network.add(
        nn.Embedding(model.vocabulary, model.width),
        rnn.LSTM(model.width, model.layers, bidirectional=True, input_size=model.width),
        nn.LayerNorm(in_channels=2 * model.width),
        nn.HybridLambda(lambda F, outputs: F.reshape(outputs, shape=(-1, 2 * model.width))),
        nn.Dense(model.width, activation="relu", in_units=2 * model.width),
        nn.Dense(model.tags, in_units=model.width),
    )
    loss = gluon.loss.SoftmaxCrossEntropyLoss()
    train = training_step(network, loss, by_position(network), "adam", models.ADAM_RATE, static_shape=False)
    batches = [list(map(mx.nd.array, batch)) for batch in arrays.tagged_batches(model)]
    return lambda: np.mean([train(*batch) for batch in batches], keepdims=True, dtype=np.float64)


@build.register
def classifier(model: image_models.Classifier, in_int8: bool = False) -> Step:
    images = arrays.inputs(*model.input_shape)
    if model.inference:
        return partial(classifying_step(model, in_int8), images)
    labels = arrays.labels(model.batch, classes=CLASSES)
    loss, values = gluon.loss.SoftmaxCrossEntropyLoss(), arrays.layer_parameters(model.layers)
    train = training_step(
        zoo_network(model), loss, values, "sgd", image_models.CLASSIFIER_SGD_RATE, model.compiled
    )
    return lambda: train(mx.nd.array(images, ctx=CONTEXT), mx.nd.array(labels, ctx=CONTEXT))


@build.register
def new_sizes(model: image_models.NewSizes) -> Step:
    classify, sizes = (
        classifying_step(model.classifier),
        iter([size for size in model.sizes for _ in range(model.repeats)]),
    )
    pixels = arrays.inputs(model.classifier.batch, COLORS, *np.max(model.sizes, axis=0))
    return lambda: classify(pixels[(..., *map(slice, next(sizes)))])


@build.register
def generator(model: image_models.Generator) -> Step:
    network = nn.HybridSequential()
    network.add(*map(generator_block, model.layers))
    noise, images = arrays.inputs(*model.input_shape), arrays.targets(*model.output_shape)
    values = arrays.layer_parameters(model.layers)
    train = training_step(network, squared_error(), values, "adam", models.ADAM_RATE)
    return lambda: train(mx.nd.array(noise, ctx=CONTEXT), mx.nd.array(images, ctx=CONTEXT))


@build.register
def ssd(model: detection_models.Ssd, in_int8: bool = False) -> Step:
    files = model.checkpoint
    network = gluon.SymbolBlock.imports(f"{files}-symbol.json", ["data"], f"{files}-0000.params")
    with np.load(files.parent / "ref.npz") as reference:
        images = np.ascontiguousarray(reference["images"][:1].transpose(0, 3, 1, 2), np.float32)
    network.hybridize(**STATIC)
    return partial(predicting_step(network, images, in_int8), images)


@build.register
def generation(model: quantized_models.Generation, in_int8: bool = False) -> Step:
    network = NextWord(model)
    prepare(network, by_position(network))
    start = mx.nd.zeros((1, 1)), network.lstm.begin_state(1)
    network(*start)
    predict = mx.contrib.quantization.quantize_net(network) if in_int8 else network

    def step() -> np.ndarray:
        token, state = start
        for _ in range(model.tokens):
            scores, state = predict(token, state)
            values = scores.asnumpy()
            token = mx.nd.array([[values.argmax()]])
        return values

    return step


@build.register
def quantized(model: quantized_models.Quantized) -> Step:
    return build(model.original, in_int8=True)


@build.register
def suppression(model: detection_models.Suppression) -> Step:
    rows = mx.nd.array(arrays.detections(model.batch, model.classes, model.anchors))
    options = {"overlap_thresh": 0.45, "valid_thresh": 0.01, "topk": model.topk, "id_index": 0}
    return lambda: mx.nd.contrib.box_nms(rows, **options)[:, : model.topk].asnumpy()


@build.register
def region_pooling(model: detection_models.RegionPooling) -> Step:
    features = mx.nd.array(arrays.inputs(1, model.channels, *model.size))
    corners = arrays.corners(model.regions) * np.tile(model.size[::-1], 2) * model.stride
    rois = mx.nd.array(np.pad(corners, [(0, 0), (1, 0)]))
    pool = partial(mx.nd.contrib.ROIAlign, sample_ratio=2) if model.interpolates else mx.nd.ROIPooling
    options = {"pooled_size": (model.bins, model.bins), "spatial_scale": 1 / model.stride}
    return lambda: pool(features, rois, **options).asnumpy()


@build.register
def sparse_lookup(model: models.SparseLookup) -> Step:
    network = nn.Embedding(model.rows, model.width, sparse_grad=True)
    step = training_step(
        network,
        gluon.loss.L2Loss(),
        by_position(network),
        model.optimizer,
        models.ADAM_RATE,
        model.hybridized,
    )
    # Many batches, so that the rows are not always in the cache.
    batches = cycle([mx.nd.array(ids) for ids in arrays.tokens(256, model.lookups, vocabulary=model.rows)])
    targets = mx.nd.array(arrays.targets(model.lookups, model.width))
    return lambda: step(next(batches), targets)


build.register(gluon_augmentation.build)


@build.register
def additions(model: models.Additions) -> Step:
    term = (mx.np if model.in_numpy_mode else mx.nd).array(arrays.inputs(model.size))

    def step() -> np.ndarray:
        total = term
        for _ in range(model.count):
            total = total + term
        return total.asnumpy()

    return step
