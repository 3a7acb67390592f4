"""A GPU reports bad values at the next synchronisation, in the words that the CPU uses at once."""

import numpy as np
import pytest

import gluonlike as mx
from gluonlike import nd
from gluonlike.core.ranges import _PAGE_LENGTH
from gluonlike.errors import ArgumentError, MXNetError, ShapeError

ERRORS = (MXNetError, IndexError)
MISTAKES = {
    "large id": lambda: nd.Embedding(nd.array([0, 7]), nd.ones((3, 2)), input_dim=3, output_dim=2),
    "negative id": lambda: nd.Embedding(nd.array([-2, 1]), nd.ones((3, 2)), input_dim=3, output_dim=2),
    "NaN id": lambda: nd.Embedding(nd.array([1, np.nan]), nd.ones((3, 2)), input_dim=3, output_dim=2),
    "label": lambda: mx.gluon.loss.SoftmaxCrossEntropyLoss()(nd.ones((2, 3)), nd.array([-1, 3])),
    "weighted label": lambda: mx.gluon.loss.SoftmaxCrossEntropyLoss()(
        nd.ones((2, 3)), nd.array([9, 3]), nd.array([[0], [1]])
    ),
    "pick": lambda: nd.pick(nd.ones((2, 3)), nd.array([-1, 3])),
    "region": lambda: nd.ROIPooling(nd.ones((1, 1, 4, 4)), nd.array([[1, 0, 0, 3, 3]]), (2, 2), 1),
    "length": lambda: nd.SequenceLast(nd.ones((3, 2)), nd.array([4, 1]), use_sequence_length=True),
    "take": lambda: nd.take(nd.ones(3), nd.array([-4]), mode="raise"),
    "subscript": lambda: nd.ones((2, 3, 4))[None, ..., nd.array([1, 4])],
    "probabilities": lambda: nd.random.multinomial(nd.array([0.5, -0.5])),
}
SYNCHRONISATIONS = {
    "waitall": lambda result: nd.waitall(),
    "asnumpy": lambda result: result.asnumpy(),
    "copy to the host": lambda result: result.copyto(mx.cpu()),
}


@pytest.mark.parametrize("synchronise", SYNCHRONISATIONS)
@pytest.mark.parametrize("mistake", MISTAKES)
def test_a_mistake_is_reported_once_as_on_the_cpu(mistake, synchronise, gpu):
    with pytest.raises(ERRORS) as expected:
        MISTAKES[mistake]()
    with gpu:
        result = MISTAKES[mistake]()
    with pytest.raises(expected.type) as caught:
        SYNCHRONISATIONS[synchronise](result)
    assert str(caught.value) == str(expected.value).split("': ")[-1]  # By then, no block is running.
    nd.waitall()


def test_a_hybridized_block_reports_late_too(gpu):
    layer = mx.nn.Embedding(3, 2)
    layer.initialize(ctx=gpu)
    layer.hybridize()
    rows = layer(nd.array([7, 2], gpu))
    with pytest.raises(ArgumentError, match="Embedding id 7 is outside the range 0 to 2"):
        rows.asnumpy()


def test_later_good_values_do_not_lower_a_flag(gpu):
    for index in 1, 5, 6, 2:
        nd.take(nd.ones(3, gpu), nd.array([index], gpu), mode="raise")
    with pytest.raises(ArgumentError, match="Index 5 is"):
        nd.waitall()


def test_no_error_hides_another_on_any_device(machine):
    with mx.gpu(1):
        for size in range(1, _PAGE_LENGTH + 2):
            nd.take(nd.ones(size), nd.zeros(1), mode="raise")
        MISTAKES["take"]()
        MISTAKES["length"]()
    assert machine.synchronisations == 0
    for error in ArgumentError, ShapeError:
        with pytest.raises(error):
            nd.ones(1, mx.gpu(0)).asnumpy()


def test_an_assignment_out_of_bounds_changes_nothing(gpu):
    array = nd.array([1, 2, 3], gpu)
    array[[0, 4]] = 9
    with pytest.raises(IndexError, match="index 4 is out of bounds"):
        nd.waitall()
    assert array.asnumpy().tolist() == [1, 2, 3]
