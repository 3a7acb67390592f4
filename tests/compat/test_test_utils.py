"""Each check passes on what is right and fails on what is wrong. Tolerances and edges are MXNet 1.9.1's."""

import functools
import http.server
import os
import sys
import threading

import numpy as np
import pytest

import gluonlike as mx
from gluonlike import autograd, nd, nn, sym
from gluonlike import test_utils as utils

X = np.array([[1.0, -2.0], [0.5, 3.0]])
A, B = sym.var("a"), sym.var("b")


@pytest.fixture(autouse=True)
def seeded():
    state = np.random.get_state()
    np.random.seed(0)
    yield
    np.random.set_state(state)


def test_tolerances_follow_the_coarser_type():
    assert utils.get_tols(np.ones(1, "f2"), nd.ones(1), None, None) == (0.01, 0.1)
    assert utils.get_tols(1.0, nd.ones(1), None, None) == (1e-4, 1e-3)
    assert utils.get_tols(1, 1, None, None) == (0, 0)
    assert utils.get_tols(X, X, {X.dtype: 0.5}, 2) == (0.5, 2)
    assert (utils.get_rtol(), utils.get_atol(), utils.get_rtol(dtype="f4")) == (1e-5, 1e-20, 1e-4)


def test_the_relative_tolerance_is_that_of_the_second_array():
    assert utils.almost_equal(1.0, 2.0, rtol=0.5, atol=0)
    assert not utils.almost_equal(2.0, 1.0, rtol=0.5, atol=0)
    assert not utils.same(np.ones(2), np.ones((1, 2)))
    with pytest.raises(AssertionError, match="shapes"):
        utils.almost_equal(np.ones(2), np.ones((1, 2)), use_broadcast=False)


def test_a_failure_lists_the_worst_elements_first():
    with pytest.raises(AssertionError, match=r"2 of 4 .*\n  at \[1, 0\]: got=9.0, want=0.5$"):
        utils.assert_almost_equal(nd.array([[2, -2], [9, 3]]), X, names=("got", "want"), mismatches=(1, 1))
    with pytest.raises(AssertionError, match=r"a=1\.0, b=2\.0"):
        utils.assert_almost_equal(1.0, 2.0)


def test_nan_and_allowed_errors():
    holed = np.where(X > 2, np.nan, X)
    utils.assert_almost_equal_ignore_nan(holed, X)
    utils.assert_allclose(holed, holed)
    utils.assert_almost_equal_with_err(holed, X, etol=0.25)
    utils.assert_exception(utils.assert_almost_equal, AssertionError, holed, holed)
    utils.assert_exception(utils.assert_almost_equal_ignore_nan, AssertionError, holed, X + 1)
    utils.assert_exception(utils.assert_almost_equal_with_err, AssertionError, holed, X, etol=0.2)
    with pytest.raises(AssertionError, match="did not raise"):
        utils.assert_exception(utils.assert_almost_equal, AssertionError, X, X)


def test_same_array_tells_views_from_copies():
    x = nd.ones((2, 2))
    assert utils.same_array(x[0], x[0])
    assert not utils.same_array(x[0], x[1])
    assert not utils.same_array(x, x.copy())


def test_samples():
    assert {utils.rand_shape_2d(2, 1) for _ in range(40)} == {(1, 1), (2, 1)}
    assert {utils.rand_shape_nd(1, 1, allow_zero_size=True) for _ in range(40)} == {(0,), (1,)}
    assert [each.shape for each in utils.random_arrays((2,), ())] == [(2,), ()]
    assert utils.rand_ndarray((2, 3), dtype="float64").dtype == np.float64
    assert utils.create_2d_tensor(2, 3).asnumpy().tolist() == [[0, 0, 0], [1, 1, 1]]
    assert utils.np_reduce(X, -1, True, np.sum).tolist() == [[-1], [3.5]]
    assert utils.collapse_sum_like(X, (2,)).tolist() == [1.5, 1]
    assert utils.assign_each(np.arange(2), lambda value: value + 0.5).tolist() == [0.5, 1.5]


