"""Random convolutions, deconvolutions and poolings against `scripts/record_windows_torch.py`'s recording."""

import numpy as np
import pytest

from gluonlike import autograd, nd, nn
from tests.nn.random_windows import RECORDING, SETTINGS

with np.load(RECORDING) as archive:
    SHAPES, SUMMARIES = archive["shapes"], archive["summaries"]


def run(setting, hybridized):
    """The result and the gradients of the data and the parameters, all channels-first."""
    axis = setting.options["layout"].index("C")

    def arranged(array):
        return nd.array(np.moveaxis(array, 1, axis) if array.ndim > 1 else array)

    def restored(array):
        return np.moveaxis(array.asnumpy(), axis, 1) if array.ndim > 1 else array.asnumpy()

    layer, arrays = getattr(nn, setting.layer)(**setting.options), setting.arrays()
    data = arranged(arrays.pop("data"))
    layer.initialize()
    layer.hybridize(hybridized)
    for name, array in arrays.items():
        getattr(layer, name).set_data(arranged(array))
    data.attach_grad()
    with autograd.record():
        result = layer(data)
    result.backward(arranged(setting.head_gradient(restored(result).shape)))
    return [
        restored(array) for array in (result, data.grad, *(getattr(layer, name).grad() for name in arrays))
    ]


@pytest.mark.parametrize("hybridized", [False, True], ids=["eager", "hybridized"])
@pytest.mark.parametrize("setting", SETTINGS, ids=lambda setting: setting.id)
def test_result_and_gradients_are_pytorchs(setting, hybridized):
    arrays = run(setting, hybridized)
    assert arrays[0].shape == tuple(np.trim_zeros(SHAPES[setting.seed]))
    for name, array, expected in zip(
        ["result", *setting.shapes], arrays, SUMMARIES[setting.seed], strict=False
    ):
        norm = expected[0]
        np.testing.assert_allclose(
            setting.summary(array), expected, rtol=0, atol=2e-5 * max(norm, 1), err_msg=f"{name} of {setting}"
        )
