"""Control flow that MXNet and gluonlike both run. Each case maps `F, x, s, w` to a list of results."""

import numpy as np

_generator = np.random.RandomState(0)
INPUTS = {
    name: _generator.uniform(0.2, 1, shape).astype("float32")
    for name, shape in {"x": (4, 2, 3), "s": (2, 3), "w": (3, 3)}.items()
}


def scan(F, x, s, w):
    doubled = w * 2

    def body(rows, states):
        hidden = F.tanh(F.dot(states[1], doubled) + rows[0])
        return [hidden * rows[1]], [states[0] + hidden, hidden * 0.5]

    outputs, states = F.contrib.foreach(body, [x, x * x], [s, s * 3])
    return outputs + states


def loop(F, x, s, w):
    """Its three steps fill every row, because MXNet leaves the others undefined."""
    output, states = F.contrib.while_loop(
        lambda total, i: i < F.sum(F.ones_like(w)),
        lambda total, i: (F.sin(total), [F.dot(total, w) + F.take(x, i).reshape((2, 3)), i + 1]),
        [s, F.zeros((1,))],
        max_iterations=3,
    )
    return [output, states[0]]


def early_stop(F, x, s, w):
    _, states = F.contrib.while_loop(
        lambda total: F.sum(total) < F.sum(x) * 3, lambda total: ([], [F.dot(total, w) + s]), [s * 1], 20
    )
    return states


def branches(F, x, s, w):
    first, second = (lambda: [F.dot(s, w), s * 2]), (lambda: [F.sum(x, axis=0) * s, F.exp(s)])
    return [*F.contrib.cond(F.sum(s) > 0, first, second), *F.contrib.cond(F.sum(s) < 0, first, second)]


CASES = {case.__name__: case for case in (scan, loop, early_stop, branches)}


def unused_arguments(F, x, s, w):
    """MXNet cannot build this graph, but it can run it."""
    output, state = F.contrib.foreach(lambda row, state: (F.dot(s, w), F.exp(s)), x, s * 2)
    return [output + F.slice_axis(x, axis=0, begin=0, end=4), state]


def results_and_gradients(mx, function):
    """`function(x, s, w)`, and the gradients of the sum of its squares."""
    arrays = [mx.nd.array(values) for values in INPUTS.values()]
    for array in arrays:
        array.attach_grad()
    with mx.autograd.record():
        results = function(*arrays)
        results = results if isinstance(results, list) else [results]
        loss = mx.nd.add_n(*[(result * result).sum() for result in results])
    loss.backward()
    return [array.asnumpy() for array in [*results, *(array.grad for array in arrays)]]


def symbol_of(mx, case):
    return mx.sym.Group(case(mx.sym, *map(mx.sym.var, INPUTS)))


def block_of(mx, symbol):
    return mx.gluon.SymbolBlock(symbol, [mx.sym.var(name) for name in INPUTS])
