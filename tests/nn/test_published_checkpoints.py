"""Networks that others trained with MXNet give MXNet's outputs."""

import numpy as np
import pytest

from gluonlike import io, mod, nd, nn, sym
from gluonlike.errors import FormatError

LSTM_STATES = [f"l{layer}_init_{state}" for layer in range(4) for state in "hc"]

# The reference files of these two come from MXNet's executor, whose oneDNN fusion of a convolution with an
# addition changes their results. These are the `fingerprint`s of what MXNet 1.9.1 gives for the same inputs
# with MXNET_SUBGRAPH_BACKEND=NONE.
WITHOUT_FUSION = {
    "cifar_resnet20_v2": [(6.32047, -8.07981)],
    "plate_small": [
        (0.00408028, -0.000672264),
        (22.1203, -1.4941),
        (0.000180761, -8.90798e-05),
        (11.4292, -1.92499),
        (0.00321366, -0.00165721),
        (5.97056, -0.455013),
    ],
}


def fingerprint(output):
    elements = output.astype("float64").ravel()
    return np.linalg.norm(elements), elements @ np.cos(np.arange(elements.size))


def run(real_data, name, graph=None, states=()):
    """The network's outputs for the reference file's input, and the outputs in that file."""
    folder = real_data / "checkpoints"
    net = nn.SymbolBlock.imports(
        folder / f"{graph or name}-symbol.json", ["data", *states], folder / f"{name}-0000.params"
    )
    net.hybridize()
    with np.load(folder / f"{name}-ref.npz") as reference:
        outputs = net(nd.array(reference["data"]), *(nd.zeros((1, 128)) for _ in states))
        expected = [reference[f"out{index}"] for index in range(len(reference) - 1)]
    outputs = [output.asnumpy() for output in (outputs if len(expected) > 1 else [outputs])]
    assert [output.shape for output in outputs] == [array.shape for array in expected]
    return outputs, expected


@pytest.mark.parametrize(
    ("name", "graph", "states"),
    [
        ("cifar_resnet20_v1", None, ()),
        ("MobileFace_Identification_V1", None, ()),
        ("digit", "digit-nowarpctc", LSTM_STATES),
    ],
)
def test_outputs_are_those_of_the_reference_file(real_data, name, graph, states):
    (output,), (expected,) = run(real_data, name, graph, states)
    np.testing.assert_allclose(output, expected, rtol=0, atol=1e-4 * np.abs(expected).max())


@pytest.mark.parametrize("name", WITHOUT_FUSION)
def test_outputs_are_those_of_mxnet_without_fusion(real_data, name):
    outputs, _ = run(real_data, name)
    for output, (norm, projection) in zip(outputs, WITHOUT_FUSION[name], strict=True):
        assert fingerprint(output) == pytest.approx((norm, projection), abs=1e-4 * norm)


def test_a_module_loads_a_checkpoint_of_2017_and_takes_any_batch(real_data):
    prefix = real_data / "checkpoints" / "MobileFace_Identification_V1"
    module = mod.Module.load(prefix, 0, label_names=None)
    with np.load(f"{prefix}-ref.npz") as reference:
        data, expected = reference["data"], reference["out0"]
    module.forward(io.DataBatch([nd.array(np.concatenate([data, data]))]))
    output = module.get_outputs()[0].asnumpy()
    np.testing.assert_allclose(
        output, np.concatenate([expected, expected]), atol=1e-4 * np.abs(expected).max()
    )


def test_a_graph_that_needs_a_plugin_names_its_operator(real_data):
    with pytest.raises(FormatError, match=r"digit-symbol\.json.*does not have: WarpCTC\.$"):
        sym.load(real_data / "checkpoints" / "digit-symbol.json")
