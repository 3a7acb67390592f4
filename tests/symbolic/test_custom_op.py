"""Custom operators. The operator table compares one with MXNet's results."""

import json

import numpy as np
import pytest

import gluonlike as mx
from gluonlike import autograd, nd, nn, sym
from gluonlike.errors import ArgumentError, AutogradError, FormatError
from tests.ops.custom_operator import register_softplus

register_softplus(mx)


class Square(mx.operator.CustomOp):
    def forward(self, is_train, req, in_data, out_data, aux):
        self.kept = in_data[0].asnumpy()
        self.assign(out_data[0], req[0], self.kept**2)

    def backward(self, req, out_grad, in_data, out_data, in_grad, aux):
        self.assign(in_grad[0], req[0], 2 * self.kept * out_grad[0].asnumpy())


def describe(name, operator, **methods):
    members = {"create_operator": lambda *_: operator(), **methods}
    mx.operator.register(name)(type("Description", (mx.operator.CustomOpProp,), members))


describe("square", Square)


@pytest.mark.parametrize("hybridized", [False, True])
def test_each_call_keeps_its_own_values_for_backward(hybridized):
    block = nn.HybridLambda(lambda F, x: F.Custom(x + 1, op_type="square") * 3)
    block.hybridize(hybridized)
    first, second = nd.array([1, 2]), nd.array([4, 5])
    first.attach_grad()
    second.attach_grad()
    with autograd.record():
        total = block(first) + block(second)
    total.backward()
    assert total.asnumpy().tolist() == [87, 135]
    assert (first.grad.asnumpy().tolist(), second.grad.asnumpy().tolist()) == ([12, 18], [30, 36])


def test_a_symbol_makes_variables_and_a_node_as_in_mxnet():
    symbol = sym.Custom(data=sym.var("x"), op_type="softplus", gain=2, name="soft")
    assert symbol.list_arguments() == ["x", "soft_weight"]
    assert symbol.list_auxiliary_states() == ["soft_calls"]
    assert symbol.list_outputs() == ["soft_output", "soft_sums"]
    assert symbol.infer_shape(x=(2, 3)) == ([(2, 3), (3,)], [(2, 3), (2,)], [(1,)])
    node = json.loads(symbol.tojson())["nodes"][-1]
    assert node["attrs"] == {"gain": "2", "op_type": "softplus"}
    assert node["inputs"] == [[0, 0, 0], [1, 0, 0], [2, 0, 1]]


def test_a_bound_symbol_trains_and_updates_its_state():
    executor = sym.Custom(sym.var("x"), op_type="softplus", name="soft").simple_bind(mx.cpu(), x=(2, 1))
    executor.arg_dict["x"][:] = 3
    executor.forward(is_train=True)
    executor.backward([nd.ones((2, 1)), nd.ones(2)])
    assert executor.grad_dict["soft_weight"].asscalar() == 2 * 3 * (0.5 + 1)
    assert executor.aux_dict["soft_calls"].asscalar() == 2


def test_an_exported_block_runs_where_the_operator_is_registered(tmp_path):
    block = nn.HybridLambda(lambda F, x: F.Custom(x, op_type="square"))
    block.hybridize()
    block(nd.ones(2))
    assert "one operator at a time" in block.explain()
    graph, _ = block.export(tmp_path / "net")
    assert nn.SymbolBlock.imports(graph, "data")(nd.array([3])).asscalar() == 9
    with pytest.raises(FormatError, match="No custom operator is called 'cube'"):
        sym.load_json((tmp_path / "net-symbol.json").read_text().replace('"square"', '"cube"'))


def test_an_operator_may_have_no_inputs():
    class Seven(mx.operator.CustomOp):
        def forward(self, is_train, req, in_data, out_data, aux):
            self.assign(out_data[0], "add", 7)

    describe(
        "seven",
        Seven,
        list_arguments=lambda self: [],
        infer_shape=lambda self, shapes: ([], [(2,)]),
        infer_type=lambda self, dtypes: ([], [np.int32], []),
    )
    result = nd.Custom(op_type="seven").asnumpy()
    np.testing.assert_array_equal(result, np.array([7, 7], "int32"), strict=True)


def test_the_latest_registration_wins():
    for operator, expected in (Square, 4), (mx.operator.CustomOp, 0):
        describe("changing", operator)
        assert nd.Custom(nd.array([2]), op_type="changing").asscalar() == expected


def test_an_error_in_the_users_code_arrives_at_the_call():
    describe("broken", type("Broken", (Square,), {"forward": lambda self, **_: 1 / 0}))
    with pytest.raises(ZeroDivisionError):
        nd.Custom(nd.ones(1), op_type="broken")


def test_mistakes_are_explained():
    describe("short", Square, infer_shape=lambda self, shapes: (shapes, []))
    with pytest.raises(ArgumentError, match=r"infer_shape must describe \[1, 1, 0\]"):
        nd.Custom(nd.ones(1), op_type="short")
    with pytest.raises(ArgumentError, match="subclass of CustomOpProp"):
        mx.operator.register("square")(Square)
    data = nd.ones(1)
    data.attach_grad()
    with autograd.record(), pytest.raises(AutogradError, match="first derivative only"):
        autograd.grad(nd.Custom(data, op_type="square"), [data], create_graph=True)
