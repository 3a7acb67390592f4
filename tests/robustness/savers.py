"""Each way of saving: a function that writes version n, and one that tells which versions it reads."""

import dataclasses
from collections import Counter

import numpy as np

import gluonlike as mx
from gluonlike import nd, nn, sym
from gluonlike.data.text import Vocabulary
from gluonlike.model_zoo import language_model as lm

SIZE = 2000


def dense(version):
    net = nn.Dense(1, in_units=SIZE, use_bias=False, prefix="net_")
    net.initialize(mx.init.Constant(version))
    return net


def graph(version):
    return sym.FullyConnected(sym.var("data"), num_hidden=1, no_bias=True, name="net") + version


def version_of(array):
    (version,) = set(np.asarray(array).flat)
    return version


def save_export(folder, version):
    net = nn.HybridSequential()
    net.add(dense(version), nn.HybridLambda(lambda F, x: x + version))
    net.hybridize()
    net(nd.zeros((1, SIZE)))
    net.export(folder / "net")


def load_export(folder):
    net = nn.SymbolBlock.imports(folder / "net-symbol.json", "data", folder / "net-0000.params")
    return [version_of(net(nd.zeros((1, SIZE)))), version_of(net.params["net_weight"].data())]


def save_module(folder, version):
    module = mx.mod.Module(graph(version), label_names=None)
    module.bind([("data", (1, SIZE))])
    module.set_params({"net_weight": nd.full((1, SIZE), version)}, {})
    module.init_optimizer(optimizer_params={"learning_rate": version})
    module.save_checkpoint(folder / "net", 1, save_optimizer_states=True, format="safetensors")


def load_module(folder):
    trainer = mx.Trainer(dense(0).collect_params(), "sgd")
    trainer.load_states(folder / "net-0001.states")
    symbol, arguments, _ = mx.model.load_checkpoint(folder / "net", 1)
    (constant,) = symbol.eval(data=nd.zeros((1, SIZE)), **arguments)
    return [trainer.learning_rate, version_of(constant), version_of(arguments["net_weight"])]


def save_by_hand(folder, version):
    net = dense(version)
    with mx.save_together():
        Vocabulary(Counter([str(version)])).save(folder / "words.json")
        net.save(folder / "net")
        mx.Trainer(net.collect_params(), "adam", {"learning_rate": version}).save_states(folder / "states")


def load_by_hand(folder):
    net = dense(0)
    trainer = mx.Trainer(net.collect_params(), "adam")
    net.load(folder / "net")
    trainer.load_states(folder / "states")
    *_, word = Vocabulary.load(folder / "words.json")
    return [version_of(net.weight.data()), trainer.learning_rate, int(word)]


def save_language_model(folder, version):
    saved = lm.SavedModel(lm.Architecture(), Vocabulary(Counter("ab")), {"weight": np.full(SIZE, version)})
    dataclasses.replace(saved, training={"version": version}).save(folder / "model")


def load_language_model(folder):
    saved = lm.SavedModel.load(folder / "model")
    return [version_of(saved.weights["weight"]), saved.training["version"]]


SAVERS = {
    "export": (save_export, load_export),
    "module": (save_module, load_module),
    "by hand": (save_by_hand, load_by_hand),
    "language model": (save_language_model, load_language_model),
}
