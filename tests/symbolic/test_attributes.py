import gluonlike as mx


def test_an_operator_keeps_the_text_of_any_attr_value():
    attr = {"__init__": mx.init.Xavier(), "__lr_mult__": 2}
    dense = mx.sym.FullyConnected(mx.sym.var("data"), num_hidden=2, name="fc", attr=attr)
    assert dense.attr_dict()["fc_weight"]["__lr_mult__"] == "2"
    block = mx.nn.SymbolBlock(dense, mx.sym.var("data"))
    block.initialize(mx.init.One())
    assert block(mx.nd.ones((1, 3))).asnumpy().tolist() == [[4, 4]]
