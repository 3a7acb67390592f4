"""Each pass does its job, and only its absence leaves the job undone."""

import numpy as np
import pytest

from gluonlike import autograd, nd, nn
from gluonlike.compiler import PASS_NAMES, without_passes
from gluonlike.core.state import override
from gluonlike.errors import ArgumentError
from tests.compiler.support import Formula, checked, count, steps, variables


def dense(F, x, weight):
    return F.FullyConnected(x, weight, num_hidden=weight.shape[0], no_bias=True)


def recurrence(F, x, weight):
    for _ in range(4):
        x = dense(F, x, weight).tanh()
    return x


def gated(F, x, y):
    first, second = (x + y).split(2, axis=1)
    return first * second


def rejoined(F, x):
    return F.concat(x[:1], x[1:], dim=0).tanh()


def padded(F, x, weight):
    """The weights get no gradient, for which the padded image would be kept."""
    image = F.pad(x, "constant", (0, 0, 0, 0, 0, 1, 2, 1))
    return F.Convolution(image, F.BlockGrad(weight), kernel=(3, 3), stride=(2, 1), num_filter=4, no_bias=True)


def attention(F, x):
    heads = x.swapaxes(0, 1)
    return F.batch_dot(F.softmax(F.batch_dot(heads, heads, transpose_b=True)), heads)


def masked(F, x):
    return (x * (x.as_np_ndarray() > 0)).as_nd_ndarray()


def scaled_by_its_sum(F, x):
    return F.np.tanh(x * F.np.sum(x) + 1).as_nd_ndarray()


def loops(block):
    return len(steps(block))


def products(title):
    return lambda block: count(block, title)["matmul"]


# The function and its shapes, a measure of the graph, and its value with and without the pass.
JOBS = {
    "skip_booleans": (masked, [(3, 4)], lambda b: count(b)["npi_greater_scalar"], 0, 1),
    "lift_scalars": (scaled_by_its_sum, [(3, 4)], loops, 2, 3),
    "fuse_attention": (attention, [(5, 2, 3)], products("forward"), 0, 2),
    "absorb_head_layouts": (attention, [(5, 2, 3)], lambda b: count(b)["permute"], 0, 1),
    "propagate_layouts": (lambda F, x: x.T.tanh().T, [(3, 4)], lambda b: count(b)["permute"], 0, 2),
    "merge_duplicates": (lambda F, x: x.exp() + x.exp(), [(3, 4)], lambda b: count(b)["exp"], 1, 2),
    "fold_constants": (lambda F, x: x * F.arange(4).sqrt(), [(3, 4)], lambda b: count(b)["sqrt"], 0, 1),
    "simplify_views": (rejoined, [(3, 4)], lambda b: count(b)["join"], 0, 1),
    "batch_products": (
        lambda F, x, y, w: dense(F, x, w) * dense(F, y, w),
        [(3, 4), (3, 4), (5, 4)],
        products("forward"),
        1,
        2,
    ),
    "absorb_padding": (padded, [(2, 3, 6, 5), (4, 3, 3, 3)], lambda b: count(b)["Pad"], 0, 1),
    "gather_sums": (recurrence, [(3, 4), (4, 4)], products("backward"), 4 + 1, 4 + 4),
    "push_slices": (gated, [(3, 8), (3, 8)], loops, 1, 4),
    "fuse_loops": (lambda F, x: x.exp() / x.exp().sum(-1, keepdims=True), [(3, 4)], loops, 1, 3),
    "fuse_epilogues": (lambda F, x, w: dense(F, x, w).tanh(), [(3, 4), (5, 4)], loops, 1, 2),
}


@pytest.mark.parametrize("name", JOBS)
def test_a_pass_does_its_job_and_can_be_switched_off(name):
    function, shapes, measure, with_it, without_it = JOBS[name]
    assert measure(checked(function, *shapes)) == with_it
    with without_passes(name):
        assert measure(checked(function, *shapes)) == without_it


