"""The oldest symbolic APIs, in programs that run under MXNet and gluonlike alike.

`scripts/record_old_scripts.py` keeps MXNet's results.
"""

import importlib
import json
import random

import numpy as np

from tests.compat.symbolic.portable import as_numpy, batches, classifier, initial_values, seeded


def symbolic_rnn(mx):
    return importlib.import_module("gluonlike.compat.rnn") if mx.__name__ == "gluonlike" else mx.rnn


def seed_shuffles():
    random.seed(1)
    np.random.seed(1)


def stack(rnn, *cells):
    stacked = rnn.SequentialRNNCell()
    for cell in cells:
        stacked.add(cell)
    return stacked


def both_ways(rnn):
    return rnn.BidirectionalCell(rnn.LSTMCell(2, prefix="l_"), rnn.GRUCell(3, prefix="r_"))


IMAGES = {"input_shape": (2, 2, 5, 5), "num_hidden": 2}
CELLS = {
    "elman": lambda rnn: rnn.RNNCell(3, "relu"),
    "lstm": lambda rnn: rnn.LSTMCell(3, forget_bias=2.0),
    "gru": lambda rnn: rnn.GRUCell(3),
    "stack": lambda rnn: stack(rnn, rnn.LSTMCell(3), rnn.DropoutCell(0.5), rnn.ResidualCell(rnn.GRUCell(3))),
    "bidirectional": lambda rnn: stack(rnn, both_ways(rnn), rnn.RNNCell(2)),
    "bidirectional_merged": both_ways,
    "zoneout": lambda rnn: rnn.ZoneoutCell(rnn.LSTMCell(3), 0.5, 0.5),
    "fused_lstm": lambda rnn: rnn.FusedRNNCell(2, 2, bidirectional=True, get_next_state=True),
    "fused_gru_steps": lambda rnn: rnn.FusedRNNCell(2, 2, "gru", dropout=0.5),
    "fused_residual": lambda rnn: rnn.ResidualCell(rnn.FusedRNNCell(4, mode="rnn_tanh")),
    "unfused": lambda rnn: rnn.FusedRNNCell(2, 2, "rnn_relu", True, 0.5).unfuse(),
    "conv_elman": lambda rnn: rnn.ConvRNNCell(**IMAGES, h2h_dilate=(2, 1)),
    "conv_lstm": lambda rnn: rnn.ConvLSTMCell(**IMAGES, i2h_stride=(2, 2)),
    "conv_gru": lambda rnn: rnn.ConvGRUCell(**IMAGES, activation="tanh"),
}


def flat(nested):
    return [each for part in nested for each in flat(part)] if isinstance(nested, list) else [nested]


def unrolled(mx, name):
    """The outputs, last states, names, initializers and unpacked weights of two steps."""
    cell, shape = CELLS[name](symbolic_rnn(mx)), (3, 2, 2, 5, 5) if "conv" in name else (3, 2, 4)
    merge = {"merged": True, "steps": False}.get(name.rpartition("_")[2])
    with mx.name.NameManager():
        symbol = mx.sym.Group(flat(list(cell.unroll(2, mx.sym.var("data"), merge_outputs=merge))))
    weights = initial_values(mx, symbol, data=shape)
    bound = symbol.bind(mx.cpu(), weights | {"data": mx.nd.array(seeded(name, shape))})
    unpacked = cell.unpack_weights(weights)
    repacked = cell.pack_weights(unpacked)
    attributes = symbol.attr_dict()
    initializers = {key: attributes.get(key, {}).get("__init__", "none") for key in weights}
    internals = symbol.get_internals().list_outputs()
    return {
        **{f"output{at}": output.asnumpy() for at, output in enumerate(bound.forward())},
        **{f"unpacked {key}": array.asnumpy().ravel()[:4] for key, array in unpacked.items()},
        "is_repacked": np.array([(repacked[key] == weights[key]).asnumpy().all() for key in weights]),
        "names": np.array(symbol.list_arguments() + symbol.list_outputs()),
        # MXNet's ZoneoutCell starts from `zeros` where this one has `zeros_like`.
        "internals": np.array(sorted(each for each in internals if "zeros" not in each)),
        "initializers": np.array(
            [
                json.dumps(json.loads(text) if "[" in text else text, sort_keys=True)
                for text in initializers.values()
            ]
        ),
        "states": np.array(json.dumps(cell.state_info, sort_keys=True)),
    }


