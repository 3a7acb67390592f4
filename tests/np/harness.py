"""Running an expression with NumPy, eagerly, and hybridized."""

import types
import warnings

import numpy

from gluonlike import nn, np
from tests.np.expressions import evaluate, inputs, names_in

# NumPy has dropped these spellings, which MXNet's programs use.
NUMPY = types.SimpleNamespace(**{name: getattr(numpy, name) for name in numpy.__all__})
vars(NUMPY).update(
    fix=numpy.trunc,
    round_=numpy.round,
    product=numpy.prod,
    sometrue=numpy.any,
    alltrue=numpy.all,
    row_stack=numpy.vstack,
    trapz=numpy.trapezoid,
    msort=lambda a: numpy.sort(a, 0),
    in1d=lambda a, b: numpy.isin(a, b).ravel(),
)


def arrays_for(expression, dtype, seed=0):
    arrays = inputs(seed, dtype)
    return {name: arrays[name] for name in names_in(expression)}


def with_numpy(expression, arrays):
    with numpy.errstate(all="ignore"), warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)
        return list(map(numpy.asarray, evaluate(expression, NUMPY, arrays)))


def as_ours(arrays, ctx=None):
    return {name: np.array(array, ctx=ctx) for name, array in arrays.items()}


class Expression(nn.HybridBlock):
    def __init__(self, expression):
        super().__init__()
        self.expression = expression
        self.hybridize()

    def forward(self, *arrays):
        return evaluate(self.expression, np, dict(zip(names_in(self.expression), arrays, strict=True)))


def assert_close(actual, expected, tolerance):
    assert len(actual) == len(expected)
    for ours, theirs in zip(actual, expected, strict=True):
        assert isinstance(ours, np.ndarray | int)
        ours, theirs = numpy.asarray(ours), numpy.asarray(theirs)
        assert ours.shape == theirs.shape
        if theirs.dtype.kind == "f":
            numpy.testing.assert_allclose(ours, theirs, tolerance, tolerance)
        else:
            numpy.testing.assert_array_equal(ours, theirs)
