"""An MXNet program that trains a CNN, an LSTM and a GAN from fixed weights, and prints the losses as JSON.

It runs unchanged under both. To record MXNet's losses, with Python 3.11 in an environment of its own:

    pip install mxnet==1.9.1 numpy==1.23.5
    python tests/compat/learning/train.py > tests/compat/learning/mxnet.json
"""

import json

import mxnet as mx
import numpy as np
from mxnet import autograd, gluon, nd
from mxnet.gluon import nn, rnn

STEPS, BATCH, CLASSES, WORDS = 20, 8, 4, 12


class FromNumPy(mx.init.Initializer):
    """Weights that depend neither on the framework's generator nor on the order of initialization."""

    def _init_weight(self, name, array):
        source = np.random.RandomState(array.size)
        array[:] = source.normal(size=array.shape) / np.sqrt(array.size / array.shape[0])


def prepared(net, hybridize):
    net.initialize(FromNumPy())
    net.hybridize(hybridize)
    return net


def stacked(*layers):
    net = nn.HybridSequential()
    net.add(*layers)
    return net


def pictures(source):
    """Noisy 8x8 images in which the row that the label names is bright."""
    labels = source.randint(CLASSES, size=BATCH)
    images = source.normal(0, 0.5, (BATCH, 1, 8, 8))
    images[np.arange(BATCH), 0, 2 * labels] += 1
    return nd.array(images), nd.array(labels)


def cnn(source, hybridize):
    net = stacked(
        nn.Conv2D(6, 3, padding=1, use_bias=False),
        nn.BatchNorm(),
        nn.Activation("relu"),
        nn.MaxPool2D(),
        nn.Conv2D(8, 3, activation="relu"),
        nn.Dense(CLASSES),
    )
    options = {"learning_rate": 0.05, "momentum": 0.9, "wd": 1e-3}
    trainer = gluon.Trainer(prepared(net, hybridize).collect_params(), "sgd", options)
    cross_entropy = gluon.loss.SoftmaxCrossEntropyLoss()
    for _ in range(STEPS):
        images, labels = pictures(source)
        with autograd.record():
            loss = cross_entropy(net(images), labels)
        loss.backward()
        trainer.step(BATCH)
        yield loss
    images, labels = pictures(source)
    yield cross_entropy(net(images), labels)  # With the running statistics.


class LanguageModel(gluon.HybridBlock):
    def __init__(self):
        super().__init__()
        with self.name_scope():
            self.embedding = nn.Embedding(WORDS, 6)
            self.lstm = rnn.LSTM(10, num_layers=2, input_size=6)
            self.decoder = nn.Dense(WORDS, flatten=False)

    def hybrid_forward(self, F, words, states):
        outputs, states = self.lstm(self.embedding(words), states)
        return self.decoder(outputs), states


def lstm(source, hybridize):
    net = prepared(LanguageModel(), hybridize)
    parameters = net.collect_params()
    trainer = gluon.Trainer(parameters, "sgd", {"learning_rate": 2, "momentum": 0.8})
    cross_entropy = gluon.loss.SoftmaxCrossEntropyLoss()
    text = nd.array((np.arange(5 * STEPS + 1)[:, None] + source.randint(WORDS, size=BATCH)) % WORDS)
    states = net.lstm.begin_state(batch_size=BATCH)
    for start in range(0, 5 * STEPS, 5):
        with autograd.record():
            scores, states = net(text[start : start + 5], [state.detach() for state in states])
            loss = cross_entropy(scores, text[start + 1 : start + 6]).mean()
        loss.backward()
        gluon.utils.clip_global_norm([each.grad() for each in parameters.values()], 0.25)
        trainer.step(1)
        yield loss


def gan(source, hybridize):
    generator = stacked(
        nn.Conv2DTranspose(6, 4, use_bias=False),
        nn.BatchNorm(),
        nn.Activation("relu"),
        nn.Conv2DTranspose(1, 4, strides=2, padding=1, activation="tanh"),
    )
    critic = stacked(nn.Conv2D(6, 4, strides=2, padding=1), nn.LeakyReLU(0.2), nn.Conv2D(1, 4))
    generator_trainer, critic_trainer = (
        gluon.Trainer(
            prepared(net, hybridize).collect_params(), "adam", {"learning_rate": 0.01, "beta1": 0.5}
        )
        for net in (generator, critic)
    )
    logistic = gluon.loss.SigmoidBinaryCrossEntropyLoss()
    ones, zeros = nd.ones(BATCH), nd.zeros(BATCH)
    for _ in range(STEPS):
        real, noise = pictures(source)[0], nd.array(source.normal(size=(BATCH, 3, 1, 1)))
        with autograd.record():
            fake = generator(noise)
            critic_loss = logistic(critic(real), ones) + logistic(critic(fake.detach()), zeros)
        critic_loss.backward()
        critic_trainer.step(BATCH)
        with autograd.record():
            generator_loss = logistic(critic(fake), ones)
        generator_loss.backward()
        generator_trainer.step(BATCH)
        yield from (critic_loss, generator_loss)


if __name__ == "__main__":
    losses = {
        f"{train.__name__}, {mode}": [
            round(float(loss.mean().asscalar()), 7)
            for loss in train(np.random.RandomState(0), mode == "hybridized")
        ]
        for train in (cnn, lstm, gan)
        for mode in ("eager", "hybridized")
    }
    print(json.dumps(losses).replace("], ", "],\n "))
