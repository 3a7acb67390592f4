"""Each GluonTS estimator at a tiny size. `scripts/record_gluonts.py` runs this file under MXNet too."""

import inspect
from functools import partial
from unittest import mock

import mxnet as mx
import numpy as np
import pandas as pd
from gluonts import mx as ts
from gluonts.core.component import validated
from gluonts.dataset.common import ListDataset
from gluonts.mx import distribution as laws
from gluonts.mx.block.decoder import ForkingMLPDecoder
from gluonts.mx.block.encoder import MLPEncoder, RNNEncoder, Seq2SeqEncoder
from gluonts.mx.block.quantile_output import QuantileOutput
from gluonts.mx.block.rnn import RNN
from gluonts.mx.distribution.box_cox_transform import InverseBoxCoxTransformOutput
from gluonts.mx.model.canonical._estimator import CanonicalEstimator, MLPForecasterEstimator
from gluonts.mx.model.seq2seq._forking_estimator import ForkingSeq2SeqEstimator
from gluonts.mx.model.seq2seq._seq2seq_estimator import CNN2QRForecaster, MLP2QRForecaster
from gluonts.transform import ContinuousTimeInstanceSplitter

SERIES, LENGTH, HORIZON = 3, 30, 2
DAILY = {"freq": "D", "prediction_length": HORIZON, "context_length": 4}
CELLS = {"num_layers": 1, "num_cells": 4}
SAMPLES = {"num_parallel_samples": 5}
EMBEDDING = {"cardinality": [SERIES], "embedding_dimension": 2}
# With any other context length, GluonTS cannot join the inputs of this decoder.
DECODER = {
    **DAILY,
    **EMBEDDING,
    "context_length": HORIZON,
    "decoder_mlp_layer": [4],
    "decoder_mlp_static_dim": 3,
}
STACKS = {
    "num_stacks": 3,
    "stack_types": ["G", "T", "S"],
    "widths": [4],
    "num_block_layers": [1],
    "expansion_coefficient_lengths": [2],
}


class DeepTPPWithFrequency(ts.DeepTPPEstimator):
    """GluonTS 0.17.0 builds this estimator's splitter without a required argument, so it cannot train."""

    def _create_instance_splitter(self, mode):
        splitter = partial(ContinuousTimeInstanceSplitter, freq=pd.offsets.Hour())
        with mock.patch(f"{ts.DeepTPPEstimator.__module__}.ContinuousTimeInstanceSplitter", splitter):
            return super()._create_instance_splitter(mode)


class WithFeatureAxis(Seq2SeqEncoder):
    """GluonTS 0.17.0 gives the encoder of a `Seq2SeqEstimator` one axis too few, so none can train."""

    @validated()
    def __init__(self, encoder: Seq2SeqEncoder, **kwargs):
        super().__init__(**kwargs)
        self.encoder = encoder

    def hybrid_forward(self, F, target, *features):
        static, dynamic = self.encoder(target.expand_dims(-1), *features)
        return static, dynamic.reshape((0, 0, -1))


