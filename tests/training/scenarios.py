"""Small training runs, written once for both MXNet and gluonlike. Each takes the package as `mx`."""

import functools
import itertools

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


def named_updates(mx, kind, schedule=None, shape=(3,), dtype="float32", **options):
    """Through an `Updater`, with the names that decide about decay."""
    if schedule:
        options["lr_scheduler"] = mx.lr_scheduler.FactorScheduler(**schedule)
    names = dict(enumerate(options.pop("names", ["a_weight", "a_bias", "a_gamma", "other"])))
    updater = mx.optimizer.get_updater(mx.optimizer.create(kind, param_idx2name=names, **options))
    arrays = [mx.nd.array(values(index, *shape), dtype=dtype) for index in names]
    for step in range(7):
        for index, weight in enumerate(arrays):
            updater(index, mx.nd.array(values(9 + step + index, *shape), dtype=dtype), weight)
    return [array.asnumpy() for array in arrays]


def in_place(mx, operator, states, wide=False, **options):
    """Two calls of an operator with `out=weight`."""
    weight = mx.nd.array(values(0, 5), dtype="float16" if wide else "float32")
    state = [mx.nd.array(abs(values(2 + index, 5))) for index in range(states)]
    state += [weight.astype("float32")] if wide else []
    for step in range(2):
        grad = mx.nd.array(values(9 + step, 5), dtype=weight.dtype)
        functools.reduce(getattr, operator.split("."), mx.nd)(weight, grad, *state, out=weight, **options)
    return [array.asnumpy() for array in (weight, *state)]


def in_lists(mx, operator, wide=False, **options):
    def pair(seed, dtype="float32"):
        return [mx.nd.array(abs(values(seed + index, 4)), dtype=dtype) for index in range(2)]

    dtype = "float16" if wide else "float32"
    weights, states = pair(0, dtype), [pair(4), pair(6), *([pair(0)] if wide else [])]
    getattr(mx.nd.contrib, operator)(weights, pair(2, dtype), *states, out=weights, **options)
    return [array.asnumpy() for arrays in (weights, *states) for array in arrays]


def several(mx, preloaded, wide, momentum):
    dtype, rates, decays = "float16" if wide else "float32", [0.25, 0.5], [0.125, 0.25]
    groups = [
        [
            mx.nd.array(values(5 * index + role, 3), dtype=dtype if role < 2 else "float32")
            for role in range(2 + momentum + wide)
        ]
        for index in range(2)
    ]
    arrays = [array for group in groups for array in group]
    options = {"num_weights": 2, "rescale_grad": 2, "clip_gradient": 0.75} | (
        {"momentum": 0.5} if momentum else {}
    )
    factors = [mx.nd.array(rates), mx.nd.array(decays)] if preloaded else []
    operator = getattr(mx.nd, f"{'preloaded_' * preloaded}multi_{'mp_' * wide}sgd_{'mom_' * momentum}update")
    operator(
        *arrays,
        *factors,
        out=[group[0] for group in groups],
        **options | ({} if preloaded else {"lrs": rates, "wds": decays}),
    )
    return [array.asnumpy() for array in arrays]


def scored(mx, kind, labels, preds, **options):
    """The local and global values over three batches, the last in a window of its own."""
    metric, results = mx.metric.create(kind, **options), []
    for start, stop in (0, 7), (7, 12), (12, 20):
        if start == 12:
            metric.reset_local()
        metric.update([mx.nd.array(labels[start:stop])], [mx.nd.array(preds[start:stop])])
        results.append(metric.get()[1])
    # MXNet's pooled Pearson correlation has no global value, and never forgets.
    return results[:2] if kind == "pearsonr" and options else [*results, metric.get_global()[1]]


def probabilities(*shape):
    scores = np.exp(2 * values(3, *shape))
    return scores / scores.sum(-1, keepdims=True)


def classes(count, *shape):
    return np.random.RandomState(4).randint(count, size=shape)


def initialized(mx, make, name, *shape, described=True):
    array = mx.nd.full(shape, 7)
    make(mx.init)(mx.init.InitDesc(name) if described else name, array)
    return array.asnumpy()


