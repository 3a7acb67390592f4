"""Random programs. Each is a seed: the block draws its steps as it runs, from the shapes that it meets.

To hunt through more of them than the tests do: `python -m tests.compiler.programs FIRST LAST`.
"""

import itertools
import math
import random
import sys
import tempfile
import traceback
from types import SimpleNamespace

import numpy as np

import gluonlike as mx
from gluonlike import autograd, nd, nn
from gluonlike.compiler import PASS_NAMES, without_passes
from gluonlike.ops.checks import broadcast_shapes

LARGEST = 4000


class Steps:
    """Each public method adds to `values`, starting from `x`."""

    def __init__(self, F, draw, values, block):
        self._F, self._draw, self._values, self._block = F, draw, values, block
        self.unused = []
        """Results that are returned but get no gradient, and so may hold anything."""

    def _another(self, fits):
        fitting = [value for value in self._values if fits(value.shape)]
        return self._draw.choice(self._draw.choice([fitting, fitting[-3:]]))

    def _axis(self, x):
        return self._draw.choice([x.ndim - 1, self._draw.randrange(x.ndim)])

    def unary(self, x):
        F = self._F
        return self._draw.choice(
            [
                F.tanh,
                F.sigmoid,
                F.relu,
                F.sin,
                F.negative,
                F.stop_gradient,
                F.identity,
                lambda x: x * 0.5 + 1,
                lambda x: 1 - x,
                lambda x: F.sqrt(x * x + 1),
                lambda x: F.exp(-x * x),
                lambda x: x / x.shape[-1],
                lambda x: x.astype("float64").tanh().astype("float32"),
            ]
        )(x)

    def arithmetic(self, x):
        y = self._another(lambda shape: _broadcast_size(shape, x.shape) <= max(LARGEST, x.size))
        return self._draw.choice(
            [lambda: x + y, lambda: y - x, lambda: x * y.tanh(), lambda: x / (y * y + 1)]
        )()

    def constant(self, x):
        F = self._F
        return self._draw.choice(
            [
                lambda: F.ones_like(x),
                lambda: F.zeros(x.shape) + 0.25,
                lambda: F.full(x.shape[-1:], 0.5) * x,
                lambda: F.arange(x.size).reshape(x.shape) / x.size,
            ]
        )()

    def reduce(self, x):
        axis = self._draw.choice([None, self._axis(x), self._axis(x), tuple({self._axis(x), self._axis(x)})])
        return x.mean(axis=axis, keepdims=self._draw.random() < 0.7)

    def cut(self, x):
        axis = self._axis(x)
        size = x.shape[axis]
        begin, end = self._draw.choice([0, size // 3, size // 2]), self._draw.choice([size, size - size // 4])
        return x.slice_axis(axis, begin, end)

    def subscript(self, x):
        return x[self._draw.choice([0, -1, slice(None, None, -1), (..., slice(None, None, 2))])]

    def split(self, x):
        axis = self._axis(x)
        parts = self._draw.choice([n for n in (1, 2, 3, 4) if x.shape[axis] % n == 0])
        return x.split(parts, axis)

    def gates(self, x):
        if x.shape[-1] % 2:
            return x
        first, second = x.split(2, x.ndim - 1)
        return first.sigmoid() * second.tanh()

    def join(self, x):
        if x.size > LARGEST:
            return x
        axis = self._axis(x)
        others = [
            self._another(
                lambda shape: len(shape) == x.ndim and _without(shape, axis) == _without(x.shape, axis)
            )
            for _ in range(self._draw.randint(1, 2))
        ]
        return self._F.concat(*self._draw.sample([x, *others], len(others) + 1), dim=axis)

    def stack(self, x):
        if x.ndim > 3 or x.size > LARGEST:
            return x
        return self._F.stack(x, self._another(x.shape.__eq__), axis=self._draw.randint(0, x.ndim))

    def transpose(self, x):
        return x.transpose(self._draw.sample(range(x.ndim), x.ndim))

    def reshape(self, x):
        shapes = [(-1,), (-1, x.shape[-1]), (x.shape[0], -1), (1, -1, x.shape[-1]), (x.shape[0], 1, -1)]
        return x.reshape(self._draw.choice(shapes))

    def broadcast(self, x):
        return x.broadcast_to([3 if size == 1 and x.size < LARGEST else size for size in x.shape])

    def dense(self, x):
        block = self._block
        layer = self._draw.choice([block.square, block.square, block.tied, block.wide])
        count = self._draw.randint(1, 3)
        return [layer(self._another(lambda shape: shape[-1] == block.width)) for _ in range(count)]

    def masked(self, x):
        """A layer sees NaN or infinity, in rows that reach no result or no gradient."""
        F, block = self._F, self._block
        x, y = (self._another(lambda shape: shape[-1] == block.width) for _ in range(2))
        layer = self._draw.choice([block.square, block.tied, lambda x: block.square(block.tied(x).tanh())])
        is_bad = y.slice_axis(-1, 0, 1).broadcast_like(y) > 0.3
        bad = layer(F.where(is_bad, F.full(y.shape, self._draw.choice([math.nan, math.inf, -math.inf])), y))
        if self._draw.random() < 0.5:
            self.unused.append(bad)
            return layer(x)
        return [layer(x), F.where(is_bad, F.zeros_like(bad), F.stop_gradient(bad))]

    def shared_weight(self, x):
        x = self._another(lambda shape: shape[-1] == self._block.width)
        return self._F.dot(x, self._block.square.weight.data(), transpose_b=self._draw.random() < 0.5)

    def python_state(self, x):
        block = self._block
        settings = block._gain, block.config.shift, block.table[1], block.factors["a"][0], block.schedule()
        return x * float(self._draw.choice(settings))

    def product(self, x):
        if x.ndim != 2 or max(x.shape) > 80:
            return x
        flip_a, flip_b = self._draw.choice([(False, True), (True, False)])
        y = self._another(lambda shape: len(shape) == 2 and shape[flip_b] == x.shape[flip_b])
        return self._F.dot(x, y, transpose_a=flip_a, transpose_b=flip_b) / x.shape[flip_b]

    def softmax(self, x):
        return self._draw.choice([self._F.softmax, self._F.log_softmax])(x, axis=self._axis(x))

    def standardize(self, x):
        centred = x - x.mean(axis=-1, keepdims=True)
        return centred / (centred.square().mean(axis=-1, keepdims=True) + 0.5).sqrt()

    def select(self, x):
        y = self._another(x.shape.__eq__)
        return self._F.where(x > 0.3, x, y) + (y < 0.3) * x

    def image(self, x):
        """A convolution or a pooling, whose layout the steps after it inherit."""
        if x.ndim != 3 or x.shape[1] != self._block.width:
            return x.reshape((1, -1, x.shape[-1])).swapaxes(1, 2)
        if self._draw.random() < 0.6:
            return self._block.conv(x)
        return self._F.Pooling(x, kernel=(3,), pad=(1,), pool_type="avg")

    def dropout(self, x):
        return self._F.Dropout(x, p=0.25)

    def batch_norm(self, x):
        return self._block.norm(self._another(lambda shape: shape[-1] == self._block.width))


NAMES = [name for name in vars(Steps) if not name.startswith("_")]
NAMES += [
    "arithmetic",
    "arithmetic",
    "unary",
    "dense",
    "dense",
    "gates",
    "constant",
    "image",
    "image",
    "masked",
]


def _broadcast_size(first, second):
    try:
        return math.prod(broadcast_shapes(first, second))
    except ValueError:
        return math.inf


def _without(shape, axis):
    return shape[:axis] + shape[axis + 1 :]


class Schedule:
    time = 1

    def __call__(self):
        return 1 / self.time


class RandomProgram(nn.HybridBlock):
    def __init__(self, seed, width):
        super().__init__()
        self.seed, self.width = seed, width
        self.square = nn.Dense(width, in_units=width, flatten=False)
        self.tied = nn.Dense(width, in_units=width, flatten=False, params=self.square.params)
        self.wide = nn.Dense(2 * width, in_units=width, flatten=False, use_bias=False)
        self.conv = nn.Conv1D(width, 3, padding=1, in_channels=width)
        self.norm = nn.BatchNorm(axis=-1, epsilon=0.5, in_channels=width)
        self._gain, self.config, self.table = 1.0, SimpleNamespace(shift=1.0), np.ones(2)
        self.factors, self.schedule = {"a": [1.0]}, Schedule()

    def change(self, kind):
        """Change one thing that the steps may read, without assigning a public attribute."""
        match kind:
            case 0:
                self._gain /= 2
            case 1:
                self.config.shift /= 2
            case 2:
                self.table[:] /= 2
            case 3:
                self.factors["a"][0] /= 2
            case 4:
                self.schedule.time += 1
            case 5:
                self.square.weight.data()[:] *= -0.5

    def hybrid_forward(self, F, first, nested, *, named):
        draw = random.Random(self.seed)
        values = [first, nested[0], nested[1][0], named]
        steps = Steps(F, draw, values, self)
        # A few kinds of step, used often, meet each other in more ways than all kinds used seldom.
        names = draw.choice([NAMES, ["arithmetic", *draw.sample(NAMES, 4)]])
        for _ in range(draw.randint(3, 24)):
            results = getattr(steps, draw.choice(names))(
                draw.choice(draw.choice([values, *[values[-2:]] * 3]))
            )
            values += results if isinstance(results, list) else [results]
        last = steps.python_state(values[-1]) if draw.random() < 0.5 else values[-1]
        return [last, *draw.sample(values, draw.randint(0, 3))], steps.unused


def call(block, inputs):
    return block(inputs[0], [inputs[1], (inputs[2],)], named=inputs[3])


def step(block, inputs, draw, numbers):
    """Outputs, gradients and running statistics of one call, by name."""
    anchor = nd.zeros(1)  # Keeps the loss on the tape even if no head is.
    anchor.attach_grad()
    outputs, unused = call(block, inputs)
    if autograd.is_recording():
        heads = [output for output in outputs if draw.random() < 0.7]
        sum(((head * nd.array(numbers.randn(*head.shape))).sum() for head in heads), anchor).backward()
    parameters = block._collect_params_with_prefix()
    arrays = {
        **{f"output {index}": output for index, output in enumerate(outputs + unused)},
        **{f"gradient {index}": array.grad for index, array in enumerate(inputs) if array.grad is not None},
        **{name: p.data() if p.grad_req == "null" else p.grad() for name, p in parameters.items()},
    }
    return {name: array.asnumpy() for name, array in arrays.items()}


def exported_outputs(block, inputs):
    """None for the rare program that uses no input."""
    with tempfile.TemporaryDirectory() as folder:
        graph, weights = block.export(f"{folder}/model")
        named = {f"data{index}": array for index, array in enumerate(inputs)}
        if named.keys().isdisjoint(mx.sym.load(graph).list_inputs()):
            return None
        outputs = nn.SymbolBlock.imports(graph, list(named), weights)(*inputs)
    return outputs if isinstance(outputs, list) else [outputs]


def inputs_of(seed, rows, width, numbers):
    draw = random.Random(f"shapes {seed}")
    shapes = [(rows, width)] * 3 + [(width,), (rows, 1), (2, rows, width), (3, 1, width), (2, width, 6)]
    inputs = [nd.array(numbers.randn(*shape)) for shape in [shapes[0], *draw.sample(shapes, 3)]]
    if draw.random() < 0.3:
        inputs[draw.randint(1, 3)] = draw.choice(inputs)
    for array in inputs:
        if draw.random() < 0.8:
            array.attach_grad()
    return inputs


def run(seed, hybridize, refused=()):
    """The results of one block: before and after a change, for some seeds of its export, and at other sizes.

    Also the sizes that the program does not take. Those that are known to be `refused` are left out.
    """
    draw, numbers = random.Random(f"inputs {seed}"), np.random.RandomState(seed)
    rows, width = draw.choice([1, 2, 2, 4, 4, 7, 7, 131]), draw.choice([1, 2, 4, 6, 17, 36])
    inputs = inputs_of(seed, rows, width, numbers)
    block = RandomProgram(seed, width)
    mx.random.seed(seed)
    block.initialize(mx.init.Normal(width**-0.5))
    block.hybridize(hybridize)
    skipped = draw.sample(PASS_NAMES, draw.choice([0, 0, 0, 1, 2]))
    scope, train_mode = draw.choice([autograd.record] * 5 + [autograd.pause]), draw.random() < 0.7
    results = {}
    for turn in "first", "second":
        with without_passes(*skipped), scope(train_mode=train_mode):
            results |= {f"{turn} {name}": value for name, value in step(block, inputs, draw, numbers).items()}
        for kind in draw.sample(range(6), 3):
            block.change(kind)
    if draw.random() < 0.3:
        others = [nd.array(numbers.randn(*array.shape)) for array in inputs]
        outputs = (hybridize and exported_outputs(block, others)) or itertools.chain(*call(block, others))
        results |= {f"exported {index}": output.asnumpy() for index, output in enumerate(outputs)}
    failures = []
    for size in 9, 13, 0, 1, 21:
        draw, numbers = random.Random(f"{seed} {size}"), np.random.RandomState([seed, size])
        mx.random.seed(size)
        try:
            with without_passes(*skipped), scope(train_mode=train_mode):
                found = (
                    {}
                    if size in refused
                    else step(block, inputs_of(seed, size, width, numbers), draw, numbers)
                )
        except (mx.MXNetError, IndexError, ZeroDivisionError):
            if hybridize or size:
                raise
            failures.append(size)  # Such as the first row of none.
        else:
            results |= {f"size {size} {name}": value for name, value in found.items()}
    return results, failures


def check(seed):
    expected, refused = run(seed, hybridize=False)
    if refused:  # A call that failed halfway has left its marks.
        expected, _ = run(seed, False, refused)
    actual, _ = run(seed, True, refused)
    assert actual.keys() == expected.keys()
    for name, wanted in expected.items():
        scale = np.abs(wanted[np.isfinite(wanted)]).max(initial=1)
        np.testing.assert_allclose(actual[name], wanted, rtol=0, atol=2e-4 * scale, err_msg=name, strict=True)


if __name__ == "__main__":
    for seed in range(*map(int, sys.argv[1:])):
        try:
            check(seed)
        except Exception as error:
            place = traceback.extract_tb(error.__traceback__)[-1]
            print(seed, place.name, place.lineno, " ".join(repr(error).split())[:200], flush=True)
        if seed % 100 == 99:
            print("reached", seed, flush=True)
