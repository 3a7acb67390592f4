"""The workloads in PyTorch, eager or under torch.compile."""

import os
from collections.abc import Callable
from contextlib import nullcontext
from functools import partial, singledispatch
from itertools import pairwise

import numpy as np
import torch

# Optimizers import this on first use. It belongs to the import's memory, not the workload's.
import torch._dynamo
import torch._inductor.config
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, gelu, mse_loss, scaled_dot_product_attention
from torch.optim import SGD, Optimizer

from benchmarks import changing_models, image_models, models, transformer_models
from benchmarks.architectures import CLASSES
from benchmarks.frameworks import PRECISION, Step, arrays
from benchmarks.frameworks.pytorch_layers import DEVICE, channels_last, channels_last_network

COMPILED = os.environ["BENCHMARK_TORCH_MODE"] == "compile"

if DEVICE == "cuda":
    torch.backends.cudnn.benchmark = True
    # Unlike `fp32_precision`, these exist in whichever PyTorch 2 is installed.
    torch.backends.cudnn.allow_tf32 = os.environ["BENCHMARK_TORCH_TF32"] == "1"
    torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32

if PRECISION == "bfloat16" and not torch.ops.mkldnn._is_mkldnn_bf16_supported():
    torch.backends.mkldnn.enabled = False  # Autocast would send an LSTM to oneDNN all the same, and fail.
autocast = nullcontext if PRECISION == "float32" else partial(torch.autocast, DEVICE, torch.bfloat16)
# Gluon adds epsilon before it corrects the variance's bias. This one makes the first update the same.
Adam = partial(torch.optim.Adam, eps=1e-8 / (1 - 0.999) ** 0.5)

State = tuple[Tensor, Tensor]


class Outputs(nn.Module):
    """A recurrent layer's outputs without its final states."""

    def __init__(self, layer: nn.Module) -> None:
        super().__init__()
        self.layer = layer

    def forward(self, inputs: Tensor) -> Tensor:
        return self.layer(inputs)[0]


class Unrolled(nn.Module):
    def __init__(self, cell: nn.Module) -> None:
        super().__init__()
        self.cell = cell

    def forward(self, inputs: Tensor) -> Tensor:
        state = torch.zeros_like(inputs[0]), torch.zeros_like(inputs[0])
        outputs = []
        for step_inputs in inputs.unbind():
            state = self.cell(step_inputs, state)
            outputs.append(state[0])
        return torch.stack(outputs)


