import dataclasses
import hashlib
import io
import shutil
import zipfile

import numpy as np
import pytest

from gluonlike.data import DataLoader, IntervalSampler
from gluonlike.data.download import Mirror, RemoteFile
from gluonlike.data.text import LanguageModelDataset, PennTreebank, WikiText2, WikiText103, open_splits
from gluonlike.errors import ArgumentError

TEXTS = {"train": b" a b c \n \n d e f g \n", "valid": b"b z\n", "test": "e\u0301\n".encode()}


@pytest.fixture
def tiny_wikitext(server, monkeypatch, tmp_path):
    server.files.update(TEXTS)
    files = {
        name: RemoteFile(name, f"sha1:{hashlib.sha1(text).hexdigest()}", [Mirror(f"{server.url}/{name}")])
        for name, text in TEXTS.items()
    }
    monkeypatch.setattr(WikiText2, "files", files)
    monkeypatch.setenv("GLUONLIKE_CACHE", str(tmp_path / "cache"))
    monkeypatch.chdir(tmp_path)


def digest(content):
    return hashlib.sha256(content).hexdigest()[:16]


@pytest.mark.usefixtures("tiny_wikitext")
class TestDownloaded:
    def test_batches_form_as_in_mxnets_word_language_model(self):
        train = WikiText2(segment="train", seq_len=2)
        sampler = IntervalSampler(len(train), len(train) // 2)
        batches = DataLoader(train, batch_size=2, sampler=sampler, last_batch="discard")
        assert [[train.vocabulary.to_tokens(part.asnumpy()) for part in batch] for batch in batches] == [
            [[["a", "b"], ["d", "e"]], [["b", "c"], ["e", "f"]]],
            [[["c", "<eos>"], ["f", "g"]], [["<eos>", "d"], ["g", "<eos>"]]],
        ]

    def test_a_language_model_dataset_keeps_the_given_vocabulary(self):
        valid = WikiText2(segment="validation", vocab=WikiText2().vocabulary)
        assert LanguageModelDataset(valid)[:].tolist() == [3, 0, 1]

    def test_a_name_opens_all_segments_exactly_as_published(self, tmp_path):
        train, valid, test = open_splits("wikitext-2")
        assert (len(train), list(valid), list(test)) == (9, ["b", "z", "<eos>"], ["e\u0301", "<eos>"])
        assert (tmp_path / "cache/datasets/wikitext-2/train").read_bytes() == TEXTS["train"]

    def test_a_copy_that_mxnet_downloaded_is_used(self, tmp_path, server):
        (tmp_path / "mxnet/datasets/wikitext-2").mkdir(parents=True)
        (tmp_path / "mxnet/datasets/wikitext-2/valid").write_bytes(TEXTS["valid"])
        assert WikiText2(segment="validation").frequencies == {"b": 1, "z": 1}
        assert server.requests == []

    def test_an_unknown_segment_is_refused(self):
        with pytest.raises(ArgumentError, match=r"'validation'.*'dev'"):
            WikiText2(segment="dev")


def test_wikitext_2_equals_what_mxnet_reads(real_data, tmp_path):
    for name in ("valid", "test"):
        shutil.copy(real_data / "wikitext-2" / f"{name}.txt", tmp_path / f"wiki.{name}.tokens")
    valid = WikiText2(tmp_path, "validation")
    test = WikiText2(tmp_path, "test", vocab=valid.vocabulary, seq_len=7)
    assert (len(valid), len(test), valid[0][0].shape, valid[0][0].dtype) == (6181, 34871, (35,), np.int32)
    assert (valid.frequencies.total(), len(test.frequencies)) == (213_886, 14_142)
    assert digest(" ".join(valid.vocabulary.idx_to_token).encode()) == "4f3371dcfb1feb4f"
    assert [digest(part.asnumpy().tobytes()) for part in valid[:]] == ["e9bb63f8ef4db959", "5c0e28fd73929957"]
    assert [digest(part.asnumpy().tobytes()) for part in test[:]] == ["7c77e010a3c16856", "9d349199b99f3dc1"]


def test_penn_treebank_has_its_published_sizes(real_data):
    segments = [PennTreebank(real_data / "ptb", segment) for segment in ("train", "validation", "test")]
    assert [segment.corpus.num_tokens for segment in segments] == [929_589, 73_760, 82_430]
    assert len(segments[0].vocabulary) == 10_000


@pytest.mark.parametrize(
    ("corpus", "address", "folder"),
    [  # The addresses are those that MXNet 1.9.1 asks for.
        (WikiText2, "gluon/dataset/wikitext-2/wikitext-2-v1.zip", "wikitext-2/"),
        (WikiText103, "gluon/dataset/wikitext-103/wikitext-103-v1.zip", ""),
    ],
)
def test_wikitext_comes_from_a_copy_of_mxnets_store(server, monkeypatch, tmp_path, corpus, address, folder):
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for segment, text in TEXTS.items():
            archive.writestr(f"{folder}wiki.{segment}.tokens", text)
            file = dataclasses.replace(
                corpus.files[segment], checksum=f"sha1:{hashlib.sha1(text).hexdigest()}"
            )
            monkeypatch.setitem(corpus.files, segment, file)
    server.files[address] = content.getvalue()
    monkeypatch.setenv("MXNET_GLUON_REPO", server.url)
    assert corpus(tmp_path, "validation").frequencies == {"b": 1, "z": 1}
    assert len(corpus(tmp_path, "train").frequencies) == 7
    assert server.requests == [address]
