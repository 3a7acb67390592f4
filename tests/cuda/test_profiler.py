import json

from gluonlike import nd, nn, profiler


def test_a_gpus_operators_are_listed(gpu, tmp_path):
    net, x = nn.HybridLambda("tanh"), nd.zeros((2, 3), gpu)
    net.hybridize()
    profiler.set_config(filename=tmp_path / "trace.json")
    profiler.set_state("run")
    try:
        result = nd.exp(net(x))
    finally:
        profiler.dump()
        profiler.set_config()
    table = json.loads(profiler.dumps(reset=True, format="json"))["Time"]
    assert result.asnumpy().tolist() == [[1, 1, 1]] * 2
    assert table["operator"]["exp"]["Ran as"][0].startswith("kernel")
    assert [row["Count"] for name, row in table["hybridized operator"].items() if "tanh" in name] == [1]