def counting(init):
    """Fills each array with its number of columns plus a hundred times its gate's letter."""

    class Counting(init.Initializer):
        def _init_weight(self, name, array):
            array[:] = array.shape[1] + 100 * ord(name[-8]) + 0.5 * name.startswith("r")

    return Counting()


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


def loss_of(mx, kind, *inputs, hybridize=True, **options):
    """The shape and values of a loss, and its gradient for the first input."""
    block, results = getattr(mx.gluon.loss, kind)(**options), []
    for hybridized in (False, hybridize):
        block.hybridize(hybridized)
        arrays = [None if x is None else mx.nd.array(x) for x in inputs]
        arrays[0].attach_grad()
        with mx.autograd.record():
            losses = block(*arrays)
        losses.backward()
        results.append(
            np.concatenate([losses.shape, losses.asnumpy().ravel(), arrays[0].grad.asnumpy().ravel()])
        )
    return results


def clipped(mx, max_norm):
    arrays = [mx.nd.array(values(0, 2, 3)), mx.nd.array(values(1, 5))]
    norm = mx.gluon.utils.clip_global_norm(arrays, max_norm)
    return np.concatenate([[norm], *(array.asnumpy().ravel() for array in arrays)])


def case(function, *arguments, **options):
    return lambda mx: function(mx, *arguments, **options)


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
CLASSES = [[0, 3, 0], [2, 1, 1]]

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

OPTIMIZERS = {
    "adadelta": {"rho": 0.5, "epsilon": 0.01},
    "adagrad": {"eps": 0.01},
    "adamax": {"beta1": 0.5, "beta2": 0.8},
    "ccsgd": {"momentum": 0.5},
    "dcasgd": {"lamda": 3},
    "ftml": {"beta1": 0.5, "beta2": 0.8, "epsilon": 0.01},
    "ftrl": {"lamda1": 0.3, "beta": 0.5},
    "lamb": {"beta1": 0.5, "beta2": 0.8, "epsilon": 0.01, "lower_bound": 1.3, "upper_bound": 1.5},
    "lars": {"momentum": 0.5, "eta": 0.3, "eps": 0.1},
    "lbsgd": {"momentum": 0.5, "warmup_strategy": "lars"},
    "nadam": {"beta1": 0.5, "beta2": 0.8, "epsilon": 0.01, "schedule_decay": 2},
    "nag": {"momentum": 0.5},
    "rmsprop": {"gamma1": 0.5, "epsilon": 0.01, "clip_weights": 0.9},
    "signum": {"momentum": 0.5, "wd_lh": 0.1},
}
for name, own in OPTIMIZERS.items():
    SCENARIOS[name] = case(trajectory, name)
    SCENARIOS[f"{name}-options"] = case(trajectory, name, **own, **EVERY_OPTION)
for strategy in "linear", "power2", "sqrt", "lars":
    SCENARIOS[f"lbsgd-{strategy}"] = case(
        named_updates,
        "lbsgd",
        warmup_strategy=strategy,
        batch_scale=2,
        warmup_epochs=3,
        updates_per_epoch=3,
        begin_epoch=1,
        momentum=0.5,
        wd=0.1,
    )
for name in "sgd", "nag":
    SCENARIOS[f"{name}-float16"] = case(
        named_updates, name, dtype="float16", multi_precision=True, momentum=0.5, wd=0.5, learning_rate=0.25
    )

SCALED = {"wd": 0.2, "clip_gradient": 0.6}
LISTED = {"lrs": [0.1, 0.2], "wds": [0.3, 0.4], "clip_gradient": 0.6, "beta1": 0.5, "beta2": 0.75}
PRED, SIGNS, SHARES = values(0, 3, 4), np.sign(values(1, 3, 4)), abs(values(1, 3, 4))
ROWS, COUNTS, FRAMES = values(2, 3, 1), classes(4, 3, 4), values(0, 2, 5, 4)

