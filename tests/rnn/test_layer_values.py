"""The fused layers' values and gradients."""

import numpy as np
import pytest

import gluonlike as mx
from gluonlike import autograd, nd, rnn
from tests.rnn import recording
from tests.rnn.layer_cases import CASES, KINDS, LayerCase
from tests.rnn.recording import assert_matches, seeded

modes = pytest.mark.parametrize("hybridized", [False, True], ids=["eager", "hybridized"])


@modes
@pytest.mark.parametrize("case", CASES, ids=lambda case: case.id)
def test_values_and_gradients_are_those_of_pytorch_and_mxnet(case, hybridized):
    layer = case.build(mx)
    layer.hybridize(hybridized)
    trained, predicted = case.run(mx, layer), case.run(mx, layer, gradients=False)
    from_torch = recording.load("torch_layers")[case.id]
    assert_matches(trained, from_torch)
    assert_matches(predicted, from_torch[: len(predicted)])
    if case.mxnet_is_right:
        assert_matches(predicted if case.projection else trained, recording.load("mxnet_layers")[case.id])


@modes
@pytest.mark.parametrize("kind", KINDS)
def test_nan_in_the_padding_reaches_no_output_or_gradient(kind, hybridized):
    case = LayerCase(kind, 2, True, "TNC", has_lengths=True, has_states=True)
    layer, inputs = case.build(mx), case.inputs()
    layer.hybridize(hybridized)
    inputs["data"][np.arange(case.sizes.steps)[:, None] >= case.lengths()] = np.nan
    assert np.isnan(inputs["data"]).any()
    assert_matches(case.run(mx, layer, inputs=inputs), recording.load("torch_layers")[case.id])


@modes
@pytest.mark.parametrize("kind", KINDS)
def test_second_derivatives_match_finite_differences(kind, hybridized):
    case = LayerCase(kind, 2, True, "TNC", has_lengths=True, has_states=False)
    layer = case.build(mx, dtype="float64")
    layer.hybridize(hybridized)
    data, lengths = nd.array(case.inputs()["data"], dtype="float64"), nd.array(case.lengths())
    data.attach_grad()
    variables = [data, *(parameter.data() for parameter in layer.collect_params().values())]
    directions = [nd.array(seeded(str(n), each.shape), dtype="float64") for n, each in enumerate(variables)]

    def gradients(create_graph=False):
        with autograd.record():
            loss = (layer(data, sequence_length=lengths) ** 2).sum()
            return autograd.grad(loss, variables, create_graph=create_graph)

    def gradients_after_moving(distance):
        for variable, direction in zip(variables, directions, strict=True):
            variable += distance * direction
        return [gradient.asnumpy() for gradient in gradients()]

    with autograd.record():
        slope = sum((a * b).sum() for a, b in zip(gradients(create_graph=True), directions, strict=True))
    curvatures = autograd.grad(slope, variables)
    step = 1e-6
    after, before = gradients_after_moving(step), gradients_after_moving(-2 * step)
    for curvature, high, low in zip(curvatures, after, before, strict=True):
        np.testing.assert_allclose(curvature.asnumpy(), (high - low) / (2 * step), rtol=1e-5, atol=1e-6)


def passing_layers(layers, rate):
    """Layers that put out their positive input as it is, so that only dropout can change it."""
    layer = rnn.RNN(35, layers, dropout=rate, input_size=35)
    layer.initialize("zeros")
    for parameter in layer.collect_params(".*i2h_weight").values():
        parameter.set_data(nd.eye(35))
    return layer


@modes
def test_dropout_acts_between_layers_in_training_only(hybridized):
    layer, ones = passing_layers(2, 0.2), nd.ones((20, 13, 35))
    layer.hybridize(hybridized)
    ones.attach_grad()
    with autograd.record():
        output = layer(ones)
    output.backward()
    assert set(np.unique(output.asnumpy())) == {0, 1.25}
    assert (output.asnumpy() == 0).mean() == pytest.approx(0.2, abs=0.03)
    np.testing.assert_array_equal(ones.grad.asnumpy(), output.asnumpy())
    np.testing.assert_array_equal(layer(ones).asnumpy(), 1)
    with autograd.train_mode():
        np.testing.assert_array_equal(passing_layers(1, 0.2)(ones).asnumpy(), 1)


def test_dropout_repeats_by_seed_whether_hybridized_or_not():
    layer = passing_layers(3, 0.5)

    def two_calls(seed):
        mx.random.seed(seed)
        with autograd.train_mode():
            return np.stack([layer(nd.ones((4, 3, 35))).asnumpy() for _ in range(2)])

    eager = two_calls(1)
    assert (eager[0] != eager[1]).any()
    assert (two_calls(2) != eager).any()
    np.testing.assert_array_equal(two_calls(1), eager)
    layer.hybridize()
    np.testing.assert_array_equal(two_calls(1), eager)


@pytest.mark.parametrize(("clip_nan", "expected"), [(False, np.nan), (True, -0.3)])
def test_clipping_turns_nan_into_the_minimum_only_on_request(clip_nan, expected):
    layer = rnn.LSTM(7, state_clip_min=-0.3, state_clip_max=0.4, state_clip_nan=clip_nan)
    layer.initialize()
    _, (_, memory) = layer(nd.ones((1, 3, 5)), [nd.zeros((1, 3, 7)), nd.full((1, 3, 7), np.nan)])
    np.testing.assert_array_equal(memory.asnumpy(), np.float32(expected))