# Functions, because some options are blocks, which no two estimators may share.
OPTIONS = {
    CanonicalEstimator: lambda: {
        **DAILY,
        **EMBEDDING,
        **SAMPLES,
        "model": RNN("gru", 4, 1),
        "is_sequential": True,
    },
    ts.CanonicalRNNEstimator: lambda: {**DAILY, **CELLS, **EMBEDDING, **SAMPLES},
    CNN2QRForecaster: lambda: DECODER,
    ts.DeepAREstimator: lambda: {**DAILY, **CELLS, **SAMPLES, "num_layers": 2, "lags_seq": [1, 2]},
    ts.DeepFactorEstimator: lambda: {
        **DAILY,
        **EMBEDDING,
        **SAMPLES,
        "num_hidden_global": 4,
        "num_factors": 2,
    },
    ts.DeepRenewalProcessEstimator: lambda: {
        **CELLS,
        **SAMPLES,
        "prediction_length": HORIZON,
        "context_length": 4,
    },
    ts.DeepStateEstimator: lambda: {
        **CELLS,
        **SAMPLES,
        "freq": "D",
        "prediction_length": HORIZON,
        "past_length": 3,
        "cardinality": [SERIES],
    },
    ts.DeepTPPEstimator: lambda: {
        **SAMPLES,
        "prediction_interval_length": 3,
        "context_interval_length": 3,
        "num_marks": 2,
        "num_training_instances": 4,
    },
    ts.DeepVAREstimator: lambda: {
        **DAILY,
        **CELLS,
        **SAMPLES,
        "target_dim": SERIES,
        "rank": 2,
        "lags_seq": [1, 2],
    },
    ts.DeepVARHierarchicalEstimator: lambda: {
        **DAILY,
        **CELLS,
        **SAMPLES,
        "S": np.array([[1, 1], [1, 0], [0, 1]]),
        "num_samples_for_loss": 4,
        "lags_seq": [1, 2],
    },
    ForkingSeq2SeqEstimator: lambda: {
        **DAILY,
        "encoder": RNNEncoder("lstm", 4, 1, bidirectional=False, use_static_feat=True, use_dynamic_feat=True),
        "decoder": ForkingMLPDecoder(HORIZON, 3, [4]),
        "quantile_output": QuantileOutput([0.1, 0.5, 0.9]),
    },
    ts.GaussianProcessEstimator: lambda: {**DAILY, **SAMPLES, "cardinality": SERIES},
    ts.GPVAREstimator: lambda: {**DAILY, **CELLS, **SAMPLES, "target_dim": SERIES, "lags_seq": [1, 2]},
    ts.LSTNetEstimator: lambda: {
        "prediction_length": HORIZON,
        "context_length": 6,
        "num_series": SERIES,
        "skip_size": 2,
        "ar_window": 2,
        "channels": 2,
        "kernel_size": 3,
        "rnn_num_cells": 4,
        "rnn_num_layers": 1,
        "skip_rnn_num_cells": 3,
    },
    MLP2QRForecaster: lambda: {**DECODER, "encoder_mlp_layer": [4]},
    MLPForecasterEstimator: lambda: {**DAILY, **EMBEDDING, **SAMPLES, "hidden_dim_sequence": [4]},
    ts.MQCNNEstimator: lambda: {
        **DAILY,
        "decoder_mlp_dim_seq": [4],
        "channels_seq": [3, 3],
        "dilation_seq": [1, 2],
        "kernel_size_seq": [2, 2],
        "quantiles": [0.1, 0.5, 0.9],
    },
    ts.MQRNNEstimator: lambda: {**DAILY, "decoder_mlp_dim_seq": [4], "quantiles": [0.1, 0.5, 0.9]},
    ts.NBEATSEstimator: lambda: {**DAILY, **STACKS},
    ts.NBEATSEnsembleEstimator: lambda: {
        **STACKS,
        "freq": "D",
        "prediction_length": HORIZON,
        "meta_context_length": [4],
        "meta_loss_function": ["sMAPE", "MASE"],
        "meta_bagging_size": 1,
    },
    ts.RNN2QRForecaster: lambda: {**DECODER, "encoder_rnn_layer": 1, "encoder_rnn_num_hidden": 4},
    ts.Seq2SeqEstimator: lambda: {**DECODER, "encoder": MLPEncoder([4])},
    ts.SimpleFeedForwardEstimator: lambda: {
        **SAMPLES,
        "prediction_length": HORIZON,
        "context_length": 4,
        "num_hidden_dimensions": [4],
        "batch_normalization": True,
    },
    ts.TemporalFusionTransformerEstimator: lambda: {**DAILY, "hidden_dim": 4, "num_heads": 2},
    ts.TransformerEstimator: lambda: {**DAILY, **SAMPLES, "model_dim": 4, "num_heads": 2, "lags_seq": [1, 2]},
    ts.WaveNetEstimator: lambda: {
        **SAMPLES,
        "freq": "D",
        "prediction_length": HORIZON,
        "num_bins": 16,
        "n_residue": 3,
        "n_skip": 4,
        "dilation_depth": 2,
        "train_window_length": 4,
    },
}
ESTIMATORS = {kind.__name__: kind for kind in OPTIONS}
MULTIVARIATE = {"DeepVAREstimator", "DeepVARHierarchicalEstimator", "GPVAREstimator", "LSTNetEstimator"}

SAMPLED = {"num_parallel_samples": 4000}
LEVELS = np.array([0.1, 0.3, 0.5, 0.7, 0.9])
SAVED = {
    "DeepAREstimator": (["repr", "symbol"], SAMPLED),
    "DeepVAREstimator": (["symbol"], SAMPLED),
    "LSTNetEstimator": (["repr", "symbol"], {}),
    "MQCNNEstimator": (["repr"], {}),
    "NBEATSEstimator": (["repr", "symbol"], {"stack_types": ["G"]}),
    "TemporalFusionTransformerEstimator": (["repr"], {}),
    "TransformerEstimator": (["symbol"], SAMPLED),
}
"""The kinds of predictor that MXNet saved for the tests, and the options in which they differ."""

WITH_FIXED_LOSS = sorted(ESTIMATORS.keys() - {"DeepVARHierarchicalEstimator", "NBEATSEnsembleEstimator"})
"""The first of those left out draws samples for its loss, and the second has no network of its own."""

