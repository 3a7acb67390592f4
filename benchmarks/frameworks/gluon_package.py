"""The package that the Gluon script runs on: gluonlike or MXNet."""

import importlib
import os

from benchmarks.frameworks import PRECISION

mx = importlib.import_module(os.environ["BENCHMARK_GLUON_PACKAGE"])
if PRECISION != "float32":
    mx.contrib.amp.init(PRECISION)
gluon = mx.gluon
nn, rnn = gluon.nn, gluon.rnn