def sentences(mx):
    rnn, results = symbolic_rnn(mx), {}
    words = [list(line) for line in ["ab", "ca", "d", "abc", "bcd", "dd", "cab", "aaaaaa", "ba", "cc", "ddb"]]
    coded, vocabulary = rnn.encode_sentences(words, invalid_label=2, start_label=1)
    again, _ = rnn.encode_sentences(words[:3], vocabulary)
    results["coded"] = np.array(repr([coded, again, sorted(vocabulary.items())]))
    for layout, buckets in ("NT", None), ("TN", [4, 2, 5]):
        seed_shuffles()
        data = rnn.BucketSentenceIter(coded, 2, buckets, invalid_label=2, dtype="int32", layout=layout)
        seen = [data.buckets, data.default_bucket_key, data.provide_data, data.provide_label]
        for _ in range(2):
            for batch in data:
                arrays = [(x.asnumpy().tolist(), x.dtype) for x in batch.data + batch.label]
                seen.append([arrays, batch.pad, int(batch.bucket_key), batch.provide_data])
            data.reset()
        results[layout] = np.array(repr(seen))
    return results


def language_model(mx, cell, words, size, fused, name=None):
    def graph(length):
        data = mx.sym.Embedding(mx.sym.var("data"), input_dim=words, output_dim=size, name="embed")
        cell.reset()
        outputs, _ = cell.unroll(length, data, merge_outputs=True, layout="TNC" if fused else "NTC")
        # Without a name, this layer must get the same one in each bucket.
        scores = mx.sym.FullyConnected(mx.sym.Reshape(outputs, shape=(-1, size)), num_hidden=words, name=name)
        label = mx.sym.Reshape(mx.sym.var("softmax_label"), shape=(-1,))
        return mx.sym.SoftmaxOutput(scores, label, name="softmax"), ("data",), ("softmax_label",)

    return graph


def seed_params(mx, module, scale=1.0):
    arguments, states = module.get_params()
    module.set_params({n: mx.nd.array(seeded(n, a.shape) * scale) for n, a in arguments.items()}, states)


def penn_treebank(mx, folder, fused):
    """The loss of each of twenty steps of a bucketed LSTM of two layers."""
    rnn, size, losses = symbolic_rnn(mx), 32, []
    lines = (folder / "ptb" / "ptb.train.txt").read_text().splitlines()[:1000]
    coded, vocabulary = rnn.encode_sentences([x.split() for x in lines], invalid_label=0, start_label=1)
    seed_shuffles()
    data = rnn.BucketSentenceIter(coded, 16, [8, 12, 16], invalid_label=0, layout="TN" if fused else "NT")
    layers = (rnn.LSTMCell(size, prefix=f"lstm_l{layer}_") for layer in range(2))
    cell = rnn.FusedRNNCell(size, 2) if fused else stack(rnn, *layers)
    module = mx.mod.BucketingModule(
        language_model(mx, cell, len(vocabulary), size, fused), data.default_bucket_key
    )
    module.bind(data.provide_data, data.provide_label)
    module.init_params(mx.init.Xavier())
    seed_params(mx, module, 0.2)
    module.init_optimizer(optimizer_params={"learning_rate": 0.1, "momentum": 0.5, "wd": 1e-4})
    while len(losses) < 20:
        for batch in data:
            module.forward_backward(batch)
            module.update()
            module.update_metric(perplexity := mx.metric.Perplexity(0), batch.label)
            losses.append(np.log(perplexity.get()[1]))
        data.reset()
    return np.array(losses[:20])


def small_language_model(mx):
    """A function from lengths to graphs, and batches for it."""
    rnn = symbolic_rnn(mx)
    seed_shuffles()
    data = rnn.BucketSentenceIter([[1, 2], [3, 1], [2, 3, 4], [4, 4, 1]], 2, invalid_label=0, layout="TN")
    return language_model(mx, rnn.FusedRNNCell(3), 5, 3, True, "pred"), data


def bucket_outputs(module, data):
    outputs = {}
    for batch in data:
        module.forward(batch, is_train=False)
        outputs[f"bucket{batch.bucket_key}"] = module.get_outputs()[0].asnumpy()
    return outputs


