"""What a row of the operator table is. This needs only NumPy, so that MXNet's environment can load it."""

import zlib
from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np


@dataclass(frozen=True)
class Input:
    """A recipe for an array. Floating-point ones are differentiated unless `fixed` or `state`."""

    text: str
    draw: Callable
    dtype: str = "float32"
    role: str = "variable"

    def astype(self, dtype):
        return replace(self, text=f"{self.text}:{dtype}", dtype=dtype)

    @property
    def is_variable(self):
        return self.role == "variable" and self.dtype.startswith("float")


def normal(*shape):
    return Input("x".join(map(str, shape)), lambda random: random.standard_normal(shape))


def between(low, high, *shape):
    return Input(f"{normal(*shape).text}[{low},{high}]", lambda random: random.uniform(low, high, shape))


def positive(*shape):
    return between(0.5, 2, *shape)


def values(*rows):
    return Input(str(list(rows)).replace(" ", ""), lambda random: np.array(rows))


def indices(count, *shape):
    """Whole numbers below `count`, in float32 as MXNet's users pass them."""
    return fixed(Input(f"{normal(*shape).text}<{count}", lambda random: random.randint(count, size=shape)))


def fixed(recipe):
    return replace(recipe, role="fixed")


def state(recipe):
    """An input that the operator may change. Its final contents are compared too."""
    return replace(recipe, role="state")


@dataclass(frozen=True)
class Case:
    op: str
    inputs: tuple
    attributes: dict
    training: bool = False
    is_random: bool = False
    is_smooth: bool = True
    is_large: bool = False
    tolerance: float = 2e-5
    stated: dict = field(default_factory=dict)
    error: tuple = ()

    def in_training(self):
        return replace(self, training=True)

    def random(self):
        """Only shapes and element types can match MXNet's."""
        return replace(self, is_random=True)

    def not_smooth(self):
        """Finite differences do not apply: the inputs sit on a kink, or the gradient is a convention."""
        return replace(self, is_smooth=False)

    def large(self):
        """For kernels: neither recorded from MXNet nor checked by finite differences."""
        return replace(self, is_large=True)

    def within(self, tolerance):
        return replace(self, tolerance=tolerance)

    def expecting(self, **stated):
        """State `outputs`, `gradients` or both, where MXNet is wrong or has no answer.

        Each is a list with one array per result or per variable, or a function from the input arrays to
        that list. Stated gradients are for head gradients of ones. With stated outputs, MXNet is not run.
        """
        return replace(self, stated=stated)

    def fails(self, error, message):
        """The call raises the class of `core.errors` named `error`, with `message` in its text."""
        return replace(self, error=(error, message))

    @property
    def id(self):
        words = [recipe.text for recipe in self.inputs]
        words += [f"{name}={value}".replace(" ", "") for name, value in self.attributes.items()]
        return f"{self.op}({','.join(words)}){'-training' if self.training else ''}"

    @property
    def is_recorded(self):
        return not (self.error or self.is_large or "outputs" in self.stated)

    def generator(self, purpose):
        # Unlike NumPy's newer generators, this one draws the same in every version.
        return np.random.RandomState(zlib.crc32(f"{purpose} {self.id}".encode()))

    def arrays(self):
        random = self.generator("inputs")
        return [recipe.draw(random).astype(recipe.dtype) for recipe in self.inputs]

    def head_gradients(self, shapes):
        random = self.generator("heads")
        return [np.ones(s) if "gradients" in self.stated else random.standard_normal(s) for s in shapes]


def case(op, /, *inputs, **attributes):
    return Case(op, inputs, attributes)


def evaluate(case, function, nd, autograd, differentiate=True):
    """The outputs, gradients and final state of `function` on the case's inputs, in either library."""
    inputs = [nd.array(array, dtype=array.dtype) for array in case.arrays()]
    recipes = list(zip(case.inputs, inputs, strict=True))
    variables = [array for recipe, array in recipes if recipe.is_variable and differentiate]
    for variable in variables:
        variable.attach_grad()
    with autograd.record(train_mode=case.training):
        results = function(*inputs)
    outputs = list(results) if isinstance(results, list | tuple) else [results]
    if variables:
        heads = [output for output in outputs if np.dtype(output.dtype).kind == "f"]
        drawn = case.head_gradients([head.shape for head in heads])
        gradients = [nd.array(array, dtype=head.dtype) for array, head in zip(drawn, heads, strict=True)]
        autograd.backward(heads, gradients, train_mode=case.training)
    return {
        "outputs": [output.asnumpy() for output in outputs],
        "gradients": [variable.grad.asnumpy() for variable in variables],
        "state": [array.asnumpy() for recipe, array in recipes if recipe.role == "state"],
    }
