import pytest

from gluonlike.kernels.cpu.llvm.target import using_target


@pytest.fixture
def target(request):
    with using_target(request.param):
        yield request.param