SCENARIOS |= {
    "rmsprop-centered": case(trajectory, "rmsprop", centered=True, gamma2=0.5, epsilon=0.01, **EVERY_OPTION),
    "test": case(named_updates, "test", rescale_grad=2),
    "signsgd": case(trajectory, "signum", momentum=0, **EVERY_OPTION),
    "lamb-uncorrected": case(trajectory, "lamb", bias_correction=False, learning_rate=0.1),
    "lars-names": case(named_updates, "lars", eta=0.3, wd=0.1, learning_rate=0.5),
    "lars-correction": case(
        named_updates, "lars", HALVING, names=["a_weight"], eta=0.3, momentum=0.9, learning_rate=1
    ),
    "lbsgd-lars-limits": case(named_updates, "lbsgd", warmup_strategy="lars", wd=1e5, learning_rate=1e-4),
    "groupadagrad": case(
        named_updates, "groupadagrad", shape=(2, 3), rescale_grad=2, clip_gradient=1, eps=0.1
    ),
    "nag_mom_update": case(in_place, "nag_mom_update", 1, lr=0.5, momentum=0.5, rescale_grad=2, **SCALED),
    "mp_nag_mom_update": case(in_place, "mp_nag_mom_update", 1, True, lr=0.5, momentum=0.5, **SCALED),
    "adamw_update": case(in_place, "contrib.adamw_update", 2, rescale_grad=2, lr=0.1, eta=0.5, **SCALED),
    "adamw_update-overflow": case(in_place, "contrib.adamw_update", 2, rescale_grad=np.nan, lr=0.1, eta=0.5),
    "mp_adamw_update": case(
        in_place, "contrib.mp_adamw_update", 2, True, rescale_grad=2, lr=0.1, eta=0.5, **SCALED
    ),
    "multi_adamw": case(in_lists, "multi_adamw_update", rescale_grad=2, etas=[1, 0.5], **LISTED),
    "multi_mp_adamw": case(in_lists, "multi_mp_adamw_update", True, rescale_grad=2, etas=[1, 0.5], **LISTED),
    "multi_lamb": case(in_lists, "multi_lamb_update", step_count=[1, 3], upper_bound=1, **LISTED),
    "multi_mp_lamb": case(in_lists, "multi_mp_lamb_update", True, step_count=[1, 3], **LISTED),
    "bce": case(loss_of, "SigmoidBCELoss", 30 * PRED, SHARES, ROWS, weight=2),
    "bce-pos-weight": case(loss_of, "SigmoidBCELoss", PRED, SHARES, ROWS, abs(values(5, 1, 4))),
    "bce-from-sigmoid": case(loss_of, "SigmoidBCELoss", abs(PRED), SHARES, ROWS, SHARES, from_sigmoid=True),
    "logistic": case(loss_of, "LogisticLoss", PRED, SIGNS, ROWS),
    "logistic-binary": case(loss_of, "LogisticLoss", PRED, SIGNS > 0, label_format="binary", batch_axis=1),
    "hinge": case(loss_of, "HingeLoss", PRED, SIGNS.ravel(), ROWS, margin=0.3),
    "squared-hinge": case(loss_of, "SquaredHingeLoss", 2 * PRED, SIGNS, weight=3),
    "huber": case(loss_of, "HuberLoss", PRED, SHARES, ROWS, rho=0.5),
    "kl": case(loss_of, "KLDivLoss", PRED, SHARES * (SIGNS > 0), ROWS),
    "kl-scores": case(loss_of, "KLDivLoss", PRED, SHARES, from_logits=False, axis=0, batch_axis=1),
    "poisson": case(loss_of, "PoissonNLLLoss", PRED, COUNTS, ROWS),
    "poisson-full": lambda mx: mx.gluon.loss.PoissonNLLLoss(from_logits=False, compute_full=True)(
        mx.nd.array(abs(PRED)), mx.nd.array(COUNTS + 1)
    ).asnumpy(),
    "triplet": case(loss_of, "TripletLoss", PRED, SHARES, values(6, 12), margin=0.5, weight=2),
    "cosine-embedding": case(
        loss_of, "CosineEmbeddingLoss", PRED, SHARES, [1, -1, -1], ROWS, margin=-0.2, hybridize=False
    ),
    "sdml": case(loss_of, "SDMLLoss", PRED, SHARES, hybridize=False),
    "ctc": case(loss_of, "CTCLoss", FRAMES, [[0, 2, -1], [1, 1, 0]], weight=2),
    "ctc-lengths": case(
        loss_of,
        "CTCLoss",
        FRAMES.swapaxes(0, 1),
        [[0, 1], [2, 1], [1, 0]],
        [4, 5],
        [2, 1],
        [2, 3],
        layout="TNC",
        label_layout="TN",
    ),
    "accuracy": case(scored, "acc", classes(3, 20, 2), probabilities(20, 2, 3), axis=2),
    "accuracy-of-classes": case(scored, "acc", classes(3, 20), classes(2, 20)),
    "top-k": case(scored, "top_k_accuracy", classes(5, 20), probabilities(20, 5), top_k=2),
    "perplexity": case(scored, "perplexity", classes(3, 20), probabilities(20, 3), ignore_label=1),
    "fused-lstm": case(
        initialized, lambda init: init.FusedRNN(counting(init), 2, 2, "lstm", True, 3), "a_weight", 240
    ),
    "fused-gru": case(initialized, lambda init: init.FusedRNN(counting(init), 2, 1, "gru"), "a_weight", 42),
    "upsampling": case(
        initialized, lambda init: init.One(), "upsampling0_weight", 1, 1, 4, 4, described=False
    ),
    "stn": case(initialized, lambda init: init.One(), "stn_loc_bias", 6, described=False),
    "range": case(initialized, lambda init: init.Constant(3), "a_max", 2),
}
for choice in itertools.product([0, 1], repeat=3):
    SCENARIOS["multi-sgd-{}{}{}".format(*choice)] = case(several, *choice)
