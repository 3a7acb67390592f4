"""The benchmark's Gluon script trains on the GPU as it does on the CPU."""

import importlib

import numpy as np
import pytest

from benchmarks.workloads import resized
from gluonlike import cpu

TINY = {"width": 8, "steps": 3, "batch": 2}
# Each device draws its own dropout masks.
TINY_LANGUAGE = {**TINY, "vocabulary": 11, "dropout": 0}
SIZES = {"lm-train": TINY_LANGUAGE, "gpt-train": {**TINY, "vocabulary": 11, "heads": 2, "layers": 1}}


@pytest.mark.parametrize("name", [*SIZES, "lstm-train", "gru-train", "elman-train", "cell-train"])
def test_the_losses_are_those_of_the_cpu(name, gpu, monkeypatch):
    monkeypatch.setenv("BENCHMARK_GLUON_PACKAGE", "gluonlike")
    script = importlib.import_module("benchmarks.frameworks.gluon")
    model = resized(name, **SIZES.get(name, TINY))

    def losses(context):
        monkeypatch.setattr(script, "CONTEXT", context)
        step = script.build(model)
        assert [batch.context for batch in step.args] == [context, context]
        return [step().item() for _ in range(3)]

    np.testing.assert_allclose(losses(gpu), losses(cpu()), rtol=1e-4)
