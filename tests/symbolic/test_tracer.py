import numpy as np
import pytest

from gluonlike import nd, sym
from gluonlike.core.context import cpu
from gluonlike.core.trace import Trace
from gluonlike.core.types import ArrayType
from gluonlike.errors import TraceError

X = np.arange(12, dtype=np.float32).reshape(3, 4)


@pytest.mark.parametrize(
    ("program", "expected"),
    [
        (lambda F, x: x / x.shape[1] + len(x) + x.size + x.ndim, X / 4 + 17),
        (lambda F, x: x[0] * 2, X[0] * 2),
        (lambda F, x: x * x[:, :1], X * X[:, :1]),
        (lambda F, x: sum(row for row in x), X.sum(0)),
        (lambda F, x: F.stack(*reversed(x)), X[::-1]),
        (lambda F, x: x.T, X.T),
        (lambda F, x: x.reshape(3, 2, 2).transpose(2, 0, 1), X.reshape(3, 2, 2).transpose(2, 0, 1)),
        (lambda F, x: x[0].broadcast_to((2, 4)), X[[0, 0]]),
        (lambda F, x: x.astype("int32").detach().copy(), X.astype(np.int32)),
        (lambda F, x: x.as_in_context(x.context).copyto(cpu()), X),
        (lambda F, x: x.split(2)[1].sum(axis=1), X[:, 2:].sum(1)),
        (lambda F, x: F.concat(*F.split(x, 2)[::-1]), X[:, [2, 3, 0, 1]]),
        (lambda F, x: x + F.ones(x.shape, ctx=x.context, dtype=x.dtype) + nd.arange(4), X + 1 + X[0]),
        (lambda F, x: nd.array([1, 2, 3, 4])[1:].sum() * nd.relu(x), X * 9),
        (lambda F, x: F.array(x > 5), (X > 5).astype(np.float32)),
    ],
)
def test_symbols_do_what_arrays_do(program, expected, either_way):
    np.testing.assert_array_equal(either_way(program, nd.array(X)).asnumpy(), expected, strict=True)


@pytest.mark.parametrize(
    ("action", "remedy"),
    [
        (bool, "F.where"),
        (float, "F.contrib.cond"),
        (range, "F.contrib.cond"),
        (np.asarray, "operators of F"),
        (lambda x: x.asnumpy(), "operators of F"),
        (lambda x: x.asscalar(), "array of one element"),
        (lambda x: x.attach_grad(), "outside the block"),
        (lambda x: x.grad, "outside the block"),
    ],
)
def test_what_needs_values_says_what_to_write(action, remedy, traced):
    with pytest.raises(TraceError, match=remedy):
        traced(lambda F, x: action(x), nd.ones(1))


def accumulate(x):
    y = x * 2
    y += x
    return y


def copy_a_row(x):
    y = x * 2
    y[1] = y[0]
    return y


def update_beside_a_column(x):
    y = x * 2
    column = y[:, 0]  # Of an array with one row, this would be a view.
    y += 1
    return column


@pytest.mark.parametrize(
    ("program", "reads_shapes"),
    [
        (lambda x: x[1:, -1].reshape(-1).T.astype("int32").copy(), False),
        (accumulate, False),
        (copy_a_row, False),
        (len, True),
        (list, True),
        (update_beside_a_column, True),
    ],
)
def test_a_trace_knows_whether_it_holds_for_other_shapes(program, reads_shapes):
    with Trace(cpu(), sym.Symbol) as trace:
        program(trace.variable("data", ArrayType((3, 4))))
    assert trace.read_shapes is reads_shapes
