import json
from collections import Counter

import numpy as np
import pytest

from gluonlike.data.text import Vocabulary
from gluonlike.errors import ArgumentError, FormatError

COUNTS = Counter(b=2, a=2, c=1, d=3) + Counter(["<unk>", "<pad>"])
VERSION_1 = {
    "format": "gluonlike.vocabulary",
    "version": 1,
    "reserved_tokens": ["<eos>"],
    "tokens": ["?", "<eos>", 'z"\n', "é"],
}


@pytest.mark.parametrize(
    ("options", "order_in_mxnet"),
    [
        ({}, ["<unk>", "d", "a", "b", "<pad>", "c"]),
        ({"most_freq_count": 2, "reserved_tokens": ["<pad>"]}, ["<unk>", "<pad>", "d", "a"]),
        ({"most_freq_count": 0}, ["<unk>"]),
        ({"min_freq": 2}, ["<unk>", "d", "a", "b"]),
        ({"unknown_token": None}, [None, "d", "a", "b", "<pad>", "<unk>", "c"]),
    ],
)
def test_tokens_are_numbered_as_in_mxnet(options, order_in_mxnet):
    vocabulary = Vocabulary(COUNTS, **options)
    assert vocabulary.idx_to_token == order_in_mxnet
    assert vocabulary.token_to_idx == {token: index for index, token in enumerate(order_in_mxnet)}
    assert Vocabulary.from_json(vocabulary.to_json()).idx_to_token == order_in_mxnet


def test_lookups_take_one_or_many():
    vocabulary = Vocabulary(COUNTS)
    assert (vocabulary.to_indices("a"), vocabulary.to_indices(["a", "new"])) == (2, [2, 0])
    assert (vocabulary.to_tokens(np.int32(1)), vocabulary.to_tokens(np.array([2, 0]))) == (
        "d",
        ["a", "<unk>"],
    )
    assert (len(vocabulary), "a" in vocabulary, "new" in vocabulary) == (6, True, False)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: Vocabulary(COUNTS).to_tokens([1, 6]), "below 6, but got 6"),
        (lambda: Vocabulary(COUNTS).to_tokens(1.0), "integer"),
        (lambda: Vocabulary(reserved_tokens=["<unk>"]), "'<unk>' is repeated"),
        (lambda: Vocabulary(reserved_tokens="<eos>"), "must be a list"),
        (lambda: Vocabulary(["a"]), "Counter"),
        (lambda: Vocabulary(COUNTS, min_freq=0), "min_freq"),
        (lambda: Vocabulary({(1, 2): 1}).to_json(), r"\(1, 2\)"),
    ],
)
def test_bad_arguments_are_named(call, cause):
    with pytest.raises(ArgumentError, match=cause):
        call()


def test_version_1_files_load_and_save_unchanged(tmp_path):
    path = tmp_path / "vocabulary.json"
    path.write_text(json.dumps(VERSION_1))
    vocabulary = Vocabulary.load(path)
    assert (vocabulary.unknown_token, vocabulary.reserved_tokens) == ("?", ["<eos>"])
    assert vocabulary.to_indices(["é", "new"]) == [3, 0]
    vocabulary.save(tmp_path / "copy.json")
    assert json.loads((tmp_path / "copy.json").read_text()) == VERSION_1


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        (json.dumps(VERSION_1)[:-5], "cut short"),
        ("[]", "not written by"),
        (json.dumps(VERSION_1 | {"version": 2}), "Upgrade"),
        (json.dumps(VERSION_1 | {"tokens": [[]]}), "damaged"),
        (json.dumps(VERSION_1 | {"tokens": ["a", "a"]}), "twice"),
        (json.dumps(VERSION_1 | {"reserved_tokens": ["x"]}), "reserved"),
    ],
)
def test_a_bad_file_is_named_with_its_fault(tmp_path, text, fault):
    (tmp_path / "words.json").write_text(text)
    with pytest.raises(FormatError, match=rf"words\.json.*{fault}"):
        Vocabulary.load(tmp_path / "words.json")
