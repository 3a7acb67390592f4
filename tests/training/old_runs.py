"""Runs that old versions of MXNet save after three steps and take three further. Python 2 reads this too."""

import numpy as np

_HALF = {"momentum": 0.5, "multi_precision": True, "dtype": "float16", "learning_rate": 0.25}
RUNS = {
    "adam": {"learning_rate": 0.3, "beta1": 0.5, "schedule": ("FactorScheduler", 2, 0.5)},
    "rmsprop": {"centered": True, "learning_rate": 0.2, "schedule": ("PolyScheduler", 9, 0.2)},
    "adagrad": {"eps": 0.5, "learning_rate": 0.25, "schedule": ("MultiFactorScheduler", [1, 4], 0.5)},
    "sgd": _HALF,
    "nag": _HALF,
    "nadam": {"learning_rate": 0.1},
    "adamax": {"learning_rate": 0.1},
    "adadelta": {"epsilon": 0.1},
    "ftrl": {"learning_rate": 0.3},
}


def begun(mx, optimizer, dtype="float32", schedule=None, **options):
    """Two weights of one shape, whose names sort against the order of their creation, and their trainer."""
    parameters = mx.gluon.ParameterDict()
    for name in "second_weight", "first_weight":
        parameter = parameters.get(name, shape=(2, 3), dtype=np.dtype(dtype).type, init=mx.init.Xavier())
        parameter.var()  # Old versions pickle the parameters, with their symbols and initializers.
    parameters.initialize()
    if schedule:
        options["lr_scheduler"] = getattr(mx.lr_scheduler, schedule[0])(*schedule[1:])
    return list(parameters.values()), mx.gluon.Trainer(parameters, optimizer, options)


def take_steps(mx, parameters, trainer, steps):
    """The weights after steps on made-up gradients."""
    for step in steps:
        slopes = np.random.RandomState(step).uniform(-1, 1, (2, 2, 3))
        with mx.autograd.record():
            losses = [p.data() * mx.nd.array(slopes[i], dtype=p.dtype) for i, p in enumerate(parameters)]
        mx.autograd.backward(losses)
        trainer.step(2)
    return np.array([p.data().asnumpy() for p in parameters])
