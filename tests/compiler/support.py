"""What the compiler tests share."""

import re
from collections import Counter

import numpy as np

from gluonlike import autograd, nd, nn


class Formula(nn.HybridBlock):
    """A block that computes `function(F, *inputs)`."""

    def __init__(self, function, hybridize=True):
        super().__init__()
        self._function = function
        self.hybridize(hybridize)

    def hybrid_forward(self, F, *inputs):
        return self._function(F, *inputs)


def variables(*shapes):
    numbers = np.random.RandomState(0)
    arrays = [nd.array(numbers.randn(*shape)) for shape in shapes]
    for array in arrays:
        array.attach_grad()
    return arrays


def results(block, shapes):
    """The output of `block`, then the gradient of its sines for each input."""
    inputs = variables(*shapes)
    with autograd.record():
        output = block(*inputs)
        loss = output.sin()
    loss.backward()
    return [array.asnumpy() for array in (output, *(variable.grad for variable in inputs))]


def checked(function, *shapes):
    """A hybridized block that has given eager's value and gradients for inputs of these shapes."""
    block = Formula(function)
    expected = results(Formula(function, hybridize=False), shapes)
    for actual, wanted in zip(results(block, shapes), expected, strict=True):
        np.testing.assert_allclose(actual, wanted, rtol=1e-4, atol=1e-4 * np.abs(wanted).max(initial=1))
    return block


def steps(block, title="forward"):
    """The lines of one graph in `explain()` that compute something, without their results and remarks."""
    listing = block.explain().split(f"{title}(\n")[1].split("    return ")[0]
    return [line for line, remark in re.findall(r" = (.*)  # (.*)", listing) if not remark.startswith("view")]


def count(block, title="forward"):
    """How often each operator is computed, within fused loops too."""
    names = (re.match(r"fused\[(.*?)\]|_?(\w+)", line) for line in steps(block, title))
    return Counter(name for match in names for name in (match[1] or match[2]).split())


def families_of(block):
    """The block's plans that serve a family of shapes."""
    caches = (entry.capture.compiled.plans for entry in block._captures.entries.values())
    return [family for cache in caches for families in cache._families.values() for family in families]
