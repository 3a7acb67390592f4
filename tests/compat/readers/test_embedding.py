import gzip
import hashlib
import io
import zipfile
from collections import Counter
from pathlib import Path

import pytest

import gluonlike as mx
from gluonlike.contrib.text import embedding
from gluonlike.errors import ArgumentError, DownloadError, FormatError, ShapeError
from gluonlike.support import registry

CLEAN = "the 0.5 -1\n7 2 3\n"


def read(content, *args, **options):
    Path("own.txt").write_bytes(content.encode() if isinstance(content, str) else content)
    return as_dict(embedding.CustomEmbedding("own.txt", *args, **options))


def as_dict(vectors):
    return dict(zip(vectors.idx_to_token, vectors.idx_to_vec.asnumpy().tolist(), strict=True))


@pytest.mark.parametrize(
    ("content", "delimiter"),
    [
        (f"2 2\n{CLEAN}".replace("\n", " \r\n\r\n").encode("utf-16"), " "),
        (CLEAN.replace(" ", "\t").encode("utf-8-sig"), " "),
        (gzip.compress(CLEAN.encode(), mtime=0), " "),
        ("  the   5e-1 -1\n  7   2  3", " "),
        ('"the" 0.5 -1\n"7" 2 3\n', " "),
        ('"the","0.5","-1"\n"7","2","3"\n', ","),
        ("the, 0.5, -1,,\n,,,,\n7, 2, 3,,\n", ","),
        (f"2 2\n{CLEAN}".replace(" ", "\t"), "\t"),
    ],
)
def test_files_read_as_people_save_them(content, delimiter):
    assert read(content, delimiter) == {"<unk>": [0, 0], "the": [0.5, -1], "7": [2, 3]}


@pytest.mark.parametrize(
    "token", ['"', '"a"', "#", ".\xa0.\xa0.", "\x85", "\u2028", "new york", "nan", "1", ""]
)
def test_any_token_stays_as_it_is(token):
    assert read(f"{token} 4 5\n{CLEAN}" if token else f"{CLEAN} 4 5\n")[token] == [4, 5]


def test_quotes_that_a_spreadsheet_added_are_removed():
    assert list(read('a,1,2\n",",1,2\n"""",1,2\n', ",")) == ["<unk>", "a", ",", '"']


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("a 1", "it has 1 values, but line 1 gives vectors 2"),
        ("a 1 2 3", "it has 3 values"),
        ("a 0,5 1", "'0,5'"),
        ("a 1 1e50", "1e50 is no finite float32"),
        ("a nan 1", "nan is no finite float32"),
    ],
)
def test_a_fault_is_named_with_its_line(line, cause):
    with pytest.raises(FormatError, match=rf"'own\.txt': line 3 .*{cause}"):
        read(f"{CLEAN}{line}\n")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "no vectors"),
        ("a,1,2\n", "line 1 .*elem_delim"),
        ("a n/a 1\nb 1 2", "line 1 .*'n/a'"),
        ("a n/a 1", "'n/a'"),
    ],
)
def test_a_file_without_vectors_is_refused(content, cause):
    with pytest.raises(FormatError, match=cause):
        read(content)


@pytest.mark.parametrize(
    ("content", "message"),
    [(f"9 2\n{CLEAN}", "2 vectors, but its header says 9"), (f"{CLEAN}7 0 0", "repeats '7'")],
)
def test_missing_and_repeated_vectors_are_pointed_out(content, message):
    with pytest.warns(UserWarning, match=message):
        assert read(content)["7"] == [2, 3]


def test_reserved_and_counted_tokens_do_not_shift_the_vectors():
    vectors = read(CLEAN, reserved_tokens=["<pad>"], counter=Counter(["7"]), init_unknown_vec=mx.nd.ones)
    assert list(vectors.items()) == [("<unk>", [1, 1]), ("<pad>", [1, 1]), ("7", [2, 3]), ("the", [0.5, -1])]


def test_a_bad_update_changes_nothing():
    before, vectors = read(CLEAN), embedding.CustomEmbedding("own.txt")
    with pytest.raises(ArgumentError, match="'other' is not known"):
        vectors.update_token_vectors(["the", "other"], mx.nd.ones((2, 2)))
    with pytest.raises(ShapeError, match=r"shape \(2, 2\)"):
        vectors.update_token_vectors(["the", "7"], mx.nd.ones(2))
    vectors.get_vecs_by_tokens("the")[:] = 9
    assert as_dict(vectors) == before


def test_a_registered_class_is_created_by_name(monkeypatch):
    base = embedding._TokenEmbedding
    monkeypatch.setitem(registry._registries, base, registry.get_registry(base))

    @embedding.register
    class Mine(base):
        def __init__(self, path):
            super().__init__()
            self._load_embedding(path, ",", mx.nd.zeros, "latin-1")

    assert embedding.create("MINE", path="w.csv").get_vecs_by_tokens("é").asnumpy().tolist() == [1, 2, 3]
    assert list(embedding.get_pretrained_file_names()) == ["glove", "fasttext", "mine"]


@pytest.fixture
def publish(server, monkeypatch):
    def publish(kind, archive, files):
        with zipfile.ZipFile(packed := io.BytesIO(), "w") as writer:
            for name, text in files.items():
                writer.writestr(name, text)
                monkeypatch.setitem(
                    kind.pretrained_file_name_sha1, name, hashlib.sha1(text.encode()).hexdigest()
                )
        server.files[f"gluon/embeddings/{archive}"] = packed.getvalue()

    monkeypatch.setenv("MXNET_GLUON_REPO", server.url)
    monkeypatch.delenv("GLUONLIKE_OFFLINE", raising=False)
    return publish


def test_one_download_serves_every_size_of_a_corpus(publish, server):
    publish(
        embedding.GloVe, "glove/glove.6B.zip", {"glove.6B.50d.txt": CLEAN, "glove.6B.100d.txt": "a 1 2 3\n"}
    )
    sizes = [embedding.create("glove", pretrained_file_name=f"glove.6B.{n}d.txt").vec_len for n in (50, 100)]
    assert sizes == [2, 3]
    assert server.requests == ["gluon/embeddings/glove/glove.6B.zip"]
    assert Path("mxnet/embeddings/glove/glove.6B.50d.txt").read_text() == CLEAN


def test_a_file_in_the_root_is_read_only_if_it_is_whole(publish, server, monkeypatch):
    publish(embedding.FastText, "fasttext/wiki.simple.zip", {"wiki.simple.vec": f"2 2\n{CLEAN}"})
    Path("root/fasttext").mkdir(parents=True)
    Path("root/fasttext/wiki.simple.vec").write_bytes(f"2 2\n{CLEAN}".encode())
    words = mx.contrib.text.vocab.Vocabulary(Counter(["7"]))
    assert as_dict(embedding.FastText(embedding_root="root", vocabulary=words)) == {
        "<unk>": [0, 0],
        "7": [2, 3],
    }
    assert not server.requests
    Path("root/fasttext/wiki.simple.vec").write_text("2 2\n")
    monkeypatch.setenv("GLUONLIKE_OFFLINE", "1")
    with pytest.raises(DownloadError, match="another checksum"):
        embedding.FastText(embedding_root="root")


def test_an_unknown_file_gets_suggestions():
    with pytest.raises(KeyError, match=r"closest are \['glove.6B.50d.txt'"):
        embedding.GloVe("glove.6B.50d")