def clipped_buckets(mx, prefix=None):
    graph, data = small_language_model(mx)
    module = mx.mod.BucketingModule(graph, data.default_bucket_key)
    module.bind(data.provide_data, data.provide_label)
    module.init_params(mx.init.Xavier())
    seed_params(mx, module)
    module.init_optimizer(optimizer_params={"learning_rate": 1})
    for batch in data:
        module.forward_backward(batch)
        grads = [grad for grads in module._curr_module._exec_group.grad_arrays for grad in grads]
        assert mx.gluon.utils.clip_global_norm(grads, 0.5) > 0.5
        module.update()
    if prefix:
        module.save_checkpoint(prefix, 1)
    return bucket_outputs(module, small_language_model(mx)[1])


def loaded_buckets(mx, prefix):
    graph, data = small_language_model(mx)
    module = mx.mod.BucketingModule.load(prefix, 1, graph, data.default_bucket_key)
    module.bind(data.provide_data, data.provide_label, for_training=False)
    return bucket_outputs(module, data)


def bound_classifier(mx, **options):
    module, data = mx.mod.Module(classifier(mx), **options), batches(mx)
    module.bind(data.provide_data, data.provide_label)
    module.init_params()
    seed_params(mx, module)
    module.init_optimizer(optimizer_params={"learning_rate": 0.5})
    return module, data


def executor_group(mx):
    module, data = bound_classifier(mx, fixed_param_names=["fc1_bias"], context=[mx.cpu(0), mx.cpu(1)])
    group = module._exec_group
    grads = group.grad_arrays  # Taken before any pass, and kept.
    module.forward_backward(batch := next(data))
    for parts in grads:
        for at, part in enumerate(parts):
            if part is not None:
                parts[at] *= 0.25 + at
    module.update()
    for part in grads[group.param_names.index("fc2_bias")]:
        part[:] = 1
    for name in "fc1_weight", "bn_gamma", "bn_beta", "fc2_weight":
        for executor in group.execs:
            executor.grad_dict[name][:] = 0
    module.update()  # Without a backward pass.
    for part in group.param_arrays[0]:
        part *= 2
    module.forward(batch, is_train=False)
    names = np.array(group.param_names + group.aux_names + [repr([parts[0] is None for parts in grads])])
    results = {"output": module.get_outputs()[0], "mean": group.aux_arrays[0][1]}
    return as_numpy(
        results, {n: a[1] for n, a in zip(group.param_names, group.param_arrays, strict=True)}
    ) | {"names": names}


def monitored(mx):
    module, data = bound_classifier(mx)
    pattern = r"fc|softmax_(out|label)|data|bn_(output|moving|backward_output)"
    # MXNet also shows memory that it never wrote: the gradient of data that needs none.
    monitor = mx.mon.Monitor(2, pattern=f"(?!fc1_backward_output0)({pattern})", sort=True)
    module.install_monitor(monitor)
    entries = []
    for batch in data:
        monitor.tic()
        module.forward_backward(batch)
        module.update()
        entries += monitor.toc()
    return {
        "names": np.array([f"{step} {name}" for step, name, _ in entries]),
        "values": np.array([float(text) for _, _, text in entries]),
    }


def monitor_callback(mx):
    bound, names = classifier(mx).simple_bind(mx.cpu(), data=(4, 5)), []
    bound.set_monitor_callback(lambda name, array: names.append(name.decode()), monitor_all=True)
    bound.forward()
    shown = [name for name in names if name.startswith(("data", "fc", "softmax"))]
    return {"names": np.array(shown)}


def feed_forward(mx):
    symbol, data, counts = classifier(mx), batches(mx), []
    given = initial_values(mx, symbol, data=(6, 5), softmax_label=(6,))
    options = {"learning_rate": 0.3, "momentum": 0.9, "wd": 0.1}
    model = mx.model.FeedForward(symbol, num_epoch=3, epoch_size=2, arg_params=given, **options)
    model.fit(data, eval_data=batches(mx), batch_end_callback=lambda at: counts.append([at.epoch, at.nbatch]))
    outputs, inputs, labels = model.predict(batches(mx), return_data=True)
    results = {"outputs": outputs, "inputs": inputs, "labels": labels, "counts": np.array(counts)}
    results |= {"score": np.array(model.score(batches(mx), "ce")), "from_array": model.predict(inputs[:5])}
    return as_numpy(model.arg_params, model.aux_params) | results


