import numpy as np
import pytest

from gluonlike import cpu, init, nd, nn


@pytest.fixture
def file(tmp_path):
    return tmp_path / "model.params"


def tied():
    net = nn.Sequential()
    table = nn.Embedding(3, 2)
    net.add(table, nn.Dense(3, use_bias=False, params=table.params))
    return net


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"1.bias": None}, r"'1\.bias' is missing in .*model\.params"),
        ({"2.bias": nd.ones(1)}, r"no parameter '2\.bias'"),
        ({"1.bias": nd.ones(2)}, r"has shape \(1,\), which does not fit \(2,\)"),
        ({"1.bias": nd.ones(1, dtype="float64")}, "cast_dtype=True"),
    ],
)
def test_a_failed_load_changes_nothing(file, change, message):
    net = nn.Sequential()
    net.add(nn.Dense(1, in_units=1), nn.Dense(1))
    net.initialize(init.Zero())
    arrays = {
        "0.weight": nd.ones((1, 1)),
        "0.bias": nd.ones(1),
        "1.weight": nd.ones((1, 1)),
        "1.bias": nd.ones(1),
    }
    nd.save(file, {key: array for key, array in (arrays | change).items() if array is not None})
    with pytest.raises(AssertionError, match=message):
        net.load_parameters(file)
    assert (net[0].weight.data().asscalar(), net[1].weight.shape) == (0, (1, 0))


def test_missing_and_extra_keys_can_be_allowed(file):
    layer = nn.Dense(1, in_units=1)
    layer.initialize(init.One(), cpu(1))
    nd.save(file, {"bias": nd.array([5]), "other": nd.ones(1)})
    layer.load_parameters(file, allow_missing=True, ignore_extra=True)
    assert layer(nd.ones((1, 1), ctx=cpu(1))).asscalar() == 6


@pytest.mark.parametrize(("source", "dtype"), [("current", np.float32), ("saved", np.float64)])
def test_cast_dtype_follows_the_chosen_source(file, source, dtype):
    layer = nn.Dense(1, use_bias=False)
    nd.save(file, {"weight": nd.full((1, 2), 3, dtype="float64")})
    layer.load_parameters(file, cast_dtype=True, dtype_source=source)
    assert layer(nd.ones((1, 2), dtype=dtype)).asscalar() == 6


def test_tied_weights_keep_their_first_key_and_load_under_any(file):
    net = tied()
    net.initialize()
    net.save_parameters(file)
    assert list(nd.load(file)) == ["0.weight", "1.weight"]
    net.save_parameters(file, deduplicate=True)
    assert list(nd.load(file)) == ["0.weight"]
    for key in "0.weight", "1.weight":
        nd.save(file, {key: nd.ones((3, 2))})
        net = tied()
        net.load_parameters(file)
        assert net(nd.array([0])).asnumpy().tolist() == [[2, 2, 2]]


def test_a_subclass_chooses_its_own_keys(file):
    class Renamed(nn.Dense):
        def _collect_params_with_prefix(self, prefix=""):
            return {f"{prefix}.kernel": self.weight}

    net = nn.Sequential()
    net.add(Renamed(1, use_bias=False))
    nd.save(file, {"0.kernel": nd.full((1, 1), 4)})
    net.load_parameters(file)
    assert net(nd.ones((1, 1))).asscalar() == 4


def test_saving_without_values_keeps_the_old_file(file):
    file.write_bytes(b"old")
    layer = nn.Dense(1)
    layer.initialize()
    with pytest.raises(nn.DeferredInitializationError, match="weight"):
        layer.save_parameters(file)
    assert file.read_bytes() == b"old"


def test_blocks_with_equal_prefixes_still_load_by_attribute_path(file):
    net = nn.Sequential()
    net.add(*[nn.Dense(1, use_bias=False, prefix="same_") for _ in range(2)])
    nd.save(file, {"0.weight": nd.full((1, 1), 2), "1.weight": nd.full((1, 1), 3)})
    net.load_parameters(file)
    assert net(nd.ones((1, 1))).asscalar() == 6


class Listed(nn.Block):
    """Holds parameters in every way but as attributes."""

    def __init__(self):
        super().__init__()
        self.head = nn.Dense(1, in_units=1, use_bias=False)
        self.ws = [self.params.get("w0", shape=1)]
        self.params.get("loose", shape=1)
        self.layers = {"a": [nn.Dense(1, in_units=1, use_bias=False)]}
        self.head.owner = [self]
        for number, parameter in enumerate(self.everything()):
            parameter.initialize(init.Constant(number))

    def everything(self):
        return self.head.weight, self.ws[0], self.params.get("loose"), self.layers["a"][0].weight


def numbers_of(net):
    return [parameter.data().asscalar() for parameter in net.everything()]


def test_parameters_in_containers_are_saved(tmp_path):
    trained, fresh = Listed(), Listed()
    for parameter in trained.everything():
        parameter.data()[:] += 10
    trained.save_parameters(tmp_path / "net")
    assert set(nd.load(tmp_path / "net")) == {"head.weight", "ws.0", "loose", "layers.a.0.weight"}
    fresh.load_parameters(tmp_path / "net")
    assert numbers_of(fresh) == [10, 11, 12, 13]
    trained.head.save_parameters(tmp_path / "head")
    assert set(nd.load(tmp_path / "head")) == {"weight"}


def test_a_file_without_them_loads_and_says_what_it_lacks(tmp_path):
    nd.save(tmp_path / "net", {"head.weight": nd.full((1, 1), 7)})
    net = Listed()
    with pytest.warns(UserWarning, match=r"holds no values for 'ws\.0', 'layers\.a\.0\.weight', 'loose'"):
        net.load_parameters(tmp_path / "net")
    assert numbers_of(net) == [7, 1, 2, 3]
