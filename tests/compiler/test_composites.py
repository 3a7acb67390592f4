"""Eager composites on large arrays, which run as plans."""

import weakref

import numpy as np
import pytest

from gluonlike import autograd, nd
from gluonlike.compiler.tape_entry import PlanEntry
from gluonlike.core.operand import REGISTRY
from gluonlike.core.state import override

SHAPE = 3, 12, 47, 41
WINDOW = {"kernel": (3, 3), "pad": (1, 1)}
CALLS = {
    "BatchNorm": lambda x, v: nd.BatchNorm(x, v(12), v(12), nd.zeros(12), nd.ones(12), fix_gamma=False),
    "_contrib_BatchNormWithReLU": lambda x, v: nd.contrib.BatchNormWithReLU(
        x, v(12), v(12) + 9, nd.zeros(12), nd.ones(12)
    ),
    "LayerNorm": lambda x, v: nd.LayerNorm(x, v(41), v(41)),
    "_rms_norm": lambda x, v: REGISTRY["_rms_norm"]()(x, v(41)),
    "InstanceNorm": lambda x, v: nd.InstanceNorm(x, v(12), v(12)),
    "GroupNorm": lambda x, v: nd.GroupNorm(x, v(3), v(3), num_groups=3),
    "L2Normalization": lambda x, v: nd.L2Normalization(x, mode="channel"),
    "LRN": lambda x, v: nd.LRN(x, nsize=3),
    "norm": lambda x, v: nd.norm(x, axis=3),
    "LeakyReLU": lambda x, v: nd.LeakyReLU(x, v(12), act_type="prelu"),
    "Pooling": lambda x, v: nd.Pooling(x, **WINDOW, stride=(2, 2)),
    "_contrib_AdaptiveAvgPooling2D": lambda x, v: nd.contrib.AdaptiveAvgPooling2D(x, 6),
    "Convolution": lambda x, v: nd.Convolution(x, v(5, 12, 3, 3), v(5), **WINDOW, num_filter=5),
    "Deconvolution": lambda x, v: nd.Deconvolution(x, v(12, 5, 3, 3), **WINDOW, num_filter=5),
}


def assert_close(actual, expected):
    np.testing.assert_allclose(actual, expected, rtol=0, atol=2e-4 * np.abs(expected).max() + 1e-6)


def differentiated(call, overwrites=False, twice=False):
    """Whether `call` ran as one plan, and its result and gradients."""
    random, variables = np.random.default_rng(0), []

    def variable(*shape):
        variables.append(nd.array(random.normal(size=shape)))
        variables[-1].attach_grad()
        return variables[-1]

    with autograd.record():
        data = variable(*SHAPE) * 1
        result = call(data, variable)
        is_plan = isinstance(result._link[0], PlanEntry)
        if overwrites:
            data += 1
        loss = (result.square() * nd.array(random.normal(size=result.shape))).sum()
        if twice:
            loss = autograd.grad(loss, variables[0], create_graph=True)[0].square().sum()
    loss.backward()
    return is_plan, [each.asnumpy() for each in (result, *(each.grad for each in variables))]


def test_every_operator_that_compiles_alone_is_tried():
    flagged = {kind.name for kind in REGISTRY.values() if kind.compiles_alone is True}
    assert {name for name in flagged if not name.endswith(("_v1", "int8_pooling"))} == CALLS.keys()


@pytest.mark.parametrize("name", CALLS)
@pytest.mark.parametrize("options", [{}, {"overwrites": True}, {"twice": True}], ids=str)
def test_results_and_gradients_are_the_references(name, options):
    is_plan, actual = differentiated(CALLS[name], **options)
    with override(use_kernels=False):
        was_plan, expected = differentiated(CALLS[name], twice=options.get("twice"))
    assert is_plan
    assert not was_plan
    for pair in zip(actual, expected, strict=True):
        assert_close(*pair)


@pytest.mark.parametrize("shape", [(9, 8, 31, 33), (1, 70, 1000), (2, 1, 70_001), (900, 8, 11), (9000, 8)])
def test_batch_statistics_keep_their_digits_beside_a_large_mean(shape):
    values = (np.random.default_rng(1).normal(size=shape) + 1000).astype("float32")
    mean, variance = nd.zeros(shape[1]), nd.zeros(shape[1])
    with autograd.record():
        nd.BatchNorm(nd.array(values), nd.ones(shape[1]), nd.zeros(shape[1]), mean, variance, momentum=0)
    axes = 0, *range(2, len(shape))
    np.testing.assert_allclose(mean.asnumpy(), values.mean(axes, "float64"), rtol=2e-7)
    np.testing.assert_allclose(variance.asnumpy(), values.var(axes, "float64"), rtol=1e-4)


def test_sizes_that_never_repeat_stay_right_once_compiling_stops_paying():
    random = np.random.default_rng(2)
    for width in range(300, 330):  # Each width is an attribute of a kernel, and may need a plan.
        values = random.normal(size=(width - 50, width))
        result = nd.LayerNorm(nd.array(values), nd.ones(width), nd.zeros(width), eps=0)
        assert_close(result.asnumpy(), (values - values.mean(1, keepdims=True)) / values.std(1)[:, None])
        image = nd.array(values[None, None])
        pooled = nd.contrib.AdaptiveAvgPooling2D(image, (width - 50, 7)).asnumpy()
        assert_close(pooled[0, 0, :, 0], values[:, : -(-width // 7)].mean(1))


def test_a_large_gradient_is_copied_into_the_buffer_that_views_share():
    x = nd.ones((300, 301))
    x.attach_grad()
    row, head = x.grad[7], nd.random.uniform(shape=x.shape)
    with autograd.record():
        y = x * 2
    y.backward(head)
    np.testing.assert_array_equal(row.asnumpy(), 2 * head.asnumpy()[7])


def test_take_is_right_as_a_plan_and_a_recorded_one_keeps_no_source():
    values = np.random.default_rng(0).normal(size=SHAPE).astype("float32")
    data, indices = nd.array(values), nd.array([[5, 0], [46, 5]])
    np.testing.assert_array_equal(data.take(indices, 2).asnumpy(), values[:, :, [[5, 0], [46, 5]]])
    data.attach_grad()
    with autograd.record():
        source = data + 1
        memory, taken = weakref.ref(source._array), source.take(indices, 2)
    del source
    assert memory() is None
    taken.backward()
    np.testing.assert_array_equal(data.grad[0, 0, :, 0].asnumpy(), np.bincount([5, 0, 46, 5]))
