"""Blocks, parameters, training and data in NumPy mode."""

import pickle
import re
import threading

import numpy
import pytest

import gluonlike as mx
from gluonlike import autograd, gluon, image, init, nd, nn, np, npx, rnn, sym
from gluonlike.data.vision import transforms
from gluonlike.training.estimator import Estimator

both_ways = pytest.mark.parametrize("hybridize", [False, True])


def ready(block, hybridize=False, initializer="ones"):
    block.initialize(initializer)
    block.hybridize(hybridize)
    return block


def test_the_switch_belongs_to_its_thread(numpy_mode):
    seen = []
    (thread := threading.Thread(target=lambda: seen.append((npx.is_np_shape(), npx.is_np_array())))).start()
    thread.join()
    assert (seen, npx.is_np_shape(), npx.is_np_array()) == ([(False, False)], True, True)
    with mx.np_array(False), mx.np_shape(False):
        assert type(ready(nn.Dense(1))(nd.ones((1, 1)))) is nd.NDArray
    with pytest.raises(ValueError, match="shape=True"):
        npx.set_np(shape=False)


class Summing(nn.HybridBlock):
    """Gives other shapes and values with `nd` arrays."""

    def __init__(self):
        super().__init__()
        self.gain = self.params.get("gain", shape=(2,))

    def hybrid_forward(self, F, x, gain):
        return x * gain[0] + (x.sum() > 0).astype("int32") * 0.5 + x[0, 0].ndim + F.npx.relu(F.np.negative(x))


@both_ways
@pytest.mark.parametrize("switch", ["set_np", "np arguments", "use_np"])
def test_users_blocks_get_np_arrays_between_the_librarys(hybridize, switch):
    kind = mx.use_np(type("Decorated", (Summing,), {})) if switch == "use_np" else Summing
    net = nn.HybridSequential()
    net.add(nn.Dense(2), kind(), nn.Flatten(), nn.HybridLambda(lambda F, x: x[:, 0]))
    with npx.np_array(switch == "set_np"):
        result = ready(net, hybridize)((np if switch == "np arguments" else nd).ones((3, 2)))
    assert result.asnumpy().tolist() == [2.5] * 3
    assert switch == "use_np" or type(result) is np.ndarray
    assert not npx.is_np_array()


def test_one_hybridized_block_serves_both_modes():
    net = ready(nn.HybridLambda(lambda F, x: x.sum()), hybridize=True)
    assert [net(F.ones(3)).shape for F in (nd, np, nd, np)] == [(1,), (), (1,), ()]


@both_ways
def test_a_subclass_reaches_the_librarys_code_with_super(numpy_mode, hybridize):
    class Masked(gluon.loss.L1Loss):
        def forward(self, pred, label):
            return super().forward(pred, label, (label > 0).astype("float32")).sum()

    class Doubled(nn.Dense):
        def hybrid_forward(self, F, x, weight, bias):
            return 2 * super().hybrid_forward(F, x, weight, bias).sum()

    assert repr(ready(Masked(), hybridize)(np.zeros((2, 2)), np.array([[4, -9], [2, 2]]))) == "array(4.)"
    assert repr(ready(Doubled(2), hybridize)(np.ones((1, 3)))) == "array(12.)"


def test_a_block_may_write_to_the_list_that_it_is_given(numpy_mode):
    class Caching(nn.Block):
        def forward(self, x, cache):
            cache.append(x)

    Caching()(np.ones(1), cache := [np.zeros(1)])
    assert len(cache) == 2


def test_hooks_see_np_arrays(numpy_mode):
    net, seen = nn.Sequential(), []
    net.add(nn.Dense(1))
    net[0].register_forward_hook(lambda block, inputs, output: seen.extend(map(type, (*inputs, output))))
    ready(net)(np.ones((1, 1)))
    assert seen == [np.ndarray] * 2


def test_parameters_give_np_arrays_and_mark_unknown_sizes(numpy_mode):
    net = ready(nn.Dense(2))
    assert (net.weight.shape, gluon.Parameter("x", shape=(0, 3)).shape) == ((2, -1), (-1, 3))
    with autograd.record():
        net(np.array([[1, 2]])).backward()
    net.weight.data()[0] += 1
    net.bias.set_data(np.array([5, 6]))
    assert repr(net.weight.grad()[0]) == repr(net.weight.data().grad[1]) == "array([1., 2.])"
    assert repr(net(np.array([[1, 0]]))) == "array([[7., 7.]])"
    assert {type(each) for each in (*net.weight.list_data(), *net.weight.list_grad())} == {np.ndarray}


