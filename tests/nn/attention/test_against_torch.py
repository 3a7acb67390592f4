"""Values and all gradients, eager and hybridized, beside PyTorch's in float64."""

import numpy as np
import pytest

import gluonlike as mx
from gluonlike import autograd, nd, nn
from gluonlike.core.state import override
from gluonlike.kernels.cpu.llvm.target import using_target
from gluonlike.training.optimizer import create, get_updater
from tests.compiler.support import Formula, count
from tests.kernels.support import TARGETS
from tests.nn.attention import by_hand, cases
from tests.nn.attention.cases import HEADS, UNITS
from tests.rnn.recording import digest, seeded, set_weights

TORCH = dict(np.load(cases.RECORDED))
BY_HAND = [case for case in cases.SHAPES if hasattr(by_hand, case)]


def function(F, query, key, value, bias):
    mask = F.expand_dims(by_hand.MASK, 1)
    return nn.scaled_dot_product_attention(query, key, value, mask, bias, causal=True, scale=0.3)


BLOCKS = {
    "function": lambda: Formula(function),
    "self_attention_layer": lambda: nn.MultiHeadAttention(UNITS, HEADS, causal=True),
    "cross_attention_layer": lambda: nn.MultiHeadAttention(UNITS, HEADS),
    "rms_norm": lambda: nn.RMSNorm(epsilon=0.1),
}


def check(case, block, hybridize=True):
    inputs = {name: nd.array(array) for name, array in cases.inputs(case).items()}
    arguments = [*inputs.values(), *[by_hand.MASK] * (case == "cross_attention_layer")]
    block.initialize()
    block.hybridize(hybridize)
    if parameters := block._collect_params_with_prefix():
        block.infer_shape(*arguments)
        set_weights(mx, block)
    for array in inputs.values():
        array.attach_grad()
    with autograd.record():
        output = block(*arguments)
    output.backward(nd.array(seeded("output", output.shape)))
    results = {"output": output} | {name: array.grad for name, array in inputs.items()}
    results |= {name: parameter.grad() for name, parameter in parameters.items()}
    found = digest({name: array.asnumpy() for name, array in results.items()})
    for name, got, expected in zip(results, found, TORCH[case], strict=True):
        # The gradient of the keys' bias is zero but for rounding.
        np.testing.assert_allclose(got, expected, rtol=0, atol=2e-5 * max(expected[0], 1), err_msg=name)
    return block


@pytest.mark.parametrize("case", BY_HAND)
def test_attention_by_hand_becomes_one_kernel_that_copies_no_heads(case):
    block = check(case, Formula(getattr(by_hand, case)))
    forward, backward = count(block), count(block, "backward")
    assert forward["fused_attention"] == backward["fused_attention_gradient"] == 1
    assert not {"matmul", "permute", "narrow", "broadcast"} & set(forward)
    assert case == "learned_bias" or len(backward) == 1


@pytest.mark.parametrize("target", TARGETS[1:], ids=lambda target: target.name)
def test_other_instruction_sets(target):
    with using_target(target):
        check("lengths", Formula(by_hand.lengths))


@pytest.mark.parametrize("hybridize", [False, True])
@pytest.mark.parametrize("case", BLOCKS)
def test_layers(case, hybridize):
    check(case, BLOCKS[case](), hybridize)


@pytest.mark.parametrize("case", BLOCKS)
def test_the_expansions(case):
    with override(use_kernels=False):
        check(case, BLOCKS[case](), hybridize=False)


def test_adamw():
    weight, updater = (
        nd.array(cases.ADAMW_START),
        get_updater(create("adamw", rescale_grad=0.5, **cases.ADAMW)),
    )
    for grad in cases.ADAMW_GRADS:
        updater(0, nd.array(2 * grad), weight)
    np.testing.assert_allclose(weight.asnumpy(), TORCH["adamw"], atol=1e-6)
