import itertools
import math
import os
import re
import signal
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

import gluonlike
from gluonlike.cli import main
from gluonlike.model_zoo.language_model import SavedModel, TrainingRun

TINY = "--data text.txt --embedding-size 8 --hidden-size 8 --steps 5 --batch-size 3 --lr 2"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("text.txt").write_text("the café is open today\n" * 40, encoding="utf8")


@pytest.fixture
def command(capsys):
    def run(line, *more, status=0):
        try:
            actual = main([*line.split(), *more])
        except SystemExit as exit:
            actual = exit.code
        output = capsys.readouterr()
        assert actual == status, output.err
        return output

    return run


def perplexities(output):
    return re.findall(r"(?:train|valid|test) ppl (\d+\.\d)", output.out)


def before_batch(monkeypatch, number, action):
    train_on, calls = TrainingRun._train_on, itertools.count(1)

    def replacement(run, *batch):
        if next(calls) == number:
            action(run)
        return train_on(run, *batch)

    monkeypatch.setattr(TrainingRun, "_train_on", replacement)


def test_a_saved_model_generates_without_its_text(command):
    trained = command(f"train-lm {TINY} --layers 1 --dropout 0 --epochs 8 --save model")
    assert len(re.findall(r"^epoch \d .* valid ppl \d+\.\d ", trained.out, re.MULTILINE)) == 8
    assert "test ppl" in trained.out
    Path("text.txt").unlink()
    assert (
        command("generate model --temperature 0 --words 3 --prompt", "the café").out
        == "the café is open today\n"
    )
    first, again, other = (command(f"generate model --temperature 5 --seed {seed}").out for seed in (1, 1, 2))
    assert first == again != other
    assert re.fullmatch(r"gluonlike: warning: .*'bar'.*\n", command("generate model --prompt", "the bar").err)


def test_a_folder_without_test_text_in_another_encoding(command):
    Path("corpus").mkdir()
    for name in "train", "valid":
        Path("corpus", name).write_text("the café is open today\n" * 20, encoding="cp1252")
    line = f"train-lm {TINY} --data corpus --epochs 1 --save model"
    assert "encoding" in command(line, status=1).err
    assert "test ppl" not in command(line, "--encoding", "cp1252").out
    assert "café" in SavedModel.load("model").vocabulary
    assert "epoch 2 |" in command("train-lm --resume model --epochs 2").out


def test_no_data_trains_on_the_python_reference(command):
    output = command("train-lm --embedding-size 8 --hidden-size 8 --layers 1 --epochs 1")
    assert "Python reference" in output.out
    assert len(output.out.partition("Sample:")[2].split()) > 40


