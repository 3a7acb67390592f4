import pytest
from numpy.testing import assert_array_equal

from gluonlike import nd, nn
from gluonlike.errors import TraceError


class Keeper(nn.HybridBlock):
    def __init__(self, step, kept):
        super().__init__()
        self._step, self.kept = step, kept

    def hybrid_forward(self, F, x):
        return self._step(self, x)


def hybridized_around(block):
    net = nn.HybridSequential()
    net.add(block)
    net.hybridize()
    return net


def running_total(block, x):
    block.kept = x + (0 if block.kept is None else block.kept)
    return block.kept


def delay(block, x):
    previous, block.kept = block.kept, x
    return previous


def history(block, x):
    block.kept.append(x * 2)
    return sum(block.kept)


def last_result(block, x):
    block.kept = x * 2
    return block.kept + 1


def made_once(block, x):
    if block.kept is None:
        block.kept = nd.ones(2)
    return x * 2 + block.kept


@pytest.mark.parametrize(
    ("step", "first"),
    [
        (running_total, lambda: None),
        (running_total, lambda: nd.zeros(2)),
        (delay, lambda: nd.zeros(2)),
        (history, list),
    ],
)
def test_state_carried_in_an_attribute_is_refused(step, first):
    with pytest.raises(TraceError, match=r"Keeper .* in self\.kept.* Return it"):
        hybridized_around(Keeper(step, first()))(nd.ones(2))


@pytest.mark.parametrize("step", [last_result, made_once])
def test_an_attribute_that_carries_nothing_is_allowed(step):
    net = hybridized_around(Keeper(step, None))
    for value in 1, 5:
        assert_array_equal(net(nd.full(2, value)), [2 * value + 1] * 2)