_DISTRIBUTIONS = {
    "binned": lambda: laws.BinnedOutput(mx.nd.arange(8)),
    "box-cox": lambda: laws.TransformedDistributionOutput(
        laws.GaussianOutput(), [InverseBoxCoxTransformOutput(lb_obs=-1e-5)]
    ),
    "gamma": laws.GammaOutput,
    "negative-binomial": laws.NegativeBinomialOutput,
    "piecewise-linear": lambda: laws.PiecewiseLinearOutput(3),
}
DEEPAR_VARIANTS = {
    **{
        key: lambda make=make: {"num_layers": 1, "distr_output": make()}
        for key, make in _DISTRIBUTIONS.items()
    },
    "imputing": lambda: {"num_layers": 1, "impute_missing_values": True},
    "variational-zoneout": lambda: {"dropoutcell_type": "VariationalZoneoutCell", "cell_type": "gru"},
}


def seed(value=0):
    np.random.seed(value)
    mx.random.seed(value)


def dataset(name):
    """Three noisy weekly waves, of which the first is the sum of the others, as `name` takes them."""
    random = np.random.RandomState(0)
    waves = 3 + np.sin(np.arange(LENGTH) * 2 * np.pi / 7 + np.arange(SERIES)[:, None])
    waves += 0.2 * random.randn(SERIES, LENGTH)
    waves[0] = waves[1:].sum(axis=0)
    if name == "DeepTPPEstimator":
        # Evenly spaced, because its loader cannot pad.
        events = np.stack([np.ones(LENGTH), random.randint(2, size=LENGTH)])
        start = pd.Timestamp("2020-01-01")
        return [{"target": events, "start": start, "end": start + pd.Timedelta(hours=LENGTH + 0.5)}]
    if name in MULTIVARIATE:
        return ListDataset([{"start": "2020-01-01", "target": waves}], "D", one_dim_target=False)
    if name == "DeepRenewalProcessEstimator":
        waves = waves.round() * (random.rand(SERIES, LENGTH) < 0.6)
    entries = [{"start": "2020-01-01", "target": row, "feat_static_cat": [i]} for i, row in enumerate(waves)]
    return ListDataset(entries, "D")


def is_hybridizable(name):
    """GluonTS itself refuses to hybridize the first, and switches it off for the second."""
    return name not in ("DeepTPPEstimator", "DeepVARHierarchicalEstimator")


def estimator(name, callbacks=None, **changes):
    hybridize = is_hybridizable(name)
    trainer = ts.Trainer(
        ctx=mx.cpu(), epochs=1, num_batches_per_epoch=3, hybridize=hybridize, callbacks=callbacks
    )
    kind = DeepTPPWithFrequency if name == "DeepTPPEstimator" else ESTIMATORS[name]
    made = kind(trainer=trainer, **OPTIONS[ESTIMATORS[name]]() | changes)
    if isinstance(made, ts.Seq2SeqEstimator):
        made.encoder = WithFeatureAxis(made.encoder)
    for each in getattr(made, "estimators", [made]):
        each.batch_size = SERIES  # Not every constructor takes it.
    return made


def forecasts(predictor, name, **options):
    """The predictor's samples or quantiles for each series, from a fixed seed."""
    seed()
    found = predictor.predict(dataset(name), **options)
    return np.stack([each.samples if hasattr(each, "samples") else each.forecast_array for each in found])


def loss_and_gradients(name, hybridize, **changes):
    """The first batch's loss and each gradient's norm, without dropout, for seeded weights."""
    has_dropout = "dropout_rate" in inspect.signature(ESTIMATORS[name].__init__).parameters
    made = estimator(name, **changes | ({"dropout_rate": 0.0} if has_dropout else {}))
    data = made.create_transformation().apply(dataset(name))
    network = made.create_training_network()
    seed()
    batch = list(next(iter(made.create_training_data_loader(data))).values())
    network.initialize()
    network.hybridize(hybridize)
    with mx.autograd.record():  # Predicting would leave MXNet's weights in a layout that refuses writes.
        network(*batch)
    random, parameters = np.random.RandomState(0), sorted(network._collect_params_with_prefix().items())
    trained = [each for _, each in parameters if each.grad_req != "null"]
    for parameter in trained:
        parameter.set_data(mx.nd.array(random.uniform(-0.5, 0.5, parameter.shape), dtype=parameter.dtype))
    with mx.autograd.record():
        loss = network(*batch)
        loss = loss[0] if isinstance(loss, list | tuple) else loss
    loss.backward()
    return loss.asnumpy(), np.array([np.linalg.norm(each.grad().asnumpy()) for each in trained])
