import pytest
from numpy._core._multiarray_umath import __cpu_features__

from gluonlike.kernels.cpu.llvm.target import host_targets


@pytest.mark.parametrize("has_it", [True, False])
def test_arms_dot_product_follows_the_cpu_and_not_numpys_build(monkeypatch, has_it):
    assert "ASIMDDP" in __cpu_features__
    monkeypatch.setattr("platform.machine", lambda: "aarch64")
    monkeypatch.setitem(__cpu_features__, "ASIMDDP", has_it)
    assert ("+dotprod" in host_targets()[0].features) == has_it
