"""The array class: what it shares, how it prints and converts, and how NumPy's own functions treat it."""

import copy
import pickle

import numpy
import pytest

from gluonlike import autograd, nd, np, npx
from gluonlike.errors import AutogradError


@pytest.mark.parametrize(
    ("array", "dtype"),
    [
        (np.array([1, 2]), "float32"),
        (np.array(3), "float32"),
        (np.arange(3), "float32"),
        (np.full(2, 7), "float32"),
        (np.array([True]), "bool"),
        (np.array(numpy.ones(2)), "float64"),
        (np.array(numpy.ones(2, ">i2")), "int32"),
        (np.zeros(1, int), "int64"),
        (np.zeros(1, float), "float64"),
        (np.indices((2,)), "int32"),
        (np.ones(1, "int32") + [1], "int64"),  # noqa: RUF005
        (np.ones(1) * numpy.float64(2), "float32"),
        (np.ones(1, "float16") + np.ones(1, "int64"), "float16"),
    ],
)
def test_default_types(array, dtype):
    assert array.dtype == dtype


def test_promotion_can_be_asked_about():
    assert np.promote_types("uint8", "int8") == np.result_type(np.ones(1, "int32"), True, 2) == "int32"
    assert np.result_type("int64", 0.5) == np.result_type(np.float32, [1]) == "float32"


@pytest.mark.parametrize(
    ("array", "shown", "printed"),
    [
        (np.array([1, 2]), "array([1., 2.])", "[1. 2.]"),
        (np.array(2, "int32"), "array(2, dtype=int32)", "2"),
        (np.eye(2) > 0, "array([[ True, False],\n       [False,  True]])", "[[ True False]\n [False  True]]"),
        (np.zeros(0, ctx=npx.cpu(1)), "array([], ctx=cpu(1))", "[] @cpu(1)"),
    ],
)
def test_printing(array, shown, printed):
    assert (repr(array), str(array), f"{array}") == (shown, printed, printed)


def test_python_takes_single_elements():
    x = np.array([[0.5, 2]])
    assert (f"{x.sum():.2f}", float(x[0, 0]), int(x.max()), x.item(1), x.item(0, 0)) == (
        "2.50",
        0.5,
        2,
        2,
        0.5,
    )
    assert ("abc"[x.argmax()], 2 in x, 3 in x, x == None, round(x[0, 1])) == ("b", True, False, False, 2)  # noqa: E711
    with pytest.raises(TypeError, match="integer array"):
        range(x.sum())
    with pytest.raises(ValueError, match="neither true nor false"):
        bool(x)


@pytest.mark.parametrize(
    ("part", "is_view"),
    [
        *(
            (text, True)
            for text in ["a[0]", "a[0:1]", "a[0, 1]", "a[...]", "a[None]", "a.detach()", "np.asarray(a)"]
        ),
        *(
            (text, False)
            for text in ["a[:, 1]", "a.T", "a.reshape(-1)", "a.ravel()", "a.squeeze()", "+a", "a.sum(())"]
        ),
        *(
            (text, False)
            for text in ["np.array(a)", "np.split(a, [1])[0]", "a.astype('float32')", "np.stack([a])"]
        ),
    ],
)
def test_views_and_copies_are_mxnets(part, is_view):
    a = np.zeros((2, 3))
    result = eval(part)
    result[...] = 1
    assert bool(a.any()) == np.shares_memory(a, result) == np.may_share_memory(result, a) == is_view


def test_both_classes_share_memory_and_history():
    (plain := nd.ones(2)).attach_grad()
    with autograd.record():
        twin = (plain * 2).as_np_ndarray()
        back = twin.as_nd_ndarray()
        twin[0] *= 5
        back.backward()
    assert (type(back), back.tolist(), plain.grad.tolist()) == (nd.NDArray, [10, 2], [10, 2])
    assert type(plain + twin) is type(np.exp(plain)) is np.ndarray
    assert type(nd.exp(twin)) is nd.NDArray


def test_writing_in_place_and_to_out():
    x, counts = np.ones(2), np.ones(2, "int32")
    same = x
    x += counts
    x **= 2
    counts <<= 2
    assert np.add(x, 1, out=x) is same
    assert (x.tolist(), counts.tolist()) == ([5, 5], [4, 4])
    with pytest.raises(TypeError, match="float32 into an array of int32"):
        counts *= 0.5


def test_out_keeps_the_gradient_right():
    (x := np.array([3.0])).attach_grad()
    with autograd.record():
        y = x + 0
        np.multiply(y, y, out=y)
        np.sin(y, out=y).backward()
    assert x.grad.item() == pytest.approx(6 * numpy.cos(9))


