import bz2
import gzip
import lzma
import os
import sys
import unicodedata

import pytest

from gluonlike.data.text import CorpusDataset, reading
from gluonlike.errors import ArgumentError, FormatError

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

CLEAN = "the café is open\n한글 naïve 😀\n"
SAMPLES = [["the", "café", "is", "open"], ["한글", "naïve", "😀"]]
MARKED = "\ufeff" + CLEAN

VARIANTS = {
    "clean": CLEAN.encode(),
    "crlf": CLEAN.replace("\n", "\r\n").encode(),
    "cr": CLEAN.replace("\n", "\r").encode(),
    "tabs": CLEAN.replace(" ", "\t").encode(),
    "no-break spaces": CLEAN.replace(" ", "\xa0").encode(),
    "blank lines": CLEAN.replace("\n", " \n\n \t\n").encode(),
    "no final line break": CLEAN.rstrip().encode(),
    "final blank": (CLEAN.rstrip() + " ").encode(),
    "decomposed": unicodedata.normalize("NFD", CLEAN).encode(),
    "joined marked files": MARKED.replace("\n", "\n\ufeff").encode(),
    "colour codes": CLEAN.replace("is open", "\x1b[1;32mis open\x1b[0m").encode(),
    "gzip": gzip.compress(CLEAN.encode()),
    "gzip in two members": gzip.compress(CLEAN.encode()[:8]) + gzip.compress(CLEAN.encode()[8:]),
    "bzip2": bz2.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
    "zstandard": zstd.compress(CLEAN.encode()),
    "gzip of utf-16": gzip.compress(MARKED.encode("utf-16-le")),
    **{name: MARKED.encode(name) for name in ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"]},
}


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        (tmp_path / "story.txt").write_bytes(content)
        return list(CorpusDataset(tmp_path / "story.txt", **options))

    return read


@pytest.mark.parametrize("block_bytes", [4, 5, 7, 1 << 16])
@pytest.mark.parametrize("variant", VARIANTS)
def test_variants_give_the_clean_tokens_wherever_blocks_end(read, monkeypatch, variant, block_bytes):
    monkeypatch.setattr(reading, "_BLOCK_BYTES", block_bytes)
    assert read(VARIANTS[variant]) == SAMPLES
    assert read(VARIANTS[variant], tokenizer=lambda line: line.split()) == SAMPLES


def test_a_named_encoding_is_used_unless_a_mark_says_otherwise(read):
    assert read(b"caf\xe9", encoding="cp1252") == [["café"]]
    assert read(CLEAN.encode("utf-16-be"), encoding="utf-16-be") == SAMPLES
    assert read(MARKED.encode(), encoding="cp1252") == SAMPLES
    with pytest.raises(ArgumentError, match="klingon"):
        read(b"a", encoding="klingon")


FAULTS = {
    "empty or blank": b"",
    "it is empty": b"\xef\xbb\xbf \r\n\t\n",
    "line 30,002 has the byte 0xe9.*cp1252": b"word\r\n" * 30_001 + b"caf\xe9 noir",
    "line 1 has the byte 0xc3": "café".encode()[:-1],
    "UTF-16 with no byte-order mark": "plain words".encode("utf-16-le"),
    "compressed data is cut short": gzip.compress(CLEAN.encode())[:-9],
    "line 3 has a NUL": b"a\nb\nc\0d\n",
    "Git LFS": b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 5\n",
    "zip archive": b"PK\x03\x04" + bytes(30),
    "PDF": b"%PDF-1.7 words",
    "compressed with gzip": gzip.compress(gzip.compress(b"words")),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_bad_file_is_named_with_its_fault(read, fault):
    with pytest.raises(FormatError, match=rf"story\.txt.*{fault}"):
        read(FAULTS[fault], eos="<eos>", skip_empty=False)


@pytest.mark.parametrize("compression", [gzip, bz2, lzma, zstd])
def test_a_cut_or_damaged_compressed_file_is_never_read_in_part(read, compression):
    whole = compression.compress(CLEAN.encode() * 3)
    for content in [*(whole[:size] for size in range(6, len(whole))), whole[:10] + b"\xff" * len(whole)]:
        with pytest.raises(FormatError, match=r"story\.txt.*cut short or damaged"):
            read(content)


@pytest.mark.parametrize("name", ["story.gz", "story.xz", "-"])
@pytest.mark.parametrize("variant", ["clean", "gzip"])
def test_the_content_and_not_the_name_tells_the_compression(tmp_path, monkeypatch, name, variant):
    monkeypatch.chdir(tmp_path)
    (tmp_path / name).write_bytes(VARIANTS[variant])
    assert list(CorpusDataset(name)) == SAMPLES


@pytest.mark.skipif(os.name != "posix", reason="needs paths for pipes")
@pytest.mark.parametrize("variant", ["clean", "gzip", "xz"])
def test_a_pipe_is_read_once(variant):
    source, sink = os.pipe()
    with open(source, "rb"):
        with open(sink, "wb") as file:
            file.write(VARIANTS[variant])
        assert "".join(reading.read_blocks(f"/dev/fd/{source}")) == CLEAN


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
def test_a_mark_alone_is_an_empty_file(read, encoding):
    with pytest.raises(FormatError, match="empty or blank"):
        read("\ufeff".encode(encoding))


def test_text_may_start_as_other_formats_do(read):
    assert read(b"<unk> word") == [["<unk>", "word"]]
    assert read("考 者".encode("utf-16-be"), encoding="utf-16-be") == [["考", "者"]]  # Like a pickle.