for name in "ce", "nll_loss", "pcc", "loss":
    SCENARIOS[f"metric-{name}"] = case(scored, name, classes(3, 20), probabilities(20, 3))
for name in "mae", "mse", "rmse", "pearsonr":
    SCENARIOS[f"metric-{name}"] = case(scored, name, values(0, 20, 2), values(1, 20, 2))
SCENARIOS["metric-pearsonr-micro"] = case(scored, "pearsonr", values(0, 20), values(1, 20), average="micro")
for name, average in itertools.product(["f1", "mcc"], ["macro", "micro"]):
    SCENARIOS[f"metric-{name}-{average}"] = case(
        scored, name, classes(2, 20), probabilities(20, 2), average=average
    )


def begun(mx, optimizer, dtype="float32", schedule=None, **options):
    """A network, with names that sort as its layers come, and its trainer."""
    net = mx.gluon.nn.HybridSequential(prefix="net_")
    with net.name_scope():
        net.add(mx.gluon.nn.Dense(4, "tanh", in_units=3), mx.gluon.nn.Dense(2, in_units=4))
    net.initialize()
    net.cast(dtype)
    if schedule:
        options["lr_scheduler"] = getattr(mx.lr_scheduler, schedule[0])(*schedule[1:])
    return net, mx.gluon.Trainer(net.collect_params(), optimizer, options)


def take_steps(mx, net, trainer, steps):
    """Steps on made-up gradients, which are the same in every element type."""
    for step in steps:
        with mx.autograd.record():
            losses = [
                p.data() * mx.nd.array(values(step + index, *p.shape), dtype=p.dtype)
                for index, p in enumerate(net.collect_params().values())
            ]
        mx.autograd.backward(losses)
        trainer.step(2)


SAVED_BY_MXNET = {
    "sgd": {"learning_rate": np.float64(0.3), "schedule": ("MultiFactorScheduler", [1, 4], 0.5)},
    "adam": {"learning_rate": 0.3, "beta1": 0.5, "schedule": ("FactorScheduler", 2, 0.5)},
    "nag": {"momentum": 0.5, "multi_precision": True, "dtype": "float16", "learning_rate": 0.25},
    "rmsprop": {
        "centered": True,
        "epsilon": 0.1,
        "schedule": ("CosineScheduler", 9, 0.2),
        "learning_rate": 0.2,
    },
    "nadam": {"learning_rate": 0.1},
    "lars": {"momentum": 0.5, "eta": 0.5},
    "adagrad": {"eps": 0.5, "multi_precision": True, "dtype": "float16", "learning_rate": 0.25},
}
"""The options of runs that MXNet saves after three steps, and takes three steps further."""
