import pickle

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gluonlike.data.text import CorpusDataset, reading
from gluonlike.errors import ArgumentError, FormatError

TEXT = "a b. c\r\n\r\n d \n"


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, [["a", "b.", "c"], ["d"]]),
        ({"bos": "^", "eos": "$"}, [["^", "a", "b.", "c", "$"], ["^", "d", "$"]]),
        ({"eos": "$", "skip_empty": False, "flatten": True}, ["a", "b.", "c", "$", "$", "d", "$"]),
        ({"tokenizer": list}, [list("a b. c"), ["d"]]),
        ({"tokenizer": None, "skip_empty": False}, ["a b. c", "", "d"]),
        ({"sample_splitter": lambda text: text.split(".")}, [["a", "b"], ["c", "d"]]),
    ],
)
def test_options_shape_the_samples(options, expected):
    corpus = CorpusDataset.from_text(TEXT, **options)
    assert list(corpus) == list(pickle.loads(pickle.dumps(corpus))) == expected
    assert (corpus[-1], corpus[1:]) == (expected[-1], expected[1:])
    with pytest.raises(IndexError):
        corpus[len(expected)]


@settings(derandomize=True, deadline=None)
@given(st.text("ab \t\r\n\f\u2028", max_size=40).filter(str.split), st.integers(1, 9), st.booleans())
def test_streaming_equals_splitting_the_whole_text(text, block_bytes, skip_empty):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(reading, "_BLOCK_BYTES", block_bytes)
        corpus = CorpusDataset.from_text(text, bos="^", eos="$", skip_empty=skip_empty)
    assert list(corpus) == [
        ["^", *line.split(), "$"] for line in text.splitlines() if line.split() or not skip_empty
    ]


def test_files_join_without_merging_lines(tmp_path):
    (tmp_path / "1").write_text("a b")
    (tmp_path / "2").write_text("c")
    assert list(CorpusDataset([tmp_path / "1", str(tmp_path / "2")])) == [["a", "b"], ["c"]]


def test_normalizing_can_be_switched_off():
    assert CorpusDataset.from_text("e\u0301 \ufeff", normalize=False)[0] == ["e\u0301", "\ufeff"]


def test_a_part_knows_nothing_of_the_other_parts_words():
    train, held_out = CorpusDataset.from_text("b a b\nx", flatten=True, eos="$").split(2 / 3, 1 / 3)
    assert (list(train), list(held_out)) == (["b", "a", "b", "$"], ["x", "$"])
    assert train.count_tokens() == {"a": 1, "b": 2, "$": 1}
    assert train.build_vocabulary().idx_to_token == ["<unk>", "$", "b", "a"]


def test_splitting_weighs_tokens_and_keeps_samples_whole():
    first, second = CorpusDataset.from_text("a b c d e\nf\ng\nh i").split(0.5, 0.5)
    assert (list(first), list(second)) == ([list("abcde")], [["f"], ["g"], ["h", "i"]])


def test_impossible_splits_are_explained():
    corpus = CorpusDataset.from_text("a b c", name="the note", flatten=True)
    with pytest.raises(FormatError, match=r"the note.*too short, with 3 tokens"):
        corpus.split(0.9, 0.05, 0.05)
    with pytest.raises(ArgumentError, match="add up to 1"):
        corpus.split(0.5, 0.4)


@pytest.mark.parametrize("options", [{"tokenizer": None, "eos": "$"}, {"encoding": "cp1252"}])
def test_options_that_cannot_apply_are_refused(options):
    with pytest.raises(ArgumentError, match=next(iter(options))):
        CorpusDataset.from_text(TEXT, **options)
