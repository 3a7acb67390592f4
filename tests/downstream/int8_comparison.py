"""Running one of GluonCV's int8 graphs against what `scripts/record_gluoncv_int8.py` recorded of MXNet."""

import json

import numpy as np

from gluonlike import nd, nn, sym
from tests.downstream import int8_graphs


def distance(found, expected):
    return np.linalg.norm(found - expected) / np.linalg.norm(expected)


def assert_gives_mxnets_results(path, name, ctx, small):
    """Returns the network. It leaves a file of parameters in the working folder."""
    with np.load(int8_graphs.record_path(small)) as recorded:
        gains, *expected = (recorded[f"{name}/{key}"] for key in ("gains", "mxnet", "float"))
    symbol = sym.load(path)
    compared = [symbol.get_internals()[f"{node}_output"] for node in int8_graphs.compared_nodes(path)]
    net = nn.SymbolBlock(sym.Group([*compared, symbol]), sym.var("data"))
    arrays = int8_graphs.parameters(symbol, name, json.loads(str(gains)))
    nd.save("float.params", {key: nd.array(values) for key, values in arrays.items()})
    net.collect_params().load("float.params", ctx)

    outputs = net(nd.array(int8_graphs.image(name, small), ctx))
    assert {output.context for output in outputs} == {ctx}
    for output, mxnet, floats in zip(outputs[: len(compared)], *expected, strict=True):
        found = int8_graphs.sampled(output.asnumpy())
        # Two roundings of the same values part ways, but by no more than either does from the floats.
        assert distance(found, mxnet) < min(0.09, 1.2 * distance(mxnet, floats))
        assert distance(found, floats) < 1.1 * distance(mxnet, floats)
    if name.startswith("ssd"):
        assert [output.shape for output in outputs[-3:]] == [(1, 100, 1), (1, 100, 1), (1, 100, 4)]
    return net
