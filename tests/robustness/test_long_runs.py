"""Training that is stopped from outside, or never."""

import gc
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from gluonlike.cli import main
from gluonlike.data.text import CorpusDataset, CorpusSplits
from gluonlike.model_zoo import language_model as lm
from gluonlike.model_zoo.language_model.evaluation import MeanLoss
from tests.kernels.support import ROOT

TRAIN = (
    "train-lm --data text.txt --embedding-size 8 --hidden-size 8 --layers 1 --steps 5 --batch-size 3 --lr 2"
)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("text.txt").write_text("the bar is open today\n" * 200)


def assert_resumes_to_an_unbroken_run():
    epochs = lm.SavedModel.load("model").training["progress"]["epochs"] + 2
    assert main(f"train-lm --resume model --epochs {epochs}".split()) == 0
    assert main(f"{TRAIN} --epochs {epochs} --save unbroken".split()) == 0
    assert Path("model").read_bytes() == Path("unbroken").read_bytes()


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
@pytest.mark.parametrize("name", ["SIGINT", "SIGKILL"])
def test_a_process_that_is_stopped_resumes_to_the_same_bytes(name):
    command = [
        sys.executable,
        "-m",
        "gluonlike",
        *f"{TRAIN} --epochs 9999 --save model --save-every 7".split(),
    ]
    with subprocess.Popen(
        [*command, "--no-progress"],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        env=os.environ | {"PYTHONPATH": str(ROOT)},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # A background job ignores it.
    ) as process:
        try:
            next(line for line in process.stdout if line.startswith("epoch 2 "))
            process.send_signal(getattr(signal, name))
            _, errors = process.communicate(timeout=600)
        finally:
            process.kill()
    if name == "SIGINT":
        assert (process.returncode, len(errors.splitlines())) == (130, 1)
        assert errors.startswith("gluonlike: interrupted")
    assert_resumes_to_an_unbroken_run()


def test_ctrl_c_does_not_wait_for_validation_and_still_saves(monkeypatch, capsys):
    def interrupted(*arguments):
        signal.raise_signal(signal.SIGINT)
        pytest.fail("Validation went on.")

    with monkeypatch.context() as patch:
        patch.setattr(MeanLoss, "over", interrupted)
        assert main(f"{TRAIN} --save model".split()) == 130
    assert "interrupted and saved" in capsys.readouterr().err
    assert_resumes_to_an_unbroken_run()


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_ten_thousand_steps_keep_memory_and_descriptors_flat():
    def usage():
        gc.collect()
        resident = int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")
        return resident, sys.getallocatedblocks(), len(os.listdir("/proc/self/fd"))

    train, valid = (CorpusDataset.from_text("a b c d e\n" * n, flatten=True, eos="<eos>") for n in (1252, 20))
    architecture = lm.Architecture(embedding_size=8, hidden_size=8, layers=1)
    recipe = lm.Recipe(epochs=22, learning_rate=1, steps=5, batch_size=3)
    run = lm.TrainingRun(CorpusSplits(train, valid, None), architecture, recipe)
    steps, seen = 0, []
    while not run.is_finished:
        steps += sum(1 for _ in run.train_batches())
        report = run.finish_epoch()
        run.checkpoint().save("model")
        if report.epoch in (2, recipe.epochs):
            seen.append((steps, *usage()))
    steps, resident, objects, descriptors = (late - early for early, late in zip(*seen, strict=True))
    assert steps >= 10_000
    assert resident < 2 << 20
    assert objects < 2_000  # One leak in five steps would show.
    assert descriptors <= 0
    assert report.valid_perplexity < 1.1