class PeepholeCell(nn.Module):
    """An LSTM cell whose gates also see the cell state."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.input_peephole = nn.Parameter(torch.empty(1, width))
        self.forget_peephole = nn.Parameter(torch.empty(1, width))
        self.output_peephole = nn.Parameter(torch.empty(1, width))
        self.from_input = nn.Linear(width, 4 * width)
        self.from_hidden = nn.Linear(width, 4 * width)

    def forward(self, inputs: Tensor, state: State) -> State:
        hidden, cell = state
        gates = self.from_input(inputs) + self.from_hidden(hidden)
        input_gate, forget_gate, candidate, output_gate = gates.chunk(4, dim=1)
        input_gate = torch.sigmoid(input_gate + cell * self.input_peephole)
        forget_gate = torch.sigmoid(forget_gate + cell * self.forget_peephole)
        cell = forget_gate * cell + input_gate * torch.tanh(candidate)
        return torch.sigmoid(output_gate + cell * self.output_peephole) * torch.tanh(cell), cell


class DecoderLayer(nn.Module):
    """One token through a Transformer layer. Keys and values are (1, heads, length, width of a head)."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.before_attention = nn.LayerNorm(width)
        self.project = nn.Linear(width, 3 * width)
        self.mix = nn.Linear(width, width)
        self.before_mlp = nn.LayerNorm(width)
        self.expand = nn.Linear(width, 4 * width)
        self.contract = nn.Linear(4 * width, width)

    def forward(self, x: Tensor, keys: Tensor, values: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        query, key, value = self.project(self.before_attention(x)).view(3, 1, self.heads, 1, -1).unbind()
        keys, values = torch.cat([keys, key], 2), torch.cat([values, value], 2)
        x = x + self.mix(scaled_dot_product_attention(query, keys, values).view(1, -1))
        return x + self.contract(self.expand(self.before_mlp(x)).relu_()), keys, values


class CausalLayer(DecoderLayer):
    """The same weights over (batch, steps, width), with GELU."""

    def forward(self, x: Tensor) -> Tensor:  # type: ignore[override]
        heads = self.project(self.before_attention(x)).unflatten(2, (3, self.heads, -1))
        mixed = scaled_dot_product_attention(*heads.permute(2, 0, 3, 1, 4).unbind(), is_causal=True)
        x = x + self.mix(mixed.transpose(1, 2).flatten(2))
        return x + self.contract(gelu(self.expand(self.before_mlp(x))))


class Gpt(nn.Module):
    def __init__(self, model: transformer_models.Gpt) -> None:
        super().__init__()
        self.positions = nn.Parameter(torch.empty(1, model.steps, model.width))
        self.embedding = nn.Embedding(model.vocabulary, model.width)
        self.layers = nn.Sequential(*(CausalLayer(model.width, model.heads) for _ in range(model.layers)))
        self.norm = nn.LayerNorm(model.width)
        self.decoder = nn.Linear(model.width, model.vocabulary)

    def forward(self, tokens: Tensor) -> Tensor:
        return self.decoder(self.norm(self.layers(self.embedding(tokens) + self.positions)).flatten(0, 1))


def initialize(network: nn.Module) -> None:
    torch.manual_seed(0)
    with torch.no_grad():
        for position, parameter in enumerate(network.parameters()):
            parameter.copy_(torch.from_numpy(arrays.parameter(position, tuple(parameter.shape))))


def training_step(
    network: nn.Module,
    loss: Callable[..., Tensor],
    optimizer: Callable[..., Optimizer],
    rate: float,
    dynamic: bool = False,
) -> Callable[[Tensor, Tensor], np.ndarray]:
    updater = optimizer(network.parameters(), lr=rate, fused=True)

    def objective(inputs: Tensor, targets: Tensor) -> Tensor:
        return loss(network(inputs), targets)

    forward = torch.compile(objective, dynamic=dynamic) if COMPILED else objective

    def step(inputs: Tensor, targets: Tensor) -> np.ndarray:
        updater.zero_grad()
        with autocast():
            mean_loss = forward(inputs, targets)
        mean_loss.backward()
        updater.step()
        if DEVICE == "cuda":
            torch.cuda.synchronize()
            mean_loss = mean_loss.cpu()
        return mean_loss.detach().numpy()

    return step


def inference_step(network: nn.Module) -> Callable[[Tensor], np.ndarray]:
    network.eval()
    # Freezing lets the compiler fold and pack the weights. As an option of torch.compile, it would
    # come too late: the tracer reads the global setting.
    torch._inductor.config.freezing = True
    forward = torch.compile(network, dynamic=False) if COMPILED else network

    def step(inputs: Tensor) -> np.ndarray:
        with torch.inference_mode(), autocast():
            return forward(inputs).float().cpu().numpy()

    return step


def training(
    network: nn.Module, loss: Callable[..., Tensor], inputs: np.ndarray, targets: np.ndarray, optimizer: str
) -> Step:
    initialize(network)
    settings = {"sgd": (SGD, models.SGD_RATE), "adam": (Adam, models.ADAM_RATE)}[optimizer]
    step = training_step(network.to(DEVICE), loss, *settings)
    return partial(step, torch.tensor(inputs, device=DEVICE), torch.tensor(targets, device=DEVICE))


def inference(network: nn.Module, inputs: np.ndarray) -> Step:
    initialize(network)
    return partial(inference_step(network.to(DEVICE)), torch.tensor(inputs, device=DEVICE))


@singledispatch
def build(model: models.Model) -> Step:
    raise NotImplementedError(f"The PyTorch script has no function for {model}.")


@build.register
def language_model(model: models.LanguageModel) -> Step:
    network = nn.Sequential(
        nn.Embedding(model.vocabulary, model.width),
        nn.Dropout(model.dropout),
        Outputs(nn.LSTM(model.width, model.width, model.layers)),
        nn.Flatten(0, 1),
        nn.Linear(model.width, model.vocabulary),
    )
    tokens = arrays.tokens(model.steps, model.batch, vocabulary=model.vocabulary)
    labels = arrays.labels(tokens.size, classes=model.vocabulary)
    return training(network, cross_entropy, tokens, labels, "sgd")


@build.register
def recurrent(model: models.Recurrent) -> Step:
    layer = {"lstm": nn.LSTM, "gru": nn.GRU, "elman": nn.RNN}[model.kind]
    network = Outputs(layer(model.width, model.width, model.layers, bidirectional=model.bidirectional))
    inputs = arrays.inputs(model.steps, model.batch, model.width)
    if model.inference:
        return inference(network, inputs)
    targets = arrays.targets(model.steps, model.batch, model.directions * model.width)
    return training(network, mse_loss, inputs, targets, "sgd")


@build.register
def unrolled_cell(model: models.UnrolledCell) -> Step:
    cell = PeepholeCell(model.width) if model.peepholes else nn.LSTMCell(model.width, model.width)
    shape = model.steps, model.batch, model.width
    return training(Unrolled(cell), mse_loss, arrays.inputs(*shape), arrays.targets(*shape), "sgd")


@build.register
def perceptron(model: models.Perceptron) -> Step:
    network = nn.Sequential()
    for in_units, units in pairwise(model.widths[:-1]):
        network.extend([nn.Linear(in_units, units), nn.ReLU(inplace=True)])
    network.append(nn.Linear(model.widths[-2], model.widths[-1]))
    inputs = arrays.inputs(model.batch, model.widths[0])
    labels = arrays.labels(model.batch, classes=model.widths[-1])
    return training(network, cross_entropy, inputs, labels, "adam")


@build.register
def decoding(model: changing_models.Decoding) -> Step:
    layers = nn.ModuleList(DecoderLayer(model.width, model.heads) for _ in range(model.layers)).eval()
    initialize(layers)
    stack = [torch.compile(layer, dynamic=True) if COMPILED else layer for layer in layers]
    first = torch.tensor(arrays.targets(1, model.heads, 1, model.width // model.heads))
    tokens = torch.tensor(arrays.inputs(model.tokens, 1, model.width)).unbind()

    @torch.inference_mode()
    def step() -> np.ndarray:
        caches = [[first.clone(), first.clone()] for _ in stack]
        for x in tokens:
            for layer, cache in zip(stack, caches, strict=True):
                with autocast():
                    x, *cache[:] = layer(x, *cache)
            output = x.numpy()
        return output

    return step


@build.register
def gpt(model: transformer_models.Gpt) -> Step:
    tokens = arrays.tokens(model.batch, model.steps, vocabulary=model.vocabulary)
    labels = arrays.labels(tokens.size, classes=model.vocabulary)
    return training(Gpt(model), cross_entropy, tokens, labels, "adam")


@build.register
def tagging(model: changing_models.Tagging) -> Step:
    network = nn.Sequential(
        nn.Embedding(model.vocabulary, model.width),
        Outputs(nn.LSTM(model.width, model.width, model.layers, bidirectional=True)),
        nn.LayerNorm(2 * model.width),
        nn.Flatten(0, 1),
        nn.Linear(2 * model.width, model.width),
        nn.ReLU(inplace=True),
        nn.Linear(model.width, model.tags),
    )
    initialize(network)
    train = training_step(network, cross_entropy, Adam, models.ADAM_RATE, dynamic=True)
    batches = [list(map(torch.tensor, batch)) for batch in arrays.tagged_batches(model)]
    return lambda: np.mean([train(*batch) for batch in batches], keepdims=True, dtype=np.float64)


@build.register
def classifier(model: image_models.Classifier) -> Step:
    network, images = channels_last_network(model.layers), arrays.inputs(*model.input_shape)
    if model.inference:
        infer = inference_step(network)
        return lambda: infer(channels_last(images))
    labels = arrays.labels(model.batch, classes=CLASSES)
    train = training_step(network, cross_entropy, SGD, image_models.CLASSIFIER_SGD_RATE)
    return lambda: train(channels_last(images), torch.from_numpy(labels).to(DEVICE))


@build.register
def generator(model: image_models.Generator) -> Step:
    noise, images = arrays.inputs(*model.input_shape), arrays.targets(*model.output_shape)
    train = training_step(channels_last_network(model.layers), mse_loss, Adam, models.ADAM_RATE)
    return lambda: train(channels_last(noise), channels_last(images))


@build.register
def additions(model: models.Additions) -> Step:
    term = torch.tensor(arrays.inputs(model.size))

    def step() -> np.ndarray:
        total = term
        for _ in range(model.count):
            total = total + term
        return total.numpy()

    return step
