import pytest

from gluonlike import init, nd, nn
from gluonlike.errors import ShapeError


@pytest.fixture(params=[False, True], ids=["eager", "hybridized"])
def ready(request):
    def prepare(block):
        block.initialize(init.One())
        block.hybridize(request.param)
        return block

    return prepare


class Weighted(nn.HybridBlock):
    def __init__(self, shape):
        super().__init__(prefix="own_")
        self.weight = self.params.get("weight", shape=shape, allow_deferred_init=True)


class Projection(Weighted):
    def forward(self, x):
        return nd.FullyConnected(x, self.weight.data(), num_hidden=2, no_bias=True)


class Scale(Weighted):
    def hybrid_forward(self, F, x, weight, shift=0):
        return F.broadcast_mul(x, weight) + shift


class SizedScale(Scale):
    def infer_shape(self, x):
        self.weight.shape = x.shape[1:]


@pytest.mark.parametrize("shape", [None, (0, 0), (2, 0)])
def test_operators_give_shapes_to_a_users_block(ready, shape):
    assert ready(Projection(shape))(nd.ones((1, 3))).asnumpy().tolist() == [[3, 3]]


def test_given_sizes_are_checked(ready):
    with pytest.raises(ShapeError, match=r"'own_weight' has shape \(5, 0\), which does not fit \(2, 3\)"):
        ready(Projection((5, 0)))(nd.ones((1, 3)))


def test_a_shape_that_nothing_implies_is_named(ready):
    with pytest.raises(nn.DeferredInitializationError, match=r"'own_weight'.*infer_shape"):
        ready(Scale((0,)))(nd.ones((1, 3)))


def test_infer_shape_is_honoured_and_fixes_no_batch_size(ready):
    block = ready(SizedScale((0,)))
    for batch in 1, 2:
        assert block(nd.ones((batch, 3)), shift=1).asnumpy().tolist() == [[2, 2, 2]] * batch
    assert block.trace_reasons() == []


def test_code_that_reads_a_parameters_shape_sees_the_final_one(ready):
    class Averaging(Projection):
        def forward(self, x):
            return super().forward(x) / self.weight.shape[1]

    assert ready(Averaging((2, 0)))(nd.ones((1, 4))).asnumpy().tolist() == [[1, 1]]


def test_eager_code_need_not_be_traceable_to_its_end():
    class Printing(Projection):
        def forward(self, x):
            return super().forward(x).sum().asscalar()

    block = Printing((2, 0))
    block.initialize(init.One())
    assert block(nd.ones((1, 3))) == 6


def test_infer_shape_reaches_children_without_initializing():
    net = nn.HybridSequential()
    net.add(nn.Conv1D(4, 3), nn.Dense(2))
    net.infer_shape(nd.ones((1, 5, 8)))
    assert (net[0].weight.shape, net[1].weight.shape) == ((4, 5, 3), (2, 24))
    assert net[1].weight._data is None
