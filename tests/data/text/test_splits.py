import pytest

from gluonlike.data.text import open_splits
from gluonlike.errors import FormatError


def fill(folder, *names):
    folder.mkdir(exist_ok=True)
    for name in names:
        (folder / name).write_text(name)
    return folder


@pytest.mark.parametrize(
    "names",
    [
        ["ptb.train.txt", "ptb.valid.txt", "ptb.test.txt", "README", "._ptb.train.txt", "ptb.test.txt~"],
        ["Training.TXT", "dev.txt", "test1.txt", "latest.txt", "pretrained.params"],
        ["mytrain.txt", "myvalid.txt", "mytest.txt"],
        ["test_corpus.train", "test_corpus.validation", "test_corpus.test"],
    ],
)
def test_a_folders_files_are_found_by_name(tmp_path, names):
    assert [list(corpus) for corpus in open_splits(fill(tmp_path, *names))] == [
        [name, "<eos>"] for name in names[:3]
    ]


def test_a_local_folder_wins_over_a_published_name_and_needs_no_test_file(tmp_path, monkeypatch):
    fill(tmp_path / "ptb", "train", "valid")
    monkeypatch.chdir(tmp_path)
    splits = open_splits("ptb")
    assert (splits.train[0], splits.test) == ("train", None)


@pytest.mark.parametrize(
    ("names", "cause"),
    [
        (["valid.txt"], "no file with 'train'"),
        (["train.txt", "test.txt"], "no file with 'valid'"),
        (["a.train", "b.train", "valid"], r"a\.train, b\.train"),
    ],
)
def test_missing_and_ambiguous_files_are_named(tmp_path, names, cause):
    with pytest.raises(FormatError, match=cause):
        open_splits(fill(tmp_path, *names))


def test_a_single_file_is_split_even_if_it_is_one_line(tmp_path):
    (tmp_path / "a.txt").write_text("é " * 99, encoding="cp1252")
    splits = open_splits(tmp_path / "a.txt", encoding="cp1252")
    assert ([len(corpus) for corpus in splits], splits.train[0]) == ([90, 5, 5], "é")
    assert [len(corpus) for corpus in open_splits(tmp_path / "a.txt", "cp1252", (0.5, 0.3, 0.2))] == [
        50,
        30,
        20,
    ]


def test_an_unknown_source_lists_the_known_names():
    with pytest.raises(FileNotFoundError, match=r"wikitext-2.*wikitext2"):
        open_splits("wikitext2")