def test_users_initializers_and_optimizers_get_np_arrays(numpy_mode):
    class Steps(init.Initializer):
        def _init_weight(self, name, data):
            data[:] = np.arange(data.size).reshape(data.shape)
            data *= data > 1

    class SignDescent(mx.optimizer.Optimizer):
        def update(self, index, weight, grad, state):
            weight[grad > 0] -= 1

    net = ready(nn.Dense(1, use_bias=False), initializer=Steps())
    with autograd.record():
        net(np.array([[1, -1, 1]])).backward()
    gluon.Trainer(net.collect_params(), SignDescent()).step(1)
    assert net.weight.data().tolist() == [[-1, 0, 1]]


@both_ways
def test_training_takes_the_same_steps_as_with_nd(hybridize):
    def losses(F):
        mx.random.seed(0)
        net = nn.HybridSequential()
        net.add(nn.Embedding(5, 4), rnn.GRU(3), nn.Dense(5), nn.BatchNorm())
        trainer = gluon.Trainer(
            ready(net, hybridize, init.Xavier()).collect_params(), "adam", {"learning_rate": 0.1}
        )
        x, y, found = F.array([[0, 1], [2, 3], [4, 1]]), F.array([1, 0, 3]), []
        for _ in range(3):
            with autograd.record():
                loss = gluon.loss.SoftmaxCELoss()(net(x), y).mean()
            loss.backward()
            gluon.utils.clip_global_norm([p.grad() for p in net.collect_params(".*weight").values()], 0.1)
            trainer.step(1)
            found.append(loss.item())
        return found

    assert npx.use_np(losses)(np) == pytest.approx(losses(nd), rel=1e-6)


def test_a_gradient_that_is_listed_twice_is_clipped_once(numpy_mode):
    net = ready(nn.Dense(1, in_units=1))
    net.weight.grad()[:] = 8**0.5
    assert gluon.utils.clip_global_norm([net.weight.grad(), net.weight.grad()], 2) == pytest.approx(4)
    assert net.weight.grad().item() == pytest.approx(2**0.5)


def test_cells_and_their_states(numpy_mode):
    cell = ready(rnn.LSTMCell(2))
    outputs, states = cell.unroll(3, np.ones((1, 3, 4)), cell.begin_state(1), merge_outputs=True)
    assert {type(each) for each in (outputs, *states, *rnn.GRU(2).begin_state(1))} == {np.ndarray}


@pytest.mark.parametrize(
    "options", [{}, {"num_workers": 1}, {"num_workers": 1, "thread_pool": True}, {"pin_memory": True}]
)
def test_loaders_pass_the_mode_to_their_workers(numpy_mode, options):
    pictures = gluon.data.ArrayDataset(np.full((2, 4, 4, 3), 255, "uint8"), np.array([0, 1], "int32"))
    samples = pictures.transform_first(transforms.ToTensor()).transform(described)
    (batch,) = gluon.data.DataLoader(samples, 2, **options)
    assert {type(each) for each in batch.values()} == {np.ndarray}
    assert {name: each.tolist() for name, each in batch.items()} == {
        "mean": [1, 1],
        "label": [0, 1],
        "mode": [True] * 2,
    }


def described(picture, label):
    return {"mean": picture.mean(), "label": label, "mode": npx.is_np_array()}


def test_dicts_with_other_keys_are_refused():
    with pytest.raises(ValueError, match=re.escape("the keys ['a']")):
        list(gluon.data.DataLoader([{"a": 1}, {"b": 1}], 2))


def test_images_and_their_datasets(numpy_mode, tmp_path):
    (tmp_path / "red").mkdir()
    pytest.importorskip("PIL.Image").new("RGB", (6, 4), "red").save(tmp_path / "red/0.png")
    picture = image.imread(tmp_path / "red/0.png")
    results = [
        picture,
        image.center_crop(image.imresize(picture, 8, 8), (2, 2))[0],
        image.SequentialAug(image.CreateAugmenter((3, 2, 2), rand_mirror=True, brightness=0.1))(picture),
        transforms.Compose([transforms.RandomResizedCrop(2), transforms.ToTensor()])(picture),
        npx.image.to_tensor(picture),
        gluon.data.vision.ImageFolderDataset(tmp_path)[0][0],
    ]
    assert {type(each) for each in results} == {np.ndarray}
    assert repr(picture[0, 0, 0]) == "array(255, dtype=uint8)"


