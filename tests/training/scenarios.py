"""Small training runs, written once for both MXNet and gluonlike. Each takes the package as `mx`."""

import functools

import numpy as np


def values(seed, *shape):
    return np.random.RandomState(seed).uniform(-1, 1, shape).astype("float32")


def small_network(mx, ctx=None, dtype="float32"):
    net = mx.gluon.nn.HybridSequential()
    net.add(mx.gluon.nn.Dense(4, "tanh", in_units=3), mx.gluon.nn.Dense(2, in_units=4))
    net.initialize(ctx=ctx)
    for seed, parameter in enumerate(net.collect_params().values()):
        parameter.set_data(mx.nd.array(values(seed, *parameter.shape)))
    net.cast(dtype)
    return net


def backward(mx, net, step, contexts=None):
    contexts = contexts or [mx.cpu()]
    inputs = mx.gluon.utils.split_and_load(values(100 + step, 6, 3), contexts)
    labels = mx.gluon.utils.split_and_load(values(200 + step, 6, 2), contexts)
    with mx.autograd.record():
        losses = [mx.gluon.loss.L2Loss()(net(x), y) for x, y in zip(inputs, labels, strict=True)]
    mx.autograd.backward(losses)


def weights(net, ctx=None):
    return np.concatenate([p.data(ctx).asnumpy().ravel() for p in net.collect_params().values()])


def trajectory(mx, optimizer, devices=1, schedule=None, multipliers=False, **options):
    contexts = [mx.cpu(index) for index in range(devices)]
    net = small_network(mx, contexts)
    if multipliers:
        net[0].weight.lr_mult, net[0].bias.wd_mult, net[1].bias.grad_req = 0.25, 3.0, "null"
    if schedule:
        options["lr_scheduler"] = mx.lr_scheduler.FactorScheduler(**schedule)
    trainer = mx.gluon.Trainer(net.collect_params(), optimizer, options)
    path = []
    for step in range(6):
        backward(mx, net, step, contexts)
        trainer.step(6)
        path.append(weights(net, contexts[-1]))
    return path


def direct_updates(mx):
    names = {0: "a_weight", 1: "a_bias", 2: "a_gamma"}
    optimizer = mx.optimizer.create("SGD", learning_rate=0.5, wd=0.1, momentum=0.5, param_idx2name=names)
    optimizer.set_lr_mult({"a_weight": 2.0, 1: 0.5})
    arrays = [mx.nd.array(values(index, 3)) for index in names]
    for index, weight in enumerate(arrays):
        state = optimizer.create_state(index, weight)
        for step in range(2):
            optimizer.update(index, weight, mx.nd.array(values(9 + step, 3)), state)
    return [array.asnumpy() for array in arrays]


def rates(mx, kind, *arguments, **options):
    scheduler = getattr(mx.lr_scheduler, kind)(*arguments, base_lr=1.0, **options)
    return [scheduler(update) for update in range(12)]


def loss(mx, kind, label, sample_weight=None, **options):
    block = getattr(mx.gluon.loss, kind)(**options)
    results = []
    for hybridized in (False, True):
        block.hybridize(hybridized)
        pred = mx.nd.array(values(0, 2, 3, 4))
        pred.attach_grad()
        with mx.autograd.record():
            losses = block(pred, *(mx.nd.array(x) for x in (label, sample_weight) if x is not None))
        losses.backward()
        results.append(np.concatenate([losses.asnumpy(), pred.grad.asnumpy().ravel()]))
    return results


def clipped(mx, max_norm):
    arrays = [mx.nd.array(values(0, 2, 3)), mx.nd.array(values(1, 5))]
    norm = mx.gluon.utils.clip_global_norm(arrays, max_norm)
    return np.concatenate([[norm], *(array.asnumpy().ravel() for array in arrays)])


def case(function, **options):
    return functools.partial(function, **options)


def schedule(*arguments, **options):
    return lambda mx: rates(mx, *arguments, **options)


EVERY_OPTION = {
    "learning_rate": 0.3,
    "wd": 0.1,
    "clip_gradient": 0.2,
    "rescale_grad": 2.0,
    "multipliers": True,
}
HALVING = {"step": 2, "factor": 0.5}
CLASSES = [[0, 3, -1], [2, 1, 1]]

SCENARIOS = {
    "sgd": case(trajectory, optimizer="sgd"),
    "sgd-options": case(trajectory, optimizer="sgd", **EVERY_OPTION),
    "momentum-options": case(trajectory, optimizer="sgd", momentum=0.9, **EVERY_OPTION),
    "momentum-schedule": case(trajectory, optimizer="sgd", momentum=0.9, learning_rate=0.5, schedule=HALVING),
    "momentum-two-devices": case(trajectory, optimizer="sgd", momentum=0.9, learning_rate=0.5, devices=2),
    "adam": case(trajectory, optimizer="adam"),
    "adam-options": case(trajectory, optimizer="adam", beta1=0.5, beta2=0.9, epsilon=0.01, **EVERY_OPTION),
    "adam-schedule": case(trajectory, optimizer="adam", schedule=HALVING),
    "adam-late-start": case(trajectory, optimizer="adam", learning_rate=0.1, begin_num_update=50),
    "adam-three-devices": case(trajectory, optimizer="adam", learning_rate=0.1, devices=3),
    "direct-updates": direct_updates,
    "factor": schedule("FactorScheduler", 2, 0.5, 0.1, warmup_steps=3, warmup_begin_lr=0.1),
    "multi-factor": schedule("MultiFactorScheduler", [2, 5], 0.5, warmup_steps=2, warmup_mode="constant"),
    "poly": schedule("PolyScheduler", 9, pwr=3, final_lr=0.1, warmup_steps=2),
    "cosine": schedule("CosineScheduler", 9, final_lr=0.1, warmup_steps=2),
    "l2": case(loss, kind="L2Loss", label=values(1, 24), weight=3.0),
    "l1": case(loss, kind="L1Loss", label=values(1, 2, 3, 4), sample_weight=values(2, 3, 1), batch_axis=1),
    "sparse": case(loss, kind="SoftmaxCELoss", label=CLASSES, sample_weight=values(2, 2, 3, 1)),
    "sparse-last-axis": case(loss, kind="SoftmaxCELoss", label=CLASSES, axis=2, weight=0.5),
    "sparse-middle-axis": case(loss, kind="SoftmaxCELoss", label=[[0, 1, 2, 0], [2, 2, 1, 0]], axis=1),
    "sparse-from-logits": case(loss, kind="SoftmaxCELoss", label=CLASSES, from_logits=True),
    "dense": case(loss, kind="SoftmaxCELoss", label=abs(values(1, 2, 3, 4)), sparse_label=False),
    "clipped": case(clipped, max_norm=0.5),
    "not-clipped": case(clipped, max_norm=50),
}
