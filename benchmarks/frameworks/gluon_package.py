"""The package that the Gluon script runs on: gluonlike or MXNet."""

import importlib
import os

mx = importlib.import_module(os.environ["BENCHMARK_GLUON_PACKAGE"])
gluon = mx.gluon
nn, rnn = gluon.nn, gluon.rnn