def test_split_and_load_keeps_the_type(numpy_mode):
    parts = gluon.utils.split_and_load(numpy.arange(4.0), [npx.cpu(0), npx.cpu(1)])
    assert list(map(repr, parts)) == [
        "array([0., 1.], dtype=float64)",
        "array([2., 3.], dtype=float64, ctx=cpu(1))",
    ]


def test_metrics_and_the_estimator(numpy_mode):
    accuracy, loss = mx.metric.Accuracy(), mx.metric.Loss()
    accuracy.update(np.array([0, 1]), np.array([[1, 0], [1, 0]]))
    loss.update(None, np.array(3.0))
    assert (accuracy.get()[1], loss.get()[1]) == (0.5, 3)
    net = ready(nn.Dense(2), initializer="zeros")
    trainer = gluon.Trainer(net.collect_params(), "sgd", {"learning_rate": 1})
    batches = gluon.data.DataLoader(gluon.data.ArrayDataset(np.eye(2), np.array([1, 0])), 2)
    Estimator(net, gluon.loss.SoftmaxCELoss(), trainer=trainer, context=npx.cpu()).fit(batches, epochs=1)
    assert net(np.eye(2)).argmax(1).tolist() == [1, 0]


@both_ways
def test_custom_gradients_and_control_flow(numpy_mode, hybridize):
    class Reversed(autograd.Function):
        def forward(self, x):
            return x + 0

        def backward(self, grad):
            return -grad * (grad.sum().ndim + 1)

    def compute(F, x):
        rows, _ = F.contrib.foreach(
            lambda row, states: (row * (row.sum().ndim + 2), states), Reversed()(x), []
        )
        return rows.sum()

    (x := np.ones((2, 2))).attach_grad()
    with autograd.record():
        total = ready(nn.HybridLambda(compute), hybridize)(x)
    assert (repr(total), repr(autograd.grad(total, x)[0][0])) == ("array(8.)", "array([-2., -2.])")


def test_free_symbols_and_pickled_blocks(numpy_mode):
    net = ready(nn.Dense(2, in_units=3))
    doubled = 2 * np.tanh(net(data := sym.var("data").as_np_ndarray()))
    assert doubled.infer_shape(data=(5, 3))[1] == [(5, 2)]
    block = pickle.loads(pickle.dumps(gluon.SymbolBlock(doubled, data, net.collect_params())))
    assert block(np.ones((1, 3))).tolist() == [[pytest.approx(2 * numpy.tanh(3))] * 2]


def kernels_of(forward, F):
    """The operators and the kernel of each launch, forward and backward."""
    net = nn.HybridSequential()
    net.add(nn.Dense(16, flatten=False), nn.HybridLambda(lambda _, x: forward(x)), nn.Dense(4, flatten=False))
    with autograd.record():
        ready(net, hybridize=True)(F.ones((2, 16, 8))).backward()
    launches = re.findall(r" = (\w+)(?:\[(.*?)\])?\(.*# (kernel \w+|reference)", net.explain())
    return [(operator, sorted(set(fused.split()) - {"view"}), kernel) for operator, fused, kernel in launches]


TWINS = {
    "gated": (lambda x: nd.tanh(x) * nd.sigmoid(x) + 1, lambda x: np.tanh(x) * npx.sigmoid(x) + 1),
    "masked": (
        lambda x: x * nd.logical_and(x > 0, x < 6) + nd.where(x > 1, x, -x),
        lambda x: x * ((x > 0) & (x < 6)) + np.where(x > 1, x, -x),
    ),
    "normalized": (
        lambda x: (x - x.mean(-1, keepdims=True)) / nd.sqrt(nd.square(x).sum() + 1),
        lambda x: (x - x.mean(-1, keepdims=True)) / np.sqrt(np.square(x).sum() + 1),
    ),
    "attention": (
        lambda x: nd.batch_dot(nd.softmax(nd.batch_dot(x, x, transpose_b=True) / 4), x),
        lambda x: npx.softmax(np.einsum("bid,bjd->bij", x, x) / 4) @ x,
    ),
    "rearranged": (
        lambda x: nd.concat(x.transpose((0, 2, 1)).reshape(2, 16, -1), x[:, ::-1], dim=2),
        lambda x: np.concatenate([x.transpose(0, 2, 1).reshape(2, 16, -1), x[:, ::-1]], 2),
    ),
}