def test_an_expansion_fuses_with_its_depthwise_convolution_unless_it_is_needed_again():
    def block(F, x, w, taps, returns_both=False):
        wide = F.Convolution(x, w, kernel=(1, 1), num_filter=6, no_bias=True).relu()
        out = F.Convolution(wide, taps, kernel=(3, 3), num_filter=6, num_group=6, no_bias=True).relu()
        return [out, wide] if returns_both else out

    def is_fused(**options):
        net = nn.HybridLambda(lambda F, *arrays: block(F, *arrays, **options))
        net.hybridize()
        net(nd.ones((2, 3, 4, 5)), nd.ones((6, 3, 1, 1)), nd.ones((6, 1, 3, 3)))
        return "kernel expand_then_filter" in net.explain()

    assert is_fused()
    assert not is_fused(returns_both=True)
    with without_passes("fuse_expansions"):
        assert not is_fused()


def test_every_pass_is_tested_here():
    assert {*JOBS, "fuse_expansions", "push_strides", "fold_parameters", "reuse_buffers"} == set(PASS_NAMES)


def test_the_environment_switches_passes_off(monkeypatch):
    monkeypatch.setenv("GLUONLIKE_SKIP_PASSES", "merge_duplicates, fuse_loops")
    assert loops(checked(lambda F, x: x.exp() + x.exp(), (3, 4))) == 3


def test_an_unknown_pass_is_refused_with_the_known_ones():
    with pytest.raises(ArgumentError, match=r"no pass 'fuse'.*fuse_loops"):
        without_passes("fuse")


def test_dead_code_is_not_computed():
    assert count(checked(lambda F, x: [x.exp(), x.tanh()][1], (3, 4))) == {"tanh": 1}


def test_no_pass_and_no_kernel_is_needed():
    with without_passes(*PASS_NAMES), override(use_kernels=False):
        assert "kernel" not in checked(recurrence, (3, 4), (4, 4)).explain().partition("forward")[2]


def test_reusing_buffers_bounds_the_memory_of_a_long_chain():
    def arena_after(links):
        def chain(F, x, weight):
            for _ in range(links):
                x = dense(F, x, weight).tanh()
            return x

        block = Formula(chain)
        block(*variables((64, 16), (16, 16)))
        ((plan,),) = (entry.capture.compiled.plans.plans() for entry in block._captures.entries.values())
        return plan._forward.arena.nbytes / (64 * 16 * 4)

    assert arena_after(40) <= 2
    with without_passes("reuse_buffers"):
        assert arena_after(40) >= 39


def peephole_lstm(F, sequence, i2h, h2h, bias, peepholes, gain):
    hidden = memory = F.zeros((sequence.shape[1], h2h.shape[1]))
    outputs = []
    for time in range(sequence.shape[0]):
        gates = dense(F, sequence[time], i2h) + dense(F, hidden, h2h)
        admit, forget, candidate, emit = F.LayerNorm(gates, gain, bias).split(4, axis=1)
        admit, forget = (admit + peepholes[0] * memory).sigmoid(), (forget + peepholes[1] * memory).sigmoid()
        memory = forget * memory + admit * candidate.tanh()
        hidden = (emit + peepholes[2] * memory).sigmoid() * memory.tanh()
        outputs.append(hidden)
    return F.stack(*outputs)


def test_a_users_cell_gets_one_input_product_and_one_gradient_product_per_weight():
    length = 7
    block = checked(peephole_lstm, (length, 3, 5), (24, 5), (24, 6), (24,), (3, 6), (24,))
    assert count(block)["matmul"] == 1 + length
    assert "float32[21, 24] = _matmul" in block.explain()
    assert sum("transpose_a=True" in line for line in steps(block, "backward")) == 2
    # Besides those two: the input's gradient at once, and the state's at every step but the first.
    assert count(block, "backward")["matmul"] == 2 + 1 + (length - 1)


def test_a_stack_applied_twice_has_one_product_a_layer_even_if_one_input_comes_later():
    def siamese(F, x, y, other, *weights):
        y = F.dot(F.dot(y, other), other)
        for weight in weights:
            x, y = F.dot(x, weight).tanh(), F.dot(y, weight).tanh()
        return x + y

    assert count(checked(siamese, (3, 4), (3, 4), *[(4, 4)] * 6))["matmul"] == 2 + 5


def test_products_that_wait_for_each_other_crosswise_are_not_both_stacked():
    block = checked(lambda F, x, y, u, v: F.dot(F.dot(x, u), v) + F.dot(F.dot(y, v), u), *[(4, 4)] * 4)
    assert count(block)["matmul"] == 3


def test_a_folded_constant_can_be_joined():
    block = Formula(lambda F, x: F.concat(x, F.arange(3) + 1, dim=0))
    assert block(nd.array([7, 8])).asnumpy().tolist() == [7, 8, 1, 2, 3]