def test_no_gradient_passes_a_truncation():
    (x := np.array([2.5])).attach_grad()
    with autograd.record():
        (x + 3 * x.astype("int32") + 5 * x.astype(bool)).backward()
    assert x.grad.item() == 1


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        ("a[2]", IndexError, "out of bounds"),
        ("a[np.array([5])]", IndexError, "out of bounds"),
        ("a[0, True]", IndexError, "single boolean"),
        ("a[np.ones(3) > 0]", IndexError, "does not fit"),
        ("a.reshape(0, -1)", ValueError, "cannot turn shape"),
        ("a.sum(2)", ValueError, "axis 2"),
        ("np.swapaxes(a, 0, 2)", numpy.exceptions.AxisError, "axis 2"),
        ("a @ a", ValueError, "cannot multiply"),
        ("a & 1", TypeError, "integers or booleans"),
        ("a + 'text'", TypeError, "real numbers"),
        ("a.astype('int8') + 300", OverflowError, "300 is out of range for int8"),
        ("a.relu()", AttributeError, "function of np or npx"),
        ("np.zeros(1, 'complex64')", TypeError, "cannot hold"),
        ("np.zeros(1.5)", TypeError, "integers for shape"),
        ("np.einsum('ij,ij->k', a, a)", ValueError, "distinct subscripts"),
        ("np.einsum('i', a)", ValueError, "2 dimensions"),
        ("np.pad(a, 1, 'ramp')", ValueError, "one of 'constant'"),
        ("np.insert(a, 7, 0)", ValueError, "outside an axis of size 6"),
        ("np.bincount(np.array([-1]))", ValueError, "whole numbers from 0"),
        ("np.quantile(a, 2)", ValueError, "from 0 to 1"),
        ("np.nanargmax(a * np.nan)", ValueError, "all NaN"),
        ("np.linalg.solve(a.T @ a, a[0])", ValueError, "singular"),
        ("np.linalg.eig(np.array([[0, 1], [-1, 0]]))", ValueError, "complex"),
        ("npx.constraint_check(a < 0, 'Too large.')", ValueError, "Too large."),
    ],
)
def test_bad_input_is_explained(call, error, message):
    with pytest.raises(error, match=message):
        eval(call, {"np": np, "npx": npx, "numpy": numpy, "a": np.ones((2, 3))})


def test_numpys_functions_call_ours_and_keep_the_gradient():
    (x := np.array([1.0, 2.0])).attach_grad()
    with autograd.record():
        y = numpy.sum(numpy.concatenate([numpy.square(x), numpy.ones(2, "float32") * x]))
        y = y + numpy.add.reduce(x) + numpy.linalg.norm(x, 1)
    y.backward()
    assert (type(y), x.grad.tolist()) == (np.ndarray, [5, 7])


def test_numpy_does_the_rest_itself_unless_that_would_lose_a_gradient():
    x, total = np.array([1.0, 4.0]), numpy.ones(2)
    total += x
    numpy.copyto(x, [9, 16])
    assert (total.tolist(), numpy.gradient(x).tolist(), numpy.asarray(x).tolist()) == (
        [2, 5],
        [7, 7],
        [9, 16],
    )
    assert numpy.linalg.svd(np.ones((1, 2)))[2].shape == (2, 2)
    x.attach_grad()
    with autograd.record(), pytest.raises(AutogradError, match="NumPy's gradient"):
        numpy.gradient(x * 2)


def test_pickles_name_the_public_class():
    x = np.array(2, "int64")
    assert repr(pickle.loads(pickle.dumps(x))) == repr(copy.deepcopy(x)) == "array(2, dtype=int64)"
    assert b"arrays" not in pickle.dumps(x)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_a_table_is_read_as_it_was_saved(tmp_path, encoding):
    (path := tmp_path / "table.csv").write_bytes("1,2\r\n3,\r\n".encode(encoding))
    numpy.testing.assert_equal(np.genfromtxt(path, delimiter=",").asnumpy(), [[1, 2], [3, numpy.nan]])


def test_nd_arrays_have_the_everyday_syntax():
    a, v = nd.array([[1, 2], [3, 4]]), nd.array([1, 1])
    assert ((a @ a).tolist(), (a @ v).tolist(), (v @ v).shape, (v @ v).item()) == (
        [[7, 10], [15, 22]],
        [3, 7],
        (1,),
        2,
    )
    assert (nd.stack(a, a) @ a).shape == (2, 2, 2)
    assert (a.tostype("csr") @ a).tolist() == [[7, 10], [15, 22]]


@pytest.mark.parametrize("weight", [nd.array([1, 3]), pickle.loads(pickle.dumps(np.array([1, 3])))])
def test_a_head_gradient_may_be_of_either_class_and_from_anywhere(weight):
    x = np.ones(2)
    x.attach_grad()
    with autograd.record():
        y = x * 2
    y.backward(weight)
    assert x.grad.tolist() == [2, 6]