@pytest.mark.parametrize("name", TWINS)
def test_a_model_in_np_compiles_to_the_kernels_of_its_twin_in_nd(name):
    with_nd, with_np = TWINS[name]
    assert len(expected := kernels_of(with_nd, nd)) > 4
    assert kernels_of(with_np, np) == expected


def test_new_sizes_need_no_new_trace():
    def compute(F, x):
        mask = np.arange(x.shape[1]) < x.shape[0]
        return np.einsum("ij,kj->ik", np.where(mask, x, 0), x).reshape(x.shape[0] * x.shape[0]).std()

    net = ready(nn.HybridLambda(compute), hybridize=True)
    for rows, columns in (3, 4), (5, 7), (6, 9), (2, 11), (8, 3):
        x = numpy.random.default_rng(rows).normal(size=(rows, columns))
        assert net(np.array(x)).item() == pytest.approx(((x * (numpy.arange(columns) < rows)) @ x.T).std())
    assert len(net.trace_reasons()) == 1


@pytest.mark.parametrize("optimizer", ["adam", "rmsprop", "adagrad"])
def test_a_parameter_without_axes_is_trained_like_one_with_an_axis(numpy_mode, optimizer):
    def stepped(shape):
        (gain := gluon.Parameter("gain", shape=shape, init="ones")).initialize()
        with autograd.record():
            (3 * gain.data()).backward()
        gluon.Trainer([gain], optimizer).step(1)
        return gain.data().item()

    assert stepped(()) == stepped((1,)) < 1


def test_custom_operators_get_np_arrays(numpy_mode):
    class Rectifier(mx.operator.CustomOp):
        def forward(self, is_train, req, in_data, out_data, aux):
            self.assign(out_data[0], req[0], in_data[0] * ~(in_data[0] < 0))

        def backward(self, req, out_grad, in_data, out_data, in_grad, aux):
            in_grad[0][in_data[0] > 0] = 1

    @mx.operator.register("np_rectifier")
    class Description(mx.operator.CustomOpProp):
        def create_operator(self, ctx, shapes, dtypes):
            return Rectifier()

    (x := np.array([2, -1])).attach_grad()
    with autograd.record():
        y = nd.Custom(x, op_type="np_rectifier")
    y.backward()
    assert (y.tolist(), x.grad.tolist()) == ([2, 0], [1, 0])


def test_a_parameters_array_stays_one_array_on_the_tape(numpy_mode):
    net = ready(nn.Dense(1, in_units=1))
    net.weight.grad_req = "null"
    weight = net.weight.data()
    assert weight is net.weight.data()
    net.weight.grad_req = "write"
    with autograd.record():
        (2 * weight).backward()
    assert net.weight.grad().item() == 2
    weight.attach_grad("add")
    for _ in range(2):
        with autograd.record():
            net(np.array([[3]])).backward()
    assert weight.grad.item() == 6


def test_a_hook_can_ask_for_the_gradient_of_an_output(numpy_mode):
    net, outputs = nn.Sequential(), []
    net.add(nn.Dense(1), nn.Dense(3))
    net[0].register_forward_hook(lambda block, inputs, output: (output.attach_grad(), outputs.append(output)))
    with autograd.record():
        ready(net)(np.ones((1, 1))).backward()
    assert outputs[0].grad.item() == 3


@both_ways
@pytest.mark.parametrize("dtype", ["bool", "int64", "float64"])
def test_losses_take_labels_and_weights_of_any_type(numpy_mode, hybridize, dtype):
    pred, label, weight = np.array([[0.2, 0.8], [0.6, 0.1]]), np.eye(2), np.array([[1], [0]])
    kinds = gluon.loss
    for loss, given in [
        (kinds.L2Loss(), [label, weight]),
        (kinds.HingeLoss(), [label, weight]),
        (kinds.KLDivLoss(), [label, weight]),
        (kinds.PoissonNLLLoss(), [label, weight]),
        (kinds.SigmoidBCELoss(), [label, weight, label]),
        (kinds.SoftmaxCELoss(), [label[0], weight]),
        (kinds.SoftmaxCELoss(sparse_label=False), [label, weight]),
        (lambda x, *others: kinds.CosineEmbeddingLoss()(x, x.T, *others), [label[0], weight]),
    ]:
        expected = loss(pred, *given).tolist()
        if isinstance(loss, nn.Block):
            loss.hybridize(hybridize)
        numpy.testing.assert_allclose(
            loss(pred, *(each.astype(dtype) for each in given)).tolist(), expected, 1e-6
        )
