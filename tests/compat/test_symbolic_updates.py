import numpy as np
import pytest

from gluonlike import cpu, nd, sym


@pytest.mark.parametrize("rescale", [0.5, sym.full(1, 0.5)], ids=["number", "symbol"])
def test_adamw_update_works_on_symbols(rescale):
    step = sym.contrib.adamw_update(*map(sym.var, "wgmv"), rescale, lr=0.1, eta=1, wd=0.25)
    arrays, moments = {"w": nd.array([2]), "g": nd.array([4])}, {"m": nd.array([1]), "v": nd.array([3])}
    (weight,) = step.bind(cpu(), arrays, aux_states=moments).forward()
    mean, variance = 0.9 * 1 + 0.1 * 2, 0.999 * 3 + 0.001 * 2**2
    np.testing.assert_allclose(weight.asnumpy(), [2 - 0.1 * mean / variance**0.5 - 0.25 * 2], 1e-6)
