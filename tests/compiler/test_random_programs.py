import pytest

from tests.compiler.programs import check


@pytest.mark.parametrize("seed", range(150))
def test_hybridized_gives_the_eager_values_and_gradients(seed):
    check(seed)
