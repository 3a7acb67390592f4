import numpy as np
import pytest

from gluonlike import autograd, nd, sym


def gradient_of(function, data, head=None):
    data.attach_grad()
    with autograd.record():
        result = function(data)
    result.backward(head)
    return data.grad.asnumpy()


def test_out_grad_multiplies_by_the_arriving_gradient():
    gradient = gradient_of(
        lambda data: nd.SoftmaxOutput(data, nd.array([0]), out_grad=True),
        nd.zeros((1, 2)),
        nd.array([[4, 6]]),
    )
    np.testing.assert_allclose(gradient, [[-2, 3]])


def test_classes_span_all_axes_but_the_first():
    gradient = gradient_of(lambda data: nd.SoftmaxOutput(data, nd.array([2])), nd.zeros((1, 2, 2)))
    np.testing.assert_allclose(gradient, [[[0.25, 0.25], [-0.75, 0.25]]])


def test_prediction_takes_any_label():
    assert nd.SoftmaxOutput(nd.zeros((3, 2)), nd.zeros(1)).asnumpy().tolist() == [[0.5, 0.5]] * 3


@pytest.mark.parametrize(
    ("head", "options", "data", "label"),
    [
        ("SoftmaxOutput", {}, (2, 3), (2,)),
        ("SoftmaxOutput", {"multi_output": True}, (2, 3, 4, 5), (2, 20)),
        ("SoftmaxOutput", {"preserve_shape": True}, (2, 3, 4), (2, 3)),
        ("LinearRegressionOutput", {}, (2, 3, 4), (2, 3, 4)),
        ("LinearRegressionOutput", {}, (2, 1), (2,)),
        ("SVMOutput", {}, (2, 3), (2,)),
    ],
)
def test_the_implicit_label_has_mxnets_name_and_shape(head, options, data, label):
    symbol = getattr(sym, head)(sym.var("data"), name="out", **options)
    assert symbol.list_arguments() == ["data", "out_label"]
    assert symbol.infer_shape(data=data) == ([data, label], [data], [])
