"""GluonTS 0.17.0, unmodified. `scripts/record_gluonts.py` records what it gives on MXNet."""

import importlib
import inspect
import pkgutil
import shutil
import sys
from pathlib import Path

import gluonts.mx.model
import numpy as np
import pytest
from gluonts.model import Estimator, Predictor
from gluonts.mx.model.predictor import RepresentableBlockPredictor, SymbolBlockPredictor
from gluonts.mx.trainer.callback import Callback

# GluonCV installs a package called `tests`, which hides this repository's.
sys.path.insert(0, str(Path(__file__).parent))
import gluonts_models as models

RECORDED = Path(__file__).with_name("recorded")
MXNET = dict(np.load(RECORDED / "gluonts.npz"))

# What GluonTS cannot do on MXNet either.
WITHOUT_SYMBOL_PREDICTOR = {
    "DeepRenewalProcessEstimator",  # The conversion cannot stack its batch.
    "DeepStateEstimator",  # It branches on values.
    "DeepTPPEstimator",  # It refuses.
    "DeepVARHierarchicalEstimator",  # It computes with arrays while it predicts.
    "NBEATSEnsembleEstimator",  # It has no such method.
}
WITHOUT_SAVED_REPRESENTATION = {
    "DeepTPPEstimator",  # Its predictor does not implement saving.
    "MLPForecasterEstimator",  # It holds a HybridSequential, for which GluonTS has no encoding.
}


class Watch(Callback):
    """Notes the weights before the first step and after the last, and whether the network was compiled."""

    def __init__(self):
        self.before, self.after, self.was_compiled = {}, {}, []

    def __deepcopy__(self, memo):
        return self  # An ensemble copies its trainer.

    def on_train_batch_end(self, training_network):
        for name, parameter in training_network.collect_params().items():
            self.after[name] = parameter.data().asnumpy()
            self.before.setdefault(name, self.after[name])
        self.was_compiled.append(training_network.explain().startswith("Capture"))
        assert not any("eagerly" in reason for reason in training_network.trace_reasons())
        return True


def reloaded(predictor, path):
    path.mkdir()
    predictor.serialize(path)
    return Predictor.deserialize(path)


def assert_as_recorded(key, loss, gradients):
    assert np.isfinite(loss).all()
    assert np.isfinite(gradients).all()
    np.testing.assert_allclose(loss, MXNET[f"{key}/loss"], rtol=1e-4, atol=1e-5)
    np.testing.assert_allclose(gradients, MXNET[f"{key}/gradients"], rtol=1e-3, atol=1e-5)


def test_every_estimator_is_listed():
    found = set()
    for module in pkgutil.walk_packages(gluonts.mx.model.__path__, "gluonts.mx.model."):
        classes = inspect.getmembers(importlib.import_module(module.name), inspect.isclass)
        found |= {kind for _, kind in classes if issubclass(kind, Estimator)}
    assert found - {Estimator, gluonts.mx.GluonEstimator} == set(models.OPTIONS)


@pytest.mark.parametrize("name", models.ESTIMATORS)
def test_an_estimator_trains_and_its_saved_predictors_give_the_same_forecasts(name, tmp_path):
    models.seed()
    watch = Watch()
    predictor = models.estimator(name, [watch]).train(models.dataset(name))
    assert set(watch.was_compiled) == {models.is_hybridizable(name)}
    assert all(np.isfinite(weights).all() for weights in watch.after.values())
    moved = [not np.array_equal(watch.before[key], weights) for key, weights in watch.after.items()]
    assert np.mean(moved) > 0.5

    expected = models.forecasts(predictor, name)
    assert len(expected) == len(models.dataset(name))
    assert np.isfinite(expected).all()
    assert np.ptp(expected) > 0
    if name not in WITHOUT_SAVED_REPRESENTATION:
        np.testing.assert_array_equal(
            models.forecasts(reloaded(predictor, tmp_path / "repr"), name), expected
        )
    if name not in WITHOUT_SYMBOL_PREDICTOR:
        graph = reloaded(
            predictor.as_symbol_block_predictor(dataset=models.dataset(name)), tmp_path / "symbol"
        )
        assert isinstance(graph, SymbolBlockPredictor)
        np.testing.assert_allclose(models.forecasts(graph, name), expected, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("name", models.WITH_FIXED_LOSS)
def test_the_loss_and_gradients_are_mxnets(name):
    assert_as_recorded(name, *models.loss_and_gradients(name, models.is_hybridizable(name)))


@pytest.mark.parametrize("variant", models.DEEPAR_VARIANTS)
def test_deepar_has_mxnets_loss_and_trains_with_other_options(variant):
    name, options = "DeepAREstimator", models.DEEPAR_VARIANTS[variant]
    assert_as_recorded(variant, *models.loss_and_gradients(name, True, **options()))
    models.seed()
    predictor = models.estimator(name, **options()).train(models.dataset(name), models.dataset(name))
    # Single samples of a barely trained Box-Cox transform may be infinite.
    assert 0 < np.median(models.forecasts(predictor, name)) < 20


@pytest.mark.parametrize(
    ("name", "kind"), [(name, kind) for name, (kinds, _) in models.SAVED.items() for kind in kinds]
)
def test_a_predictor_that_mxnet_saved_gives_mxnets_forecasts(name, kind, tmp_path):
    shutil.unpack_archive(RECORDED / "gluonts-predictors.zip", tmp_path)
    predictor = Predictor.deserialize(tmp_path / name / kind)
    assert type(predictor) is {"repr": RepresentableBlockPredictor, "symbol": SymbolBlockPredictor}[kind]
    forecasts, expected = models.forecasts(predictor, name), MXNET[f"{name}/forecasts"]
    if models.SAVED[name][1] is not models.SAMPLED:
        np.testing.assert_allclose(forecasts, expected, rtol=1e-4, atol=1e-5)
        return
    # Between two sets of 4000 samples, such a share has a standard deviation of at most 0.011.
    for level, quantiles in zip(models.LEVELS, expected, strict=True):
        np.testing.assert_allclose((forecasts < quantiles[:, None]).mean(axis=1), level, atol=0.05)