def test_a_constant_can_be_cut_with_the_values_that_it_is_added_to():
    checked(lambda F, x: gated(F, x, F.ones((3, 8))), (3, 8))


def test_a_loop_may_have_hundreds_of_arguments():
    def function(F, x, *others):
        return sum(others, x)

    # Operands that broadcast along alternate axes each need a stride per axis.
    shapes = [(2, 1) * 5, (1, 2) * 5] * 30
    inputs = [nd.full(shape, number) for number, shape in enumerate(shapes)]
    block = Formula(function)
    assert (block(*inputs).asnumpy() == sum(range(60))).all()
    assert loops(block) == 1


@pytest.mark.parametrize("dtype", ["int32", "int64", "float64"])
def test_folding_keeps_integers_and_doubles_exact(dtype):
    block = Formula(lambda F, x: x + (F.ones(2, dtype=dtype) * 4097) * (F.ones(2, dtype=dtype) * 4097))
    assert block(nd.zeros(2, dtype=dtype)).asnumpy().tolist() == [4097**2] * 2


def test_zeros_of_either_sign_are_not_merged():
    block = Formula(lambda F, x: F.stack(1 / (x * 0.0), 1 / (x * -0.0)))
    assert block(nd.ones(1)).asnumpy().tolist() == [[np.inf], [-np.inf]]


@pytest.mark.parametrize(
    ("function", "shapes"),
    [
        (lambda F, x, w: dense(F, x, w).tanh(), [(0, 4), (5, 4)]),
        (lambda F, x, w: dense(F, x, w).exp(), [(3, 0), (5, 0)]),
        (lambda F, x, y, w: F.concat(dense(F, x, w), dense(F, y, w), dim=0), [(0, 4), (3, 4), (5, 4)]),
        (lambda F, x, y: F.concat(x * 2, y * 2, dim=1).exp(), [(3, 0), (3, 2)]),
        (lambda F, x, y: (x * y).sum(1, keepdims=True) + y, [(3, 0), (3, 1)]),
        (lambda F, x, y: (x * y).sum(0) + y, [(0, 3), (3,)]),
        (lambda F, x: F.softmax(x) + F.ones((1, 3)), [(0, 3)]),
    ],
)
def test_empty_arrays_pass_through_every_pass(function, shapes):
    checked(function, *shapes)


def test_a_very_long_graph_needs_no_recursion():
    def chain(F, x):
        y = x
        for _ in range(1500):
            y = y + x
        return y / 1500

    checked(chain, (2, 3))


@pytest.mark.parametrize("skipped", [(), ("fold_parameters",)])
def test_functions_of_parameters_are_cached_in_prediction(skipped):
    layer = nn.BatchNorm(in_channels=3)
    layer.initialize()
    layer.hybridize()
    with without_passes(*skipped):
        layer(nd.ones((2, 3)))
    assert (", cached" in layer.explain()) == (not skipped)


@pytest.mark.parametrize("poison", [np.nan, np.inf])
def test_a_stacked_product_without_a_gradient_adds_nothing_to_the_weights(poison):
    def temporal_difference(F, weight, x, y, done):
        now, later = (F.FullyConnected(rows, weight, num_hidden=1, no_bias=True) for rows in (x, y))
        return now - F.where(done, F.zeros_like(later), F.stop_gradient(later))

    block, weight = Formula(temporal_difference), nd.ones((1, 2))
    weight.attach_grad()
    with autograd.record():
        errors = block(weight, nd.full((2, 2), 3), nd.array([[1, 1], [poison] * 2]), nd.array([[0], [1]]))
    errors.backward()
    assert weight.grad.asnumpy().tolist() == [[6, 6]]
    assert count(block)["matmul"] == 1


@pytest.mark.parametrize("mode", ["constant", "edge", "reflect"])
def test_padding_between_convolutions_stays_channels_last(mode):
    def twice(F, x, w):
        def convolve(image):
            return F.Convolution(image, w, kernel=(3, 3), num_filter=3, no_bias=True)

        return convolve(F.pad(convolve(x), mode, (0, 0, 0, 0, 1, 2, 3, 0), constant_value=0.5))

    assert count(checked(twice, (2, 3, 8, 7), (3, 3, 3, 3)))["permute"] == 2
