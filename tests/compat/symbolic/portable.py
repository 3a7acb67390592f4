"""Programs that run under MXNet and gluonlike alike. `scripts/record_symbolic.py` keeps MXNet's results."""

import zlib

import numpy as np


def seeded(name, shape):
    return np.random.RandomState(zlib.crc32(name.encode())).uniform(-1, 1, shape).astype("float32")


def classifier(mx):
    sym = mx.sym
    with mx.AttrScope(lr_mult="0.5"):
        hidden = sym.FullyConnected(sym.var("data"), num_hidden=4, name="fc1")
    hidden = sym.tanh(sym.BatchNorm(hidden, fix_gamma=False, name="bn"))
    return sym.SoftmaxOutput(sym.FullyConnected(hidden, num_hidden=3, name="fc2"), name="softmax")


def initial_values(mx, symbol, **shapes):
    sizes = dict(zip(symbol.list_arguments(), symbol.infer_shape(**shapes)[0]))  # noqa: B905
    return {name: mx.nd.array(seeded(name, shape)) for name, shape in sizes.items() if name not in shapes}


def batches(mx):
    labels = np.arange(14) % 3
    return mx.io.NDArrayIter(seeded("data", (14, 5)) + labels[:, None], labels, batch_size=6)


def as_numpy(*named):
    return {name: array.asnumpy() for arrays in named for name, array in arrays.items() if array is not None}


def fitted(mx, optimizer="sgd", options=None, **module_options):
    symbol, data = classifier(mx), batches(mx)
    module = mx.mod.Module(symbol, **module_options)
    module.fit(
        data,
        arg_params=initial_values(mx, symbol, data=(6, 5), softmax_label=(6,)),
        optimizer=optimizer,
        optimizer_params=options or {"learning_rate": 0.3, "momentum": 0.9, "wd": 0.1},
        num_epoch=3,
    )
    scores = [value for _, value in module.score(data, ["acc", "ce"])]
    return as_numpy(*module.get_params(), {"predicted": module.predict(data)}) | {"scores": np.array(scores)}


def fit_with_fixed_parameters(mx):
    return fitted(mx, "adam", {"learning_rate": 0.05}, fixed_param_names=["fc1_weight", "fc1_bias"])


def fit_on_two_contexts(mx):
    return fitted(mx, context=[mx.cpu(0), mx.cpu(1)])


def manual_steps(mx):
    symbol = mx.sym.tanh(mx.sym.FullyConnected(mx.sym.var("data"), num_hidden=2, name="fc"))
    module = mx.mod.Module(symbol, label_names=None)
    module.bind([("data", (4, 3))], inputs_need_grad=True, grad_req="add")
    module.set_params(initial_values(mx, symbol, data=(4, 3)), {})
    module.init_optimizer(optimizer_params={"learning_rate": 1})
    for step in range(2):
        module.forward(mx.io.DataBatch([mx.nd.array(seeded(f"x{step}", (4, 3)))]), is_train=True)
        module.backward([mx.nd.array(seeded(f"g{step}", (4, 2)))])
        if step == 0:
            first = as_numpy({"output": module.get_outputs()[0], "input_grad": module.get_input_grads()[0]})
    module.update()
    return first | as_numpy(*module.get_params())


def bucketing(mx):
    sym = mx.sym

    def graph(length):
        weight, state = sym.var("step_weight"), None
        for step in sym.split(sym.var("data"), num_outputs=length, squeeze_axis=True):
            step = sym.FullyConnected(step, weight, no_bias=True, num_hidden=3)
            state = sym.tanh(step if state is None else step + state)
        return (
            sym.SoftmaxOutput(sym.FullyConnected(state, num_hidden=2, name="out"), name="softmax"),
            ["data"],
            ["softmax_label"],
        )

    module = mx.mod.BucketingModule(graph, default_bucket_key=4)
    module.bind([("data", (2, 4, 5))], [("softmax_label", (2,))])
    module.init_params()
    module.set_params({n: mx.nd.array(seeded(n, a.shape)) for n, a in module.get_params()[0].items()}, {})
    module.init_optimizer(optimizer_params={"learning_rate": 0.5, "momentum": 0.5})
    for length in 2, 4, 3, 2:
        data = mx.nd.array(seeded(str(length), (2, length, 5)))
        shapes = {"provide_data": [("data", data.shape)], "provide_label": [("softmax_label", (2,))]}
        module.forward_backward(mx.io.DataBatch([data], [mx.nd.array([0, 1])], bucket_key=length, **shapes))
        module.update()
    return as_numpy(*module.get_params())


