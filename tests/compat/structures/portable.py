"""The structure of what each expression in `calls.txt` returns. This runs under MXNet too."""

import numbers
from collections.abc import Iterator, KeysView, Mapping, ValuesView
from pathlib import Path

import numpy as np

CALLS = [line for line in Path(__file__).with_name("calls.txt").read_text().splitlines() if line]
RECORDING = Path(__file__).with_name("mxnet.json")


def structure(mx, value):
    """Containers with their contents, arrays with their shapes, and the kind of anything else."""
    if isinstance(value, mx.nd.NDArray):
        return f"{value.stype.replace('default', 'array')}{list(value.shape)}"
    if isinstance(value, mx.sym.Symbol):
        return f"symbol of {len(value.list_outputs())}"
    if isinstance(value, np.ndarray):
        return f"numpy{list(value.shape)}"
    if isinstance(value, bool | np.bool_):
        return "bool"
    if isinstance(value, numbers.Number):
        return "integer" if isinstance(value, numbers.Integral) else "real"
    if isinstance(value, mx.io.DataBatch):
        return f"batch({structure(mx, value.data)}, {structure(mx, value.label)})"
    if isinstance(value, mx.gluon.ParameterDict):
        return "ParameterDict"
    if isinstance(value, Mapping):
        return f"dict({', '.join(sorted(structure(mx, item) for item in value.values()))})"
    for kind in list, tuple, KeysView, ValuesView, Iterator:
        if isinstance(value, kind):
            return f"{kind.__name__}({', '.join(structure(mx, item) for item in value)})"
    return "class" if isinstance(value, type) else type(value).__name__


def result_of(mx, call):
    """Files go to the current folder."""
    nd, sym, gluon = mx.nd, mx.sym, mx.gluon
    x, v, seq, img = nd.ones((2, 4)), nd.array([1, 0]), nd.ones((3, 2, 4)), nd.ones((8, 8, 3), dtype="uint8")
    s = sym.var("data")
    fc = sym.FullyConnected(s, num_hidden=3, name="fc")

    def ready(block, hybridize=False):
        block.initialize(force_reinit=True)
        block.hybridize(hybridize)
        return block

    def dense():
        return ready(gluon.nn.Dense(3, in_units=4))

    def recorded(function):
        x.attach_grad()
        with mx.autograd.record():
            return function(x * x)

    def hybrid(function):
        return ready(gluon.nn.HybridLambda(function), hybridize=True)

    def after(subject, method, *arguments):
        getattr(subject, method)(*arguments)
        return subject

    def scored(metric):
        return after(metric, "update", [v], [nd.array([[0.2, 0.8], [0.6, 0.4]])])

    def batches():
        return mx.io.NDArrayIter(x, v, batch_size=2)

    def module(symbol=None):
        made = mx.mod.Module(sym.SoftmaxOutput(fc, name="softmax") if symbol is None else symbol)
        made.bind(batches().provide_data, batches().provide_label, inputs_need_grad=True)
        made.init_params()
        made.init_optimizer()
        made.forward_backward(next(batches()))
        return made

    def state(name, **options):
        return mx.optimizer.create(name, **options).create_state(0, x)

    def stacked(*cells):
        stack = gluon.rnn.SequentialRNNCell()
        for cell in cells:
            stack.add(cell)
        return ready(stack)

    def unrolled(cell, **options):
        ready(cell)
        return [
            cell.unroll(2, inputs, merge_outputs=merge, **options)
            for inputs in (nd.ones((2, 2, 4)), [x, x])
            for merge in (None, True, False)
        ]

    names = {"np": np, "nn": gluon.nn, "rnn": gluon.rnn, "data": gluon.data, "autograd": mx.autograd}
    return structure(mx, eval(call, names | locals()))