def feed_forward_on_arrays(mx):
    symbol, points = classifier(mx), seeded("points", (8, 5))
    given = initial_values(mx, symbol, data=(8, 5), softmax_label=(8,))
    labels = (np.arange(8) % 3).reshape(8, 1)
    model = mx.model.FeedForward.create(
        symbol, points, labels, num_epoch=3, arg_params=given, learning_rate=0.5
    )
    return {"outputs": model.predict(points)}


def sequential(mx, python_loss=False):
    sym = mx.sym
    first = sym.tanh(sym.FullyConnected(sym.var("data"), num_hidden=4, name="fc1"))
    second = sym.FullyConnected(sym.var("hidden"), num_hidden=3, name="fc2")
    chain = mx.mod.SequentialModule().add(mx.mod.Module(first, label_names=[]))
    chain.add(mx.mod.Module(second, ["hidden"], []), auto_wiring=True)
    if python_loss:
        last = mx.mod.PythonLossModule(
            grad_func=lambda x, y: x.asnumpy() - np.eye(3)[y.asnumpy().astype(int)]
        )
    else:
        last = mx.mod.Module(sym.SoftmaxOutput(sym.var("data"), name="softmax"))
    chain.add(last, take_labels=True, auto_wiring=True)
    data = batches(mx)
    chain.bind(data.provide_data, data.provide_label)
    chain.init_params()
    shapes = {name: array.shape for name, array in chain.get_params()[0].items()}
    given = {name: mx.nd.array(seeded(name, shape)) for name, shape in shapes.items()}
    options = {"learning_rate": 0.1, "momentum": 0.9}
    optimizer = mx.optimizer.Adam(0.1, rescale_grad=1 / 6) if python_loss else "sgd"
    chain.fit(
        data,
        arg_params=given,
        force_init=True,
        allow_missing=True,
        optimizer=optimizer,
        optimizer_params=options,
        num_epoch=2,
    )
    score = np.array(chain.score(data, "acc")[0][1])
    return as_numpy(chain.get_params()[0], {"predicted": chain.predict(data)}) | {"score": score}


def python_loss(mx):
    return sequential(mx, python_loss=True)


def numpy_op(mx):
    class Softmax(mx.operator.NumpyOp):
        def list_arguments(self):
            return ["data", "label"]

        def infer_shape(self, in_shape):
            return [in_shape[0], (in_shape[0][0],)], [in_shape[0]]

        def forward(self, in_data, out_data):
            out_data[0][:] = np.exp(in_data[0])
            out_data[0] /= out_data[0].sum(axis=1, keepdims=True)

        def backward(self, out_grad, in_data, out_data, in_grad):
            in_grad[0][:] = out_data[0]
            in_grad[0][np.arange(len(in_data[1])), in_data[1].astype(int)] -= 1

    scores = mx.sym.FullyConnected(mx.sym.var("data"), num_hidden=3, name="fc")
    symbol = Softmax(need_top_grad=False)(data=scores, name="softmax")
    module, data = mx.mod.Module(symbol), batches(mx)
    given = initial_values(mx, symbol, data=(6, 5), softmax_label=(6,))
    module.fit(data, arg_params=given, optimizer_params={"learning_rate": 0.3}, num_epoch=2)
    names = np.array(symbol.list_arguments() + symbol.list_outputs())
    return as_numpy(module.get_params()[0], {"predicted": module.predict(data)}) | {"names": names}


def gradient_of_another_type(mx):
    bound = (mx.sym.var("x") * 3).simple_bind(mx.cpu(), x=(2,))
    bound.forward(is_train=True)
    results = {}
    for dtype in "float64", "float16", "int32":
        bound.backward(mx.nd.array([1, 2], dtype=dtype))
        results[dtype] = bound.grad_dict["x"].asnumpy()
    return results


PROGRAMS = [
    sentences,
    clipped_buckets,
    executor_group,
    monitored,
    monitor_callback,
    feed_forward,
    feed_forward_on_arrays,
    sequential,
    python_loss,
    numpy_op,
    gradient_of_another_type,
]
