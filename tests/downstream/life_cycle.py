"""What a user does with any model: train, predict, save, load and export. It runs on MXNet too."""

import os
import random
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import mxnet as mx
import numpy as np

STEPS = 3


class Task(NamedTuple):
    net: mx.gluon.Block
    inputs: list
    """Of a prediction."""
    backpropagate: Callable
    """Runs a forward and a backward pass on a fixed batch, and returns the loss."""


def recorded(compute_loss):
    def backpropagate():
        with mx.autograd.record():
            loss = compute_loss().sum()
        loss.backward()
        return loss

    return backpropagate


def seed():
    for module in (random, np.random, mx.random):
        module.seed(1)


def normal(*shape):
    return mx.nd.array(np.random.normal(size=shape))


def integers(limit, *shape):
    return mx.nd.array(np.random.randint(0, limit, shape))


def flat(result):
    """The arrays of a nested result."""
    if isinstance(result, list | tuple):
        return [array for item in result for array in flat(item)]
    return [result] if isinstance(result, mx.nd.NDArray) else []


def numbers(result):
    return [array.asnumpy() for array in flat(result)]


def assert_close(got, expected, tolerance):
    """Relative to each array's largest value."""
    assert len(got) == len(expected) > 0
    for ours, theirs in zip(got, expected, strict=True):
        assert np.isfinite(theirs).all()
        np.testing.assert_allclose(ours, theirs, rtol=0, atol=tolerance * np.abs(theirs).max())


def trained_parameters(net):
    return [each for each in net.collect_params().values() if each.grad_req != "null"]


def gradient(net):
    return np.concatenate([each.grad().asnumpy().ravel() for each in trained_parameters(net)])


def step(task):
    """The loss, with the same random draws each time."""
    seed()
    return float(task.backpropagate().sum().asscalar())


def train(task):
    """Steps down the gradient, so short that a right gradient must lower the loss."""
    trainer, losses = mx.gluon.Trainer(task.net.collect_params(), "sgd"), []
    for _ in range(STEPS):
        losses.append(step(task))
        slope = np.square(gradient(task.net)).sum()
        trainer.set_learning_rate(float(0.003 * abs(losses[-1]) / slope))
        trainer.step(1, ignore_stale_grad=True)
    return [*losses, step(task)]


def check_life_cycle(make_task, exports=True, draws_alike=True):
    """A parameter that draws when read does so before a graph runs, so in another order than eagerly."""
    seed()
    task = make_task()
    net = task.net
    eager_loss, eager_gradient = step(task), gradient(net)
    net.hybridize(static_alloc=True)
    if draws_alike:
        np.testing.assert_allclose(step(task), eager_loss, rtol=1e-3)
        # In an untrained network with small batches, BatchNorm amplifies rounding this much.
        assert np.linalg.norm(gradient(net) - eager_gradient) / np.linalg.norm(eager_gradient) < 0.05

    losses = train(task)
    assert losses[-1] < losses[0], losses

    predictions = numbers(net(*task.inputs))
    assert any(np.ptp(array) > 0 for array in predictions)
    net.save_parameters("model.params")
    if exports:
        net.export("model")
        arrays = flat(task.inputs)
        names = ["data"] if len(arrays) == 1 else [f"data{index}" for index in range(len(arrays))]
        imported = mx.gluon.SymbolBlock.imports("model-symbol.json", names, "model-0000.params")
        assert_close(numbers(imported(*arrays)), predictions, 1e-4)

    fresh = make_task().net  # With other random weights, and eager.
    fresh.load_parameters("model.params")
    assert_close(numbers(fresh(*task.inputs)), predictions, 1e-3)
    for path in Path().glob("model*.params"):  # They would add up to gigabytes.
        os.remove(path)
