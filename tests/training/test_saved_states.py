import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import gluonlike as mx
from gluonlike import Trainer, nd, nn
from gluonlike.errors import ArgumentError, FormatError, ShapeError
from gluonlike.training.archive import ArchiveFormat
from tests.training.scenarios import OPTIMIZERS, backward, small_network, weights


def train(net, trainer, steps, ctx=None):
    for step in steps:
        backward(mx, net, step, ctx and [ctx])
        trainer.step(6)


@pytest.fixture
def saved(tmp_path):
    net = small_network(mx)
    trainer = Trainer(net.collect_params(), "adam")
    train(net, trainer, range(1))
    trainer.save_states(tmp_path / "states")
    return tmp_path / "states"


EVERY_OPTIMIZER = [
    *OPTIMIZERS.items(),
    *[(name, {}) for name in ("sgd", "adam", "sgld", "test")],
    ("sgd", {"momentum": 0.9}),
    ("dcasgd", {"momentum": 0.9}),
    ("lbsgd", {"batch_scale": 2}),
    ("rmsprop", {"centered": True}),
]


@pytest.mark.parametrize(("optimizer", "options"), EVERY_OPTIMIZER)
def test_resuming_on_another_context_is_exact(tmp_path, optimizer, options):
    schedule = mx.lr_scheduler.CosineScheduler(8, base_lr=0.3, warmup_steps=2)
    net = small_network(mx)
    trainer = Trainer(
        net.collect_params(), optimizer, {"lr_scheduler": schedule, "rescale_grad": 2, **options}
    )
    train(net, trainer, range(3))
    net.save_parameters(tmp_path / "weights")
    trainer.save_states(tmp_path / "states")
    train(net, trainer, range(3, 6))

    other = small_network(mx, mx.cpu(1))
    other.load_parameters(tmp_path / "weights")
    resumed = Trainer(other.collect_params(), optimizer)
    resumed.load_states(tmp_path / "states")
    train(other, resumed, range(3, 6), mx.cpu(1))
    assert_array_equal(weights(other), weights(net))


@pytest.mark.parametrize("optimizer", ["adam", "nadam", "sgld"])
def test_states_follow_their_layers_when_names_sort_differently(optimizer):
    def build(*prefixes):
        net = nn.Sequential()
        net.add(nn.Dense(4, in_units=3, prefix=prefixes[0]), nn.Dense(2, in_units=4, prefix=prefixes[1]))
        net.initialize(mx.init.One())
        return net, Trainer(net.collect_params(), optimizer)

    first, trainer = build("dense7_", "dense8_")
    second, resumed = build("dense9_", "dense10_")
    train(first, trainer, range(1))
    train(second, resumed, [5, 6])
    for source, target in zip(first.collect_params().values(), second.collect_params().values(), strict=True):
        target.set_data(source.data())
    states = trainer.get_states()
    train(first, trainer, [1])
    resumed.set_states(states)
    train(second, resumed, [1])
    assert_array_equal(weights(second), weights(first))


@pytest.mark.parametrize(
    ("sizes", "optimizer", "message"),
    [((4,), "adam", "4 parameters"), ((5, 2), "adam", "another model"), ((4, 2), "sgd", "those of Adam")],
)
def test_states_of_another_model_or_optimizer_are_refused(saved, sizes, optimizer, message):
    net = nn.Sequential()
    net.add(*map(nn.Dense, sizes))
    trainer = Trainer(net.collect_params(), optimizer, {"learning_rate": 7})
    with pytest.raises(FormatError, match=f"{saved.name}.*{message}"):
        trainer.load_states(saved)
    assert trainer.learning_rate == 7


def test_states_saved_without_indices_still_load():
    net = small_network(mx)
    trainer, resumed = (Trainer(net.collect_params(), "adam") for _ in range(2))
    train(net, trainer, range(2))
    states = trainer.get_states()
    for entry in states["parameters"]:
        del entry["index"]
    resumed.set_states(states)
    assert resumed.optimizer._index_update_count == dict.fromkeys(range(4), 2)


def test_a_deferred_shape_is_checked_at_the_first_step(saved):
    net = nn.Sequential()
    net.add(nn.Dense(4), nn.Dense(2))
    net.initialize()
    trainer = Trainer(net.collect_params(), "adam")
    trainer.load_states(saved)
    with mx.autograd.record():
        loss = net(nd.ones((1, 9)))
    loss.backward()
    with pytest.raises(ShapeError, match="another model"):
        trainer.step(1)


def test_an_archive_keeps_values_and_their_types(tmp_path):
    plain = {"a": (1, [2.5, None, "é"]), 3: {"tuple": True}, (4, 5): float("inf"), "b": np.float32(0.1)}
    ArchiveFormat("sample", 1).write(tmp_path / "file", [plain, np.arange(3), nd.ones(2, dtype="float16")])
    loaded, host, array = ArchiveFormat("sample", 2).read(tmp_path / "file")
    assert repr(loaded) == repr(plain)
    assert_array_equal(host, np.arange(3), strict=True)
    assert_array_equal(array.asnumpy(), np.ones(2, "float16"), strict=True)


def test_damage_is_refused_or_harmless(tmp_path):
    form, path = ArchiveFormat("sample", 1), tmp_path / "file"
    form.write(path, [0.125, np.arange(4)])
    intact, refusals = path.read_bytes(), 0
    for position, byte in enumerate(intact):
        path.write_bytes(intact[:position] + bytes([byte ^ 0x41]) + intact[position + 1 :])
        try:
            assert repr(form.read(path)) == "[0.125, array([0, 1, 2, 3])]"
        except FormatError:
            refusals += 1
    assert refusals > len(intact) / 2


@pytest.mark.parametrize(
    ("write", "message"),
    [
        (lambda path: path.write_bytes(b""), "damaged"),
        (lambda path: path.write_bytes(path.read_bytes()[:-30]), "damaged"),
        (lambda path: path.write_bytes(pickle.dumps({})), "pickle"),
        (lambda path: ArchiveFormat("trainer states", 2).write(path, {}), "Upgrade"),
        (lambda path: ArchiveFormat("language model", 1).write(path, {}), "language model"),
    ],
)
def test_other_files_are_refused(saved, write, message):
    write(saved)
    with pytest.raises(FormatError, match=f"states.*{message}"):
        Trainer([], "adam").load_states(saved)


def test_a_state_that_is_not_plain_data_leaves_the_old_file(saved):
    class Opaque(mx.optimizer.Optimizer):
        def create_state(self, index, weight):
            return object()

        def update(self, index, weight, grad, state):
            weight[:] -= grad

    before, net = saved.read_bytes(), small_network(mx)
    trainer = Trainer(net.collect_params(), Opaque())
    train(net, trainer, range(1))
    with pytest.raises(ArgumentError, match="state of Opaque"):
        trainer.save_states(saved)
    assert saved.read_bytes() == before
