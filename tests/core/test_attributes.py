import pickle

import pytest

from gluonlike.core.attributes import coerce, to_text
from gluonlike.errors import ArgumentError
from gluonlike.ops.nn.dropout import Dropout
from gluonlike.ops.primitives import Fill


@pytest.mark.parametrize(
    ("text", "annotation", "value"),
    [
        ("(1,)", tuple[int, ...], (1,)),
        ("(None, -1)", tuple[int | None, ...], (None, -1)),
        ("True", bool, True),
        ("None", int | None, None),
        ("1e-05", float, 1e-5),
        ("-inf", float, float("-inf")),
        ("9007199254740993", float, 2**53 + 1),
    ],
)
def test_text_converts_both_ways(text, annotation, value):
    assert coerce(text, annotation) == value
    assert to_text(value) == text


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"p": "half"}, "a number"),
        ({"axes": (1.5,)}, "an integer"),
        ({"mode": "never"}, "'training', 'always'"),
    ],
)
def test_a_wrong_value_is_told_what_would_do(given, message):
    with pytest.raises(ArgumentError, match=f"Dropout expects .*{message}"):
        Dropout.from_attributes(given)


def test_operators_are_equal_when_their_attributes_are():
    assert Dropout.from_attributes({"p": "0.25"}) == pickle.loads(pickle.dumps(Dropout(0.25))) != Dropout()
    assert Fill((1,), float("nan")) == Fill((1,), float("nan"))
    assert Fill((1,), 0.0) != Fill((1,), -0.0)