def test_environment_is_restored_after_an_error(monkeypatch):
    monkeypatch.setenv("KEPT", "1")
    seen = []

    def fail():
        with utils.environment({"KEPT": None, "ADDED": "2"}):
            seen.extend([os.getenv("KEPT"), os.getenv("ADDED")])
            raise KeyError

    utils.assert_exception(fail, KeyError)
    assert [*seen, os.getenv("KEPT"), os.getenv("ADDED")] == [None, "2", "1", None]


def test_the_default_context_serves_outside_with_blocks():
    try:
        utils.set_default_context(mx.cpu(2))
        with mx.cpu(1):
            assert utils.default_context() is mx.cpu(1)
        assert nd.ones(1).context is mx.Context.default_ctx is mx.cpu(2)
    finally:
        utils.set_default_context(mx.cpu())


def test_retry_and_discard_stderr(capfd):
    attempts = []

    def flaky():
        attempts.append(None)
        assert len(attempts) > 4

    utils.assert_exception(utils.retry(3)(flaky), AssertionError)
    utils.retry(3)(flaky)()
    assert len(attempts) == 5
    with utils.discard_stderr():
        os.write(2, b"low")
        print("high", file=sys.stderr)
    os.write(2, b"after")
    assert capfd.readouterr().err == "after"


def test_distribution_checks():
    assert [utils.mean_check(lambda n, v=v: np.full(n, v), 0, 1, 100) for v in (0.29, 0.31)] == [True, False]
    spreads = [lambda n, v=v: np.resize([v**0.5, -(v**0.5)], n) for v in (1.29, 1.3, 0.69, 0.71)]
    assert [utils.var_check(spread, 1, 200) for spread in spreads] == [True, False, False, True]
    p, observed, _ = utils.chi_square_check(lambda n: np.arange(n) % 3, [0, 1, 2], [0.5, 0.25, 0.25], 12)
    # The statistic is 4/3, and with two degrees of freedom p = exp(-statistic / 2).
    assert (p, observed.tolist()) == (pytest.approx(np.exp(-2 / 3)), [4, 4, 4])
    buckets = utils.gen_buckets_probs_with_ppf(lambda p: p, 4)
    assert len(utils.verify_generator(np.random.rand, *buckets, nsamples=1000)) == 5
    with pytest.raises(AssertionError, match="do not fit"):
        utils.verify_generator(lambda n: np.random.rand(n) ** 2, *buckets, nsamples=1000)


def test_symbolic_forward():
    assert utils.simple_forward(A + B, a=X, b=X).tolist() == (2 * X).tolist()
    utils.check_symbolic_forward(A * B, [X, X + 1], [X * X + X])
    with pytest.raises(AssertionError, match=r"_output: 4 of 4"):
        utils.check_symbolic_forward(A * B, {"a": X, "b": X + 1}, [X * X])
    with pytest.raises(ValueError, match=r"location .* \(a, b\), but got \['c'\]"):
        utils.check_symbolic_forward(A * B, {"c": X}, [X])


@pytest.mark.parametrize("grad_req", ["write", "add", {"b": "write"}])
def test_symbolic_backward(grad_req):
    utils.check_symbolic_backward(A * B, [X, X + 1], [X], [X * X + X, X * X], grad_req=grad_req)
    with pytest.raises(AssertionError, match="gradient of b"):
        utils.check_symbolic_backward(A * B, [X, X + 1], [X], {"b": X}, grad_req=grad_req)


def test_numeric_gradients_find_a_gradient_that_is_cut():
    np.testing.assert_allclose(
        utils.numeric_grad((A * A).simple_bind(mx.cpu(), a=(2, 2)), {"a": X}, eps=0.01)["a"], 2 * X, 1e-3
    )
    cut = sym.tanh(A) * sym.BlockGrad(B)
    utils.check_numeric_gradient(cut, [X, X], grad_nodes={"a": "add"}, dtype=np.float64)
    with pytest.raises(AssertionError, match="gradient of b"):
        utils.check_numeric_gradient(cut, [X, X])


@pytest.mark.parametrize("training", [False, True])
def test_numeric_gradients_with_running_statistics(training):
    normalized = sym.BatchNorm(A, fix_gamma=False, eps=0.5)
    location, states = [X, *X], [np.zeros(2), np.ones(2)]
    utils.check_numeric_gradient(normalized, location, states, use_forward_train=training, dtype=np.float64)
    with pytest.raises(AssertionError, match="gradient of a"):
        utils.check_numeric_gradient(sym.BlockGrad(normalized), location, states, use_forward_train=training)