def executor(mx):
    symbol = classifier(mx)
    requests = {"data": "write", "fc1_weight": "add", "fc2_bias": "write"}
    bound = symbol.simple_bind(mx.cpu(), grad_req=requests, data=(4, 5))
    bound.copy_params_from(initial_values(mx, symbol, data=(4, 5), softmax_label=(4,)))
    for step in range(2):
        bound.forward(is_train=True, data=seeded(f"x{step}", (4, 5)), softmax_label=mx.nd.array([0, 1, 2, 0]))
        bound.backward()
    results = as_numpy(bound.grad_dict, bound.aux_dict, bound.output_dict)
    smaller = bound.reshape(data=(2, 5), softmax_label=(2,))
    return results | {"smaller": smaller.forward()[0].asnumpy()}


def inference(mx):
    sym = mx.sym
    a, b = sym.var("a"), sym.var("b")
    dense = sym.FullyConnected(a, num_hidden=3)
    state = sym.FullyConnected(sym.var("h", shape=(0, 4)), num_hidden=3)
    reports = [
        dense.infer_shape_partial(a=(0, 5)),
        sym.Convolution(a, kernel=(3, 3), num_filter=2).infer_shape_partial(a=(1, 3, 0, 8)),
        (a + sym.relu(b)).infer_shape(a=(2, 3)),
        sym.elemwise_add(dense, state).infer_shape(a=(7, 5)),
        sym.concat(a, sym.zeros((0, 2))).infer_shape(a=(7, 5)),
        [[np.dtype(each).name for each in part] for part in (a * b).infer_type(b="float16")],
    ]
    return {"reports": np.array([repr([list(part) for part in report]) for report in reports])}


PROGRAMS = [
    fitted,
    fit_with_fixed_parameters,
    fit_on_two_contexts,
    manual_steps,
    bucketing,
    executor,
    inference,
]


def _stack(rnn, *cells):
    stack = rnn.HybridSequentialRNNCell()
    for cell in cells:
        stack.add(cell)
    return stack


CELLS = {
    "rnn": lambda rnn, extra: rnn.RNNCell(3),
    "gru": lambda rnn, extra: rnn.GRUCell(3),
    "stack": lambda rnn, extra: _stack(rnn, extra.LSTMPCell(4, 2), rnn.ResidualCell(rnn.LSTMCell(2))),
    "bidirectional": lambda rnn, extra: rnn.BidirectionalCell(rnn.LSTMCell(2), rnn.GRUCell(3)),
    "zoneout": lambda rnn, extra: rnn.ZoneoutCell(rnn.RNNCell(3), 0.5, 0.5),
    "convolutional": lambda rnn, extra: extra.Conv1DLSTMCell((2, 4), 2, 3, 3),
}


def sequences(mx, name, batch):
    return mx.nd.array(seeded(name, (batch, 2, 2, 4) if name == "convolutional" else (batch, 2, 4)))


def unrolled(mx, name):
    """A hybridized block that has run, and whose graph holds the cell's zero states."""

    class Unrolled(mx.gluon.HybridBlock):
        def __init__(self):
            super().__init__(prefix="net_")
            with self.name_scope():
                self.cell = CELLS[name](mx.gluon.rnn, mx.gluon.contrib.rnn)

        def hybrid_forward(self, F, x):
            outputs, states = self.cell.unroll(2, x, merge_outputs=True)
            return [outputs, *states]

    block = Unrolled()
    block.initialize()
    block.hybridize()
    block(sequences(mx, name, 2))
    for key, parameter in block.collect_params().items():
        parameter.set_data(mx.nd.array(seeded(key, parameter.shape)))
    return block


def imported_outputs(mx, name, prefix):
    """The outputs of an exported `unrolled`, for another batch size."""
    block = mx.gluon.SymbolBlock.imports(f"{prefix}-symbol.json", ["data"], f"{prefix}-0000.params")
    return np.concatenate([output.asnumpy().ravel() for output in block(sequences(mx, name, 3))])
