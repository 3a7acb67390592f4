import os
import pickle
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import gluonlike as mx
from gluonlike import Trainer, nn
from gluonlike.errors import FormatError
from tests.training import old_runs
from tests.training.scenarios import SAVED_BY_MXNET, begun, take_steps, weights

with np.load(Path(__file__).with_name("mxnet_states.npz")) as archive:
    RECORDED = dict(archive)
with np.load(Path(__file__).with_name("old_mxnet_states.npz")) as archive:
    OLD = dict(archive)


@pytest.fixture
def saved(tmp_path):
    def write(name):
        RECORDED[name].tofile(tmp_path / name)
        return tmp_path / name

    return write


@pytest.mark.parametrize(("name", "options"), SAVED_BY_MXNET.items())
def test_a_run_that_mxnet_began_goes_on_as_it_did_there(saved, name, options):
    net, trainer = begun(mx, name, options.get("dtype", "float32"))
    net.load_parameters(saved(f"{name}.params"))
    trainer.load_states(saved(f"{name}.states"))
    take_steps(mx, net, trainer, range(3, 6))
    assert_allclose(weights(net), RECORDED[name], rtol=2e-5, atol=2e-6)


@pytest.mark.parametrize("run", [key.removesuffix(" states") for key in OLD if key.endswith(" states")])
def test_a_run_of_an_old_mxnet_goes_on_as_it_did_there(tmp_path, run):
    name = run.split()[-1]
    parameters, trainer = old_runs.begun(mx, name, old_runs.RUNS[name].get("dtype", "float32"))
    for parameter, values in zip(parameters, OLD[f"{run} before"], strict=True):
        parameter.set_data(mx.nd.array(values, dtype=values.dtype))
    OLD[f"{run} states"].tofile(tmp_path / "states")
    trainer.load_states(tmp_path / "states")
    after = old_runs.take_steps(mx, parameters, trainer, range(3, 6))
    # MXNet 0.12 does not round to the nearest float16.
    assert_allclose(after, OLD[f"{run} after"], rtol=2e-5, atol=2e-3 if after.dtype == np.float16 else 2e-6)


def test_states_that_fit_only_in_the_order_of_creation_are_taken_so(saved):
    # As from the nightly builds of late 2019, which pickle like 1.6 and number like 1.5.
    net, _ = begun(mx, "adam")
    created = [parameter for _, parameter in sorted(net.collect_params().items())]
    trainer = Trainer(dict(zip("badc", created, strict=True)), "adam")
    net.load_parameters(saved("adam.params"))
    trainer.load_states(saved("adam.states"))
    take_steps(mx, net, trainer, range(3, 6))
    assert_allclose(weights(net), RECORDED["adam"], rtol=2e-5, atol=2e-6)


def test_an_updater_takes_over_mxnets_optimizer():
    updater = mx.optimizer.get_updater(mx.optimizer.SGD())
    updater.set_states(RECORDED["adam.states"].tobytes())
    optimizer = updater.optimizer
    assert (type(optimizer), optimizer.beta1, optimizer.learning_rate) == (mx.optimizer.Adam, 0.5, 0.15)
    assert [updater.states[index][0].shape for index in range(4)] == [(4,), (4, 3), (2,), (2, 4)]


@pytest.mark.parametrize(
    ("sizes", "optimizer", "message"),
    [((4,), "adam", "another model"), ((5, 2), "adam", "another model"), ((4, 2), "sgd", "those of Adam")],
)
def test_states_of_another_model_or_optimizer_are_refused(saved, sizes, optimizer, message):
    net = nn.Sequential()
    with net.name_scope():
        net.add(*map(nn.Dense, sizes))
    trainer = Trainer(net.collect_params(), optimizer, {"learning_rate": 7})
    with pytest.raises(FormatError, match=f"adam.states.*{message}"):
        trainer.load_states(saved("adam.states"))
    assert trainer.learning_rate == 7


def test_parameters_without_a_saved_state_are_named(saved):
    net, _ = begun(mx, "adam")
    parameters = {**net.collect_params(), "unseen": mx.gluon.Parameter("unseen", shape=(1,))}
    with pytest.warns(UserWarning, match="unseen"):
        Trainer(parameters, "adam").load_states(saved("adam.states"))


@pytest.mark.parametrize("protocol", [2, 4])
def test_a_pickle_cannot_call_a_function(tmp_path, protocol):
    class MakesFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    (tmp_path / "states").write_bytes(pickle.dumps(({}, MakesFolder()), protocol))
    with pytest.raises(FormatError, match=r"states.*mkdir"):
        Trainer([], "sgd").load_states(tmp_path / "states")
    assert not (tmp_path / "made").exists()


def test_a_file_that_is_cut_short_is_refused(tmp_path):
    content = RECORDED["adam.states"].tobytes()
    _, trainer = begun(mx, "adam")
    for length in range(1, len(content), 97):
        (tmp_path / "states").write_bytes(content[:length])
        with pytest.raises(FormatError, match="damaged"):
            trainer.load_states(tmp_path / "states")