def test_consistency_compares_outputs_and_gradients():
    settings = [{"ctx": mx.cpu(), "a": (3,), "type_dict": {"a": dtype}} for dtype in ("float32", "float64")]
    truth = utils.check_consistency(sym.square(A, name="y"), settings, arg_params={"a": np.arange(3.0)})
    assert (truth["y_output"].asnumpy().tolist(), truth["a"].dtype) == ([0, 1, 4], np.float64)
    with pytest.raises(AssertionError, match=r"^a: "):
        utils.check_consistency([A * A, A * sym.BlockGrad(A)], settings)
    assert utils.same_symbol_structure(A * A + B, B * B + A)
    assert not utils.same_symbol_structure(A * B, A + B)


def test_hybridize_consistency():
    inputs = [nd.array(X)]
    utils.check_gluon_hybridize_consistency(lambda: nn.Activation("tanh"), inputs, np.tanh)
    with pytest.raises(AssertionError):
        utils.check_gluon_hybridize_consistency(lambda: nn.Activation("tanh"), inputs, np.sin)
    with pytest.raises(AssertionError):
        utils.check_gluon_hybridize_consistency(
            lambda: nn.HybridLambda(lambda F, x: x * 1 if F is nd else x * 2 - F.BlockGrad(x)), inputs
        )
    assert not autograd.is_recording()


def test_compare_optimizer():
    def sgd(rate):
        return mx.optimizer.SGD(learning_rate=rate, momentum=0.9)

    utils.compare_optimizer(sgd(0.1), sgd(0.1), (3,), "float32")
    with pytest.raises(AssertionError):
        utils.compare_optimizer(sgd(0.1), sgd(0.2), [(3,), (2,)], "float32", compare_states=False)


def published(shape):
    """Stands for a downloaded data set. Image `i` has the label `i`, and `51 * i` in its first channel."""

    def make(train):
        labels = np.arange(5 if train else 2)
        images = np.zeros((len(labels), *shape), np.uint8)
        images[..., 0] = 51 * labels[:, None, None]
        return mx.gluon.data.ArrayDataset(images, labels)

    return make


def test_mnist_iterators_give_whole_batches_of_their_share(monkeypatch):
    monkeypatch.setattr(mx.gluon.data.vision, "MNIST", published((28, 28, 1)))
    assert utils.get_mnist()["test_data"].shape == (2, 1, 28, 28)
    train, _ = utils.get_mnist_iterator(1, (784,), num_parts=2, part_index=1)
    pairs = sorted((batch.label[0].asscalar(), batch.data[0].mean().asscalar()) for batch in train)
    np.testing.assert_allclose(pairs, [(3, 0.6), (4, 0.8)], 1e-5)
    assert [len(list(each)) for each in utils.get_mnist_iterator(2, (1, 28, 28))] == [2, 1]


def test_cifar10_is_written_as_records_of_rgb_images(monkeypatch, tmp_path):
    monkeypatch.setattr(mx.gluon.data.vision, "CIFAR10", published((32, 32, 3)))
    monkeypatch.chdir(tmp_path)
    utils.get_cifar10()
    reader = mx.recordio.MXRecordIO("data/cifar/test.rec", "r")
    _, (header, content) = reader.read(), mx.recordio.unpack(reader.read())
    reader.close()
    assert (header.label, mx.image.imdecode(content)[0, 0].asnumpy().tolist()) == (1, [51, 0, 0])


def test_download_names_the_file_after_the_url_and_keeps_an_existing_one(tmp_path):
    (tmp_path / "a.txt").write_text("first")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        url, copy = f"http://127.0.0.1:{server.server_port}/a.txt", tmp_path / "new" / "a.txt"
        assert utils.download(url, dirname=copy.parent) == str(copy)
        (tmp_path / "a.txt").write_text("second")
        for overwrite, text in (False, "first"), (True, "second"):
            utils.download(url, dirname=copy.parent, overwrite=overwrite)
            assert copy.read_text() == text
        server.shutdown()
