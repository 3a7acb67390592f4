from collections import Counter

import pytest

from gluonlike.data.text import CorpusDataset, count_tokens_from_str, tokenize
from gluonlike.errors import ArgumentError


@pytest.mark.parametrize(
    ("arguments", "counted_by_mxnet"),
    [
        (["A,b;a||c", ",", r"\|", True], {"a": 1, "b;a": 1, "c": 1}),
        (["a1b22c d", r"\d"], {"a": 1, "b": 1, "c d": 1}),
        (["a<td>b>><sd>c", "<td>", "<sd>"], {"a": 1, "b>>": 1, "c": 1}),
    ],
)
def test_delimiters_are_regular_expressions(arguments, counted_by_mxnet):
    assert count_tokens_from_str(*arguments) == counted_by_mxnet


def test_counting_sees_through_marks_tabs_line_ends_and_accents():
    assert count_tokens_from_str("\ufeffa\tcafe\u0301\r\n\r\ncafé  a\ra") == {"a": 3, "café": 2}


@pytest.mark.parametrize(("start", "expected"), [({}, {"a": 1, "b": 1}), ({"a": 2}, {"a": 3, "b": 1})])
def test_a_given_counter_is_updated_in_place(start, expected):
    counter = Counter(start)
    assert count_tokens_from_str("a b", counter_to_update=counter) is counter
    assert counter == expected


def test_a_bad_delimiter_is_explained():
    with pytest.raises(ArgumentError, match=r"re\.escape"):
        count_tokens_from_str("a(b", "(")


def test_a_prompt_is_normalized_and_its_last_line_stays_open():
    assert tokenize("\ufeffa\tcafe\u0301\r\n\r\nb") == ["a", "café", "<eos>", "b"]
    assert tokenize("a\n") == ["a", "<eos>"]
    assert tokenize("a\nb\n", eos=None) == ["a", "b"]


def test_curly_quotes_straighten_in_corpora_and_prompts_but_are_counted_as_in_mxnet():
    text = "it\u2019s \u201cso\u201d"
    assert tokenize(text) == CorpusDataset.from_text(text)[0] == ["it's", '"so"']
    assert list(count_tokens_from_str(text)) == text.split()