def test_ctrl_c_saves_and_resuming_from_elsewhere_matches(command, monkeypatch):
    unbroken = command(f"train-lm {TINY} --epochs 3 --save unbroken")
    before_batch(monkeypatch, 20, lambda run: signal.raise_signal(signal.SIGINT))
    first = command(f"train-lm {TINY} --epochs 3 --save model", status=130)
    assert first.err.endswith("--resume model\n")
    Path("elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    second = command("train-lm --resume ../model")
    assert "Resuming epoch 2 after 5 batches" in second.out
    assert perplexities(first) + perplexities(second) == perplexities(unbroken)
    assert Path("../model").read_bytes() == Path("../unbroken").read_bytes()


def test_bfloat16_trains_nearly_as_float32_does_and_resumes_as_itself(command):
    wide, mixed = (
        command(f"train-lm {TINY} --epochs 2 --dtype {name} --save {name}")
        for name in ("float32", "bfloat16")
    )
    assert list(map(float, perplexities(mixed))) == pytest.approx(
        list(map(float, perplexities(wide))), abs=0.11
    )
    first, second = (next(iter(SavedModel.load(name).weights.values())) for name in ("float32", "bfloat16"))
    assert second.dtype == "float32"
    assert (first != second).any()
    command(f"train-lm {TINY} --epochs 1 --dtype bfloat16 --save part")
    command("train-lm --resume part --epochs 2")
    assert Path("part").read_bytes() == Path("bfloat16").read_bytes()
    assert "float32 or bfloat16" in command(f"train-lm {TINY} --dtype float16", status=1).err


def test_a_second_ctrl_c_stops_without_saving(command, monkeypatch):
    before_batch(monkeypatch, 2, lambda run: [signal.raise_signal(signal.SIGINT) for _ in range(2)])
    assert command(f"train-lm {TINY} --save model", status=130).err.endswith("gluonlike: interrupted.\n")
    assert not Path("model").exists()


def test_divergence_leaves_the_last_good_save(command, monkeypatch):
    before_batch(monkeypatch, 10, lambda run: run.model.decoder.bias.data().__setitem__(0, math.nan))
    assert "diverged" in command(f"train-lm {TINY} --save model --save-every 4", status=1).err
    assert SavedModel.load("model").training["progress"]["batches"] == 8


@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        ("", 2, "required"),
        ("train-lm --data absent.txt", 1, "'absent.txt'"),
        ("train-lm --data model", 1, "model"),
        ("train-lm --data text.txt --batch-size 999", 1, "too short"),
        ("train-lm --data text.txt --encoding klingon", 1, "klingon"),
        ("train-lm --epochs many", 2, "--epochs"),
        ("train-lm --epochs 0", 1, "epochs must be"),
        ("train-lm --dropout 1", 1, "dropout must be"),
        ("train-lm --tied --hidden-size 7", 1, "200 and 7"),
        ("train-lm --device gpu:99", 2, "not available"),
        ("train-lm --device tpu", 2, "'tpu'"),
        ("train-lm --save model", 1, "--overwrite"),
        ("train-lm --data text.txt --min-count 99", 1, "--min-count"),
        ("train-lm --save .", 1, "is a folder"),
        ("train-lm --save absent/model", 1, "Cannot write"),
        ("train-lm --save-every 5", 1, "--save"),
        ("train-lm --resume model --hidden-size 9", 1, "--hidden-size 8, not 9"),
        ("train-lm --resume model --data other.txt", 1, "same text"),
        ("train-lm --resume absent", 1, "'absent'"),
        ("generate text.txt", 1, "'text.txt'"),
        ("generate model --temperature -1", 1, "temperature"),
        ("generate model --top-k 0", 1, "--top-k"),
    ],
)
def test_a_mistake_ends_in_one_line_and_loses_nothing(command, line, status, message):
    command(f"train-lm {TINY} --epochs 1 --save model")
    Path("other.txt").write_text("the bar is shut today\n" * 40)
    before = Path("model").read_bytes()
    (error,) = command(line, status=status).err.splitlines()
    assert error.startswith("gluonlike: error: ")
    assert message in error
    assert Path("model").read_bytes() == before


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_special_file_is_never_replaced(command):
    os.mkfifo("pipe")
    assert "special file" in command(f"train-lm {TINY} --save pipe --overwrite", status=1).err
    assert Path("pipe").is_fifo()


def test_info_runs_as_a_module(tmp_path):
    root = str(Path(gluonlike.__file__).parents[1])
    settings = os.environ | {"OMP_NUM_THREADS": "3", "GLUONLIKE_CACHE": str(tmp_path), "PYTHONPATH": root}
    output = subprocess.check_output([sys.executable, "-m", "gluonlike", "info"], env=settings, text=True)
    facts = dict(re.split(r"\s{2,}", line) for line in output.splitlines())
    assert facts["gluonlike"] == gluonlike.__version__
    assert facts["instruction set"] in ("avx512", "avx2", "sse2", "neon", "generic")
    assert (facts["threads"], facts["cache folder"]) == ("3", str(tmp_path))
    assert facts["devices"].startswith("cpu(0)")


def test_a_slice_of_penn_treebank_beats_counting_words(command, real_data):
    Path("slice").mkdir()
    tokens = {}
    for split, length in ("train", 3000), ("valid", 200):
        lines = (real_data / "ptb" / f"ptb.{split}.txt").read_text().splitlines()[:length]
        Path("slice", split).write_text("\n".join(lines))
        tokens[split] = " <eos> ".join([*lines, ""]).split()
    seen = Counter(tokens["train"])
    train, valid = ([word if seen[word] >= 5 else "<unk>" for word in tokens[split]] for split in tokens)
    counts = Counter(train)
    unigram = math.exp(-sum(math.log(counts[word] / len(train)) for word in valid) / len(valid))

    output = command(
        "train-lm --data slice --min-count 5 --embedding-size 64 --hidden-size 64 --layers 1 --epochs 3"
    )
    assert min(map(float, re.findall(r"valid ppl (\S+)", output.out))) < 0.8 * unigram


@pytest.mark.parametrize("data", ["train.txt", "."])
def test_the_text_is_never_replaced_by_the_model(command, data):
    text = Path("text.txt").read_bytes()
    for name in "train.txt", "valid.txt":
        Path(name).write_bytes(text)
    train = f"train-lm {TINY} --epochs 1 --data {data} --overwrite"
    for _ in range(2):
        command(f"{train} --save model")
    for line in train, "train-lm --resume model --overwrite":
        assert "destroy the text" in command(f"{line} --save train.txt", status=1).err
    assert Path("train.txt").read_bytes() == text
