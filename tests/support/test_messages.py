import pytest

from gluonlike.support.messages import first_few


@pytest.mark.parametrize(
    ("names", "text"), [("", ""), ("abcd", "a, b, c, d"), ("abcdef", "a, b, c, d and 2 more")]
)
def test_a_long_list_is_cut_short(names, text):
    assert first_few(iter(names)) == text
